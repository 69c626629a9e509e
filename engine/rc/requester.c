// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sending requests. A WQE becomes a request, with its PSNs, only when nothing
 * but the window holds it back; so a repeat needs none of those checks.
 */
#include "engine/congestion.h"
#include "engine/rc/rc.h"
#include "engine/tid/tid.h"
#include "engine/trace.h"
#include "engine/ud.h"

#define MAX_UDP_WINDOW 256U
/* A local link loses nothing; its window only makes ACKs show progress. */
#define LOCAL_WINDOW_BYTES (16U << 20)
/* PSNs compare only within half their space. */
#define MAX_OPEN_PSNS (1U << 23)

void hfi1tid_requester_start(struct hfi1tid_qp *qp)
{
	u32 local = LOCAL_WINDOW_BYTES >> qp->mtu_shift;
	struct hfi1tid_requester *req = &qp->req;

	req->halted = false;
	req->acked_psn = qp->attr.sq_psn & HFI1TID_PSN_MASK;
	req->next_psn = req->acked_psn;
	req->fresh_psn = req->acked_psn;
	req->retries = qp->attr.retry_cnt;
	req->rnr_retries = qp->attr.rnr_retry;

	if (qp->path.link == HFI1TID_LINK_UDP && hfi1tid_qp_reliable(qp)) {
		hfi1tid_window_init(&req->window, HFI1TID_INITIAL_WINDOW,
				    min(qp->dev->config.rx_capacity >>
						qp->mtu_shift,
					MAX_UDP_WINDOW));
		hfi1tid_flight_join(qp);
	} else {
		hfi1tid_window_init(&req->window, local, local);
	}

	req->read_chunk = MAX_OPEN_PSNS;
	if (qp->path.link == HFI1TID_LINK_UDP)
		req->read_chunk = max(
			qp->dev->config.rx_capacity / 2 >> qp->mtu_shift, 1U);
}

static bool must_wait(struct hfi1tid_qp *qp, struct hfi1tid_request *request)
{
	const struct hfi1tid_requester *req = &qp->req;
	u32 replies =
		req->open[HFI1TID_REQ_READ] + req->open[HFI1TID_REQ_ATOMIC];

	if (hfi1tid_request_wqe(request)->flags & HFI1TID_WQE_FENCE &&
	    (replies || req->open[HFI1TID_REQ_TID_READ]))
		return true;
	/* An earlier request may need the key again, to be repeated. */
	if (hfi1tid_request_wqe(request)->opcode == HFI1TID_OP_LOCAL_INV &&
	    req->head != req->tail)
		return true;
	if (psn_span(req->acked_psn, req->next_psn) + request->num_psns >
	    MAX_OPEN_PSNS)
		return true;
	if (qp->tid && hfi1tid_tid_must_wait(qp, request))
		return true;
	if (request->internal || (request->kind != HFI1TID_REQ_READ &&
				  request->kind != HFI1TID_REQ_ATOMIC))
		return false;

	/* The oldest READ may have two chunks open. */
	if (replies &&
	    hfi1tid_request_at(qp, req->head)->num_psns > req->read_chunk)
		replies++;
	return replies >= qp->attr.max_rd_atomic;
}

/* Returns false if it must be tried again. */
static bool change_key(struct hfi1tid_tx *tx, struct hfi1tid_request *request)
{
	const struct hfi1tid_send_wqe *wqe = hfi1tid_request_wqe(request);
	const struct hfi1tid_domain *domain = &tx->qp->domain;
	enum hfi1tid_cause cause;
	int err;

	if (wqe->opcode == HFI1TID_OP_LOCAL_INV)
		err = hfi1tid_key_invalidate(domain, wqe->invalidate_key,
					     &cause);
	else
		err = hfi1tid_key_bind(domain, wqe, &cause);

	if (err == -EAGAIN) {
		tx->budget = 0;
		return false;
	}
	if (err)
		request->status =
			(struct hfi1tid_status){ HFI1TID_MW_BIND_ERR, cause };
	tx->budget -= HFI1TID_BURST_COST;
	return true;
}

static bool admit(struct hfi1tid_tx *tx)
{
	struct hfi1tid_qp *qp = tx->qp;
	struct hfi1tid_requester *req = &qp->req;
	struct hfi1tid_request *request = hfi1tid_request_at(qp, req->tail);

	if (req->halted || qp->attr.qp_state != HFI1TID_QPS_RTS ||
	    req->tail - req->head == req->ring.depth ||
	    !hfi1tid_fetch_send(qp, request))
		return false;

	request->psn = req->next_psn;
	if (request->kind != HFI1TID_REQ_LOCAL)
		request->num_psns = hfi1tid_qp_packets(qp, request->length);
	if (!request->status.syndrome) {
		if (qp->tid && !hfi1tid_tid_choose(qp, request))
			return false;
		if (must_wait(qp, request))
			return false;
		if (request->kind == HFI1TID_REQ_LOCAL &&
		    !change_key(tx, request))
			return false;
	}

	/* A held ACK must leave before the QP fails. */
	if (request->status.syndrome && qp->resp.hold.active) {
		qp->resp.hold.active = false;
		tx->budget = 0;
		return false;
	}

	if (!request->internal)
		qp->sq.consumer++;
	req->open[request->kind]++;
	req->tail++;
	if (request->status.syndrome)
		hfi1tid_request_fail(qp, request, request->status.syndrome,
				     request->status.cause);
	return true;
}

/* Moves past PSNs of the request that is being sent. */
void hfi1tid_requester_sent(struct hfi1tid_qp *qp, u32 num_psns)
{
	struct hfi1tid_requester *req = &qp->req;
	struct hfi1tid_request *request = hfi1tid_request_at(qp, req->next);

	/* Other requests are one packet, however many PSNs they take. */
	if (unlikely(req->next_psn != req->fresh_psn))
		qp->totals.resent_packets +=
			request->kind != HFI1TID_REQ_MESSAGE ?
				1 :
				min(num_psns,
				    psn_span(req->next_psn, req->fresh_psn));

	hfi1tid_hold_end(&qp->resp.hold);
	req->next_psn = psn_add(req->next_psn, num_psns);
	if (psn_span(req->acked_psn, req->next_psn) >
	    psn_span(req->acked_psn, req->fresh_psn))
		req->fresh_psn = req->next_psn;
	if (psn_span(request->psn, req->next_psn) == request->num_psns)
		req->next++;

	if (hfi1tid_qp_reliable(qp))
		hfi1tid_trace(rc_sender, qp, req->acked_psn, req->next_psn,
			      req->window.size, req->retries);
	else
		hfi1tid_requester_answered(qp, num_psns);
}

/*
 * Repeats do not wait, nor does a lone packet. Nor may a message stop with
 * packets that no answer has been asked for.
 */
static bool get_turn(struct hfi1tid_tx *tx, u32 packets)
{
	const struct hfi1tid_requester *req = &tx->qp->req;
	bool lone = packets == 1 && req->next_psn == req->acked_psn;

	if (!req->share.flight || lone || req->next_psn != req->fresh_psn ||
	    req->window.unasked)
		return true;
	return hfi1tid_flight_take_turn(tx);
}

static void message_header(struct hfi1tid_header *hdr, struct hfi1tid_qp *qp,
			   struct hfi1tid_request *request, u32 done,
			   u32 packets)
{
	const struct hfi1tid_send_wqe *wqe = hfi1tid_request_wqe(request);

	*hdr = (struct hfi1tid_header){
		.op = wqe->opcode < HFI1TID_OP_SEND ? HFI1TID_WRITE :
						      HFI1TID_SEND,
		.flags = qp->transport | (done ? 0 : HFI1TID_FIRST),
		.psn = qp->req.next_psn,
		.len = min(packets << qp->mtu_shift,
			   request->length - (done << qp->mtu_shift)),
		.remote = { wqe->remote_addr, request->length, wqe->rkey },
		.imm = wqe->imm,
	};

	if (wqe->opcode == HFI1TID_OP_SEND_INV)
		put_unaligned_be32(wqe->invalidate_key, &hdr->imm);
	if (done + packets == request->num_psns)
		hdr->flags |= HFI1TID_LAST | hfi1tid_wqe_end_flags(wqe);
	if (qp->resp.hold.active) {
		hdr->flags |= HFI1TID_ACKS;
		hdr->msn = psn_prev(qp->resp.psn);
	}
}

static bool send_message(struct hfi1tid_tx *tx, struct hfi1tid_request *request,
			 u32 done)
{
	struct hfi1tid_qp *qp = tx->qp;
	struct hfi1tid_requester *req = &qp->req;
	struct hfi1tid_window *window = &req->window;
	u32 room = hfi1tid_window_room(window,
				       psn_span(req->acked_psn, req->next_psn));
	u32 interval = hfi1tid_answer_interval(qp, window);
	u32 packets = min(request->num_psns - done, room);
	struct hfi1tid_burst burst;
	bool asks;
	int sent;

	if (packets)
		packets = min(packets,
			      min_t(u32, interval, hfi1tid_burst_limit(qp)));
	if (!packets || !get_turn(tx, packets))
		return false;

	message_header(&burst.hdr, qp, request, done, packets);
	hfi1tid_request_data(&burst.data, qp, request, done << qp->mtu_shift);
	burst.grh = NULL;
	asks = hfi1tid_qp_reliable(qp) &&
	       (burst.hdr.flags & HFI1TID_LAST || packets == room ||
		window->unasked + packets >= interval);
	if (asks)
		burst.hdr.flags |= HFI1TID_ACK_REQ;

	sent = hfi1tid_send(tx, &burst);
	if (sent == -EFAULT)
		hfi1tid_request_fail(qp, request, HFI1TID_LOC_PROT_ERR,
				     burst.data.error);
	if (sent < 0)
		return false;

	if (qp->resp.hold.active)
		qp->resp.ack_due = false;
	window->unasked += sent;
	if (asks && (u32)sent == packets) {
		window->unasked = 0;
		if (req->next_psn == req->fresh_psn)
			hfi1tid_probe_time(qp, HFI1TID_MARK_PSN,
					   psn_add(req->next_psn, sent - 1));
	}
	hfi1tid_requester_sent(qp, sent);
	return true;
}

/*
 * A READ's response has no window. So that it fits our socket, a long one is
 * asked for in chunks, with two chunks' worth under way at most.
 */
static bool read_fits(const struct hfi1tid_qp *qp, u32 done, u32 packets)
{
	const struct hfi1tid_requester *req = &qp->req;
	u32 open = psn_span(req->acked_psn, req->next_psn);

	if (done)
		return open <=
		       (qp->attr.max_rd_atomic > 1 ? req->read_chunk : 0);
	return open + packets <= 2 * req->read_chunk;
}

/* A repeated READ asks only for what has not come. */
static bool send_read_or_atomic(struct hfi1tid_tx *tx,
				struct hfi1tid_request *request, u32 answered)
{
	const struct hfi1tid_send_wqe *wqe = hfi1tid_request_wqe(request);
	struct hfi1tid_qp *qp = tx->qp;
	u32 offset = answered << qp->mtu_shift;
	u32 len = hfi1tid_read_chunk_left(qp, request, answered);
	u32 packets = hfi1tid_qp_packets(qp, len);
	struct hfi1tid_burst burst = {
		.hdr.op = HFI1TID_READ,
		.hdr.flags = HFI1TID_FIRST | HFI1TID_LAST | HFI1TID_ACK_REQ,
		.hdr.psn = qp->req.next_psn,
		.hdr.remote.addr = wqe->remote_addr + offset,
		.hdr.remote.length = len,
		.hdr.remote.key = wqe->rkey,
		.hdr.value = wqe->swap_add,
	};

	if (wqe->opcode == HFI1TID_OP_READ) {
		if (!read_fits(qp, answered, packets))
			return false;
	} else if (wqe->opcode == HFI1TID_OP_FETCH_ADD) {
		burst.hdr.op = HFI1TID_FETCH_ADD;
	} else if (wqe->opcode == HFI1TID_OP_CMP_SWAP) {
		burst.hdr.op = HFI1TID_CMP_SWAP;
		burst.hdr.compare = wqe->compare;
	} else if (wqe->opcode == HFI1TID_OP_ATOMIC_WRITE) {
		/* These are bytes of memory, not a number. */
		burst.hdr.op = HFI1TID_ATOMIC_WRITE;
		burst.hdr.value = get_unaligned_be64(&wqe->swap_add);
	}

	if (!get_turn(tx, packets) || hfi1tid_send(tx, &burst) < 0)
		return false;
	if (qp->req.next_psn == qp->req.fresh_psn)
		hfi1tid_probe_time(qp, HFI1TID_MARK_PSN, qp->req.next_psn);
	hfi1tid_requester_sent(qp, packets);
	return true;
}

static bool send_request(struct hfi1tid_tx *tx)
{
	struct hfi1tid_qp *qp = tx->qp;
	struct hfi1tid_requester *req = &qp->req;
	struct hfi1tid_request *request;
	u32 done;

	if (qp->deadline[HFI1TID_TIMER_RNR])
		return false;
	if (req->next == req->tail && !admit(tx))
		return false;

	request = hfi1tid_request_at(qp, req->next);
	if (request->status.syndrome)
		return false;

	if (unlikely(qp->resp.hold.active) && !hfi1tid_hold_fits(qp, request))
		return true;

	done = psn_span(request->psn, req->next_psn);
	switch (request->kind) {
	case HFI1TID_REQ_MESSAGE:
		if (qp->transport == HFI1TID_UD)
			return hfi1tid_ud_send(tx, request);
		return send_message(tx, request, done);
	case HFI1TID_REQ_LOCAL:
		req->next++;
		hfi1tid_requester_retire_local(qp);
		return true;
	case HFI1TID_REQ_TID_WRITE:
		return hfi1tid_tid_request_write(tx, request, done);
	case HFI1TID_REQ_TID_READ:
		return hfi1tid_tid_request_read(tx, request, done);
	default:
		return send_read_or_atomic(tx, request, done);
	}
}

/* Requests go before granted data, so that grants arrive ahead of need. */
bool hfi1tid_requester_step(struct hfi1tid_tx *tx)
{
	struct hfi1tid_qp *qp = tx->qp;

	if (send_request(tx))
		return true;
	if (!qp->tid || tx->blocked || !hfi1tid_qp_sending(qp))
		return false;
	return hfi1tid_tid_rerequest_read(tx) ||
	       hfi1tid_tid_send_write_data(tx) || hfi1tid_tid_send_resync(tx);
}
