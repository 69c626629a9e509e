// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <ifaddrs.h>
#include <isa-l/crc.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "device.h"
#include "kernel-abi/hfi1tid-environ.h"

#define LOOPBACK_NET 127

/* In this order, so that index 0 is the likeliest to reach another host. */
enum gid_rank {
	RANK_IPV4,
	RANK_IPV6,
	RANK_LINK_LOCAL,
	RANK_NONE,
};

static enum gid_rank to_gid(const struct sockaddr *address, u8 *gid)
{
	const struct sockaddr_in6 *ipv6 = (const void *)address;
	const struct sockaddr_in *ipv4 = (const void *)address;

	if (address && address->sa_family == AF_INET) {
		memset(gid, 0, 10);
		memset(gid + 10, 0xff, 2);
		memcpy(gid + 12, &ipv4->sin_addr, 4);
		return RANK_IPV4;
	}
	if (!address || address->sa_family != AF_INET6)
		return RANK_NONE;

	memcpy(gid, &ipv6->sin6_addr, 16);
	return IN6_IS_ADDR_LINKLOCAL(&ipv6->sin6_addr) ? RANK_LINK_LOCAL :
							 RANK_IPV6;
}

/* An IPv4 address may be listed under a label, "eth0:1". */
static bool is_on(const struct ifaddrs *entry, const char *name)
{
	size_t len = strcspn(entry->ifa_name, ":");

	return len == strlen(name) && !strncmp(entry->ifa_name, name, len);
}

static int read_gids(struct port *port)
{
	struct ifaddrs *all, *entry;
	enum gid_rank rank;
	u8 gid[16];

	if (getifaddrs(&all))
		return complain(-errno, "cannot list network addresses");

	for (rank = 0; rank < RANK_NONE; rank++)
		for (entry = all; entry; entry = entry->ifa_next)
			if (port->num_gids < HFI1TID_GID_TABLE_LEN &&
			    is_on(entry, port->name) &&
			    to_gid(entry->ifa_addr, gid) == rank)
				memcpy(port->gids[port->num_gids++], gid, 16);
	freeifaddrs(all);

	if (!port->num_gids)
		return complain(-EADDRNOTAVAIL, "%s has no IP address",
				port->name);
	return 0;
}

static void use_loopback_gids(struct port *port)
{
	struct sockaddr_in ipv4 = {
		.sin_family = AF_INET,
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};

	to_gid((struct sockaddr *)&ipv4, port->gids[0]);
	memcpy(port->gids[1], &in6addr_loopback, 16);
	port->num_gids = 2;
}

int port_init(struct port *port)
{
	const char *netdev = getenv(HFI1TID_ENV_NETDEV);
	const char *name = netdev ?: "lo";

	port->has_netdev = netdev;
	port->wire_only = getenv(HFI1TID_ENV_WIRE);
	if (port->has_netdev || port->wire_only) {
		port->ifindex = if_nametoindex(name);
		if (!port->ifindex ||
		    !if_indextoname(port->ifindex, port->name))
			return complain(-errno, "interface %s", name);
	}

	if (port->has_netdev)
		return read_gids(port);
	use_loopback_gids(port);
	return 0;
}

struct port_status port_status(const struct port *port)
{
	struct port_status status = { !port->ifindex, HFI1TID_MTU_4096 };
	struct ifreq request = {};
	int fd;

	if (!port->ifindex)
		return status;

	memcpy(request.ifr_name, port->name, sizeof(port->name));
	fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return status;
	if (!ioctl(fd, SIOCGIFFLAGS, &request))
		status.active = request.ifr_flags & IFF_RUNNING;
	if (!ioctl(fd, SIOCGIFMTU, &request))
		status.mtu = hfi1tid_port_mtu(request.ifr_mtu);
	close(fd);
	return status;
}

/* Is @gid one of this network namespace's addresses? */
bool port_is_local(const struct port *port, const u8 *gid)
{
	struct ifaddrs *all, *entry;
	bool found = false;
	unsigned int i;
	u8 own[16];

	if (hfi1tid_is_ipv4(gid) && gid[12] == LOOPBACK_NET)
		return true;
	for (i = 0; i < port->num_gids; i++)
		if (!memcmp(gid, port->gids[i], 16))
			return true;

	if (getifaddrs(&all))
		return false;
	for (entry = all; entry && !found; entry = entry->ifa_next)
		found = to_gid(entry->ifa_addr, own) != RANK_NONE &&
			!memcmp(gid, own, 16);
	freeifaddrs(all);
	return found;
}

/* One for each user, network namespace and host, as the device is. */
u64 port_guid(void)
{
	struct {
		struct utsname host;
		struct stat netns;
	} place = {};
	u32 hash;

	uname(&place.host);
	stat("/proc/self/ns/net", &place.netns);
	hash = crc32_gzip_refl(geteuid(), (u8 *)place.host.nodename,
			       strlen(place.host.nodename));
	hash = crc32_gzip_refl(hash, (u8 *)&place.netns.st_ino,
			       sizeof(place.netns.st_ino));
	return (u64)HFI1TID_VENDOR_ID << 40 | hash;
}

/* The one file of our sysfs tree that cannot be made at build time. */
int port_open_guid_file(void)
{
	int fd = memfd_create("node_guid", MFD_CLOEXEC);
	u64 guid = port_guid();

	if (fd < 0)
		return -errno;

	dprintf(fd, "%04x:%04x:%04x:%04x\n", (u16)(guid >> 48),
		(u16)(guid >> 32), (u16)(guid >> 16), (u16)guid);
	lseek(fd, 0, SEEK_SET);
	return fd;
}
