// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What the responder sends. An ACK or NAK tells the requester that all before
 * it has been answered, so it waits for the replies ahead of it.
 */
#include "engine/congestion.h"
#include "engine/rc/rc.h"
#include "engine/tid/tid.h"

static struct hfi1tid_reply *reply_at(struct hfi1tid_responder *resp, u32 index)
{
	return &resp->replies[(resp->first_reply + index) %
			      HFI1TID_MAX_REPLIES];
}

static void drop_oldest(struct hfi1tid_responder *resp)
{
	resp->first_reply = (resp->first_reply + 1) % HFI1TID_MAX_REPLIES;
	resp->num_replies--;
}

/* For a new request. Sends the NAK if the requester has too many open. */
bool hfi1tid_reply_make_room(struct hfi1tid_qp *qp)
{
	struct hfi1tid_responder *resp = &qp->resp;

	if (resp->num_replies < HFI1TID_MAX_REPLIES)
		return true;

	/* The first answer must have arrived after all. */
	if (reply_at(resp, 0)->duplicate) {
		drop_oldest(resp);
		return true;
	}

	hfi1tid_responder_reject(qp, "too many READs and atomics are open");
	return false;
}

static void drop_from(struct hfi1tid_qp *qp, u32 psn)
{
	struct hfi1tid_responder *resp = &qp->resp;

	while (resp->num_replies) {
		struct hfi1tid_reply *last =
			reply_at(resp, resp->num_replies - 1);
		u32 packets = hfi1tid_qp_packets(qp, last->range.length);

		if (psn_before(psn_add(last->psn, packets - 1), psn))
			break;
		resp->num_replies--;
	}
}

/* A requester that repeats one request goes on to repeat the later ones. */
static void enqueue(struct hfi1tid_qp *qp, struct hfi1tid_reply reply)
{
	struct hfi1tid_responder *resp = &qp->resp;

	if (reply.duplicate)
		drop_from(qp, reply.psn);
	if (resp->num_replies < HFI1TID_MAX_REPLIES)
		*reply_at(resp, resp->num_replies++) = reply;
}

void hfi1tid_reply_read(struct hfi1tid_qp *qp, const struct hfi1tid_header *hdr,
			bool duplicate)
{
	enqueue(qp, (struct hfi1tid_reply){ .op = HFI1TID_READ_RESP,
					    .psn = hdr->psn,
					    .range = hdr->remote,
					    .duplicate = duplicate });
}

void hfi1tid_reply_atomic(struct hfi1tid_qp *qp, u32 psn, u64 result,
			  bool duplicate)
{
	enqueue(qp, (struct hfi1tid_reply){ .op = HFI1TID_ATOMIC_ACK,
					    .psn = psn,
					    .range.addr = result,
					    .duplicate = duplicate });
}

/* The memory of the accepted request that has @psn has gone away. */
void hfi1tid_reply_abort(struct hfi1tid_qp *qp, u32 psn,
			 const struct hfi1tid_refusal *refusal)
{
	hfi1tid_explain_refusal(qp, refusal);
	drop_from(qp, psn);
	hfi1tid_tid_abort_responses(qp, psn);
	qp->resp.psn = psn;
	qp->recv.status = (struct hfi1tid_status){};
	hfi1tid_responder_nak(qp, HFI1TID_AETH_NAK_ACCESS);
}

static bool send_reply(struct hfi1tid_tx *tx, u32 packets)
{
	struct hfi1tid_qp *qp = tx->qp;
	struct hfi1tid_reply *reply = reply_at(&qp->resp, 0);
	u32 len = min(reply->range.length, packets << qp->mtu_shift);
	bool last = len == reply->range.length;
	struct hfi1tid_burst burst = {
		.hdr.op = reply->op,
		.hdr.flags = (reply->started ? 0 : HFI1TID_FIRST) |
			     (last ? HFI1TID_LAST : 0),
		.hdr.syndrome = HFI1TID_AETH_ACK,
		.hdr.psn = reply->psn,
		.hdr.len = len,
		.hdr.msn = qp->resp.msn,
		.hdr.value = reply->range.addr,
		.data = hfi1tid_cursor_ranges(&qp->domain, &reply->range, 0,
					      HFI1TID_ACCESS_REMOTE_READ),
	};
	int sent = packets ? hfi1tid_send(tx, &burst) : -EAGAIN;

	if (sent == -EAGAIN)
		return false;
	if (unlikely(reply->duplicate) && sent > 0)
		qp->totals.resent_packets += sent;

	/* A late duplicate may well name memory that has since been freed. */
	if (sent < 0 && !reply->duplicate) {
		struct hfi1tid_refusal refusal = { &reply->range,
						   HFI1TID_ACCESS_REMOTE_READ,
						   burst.data.error };

		hfi1tid_reply_abort(qp, reply->psn, &refusal);
	} else if (sent < 0 ||
		   (u32)sent << qp->mtu_shift >= reply->range.length) {
		drop_oldest(&qp->resp);
	} else {
		reply->started = true;
		len = sent << qp->mtu_shift;
		reply->psn = psn_add(reply->psn, sent);
		reply->range.addr += len;
		reply->range.length -= len;
	}
	return true;
}

static void fail_after_nak(struct hfi1tid_qp *qp, u8 syndrome)
{
	/* An event stands in where no receive completion tells of it. */
	if (!qp->recv.status.syndrome)
		qp->events |= BIT(syndrome == HFI1TID_AETH_NAK_ACCESS ?
					  HFI1TID_EVENT_QP_ACCESS_ERR :
					  HFI1TID_EVENT_QP_REQ_ERR);
	hfi1tid_qp_fail(qp);
}

static bool send_ack(struct hfi1tid_tx *tx)
{
	struct hfi1tid_qp *qp = tx->qp;
	struct hfi1tid_responder *resp = &qp->resp;
	u8 nak = resp->nak_due;
	struct hfi1tid_burst burst = {
		.hdr.op = HFI1TID_ACK,
		.hdr.syndrome = nak ?: HFI1TID_AETH_ACK,
		.hdr.psn = nak ? resp->psn : psn_prev(resp->psn),
		.hdr.msn = resp->msn,
	};

	if (hfi1tid_send(tx, &burst) < 0)
		return false;

	resp->ack_due = false;
	resp->nak_due = 0;
	if (hfi1tid_nak_is_fatal(nak))
		fail_after_nak(qp, nak);
	return true;
}

bool hfi1tid_responder_step(struct hfi1tid_tx *tx)
{
	struct hfi1tid_qp *qp = tx->qp;
	struct hfi1tid_responder *resp = &qp->resp;

	if (qp->tid &&
	    (hfi1tid_tid_send_grant(tx) || hfi1tid_tid_send_read_data(tx)))
		return true;
	if (tx->blocked || (qp->tid && hfi1tid_tid_owes_read_data(qp)))
		return false;

	if (resp->num_replies)
		return send_reply(tx, hfi1tid_burst_limit(qp));
	if (qp->tid && hfi1tid_tid_send_ack(tx))
		return true;
	if (tx->blocked || resp->hold.active ||
	    !(resp->ack_due || resp->nak_due) || hfi1tid_tid_writes_open(qp))
		return false;
	return send_ack(tx);
}
