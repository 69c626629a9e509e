// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/srq.h"

int hfi1tid_srq_create(struct hfi1tid_srq *srq, struct hfi1tid_pd *pd,
		       u32 max_wr, u32 max_sge)
{
	struct hfi1tid_queue_ctrl *ctrl;

	if (!max_wr || max_wr > HFI1TID_MAX_SRQ_WR || max_sge > HFI1TID_MAX_SGE)
		return -EINVAL;
	if (!hfi1tid_take_one(&pd->dev->num_srqs, HFI1TID_MAX_SRQ))
		return -ENOMEM;

	srq->ring_size = hfi1tid_queue_lay_out(&srq->queue, sizeof(*ctrl),
					       max_wr,
					       hfi1tid_recv_stride(max_sge));
	ctrl = hfi1tid_host_alloc_ring(srq->ring_size);
	if (!ctrl) {
		atomic_dec_return(&pd->dev->num_srqs);
		return -ENOMEM;
	}

	hfi1tid_queue_attach(&srq->queue, ctrl, ctrl);
	hfi1tid_lock_init(&srq->lock);
	srq->domain.pd = pd;
	srq->max_wr = max_wr;
	srq->max_sge = max_sge;
	return 0;
}

void hfi1tid_srq_destroy(struct hfi1tid_srq *srq)
{
	hfi1tid_host_free_ring(srq->queue.ctrl, srq->ring_size);
	atomic_dec_return(&srq->domain.pd->dev->num_srqs);
}

/* The event comes once, when a receive leaves fewer than @limit WQEs. */
int hfi1tid_srq_arm(struct hfi1tid_srq *srq, u32 limit)
{
	if (limit > srq->max_wr)
		return -EINVAL;

	hfi1tid_lock(&srq->lock);
	WRITE_ONCE(srq->limit, limit);
	hfi1tid_unlock(&srq->lock);
	return 0;
}
