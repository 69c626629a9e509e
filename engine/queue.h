/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A ring of WQEs. The program can rewrite it at any moment, so each byte is
 * copied once, and only the copy is checked and used.
 */
#ifndef HFI1TID_QUEUE_H
#define HFI1TID_QUEUE_H

#include "engine/mr.h"

struct hfi1tid_queue {
	struct hfi1tid_queue_ctrl *ctrl;
	u8 *wqes;
	struct hfi1tid_queue_layout layout;
	u32 consumer;
	bool doorbell; /* our copy of ctrl->doorbell */
};

/* Returns the offset at which the queue ends. */
static inline u32 hfi1tid_queue_lay_out(struct hfi1tid_queue *queue, u32 offset,
					u32 max_wr, u32 stride)
{
	queue->layout.offset = offset;
	queue->layout.depth = roundup_pow_of_two(max(max_wr, 1U));
	queue->layout.stride = stride;
	return offset + queue->layout.depth * stride;
}

static inline u32 hfi1tid_recv_stride(u32 max_sge)
{
	return sizeof(struct hfi1tid_recv_wqe) +
	       max_sge * sizeof(struct hfi1tid_sge);
}

static inline void hfi1tid_queue_attach(struct hfi1tid_queue *queue, void *ring,
					struct hfi1tid_queue_ctrl *ctrl)
{
	queue->ctrl = ctrl;
	queue->wqes = (u8 *)ring + queue->layout.offset;
}

/* WQEs not yet taken. An index that no honest program wrote counts as none. */
static inline u32 hfi1tid_queue_backlog(const struct hfi1tid_queue *queue)
{
	/* Paired with the release by which the provider publishes WQEs. */
	u32 count = smp_load_acquire(&queue->ctrl->producer) - queue->consumer;

	return count <= queue->layout.depth ? count : 0;
}

static inline const void *
hfi1tid_queue_oldest(const struct hfi1tid_queue *queue)
{
	u32 slot = queue->consumer & (queue->layout.depth - 1);

	return queue->wqes + (size_t)slot * queue->layout.stride;
}

/* Returns true if this turned it on: the caller must look at the ring again. */
static inline bool hfi1tid_queue_want_doorbell(struct hfi1tid_queue *queue,
					       bool want)
{
	if (queue->doorbell == want)
		return false;

	queue->doorbell = want;
	WRITE_ONCE(queue->ctrl->doorbell, want);
	/* See struct hfi1tid_queue_ctrl. */
	if (want)
		smp_mb();
	return want;
}

#endif
