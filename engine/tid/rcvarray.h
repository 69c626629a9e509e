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
/* Entries that one process may have programmed. */
#define HFI1TID_PROGRAM_QUOTA 256U

/* A flow PSN is a generation and a sequence number, neither of them all ones. */
#define HFI1TID_SEQUENCE_BITS 11
#define HFI1TID_SEQUENCE_MASK 0x7ffU

/* What one segment takes. */
struct hfi1tid_tid_claim {
	u32 bytes;
	u32 count;
	u16 entry[HFI1TID_MAX_SGE];
};

/* Groups of entries: those for everybody, or those of one programmed range. */
struct hfi1tid_tid_pool {
	struct list_head free, used, full;
	struct list_head waiters;
	u32 entries;
	u32 free_entries;

	struct list_head list;
	const struct hfi1tid_mr *mr;
	u64 addr;
	u64 length;
};

/* One QP, in one of its two roles. */
struct hfi1tid_tid_client {
	struct hfi1tid_qp *qp;
	/* Under the array's lock: it waits for @pool, or with NULL for a flow. */
	struct list_head waiting;
	struct hfi1tid_tid_pool *pool;
	struct hfi1tid_tid_claim claim; /* held while it waits for a flow */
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
	struct hfi1tid_tid_pool *pool;
	u8 map;
};

struct hfi1tid_rcvarray {
	struct hfi1tid_lock lock; /* nests inside a QP's */
	struct hfi1tid_tid_pool shared;
	struct list_head ranges;
	struct list_head flow_waiters; /* or for room in the budget */
	u32 num_waiters;
	u32 num_entries;
	u32 busy_flows;
	u32 granted;
	u32 capacity;
	u32 generation[HFI1TID_FLOWS];
	struct hfi1tid_tid_group groups[HFI1TID_GROUPS];
	struct hfi1tid_tid_entry entries[HFI1TID_RCVARRAY_ENTRIES];
};

struct hfi1tid_rcvarray *
hfi1tid_rcvarray_create(const struct hfi1tid_dev_config *config);
bool hfi1tid_rcvarray_acquire(struct hfi1tid_tid_client *client,
			      const struct hfi1tid_sge *sets,
			      struct hfi1tid_tid_claim *claim);
void hfi1tid_rcvarray_release(struct hfi1tid_tid_client *client,
			      const struct hfi1tid_tid_claim *claim,
			      bool with_flow);
void hfi1tid_rcvarray_stop_waiting(struct hfi1tid_tid_client *client);
bool hfi1tid_rcvarray_others_wait(const struct hfi1tid_tid_client *client);
bool hfi1tid_rcvarray_short_of_entries(const struct hfi1tid_tid_client *client);
u32 hfi1tid_flow_take_psns(struct hfi1tid_tid_client *client, u32 packets);
void hfi1tid_flow_next_generation(struct hfi1tid_tid_client *client);

/* pool.c; under the array's lock. */
void hfi1tid_pool_init(struct hfi1tid_tid_pool *pool);
void hfi1tid_pool_adopt(struct hfi1tid_tid_pool *pool,
			struct hfi1tid_tid_group *group);
void hfi1tid_pool_dissolve(struct hfi1tid_rcvarray *array,
			   struct hfi1tid_tid_pool *range);
void hfi1tid_pool_take(struct hfi1tid_rcvarray *array,
		       struct hfi1tid_tid_pool *pool,
		       struct hfi1tid_tid_claim *claim);
void hfi1tid_pool_give_back(struct hfi1tid_rcvarray *array,
			    const struct hfi1tid_tid_claim *claim);

static inline struct hfi1tid_tid_client *
hfi1tid_first_waiter(struct list_head *queue)
{
	if (list_empty(queue))
		return NULL;
	return list_first_entry(queue, struct hfi1tid_tid_client, waiting);
}

/* A QP leaves the queue before it is destroyed, and the lock holds that off. */
static inline void hfi1tid_wake_first(struct list_head *queue)
{
	if (!list_empty(queue))
		hfi1tid_host_schedule(hfi1tid_first_waiter(queue)->qp);
}

/* program.c */
u32 hfi1tid_rcvarray_programmed_by(struct hfi1tid_rcvarray *array, u32 process);
void hfi1tid_rcvarray_forget(struct hfi1tid_mr *mr);

#endif
