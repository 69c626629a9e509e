// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* TID WRITE, at the responder. */
#include "engine/rc/rc.h"
#include "engine/recv.h"
#include "engine/tid/tid.h"

/* A requester that is silent for this many of its timeouts has given up. */
#define GRANT_TIMEOUTS 56
#define DEFAULT_TIMEOUT 14

static struct hfi1tid_tid_write *write_at(struct hfi1tid_tid *tid, u32 index)
{
	return &tid->writes[index % HFI1TID_OPEN_TID_WRITES];
}

static void watch_grants(struct hfi1tid_qp *qp)
{
	u32 timeout = min_t(u32, qp->tid->peer.timeout ?: DEFAULT_TIMEOUT,
			    HFI1TID_LONGEST_GRANT_TIMEOUT);

	qp->tid->heard = false;
	hfi1tid_timer_start(qp, HFI1TID_TIMER_GRANT,
			    GRANT_TIMEOUTS * hfi1tid_timeout_ns(timeout));
}

/* Other QPs may be waiting for what a dead peer's grants hold. */
void hfi1tid_tid_grant_timeout(struct hfi1tid_qp *qp)
{
	struct hfi1tid_sink *sink = &qp->tid->write_sink;

	if (sink->head == sink->tail)
		return;
	if (qp->tid->heard)
		watch_grants(qp);
	else
		hfi1tid_qp_fatal(qp, "the peer fell silent amid an RDMA WRITE");
}

void hfi1tid_tid_execute_write(struct hfi1tid_qp *qp,
			       const struct hfi1tid_header *hdr)
{
	struct hfi1tid_tid *tid = qp->tid;
	struct hfi1tid_tid_write *write;

	if (!hdr->remote.length ||
	    tid->write_tail - tid->write_head == HFI1TID_OPEN_TID_WRITES) {
		hfi1tid_responder_reject(
			qp, "a TID WRITE is empty, or one too many");
		return;
	}
	if (!hfi1tid_responder_may_write(qp, hdr))
		return;

	write = write_at(tid, tid->write_tail++);
	*write = (struct hfi1tid_tid_write){
		.range = hdr->remote,
		.psn = hdr->psn,
		.imm = hdr->imm,
		.solicited = hdr->flags & HFI1TID_SOLICITED,
	};
	if (hdr->flags & HFI1TID_IMM) {
		write->recv = qp->recv.ticket;
		qp->recv.ticket.held = false;
	}
	hfi1tid_responder_accept(
		qp, hfi1tid_tid_segments(qp, hdr->remote.length), true);
}

/* The requester is told how far its data has come, and if we are short. */
static void reassure(struct hfi1tid_tid *tid)
{
	const struct hfi1tid_sink *sink = &tid->write_sink;

	tid->ack_due = true;
	tid->shortage_due = sink->client.queued && sink->head == sink->tail;
}

void hfi1tid_tid_receive_resync(struct hfi1tid_qp *qp,
				const struct hfi1tid_burst *burst)
{
	hfi1tid_sink_resync(&qp->tid->write_sink, &burst->tid);
	qp->tid->last_placed_psn = burst->tid.flow_psn;
	reassure(qp->tid);
}

/* The requester lacks the grants for these segments. */
void hfi1tid_tid_repeat_write(struct hfi1tid_qp *qp,
			      const struct hfi1tid_header *hdr)
{
	struct hfi1tid_tid *tid = qp->tid;
	struct hfi1tid_sink *sink = &tid->write_sink;
	u32 segments = hfi1tid_tid_segments(qp, hdr->remote.length);
	u32 index;

	for (index = sink->head; index != sink->tail; index++) {
		struct hfi1tid_sink_segment *segment =
			hfi1tid_sink_at(sink, index);

		if (psn_span(hdr->psn, segment->grant.psn) < segments)
			segment->grant_due = true;
	}
	reassure(tid);
}

static u32 unmapped_psn(struct hfi1tid_qp *qp)
{
	struct hfi1tid_tid *tid = qp->tid;
	struct hfi1tid_tid_write *write = write_at(tid, tid->write_next);

	if (tid->write_next == tid->write_tail)
		return qp->resp.psn;
	return psn_add(write->psn, write->mapped / tid->peer.segment_size);
}

static struct hfi1tid_sink_segment *map_next(struct hfi1tid_qp *qp)
{
	struct hfi1tid_tid *tid = qp->tid;
	struct hfi1tid_tid_write *write = write_at(tid, tid->write_next);
	struct hfi1tid_extent extent = { &write->range, write->range.length,
					 write->mapped };
	struct hfi1tid_sink_segment *segment;

	if (tid->write_next == tid->write_tail)
		return NULL;
	segment = hfi1tid_sink_map(&tid->write_sink, tid->peer.write_segments,
				   unmapped_psn(qp), extent);
	if (!segment)
		return NULL;

	segment->grant_due = true;
	write->mapped += segment->grant.length;
	if (!segment->grant.rest)
		tid->write_next++;

	tid->heard = true;
	if (!qp->deadline[HFI1TID_TIMER_GRANT])
		watch_grants(qp);
	return segment;
}

bool hfi1tid_tid_send_grant(struct hfi1tid_tx *tx)
{
	struct hfi1tid_qp *qp = tx->qp;
	struct hfi1tid_header hdr = {
		.op = HFI1TID_TID_WRITE_RESP,
		.syndrome = HFI1TID_AETH_ACK,
		.msn = qp->resp.msn,
	};
	struct hfi1tid_sink_segment *segment;

	segment = hfi1tid_sink_grant_due(&qp->tid->write_sink) ?: map_next(qp);
	return segment &&
	       hfi1tid_sink_send_grant(tx, &qp->tid->write_sink, segment, hdr);
}

static void finish_write(struct hfi1tid_qp *qp)
{
	struct hfi1tid_tid *tid = qp->tid;
	struct hfi1tid_tid_write *write = write_at(tid, tid->write_head++);
	struct hfi1tid_cqe cqe = {
		.opcode = HFI1TID_OP_RECV_WRITE_IMM,
		.byte_len = write->range.length,
		.imm = write->imm,
	};

	if (write->recv.held)
		hfi1tid_recv_complete(qp, &write->recv, &cqe, write->solicited);
}

static u32 unplaced_psn(struct hfi1tid_qp *qp)
{
	struct hfi1tid_sink *sink = &qp->tid->write_sink;

	if (sink->head == sink->tail)
		return unmapped_psn(qp);
	return hfi1tid_sink_at(sink, sink->head)->grant.psn;
}

void hfi1tid_tid_receive_write_data(struct hfi1tid_qp *qp,
				    struct hfi1tid_burst *burst)
{
	struct hfi1tid_tid *tid = qp->tid;
	const struct hfi1tid_grant *done;
	enum hfi1tid_cause cause;
	int err;

	err = hfi1tid_sink_receive(&tid->write_sink, burst, &cause);
	if (err == -EFAULT) {
		struct hfi1tid_refusal refusal = {
			&write_at(tid, tid->write_head)->range,
			HFI1TID_ACCESS_REMOTE_WRITE, cause
		};

		hfi1tid_reply_abort(qp, unplaced_psn(qp), &refusal);
	}
	if (err)
		return;

	tid->heard = true;
	while ((done = hfi1tid_sink_retire(&tid->write_sink))) {
		hfi1tid_qp_count(qp, HFI1TID_CNT_TID_WRITE_BYTES, done->length);
		tid->last_placed_psn = done->flow_psn + done->packets - 1;
		tid->last_placed_flow = done->flow_qp;
		tid->ack_due = true;
		if (!done->rest)
			finish_write(qp);
	}
}

/*
 * Acknowledges all that is placed. In a shortage an RNR follows, which only
 * keeps the requester from giving up while we wait for entries.
 */
bool hfi1tid_tid_send_ack(struct hfi1tid_tx *tx)
{
	struct hfi1tid_qp *qp = tx->qp;
	struct hfi1tid_tid *tid = qp->tid;
	struct hfi1tid_burst burst;

	if (!tid->ack_due && !tid->shortage_due)
		return false;

	burst = (struct hfi1tid_burst){
		.hdr.op = HFI1TID_TID_ACK,
		.hdr.syndrome = HFI1TID_AETH_RNR,
		.hdr.psn = unplaced_psn(qp),
		.hdr.msn = qp->resp.msn,
		.tid = hfi1tid_tid_control_header(qp),
	};
	burst.tid.flow_psn = tid->last_placed_psn;
	burst.tid.flow_qp = tid->last_placed_flow;
	if (tid->ack_due) {
		burst.hdr.syndrome = HFI1TID_AETH_ACK;
		burst.hdr.psn = psn_prev(burst.hdr.psn);
	}
	if (hfi1tid_send(tx, &burst) < 0)
		return false;

	if (!tid->ack_due)
		tid->shortage_due = false;
	tid->ack_due = false;
	return true;
}

void hfi1tid_tid_drop_writes(struct hfi1tid_tid *tid)
{
	hfi1tid_sink_clear(&tid->write_sink);
	tid->write_head = tid->write_tail;
	tid->write_next = tid->write_tail;
	tid->shortage_due = false;
}

/* The receives of dropped writes wait for this, when the QP has stopped. */
void hfi1tid_tid_cancel_recvs(struct hfi1tid_qp *qp)
{
	u32 i;

	for (i = 0; i < HFI1TID_OPEN_TID_WRITES; i++)
		hfi1tid_recv_cancel(
			qp, &write_at(qp->tid, qp->tid->write_tail + i)->recv,
			(struct hfi1tid_status){});
}
