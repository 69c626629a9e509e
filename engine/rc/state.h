/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The two halves of a connection. UC and UD use what they need of them. */
#ifndef HFI1TID_RC_STATE_H
#define HFI1TID_RC_STATE_H

#include "engine/burst.h"
#include "engine/window.h"

/* Why a WQE failed. All zero is success. */
struct hfi1tid_status {
	u8 syndrome;
	u8 cause;
};

/* What it takes to complete a receive WQE that has left its queue. */
struct hfi1tid_recv_ticket {
	u64 wr_id;
	u32 index;
	bool held;
};

enum hfi1tid_request_kind {
	HFI1TID_REQ_MESSAGE, /* a SEND or WRITE: an ACK completes it */
	HFI1TID_REQ_READ,
	HFI1TID_REQ_ATOMIC,
	HFI1TID_REQ_LOCAL, /* changes a key, and takes no PSN */
	HFI1TID_REQ_TID_WRITE,
	HFI1TID_REQ_TID_READ,
	HFI1TID_NUM_REQ_KINDS,
};

/* A request under way. The engine's checked copy of its WQE follows it. */
struct hfi1tid_request {
	u32 psn;
	u32 num_psns;
	u32 length;
	u8 kind;
	bool internal; /* the engine's own, with no completion */
	struct hfi1tid_status status;
};

struct hfi1tid_request_ring {
	u8 *slots;
	u32 depth;
	u32 stride;
};

/* What ends the round trip that is being timed. */
enum hfi1tid_mark_kind {
	HFI1TID_MARK_NONE,
	HFI1TID_MARK_PSN,
	HFI1TID_MARK_SERIAL, /* of TID WRITE data */
};

struct hfi1tid_probe {
	u64 started;
	u32 mark;
	u32 round_trip_ns;
	u32 deviation_ns;
	u8 timing;
	u8 backoff; /* doublings of the delay */
	u8 lossy;
	bool hastened; /* the timer was started with a longer delay */
	bool progress; /* since the timer was started */
};

/* A QP's part in a flight. It changes under the locks of both. */
struct hfi1tid_share {
	struct hfi1tid_flight *flight; /* only for RC on a UDP link */
	struct list_head waiting;
	u32 bytes;
	u32 timeouts; /* the flight's, when the QP was queued */
	bool queued;
};

struct hfi1tid_requester {
	struct hfi1tid_request_ring ring;
	/* Requests: the oldest, the one being sent, and the end. */
	u32 head;
	u32 next;
	u32 tail;
	u32 wqes_done;
	u32 open[HFI1TID_NUM_REQ_KINDS];

	/* PSNs: the oldest unanswered, the next to send, the first never sent. */
	u32 acked_psn;
	u32 next_psn;
	u32 fresh_psn;

	struct hfi1tid_window window;
	u32 read_chunk; /* the most packets that one plain READ asks for */
	struct hfi1tid_probe probe;
	struct hfi1tid_share share;

	u8 retries;
	u8 rnr_retries;
	bool progress; /* since the retry timer was started */
	bool rewound; /* and nothing has been answered since */
	bool halted; /* a request has failed; it waits to be the oldest */
	bool draining; /* in SQD, with requests still open */
	/* Of a failed internal request, for the WQE that it served. */
	struct hfi1tid_status inherited;
};

/* The answer to a READ or atomic, or what is left of it. */
struct hfi1tid_reply {
	struct hfi1tid_sge range; /* for an atomic, addr is the result */
	u32 psn;
	u8 op;
	bool started;
	bool duplicate;
};

/* The most READs and atomics that a requester may have open, and OPFN's. */
#define HFI1TID_MAX_REPLIES (HFI1TID_MAX_RD_ATOMIC + 1)

struct hfi1tid_hold {
	u32 turns; /* in a row, of one message each way */
	u8 misses;
	bool our_turn;
	bool active;
	bool progress; /* since the timer was started */
};

struct hfi1tid_responder {
	u32 psn; /* expected next */
	u32 msn;
	bool established;

	bool ack_due;
	struct hfi1tid_hold hold;
	u8 nak_due; /* a syndrome */
	bool discarding; /* a NAK has named @psn, or will */

	/* The SEND or WRITE that is arriving. */
	u8 message_op;
	u32 offset; /* 0 between messages */
	struct hfi1tid_sge target;

	struct hfi1tid_reply replies[HFI1TID_MAX_REPLIES];
	u32 first_reply;
	u32 num_replies;

	/* An atomic is executed once; its duplicates are answered from here. */
	struct {
		u32 psn;
		u64 result;
	} atomics[HFI1TID_MAX_REPLIES];
	u32 next_atomic;
	u32 num_atomics;
};

#endif
