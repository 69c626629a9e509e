/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The reliable connection's parts, all called under the QP's lock. A step
 * sends one burst at most, and returns true if it got anything done.
 */
#ifndef HFI1TID_RC_H
#define HFI1TID_RC_H

#include "engine/link.h"

/* queue.c: the rings that the program writes. */
bool hfi1tid_queue_want_doorbell(struct hfi1tid_queue *queue, bool want);
bool hfi1tid_fetch_send(struct hfi1tid_qp *qp, struct hfi1tid_request *request);
struct hfi1tid_status hfi1tid_fetch_recv(struct hfi1tid_qp *qp);
void hfi1tid_complete_recv(struct hfi1tid_qp *qp, struct hfi1tid_cqe *cqe,
			   bool solicited);
void hfi1tid_responder_flush(struct hfi1tid_qp *qp);

/* WQEs not yet taken. An index that no honest program wrote counts as none. */
static inline u32 hfi1tid_queue_backlog(const struct hfi1tid_queue *queue)
{
	/* Paired with the release by which the provider publishes WQEs. */
	u32 count = smp_load_acquire(&queue->ctrl->producer) - queue->consumer;

	return count <= queue->layout.depth ? count : 0;
}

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

/* The flags that the last packet of @wqe's message has, besides LAST. */
static inline u8 hfi1tid_wqe_end_flags(const struct hfi1tid_send_wqe *wqe)
{
	u8 solicited = wqe->flags & HFI1TID_WQE_SOLICITED ? HFI1TID_SOLICITED :
							    0;

	if (wqe->opcode == HFI1TID_OP_WRITE)
		return 0;
	return wqe->opcode == HFI1TID_OP_SEND ? solicited :
						solicited | HFI1TID_IMM;
}

/* responder.c: executing requests. */
void hfi1tid_responder_receive(struct hfi1tid_qp *qp,
			       struct hfi1tid_burst *burst);
void hfi1tid_responder_nak(struct hfi1tid_qp *qp, u8 syndrome);
bool hfi1tid_responder_permits(struct hfi1tid_qp *qp,
			       const struct hfi1tid_sge *range, u32 access);
bool hfi1tid_responder_has_recv(struct hfi1tid_qp *qp, u32 promised);
bool hfi1tid_responder_may_write(struct hfi1tid_qp *qp,
				 const struct hfi1tid_header *hdr,
				 u32 promised);
void hfi1tid_responder_accept(struct hfi1tid_qp *qp, u32 num_psns, bool last);

/* reply.c: answering them. */
bool hfi1tid_reply_make_room(struct hfi1tid_qp *qp);
void hfi1tid_reply_read(struct hfi1tid_qp *qp, const struct hfi1tid_header *hdr,
			bool duplicate);
void hfi1tid_reply_atomic(struct hfi1tid_qp *qp, u32 psn, u64 result,
			  bool duplicate);
void hfi1tid_reply_abort(struct hfi1tid_qp *qp, u32 psn);
bool hfi1tid_responder_step(struct hfi1tid_tx *tx);

static inline bool hfi1tid_nak_is_fatal(u8 syndrome)
{
	return syndrome > HFI1TID_AETH_NAK_SEQUENCE;
}

/* rnr.c */
u64 hfi1tid_rnr_delay_ns(u32 code);

#endif
