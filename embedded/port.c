// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <infiniband/verbs.h>
#include <isa-l/crc.h>
#include <linux/rtnetlink.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "kernel-abi/hfi1tid-environ.h"
#include "uverbs/uverbs.h"

static const struct port_gid *find(const struct port_gid *list, size_t count,
				   const u8 *gid)
{
	for (; count; count--, list++)
		if (list->ifindex && gid_equal(list->gid, gid))
			return list;
	return NULL;
}

static const struct port_gid *find_address(struct port *port, const u8 *gid)
{
	return find(port->addresses, port->num_addresses, gid);
}

/* Returns true if the table has changed. */
static bool update_table(struct port *port)
{
	struct port_gid *table = port->table;
	struct port_gid old[HFI1TID_GID_TABLE_LEN];
	const struct port_gid *address;
	size_t i, vacant = 0;

	memcpy(old, table, sizeof(old));
	for (i = 0; i < ARRAY_SIZE(old); i++) {
		address = find_address(port, table[i].gid);
		table[i] = address ? *address : (struct port_gid){};
	}

	for (i = 0; i < port->num_addresses; i++) {
		address = &port->addresses[i];
		while (vacant < ARRAY_SIZE(old) && table[vacant].ifindex)
			vacant++;
		if (vacant < ARRAY_SIZE(old) &&
		    !find(table, ARRAY_SIZE(old), address->gid))
			table[vacant] = *address;
	}
	return memcmp(old, table, sizeof(old)) != 0;
}

/* Returns 1 if the table has changed. */
static int read_addresses(struct port *port)
{
	struct port_gid *addresses;
	int count = list_addresses(port, &addresses);
	bool changed;

	if (count < 0)
		return count;

	hfi1tid_lock(&port->lock);
	free(port->addresses);
	port->addresses = addresses;
	port->num_addresses = count;
	changed = update_table(port);
	hfi1tid_unlock(&port->lock);
	return changed;
}

/* By number, since the interface may have been renamed, or be gone. */
static void read_status(struct device *dev)
{
	struct port *port = &dev->port;
	struct port_status status = { !port->ifindex, HFI1TID_MTU_4096 };
	struct ifreq request = { .ifr_ifindex = (int)port->ifindex };
	int fd = port->netlink.fd;

	if (port->ifindex && !ioctl(fd, SIOCGIFNAME, &request)) {
		if (!ioctl(fd, SIOCGIFFLAGS, &request))
			status.active = request.ifr_flags & IFF_RUNNING;
		if (!ioctl(fd, SIOCGIFMTU, &request))
			status.mtu = hfi1tid_port_mtu(request.ifr_mtu);
	}

	status.active &= faults_port_is_up(&dev->tap.faults);

	hfi1tid_lock(&port->lock);
	port->status = status;
	hfi1tid_unlock(&port->lock);
}

/* Under the receive lock. */
void port_refresh(struct device *dev)
{
	struct port *port = &dev->port;
	struct port_status old = port->status;
	bool new_gids;

	read_status(dev);
	new_gids = read_addresses(port) > 0;
	if (new_gids || port->status.mtu != old.mtu)
		hfi1tid_dev_port_changed(&dev->engine);
	if (new_gids)
		contexts_port_event(dev, IBV_EVENT_GID_CHANGE);
	if (port->status.active != old.active)
		contexts_port_event(dev, old.active ? IBV_EVENT_PORT_ERR :
						      IBV_EVENT_PORT_ACTIVE);
}

/* Any message is only a cue to read everything anew, so none can be missed. */
static void hear_netlink(struct device *dev, struct watch *watch)
{
	char byte;

	while (recv(watch->fd, &byte, 1, MSG_DONTWAIT) > 0)
		;
	port_refresh(dev);
}

const char *port_netdev_name(void)
{
	return getenv(HFI1TID_ENV_NETDEV) ?: "lo";
}

void port_init(struct port *port)
{
	port->netlink = (struct watch){ -1, hear_netlink };
	hfi1tid_lock_init(&port->lock);
}

/* Finds the interface and the addresses as they are now. */
int port_read(struct port *port)
{
	int err;

	snprintf(port->name, sizeof(port->name), "%s", port_netdev_name());
	port->has_netdev = getenv(HFI1TID_ENV_NETDEV);
	port->wire_only = getenv(HFI1TID_ENV_WIRE);
	if (port->has_netdev || port->wire_only) {
		port->ifindex = if_nametoindex(port->name);
		if (!port->ifindex)
			return complain(-errno, "interface %s", port->name);
	}

	err = read_addresses(port);
	return err < 0 ? complain(err, "cannot list network addresses") : 0;
}

/* Subscribes first, so that no change falls between reading and following. */
int port_open(struct device *dev)
{
	struct sockaddr_nl changes = {
		.nl_family = AF_NETLINK,
		.nl_groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR |
			     RTMGRP_IPV6_IFADDR,
	};
	struct port *port = &dev->port;
	int err;

	port->netlink.fd =
		socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	if (port->netlink.fd < 0 ||
	    bind(port->netlink.fd, (struct sockaddr *)&changes,
		 sizeof(changes)))
		return complain(-errno, "cannot follow network addresses");

	err = port_read(port);
	if (err)
		return err;
	if (port->has_netdev && port->table[0].ifindex != port->ifindex)
		return complain(-EADDRNOTAVAIL, "%s has no IP address",
				port->name);

	read_status(dev);
	return progress_watch(&dev->progress, &port->netlink);
}

void port_close(struct port *port)
{
	close_fd(&port->netlink.fd);
	free(port->addresses);
}

struct port_status port_status(struct port *port)
{
	struct port_status status;

	hfi1tid_lock(&port->lock);
	status = port->status;
	hfi1tid_unlock(&port->lock);
	return status;
}

/* Returns false, with zeros in @entry, if there is no GID at @index. */
bool port_query_gid(struct port *port, u32 index, struct port_gid *entry)
{
	hfi1tid_lock(&port->lock);
	*entry = index < ARRAY_SIZE(port->table) ? port->table[index] :
						   (struct port_gid){};
	hfi1tid_unlock(&port->lock);
	return entry->ifindex;
}

/* Returns its index. */
int port_find_gid(struct port *port, const u8 *gid)
{
	const struct port_gid *entry;

	hfi1tid_lock(&port->lock);
	entry = find(port->table, ARRAY_SIZE(port->table), gid);
	hfi1tid_unlock(&port->lock);
	return entry ? (int)(entry - port->table) : -EADDRNOTAVAIL;
}

/* Returns 0 unless @gid is one of this network namespace's addresses. */
static u32 interface_of(struct port *port, const u8 *gid)
{
	const struct port_gid *address;
	u32 ifindex;

	if (gid_is_loopback(gid))
		return LOOPBACK_IFINDEX;

	hfi1tid_lock(&port->lock);
	address = find_address(port, gid);
	ifindex = address ? address->ifindex : 0;
	hfi1tid_unlock(&port->lock);
	return ifindex;
}

bool port_is_local(struct port *port, const u8 *gid)
{
	return interface_of(port, gid);
}

/*
 * Returns the shared link or the UDP one. Our sockets are bound to one
 * interface, so only its own addresses can reach each other through them.
 */
int port_choose_link(struct port *port, const struct hfi1tid_endpoints *ends)
{
	u32 ifindex = interface_of(port, ends->daddr);

	if (ifindex && (!port->wire_only || ifindex != port->ifindex ||
			interface_of(port, ends->saddr) != ifindex))
		return HFI1TID_LINK_SHARED;

	if (!ifindex && (!port->has_netdev || gid_is_loopback(ends->saddr)))
		return -ENETUNREACH;
	if (hfi1tid_is_ipv4(ends->saddr) != hfi1tid_is_ipv4(ends->daddr))
		return -EINVAL;
	return HFI1TID_LINK_UDP;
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
