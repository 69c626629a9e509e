/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Shared receive queues. They have no doorbell, and cannot be resized. */
#ifndef HFI1TID_SRQ_H
#define HFI1TID_SRQ_H

#include "engine/queue.h"

struct hfi1tid_srq {
	struct hfi1tid_domain domain;
	size_t ring_size; /* the ring is queue.ctrl */
	u32 max_wr;
	u32 max_sge;

	struct hfi1tid_lock lock; /* nests inside a QP's */
	struct hfi1tid_queue queue;
	u32 limit; /* 0 unless armed */
};

int hfi1tid_srq_create(struct hfi1tid_srq *srq, struct hfi1tid_pd *pd,
		       u32 max_wr, u32 max_sge);
void hfi1tid_srq_destroy(struct hfi1tid_srq *srq);
int hfi1tid_srq_arm(struct hfi1tid_srq *srq, u32 limit);

#endif
