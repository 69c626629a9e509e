// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Building receive WQEs, for a QP or for an SRQ. */
#include "wq.h"

static int build_recv(struct ibv_context *ibctx, struct hfi1tid_wq *wq,
		      const struct ibv_recv_wr *wr)
{
	int err = wq_check_sges(ibctx, wq, wr->num_sge);
	struct hfi1tid_recv_wqe *wqe;

	if (err)
		return err;
	wqe = wq_next(wq);
	if (!wqe)
		return wq_refuse_full(ibctx, wq);

	wqe->wr_id = wr->wr_id;
	wqe->count = wr->num_sge;
	copy_sges(wqe->sge, wr->sg_list, wr->num_sge);
	return 0;
}

int hfi1tid_post_recv(struct ibv_qp *ibqp, struct ibv_recv_wr *wr,
		      struct ibv_recv_wr **bad_wr)
{
	struct hfi1tid_qp *qp = to_qp(ibqp);
	struct ibv_recv_wr *first = wr;
	int err = 0, doorbell_err;

	if (ibqp->srq || ibqp->state == IBV_QPS_RESET) {
		*bad_wr = wr;
		return hfi1tid_refuse(
			ibqp->context, EINVAL, "QP %#x %s", ibqp->qp_num,
			ibqp->srq ? "receives from an SRQ" : "is in RESET");
	}

	hfi1tid_spin_lock(&qp->rq.lock);
	for (; wr; wr = wr->next) {
		err = build_recv(ibqp->context, &qp->rq, wr);
		if (err)
			break;
	}

	doorbell_err = publish_and_unlock(qp, &qp->rq);
	if (err || doorbell_err)
		*bad_wr = doorbell_err ? first : wr;
	return doorbell_err ?: err;
}

/* The device writes this line for every message, so it is read only at need. */
static void reclaim_slots(struct hfi1tid_wq *wq)
{
	/* Paired with the device's release once it has copied a WQE. */
	uint32_t consumer = atomic_load_explicit(
		shared_word(wq->ctrl->consumer), memory_order_acquire);

	atomic_store_explicit(&wq->tail, consumer, memory_order_relaxed);
}

int hfi1tid_post_srq_recv(struct ibv_srq *ibsrq, struct ibv_recv_wr *wr,
			  struct ibv_recv_wr **bad_wr)
{
	struct hfi1tid_wq *wq = &to_srq(ibsrq)->wq;
	int err = 0;

	hfi1tid_spin_lock(&wq->lock);
	for (; wr; wr = wr->next) {
		if (wq_is_full(wq))
			reclaim_slots(wq);
		err = build_recv(ibsrq->context, wq, wr);
		if (err) {
			*bad_wr = wr;
			break;
		}
	}

	/* Paired with the device's acquire before it reads a WQE. */
	atomic_store_explicit(shared_word(wq->ctrl->producer), wq->head,
			      memory_order_release);
	hfi1tid_spin_unlock(&wq->lock);
	return err;
}
