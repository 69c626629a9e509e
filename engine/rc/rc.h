/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A connection's parts, all called under the QP's lock. A step
 * sends one burst at most, and returns true if it got anything done.
 */
#ifndef HFI1TID_RC_H
#define HFI1TID_RC_H

#include "engine/explain.h"
#include "engine/link.h"

/* wqe.c */
bool hfi1tid_fetch_send(struct hfi1tid_qp *qp, struct hfi1tid_request *request);

/* requester.c: sending requests. */
void hfi1tid_requester_start(struct hfi1tid_qp *qp);
bool hfi1tid_requester_step(struct hfi1tid_tx *tx);
void hfi1tid_requester_sent(struct hfi1tid_qp *qp, u32 num_psns);

/* completer.c: answers to requests, and the lack of them. */
void hfi1tid_requester_receive(struct hfi1tid_qp *qp,
			       struct hfi1tid_burst *burst);
bool hfi1tid_requester_acked(struct hfi1tid_qp *qp, u32 psn, bool placed);
void hfi1tid_requester_answered(struct hfi1tid_qp *qp, u32 num_psns);
void hfi1tid_requester_progress(struct hfi1tid_qp *qp);
void hfi1tid_requester_gap(struct hfi1tid_qp *qp);
void hfi1tid_requester_retire_local(struct hfi1tid_qp *qp);
void hfi1tid_requester_restart(struct hfi1tid_qp *qp);
bool hfi1tid_requester_awaits(struct hfi1tid_qp *qp);
void hfi1tid_requester_watch(struct hfi1tid_qp *qp);
void hfi1tid_requester_timeout(struct hfi1tid_qp *qp);
void hfi1tid_requester_flush(struct hfi1tid_qp *qp);
void hfi1tid_request_fail(struct hfi1tid_qp *qp,
			  struct hfi1tid_request *request,
			  enum hfi1tid_syndrome syndrome,
			  enum hfi1tid_cause cause);
struct hfi1tid_request *hfi1tid_request_find(struct hfi1tid_qp *qp, u32 psn);

static inline struct hfi1tid_request *hfi1tid_request_at(struct hfi1tid_qp *qp,
							 u32 index)
{
	const struct hfi1tid_request_ring *ring = &qp->req.ring;

	return (void *)(ring->slots +
			(size_t)(index & (ring->depth - 1)) * ring->stride);
}

static inline struct hfi1tid_send_wqe *
hfi1tid_request_wqe(struct hfi1tid_request *request)
{
	return (void *)(request + 1);
}

/* The bytes from a READ's packet number @done to the end of its chunk. */
static inline u32 hfi1tid_read_chunk_left(const struct hfi1tid_qp *qp,
					  const struct hfi1tid_request *request,
					  u32 done)
{
	u64 packets = qp->req.read_chunk - done % qp->req.read_chunk;

	return min_t(u64, packets << qp->mtu_shift,
		     request->length - (done << qp->mtu_shift));
}

/*
 * A message's payload from @offset on. A cursor that was returned would be
 * copied in wider pieces than it was written in, which stalls the CPU.
 */
static inline void hfi1tid_request_data(struct hfi1tid_cursor *data,
					struct hfi1tid_qp *qp,
					struct hfi1tid_request *request,
					u32 offset)
{
	const struct hfi1tid_send_wqe *wqe = hfi1tid_request_wqe(request);

	*data = (struct hfi1tid_cursor){};
	if (wqe->flags & HFI1TID_WQE_INLINE) {
		data->addr = (u8 *)wqe->sge + offset;
		data->avail = request->length - offset;
	} else {
		data->domain = &qp->domain;
		data->range = wqe->sge;
		data->offset = offset;
	}
}

/* The flags that the last packet of @wqe's message has, besides LAST. */
static inline u16 hfi1tid_wqe_end_flags(const struct hfi1tid_send_wqe *wqe)
{
	u16 flags = wqe->flags & HFI1TID_WQE_SOLICITED ? HFI1TID_SOLICITED : 0;

	if (wqe->opcode == HFI1TID_OP_WRITE)
		return 0;
	if (wqe->opcode == HFI1TID_OP_SEND_INV)
		return flags | HFI1TID_INVALIDATE;
	return wqe->opcode == HFI1TID_OP_SEND ? flags : flags | HFI1TID_IMM;
}

/* flight.c */
void hfi1tid_flights_init(struct hfi1tid_dev *dev);
void hfi1tid_flight_join(struct hfi1tid_qp *qp);
bool hfi1tid_flight_take_turn(struct hfi1tid_tx *tx);
void hfi1tid_flight_settle(struct hfi1tid_tx *tx);
void hfi1tid_flight_timed_out(struct hfi1tid_qp *qp);
void hfi1tid_flight_leave(struct hfi1tid_qp *qp);

/* probe.c */
void hfi1tid_probe_time(struct hfi1tid_qp *qp, enum hfi1tid_mark_kind kind,
			u32 mark);
void hfi1tid_probe_sample(struct hfi1tid_probe *probe);
void hfi1tid_probe_expect_loss(struct hfi1tid_qp *qp);
void hfi1tid_probe_suspend(struct hfi1tid_qp *qp);
void hfi1tid_probe_watch(struct hfi1tid_qp *qp);
void hfi1tid_probe_timeout(struct hfi1tid_qp *qp);

/* All before @end has been answered. Serials are compared as PSNs are. */
static inline void hfi1tid_probe_reached(struct hfi1tid_qp *qp,
					 enum hfi1tid_mark_kind kind, u32 end)
{
	struct hfi1tid_probe *probe = &qp->req.probe;

	if (probe->timing == kind && psn_before(probe->mark, end))
		hfi1tid_probe_sample(probe);
}

/*
 * Ends the backoff. Where a needless probe repeats data, only a fresh measure
 * of the round trip may, or a slow path would be probed on every request.
 */
static inline void hfi1tid_probe_hasten(struct hfi1tid_probe *probe)
{
	probe->hastened |= !!probe->backoff;
	probe->backoff = 0;
}

/* responder.c: executing requests. */
void hfi1tid_responder_receive(struct hfi1tid_qp *qp,
			       struct hfi1tid_burst *burst);
void hfi1tid_responder_receive_uc(struct hfi1tid_qp *qp,
				  struct hfi1tid_burst *burst);
void hfi1tid_responder_nak(struct hfi1tid_qp *qp, u8 syndrome);
void hfi1tid_responder_reject(struct hfi1tid_qp *qp, const char *why);
void hfi1tid_responder_deny(struct hfi1tid_qp *qp,
			    const struct hfi1tid_sge *range, u32 access,
			    enum hfi1tid_cause cause);
bool hfi1tid_responder_allows(struct hfi1tid_qp *qp,
			      const struct hfi1tid_sge *range, u32 access);
bool hfi1tid_responder_permits(struct hfi1tid_qp *qp,
			       const struct hfi1tid_sge *range, u32 access);
bool hfi1tid_responder_may_write(struct hfi1tid_qp *qp,
				 const struct hfi1tid_header *hdr);
void hfi1tid_responder_accept(struct hfi1tid_qp *qp, u32 num_psns, bool last);

/* hold.c */
void hfi1tid_hold_begin(struct hfi1tid_qp *qp);
bool hfi1tid_hold_fits(struct hfi1tid_qp *qp,
		       const struct hfi1tid_request *request);
void hfi1tid_hold_timeout(struct hfi1tid_qp *qp);

/* A request has been sent, with the ACK if one was held. */
static inline void hfi1tid_hold_end(struct hfi1tid_hold *hold)
{
	if (hold->our_turn)
		*hold = (struct hfi1tid_hold){ hold->turns + 1, hold->misses,
					       .progress = true };
}

/* atomic.c */
void hfi1tid_atomic_execute(struct hfi1tid_qp *qp,
			    const struct hfi1tid_header *hdr);
void hfi1tid_atomic_write(struct hfi1tid_qp *qp,
			  const struct hfi1tid_header *hdr);
void hfi1tid_atomic_repeat(struct hfi1tid_qp *qp, u32 psn);

/* reply.c: answering them. */
bool hfi1tid_reply_make_room(struct hfi1tid_qp *qp);
void hfi1tid_reply_read(struct hfi1tid_qp *qp, const struct hfi1tid_header *hdr,
			bool duplicate);
void hfi1tid_reply_atomic(struct hfi1tid_qp *qp, u32 psn, u64 result,
			  bool duplicate);
void hfi1tid_reply_abort(struct hfi1tid_qp *qp, u32 psn,
			 const struct hfi1tid_refusal *refusal);
bool hfi1tid_responder_step(struct hfi1tid_tx *tx);

static inline bool hfi1tid_nak_is_fatal(u8 syndrome)
{
	return syndrome > HFI1TID_AETH_NAK_SEQUENCE;
}

/* rnr.c */
u64 hfi1tid_rnr_delay_ns(u32 code);

#endif
