// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* TID WRITE, at the requester. Each segment has one verbs PSN. */
#include "engine/rc/rc.h"
#include "engine/tid/tid.h"

/* Returns how many of the @count segments from @psn on have their grant. */
static u32 count_granted(const struct hfi1tid_qp *qp, u32 psn, u32 count)
{
	const struct hfi1tid_tid *tid = qp->tid;
	u32 end = tid->ungranted ? tid->ungranted_psn : qp->req.fresh_psn;

	return psn_before(psn, end) ? min(psn_span(psn, end), count) : 0;
}

/* Asks for the grants that @request lacks, from @segment on. */
bool hfi1tid_tid_request_write(struct hfi1tid_tx *tx,
			       struct hfi1tid_request *request, u32 segment)
{
	const struct hfi1tid_send_wqe *wqe = hfi1tid_request_wqe(request);
	struct hfi1tid_qp *qp = tx->qp;
	struct hfi1tid_tid *tid = qp->tid;
	u32 offset = segment * tid->peer.segment_size;
	struct hfi1tid_burst burst = {
		.hdr.op = HFI1TID_TID_WRITE_REQ,
		.hdr.flags = HFI1TID_ACK_REQ | hfi1tid_wqe_end_flags(wqe),
		.hdr.psn = qp->req.next_psn,
		.hdr.remote.addr = wqe->remote_addr + offset,
		.hdr.remote.length = request->length - offset,
		.hdr.remote.key = wqe->rkey,
		.hdr.imm = wqe->imm,
		.tid = hfi1tid_tid_control_header(qp),
	};
	u32 granted = count_granted(qp, qp->req.next_psn,
				    request->num_psns - segment);

	if (granted) {
		hfi1tid_requester_sent(qp, granted);
		return true;
	}
	if (hfi1tid_send(tx, &burst) < 0)
		return false;

	if (qp->req.next_psn == qp->req.fresh_psn) {
		if (!tid->ungranted)
			tid->ungranted_psn = request->psn;
		tid->ungranted += request->num_psns;
	}
	hfi1tid_requester_sent(qp, request->num_psns - segment);
	return true;
}

static void note_progress(struct hfi1tid_qp *qp)
{
	hfi1tid_requester_progress(qp);
	hfi1tid_probe_hasten(&qp->req.probe);
}

static void take_grant(struct hfi1tid_qp *qp, const struct hfi1tid_burst *burst)
{
	struct hfi1tid_request *request =
		hfi1tid_request_find(qp, burst->hdr.psn);
	struct hfi1tid_tid *tid = qp->tid;
	u32 size = tid->peer.segment_size;
	u32 offset = psn_span(request->psn, burst->hdr.psn) * size;
	struct hfi1tid_source_segment *segment;
	struct hfi1tid_grant grant;

	if (!hfi1tid_grant_parse(qp, &grant, burst,
				 min(request->length - offset, size))) {
		hfi1tid_request_fail(qp, request, HFI1TID_BAD_RESP_ERR,
				     HFI1TID_CAUSE_BAD_PACKET);
		return;
	}

	segment = hfi1tid_source_add(qp, &tid->write_source, &grant);
	segment->ranges = hfi1tid_request_wqe(request)->sge;
	segment->offset = offset;
	tid->ungranted_psn = psn_add(tid->ungranted_psn, 1);
	tid->ungranted--;

	hfi1tid_qp_count(qp, HFI1TID_CNT_TID_WRITE_BYTES, grant.length);
	note_progress(qp);
	hfi1tid_requester_acked(qp, burst->hdr.psn, false);
}

void hfi1tid_tid_receive_grant(struct hfi1tid_qp *qp,
			       const struct hfi1tid_burst *burst)
{
	struct hfi1tid_tid *tid = qp->tid;

	if (psn_span(tid->ungranted_psn, burst->hdr.psn) >= tid->ungranted) {
		if (hfi1tid_source_regrant(qp, &tid->write_source, burst))
			note_progress(qp);
	} else if (burst->hdr.psn == tid->ungranted_psn) {
		take_grant(qp, burst);
	} else {
		hfi1tid_requester_gap(qp);
	}
	hfi1tid_probe_reached(qp, HFI1TID_MARK_SERIAL,
			      tid->write_source.heard.serial);
}

/* The responder has the request and waits for entries, which is no failure. */
void hfi1tid_tid_receive_shortage(struct hfi1tid_qp *qp, u32 psn)
{
	if (psn != qp->req.acked_psn)
		return;

	hfi1tid_requester_progress(qp);
	hfi1tid_probe_suspend(qp);
}

bool hfi1tid_tid_send_write_data(struct hfi1tid_tx *tx)
{
	struct hfi1tid_qp *qp = tx->qp;
	struct hfi1tid_source *source = &qp->tid->write_source;
	struct hfi1tid_source_segment *segment = hfi1tid_source_pending(source);
	struct hfi1tid_request *request;
	enum hfi1tid_cause cause;
	int err;

	if (!segment)
		return false;

	/* Nothing of a failed request, or after it, may be written. */
	request = hfi1tid_request_find(qp, segment->grant.psn);
	if (request->status.syndrome)
		return false;

	err = hfi1tid_source_send(tx, source, segment, &cause);
	if (err == -EFAULT)
		hfi1tid_request_fail(qp, request, HFI1TID_LOC_PROT_ERR, cause);
	if (err < 0)
		return false;

	if (segment->repeated)
		hfi1tid_probe_expect_loss(qp);
	if (!source->window.unasked || segment->next == segment->grant.packets)
		hfi1tid_probe_time(qp, HFI1TID_MARK_SERIAL, source->serial - 1);
	/* The silence that calls for a probe starts with the last packet. */
	qp->req.probe.progress = true;
	return true;
}

/* It follows all the data on its way, so what it finds missing was lost. */
bool hfi1tid_tid_send_resync(struct hfi1tid_tx *tx)
{
	struct hfi1tid_qp *qp = tx->qp;
	struct hfi1tid_source *source = &qp->tid->write_source;
	const struct hfi1tid_source_segment *pending;
	struct hfi1tid_burst burst;

	if (!qp->tid->resync_due || tx->blocked)
		return false;

	pending = hfi1tid_source_pending(source);
	burst = (struct hfi1tid_burst){
		.hdr.op = HFI1TID_TID_RESYNC,
		.hdr.flags = HFI1TID_ACK_REQ,
		.tid = hfi1tid_tid_control_header(qp),
	};
	burst.tid.flow_psn =
		hfi1tid_source_at(source, source->tail - 1)->grant.flow_psn |
		HFI1TID_SEQUENCE_MASK;
	burst.tid.serial = source->serial;
	burst.tid.begun_psn = pending ? psn_prev(pending->grant.psn) :
					source->begun_psn;
	if (hfi1tid_send(tx, &burst) < 0)
		return false;

	hfi1tid_qp_count(qp, HFI1TID_CNT_TID_RESYNCS, 1);
	qp->tid->resync_due = false;
	source->serial++;
	return true;
}

/* Segments point into their request, and must go before it is retired. */
void hfi1tid_tid_write_acked(struct hfi1tid_qp *qp)
{
	struct hfi1tid_tid *tid = qp->tid;
	struct hfi1tid_source *source = &tid->write_source;
	u32 acked = qp->req.acked_psn;

	while (source->head != source->tail &&
	       psn_before(hfi1tid_source_at(source, source->head)->grant.psn,
			  acked))
		source->head++;
	hfi1tid_probe_hasten(&qp->req.probe);
	if (source->head == source->tail)
		hfi1tid_probe_reached(qp, HFI1TID_MARK_SERIAL, source->serial);

	/* Only a false peer acknowledges what it has not granted. */
	if (tid->ungranted && psn_before(tid->ungranted_psn, acked)) {
		tid->ungranted -= psn_span(tid->ungranted_psn, acked);
		tid->ungranted_psn = acked;
	}
}
