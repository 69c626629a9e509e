// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Which requests go by TID RDMA, and how they keep order with the others. */
#include "engine/rc/rc.h"
#include "engine/tid/tid.h"

#define JKEY_FIRST 32
#define JKEY_COUNT 32

struct hfi1tid_tid *hfi1tid_tid_create(struct hfi1tid_qp *qp)
{
	struct hfi1tid_tid *tid = hfi1tid_host_alloc(sizeof(*tid));

	if (!tid)
		return NULL;

	tid->jkey = JKEY_FIRST + hfi1tid_host_random() % JKEY_COUNT;
	tid->read_sink.client.qp = qp;
	tid->read_sink.access = HFI1TID_ACCESS_LOCAL_WRITE;
	tid->write_sink.client.qp = qp;
	tid->write_sink.access = HFI1TID_ACCESS_REMOTE_WRITE;
	hfi1tid_source_init(&tid->read_source, HFI1TID_TID_READ_RESP,
			    HFI1TID_ACCESS_REMOTE_READ);
	hfi1tid_source_init(&tid->write_source, HFI1TID_TID_WRITE_DATA,
			    HFI1TID_ACCESS_LOCAL_READ);
	return tid;
}

bool hfi1tid_tid_add_segments(struct hfi1tid_qp *qp)
{
	struct hfi1tid_tid *tid = qp->tid;

	tid->segments = hfi1tid_host_alloc_atomic(qp, sizeof(*tid->segments));
	if (!tid->segments)
		return false;

	tid->read_sink.segments = tid->segments->read_sink;
	tid->write_sink.segments = tid->segments->write_sink;
	tid->read_source.segments = tid->segments->read_source;
	tid->write_source.segments = tid->segments->write_source;
	return true;
}

void hfi1tid_tid_free(struct hfi1tid_tid *tid)
{
	if (tid)
		hfi1tid_host_free(tid->segments);
	hfi1tid_host_free(tid);
}

/* Revokes every grant of a QP that has stopped. */
void hfi1tid_tid_release(struct hfi1tid_qp *qp)
{
	if (!qp->tid)
		return;

	hfi1tid_sink_clear(&qp->tid->read_sink);
	hfi1tid_tid_drop_writes(qp->tid);
	hfi1tid_tid_cancel_recvs(qp);
}

bool hfi1tid_tid_admits(struct hfi1tid_qp *qp,
			const struct hfi1tid_burst *burst)
{
	if (qp->tid && qp->tid->peer.segment_size &&
	    burst->tid.jkey == qp->tid->jkey)
		return true;

	hfi1tid_qp_count(qp, HFI1TID_CNT_TID_DROPS, 1);
	return false;
}

static bool is_eligible(const struct hfi1tid_qp *qp,
			struct hfi1tid_request *request)
{
	const struct hfi1tid_send_wqe *wqe = hfi1tid_request_wqe(request);

	/* Only the QP's timeout takes a READ's grants back from a dead peer. */
	if (request->kind == HFI1TID_REQ_READ &&
	    (!qp->attr.timeout ||
	     qp->attr.timeout > HFI1TID_LONGEST_GRANT_TIMEOUT))
		return false;

	return qp->tid_threshold && request->length >= qp->tid_threshold &&
	       !(wqe->flags & HFI1TID_WQE_INLINE) &&
	       (wqe->opcode <= HFI1TID_OP_WRITE_IMM ||
		wqe->opcode == HFI1TID_OP_READ);
}

/*
 * Turns @request into the next step of negotiation; its WQE is fetched again
 * afterwards. An empty READ or WRITE is plain RoCE that needs no key, and
 * draws an answer that shows whether the peer sets the E bit.
 */
static void negotiate(struct hfi1tid_qp *qp, struct hfi1tid_request *request)
{
	struct hfi1tid_send_wqe *wqe = hfi1tid_request_wqe(request);

	request->internal = true;
	request->length = 0;
	request->num_psns = 1;
	if (qp->peer == HFI1TID_PEER_EXTENDED) {
		request->kind = HFI1TID_REQ_ATOMIC;
		hfi1tid_opfn_build(qp, wqe);
	} else if (wqe->opcode == HFI1TID_OP_WRITE_IMM) {
		wqe->opcode = HFI1TID_OP_WRITE;
	}
}

/*
 * Returns false if @request must wait for the outcome of negotiation. That is
 * begun by the first request that can gain from it, so there is always a WQE
 * to report its failure, and QPs of small messages never pay for it.
 */
bool hfi1tid_tid_choose(struct hfi1tid_qp *qp, struct hfi1tid_request *request)
{
	enum hfi1tid_opfn_state opfn = qp->tid->opfn;

	if (!is_eligible(qp, request) || opfn == HFI1TID_OPFN_REFUSED)
		return true;

	if (opfn == HFI1TID_OPFN_AGREED) {
		request->kind = request->kind == HFI1TID_REQ_READ ?
					HFI1TID_REQ_TID_READ :
					HFI1TID_REQ_TID_WRITE;
		request->num_psns = hfi1tid_tid_segments(qp, request->length);
	} else if (qp->peer != HFI1TID_PEER_PLAIN) {
		if (qp->req.head != qp->req.tail)
			return false;
		negotiate(qp, request);
	}
	return true;
}

bool hfi1tid_tid_must_wait(struct hfi1tid_qp *qp,
			   const struct hfi1tid_request *request)
{
	const u32 *open = qp->req.open;

	if (request->kind == HFI1TID_REQ_TID_WRITE)
		return open[HFI1TID_REQ_TID_WRITE] >= HFI1TID_OPEN_TID_WRITES;

	/* Sent, not acknowledged: the responder sees to the rest. */
	if (qp->tid->ungranted ||
	    hfi1tid_source_pending(&qp->tid->write_source))
		return true;

	/* TID data would be placed ahead of an earlier reply that was lost. */
	return request->kind == HFI1TID_REQ_TID_READ &&
	       (open[HFI1TID_REQ_READ] || open[HFI1TID_REQ_ATOMIC]);
}

/*
 * Returns false if the oldest request is not waiting for TID data, and must be
 * repeated. Its answer may still be behind that of a READ, which is polled.
 */
bool hfi1tid_tid_probe(struct hfi1tid_qp *qp)
{
	u8 kind = hfi1tid_request_at(qp, qp->req.head)->kind;
	struct hfi1tid_tid *tid = qp->tid;
	struct hfi1tid_sink *sink = &tid->read_sink;

	if (sink->head != sink->tail) {
		hfi1tid_sink_at(sink, sink->head)->grant_due = true;
		tid->read_poll_due = true;
	}
	if (kind != HFI1TID_REQ_TID_WRITE ||
	    (tid->ungranted && tid->ungranted_psn == qp->req.acked_psn))
		return kind == HFI1TID_REQ_TID_READ;

	tid->resync_due = true;
	return true;
}

/* Forgets the requests from @psn on, which open writes always are. */
void hfi1tid_tid_abort_responses(struct hfi1tid_qp *qp, u32 psn)
{
	struct hfi1tid_source *source;
	u32 index;

	if (!qp->tid)
		return;

	hfi1tid_tid_drop_writes(qp->tid);
	source = &qp->tid->read_source;
	for (index = source->head; index != source->tail; index++) {
		struct hfi1tid_source_segment *segment =
			hfi1tid_source_at(source, index);

		if (!psn_before(segment->grant.psn, psn))
			segment->next = segment->grant.packets;
	}
}
