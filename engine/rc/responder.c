// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Executing the peer's requests, in PSN order. */
#include "engine/rc/rc.h"
#include "engine/recv.h"
#include "engine/tid/tid.h"
#include "engine/trace.h"

/*
 * The NAK names the expected PSN. All after it is dropped until that comes.
 * UC drops the message instead, and fails only for a bad receive WQE.
 */
void hfi1tid_responder_nak(struct hfi1tid_qp *qp, u8 syndrome)
{
	struct hfi1tid_responder *resp = &qp->resp;

	hfi1tid_trace(rc_receive_error, qp, resp->psn, syndrome, resp->offset,
		      resp->msn);
	if (hfi1tid_qp_reliable(qp)) {
		resp->nak_due = syndrome;
		resp->discarding = true;
		return;
	}

	hfi1tid_qp_count(qp, HFI1TID_CNT_UNRELIABLE_DROPS, 1);
	resp->offset = 0;
	if (qp->recv.status.syndrome)
		hfi1tid_qp_fail(qp);
}

/* For a request that no QP could execute. */
void hfi1tid_responder_reject(struct hfi1tid_qp *qp, const char *why)
{
	hfi1tid_explain_refusal(qp, &(struct hfi1tid_refusal){ .why = why });
	hfi1tid_responder_nak(qp, HFI1TID_AETH_NAK_INVALID);
}

/* For a request whose memory cannot be had. */
void hfi1tid_responder_deny(struct hfi1tid_qp *qp,
			    const struct hfi1tid_sge *range, u32 access,
			    enum hfi1tid_cause cause)
{
	struct hfi1tid_refusal refusal = { range, access, cause };

	hfi1tid_explain_refusal(qp, &refusal);
	hfi1tid_responder_nak(qp, HFI1TID_AETH_NAK_ACCESS);
}

/* The receive WQE reports what the peer did, once the NAK has gone out. */
static void blame_on_recv(struct hfi1tid_qp *qp, enum hfi1tid_syndrome syndrome,
			  enum hfi1tid_cause cause)
{
	if (hfi1tid_qp_reliable(qp))
		qp->recv.status = (struct hfi1tid_status){ syndrome, cause };
}

static void refuse_send(struct hfi1tid_qp *qp, u8 nak)
{
	if (qp->recv.status.syndrome)
		hfi1tid_explain_recv(qp);
	hfi1tid_responder_nak(qp, nak);
}

void hfi1tid_responder_accept(struct hfi1tid_qp *qp, u32 num_psns, bool last)
{
	qp->resp.psn = psn_add(qp->resp.psn, num_psns);
	if (last)
		qp->resp.msn = psn_add(qp->resp.msn, 1);
}

/* This check and the next two send the NAK when they return false. */
bool hfi1tid_responder_allows(struct hfi1tid_qp *qp,
			      const struct hfi1tid_sge *range, u32 access)
{
	const char *why;

	hfi1tid_qp_count(qp, HFI1TID_CNT_RDMA_REQUESTS, 1);
	if (!(qp->attr.qp_access_flags & access))
		why = "this QP's qp_access_flags do not allow it";
	else if (range->length > HFI1TID_MAX_MSG_SIZE)
		why = "it is longer than any message may be";
	else if (access != HFI1TID_ACCESS_REMOTE_WRITE &&
		 !qp->attr.max_dest_rd_atomic)
		why = "this QP's max_dest_rd_atomic is 0";
	else
		return true;

	hfi1tid_explain_refusal(qp, &(struct hfi1tid_refusal){ range, access,
							       .why = why });
	hfi1tid_responder_nak(qp, HFI1TID_AETH_NAK_INVALID);
	return false;
}

bool hfi1tid_responder_permits(struct hfi1tid_qp *qp,
			       const struct hfi1tid_sge *range, u32 access)
{
	enum hfi1tid_cause cause;

	if (!hfi1tid_responder_allows(qp, range, access))
		return false;

	cause = hfi1tid_check_ranges(&qp->domain, range, 1, access);
	if (cause)
		hfi1tid_responder_deny(qp, range, access, cause);
	return !cause;
}

static bool take_recv(struct hfi1tid_qp *qp)
{
	if (hfi1tid_recv_take(qp, 0))
		return true;

	if (hfi1tid_qp_reliable(qp))
		hfi1tid_qp_count(qp, HFI1TID_CNT_RNR_NAKS, 1);
	hfi1tid_responder_nak(qp, HFI1TID_AETH_RNR | qp->attr.min_rnr_timer);
	return false;
}

/* The whole range is checked at the start, so a bad one changes nothing. */
bool hfi1tid_responder_may_write(struct hfi1tid_qp *qp,
				 const struct hfi1tid_header *hdr)
{
	bool has_imm = hdr->flags & HFI1TID_IMM;
	enum hfi1tid_cause cause;

	if (!hfi1tid_responder_allows(qp, &hdr->remote,
				      HFI1TID_ACCESS_REMOTE_WRITE) ||
	    (has_imm && !take_recv(qp)))
		return false;

	cause = hfi1tid_check_ranges(&qp->domain, &hdr->remote, 1,
				     HFI1TID_ACCESS_REMOTE_WRITE);
	if (cause && has_imm)
		blame_on_recv(qp, HFI1TID_LOC_ACCESS_ERR, cause);
	if (cause)
		hfi1tid_responder_deny(qp, &hdr->remote,
				       HFI1TID_ACCESS_REMOTE_WRITE, cause);
	return !cause;
}

static bool invalidate(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst)
{
	struct hfi1tid_sge named = { .key = get_unaligned_be32(
					     &burst->hdr.imm) };
	enum hfi1tid_cause cause;
	int err;

	/* On a loop link the sender may be holding that very key. */
	hfi1tid_cursor_release(&burst->data);
	err = hfi1tid_key_invalidate(&qp->domain, named.key, &cause);
	if (err == -EAGAIN) {
		hfi1tid_responder_nak(qp, HFI1TID_AETH_NAK_SEQUENCE);
	} else if (err) {
		blame_on_recv(qp, HFI1TID_LOC_ACCESS_ERR, cause);
		hfi1tid_responder_deny(qp, &named, 0, cause);
	}
	return !err;
}

static bool place_send(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst)
{
	const struct hfi1tid_header *hdr = &burst->hdr;
	bool last = hdr->flags & HFI1TID_LAST;
	u32 offset = qp->resp.offset;

	if (hdr->flags & HFI1TID_FIRST) {
		if (!take_recv(qp))
			return false;
		if (!hfi1tid_recv_check(qp))
			goto bad_wqe;
	}
	if (hdr->len > qp->recv.length - offset) {
		blame_on_recv(qp, HFI1TID_LOC_LEN_ERR, HFI1TID_CAUSE_LENGTH);
		refuse_send(qp, HFI1TID_AETH_NAK_INVALID);
		return false;
	}
	if (hfi1tid_recv_place(qp, offset, &burst->data, hdr->len, last))
		return !last || !(hdr->flags & HFI1TID_INVALIDATE) ||
		       invalidate(qp, burst);

bad_wqe:
	if (qp->recv.status.syndrome)
		refuse_send(qp, HFI1TID_AETH_NAK_OPERATION);
	return false;
}

static bool place_write(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst)
{
	const struct hfi1tid_header *hdr = &burst->hdr;
	struct hfi1tid_responder *resp = &qp->resp;
	bool last = hdr->flags & HFI1TID_LAST;
	struct hfi1tid_cursor dest;
	u32 left;

	if (hdr->flags & HFI1TID_FIRST) {
		if (!hfi1tid_responder_may_write(qp, hdr))
			return false;
		resp->target = hdr->remote;
	} else if (hdr->flags & HFI1TID_IMM && !take_recv(qp)) {
		return false;
	}

	left = resp->target.length - resp->offset;
	if (last ? hdr->len != left : hdr->len >= left) {
		hfi1tid_responder_reject(
			qp, "its data is not of the length that it named");
		return false;
	}

	dest = hfi1tid_cursor_ranges(&qp->domain, &resp->target, resp->offset,
				     HFI1TID_ACCESS_REMOTE_WRITE);
	if (!hfi1tid_cursor_place(&dest, &burst->data, hdr->len, last))
		return true;

	if (dest.error)
		hfi1tid_responder_deny(qp, &resp->target,
				       HFI1TID_ACCESS_REMOTE_WRITE, dest.error);
	return false;
}

static void end_message(struct hfi1tid_qp *qp, const struct hfi1tid_header *hdr)
{
	struct hfi1tid_cqe cqe = {
		.opcode = HFI1TID_OP_RECV,
		.byte_len = qp->resp.offset,
	};

	qp->resp.offset = 0;
	hfi1tid_hold_begin(qp);
	if (hdr->flags & HFI1TID_IMM) {
		cqe.imm = hdr->imm;
		cqe.opcode = hdr->op == HFI1TID_SEND ?
				     HFI1TID_OP_RECV_IMM :
				     HFI1TID_OP_RECV_WRITE_IMM;
	} else if (hdr->op == HFI1TID_WRITE) {
		return;
	} else if (hdr->flags & HFI1TID_INVALIDATE) {
		cqe.invalidated_key = get_unaligned_be32(&hdr->imm);
		cqe.opcode = HFI1TID_OP_RECV_INV;
	}
	hfi1tid_recv_complete(qp, &qp->recv.ticket, &cqe,
			      hdr->flags & HFI1TID_SOLICITED);
}

static void execute_message(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst)
{
	const struct hfi1tid_header *hdr = &burst->hdr;
	struct hfi1tid_responder *resp = &qp->resp;
	bool last = hdr->flags & HFI1TID_LAST;

	if (!(hdr->op == HFI1TID_SEND ? place_send(qp, burst) :
					place_write(qp, burst)))
		return;

	hfi1tid_responder_accept(qp, hfi1tid_qp_packets(qp, hdr->len), last);
	resp->offset += hdr->len;
	resp->message_op = hdr->op;
	if (hdr->flags & HFI1TID_ACK_REQ)
		resp->ack_due = true;
	if (last)
		end_message(qp, hdr);
}

static void execute_read(struct hfi1tid_qp *qp,
			 const struct hfi1tid_header *hdr)
{
	if (!hfi1tid_reply_make_room(qp) ||
	    !hfi1tid_responder_permits(qp, &hdr->remote,
				       HFI1TID_ACCESS_REMOTE_READ))
		return;

	hfi1tid_reply_read(qp, hdr, false);
	hfi1tid_responder_accept(qp, hfi1tid_qp_packets(qp, hdr->remote.length),
				 true);
}

/* A message's packets come in order, and all but its last are full. */
static bool is_well_formed(const struct hfi1tid_qp *qp,
			   const struct hfi1tid_header *hdr)
{
	bool in_message = qp->resp.offset;

	if (hdr->flags & HFI1TID_OVERSIZE)
		return false;
	if (hdr->op > HFI1TID_WRITE)
		return !in_message;
	if (!(hdr->flags & HFI1TID_LAST) &&
	    !hfi1tid_whole_packets(qp, hdr->len))
		return false;
	if (hdr->flags & HFI1TID_FIRST)
		return !in_message;
	return in_message && hdr->len && hdr->op == qp->resp.message_op;
}

static void execute(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst)
{
	const struct hfi1tid_header *hdr = &burst->hdr;

	qp->resp.discarding = false;
	qp->resp.nak_due = 0;

	/*
	 * The requester sent all TID WRITE data ahead of this, so some was
	 * lost or is late. The NAK goes out when that has been placed.
	 */
	if (hdr->op != HFI1TID_TID_WRITE_REQ && hfi1tid_tid_writes_open(qp))
		hfi1tid_responder_nak(qp, HFI1TID_AETH_NAK_SEQUENCE);
	else if (!is_well_formed(qp, hdr))
		hfi1tid_responder_reject(
			qp,
			"a packet is out of place or of the wrong size, as when the two ends differ in path_mtu");
	else if (hdr->op <= HFI1TID_WRITE)
		execute_message(qp, burst);
	else if (hdr->op == HFI1TID_READ)
		execute_read(qp, hdr);
	else if (hdr->op == HFI1TID_TID_WRITE_REQ)
		hfi1tid_tid_execute_write(qp, hdr);
	else if (hdr->op == HFI1TID_TID_READ_REQ)
		hfi1tid_tid_execute_read(qp, burst);
	else if (hdr->op == HFI1TID_ATOMIC_WRITE)
		hfi1tid_atomic_write(qp, hdr);
	else
		hfi1tid_atomic_execute(qp, hdr);
}

static void repeat_message(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst,
			   u32 behind)
{
	struct hfi1tid_header *hdr = &burst->hdr;

	/* A plain ACK waits for open TID WRITEs, which may wait for it. */
	if (hdr->flags & HFI1TID_ACK_REQ && hfi1tid_tid_writes_open(qp))
		qp->tid->ack_due = true;
	else if (hdr->flags & HFI1TID_ACK_REQ)
		qp->resp.ack_due = true;
	if (hfi1tid_qp_packets(qp, hdr->len) <= behind ||
	    hdr->flags & HFI1TID_OVERSIZE ||
	    hfi1tid_nak_is_fatal(qp->resp.nak_due))
		return;

	/* A repeat is cut into bursts afresh, and this one's end is new. */
	hfi1tid_cursor_skip(&burst->data, behind << qp->mtu_shift);
	hdr->len -= behind << qp->mtu_shift;
	hdr->psn = qp->resp.psn;
	hdr->flags &= ~HFI1TID_FIRST;
	execute(qp, burst);
}

/* It reads memory anew, so the QP must still have the right. */
static void repeat_read(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst,
			u32 behind)
{
	const struct hfi1tid_header *hdr = &burst->hdr;

	if (!(qp->attr.qp_access_flags & HFI1TID_ACCESS_REMOTE_READ))
		return;

	if (hdr->op == HFI1TID_TID_READ_REQ)
		hfi1tid_source_regrant(qp, &qp->tid->read_source, burst);
	else if (hfi1tid_qp_packets(qp, hdr->remote.length) <= behind)
		hfi1tid_reply_read(qp, hdr, true);
}

static void repeat(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst)
{
	const struct hfi1tid_header *hdr = &burst->hdr;
	u32 behind = psn_span(hdr->psn, qp->resp.psn);

	hfi1tid_qp_count(qp, HFI1TID_CNT_DUPLICATE_REQUESTS, 1);
	if (hdr->op <= HFI1TID_WRITE)
		repeat_message(qp, burst, behind);
	else if (hdr->op == HFI1TID_TID_WRITE_REQ)
		hfi1tid_tid_repeat_write(qp, hdr);
	else if (hdr->op == HFI1TID_READ || hdr->op == HFI1TID_TID_READ_REQ)
		repeat_read(qp, burst, behind);
	else if (hdr->op == HFI1TID_ATOMIC_WRITE)
		hfi1tid_reply_read(
			qp, &(struct hfi1tid_header){ .psn = hdr->psn }, true);
	else
		hfi1tid_atomic_repeat(qp, hdr->psn);
}

static void note_arrival(struct hfi1tid_qp *qp)
{
	if (likely(qp->resp.established))
		return;

	qp->resp.established = true;
	if (qp->attr.qp_state == HFI1TID_QPS_RTR)
		qp->events |= BIT(HFI1TID_EVENT_COMM_EST);
}

/* A gap costs the message that it is in; the next one may start anywhere. */
void hfi1tid_responder_receive_uc(struct hfi1tid_qp *qp,
				  struct hfi1tid_burst *burst)
{
	struct hfi1tid_header *hdr = &burst->hdr;

	note_arrival(qp);
	hdr->flags &= ~(HFI1TID_ACK_REQ | HFI1TID_INVALIDATE);
	if (hdr->flags & HFI1TID_FIRST) {
		qp->resp.offset = 0;
		qp->resp.psn = hdr->psn;
	}

	if (hdr->op <= HFI1TID_WRITE && hdr->psn == qp->resp.psn)
		execute(qp, burst);
	else
		hfi1tid_responder_nak(qp, HFI1TID_AETH_NAK_SEQUENCE);
}

void hfi1tid_responder_receive(struct hfi1tid_qp *qp,
			       struct hfi1tid_burst *burst)
{
	struct hfi1tid_responder *resp = &qp->resp;
	const struct hfi1tid_header *hdr = &burst->hdr;

	note_arrival(qp);
	resp->hold.active = false;
	if (hdr->op >= HFI1TID_TID_WRITE_REQ && !hfi1tid_tid_admits(qp, burst))
		return;

	if (hdr->op == HFI1TID_TID_WRITE_DATA) {
		hfi1tid_tid_receive_write_data(qp, burst);
	} else if (hdr->op == HFI1TID_TID_RESYNC) {
		hfi1tid_tid_receive_resync(qp, burst);
	} else if (psn_before(hdr->psn, resp->psn)) {
		repeat(qp, burst);
	} else if (hdr->psn == resp->psn) {
		if (!hfi1tid_nak_is_fatal(resp->nak_due))
			execute(qp, burst);
	} else if (!resp->discarding) {
		hfi1tid_qp_count(qp, HFI1TID_CNT_OUT_OF_SEQUENCE, 1);
		hfi1tid_responder_nak(qp, HFI1TID_AETH_NAK_SEQUENCE);
	}
}
