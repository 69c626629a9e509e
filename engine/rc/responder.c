// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Executing the peer's requests, in PSN order. */
#include "engine/rc/rc.h"
#include "engine/tid/tid.h"

/* The NAK names the expected PSN. All after it is dropped until that comes. */
void hfi1tid_responder_nak(struct hfi1tid_qp *qp, u8 syndrome)
{
	qp->resp.nak_due = syndrome;
	qp->resp.discarding = true;
}

/* The oldest receive WQE reports this once the NAK has gone out. */
static void fail_recv(struct hfi1tid_qp *qp, enum hfi1tid_syndrome syndrome,
		      enum hfi1tid_cause cause, u8 nak)
{
	qp->resp.recv_status = (struct hfi1tid_status){ syndrome, cause };
	hfi1tid_responder_nak(qp, nak);
}

void hfi1tid_responder_accept(struct hfi1tid_qp *qp, u32 num_psns, bool last)
{
	qp->resp.psn = psn_add(qp->resp.psn, num_psns);
	if (last)
		qp->resp.msn = psn_add(qp->resp.msn, 1);
}

static bool qp_permits(struct hfi1tid_qp *qp, const struct hfi1tid_sge *range,
		       u32 access)
{
	hfi1tid_qp_count(qp, HFI1TID_CNT_RDMA_REQUESTS, 1);
	if (qp->attr.qp_access_flags & access &&
	    range->length <= HFI1TID_MAX_MSG_SIZE &&
	    (access == HFI1TID_ACCESS_REMOTE_WRITE ||
	     qp->attr.max_dest_rd_atomic))
		return true;

	hfi1tid_responder_nak(qp, HFI1TID_AETH_NAK_INVALID);
	return false;
}

/* This check and the next two send the NAK when they return false. */
bool hfi1tid_responder_permits(struct hfi1tid_qp *qp,
			       const struct hfi1tid_sge *range, u32 access)
{
	if (!qp_permits(qp, range, access))
		return false;
	if (!hfi1tid_check_ranges(qp->init.pd, range, 1, access))
		return true;

	hfi1tid_responder_nak(qp, HFI1TID_AETH_NAK_ACCESS);
	return false;
}

/* @promised receive WQEs are kept for TID WRITEs still arriving. */
bool hfi1tid_responder_has_recv(struct hfi1tid_qp *qp, u32 promised)
{
	if (hfi1tid_queue_backlog(&qp->rq) > promised)
		return true;

	hfi1tid_qp_count(qp, HFI1TID_CNT_RNR_NAKS, 1);
	hfi1tid_responder_nak(qp, HFI1TID_AETH_RNR | qp->attr.min_rnr_timer);
	return false;
}

/* The whole range is checked at the start, so a bad one changes nothing. */
bool hfi1tid_responder_may_write(struct hfi1tid_qp *qp,
				 const struct hfi1tid_header *hdr, u32 promised)
{
	bool has_imm = hdr->flags & HFI1TID_IMM;
	enum hfi1tid_cause cause;

	if (!qp_permits(qp, &hdr->remote, HFI1TID_ACCESS_REMOTE_WRITE) ||
	    (has_imm && !hfi1tid_responder_has_recv(qp, promised)))
		return false;

	cause = hfi1tid_check_ranges(qp->init.pd, &hdr->remote, 1,
				     HFI1TID_ACCESS_REMOTE_WRITE);
	if (cause && has_imm)
		fail_recv(qp, HFI1TID_LOC_ACCESS_ERR, cause,
			  HFI1TID_AETH_NAK_ACCESS);
	else if (cause)
		hfi1tid_responder_nak(qp, HFI1TID_AETH_NAK_ACCESS);
	return !cause;
}

static bool take_recv(struct hfi1tid_qp *qp)
{
	struct hfi1tid_status status;

	if (!hfi1tid_responder_has_recv(qp, 0))
		return false;

	status = hfi1tid_fetch_recv(qp);
	if (status.syndrome)
		fail_recv(qp, status.syndrome, status.cause,
			  HFI1TID_AETH_NAK_OPERATION);
	return !status.syndrome;
}

static bool place_send(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst)
{
	const struct hfi1tid_header *hdr = &burst->hdr;
	struct hfi1tid_responder *resp = &qp->resp;
	struct hfi1tid_cursor dest;

	if (hdr->flags & HFI1TID_FIRST && !take_recv(qp))
		return false;
	if (hdr->len > resp->recv_length - resp->offset) {
		fail_recv(qp, HFI1TID_LOC_LEN_ERR, HFI1TID_CAUSE_LENGTH,
			  HFI1TID_AETH_NAK_INVALID);
		return false;
	}

	dest = hfi1tid_cursor_ranges(qp->init.pd, resp->recv_sge, resp->offset,
				     HFI1TID_ACCESS_LOCAL_WRITE);
	if (!hfi1tid_cursor_place(&dest, &burst->data, hdr->len,
				  hdr->flags & HFI1TID_LAST))
		return true;

	if (dest.error)
		fail_recv(qp, HFI1TID_LOC_PROT_ERR, dest.error,
			  HFI1TID_AETH_NAK_OPERATION);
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
		if (!hfi1tid_responder_may_write(qp, hdr, 0))
			return false;
		resp->target = hdr->remote;
	} else if (hdr->flags & HFI1TID_IMM &&
		   !hfi1tid_responder_has_recv(qp, 0)) {
		return false;
	}

	left = resp->target.length - resp->offset;
	if (last ? hdr->len != left : hdr->len >= left) {
		hfi1tid_responder_nak(qp, HFI1TID_AETH_NAK_INVALID);
		return false;
	}

	dest = hfi1tid_cursor_ranges(qp->init.pd, &resp->target, resp->offset,
				     HFI1TID_ACCESS_REMOTE_WRITE);
	if (!hfi1tid_cursor_place(&dest, &burst->data, hdr->len, last))
		return true;

	if (dest.error)
		hfi1tid_responder_nak(qp, HFI1TID_AETH_NAK_ACCESS);
	return false;
}

static void end_message(struct hfi1tid_qp *qp, const struct hfi1tid_header *hdr)
{
	struct hfi1tid_cqe cqe = {
		.opcode = HFI1TID_OP_RECV,
		.byte_len = qp->resp.offset,
	};

	qp->resp.offset = 0;
	if (hdr->flags & HFI1TID_IMM) {
		cqe.imm = hdr->imm;
		cqe.opcode = hdr->op == HFI1TID_SEND ?
				     HFI1TID_OP_RECV_IMM :
				     HFI1TID_OP_RECV_WRITE_IMM;
	} else if (hdr->op == HFI1TID_WRITE) {
		return;
	}
	hfi1tid_complete_recv(qp, &cqe, hdr->flags & HFI1TID_SOLICITED);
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

static bool apply_atomic(u64 *word, const struct hfi1tid_header *hdr, u64 *old)
{
	u64 guess;

	if (hdr->op == HFI1TID_CMP_SWAP)
		return !hfi1tid_host_cmpxchg(word, hdr->compare, hdr->value,
					     old);

	*old = 0;
	do {
		guess = *old;
		if (hfi1tid_host_cmpxchg(word, guess, guess + hdr->value, old))
			return false;
	} while (*old != guess);
	return true;
}

static bool modify_word(struct hfi1tid_qp *qp, const struct hfi1tid_header *hdr,
			u64 *old)
{
	struct hfi1tid_sge range = hdr->remote;
	struct hfi1tid_cursor word = hfi1tid_cursor_ranges(
		qp->init.pd, &range, 0, HFI1TID_ACCESS_REMOTE_ATOMIC);
	bool done;

	range.length = sizeof(u64);
	if (!qp_permits(qp, &range, HFI1TID_ACCESS_REMOTE_ATOMIC))
		return false;
	if (range.addr % sizeof(u64)) {
		hfi1tid_responder_nak(qp, HFI1TID_AETH_NAK_INVALID);
		return false;
	}

	done = !hfi1tid_cursor_map(&word, sizeof(u64)) &&
	       apply_atomic((u64 *)word.addr, hdr, old);
	hfi1tid_cursor_release(&word);
	if (!done)
		hfi1tid_responder_nak(qp, HFI1TID_AETH_NAK_ACCESS);
	return done;
}

static void execute_atomic(struct hfi1tid_qp *qp,
			   const struct hfi1tid_header *hdr)
{
	struct hfi1tid_responder *resp = &qp->resp;
	u64 result;

	if (!hfi1tid_reply_make_room(qp))
		return;
	if (hfi1tid_is_opfn(hdr))
		result = hfi1tid_opfn_requested(qp, hdr->compare);
	else if (!modify_word(qp, hdr, &result))
		return;

	resp->atomics[resp->next_atomic].psn = hdr->psn;
	resp->atomics[resp->next_atomic].result = result;
	resp->next_atomic = (resp->next_atomic + 1) % HFI1TID_MAX_REPLIES;
	if (resp->num_atomics < HFI1TID_MAX_REPLIES)
		resp->num_atomics++;

	hfi1tid_reply_atomic(qp, hdr->psn, result, false);
	hfi1tid_responder_accept(qp, 1, true);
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
		hfi1tid_responder_nak(qp, HFI1TID_AETH_NAK_INVALID);
	else if (hdr->op <= HFI1TID_WRITE)
		execute_message(qp, burst);
	else if (hdr->op == HFI1TID_READ)
		execute_read(qp, hdr);
	else if (hdr->op == HFI1TID_TID_WRITE_REQ)
		hfi1tid_tid_execute_write(qp, hdr);
	else if (hdr->op == HFI1TID_TID_READ_REQ)
		hfi1tid_tid_execute_read(qp, burst);
	else
		execute_atomic(qp, hdr);
}

static void repeat_atomic(struct hfi1tid_qp *qp, u32 psn)
{
	const struct hfi1tid_responder *resp = &qp->resp;
	u32 age;

	/* Newest first: an old result may have the PSN of an earlier lap. */
	for (age = 1; age <= resp->num_atomics; age++) {
		u32 i = (resp->next_atomic + HFI1TID_MAX_REPLIES - age) %
			HFI1TID_MAX_REPLIES;

		if (resp->atomics[i].psn == psn) {
			hfi1tid_reply_atomic(qp, psn, resp->atomics[i].result,
					     true);
			return;
		}
	}
}

static void repeat_message(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst,
			   u32 behind)
{
	struct hfi1tid_header *hdr = &burst->hdr;

	if (hdr->flags & HFI1TID_ACK_REQ)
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

static void repeat(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst)
{
	const struct hfi1tid_header *hdr = &burst->hdr;
	u32 behind = psn_span(hdr->psn, qp->resp.psn);

	hfi1tid_qp_count(qp, HFI1TID_CNT_DUPLICATE_REQUESTS, 1);
	if (hdr->op <= HFI1TID_WRITE)
		repeat_message(qp, burst, behind);
	else if (hdr->op == HFI1TID_TID_WRITE_REQ)
		hfi1tid_tid_repeat_write(qp, hdr);
	else if (hdr->op == HFI1TID_TID_READ_REQ)
		hfi1tid_source_regrant(qp, &qp->tid->read_source, burst);
	else if (hdr->op != HFI1TID_READ)
		repeat_atomic(qp, hdr->psn);
	else if (qp->attr.qp_access_flags & HFI1TID_ACCESS_REMOTE_READ &&
		 hfi1tid_qp_packets(qp, hdr->remote.length) <= behind)
		hfi1tid_reply_read(qp, hdr, true);
}

void hfi1tid_responder_receive(struct hfi1tid_qp *qp,
			       struct hfi1tid_burst *burst)
{
	struct hfi1tid_responder *resp = &qp->resp;
	const struct hfi1tid_header *hdr = &burst->hdr;

	if (unlikely(!resp->established)) {
		resp->established = true;
		if (qp->attr.qp_state == HFI1TID_QPS_RTR)
			qp->events |= BIT(HFI1TID_EVENT_COMM_EST);
	}
	if (hdr->op >= HFI1TID_TID_WRITE_REQ && !hfi1tid_tid_admits(qp, burst))
		return;

	if (hdr->op == HFI1TID_TID_WRITE_DATA) {
		hfi1tid_tid_receive_write_data(qp, burst);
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
