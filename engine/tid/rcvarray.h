/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What all of a device's QPs share for receiving by TID: RcvArray entries,
 * flows, and a budget of granted bytes that keeps all senders together within
 * the socket's buffer.
 */
#ifndef HFI1TID_RCVARRAY_H
#define HFI1TID_RCVARRAY_H

#include "engine/qp.h"

#define HFI1TID_RCVARRAY_ENTRIES 2048
#define HFI1TID_GROUP_ENTRIES 8
#define HFI1TID_GROUPS (HFI1TID_RCVARRAY_ENTRIES / HFI1TID_GROUP_ENTRIES)
#define HFI1TID_FLOWS 32

/* One QP, in one of its two roles. */
struct hfi1tid_tid_client {
	struct hfi1tid_qp *qp;
	struct list_head waiting; /* under the array's lock */
	bool queued;
	bool has_flow;
	u8 flow; /* the one it has, or had last */
	u32 flow_psn; /* the next unused */
};

/*
 * A page set: the part of a segment that lies in one registered range. Memory
 * is contiguous by address, not by page, so nothing else ends a set. All but
 * @owner belongs to the owner's QP lock.
 */
struct hfi1tid_tid_entry {
	const struct hfi1tid_tid_client *owner;
	struct hfi1tid_sge range;
	u64 address; /* in the program, where two MRs can overlap */
	u32 segment;
	u32 first_packet;
};

struct hfi1tid_tid_group {
	struct list_head list;
	u8 map;
};

struct hfi1tid_rcvarray {
	struct hfi1tid_lock lock; /* nests inside a QP's */
	struct list_head free, used, full;
	struct list_head waiters;
	u32 free_entries;
	u32 busy_flows;
	u32 granted;
	u32 capacity;
	u32 generation[HFI1TID_FLOWS];
	struct hfi1tid_tid_group groups[HFI1TID_GROUPS];
	struct hfi1tid_tid_entry entries[HFI1TID_RCVARRAY_ENTRIES];
};

/* What one segment takes. */
struct hfi1tid_tid_claim {
	u32 bytes;
	u32 count;
	u16 entry[HFI1TID_MAX_SGE];
};

struct hfi1tid_rcvarray *hfi1tid_rcvarray_create(u32 capacity);
bool hfi1tid_rcvarray_acquire(struct hfi1tid_tid_client *client,
			      struct hfi1tid_tid_claim *claim);
void hfi1tid_rcvarray_release(struct hfi1tid_tid_client *client,
			      const struct hfi1tid_tid_claim *claim,
			      bool with_flow);
void hfi1tid_rcvarray_stop_waiting(struct hfi1tid_tid_client *client);
u32 hfi1tid_flow_take_psns(struct hfi1tid_tid_client *client, u32 packets);

#endif
