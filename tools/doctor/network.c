// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The interfaces' state, addresses and MTUs; the UDP port; socket buffers. */
#include <err.h>
#include <errno.h>
#include <linux/if.h>
#include <netinet/in.h>
#include <netlink/route/addr.h>
#include <netlink/route/link.h>
#include <string.h>
#include <unistd.h>

#include "doctor.h"

#define ROCE_PORT 4791
#define MIN_PATH_MTU 256
#define MAX_PATH_MTU 4096
#define LOOPBACK_IFINDEX 1

struct interface {
	int index;
	const char *name;
	char *quoted;
	unsigned int flags, mtu;
	bool has_address; /* other than a link-local one */
};

static bool has_address(struct nl_cache *addresses, int ifindex)
{
	struct nl_object *item = nl_cache_get_first(addresses);

	for (; item; item = nl_cache_get_next(item)) {
		struct rtnl_addr *address = (struct rtnl_addr *)item;

		if (rtnl_addr_get_ifindex(address) == ifindex &&
		    (rtnl_addr_get_family(address) == AF_INET ||
		     rtnl_addr_get_scope(address) != RT_SCOPE_LINK))
			return true;
	}
	return false;
}

static const struct instance *holder_of(const struct doctor *doctor,
					int ifindex)
{
	const struct instance *instance = doctor->instances;

	while (instance && instance->ifindex != (unsigned int)ifindex)
		instance = instance->next;
	return instance;
}

/* As a device would, but only for a moment. Returns an errno. */
static int try_port(int ifindex)
{
	struct sockaddr_in6 any = { .sin6_family = AF_INET6,
				    .sin6_port = htons(ROCE_PORT) };
	int sock = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int off = 0, error = 0;

	if (sock < 0)
		return errno;
	if (setsockopt(sock, SOL_IPV6, IPV6_V6ONLY, &off, sizeof(off)) ||
	    setsockopt(sock, SOL_SOCKET, SO_BINDTOIFINDEX, &ifindex,
		       sizeof(ifindex)) ||
	    bind(sock, (struct sockaddr *)&any, sizeof(any)))
		error = errno;
	close(sock);
	return error;
}

static void report_taken(struct doctor *doctor, const char *name)
{
	report(doctor, "port", VERDICT_FAIL,
	       "UDP port %d is taken on %s; --netdev, --wire and the module need it",
	       ROCE_PORT, name);
	if (access("/sys/module/rdma_rxe", F_OK))
		prescribe(
			doctor,
			"stop what holds it, which this names: sudo ss -uanp 'sport = :%d'",
			ROCE_PORT);
	else
		prescribe(doctor,
			  "rxe holds it while loaded: sudo rmmod rdma_rxe");
}

/* Returns true if the embedded device can have it. */
static bool check_port(struct doctor *doctor, int ifindex, const char *name)
{
	const struct instance *holder = holder_of(doctor, ifindex);
	int error = holder ? 0 : try_port(ifindex);

	if (holder && holder->pid) {
		report(doctor, "port", VERDICT_OK,
		       "your processes on the embedded device share UDP port %d on %s",
		       ROCE_PORT, name);
	} else if (holder) {
		report(doctor, "port", VERDICT_OK,
		       "the module's %s has UDP port %d on %s, which 'hfi1tid run' then cannot",
		       holder->device, ROCE_PORT, name);
	} else if (error == EADDRINUSE) {
		report_taken(doctor, name);
	} else if (error) {
		report(doctor, "port", VERDICT_FAIL,
		       "UDP port %d does not open on %s: %s", ROCE_PORT, name,
		       strerror(error));
		prescribe(
			doctor,
			"allow IPv6 sockets, which carry IPv4 too: look for ipv6.disable=1 or a security policy");
	} else {
		report(doctor, "port", VERDICT_OK, "UDP port %d is free on %s",
		       ROCE_PORT, name);
	}
	return holder ? holder->pid : !error;
}

static void check_address(struct doctor *doctor, const struct interface *netdev)
{
	if (!netdev->has_address) {
		report(doctor, "address", VERDICT_FAIL,
		       "%s has no IP address to make a GID of, link-local ones aside",
		       netdev->name);
		prescribe(doctor, "sudo ip address add ADDRESS/PREFIX dev %s",
			  netdev->quoted);
	}
	if (!(netdev->flags & IFF_UP)) {
		report(doctor, "link", VERDICT_FAIL, "%s is down",
		       netdev->name);
		prescribe(doctor, "sudo ip link set dev %s up", netdev->quoted);
	} else if (!(netdev->flags & IFF_LOWER_UP)) {
		report(doctor, "link", VERDICT_FAIL, "%s has no carrier",
		       netdev->name);
		prescribe(doctor, "connect it, or bring up its other end");
	} else if (netdev->has_address) {
		report(doctor, "address", VERDICT_OK,
		       "%s is up, with an IP address", netdev->name);
	}
}

static void check_mtu(struct doctor *doctor, const struct interface *netdev)
{
	unsigned int path_mtu = MAX_PATH_MTU;

	while (path_mtu >= MIN_PATH_MTU &&
	       path_mtu + HFI1TID_PACKET_OVERHEAD > netdev->mtu)
		path_mtu /= 2;
	if (path_mtu < MIN_PATH_MTU) {
		report(doctor, "mtu", VERDICT_FAIL,
		       "the MTU of %s, %u, is too small for any path MTU",
		       netdev->name, netdev->mtu);
		prescribe(doctor, "sudo ip link set dev %s mtu 1500",
			  netdev->quoted);
		return;
	}

	report(doctor, "mtu",
	       path_mtu == MAX_PATH_MTU ? VERDICT_OK : VERDICT_NOTE,
	       "the MTU of %s, %u, allows a path MTU of %u", netdev->name,
	       netdev->mtu, path_mtu);
	if (path_mtu < MAX_PATH_MTU)
		prescribe(
			doctor,
			"for %d, if the whole network allows: sudo ip link set dev %s mtu %d",
			MAX_PATH_MTU, netdev->quoted,
			MAX_PATH_MTU + HFI1TID_PACKET_OVERHEAD);
}

static void check_interface(struct doctor *doctor, struct rtnl_link *link,
			    struct nl_cache *addresses)
{
	struct interface netdev = {
		.index = rtnl_link_get_ifindex(link),
		.name = rtnl_link_get_name(link),
		.quoted = shell_quoted(rtnl_link_get_name(link)),
		.flags = rtnl_link_get_flags(link),
		.mtu = rtnl_link_get_mtu(link),
		.has_address =
			has_address(addresses, rtnl_link_get_ifindex(link)),
	};
	bool usable;

	check_address(doctor, &netdev);
	check_mtu(doctor, &netdev);
	usable = check_port(doctor, netdev.index, netdev.name) &&
		 netdev.has_address;
	if (doctor->netdev && !strcmp(doctor->netdev, netdev.name))
		doctor->netdev_is_free = usable;
	free(netdev.quoted);
}

/* Which interfaces to check: those of the first kind that there are any of. */
enum interest {
	IN_USE,
	WORKING,
	UNADDRESSED,
};

static bool is_of(enum interest interest, const struct doctor *doctor,
		  struct rtnl_link *link, struct nl_cache *addresses)
{
	unsigned int flags = rtnl_link_get_flags(link);
	int ifindex = rtnl_link_get_ifindex(link);

	if (interest == IN_USE)
		return holder_of(doctor, ifindex) ||
		       (doctor->netdev &&
			!strcmp(doctor->netdev, rtnl_link_get_name(link)));
	if (flags & IFF_LOOPBACK || !(flags & IFF_UP))
		return false;
	if (interest == WORKING)
		return flags & IFF_LOWER_UP && has_address(addresses, ifindex);
	return !rtnl_link_get_master(link) && !has_address(addresses, ifindex);
}

/* Returns false if there is none. */
static bool check_interfaces(enum interest interest, struct doctor *doctor,
			     struct nl_cache *links, struct nl_cache *addresses)
{
	struct nl_object *item = nl_cache_get_first(links);
	bool found = false;

	for (; item; item = nl_cache_get_next(item)) {
		struct rtnl_link *link = (struct rtnl_link *)item;

		if (is_of(interest, doctor, link, addresses)) {
			check_interface(doctor, link, addresses);
			found = true;
		}
	}
	return found;
}

void check_network(struct doctor *doctor)
{
	struct nl_sock *sock = checked(nl_socket_alloc());
	struct nl_cache *links = NULL, *addresses = NULL;
	int error;

	error = nl_connect(sock, NETLINK_ROUTE)			       ?:
			rtnl_link_alloc_cache(sock, AF_UNSPEC, &links) ?:
			rtnl_addr_alloc_cache(sock, &addresses);
	if (error)
		errx(EXIT_FAILURE, "cannot list the interfaces: %s",
		     nl_geterror(error));

	if (!check_interfaces(IN_USE, doctor, links, addresses) &&
	    !check_interfaces(WORKING, doctor, links, addresses) &&
	    !check_interfaces(UNADDRESSED, doctor, links, addresses)) {
		report(doctor, "address", VERDICT_NOTE,
		       "no interface leads to other hosts");
		prescribe(
			doctor,
			"to reach them, bring one up and check it with --netdev");
	}
	/* --wire alone goes by this one. */
	if (!doctor->netdev && !holder_of(doctor, LOOPBACK_IFINDEX))
		check_port(doctor, LOOPBACK_IFINDEX, "lo");

	nl_cache_free(addresses);
	nl_cache_free(links);
	nl_socket_free(sock);
}

/* The kernel doubles what it grants. */
static int granted_buffer(int sock, int option)
{
	int size = HFI1TID_SOCKET_BUFFER;
	socklen_t len = sizeof(size);

	if (setsockopt(sock, SOL_SOCKET, option, &size, len) ||
	    getsockopt(sock, SOL_SOCKET, option, &size, &len))
		err(EXIT_FAILURE, "cannot size a socket's buffer");
	return size / 2;
}

/* The module is exempt from these limits. */
void check_buffers(struct doctor *doctor)
{
	int sock = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int receive = granted_buffer(sock, SO_RCVBUF);
	int send = granted_buffer(sock, SO_SNDBUF);

	close(sock);
	if (receive >= HFI1TID_SOCKET_BUFFER && send >= HFI1TID_SOCKET_BUFFER) {
		report(doctor, "buffers", VERDICT_OK,
		       "sockets can have the %d KiB that the embedded device asks for",
		       HFI1TID_SOCKET_BUFFER / 1024);
		return;
	}

	report(doctor, "buffers", VERDICT_NOTE,
	       "socket buffers of %d KiB to receive and %d KiB to send slow the embedded device over UDP",
	       receive / 1024, send / 1024);
	prescribe(doctor,
		  "sudo sysctl net.core.rmem_max=%d net.core.wmem_max=%d",
		  HFI1TID_SOCKET_BUFFER, HFI1TID_SOCKET_BUFFER);
}
