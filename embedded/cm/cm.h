/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The connection manager, which stands in for the kernel's ucma, cma and cm.
 * The receive lock covers all of it.
 */
#ifndef HFI1TID_EMBEDDED_CM_H
#define HFI1TID_EMBEDDED_CM_H

#include "embedded/peers.h"

#define CM_MAX_IDS 65536

struct cm {
	struct list_head ids;
	struct list_head joins;
	u32 serial; /* of the last id or join */
	struct watch timer;
	bool timer_running;

	struct watch wire; /* QP 1's socket of the pool */
	u32 psn;
	struct list_head links; /* from other processes */
	struct watch link_to[NUM_SLOTS];
	u64 next_scan; /* of the slots to which there is no link */

	u32 first_free; /* no lower handle is */
	struct cm_id *by_handle[CM_MAX_IDS];
	struct cm_id *by_number[CM_MAX_IDS];
};

/* id.c */
void cm_init(struct cm *cm);
int cm_open(struct device *dev);
void cm_close(struct cm *cm);
void cm_hang_up_all(struct device *dev);

/* transport.c */
int cm_open_wire(struct device *dev);
void cm_accept_link(struct device *dev, u32 slot, int sock);

/* ucma.c: the program's side, with no lock held. */
int cm_channel_open(void);
bool cm_is_channel(int fd);
int cm_channel_write(int fd, const void *data, size_t len);

#endif
