/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The port: its network interface, if any, and its addresses. */
#ifndef HFI1TID_EMBEDDED_PORT_H
#define HFI1TID_EMBEDDED_PORT_H

#include <net/if.h>
#include <sys/socket.h>

#include "engine/qp.h"
#include "progress.h"

#define GID_LEN 16
/* Linux gives lo this number in every network namespace. */
#define LOOPBACK_IFINDEX 1

struct port_gid {
	u8 gid[GID_LEN];
	u32 ifindex; /* 0 in an empty slot of the table */
};

struct port_status {
	bool active;
	u32 mtu;
};

struct port {
	bool has_netdev;
	bool wire_only;
	/* The interface that UDP is bound to; 0 if no port is to be opened. */
	unsigned int ifindex;
	char name[IF_NAMESIZE];
	struct watch netlink;

	/* Only the thread changes what follows. No lock is taken under this. */
	struct hfi1tid_lock lock;
	struct port_status status;
	/* An address keeps its index for as long as the host has it. */
	struct port_gid table[HFI1TID_GID_TABLE_LEN];
	struct port_gid *addresses; /* all of the host's */
	size_t num_addresses;
};

/* address.c */
bool gid_from_sockaddr(u8 *gid, const struct sockaddr *address);
bool gid_is_loopback(const u8 *gid);
const u8 *loopback_gid(bool ipv4);
int list_addresses(const struct port *port, struct port_gid **addresses);

static inline bool gid_equal(const u8 *gid, const u8 *other)
{
	return !memcmp(gid, other, GID_LEN);
}

/* port.c */
const char *port_netdev_name(void);
void port_init(struct port *port);
int port_read(struct port *port);
int port_open(struct device *dev);
void port_refresh(struct device *dev);
void port_close(struct port *port);
struct port_status port_status(struct port *port);
bool port_query_gid(struct port *port, u32 index, struct port_gid *entry);
int port_find_gid(struct port *port, const u8 *gid);
bool port_is_local(struct port *port, const u8 *gid);
int port_choose_link(struct port *port, const struct hfi1tid_endpoints *ends);
u64 port_guid(void);

#endif
