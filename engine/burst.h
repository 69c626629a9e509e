/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The engine's unit of work: one decoded header, and a payload by reference
 * that stands for as many packets as it would take on the wire.
 */
#ifndef HFI1TID_BURST_H
#define HFI1TID_BURST_H

#include "engine/cursor.h"

#define HFI1TID_MAX_BURST (64 * 1024)

enum hfi1tid_burst_op {
	/* To a responder. */
	HFI1TID_SEND,
	HFI1TID_WRITE,
	HFI1TID_READ,
	HFI1TID_CMP_SWAP,
	HFI1TID_FETCH_ADD,
	HFI1TID_ATOMIC_WRITE,
	HFI1TID_TID_WRITE_REQ,
	HFI1TID_TID_READ_REQ,
	HFI1TID_TID_WRITE_DATA,
	HFI1TID_TID_RESYNC,

	/* To a requester. */
	HFI1TID_READ_RESP,
	HFI1TID_ACK,
	HFI1TID_ATOMIC_ACK,
	HFI1TID_TID_WRITE_RESP,
	HFI1TID_TID_READ_RESP,
	HFI1TID_TID_ACK,

	HFI1TID_CNP,
	HFI1TID_NUM_BURST_OPS,
};

/* FIRST describes a burst's first packet, the next seven its last. */
enum hfi1tid_burst_flags {
	HFI1TID_FIRST = 1 << 0,
	HFI1TID_LAST = 1 << 1,
	HFI1TID_IMM = 1 << 2,
	HFI1TID_SOLICITED = 1 << 3,
	HFI1TID_ACK_REQ = 1 << 4,
	HFI1TID_SEGMENT_END = 1 << 5,
	HFI1TID_INVALIDATE =
		1 << 6, /* the key that takes the immediate's place */
	/* TID RDMA: the sender is held up until it gets an answer. */
	HFI1TID_POLL = 1 << 7,
	/* The sender speaks TID RDMA: OPFN's E bit, or a TID opcode. */
	HFI1TID_EXTENDED = 1 << 8,
	/* It came as one packet, larger than the path MTU. */
	HFI1TID_OVERSIZE = 1 << 9,
	/* The transport, which is RC with neither. */
	HFI1TID_UC = 1 << 10,
	HFI1TID_UD = 1 << 11,
	/* A message of one packet that is also an ACK, for the PSN in @msn. */
	HFI1TID_ACKS = 1 << 12,
	/* A packet made as long as its message's first, to share its batch. */
	HFI1TID_FILLED = 1 << 13,
};

#define HFI1TID_END_FLAGS                                                   \
	(HFI1TID_LAST | HFI1TID_IMM | HFI1TID_SOLICITED | HFI1TID_ACK_REQ | \
	 HFI1TID_SEGMENT_END | HFI1TID_INVALIDATE | HFI1TID_POLL)

/* AETH syndromes. */
enum {
	HFI1TID_AETH_TYPE = 0xe0,
	HFI1TID_AETH_VALUE = 0x1f,
	HFI1TID_AETH_ACK = 0x1f, /* with the code for "no credit count" */
	HFI1TID_AETH_RNR = 0x20,
	HFI1TID_AETH_NAK_SEQUENCE = 0x60,
	HFI1TID_AETH_NAK_INVALID = 0x61,
	HFI1TID_AETH_NAK_ACCESS = 0x62,
	HFI1TID_AETH_NAK_OPERATION = 0x63,
};

struct hfi1tid_header {
	u8 op;
	u8 syndrome;
	u16 flags;
	u32 dest_qp; /* always the verbs QP */
	u32 psn; /* always a verbs PSN */
	u32 len; /* of the payload */
	struct hfi1tid_sge remote; /* the RETH, or an atomic's target */
	union {
		u64 compare;
		struct {
			__be32 imm;
			u32 msn;
		};
	};
	union {
		u64 value; /* an atomic's swap or addend, or its result */
		struct {
			u32 qkey;
			u32 src_qp;
		};
	};
};

struct hfi1tid_tid_header {
	u32 kdeth_qp; /* what the BTH names: a context, or a flow of it */
	u32 flow_qp;
	u32 flow_psn;
	u32 offset; /* of the payload within @tid */
	u16 tid;
	u16 jkey;
	/* Of data and RESYNC: see struct hfi1tid_source. */
	u32 serial;
	u32 begun_psn;
	u32 echo;
};

struct hfi1tid_burst {
	struct hfi1tid_header hdr;
	struct hfi1tid_tid_header tid;
	struct hfi1tid_cursor data;
	const u8 *grh; /* of a datagram */
};

static inline u32 psn_add(u32 psn, u32 count)
{
	return (psn + count) & HFI1TID_PSN_MASK;
}

static inline u32 psn_prev(u32 psn)
{
	return (psn - 1) & HFI1TID_PSN_MASK;
}

/* How far @to is ahead of @from. */
static inline u32 psn_span(u32 from, u32 to)
{
	return (to - from) & HFI1TID_PSN_MASK;
}

/* @psn is among the 2^23 that precede @other. */
static inline bool psn_before(u32 psn, u32 other)
{
	return psn_span(other, psn) > HFI1TID_PSN_MASK / 2;
}

#endif
