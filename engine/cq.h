/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Completion queues: the device's end. */
#ifndef HFI1TID_CQ_H
#define HFI1TID_CQ_H

#include "engine/device.h"
#include "kernel-abi/hfi1tid-rings.h"

struct hfi1tid_cq {
	struct hfi1tid_dev *dev;
	bool timestamps; /* the host's to set, before a QP uses the CQ */

	struct hfi1tid_lock lock; /* nests inside a QP's */
	struct hfi1tid_cq_ring *ring;
	size_t ring_size;
	u32 depth;
	u32 producer;
	u32 consumer; /* as last read from the ring */
	bool overrun;
	bool overrun_reported;
};

/* What a QP owes a CQ once it has dropped its lock. */
enum hfi1tid_cq_news {
	HFI1TID_CQ_ENTRY = 1 << 0,
	HFI1TID_CQ_SOLICITED = 1 << 1,
	HFI1TID_CQ_OVERRUN = 1 << 2,
};

int hfi1tid_cq_create(struct hfi1tid_cq *cq, struct hfi1tid_dev *dev,
		      u32 entries);
void hfi1tid_cq_destroy(struct hfi1tid_cq *cq);

/*
 * Resizing takes two steps, between which a host can offer the new ring to the
 * program. The second swaps the CQ's ring with @spare's, or fails with -EINVAL
 * if that is too small for the entries. Either way the host then frees @spare's
 * by hfi1tid_host_free_ring().
 */
struct hfi1tid_spare_ring {
	struct hfi1tid_cq_ring *ring;
	size_t size;
	u32 depth;
};

int hfi1tid_cq_alloc_ring(struct hfi1tid_spare_ring *spare, u32 entries);
int hfi1tid_cq_resize(struct hfi1tid_cq *cq, struct hfi1tid_spare_ring *spare);

u32 hfi1tid_cq_consumed(struct hfi1tid_cq *cq);
u32 hfi1tid_cq_push(struct hfi1tid_cq *cq, struct hfi1tid_cqe *cqe,
		    bool solicited);
void hfi1tid_cq_announce(struct hfi1tid_cq *cq, u32 news);

#endif
