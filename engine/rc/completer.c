// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Answers to requests, retries when there are none, and send completions. */
#include "engine/rc/rc.h"
#include "engine/tid/tid.h"
#include "engine/trace.h"

#define RNR_RETRY_FOREVER 7

static struct hfi1tid_request *oldest(struct hfi1tid_qp *qp)
{
	return hfi1tid_request_at(qp, qp->req.head);
}

static void complete_request(struct hfi1tid_qp *qp,
			     struct hfi1tid_request *request)
{
	const struct hfi1tid_send_wqe *wqe = hfi1tid_request_wqe(request);
	u32 index = qp->req.wqes_done++;
	struct hfi1tid_cqe cqe;

	qp->totals.requests++;
	if (!request->status.syndrome && !qp->init.signal_all &&
	    !(wqe->flags & HFI1TID_WQE_SIGNALED))
		return;

	cqe = (struct hfi1tid_cqe){
		.wr_id = wqe->wr_id,
		.wqe_index = index,
		.byte_len = request->length,
		.opcode = wqe->opcode < HFI1TID_NUM_SEND_OPS ? wqe->opcode :
							       HFI1TID_OP_SEND,
		.syndrome = request->status.syndrome,
		.vendor_code = request->status.cause,
	};
	hfi1tid_qp_complete(qp, &cqe, false);
}

static void retire_oldest(struct hfi1tid_qp *qp)
{
	struct hfi1tid_requester *req = &qp->req;
	struct hfi1tid_request *request = oldest(qp);

	if (!request->internal)
		complete_request(qp, request);
	req->open[request->kind]--;
	if (req->next == req->head)
		req->next++;
	req->head++;
}

static void mark_flushed(struct hfi1tid_requester *req,
			 struct hfi1tid_request *request)
{
	if (request->internal) {
		req->inherited = request->status;
	} else if (req->inherited.syndrome) {
		request->status = req->inherited;
		req->inherited = (struct hfi1tid_status){};
	} else if (!request->status.syndrome) {
		request->status.syndrome = HFI1TID_WR_FLUSH_ERR;
	}
}

void hfi1tid_requester_flush(struct hfi1tid_qp *qp)
{
	struct hfi1tid_requester *req = &qp->req;
	struct hfi1tid_request *spare;
	bool reported = false;
	u32 backlog;

	/* From now on each post rings, and is flushed in its turn. */
	hfi1tid_queue_want_doorbell(&qp->sq, true);
	backlog = hfi1tid_queue_backlog(&qp->sq);
	req->draining = false;

	while (req->head != req->tail) {
		/* Only the oldest failure is reported. */
		if (reported)
			oldest(qp)->status = (struct hfi1tid_status){};
		reported |= oldest(qp)->status.syndrome;
		mark_flushed(req, oldest(qp));
		retire_oldest(qp);
	}

	spare = oldest(qp);
	while (backlog-- && hfi1tid_fetch_send(qp, spare)) {
		qp->sq.consumer++;
		spare->status = (struct hfi1tid_status){};
		mark_flushed(req, spare);
		complete_request(qp, spare);
	}
}

/* Where nothing is acknowledged, the receive queue goes on working. */
static void fail_oldest(struct hfi1tid_qp *qp)
{
	hfi1tid_explain_request(qp, oldest(qp));
	if (hfi1tid_qp_reliable(qp))
		hfi1tid_qp_fail(qp);
	else if (hfi1tid_qp_sending(qp))
		qp->attr.qp_state = HFI1TID_QPS_SQE;
}

/* Makes sure that the oldest request, if any, is one that has PSNs. */
void hfi1tid_requester_retire_local(struct hfi1tid_qp *qp)
{
	while (qp->req.head != qp->req.tail) {
		if (oldest(qp)->status.syndrome) {
			fail_oldest(qp);
			return;
		}
		if (oldest(qp)->kind != HFI1TID_REQ_LOCAL)
			return;
		retire_oldest(qp);
	}
}

/* Earlier requests may still succeed; the QP fails when they are done. */
void hfi1tid_request_fail(struct hfi1tid_qp *qp,
			  struct hfi1tid_request *request,
			  enum hfi1tid_syndrome syndrome,
			  enum hfi1tid_cause cause)
{
	request->status = (struct hfi1tid_status){ syndrome, cause };
	qp->req.halted = true;
	if (request == oldest(qp))
		fail_oldest(qp);
}

/* Only one WQE reports the failure, whatever else was found wrong. */
static void fail_now(struct hfi1tid_qp *qp, struct hfi1tid_request *request,
		     enum hfi1tid_syndrome syndrome, enum hfi1tid_cause cause)
{
	u32 index;

	for (index = qp->req.head; index != qp->req.tail; index++)
		hfi1tid_request_at(qp, index)->status =
			(struct hfi1tid_status){};
	request->status = (struct hfi1tid_status){ syndrome, cause };
	hfi1tid_explain_request(qp, request);
	hfi1tid_qp_fail(qp);
}

/* The open request that has @psn, or NULL. */
struct hfi1tid_request *hfi1tid_request_find(struct hfi1tid_qp *qp, u32 psn)
{
	u32 index;

	for (index = qp->req.head; index != qp->req.tail; index++) {
		struct hfi1tid_request *request = hfi1tid_request_at(qp, index);

		if (psn_span(request->psn, psn) < request->num_psns)
			return request;
	}
	return NULL;
}

void hfi1tid_requester_progress(struct hfi1tid_qp *qp)
{
	qp->req.progress = true;
	qp->req.probe.progress = true;
	qp->req.retries = qp->attr.retry_cnt;
}

/* The next PSNs of the oldest request have had their answer. */
void hfi1tid_requester_answered(struct hfi1tid_qp *qp, u32 num_psns)
{
	struct hfi1tid_requester *req = &qp->req;
	struct hfi1tid_request *request = oldest(qp);

	/* An answer to the first try overtakes a repeat. */
	if (psn_span(req->acked_psn, req->next_psn) < num_psns)
		req->next_psn = psn_add(req->acked_psn, num_psns);
	req->acked_psn = psn_add(req->acked_psn, num_psns);

	hfi1tid_requester_progress(qp);
	req->rnr_retries = qp->attr.rnr_retry;
	req->rewound = false;
	hfi1tid_probe_reached(qp, HFI1TID_MARK_PSN, req->acked_psn);
	if (request->kind == HFI1TID_REQ_MESSAGE)
		hfi1tid_window_grow(&req->window, num_psns);
	else if (request->kind == HFI1TID_REQ_TID_WRITE)
		hfi1tid_tid_write_acked(qp);

	if (psn_span(request->psn, req->acked_psn) < request->num_psns)
		return;
	retire_oldest(qp);
	hfi1tid_requester_retire_local(qp);
}

/*
 * The responder has executed all before @psn, which is at most fresh_psn; with
 * @placed, it also has all their TID WRITE data. Returns false if a request
 * before @psn still needs an answer of its own.
 */
bool hfi1tid_requester_acked(struct hfi1tid_qp *qp, u32 psn, bool placed)
{
	struct hfi1tid_requester *req = &qp->req;

	while (req->acked_psn != psn && hfi1tid_qp_connected(qp)) {
		struct hfi1tid_request *request = oldest(qp);
		u32 left = request->num_psns -
			   psn_span(request->psn, req->acked_psn);

		if (request->kind != HFI1TID_REQ_MESSAGE &&
		    !(request->kind == HFI1TID_REQ_TID_WRITE && placed))
			return false;
		hfi1tid_requester_answered(
			qp, min(left, psn_span(req->acked_psn, psn)));
	}
	return hfi1tid_qp_connected(qp);
}

static void go_back(struct hfi1tid_qp *qp)
{
	qp->req.next = qp->req.head;
	qp->req.next_psn = qp->req.acked_psn;
	/* An answer could now be to either try. */
	qp->req.probe.timing = HFI1TID_MARK_NONE;
	if (qp->tid)
		hfi1tid_rcvarray_stop_waiting(&qp->tid->read_sink.client);
}

static void go_back_slower(struct hfi1tid_qp *qp)
{
	struct hfi1tid_requester *req = &qp->req;

	/* Several signs of one loss halve the window once. */
	if (!req->rewound && oldest(qp)->kind == HFI1TID_REQ_MESSAGE)
		hfi1tid_window_halve(&req->window, req->window.size);
	req->rewound = true;
	go_back(qp);
}

/* After silence little is repeated, in case the answers are only late. */
void hfi1tid_requester_restart(struct hfi1tid_qp *qp)
{
	go_back_slower(qp);
	if (qp->path.link == HFI1TID_LINK_UDP)
		qp->req.window.size = HFI1TID_MIN_WINDOW;
}

static bool spend_retry(struct hfi1tid_qp *qp, enum hfi1tid_cause cause)
{
	if (!qp->req.retries) {
		fail_now(qp, oldest(qp), HFI1TID_RETRY_EXC_ERR, cause);
		return false;
	}

	hfi1tid_qp_count(qp, HFI1TID_CNT_RETRIES, 1);
	hfi1tid_probe_expect_loss(qp);
	qp->req.retries--;
	return true;
}

/* Many packets show one loss, and it costs one retry. */
void hfi1tid_requester_gap(struct hfi1tid_qp *qp)
{
	if (!qp->req.rewound && hfi1tid_qp_connected(qp) &&
	    spend_retry(qp, HFI1TID_CAUSE_NAK))
		go_back_slower(qp);
}

bool hfi1tid_requester_awaits(struct hfi1tid_qp *qp)
{
	const struct hfi1tid_requester *req = &qp->req;

	/* Otherwise it is our own link or entries that we wait for. */
	if (req->acked_psn == req->fresh_psn || qp->deadline[HFI1TID_TIMER_RNR])
		return false;
	return oldest(qp)->kind != HFI1TID_REQ_TID_READ ||
	       qp->tid->read_sink.head != qp->tid->read_sink.tail;
}

static void start_retry_timer(struct hfi1tid_qp *qp)
{
	u64 delay = hfi1tid_timeout_ns(qp->attr.timeout);

	qp->req.progress = false;
	if (qp->req.retries == qp->attr.retry_cnt) {
		hfi1tid_timer_start_lax(qp, HFI1TID_TIMER_RETRY, delay);
		return;
	}

	/* QPs that retry in step would overflow the same queue every time. */
	delay += delay / 4096 * (hfi1tid_host_random() % 256);
	hfi1tid_timer_start(qp, HFI1TID_TIMER_RETRY, delay);
}

/* Called at the end of each run. */
void hfi1tid_requester_watch(struct hfi1tid_qp *qp)
{
	struct hfi1tid_requester *req = &qp->req;

	if (unlikely(req->draining) && req->head == req->tail) {
		req->draining = false;
		if (qp->attr.en_sqd_async_notify)
			qp->events |= BIT(HFI1TID_EVENT_SQ_DRAINED);
	}

	if (!hfi1tid_requester_awaits(qp) || !qp->attr.timeout) {
		/* A timer left running must give the next request its due. */
		req->progress = true;
		req->probe.progress = true;
		return;
	}

	if (!qp->deadline[HFI1TID_TIMER_RETRY])
		start_retry_timer(qp);
	if (qp->path.link == HFI1TID_LINK_UDP)
		hfi1tid_probe_watch(qp);
}

void hfi1tid_requester_timeout(struct hfi1tid_qp *qp)
{
	struct hfi1tid_requester *req = &qp->req;

	if (req->progress || !hfi1tid_requester_awaits(qp))
		return;

	qp->totals.timeouts++;
	hfi1tid_qp_count(qp, HFI1TID_CNT_TIMEOUTS, 1);
	hfi1tid_trace(rc_timeout, qp, req->acked_psn, req->next_psn,
		      req->retries, qp->attr.timeout);
	if (req->share.flight && req->retries == qp->attr.retry_cnt)
		hfi1tid_flight_timed_out(qp);
	if (!spend_retry(qp, HFI1TID_CAUSE_TIMEOUT))
		return;

	hfi1tid_requester_restart(qp);
	if (qp->tid)
		hfi1tid_tid_probe(qp);
}

static void receive_rnr(struct hfi1tid_qp *qp, u8 syndrome)
{
	struct hfi1tid_requester *req = &qp->req;

	if (qp->deadline[HFI1TID_TIMER_RNR])
		return;
	if (!req->rnr_retries) {
		fail_now(qp, oldest(qp), HFI1TID_RNR_RETRY_EXC_ERR,
			 HFI1TID_CAUSE_NAK);
		return;
	}

	if (qp->attr.rnr_retry != RNR_RETRY_FOREVER)
		req->rnr_retries--;
	qp->totals.rnr_waits++;
	hfi1tid_requester_progress(qp);
	go_back(qp);
	/* The wait may have no end, and other QPs need the budget. */
	if (qp->tid)
		hfi1tid_sink_clear_unused(&qp->tid->read_sink);
	hfi1tid_timer_start(qp, HFI1TID_TIMER_RNR,
			    hfi1tid_rnr_delay_ns(syndrome &
						 HFI1TID_AETH_VALUE));
}

static enum hfi1tid_syndrome remote_error(u8 syndrome)
{
	switch (syndrome) {
	case HFI1TID_AETH_NAK_INVALID:
		return HFI1TID_REM_INV_REQ_ERR;
	case HFI1TID_AETH_NAK_ACCESS:
		return HFI1TID_REM_ACCESS_ERR;
	case HFI1TID_AETH_NAK_OPERATION:
		return HFI1TID_REM_OP_ERR;
	default:
		return HFI1TID_BAD_RESP_ERR;
	}
}

/* An ACK covers its own PSN, a NAK only those before. */
static void receive_ack(struct hfi1tid_qp *qp, const struct hfi1tid_header *hdr)
{
	u8 type = hdr->syndrome & HFI1TID_AETH_TYPE;
	bool reached;

	hfi1tid_trace(rc_ack, qp, hdr->psn, hdr->syndrome, qp->req.acked_psn,
		      qp->req.next_psn);
	reached = hfi1tid_requester_acked(
		qp, type ? hdr->psn : psn_add(hdr->psn, 1), true);
	if (!hfi1tid_qp_connected(qp))
		return;

	if (type == HFI1TID_AETH_RNR && reached)
		receive_rnr(qp, hdr->syndrome);
	else if (type > HFI1TID_AETH_RNR &&
		 hdr->syndrome != HFI1TID_AETH_NAK_SEQUENCE)
		fail_now(qp, hfi1tid_request_find(qp, hdr->psn),
			 remote_error(hdr->syndrome), HFI1TID_CAUSE_NAK);
	else if (type || !reached)
		hfi1tid_requester_gap(qp);
}

/* Places the answer to the oldest request. */
static bool place(struct hfi1tid_qp *qp, struct hfi1tid_cursor *src, u32 offset,
		  u32 len, bool last)
{
	struct hfi1tid_cursor dest = hfi1tid_cursor_ranges(
		&qp->domain, hfi1tid_request_wqe(oldest(qp))->sge, offset,
		HFI1TID_ACCESS_LOCAL_WRITE);

	if (!hfi1tid_cursor_place(&dest, src, len, last))
		return true;

	if (dest.error)
		fail_now(qp, oldest(qp), HFI1TID_LOC_PROT_ERR, dest.error);
	return false;
}

/* Its answer is that to an empty READ. */
static bool is_atomic_write(struct hfi1tid_request *request)
{
	return hfi1tid_request_wqe(request)->opcode == HFI1TID_OP_ATOMIC_WRITE;
}

static void receive_read(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst)
{
	struct hfi1tid_request *request = oldest(qp);
	u32 done = psn_span(request->psn, burst->hdr.psn);
	u32 left = hfi1tid_read_chunk_left(qp, request, done);
	u32 offset = done << qp->mtu_shift;
	bool last = burst->hdr.flags & HFI1TID_LAST;
	u32 len = burst->hdr.len;

	if (is_atomic_write(request) && last && !len)
		hfi1tid_requester_answered(qp, 1);
	else if (request->kind != HFI1TID_REQ_READ ||
		 burst->hdr.flags & HFI1TID_OVERSIZE ||
		 (last ? len != left :
			 len >= left || !hfi1tid_whole_packets(qp, len)))
		fail_now(qp, request, HFI1TID_BAD_RESP_ERR,
			 HFI1TID_CAUSE_BAD_PACKET);
	else if (place(qp, &burst->data, offset, len,
		       offset + len == request->length))
		hfi1tid_requester_answered(qp, hfi1tid_qp_packets(qp, len));
}

static void receive_atomic(struct hfi1tid_qp *qp, u64 value)
{
	struct hfi1tid_cursor src = hfi1tid_cursor_flat(&value, sizeof(value));
	struct hfi1tid_request *request = oldest(qp);

	if (request->kind != HFI1TID_REQ_ATOMIC || is_atomic_write(request)) {
		fail_now(qp, request, HFI1TID_BAD_RESP_ERR,
			 HFI1TID_CAUSE_BAD_PACKET);
		return;
	}

	if (request->internal)
		hfi1tid_opfn_replied(qp, value);
	else if (!place(qp, &src, 0, sizeof(value), true))
		return;
	hfi1tid_requester_answered(qp, 1);
}

void hfi1tid_requester_receive(struct hfi1tid_qp *qp,
			       struct hfi1tid_burst *burst)
{
	const struct hfi1tid_requester *req = &qp->req;
	const struct hfi1tid_header *hdr = &burst->hdr;

	if (hdr->op >= HFI1TID_TID_WRITE_RESP && !hfi1tid_tid_admits(qp, burst))
		return;
	if (hdr->op == HFI1TID_TID_READ_RESP) {
		hfi1tid_tid_receive_read_data(qp, burst);
		return;
	}

	/* Whatever does not name an open PSN is a late duplicate. */
	if (psn_span(req->acked_psn, hdr->psn) >=
	    psn_span(req->acked_psn, req->fresh_psn))
		return;

	if (hdr->op == HFI1TID_TID_WRITE_RESP)
		hfi1tid_tid_receive_grant(qp, burst);
	else if (hdr->op == HFI1TID_TID_ACK &&
		 hdr->syndrome == HFI1TID_AETH_RNR)
		hfi1tid_tid_receive_shortage(qp, hdr->psn);
	else if (hdr->op == HFI1TID_ACK || hdr->op == HFI1TID_TID_ACK)
		receive_ack(qp, hdr);
	else if (!hfi1tid_requester_acked(qp, hdr->psn, true))
		hfi1tid_requester_gap(qp);
	else if (hdr->op == HFI1TID_READ_RESP)
		receive_read(qp, burst);
	else
		receive_atomic(qp, hdr->value);
}
