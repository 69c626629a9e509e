/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which QPs a multicast datagram is for. */
#ifndef HFI1TID_MCAST_H
#define HFI1TID_MCAST_H

#include "engine/link.h"

/*
 * A host serializes these two, and detaches a QP before destroying it. They
 * return 1 if the device has gained or lost the group, which the host then
 * joins or leaves; otherwise 0 or an errno. A GID is an IPv6 or an IPv4-mapped
 * multicast address. Both sleep.
 */
int hfi1tid_mcast_attach(struct hfi1tid_qp *qp, const u8 *gid);
int hfi1tid_mcast_detach(struct hfi1tid_qp *qp, const u8 *gid);

/* To be serialized with those two. */
void hfi1tid_mcast_for_each(struct hfi1tid_dev *dev,
			    void (*visit)(struct hfi1tid_dev *dev,
					  const u8 *gid));

/* Returns how many it put in @qpns, at most HFI1TID_MAX_MCAST_MEMBERS. */
u32 hfi1tid_mcast_members(struct hfi1tid_dev *dev, const u8 *gid, u32 *qpns);

#endif
