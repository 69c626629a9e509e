// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Copying a send WQE out of its ring, and checking the copy. */
#include "engine/rc/rc.h"

static struct hfi1tid_status failure(enum hfi1tid_syndrome syndrome,
				     enum hfi1tid_cause cause)
{
	return (struct hfi1tid_status){ syndrome, cause };
}

static enum hfi1tid_request_kind kind_of(u8 opcode)
{
	switch (opcode) {
	case HFI1TID_OP_READ:
		return HFI1TID_REQ_READ;
	case HFI1TID_OP_CMP_SWAP:
	case HFI1TID_OP_FETCH_ADD:
	case HFI1TID_OP_ATOMIC_WRITE:
		return HFI1TID_REQ_ATOMIC;
	case HFI1TID_OP_LOCAL_INV:
	case HFI1TID_OP_BIND_MW:
	case HFI1TID_OP_REG_MR:
		return HFI1TID_REQ_LOCAL;
	default:
		return HFI1TID_REQ_MESSAGE;
	}
}

static struct hfi1tid_status
copy_send_body(struct hfi1tid_qp *qp, struct hfi1tid_request *request,
	       const struct hfi1tid_send_wqe *shared)
{
	struct hfi1tid_send_wqe *wqe = hfi1tid_request_wqe(request);
	bool is_message = request->kind == HFI1TID_REQ_MESSAGE;
	enum hfi1tid_cause cause;
	u64 length;
	u32 i;

	if (!hfi1tid_op_in(wqe->opcode, hfi1tid_ops_of(qp->init.type)))
		return failure(HFI1TID_LOC_QP_OP_ERR, HFI1TID_CAUSE_BAD_WQE);
	if (request->kind == HFI1TID_REQ_LOCAL)
		return failure(HFI1TID_SUCCESS, HFI1TID_CAUSE_NONE);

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
	if (wqe->opcode == HFI1TID_OP_ATOMIC_WRITE) {
		request->length = sizeof(u64);
		return failure(HFI1TID_SUCCESS, HFI1TID_CAUSE_NONE);
	}
	for (i = 0; i < wqe->count; i++)
		wqe->sge[i] =
			(struct hfi1tid_sge){ READ_ONCE(shared->sge[i].addr),
					      READ_ONCE(shared->sge[i].length),
					      READ_ONCE(shared->sge[i].key) };

	length = hfi1tid_ranges_length(wqe->sge, wqe->count);
	if (length > HFI1TID_MAX_MSG_SIZE ||
	    (request->kind == HFI1TID_REQ_ATOMIC && length != sizeof(u64)))
		return failure(HFI1TID_LOC_LEN_ERR, HFI1TID_CAUSE_LENGTH);
	request->length = length;

	cause = hfi1tid_check_ranges(&qp->domain, wqe->sge, wqe->count,
				     is_message ? HFI1TID_ACCESS_LOCAL_READ :
						  HFI1TID_ACCESS_LOCAL_WRITE);
	return failure(cause ? HFI1TID_LOC_PROT_ERR : HFI1TID_SUCCESS, cause);
}

/* Fills @request from the next send WQE, if any, which stays in the ring. */
bool hfi1tid_fetch_send(struct hfi1tid_qp *qp, struct hfi1tid_request *request)
{
	struct hfi1tid_send_wqe *wqe = hfi1tid_request_wqe(request);
	const struct hfi1tid_send_wqe *shared = hfi1tid_queue_oldest(&qp->sq);

	if (!hfi1tid_queue_backlog(&qp->sq))
		return false;

	memcpy(wqe, shared, sizeof(*wqe));
	/* The compiler must not go back to the ring for a field. */
	barrier();
	*request = (struct hfi1tid_request){ .kind = kind_of(wqe->opcode) };
	request->status = copy_send_body(qp, request, shared);
	return true;
}
