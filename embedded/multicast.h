/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Multicast. A datagram goes by the shared link to each process that is in any
 * group, whose engine picks the QPs, and by UDP to other hosts. Such a process
 * claims a name, and tells the others to look at the names again.
 */
#ifndef HFI1TID_EMBEDDED_MULTICAST_H
#define HFI1TID_EMBEDDED_MULTICAST_H

#include "engine/qp.h"
#include "peers.h"

struct multicast {
	/* Under the control lock. */
	struct list_head groups;
	int claim;

	bool members_known;
	struct hfi1tid_lock lock;
	u32 num_members;
	u8 members[NUM_SLOTS];
};

void multicast_init(struct multicast *multicast);
void multicast_close(struct multicast *multicast);
int multicast_send(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst);

#endif
