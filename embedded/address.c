// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The host's IP addresses, as GIDs. */
#include <ifaddrs.h>
#include <netinet/in.h>
#include <stdlib.h>

#include "device.h"

/* In this order, so that index 0 is the likeliest to reach another host. */
enum rank {
	RANK_NETDEV_IPV4,
	RANK_NETDEV_IPV6,
	RANK_NETDEV_LINK_LOCAL,
	RANK_LOOPBACK,
	RANK_OTHER,
	RANK_OTHER_LINK_LOCAL,
};

/* These work through shared memory even where lo is down. */
static const struct port_gid loopbacks[] = {
	{ { [10] = 0xff, 0xff, IN_LOOPBACKNET, 0, 0, 1 }, LOOPBACK_IFINDEX },
	{ { [15] = 1 }, LOOPBACK_IFINDEX },
};

bool gid_from_sockaddr(u8 *gid, const struct sockaddr *address)
{
	const struct sockaddr_in6 *ipv6 = (const void *)address;
	const struct sockaddr_in *ipv4 = (const void *)address;

	if (address->sa_family == AF_INET6) {
		memcpy(gid, &ipv6->sin6_addr, GID_LEN);
		return true;
	}
	if (address->sa_family != AF_INET)
		return false;

	memset(gid, 0, 10);
	memset(gid + 10, 0xff, 2);
	memcpy(gid + 12, &ipv4->sin_addr, 4);
	return true;
}

bool gid_is_loopback(const u8 *gid)
{
	return hfi1tid_is_ipv4(gid) ? gid[12] == IN_LOOPBACKNET :
				      gid_equal(gid, loopbacks[1].gid);
}

const u8 *loopback_gid(bool ipv4)
{
	return loopbacks[!ipv4].gid;
}

static enum rank rank_of(const struct port *port, const struct port_gid *entry)
{
	bool link_local = entry->gid[0] == 0xfe && entry->gid[1] >> 6 == 2;

	if (!port->has_netdev || entry->ifindex != port->ifindex) {
		if (gid_is_loopback(entry->gid))
			return RANK_LOOPBACK;
		return link_local ? RANK_OTHER_LINK_LOCAL : RANK_OTHER;
	}
	if (link_local)
		return RANK_NETDEV_LINK_LOCAL;
	return hfi1tid_is_ipv4(entry->gid) ? RANK_NETDEV_IPV4 :
					     RANK_NETDEV_IPV6;
}

static void insert_by_rank(const struct port *port, struct port_gid *list,
			   int count, const struct port_gid *entry)
{
	for (; count && rank_of(port, &list[count - 1]) > rank_of(port, entry);
	     count--)
		list[count] = list[count - 1];
	list[count] = *entry;
}

static bool read_entry(const struct ifaddrs *from, struct port_gid *entry)
{
	if (!from->ifa_addr || !gid_from_sockaddr(entry->gid, from->ifa_addr) ||
	    gid_equal(entry->gid, loopbacks[0].gid) ||
	    gid_equal(entry->gid, loopbacks[1].gid))
		return false;

	/* The kernel ignores the label in a name such as "eth0:1". */
	entry->ifindex = if_nametoindex(from->ifa_name);
	return entry->ifindex;
}

/* Returns how many it put, best first, in an array for the caller to free. */
int list_addresses(const struct port *port, struct port_gid **addresses)
{
	size_t room = ARRAY_SIZE(loopbacks);
	struct ifaddrs *all, *from;
	struct port_gid entry;
	int count = 0;
	size_t i;

	if (getifaddrs(&all))
		return -errno;
	for (from = all; from; from = from->ifa_next)
		room++;

	*addresses = calloc(room, sizeof(entry));
	if (*addresses) {
		for (i = 0; i < ARRAY_SIZE(loopbacks); i++)
			insert_by_rank(port, *addresses, count++,
				       &loopbacks[i]);
		for (from = all; from; from = from->ifa_next)
			if (read_entry(from, &entry))
				insert_by_rank(port, *addresses, count++,
					       &entry);
	}
	freeifaddrs(all);
	return count ?: -ENOMEM;
}
