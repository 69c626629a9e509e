/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What send, receive and shared receive queues have in common. */
#ifndef HFI1TID_PROVIDER_WQ_H
#define HFI1TID_PROVIDER_WQ_H

#include <infiniband/cmd_ioctl.h>

#include "hfi1tid.h"
#include "kernel-abi/hfi1tid-ioctl.h"

static inline void wq_init(struct hfi1tid_wq *wq, struct ibv_pd *pd,
			   struct hfi1tid_queue_ctrl *ctrl, void *mapping,
			   const struct hfi1tid_queue_layout *layout)
{
	wq->ctrl = ctrl;
	wq->wqes = (uint8_t *)mapping + layout->offset;
	wq->mask = layout->depth - 1;
	wq->stride = layout->stride;
	hfi1tid_spin_init(&wq->lock, hfi1tid_needs_locks(pd));
}

static inline bool wq_is_full(struct hfi1tid_wq *wq)
{
	return wq->head -
		       atomic_load_explicit(&wq->tail, memory_order_acquire) >=
	       wq->max_wr;
}

static inline void *wq_next(struct hfi1tid_wq *wq)
{
	if (wq_is_full(wq))
		return NULL;
	return wq->wqes + (size_t)(wq->head++ & wq->mask) * wq->stride;
}

static inline int wq_refuse_full(struct ibv_context *ibctx,
				 const struct hfi1tid_wq *wq)
{
	return hfi1tid_refuse(ibctx, ENOMEM,
			      "the queue is full at its max_wr of %u",
			      wq->max_wr);
}

static inline int wq_check_sges(struct ibv_context *ibctx,
				const struct hfi1tid_wq *wq, size_t count)
{
	if (count <= wq->max_sge)
		return 0;
	return hfi1tid_check_range(ibctx, "num_sge", (ssize_t)count, 0,
				   wq->max_sge);
}

static inline void copy_sges(struct hfi1tid_sge *to, const struct ibv_sge *from,
			     size_t count)
{
	while (count--)
		to[count] = (struct hfi1tid_sge){ from[count].addr,
						  from[count].length,
						  from[count].lkey };
}

static inline int ring_module(struct ibv_qp *ibqp)
{
	DECLARE_COMMAND_BUFFER(cmd, HFI1TID_OBJECT_TID, HFI1TID_METHOD_DOORBELL,
			       1);

	fill_attr_in_obj(cmd, HFI1TID_ATTR_QP, ibqp->handle);
	return execute_ioctl(ibqp->context, cmd);
}

static inline int ring_doorbell(struct hfi1tid_qp *qp)
{
	hfi1tid_hook doorbell = to_context(qp->vqp.qp.context)->doorbell;

	if (!doorbell)
		return ring_module(&qp->vqp.qp);

	doorbell(qp->dev.cookie);
	return 0;
}

/* Only the doorbell of a device that has been removed can fail. */
static inline int publish_and_unlock(struct hfi1tid_qp *qp,
				     struct hfi1tid_wq *wq)
{
	bool ring = false;

	if (wq->published != wq->head) {
		wq->published = wq->head;
		/* See struct hfi1tid_queue_ctrl for the order of these two. */
		atomic_store(shared_word(wq->ctrl->producer), wq->head);
		ring = atomic_load(shared_word(wq->ctrl->doorbell));
	}
	hfi1tid_spin_unlock(&wq->lock);
	return ring ? ring_doorbell(qp) : 0;
}

#endif
