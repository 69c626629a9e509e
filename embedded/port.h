/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The port: its network interface, if any, and its addresses. */
#ifndef HFI1TID_EMBEDDED_PORT_H
#define HFI1TID_EMBEDDED_PORT_H

#include <net/if.h>

#include "engine/device.h"

struct port {
	bool has_netdev;
	bool wire_only;
	/* The interface that UDP is bound to; 0 if no port is to be opened. */
	unsigned int ifindex;
	char name[IF_NAMESIZE];
	/* Fixed at the start, so that an index keeps its meaning. */
	unsigned int num_gids;
	u8 gids[HFI1TID_GID_TABLE_LEN][16];
};

struct port_status {
	bool active;
	u32 mtu;
};

int port_init(struct port *port);
struct port_status port_status(const struct port *port);
bool port_is_local(const struct port *port, const u8 *gid);
u64 port_guid(void);
int port_open_guid_file(void);

#endif
