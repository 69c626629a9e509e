/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * TID RDMA, as the reliable connection sees it; docs/protocol.md describes it.
 * All is called under the QP's lock.
 */
#ifndef HFI1TID_TID_H
#define HFI1TID_TID_H

#include "engine/rc/state.h"
#include "engine/tid/segment.h"

#define HFI1TID_OPEN_TID_WRITES 8
#define HFI1TID_LONGEST_GRANT_TIMEOUT 20

enum hfi1tid_opfn_state {
	HFI1TID_OPFN_UNASKED,
	HFI1TID_OPFN_AGREED,
	HFI1TID_OPFN_REFUSED,
};

/* What the peer said in OPFN, lowered to what we can do. */
struct hfi1tid_tid_params {
	u32 segment_size; /* 0 until it has spoken */
	u32 kdeth_qp;
	u8 jkey;
	u8 timeout;
	u8 read_segments;
	u8 write_segments;
};

/* A TID WRITE that the responder has accepted. */
struct hfi1tid_tid_write {
	struct hfi1tid_sge range;
	u32 psn;
	u32 mapped; /* bytes */
	struct hfi1tid_recv_ticket recv; /* held if it has an immediate */
	__be32 imm;
	bool solicited;
};

/* Most of the state, which a QP of small messages never needs. */
struct hfi1tid_tid_segments {
	struct hfi1tid_sink_segment read_sink[HFI1TID_OPEN_SEGMENTS];
	struct hfi1tid_sink_segment write_sink[HFI1TID_OPEN_SEGMENTS];
	struct hfi1tid_source_segment read_source[HFI1TID_OPEN_SEGMENTS];
	struct hfi1tid_source_segment write_source[HFI1TID_OPEN_SEGMENTS];
};

struct hfi1tid_tid {
	enum hfi1tid_opfn_state opfn; /* of our own request */
	u8 jkey;
	struct hfi1tid_tid_params peer;
	struct hfi1tid_tid_segments *segments; /* NULL until @peer is known */

	/* The requester. Segments that await a grant have consecutive PSNs. */
	struct hfi1tid_sink read_sink;
	struct hfi1tid_source write_source;
	u32 ungranted_psn;
	u32 ungranted;
	bool resync_due;
	bool read_poll_due;

	/* The responder. Writes: the oldest, the one being mapped, the end. */
	struct hfi1tid_source read_source;
	struct hfi1tid_sink write_sink;
	struct hfi1tid_tid_write writes[HFI1TID_OPEN_TID_WRITES];
	u32 write_head;
	u32 write_next;
	u32 write_tail;
	u32 last_placed_psn; /* these two are for the TID ACK */
	u32 last_placed_flow;
	bool ack_due;
	bool shortage_due; /* the requester is to be told that we are alive */
	bool heard; /* since the grant timer was started */
};

/* tid.c */
struct hfi1tid_tid *hfi1tid_tid_create(struct hfi1tid_qp *qp);
bool hfi1tid_tid_add_segments(struct hfi1tid_qp *qp);
void hfi1tid_tid_free(struct hfi1tid_tid *tid);
void hfi1tid_tid_release(struct hfi1tid_qp *qp);
bool hfi1tid_tid_admits(struct hfi1tid_qp *qp,
			const struct hfi1tid_burst *burst);
bool hfi1tid_tid_choose(struct hfi1tid_qp *qp, struct hfi1tid_request *request);
bool hfi1tid_tid_must_wait(struct hfi1tid_qp *qp,
			   const struct hfi1tid_request *request);
bool hfi1tid_tid_probe(struct hfi1tid_qp *qp);
void hfi1tid_tid_abort_responses(struct hfi1tid_qp *qp, u32 psn);

/* The address of our TID context: it steers to us as our QP number does. */
static inline u32 hfi1tid_kdeth_qp(const struct hfi1tid_qp *qp)
{
	return qp->qpn & 0xff0000;
}

static inline u32 hfi1tid_tid_segments(const struct hfi1tid_qp *qp, u32 length)
{
	return DIV_ROUND_UP(length, qp->tid->peer.segment_size);
}

static inline struct hfi1tid_tid_header
hfi1tid_tid_control_header(const struct hfi1tid_qp *qp)
{
	return (struct hfi1tid_tid_header){
		.kdeth_qp = qp->tid->peer.kdeth_qp,
		.jkey = qp->tid->peer.jkey,
	};
}

/* lease.c */
void hfi1tid_lease_start(struct hfi1tid_qp *qp);
void hfi1tid_lease_timeout(struct hfi1tid_qp *qp);

/* opfn.c */
void hfi1tid_opfn_build(struct hfi1tid_qp *qp, struct hfi1tid_send_wqe *wqe);
bool hfi1tid_is_opfn(const struct hfi1tid_header *hdr);
u64 hfi1tid_opfn_requested(struct hfi1tid_qp *qp, u64 params);
void hfi1tid_opfn_replied(struct hfi1tid_qp *qp, u64 params);

/* read.c */
bool hfi1tid_tid_request_read(struct hfi1tid_tx *tx,
			      struct hfi1tid_request *request, u32 segment);
bool hfi1tid_tid_rerequest_read(struct hfi1tid_tx *tx);
void hfi1tid_tid_receive_read_data(struct hfi1tid_qp *qp,
				   struct hfi1tid_burst *burst);
void hfi1tid_tid_execute_read(struct hfi1tid_qp *qp,
			      const struct hfi1tid_burst *burst);
bool hfi1tid_tid_owes_read_data(struct hfi1tid_qp *qp);
bool hfi1tid_tid_send_read_data(struct hfi1tid_tx *tx);

/* write_request.c */
bool hfi1tid_tid_request_write(struct hfi1tid_tx *tx,
			       struct hfi1tid_request *request, u32 segment);
void hfi1tid_tid_receive_grant(struct hfi1tid_qp *qp,
			       const struct hfi1tid_burst *burst);
bool hfi1tid_tid_send_write_data(struct hfi1tid_tx *tx);
bool hfi1tid_tid_send_resync(struct hfi1tid_tx *tx);
void hfi1tid_tid_receive_shortage(struct hfi1tid_qp *qp, u32 psn);
void hfi1tid_tid_write_acked(struct hfi1tid_qp *qp);

/* write_respond.c */
void hfi1tid_tid_execute_write(struct hfi1tid_qp *qp,
			       const struct hfi1tid_header *hdr);
void hfi1tid_tid_repeat_write(struct hfi1tid_qp *qp,
			      const struct hfi1tid_header *hdr);
bool hfi1tid_tid_send_grant(struct hfi1tid_tx *tx);
void hfi1tid_tid_receive_write_data(struct hfi1tid_qp *qp,
				    struct hfi1tid_burst *burst);
void hfi1tid_tid_receive_resync(struct hfi1tid_qp *qp,
				const struct hfi1tid_burst *burst);
bool hfi1tid_tid_send_ack(struct hfi1tid_tx *tx);
void hfi1tid_tid_drop_writes(struct hfi1tid_tid *tid);
void hfi1tid_tid_cancel_recvs(struct hfi1tid_qp *qp);
void hfi1tid_tid_grant_timeout(struct hfi1tid_qp *qp);

static inline bool hfi1tid_tid_writes_open(const struct hfi1tid_qp *qp)
{
	return qp->tid && qp->tid->write_head != qp->tid->write_tail;
}

#endif
