// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Taking WQEs from the rings. The program can rewrite them at any moment, so
 * each byte is copied once, and only the copy is checked and used.
 */
#include "engine/rc/rc.h"

static const void *oldest_wqe(const struct hfi1tid_queue *queue)
{
	u32 slot = queue->consumer & (queue->layout.depth - 1);

	return queue->wqes + (size_t)slot * queue->layout.stride;
}

/* Returns true if this turned it on: the caller must look at the ring again. */
bool hfi1tid_queue_want_doorbell(struct hfi1tid_queue *queue, bool want)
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

static struct hfi1tid_status failure(enum hfi1tid_syndrome syndrome,
				     enum hfi1tid_cause cause)
{
	return (struct hfi1tid_status){ syndrome, cause };
}

static struct hfi1tid_status check_keys(struct hfi1tid_qp *qp,
					const struct hfi1tid_sge *sge,
					u32 count, u32 access)
{
	enum hfi1tid_cause cause;

	cause = hfi1tid_check_ranges(qp->init.pd, sge, count, access);
	return failure(cause ? HFI1TID_LOC_PROT_ERR : HFI1TID_SUCCESS, cause);
}

static enum hfi1tid_request_kind kind_of(u8 opcode)
{
	if (opcode < HFI1TID_OP_READ)
		return HFI1TID_REQ_MESSAGE;
	return opcode == HFI1TID_OP_READ ? HFI1TID_REQ_READ :
					   HFI1TID_REQ_ATOMIC;
}

static struct hfi1tid_status
copy_send_body(struct hfi1tid_qp *qp, struct hfi1tid_request *request,
	       const struct hfi1tid_send_wqe *shared)
{
	struct hfi1tid_send_wqe *wqe = hfi1tid_request_wqe(request);
	bool is_message = request->kind == HFI1TID_REQ_MESSAGE;
	u64 length;

	if (wqe->opcode >= HFI1TID_NUM_SEND_OPS)
		return failure(HFI1TID_LOC_QP_OP_ERR, HFI1TID_CAUSE_BAD_WQE);

	if (wqe->flags & HFI1TID_WQE_INLINE) {
		if (!is_message || wqe->count > qp->init.cap.max_inline_data)
			return failure(HFI1TID_LOC_QP_OP_ERR,
				       HFI1TID_CAUSE_BAD_WQE);
		memcpy(wqe->sge, shared->sge, wqe->count);
		request->length = wqe->count;
		return failure(HFI1TID_SUCCESS, HFI1TID_CAUSE_NONE);
	}

	if (wqe->count > qp->init.cap.max_send_sge)
		return failure(HFI1TID_LOC_QP_OP_ERR, HFI1TID_CAUSE_BAD_WQE);
	if (!is_message && !qp->attr.max_rd_atomic)
		return failure(HFI1TID_LOC_QP_OP_ERR,
			       HFI1TID_CAUSE_NO_RD_ATOMIC);
	memcpy(wqe->sge, shared->sge, wqe->count * sizeof(*wqe->sge));
	barrier();

	length = hfi1tid_ranges_length(wqe->sge, wqe->count);
	if (length > HFI1TID_MAX_MSG_SIZE ||
	    (request->kind == HFI1TID_REQ_ATOMIC && length != sizeof(u64)))
		return failure(HFI1TID_LOC_LEN_ERR, HFI1TID_CAUSE_LENGTH);
	request->length = length;

	return check_keys(qp, wqe->sge, wqe->count,
			  is_message ? HFI1TID_ACCESS_LOCAL_READ :
				       HFI1TID_ACCESS_LOCAL_WRITE);
}

/* Fills @request from the next send WQE, if any, which stays in the ring. */
bool hfi1tid_fetch_send(struct hfi1tid_qp *qp, struct hfi1tid_request *request)
{
	struct hfi1tid_send_wqe *wqe = hfi1tid_request_wqe(request);
	const struct hfi1tid_send_wqe *shared = oldest_wqe(&qp->sq);

	if (!hfi1tid_queue_backlog(&qp->sq))
		return false;

	memcpy(wqe, shared, sizeof(*wqe));
	/* The compiler must not go back to the ring for a field. */
	barrier();
	*request = (struct hfi1tid_request){ .kind = kind_of(wqe->opcode) };
	request->status = copy_send_body(qp, request, shared);
	return true;
}

/* Copies the oldest receive WQE, which the caller knows to be there. */
struct hfi1tid_status hfi1tid_fetch_recv(struct hfi1tid_qp *qp)
{
	const struct hfi1tid_recv_wqe *shared = oldest_wqe(&qp->rq);
	struct hfi1tid_responder *resp = &qp->resp;
	u32 count = READ_ONCE(shared->count);

	if (count > qp->init.cap.max_recv_sge)
		return failure(HFI1TID_LOC_QP_OP_ERR, HFI1TID_CAUSE_BAD_WQE);

	memcpy(resp->recv_sge, shared->sge, count * sizeof(*shared->sge));
	barrier();
	resp->recv_length = min_t(u64,
				  hfi1tid_ranges_length(resp->recv_sge, count),
				  HFI1TID_MAX_MSG_SIZE);
	return check_keys(qp, resp->recv_sge, count,
			  HFI1TID_ACCESS_LOCAL_WRITE);
}

/* Consumes the oldest receive WQE. */
void hfi1tid_complete_recv(struct hfi1tid_qp *qp, struct hfi1tid_cqe *cqe,
			   bool solicited)
{
	const struct hfi1tid_recv_wqe *shared = oldest_wqe(&qp->rq);

	cqe->wr_id = READ_ONCE(shared->wr_id);
	cqe->wqe_index = qp->rq.consumer++;
	cqe->src_qp = qp->path.dest_qp;
	hfi1tid_qp_complete(qp, cqe, solicited);
}

void hfi1tid_responder_flush(struct hfi1tid_qp *qp)
{
	struct hfi1tid_status *status = &qp->resp.recv_status;
	u32 count;

	for (count = hfi1tid_queue_backlog(&qp->rq); count; count--) {
		struct hfi1tid_cqe cqe = {
			.opcode = HFI1TID_OP_RECV,
			.syndrome = status->syndrome ?: HFI1TID_WR_FLUSH_ERR,
			.vendor_code = status->cause,
		};

		*status = (struct hfi1tid_status){};
		hfi1tid_complete_recv(qp, &cqe, false);
	}
}
