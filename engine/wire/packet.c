// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Headers to and from the wire, both by one table. */
#include "engine/wire/wire.h"

#define BTH_SOLICITED 0x80 /* byte 1 */
#define BTH_MIGRATED 0x40
#define BTH_PAD_SHIFT 4
#define BTH_VERSION 0x0f
#define BTH_EXTENDED 0x01 /* byte 4 */
#define BTH_BECN 0x40
#define BTH_ACKS 0x40 /* byte 8, between two hfi1tid ends */
#define BTH_FILLED 0x40 /* the same, where the opcode has filler */
#define BTH_IP_ID 0x3f
#define BTH_ACK_REQ 0x80000000U /* word 2 */
#define PKEY_NUMBER 0x7fff

/* KDETH word 0. Offsets go in units of 64 bytes, which the OM bit says. */
#define KDETH_VERSION_MASK 0xc0000000U
#define KDETH_VERSION 0x40000000U
#define KDETH_SUPPRESS 0x20000000U
#define KDETH_TID_SHIFT 16
#define KDETH_TID_MASK 0xfff
#define KDETH_OM 0x8000U
#define KDETH_OFFSET_MASK 0x7fff
#define KDETH_OFFSET_SHIFT 6

enum tid_offset {
	TID_KDETH = 12,
	TID_JKEY = 16,
	TID_IP_ID = 18, /* Omni-Path's header check, which the ICRC replaces */
	TID_POLL = 19,
	TID_SERIAL = 24, /* these three in data and RESYNC */
	TID_BEGUN_PSN = 28,
	TID_ECHO = 32,
	TID_HAS_IMM = 40, /* in a WRITE REQ */
	TID_VERBS_QP = 44,
};

enum opcode {
	OP_SEND_FIRST = 0x00,
	OP_WRITE_FIRST = 0x06,
	OP_READ = 0x0c,
	OP_READ_RESP_FIRST,
	OP_READ_RESP_MIDDLE,
	OP_READ_RESP_LAST,
	OP_READ_RESP_ONLY,
	OP_ACK,
	OP_ATOMIC_ACK,
	OP_CMP_SWAP,
	OP_FETCH_ADD,
	OP_SEND_LAST_INV = 0x16,
	OP_SEND_ONLY_INV,
	OP_ATOMIC_WRITE = 0x1d,
	OP_UC = 0x20,
	OP_UD_SEND = 0x64,
	OP_UD_SEND_IMM,
	OP_CNP = 0x81,
	OP_TID_WRITE_REQ = 0xe0,
	OP_TID_WRITE_RESP,
	OP_TID_WRITE_DATA,
	OP_TID_WRITE_DATA_LAST,
	OP_TID_READ_REQ,
	OP_TID_READ_RESP,
	OP_TID_RESYNC,
	OP_TID_ACK,
};

/* SEND and WRITE have six opcodes each, in this order. */
enum position {
	POS_FIRST,
	POS_MIDDLE,
	POS_LAST,
	POS_LAST_IMM,
	POS_ONLY,
	POS_ONLY_IMM,
};

/* Where each field starts; 0 if the opcode has none. */
struct layout {
	u16 flags;
	u8 op;
	u8 len;
	bool payload;
	bool serial;
	u8 reth, aeth, deth, imm, atomic, result;
	u8 psn, flow_psn, flow_qp;
	u8 filler; /* how much shorter the header is than a first packet's */
};

#define ONLY (HFI1TID_FIRST | HFI1TID_LAST)
#define BTH_PSN 8

#define RC(burst_op, position, length, ...)                           \
	{                                                             \
		position, HFI1TID_##burst_op, length, .psn = BTH_PSN, \
						      __VA_ARGS__     \
	}
/* Not by way of RC(), which would expand the kernel's macro WRITE. */
#define DATA(burst_op, position, length, ...)                        \
	{                                                            \
		position, HFI1TID_##burst_op, length,                \
			.psn = BTH_PSN, .payload = true, __VA_ARGS__ \
	}
#define TID(burst_op, position, ...)                                   \
	{                                                              \
		(position) | HFI1TID_EXTENDED, HFI1TID_TID_##burst_op, \
			HFI1TID_TID_HEADER_LEN, __VA_ARGS__            \
	}

static const struct layout layouts[256] = {
	[OP_SEND_FIRST] = DATA(SEND, HFI1TID_FIRST, 12),
	[OP_SEND_FIRST + POS_MIDDLE] = DATA(SEND, 0, 12),
	[OP_SEND_FIRST + POS_LAST] = DATA(SEND, HFI1TID_LAST, 12),
	[OP_SEND_FIRST + POS_LAST_IMM] =
		DATA(SEND, HFI1TID_LAST | HFI1TID_IMM, 16, .imm = 12),
	[OP_SEND_FIRST + POS_ONLY] = DATA(SEND, ONLY, 12),
	[OP_SEND_FIRST + POS_ONLY_IMM] =
		DATA(SEND, ONLY | HFI1TID_IMM, 16, .imm = 12),

	[OP_SEND_LAST_INV] =
		DATA(SEND, HFI1TID_LAST | HFI1TID_INVALIDATE, 16, .imm = 12),
	[OP_SEND_ONLY_INV] =
		DATA(SEND, ONLY | HFI1TID_INVALIDATE, 16, .imm = 12),

	[OP_WRITE_FIRST] = DATA(WRITE, HFI1TID_FIRST, 28, .reth = 12),
	[OP_WRITE_FIRST + POS_MIDDLE] = DATA(WRITE, 0, 12, .filler = 16),
	[OP_WRITE_FIRST + POS_LAST] =
		DATA(WRITE, HFI1TID_LAST, 12, .filler = 16),
	[OP_WRITE_FIRST + POS_LAST_IMM] = DATA(
		WRITE, HFI1TID_LAST | HFI1TID_IMM, 16, .imm = 12, .filler = 12),
	[OP_WRITE_FIRST + POS_ONLY] = DATA(WRITE, ONLY, 28, .reth = 12),
	[OP_WRITE_FIRST + POS_ONLY_IMM] =
		DATA(WRITE, ONLY | HFI1TID_IMM, 32, .reth = 12, .imm = 28),

	[OP_READ] = RC(READ, ONLY, 28, .reth = 12),
	[OP_READ_RESP_FIRST] = DATA(READ_RESP, HFI1TID_FIRST, 16, .aeth = 12),
	[OP_READ_RESP_MIDDLE] = DATA(READ_RESP, 0, 12, .filler = 4),
	[OP_READ_RESP_LAST] = DATA(READ_RESP, HFI1TID_LAST, 16, .aeth = 12),
	[OP_READ_RESP_ONLY] = DATA(READ_RESP, ONLY, 16, .aeth = 12),
	[OP_ACK] = RC(ACK, 0, 16, .aeth = 12),
	[OP_ATOMIC_ACK] = RC(ATOMIC_ACK, 0, 24, .aeth = 12, .result = 16),
	[OP_CMP_SWAP] = RC(CMP_SWAP, ONLY, 40, .atomic = 12),
	[OP_FETCH_ADD] = RC(FETCH_ADD, ONLY, 40, .atomic = 12),
	[OP_ATOMIC_WRITE] =
		RC(ATOMIC_WRITE, ONLY, 36, .reth = 12, .result = 28),

	[OP_UD_SEND] = DATA(SEND, ONLY | HFI1TID_UD, 20, .deth = 12),
	[OP_UD_SEND_IMM] = DATA(SEND, ONLY | HFI1TID_UD | HFI1TID_IMM, 24,
				.deth = 12, .imm = 20),
	[OP_CNP] = RC(CNP, 0, 28, .payload = false),

	[OP_TID_WRITE_REQ] =
		TID(WRITE_REQ, 0, .psn = BTH_PSN, .reth = 20, .imm = 36),
	[OP_TID_WRITE_RESP] = TID(WRITE_RESP, 0, .payload = true,
				  .psn = BTH_PSN, .aeth = 20, .flow_psn = 36,
				  .flow_qp = 40),
	[OP_TID_WRITE_DATA] = TID(WRITE_DATA, 0, .payload = true,
				  .serial = true, .flow_psn = BTH_PSN),
	[OP_TID_WRITE_DATA_LAST] = TID(WRITE_DATA, HFI1TID_LAST,
				       .payload = true, .serial = true,
				       .flow_psn = BTH_PSN),
	[OP_TID_READ_REQ] = TID(READ_REQ, 0, .payload = true, .psn = BTH_PSN,
				.reth = 20, .flow_psn = 36, .flow_qp = 40),
	[OP_TID_READ_RESP] = TID(READ_RESP, 0, .payload = true, .serial = true,
				 .flow_psn = BTH_PSN, .aeth = 20, .psn = 40),
	[OP_TID_RESYNC] = TID(RESYNC, 0, .serial = true, .flow_psn = BTH_PSN),
	[OP_TID_ACK] = TID(ACK, 0, .flow_psn = BTH_PSN, .aeth = 20, .psn = 36,
			   .flow_qp = 40),
};

static const u8 first_opcodes[HFI1TID_NUM_BURST_OPS] = {
	[HFI1TID_SEND] = OP_SEND_FIRST,
	[HFI1TID_WRITE] = OP_WRITE_FIRST,
	[HFI1TID_READ] = OP_READ,
	[HFI1TID_CMP_SWAP] = OP_CMP_SWAP,
	[HFI1TID_FETCH_ADD] = OP_FETCH_ADD,
	[HFI1TID_ATOMIC_WRITE] = OP_ATOMIC_WRITE,
	[HFI1TID_TID_WRITE_REQ] = OP_TID_WRITE_REQ,
	[HFI1TID_TID_READ_REQ] = OP_TID_READ_REQ,
	[HFI1TID_TID_WRITE_DATA] = OP_TID_WRITE_DATA,
	[HFI1TID_TID_RESYNC] = OP_TID_RESYNC,
	[HFI1TID_READ_RESP] = OP_READ_RESP_FIRST,
	[HFI1TID_ACK] = OP_ACK,
	[HFI1TID_ATOMIC_ACK] = OP_ATOMIC_ACK,
	[HFI1TID_TID_WRITE_RESP] = OP_TID_WRITE_RESP,
	[HFI1TID_TID_READ_RESP] = OP_TID_READ_RESP,
	[HFI1TID_TID_ACK] = OP_TID_ACK,
	[HFI1TID_CNP] = OP_CNP,
};

static u8 opcode_of(u8 op, u16 flags)
{
	bool first = flags & HFI1TID_FIRST;
	bool last = flags & HFI1TID_LAST;
	u8 opcode = first_opcodes[op];

	if (op == HFI1TID_TID_WRITE_DATA)
		return opcode + last;
	if (op > HFI1TID_WRITE && op != HFI1TID_READ_RESP)
		return opcode;
	if (flags & HFI1TID_UD)
		return flags & HFI1TID_IMM ? OP_UD_SEND_IMM : OP_UD_SEND;
	if (flags & HFI1TID_INVALIDATE)
		return first ? OP_SEND_ONLY_INV : OP_SEND_LAST_INV;
	if (flags & HFI1TID_UC)
		opcode += OP_UC;
	if (!last)
		return opcode + (first ? POS_FIRST : POS_MIDDLE);
	if (op == HFI1TID_READ_RESP)
		return first ? OP_READ_RESP_ONLY : OP_READ_RESP_LAST;
	return opcode + (first ? POS_ONLY : POS_LAST) + !!(flags & HFI1TID_IMM);
}

/* UC has RC's opcodes for SEND and WRITE, under another transport. */
static const struct layout *layout_of(u8 opcode)
{
	u8 as_rc = opcode - OP_UC;

	return &layouts[as_rc < OP_READ ? as_rc : opcode];
}

static void build_kdeth(u8 *packet, const struct layout *at,
			const struct hfi1tid_burst *burst,
			const struct hfi1tid_cut *cut)
{
	const struct hfi1tid_tid_header *tid = &burst->tid;
	u32 kdeth = KDETH_VERSION;

	if (tid->tid) {
		kdeth |= tid->tid << KDETH_TID_SHIFT | KDETH_OM |
			 (tid->offset + cut->offset) >> KDETH_OFFSET_SHIFT;
		if (!(cut->flags & HFI1TID_SEGMENT_END))
			kdeth |= KDETH_SUPPRESS;
	}

	memset(packet + TID_KDETH, 0, HFI1TID_TID_HEADER_LEN - TID_KDETH);
	put_unaligned_be32(tid->kdeth_qp, packet + 4);
	put_unaligned_le32(kdeth, packet + TID_KDETH);
	put_unaligned_le16(tid->jkey, packet + TID_JKEY);
	put_unaligned_be32(burst->hdr.dest_qp, packet + TID_VERBS_QP);
	if (packet[0] == OP_TID_WRITE_REQ)
		packet[TID_HAS_IMM] = !!(cut->flags & HFI1TID_IMM);
	packet[TID_POLL] = !!(cut->flags & HFI1TID_POLL);
	if (at->serial) {
		put_unaligned_be32(tid->serial + cut->index,
				   packet + TID_SERIAL);
		put_unaligned_be32(tid->begun_psn, packet + TID_BEGUN_PSN);
		put_unaligned_be32(tid->echo, packet + TID_ECHO);
	}
}

static void build_fields(u8 *packet, const struct layout *at,
			 const struct hfi1tid_header *hdr)
{
	u8 *remote = packet + (at->reth ?: at->atomic);

	if (remote != packet) {
		put_unaligned_be64(hdr->remote.addr, remote);
		put_unaligned_be32(hdr->remote.key, remote + 8);
	}
	if (at->reth)
		put_unaligned_be32(hdr->remote.length, remote + 12);
	if (at->atomic) {
		put_unaligned_be64(hdr->value, remote + 12);
		put_unaligned_be64(hdr->compare, remote + 20);
	}
	if (at->aeth)
		put_unaligned_be32((u32)hdr->syndrome << 24 | hdr->msn,
				   packet + at->aeth);
	if (at->deth) {
		put_unaligned_be32(hdr->qkey, packet + at->deth);
		put_unaligned_be32(hdr->src_qp, packet + at->deth + 4);
	}
	if (at->imm)
		memcpy(packet + at->imm, &hdr->imm, sizeof(hdr->imm));
	if (at->result)
		put_unaligned_be64(hdr->value, packet + at->result);
}

u32 hfi1tid_wire_header_len(u8 op, u16 flags)
{
	return layout_of(opcode_of(op, flags))->len +
	       (flags & HFI1TID_ACKS ? sizeof(u32) : 0);
}

u32 hfi1tid_wire_filler_len(u8 op, u16 flags)
{
	return layout_of(opcode_of(op, flags))->filler;
}

/* Writes the header of one packet of @burst. */
void hfi1tid_wire_build(u8 *packet, const struct hfi1tid_burst *burst,
			const struct hfi1tid_cut *cut)
{
	const struct hfi1tid_header *hdr = &burst->hdr;
	u8 opcode = opcode_of(hdr->op, cut->flags);
	const struct layout *at = layout_of(opcode);

	packet[0] = opcode;
	packet[1] = BTH_MIGRATED | (-cut->len & 3) << BTH_PAD_SHIFT;
	if (cut->flags & HFI1TID_SOLICITED)
		packet[1] |= BTH_SOLICITED;
	put_unaligned_be16(HFI1TID_DEFAULT_PKEY, packet + 2);

	if (hfi1tid_opcode_is_tid(opcode))
		build_kdeth(packet, at, burst, cut);
	else
		put_unaligned_be32(hdr->dest_qp, packet + 4);
	if (cut->flags & HFI1TID_EXTENDED &&
	    (!hfi1tid_opcode_is_tid(opcode) || at->reth))
		packet[4] = BTH_EXTENDED;

	/* Each packet of TID data has the verbs PSN of its segment. */
	if (at->psn)
		put_unaligned_be32(hfi1tid_opcode_is_tid(opcode) ?
					   hdr->psn :
					   psn_add(hdr->psn, cut->index),
				   packet + at->psn);
	if (at->flow_psn)
		put_unaligned_be32(burst->tid.flow_psn + cut->index,
				   packet + at->flow_psn);
	if (at->flow_qp)
		put_unaligned_be32(burst->tid.flow_qp, packet + at->flow_qp);
	if (cut->flags & HFI1TID_ACK_REQ)
		packet[BTH_PSN] |= BTH_ACK_REQ >> 24;
	build_fields(packet, at, hdr);

	if (cut->flags & HFI1TID_ACKS) {
		packet[BTH_PSN] |= BTH_ACKS;
		put_unaligned_be32(hdr->msn, packet + at->len);
	}
	if (cut->flags & HFI1TID_FILLED && at->filler)
		packet[BTH_PSN] |= BTH_FILLED;
	if (opcode == OP_CNP) {
		packet[1] = 0;
		packet[4] = BTH_BECN;
		memset(packet + HFI1TID_BTH_LEN, 0, at->len - HFI1TID_BTH_LEN);
	}
}

static bool parse_kdeth(const u8 *packet, const struct layout *at,
			struct hfi1tid_burst *burst)
{
	u32 kdeth = get_unaligned_le32(packet + TID_KDETH);
	struct hfi1tid_tid_header *tid = &burst->tid;

	tid->kdeth_qp = burst->hdr.dest_qp;
	burst->hdr.dest_qp = get_unaligned_be32(packet + TID_VERBS_QP) &
			     HFI1TID_QPN_MASK;
	tid->jkey = get_unaligned_le16(packet + TID_JKEY);
	tid->tid = kdeth >> KDETH_TID_SHIFT & KDETH_TID_MASK;
	tid->offset = (kdeth & KDETH_OFFSET_MASK)
		      << (kdeth & KDETH_OM ? KDETH_OFFSET_SHIFT : 2);

	if (at->flow_psn)
		tid->flow_psn = get_unaligned_be32(packet + at->flow_psn) &
				~BTH_ACK_REQ;
	if (at->flow_qp)
		tid->flow_qp = get_unaligned_be32(packet + at->flow_qp) &
			       HFI1TID_QPN_MASK;
	if (packet[0] == OP_TID_WRITE_REQ && packet[TID_HAS_IMM])
		burst->hdr.flags |= HFI1TID_IMM;
	if (packet[TID_POLL] & 1)
		burst->hdr.flags |= HFI1TID_POLL;
	if (at->serial) {
		tid->serial = get_unaligned_be32(packet + TID_SERIAL);
		tid->echo = get_unaligned_be32(packet + TID_ECHO);
		tid->begun_psn = get_unaligned_be32(packet + TID_BEGUN_PSN) &
				 HFI1TID_PSN_MASK;
	}
	return (kdeth & KDETH_VERSION_MASK) == KDETH_VERSION;
}

static void parse_fields(const u8 *packet, const struct layout *at,
			 struct hfi1tid_header *hdr)
{
	const u8 *remote = packet + (at->reth ?: at->atomic);

	if (at->psn)
		hdr->psn = get_unaligned_be32(packet + at->psn) &
			   HFI1TID_PSN_MASK;
	if (remote != packet) {
		hdr->remote.addr = get_unaligned_be64(remote);
		hdr->remote.key = get_unaligned_be32(remote + 8);
	}
	if (at->reth)
		hdr->remote.length = get_unaligned_be32(remote + 12);
	if (at->atomic) {
		hdr->value = get_unaligned_be64(remote + 12);
		hdr->compare = get_unaligned_be64(remote + 20);
	}
	if (at->aeth)
		hdr->syndrome = packet[at->aeth];
	if (at->deth) {
		hdr->qkey = get_unaligned_be32(packet + at->deth);
		hdr->src_qp = get_unaligned_be32(packet + at->deth + 4);
	}
	if (at->imm)
		memcpy(&hdr->imm, packet + at->imm, sizeof(hdr->imm));
	if (at->result)
		hdr->value = get_unaligned_be64(packet + at->result);
}

/* Fills in a zeroed @burst, whose payload stays in @packet. */
bool hfi1tid_wire_parse(const u8 *packet, u32 len, struct hfi1tid_burst *burst)
{
	struct hfi1tid_header *hdr = &burst->hdr;
	const struct layout *at;
	u32 header_len, overhead;
	bool marked, acks;

	if (len < HFI1TID_BTH_LEN)
		return false;

	at = layout_of(packet[0]);
	marked = packet[4] & BTH_EXTENDED && packet[BTH_PSN] & BTH_ACKS;
	acks = marked && at->op <= HFI1TID_WRITE && (at->flags & ONLY) == ONLY;
	header_len = at->len + (acks ? sizeof(u32) : 0);
	overhead = header_len + (packet[1] >> BTH_PAD_SHIFT & 3) +
		   (marked ? at->filler : 0) + HFI1TID_ICRC_LEN;
	if (!at->len || len < overhead || (len > overhead && !at->payload) ||
	    packet[1] & BTH_VERSION ||
	    (get_unaligned_be16(packet + 2) & PKEY_NUMBER) != PKEY_NUMBER)
		return false;

	hdr->op = at->op;
	hdr->flags = at->flags;
	if (at != &layouts[packet[0]])
		hdr->flags |= HFI1TID_UC;
	if (packet[1] & BTH_SOLICITED)
		hdr->flags |= HFI1TID_SOLICITED;
	if (packet[4] & BTH_EXTENDED)
		hdr->flags |= HFI1TID_EXTENDED;
	if (packet[BTH_PSN] & BTH_ACK_REQ >> 24)
		hdr->flags |= HFI1TID_ACK_REQ;
	hdr->dest_qp = get_unaligned_be32(packet + 4) & HFI1TID_QPN_MASK;
	hdr->len = len - overhead;
	burst->data = hfi1tid_cursor_flat(packet + header_len, hdr->len);
	if (acks) {
		hdr->flags |= HFI1TID_ACKS;
		hdr->msn = get_unaligned_be32(packet + at->len);
	}

	parse_fields(packet, at, hdr);
	return !hfi1tid_opcode_is_tid(packet[0]) ||
	       parse_kdeth(packet, at, burst);
}

/*
 * A UDP socket hides the IPv4 ID that the ICRC covers, so hfi1tid ends tell it
 * to each other in bits that are otherwise reserved.
 */
void hfi1tid_wire_set_ip_id(u8 *packet, u32 id)
{
	packet[hfi1tid_opcode_is_tid(packet[0]) ? TID_IP_ID : BTH_PSN] |= id;
}

bool hfi1tid_wire_get_ip_id(const u8 *packet, u32 *id)
{
	*id = packet[hfi1tid_opcode_is_tid(packet[0]) ? TID_IP_ID : BTH_PSN] &
	      BTH_IP_ID;
	return hfi1tid_opcode_is_tid(packet[0]) || packet[4] & BTH_EXTENDED;
}
