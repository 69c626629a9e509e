// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sending requests. A WQE becomes a request, with its PSNs, only when nothing
 * but the window holds it back; so a repeat needs none of those checks.
 */
#include "engine/rc/rc.h"
#include "engine/tid/tid.h"

#define INITIAL_WINDOW 16U
#define MAX_UDP_WINDOW 256U
/* A local link loses nothing; its window only makes ACKs show progress. */
#define LOCAL_WINDOW_BYTES (16U << 20)
/* PSNs compare only within half their space. */
#define MAX_OPEN_PSNS (1U << 23)

void hfi1tid_requester_start(struct hfi1tid_qp *qp)
{
	struct hfi1tid_requester *req = &qp->req;

	req->acked_psn = qp->attr.sq_psn & HFI1TID_PSN_MASK;
	req->next_psn = req->acked_psn;
	req->fresh_psn = req->acked_psn;
	req->retries = qp->attr.retry_cnt;
	req->rnr_retries = qp->attr.rnr_retry;

	if (qp->path.link == HFI1TID_LINK_UDP) {
		req->window = INITIAL_WINDOW;
		req->max_window =
			min(qp->dev->config.rx_capacity >> qp->mtu_shift,
			    MAX_UDP_WINDOW);
	} else {
		req->window = LOCAL_WINDOW_BYTES >> qp->mtu_shift;
		req->max_window = req->window;
	}
}

static bool must_wait(struct hfi1tid_qp *qp, struct hfi1tid_request *request)
{
	const struct hfi1tid_requester *req = &qp->req;
	u32 replies =
		req->open[HFI1TID_REQ_READ] + req->open[HFI1TID_REQ_ATOMIC];

	if (hfi1tid_request_wqe(request)->flags & HFI1TID_WQE_FENCE &&
	    (replies || req->open[HFI1TID_REQ_TID_READ]))
		return true;
	if (psn_span(req->acked_psn, req->next_psn) + request->num_psns >
	    MAX_OPEN_PSNS)
		return true;
	if (qp->tid && hfi1tid_tid_must_wait(qp, request))
		return true;
	return (request->kind == HFI1TID_REQ_READ ||
		request->kind == HFI1TID_REQ_ATOMIC) &&
	       !request->internal && replies >= qp->attr.max_rd_atomic;
}

static bool admit(struct hfi1tid_qp *qp)
{
	struct hfi1tid_requester *req = &qp->req;
	struct hfi1tid_request *request = hfi1tid_request_at(qp, req->tail);

	if (req->halted || req->tail - req->head == req->ring.depth ||
	    !hfi1tid_fetch_send(qp, request))
		return false;

	request->psn = req->next_psn;
	request->num_psns = hfi1tid_qp_packets(qp, request->length);
	if (!request->status.syndrome) {
		if (qp->tid && !hfi1tid_tid_choose(qp, request))
			return false;
		if (must_wait(qp, request))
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

	req->next_psn = psn_add(req->next_psn, num_psns);
	if (psn_span(req->acked_psn, req->next_psn) >
	    psn_span(req->acked_psn, req->fresh_psn))
		req->fresh_psn = req->next_psn;
	if (psn_span(request->psn, req->next_psn) == request->num_psns)
		req->next++;
}

static u32 window_room(const struct hfi1tid_requester *req)
{
	u32 open = psn_span(req->acked_psn, req->next_psn);

	return req->window > open ? req->window - open : 0;
}

static bool send_message(struct hfi1tid_tx *tx, struct hfi1tid_request *request,
			 u32 sent)
{
	const struct hfi1tid_send_wqe *wqe = hfi1tid_request_wqe(request);
	struct hfi1tid_qp *qp = tx->qp;
	struct hfi1tid_requester *req = &qp->req;
	u32 offset = sent << qp->mtu_shift;
	u32 room = window_room(req);
	struct hfi1tid_burst burst;
	u32 packets;
	int err;

	packets = min(request->num_psns - sent,
		      (u32)HFI1TID_MAX_BURST >> qp->mtu_shift);
	packets = min(packets, room);
	if (!packets)
		return false;

	burst.hdr = (struct hfi1tid_header){
		.op = wqe->opcode < HFI1TID_OP_SEND ? HFI1TID_WRITE :
						      HFI1TID_SEND,
		.flags = sent ? 0 : HFI1TID_FIRST,
		.psn = req->next_psn,
		.len = min(packets << qp->mtu_shift, request->length - offset),
		.remote = { wqe->remote_addr, request->length, wqe->rkey },
		.imm = wqe->imm,
	};
	if (sent + packets == request->num_psns)
		burst.hdr.flags |= HFI1TID_LAST | HFI1TID_ACK_REQ |
				   hfi1tid_wqe_end_flags(wqe);
	else if (packets == room ||
		 req->since_ack_req + packets >= req->window / 4)
		burst.hdr.flags |= HFI1TID_ACK_REQ;

	if (wqe->flags & HFI1TID_WQE_INLINE)
		burst.data = hfi1tid_cursor_flat((u8 *)wqe->sge + offset,
						 burst.hdr.len);
	else
		burst.data = hfi1tid_cursor_ranges(qp->init.pd, wqe->sge,
						   offset,
						   HFI1TID_ACCESS_LOCAL_READ);

	err = hfi1tid_send(tx, &burst);
	if (err == -EFAULT)
		hfi1tid_request_fail(qp, request, HFI1TID_LOC_PROT_ERR,
				     burst.data.error);
	if (err)
		return false;

	req->since_ack_req = burst.hdr.flags & HFI1TID_ACK_REQ ?
				     0 :
				     req->since_ack_req + packets;
	hfi1tid_requester_sent(qp, packets);
	return true;
}

/* A repeated READ asks only for what has not come. */
static bool send_read_or_atomic(struct hfi1tid_tx *tx,
				struct hfi1tid_request *request, u32 answered)
{
	const struct hfi1tid_send_wqe *wqe = hfi1tid_request_wqe(request);
	struct hfi1tid_qp *qp = tx->qp;
	u32 offset = answered << qp->mtu_shift;
	struct hfi1tid_burst burst = {
		.hdr.op = HFI1TID_READ,
		.hdr.flags = HFI1TID_FIRST | HFI1TID_LAST | HFI1TID_ACK_REQ,
		.hdr.psn = qp->req.next_psn,
		.hdr.remote.addr = wqe->remote_addr + offset,
		.hdr.remote.length = request->length - offset,
		.hdr.remote.key = wqe->rkey,
		.hdr.value = wqe->swap_add,
	};

	if (wqe->opcode == HFI1TID_OP_FETCH_ADD) {
		burst.hdr.op = HFI1TID_FETCH_ADD;
	} else if (wqe->opcode == HFI1TID_OP_CMP_SWAP) {
		burst.hdr.op = HFI1TID_CMP_SWAP;
		burst.hdr.compare = wqe->compare;
	}

	if (hfi1tid_send(tx, &burst))
		return false;
	hfi1tid_requester_sent(qp, request->num_psns - answered);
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
	if (req->next == req->tail && !admit(qp))
		return false;

	request = hfi1tid_request_at(qp, req->next);
	if (request->status.syndrome)
		return false;

	done = psn_span(request->psn, req->next_psn);
	switch (request->kind) {
	case HFI1TID_REQ_MESSAGE:
		return send_message(tx, request, done);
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
	if (!qp->tid || tx->blocked || qp->attr.qp_state != HFI1TID_QPS_RTS)
		return false;
	return hfi1tid_tid_rerequest_read(tx) ||
	       hfi1tid_tid_send_write_data(tx);
}
