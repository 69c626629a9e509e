// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* TID READ. Each segment is a request of its own, with one verbs PSN. */
#include "engine/rc/rc.h"
#include "engine/tid/tid.h"

static bool send_request(struct hfi1tid_tx *tx, struct hfi1tid_request *request,
			 struct hfi1tid_sink_segment *segment)
{
	const struct hfi1tid_send_wqe *wqe = hfi1tid_request_wqe(request);
	const struct hfi1tid_grant *grant = &segment->grant;
	struct hfi1tid_tid *tid = tx->qp->tid;
	bool polls = tid->read_poll_due &&
		     segment == hfi1tid_sink_at(&tid->read_sink,
						tid->read_sink.head);
	struct hfi1tid_header hdr = {
		.op = HFI1TID_TID_READ_REQ,
		.flags = HFI1TID_ACK_REQ | (polls ? HFI1TID_POLL : 0),
		.remote.addr = wqe->remote_addr + request->length -
			       grant->rest - grant->length,
		.remote.length = grant->length,
		.remote.key = wqe->rkey,
	};

	if (!hfi1tid_sink_send_grant(tx, &tid->read_sink, segment, hdr))
		return false;
	if (polls)
		tid->read_poll_due = false;
	return true;
}

bool hfi1tid_tid_request_read(struct hfi1tid_tx *tx,
			      struct hfi1tid_request *request, u32 segment)
{
	struct hfi1tid_qp *qp = tx->qp;
	struct hfi1tid_tid *tid = qp->tid;
	struct hfi1tid_extent extent = {
		.ranges = hfi1tid_request_wqe(request)->sge,
		.total = request->length,
		.offset = segment * tid->peer.segment_size,
	};
	struct hfi1tid_sink_segment *mapped;

	mapped = hfi1tid_sink_find(&tid->read_sink, qp->req.next_psn);
	if (!mapped)
		mapped = hfi1tid_sink_map(&tid->read_sink,
					  tid->peer.read_segments,
					  qp->req.next_psn, extent);
	if (!mapped || !send_request(tx, request, mapped))
		return false;

	/* Behind other segments it would be their length that is timed. */
	if (qp->req.acked_psn == qp->req.fresh_psn)
		hfi1tid_probe_time(qp, HFI1TID_MARK_PSN, qp->req.next_psn);
	hfi1tid_requester_sent(qp, 1);
	return true;
}

/* Repeats a grant. One that has never been sent is not ours to send. */
bool hfi1tid_tid_rerequest_read(struct hfi1tid_tx *tx)
{
	struct hfi1tid_sink_segment *segment =
		hfi1tid_sink_grant_due(&tx->qp->tid->read_sink);

	return segment && segment->grant.psn != tx->qp->req.fresh_psn &&
	       send_request(tx,
			    hfi1tid_request_find(tx->qp, segment->grant.psn),
			    segment);
}

void hfi1tid_tid_receive_read_data(struct hfi1tid_qp *qp,
				   struct hfi1tid_burst *burst)
{
	struct hfi1tid_sink *sink = &qp->tid->read_sink;
	u32 oldest_psn = hfi1tid_sink_at(sink, sink->head)->grant.psn;
	const struct hfi1tid_grant *done;
	enum hfi1tid_cause cause;
	int err;

	/* Data for a segment that was mapped but never asked for is forged. */
	if (sink->head == sink->tail || oldest_psn == qp->req.fresh_psn)
		return;

	if (serial_before(sink->heard.serial, burst->tid.serial))
		hfi1tid_probe_expect_loss(qp);
	err = hfi1tid_sink_receive(sink, burst, &cause);
	if (err == -EFAULT && hfi1tid_requester_acked(qp, oldest_psn, true))
		hfi1tid_request_fail(qp, hfi1tid_request_find(qp, oldest_psn),
				     HFI1TID_LOC_PROT_ERR, cause);
	if (err)
		return;

	hfi1tid_requester_progress(qp);
	hfi1tid_probe_reached(qp, HFI1TID_MARK_PSN, psn_add(oldest_psn, 1));
	hfi1tid_probe_hasten(&qp->req.probe);
	while ((done = hfi1tid_sink_retire(sink))) {
		hfi1tid_qp_count(qp, HFI1TID_CNT_TID_READ_BYTES, done->length);
		if (done->psn == qp->req.fresh_psn ||
		    !hfi1tid_requester_acked(qp, done->psn, true))
			break;
		hfi1tid_requester_answered(qp, 1);
	}
}

void hfi1tid_tid_execute_read(struct hfi1tid_qp *qp,
			      const struct hfi1tid_burst *burst)
{
	struct hfi1tid_sge range = burst->hdr.remote;
	struct hfi1tid_source_segment *segment;
	struct hfi1tid_grant grant;

	if (!hfi1tid_grant_parse(qp, &grant, burst, range.length) ||
	    grant.rest > HFI1TID_MAX_MSG_SIZE) {
		hfi1tid_responder_reject(qp, "a TID READ's grant is malformed");
		return;
	}

	/* A READ whose end is out of bounds gets none of its start. */
	range.length += grant.rest;
	if (!hfi1tid_responder_permits(qp, &range, HFI1TID_ACCESS_REMOTE_READ))
		return;

	segment = hfi1tid_source_add(qp, &qp->tid->read_source, &grant);
	segment->remote = burst->hdr.remote;
	segment->ranges = &segment->remote;
	hfi1tid_responder_accept(qp, 1, true);
	hfi1tid_qp_count(qp, HFI1TID_CNT_TID_READ_BYTES, grant.length);
}

/* Has the window or the pace held back data that was never sent? */
bool hfi1tid_tid_owes_read_data(struct hfi1tid_qp *qp)
{
	struct hfi1tid_source *source = &qp->tid->read_source;
	const struct hfi1tid_source_segment *newest;

	if (source->head == source->tail)
		return false;

	newest = hfi1tid_source_at(source, source->tail - 1);
	return !newest->repeated && newest->next < newest->grant.packets;
}

bool hfi1tid_tid_send_read_data(struct hfi1tid_tx *tx)
{
	struct hfi1tid_source *source = &tx->qp->tid->read_source;
	struct hfi1tid_source_segment *segment = hfi1tid_source_pending(source);
	enum hfi1tid_cause cause;
	int err;

	if (!segment)
		return false;

	err = hfi1tid_source_send(tx, source, segment, &cause);
	if (err != -EFAULT)
		return err >= 0;

	/* A late duplicate may well name memory that has since been freed. */
	if (segment->repeated)
		segment->next = segment->grant.packets;
	else
		hfi1tid_reply_abort(
			tx->qp, segment->grant.psn,
			&(struct hfi1tid_refusal){ &segment->remote,
						   HFI1TID_ACCESS_REMOTE_READ,
						   cause });
	return true;
}
