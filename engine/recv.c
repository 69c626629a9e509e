// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/recv.h"

static bool copy_oldest(struct hfi1tid_recv *recv, struct hfi1tid_queue *queue,
			u32 max_sge)
{
	const struct hfi1tid_recv_wqe *shared = hfi1tid_queue_oldest(queue);

	if (!hfi1tid_queue_backlog(queue))
		return false;

	recv->ticket = (struct hfi1tid_recv_ticket){ READ_ONCE(shared->wr_id),
						     queue->consumer++, true };
	recv->count = READ_ONCE(shared->count);
	recv->malformed = recv->count > max_sge;
	if (recv->malformed)
		recv->count = 0;
	memcpy(recv->sge, shared->sge, recv->count * sizeof(*shared->sge));
	/* The compiler must not go back to the ring for a field. */
	barrier();
	recv->length = min_t(u64, hfi1tid_ranges_length(recv->sge, recv->count),
			     HFI1TID_MAX_MSG_SIZE);
	recv->registered = recv->length;
	return true;
}

static bool take_shared(struct hfi1tid_qp *qp, struct hfi1tid_srq *srq,
			u32 least)
{
	bool taken;

	hfi1tid_lock(&srq->lock);
	taken = copy_oldest(&qp->recv, &srq->queue, srq->max_sge);
	if (taken && !qp->recv.malformed && qp->recv.length < least) {
		srq->queue.consumer--;
		qp->recv.ticket.held = false;
		taken = false;
	}
	if (taken) {
		/* Paired with the acquire by which the provider finds room. */
		smp_store_release(&srq->queue.ctrl->consumer,
				  srq->queue.consumer);
		if (srq->limit &&
		    hfi1tid_queue_backlog(&srq->queue) < srq->limit) {
			WRITE_ONCE(srq->limit, 0);
			qp->events |= BIT(HFI1TID_EVENT_SRQ_LIMIT_REACHED);
		}
	}
	hfi1tid_unlock(&srq->lock);
	return taken;
}

/*
 * Makes qp->recv hold a WQE. One whose message was dropped is used again. One
 * that is shorter than @least_shared stays in its SRQ, for the other QPs.
 */
bool hfi1tid_recv_take(struct hfi1tid_qp *qp, u32 least_shared)
{
	if (qp->recv.ticket.held)
		return true;
	if (qp->init.srq)
		return take_shared(qp, qp->init.srq, least_shared);
	return copy_oldest(&qp->recv, &qp->rq, qp->init.cap.max_recv_sge);
}

static const struct hfi1tid_domain *domain_of(struct hfi1tid_qp *qp)
{
	return qp->init.srq ? &qp->init.srq->domain : &qp->domain;
}

static bool fail(struct hfi1tid_qp *qp, enum hfi1tid_syndrome syndrome,
		 enum hfi1tid_cause cause)
{
	qp->recv.status = (struct hfi1tid_status){ syndrome, cause };
	return false;
}

/*
 * Adapters check only the bytes that a message reaches, and programs rely on
 * that. So a receive that runs past the end of an MR is cut off there.
 */
static bool cut_to_regions(struct hfi1tid_qp *qp)
{
	struct hfi1tid_recv *recv = &qp->recv;
	struct hfi1tid_sge *sge = recv->sge;
	struct hfi1tid_sge first_byte;
	struct hfi1tid_mr *mr;

	while (sge < recv->sge + recv->count - 1 &&
	       !hfi1tid_check_ranges(domain_of(qp), sge, 1,
				     HFI1TID_ACCESS_LOCAL_WRITE))
		sge++;

	first_byte = (struct hfi1tid_sge){ sge->addr, 1, sge->key };
	if (hfi1tid_mr_get(domain_of(qp), &first_byte,
			   HFI1TID_ACCESS_LOCAL_WRITE, &mr))
		return false;
	sge->length =
		min_t(u64, sge->length, mr->length - (sge->addr - mr->iova));
	hfi1tid_mr_put(domain_of(qp), mr);

	recv->count = sge - recv->sge + 1;
	recv->registered = min_t(u64, recv->length,
				 hfi1tid_ranges_length(recv->sge, recv->count));
	return true;
}

/* This and the next set the WQE's status if it is to blame for a failure. */
bool hfi1tid_recv_check(struct hfi1tid_qp *qp)
{
	enum hfi1tid_cause cause;

	if (qp->recv.malformed)
		return fail(qp, HFI1TID_LOC_QP_OP_ERR, HFI1TID_CAUSE_BAD_WQE);

	cause = hfi1tid_check_ranges(domain_of(qp), qp->recv.sge,
				     qp->recv.count,
				     HFI1TID_ACCESS_LOCAL_WRITE);
	if (unlikely(cause == HFI1TID_CAUSE_BOUNDS) && cut_to_regions(qp))
		return true;
	return !cause || fail(qp, HFI1TID_LOC_PROT_ERR, cause);
}

bool hfi1tid_recv_place(struct hfi1tid_qp *qp, u32 offset,
			struct hfi1tid_cursor *src, u32 len, bool last)
{
	struct hfi1tid_recv *recv = &qp->recv;
	struct hfi1tid_cursor dest = hfi1tid_cursor_ranges(
		domain_of(qp), recv->sge, offset, HFI1TID_ACCESS_LOCAL_WRITE);

	if (unlikely(offset + len > recv->registered)) {
		/* So that the explanation names the range that was wanted. */
		recv->sge[recv->count - 1].length +=
			offset + len - recv->registered;
		return fail(qp, HFI1TID_LOC_PROT_ERR, HFI1TID_CAUSE_BOUNDS);
	}
	if (!hfi1tid_cursor_place(&dest, src, len, last))
		return true;
	return dest.error && fail(qp, HFI1TID_LOC_PROT_ERR, dest.error);
}

void hfi1tid_recv_complete(struct hfi1tid_qp *qp,
			   struct hfi1tid_recv_ticket *ticket,
			   struct hfi1tid_cqe *cqe, bool solicited)
{
	cqe->wr_id = ticket->wr_id;
	cqe->wqe_index = ticket->index;
	if (qp->transport != HFI1TID_UD)
		cqe->src_qp = qp->path.dest_qp;
	ticket->held = false;
	hfi1tid_qp_complete(qp, cqe, solicited);
}

/* Completes the WQE, if there is one, with @status or else as flushed. */
void hfi1tid_recv_cancel(struct hfi1tid_qp *qp,
			 struct hfi1tid_recv_ticket *ticket,
			 struct hfi1tid_status status)
{
	struct hfi1tid_cqe cqe = {
		.opcode = HFI1TID_OP_RECV,
		.syndrome = status.syndrome ?: HFI1TID_WR_FLUSH_ERR,
		.vendor_code = status.cause,
	};

	if (ticket->held && qp->attr.qp_state != HFI1TID_QPS_RESET)
		hfi1tid_recv_complete(qp, ticket, &cqe, false);
}

/* What is still in an SRQ stays there, for the other QPs. */
void hfi1tid_recv_flush(struct hfi1tid_qp *qp)
{
	struct hfi1tid_recv *recv = &qp->recv;
	u32 count = qp->init.srq ? 0 : hfi1tid_queue_backlog(&qp->rq);

	do {
		hfi1tid_recv_cancel(qp, &recv->ticket, recv->status);
		recv->status = (struct hfi1tid_status){};
	} while (count-- && hfi1tid_recv_take(qp, 0));

	if (qp->init.srq && !recv->flushed)
		qp->events |= BIT(HFI1TID_EVENT_QP_LAST_WQE_REACHED);
	recv->flushed = true;
}
