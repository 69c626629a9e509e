/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The memory that a program shares with the device: work queues and
 * completion queues. Indexes run freely and are masked on use.
 */
#ifndef HFI1TID_RINGS_H
#define HFI1TID_RINGS_H

#include <linux/types.h>

#define HFI1TID_CACHE_LINE 64

/* The work request opcodes have the values that verbs gives them. */
enum hfi1tid_opcode {
	HFI1TID_OP_WRITE,
	HFI1TID_OP_WRITE_IMM,
	HFI1TID_OP_SEND,
	HFI1TID_OP_SEND_IMM,
	HFI1TID_OP_READ,
	HFI1TID_OP_CMP_SWAP,
	HFI1TID_OP_FETCH_ADD,
	HFI1TID_NUM_SEND_OPS,

	HFI1TID_OP_RECV = 0x10,
	HFI1TID_OP_RECV_IMM,
	HFI1TID_OP_RECV_WRITE_IMM,
};

/* As in verbs. */
enum hfi1tid_wqe_flags {
	HFI1TID_WQE_FENCE = 1 << 0,
	HFI1TID_WQE_SIGNALED = 1 << 1,
	HFI1TID_WQE_SOLICITED = 1 << 2,
	HFI1TID_WQE_INLINE = 1 << 3,
};

struct hfi1tid_sge {
	__aligned_u64 addr;
	__u32 length;
	__u32 key;
};

struct hfi1tid_send_wqe {
	__aligned_u64 wr_id;
	__u8 opcode;
	__u8 flags;
	__u16 reserved;
	__u32 count; /* of SGEs, or of the inline bytes that take their place */
	__be32 imm;
	__u32 rkey;
	__aligned_u64 remote_addr;
	__aligned_u64 compare;
	__aligned_u64 swap_add;
	struct hfi1tid_sge sge[];
};

struct hfi1tid_recv_wqe {
	__aligned_u64 wr_id;
	__u32 count;
	__u32 reserved;
	struct hfi1tid_sge sge[];
};

/*
 * The program stores @producer and then loads @doorbell; the device stores
 * @doorbell and then loads @producer; each with a full barrier between. So
 * either the doorbell is rung or the device sees the new work by itself.
 */
struct hfi1tid_queue_ctrl {
	__u32 producer;
	__u8 reserved1[HFI1TID_CACHE_LINE - 4];
	__u32 doorbell;
	__u8 reserved2[HFI1TID_CACHE_LINE - 4];
};

struct hfi1tid_qp_ctrl {
	struct hfi1tid_queue_ctrl sq;
	struct hfi1tid_queue_ctrl rq;
	/* Why the device refused the last modification, as text. */
	char refusal[2 * HFI1TID_CACHE_LINE];
};

/* Each syndrome's name is that of its verbs completion status. */
#define HFI1TID_SYNDROMES(X)     \
	X(SUCCESS, 0x00)         \
	X(LOC_LEN_ERR, 0x01)     \
	X(LOC_QP_OP_ERR, 0x02)   \
	X(LOC_PROT_ERR, 0x04)    \
	X(WR_FLUSH_ERR, 0x05)    \
	X(BAD_RESP_ERR, 0x10)    \
	X(LOC_ACCESS_ERR, 0x11)  \
	X(REM_INV_REQ_ERR, 0x12) \
	X(REM_ACCESS_ERR, 0x13)  \
	X(REM_OP_ERR, 0x14)      \
	X(RETRY_EXC_ERR, 0x15)   \
	X(RNR_RETRY_EXC_ERR, 0x16)

#define HFI1TID_SYNDROME_ENUM(name, value) HFI1TID_##name = (value),
enum hfi1tid_syndrome {
	HFI1TID_SYNDROMES(HFI1TID_SYNDROME_ENUM)
};

/* The vendor code: what the device saw, where a syndrome has several causes. */
enum hfi1tid_cause {
	HFI1TID_CAUSE_NONE,
	HFI1TID_CAUSE_KEY,
	HFI1TID_CAUSE_PD,
	HFI1TID_CAUSE_RIGHTS,
	HFI1TID_CAUSE_BOUNDS,
	HFI1TID_CAUSE_UNMAPPED,
	HFI1TID_CAUSE_BAD_WQE,
	HFI1TID_CAUSE_LENGTH,
	HFI1TID_CAUSE_NO_RD_ATOMIC,
	HFI1TID_CAUSE_NAK,
	HFI1TID_CAUSE_TIMEOUT,
	HFI1TID_CAUSE_BAD_PACKET,
};

struct hfi1tid_cqe {
	__aligned_u64 wr_id;
	__aligned_u64 user_qp;
	__u32 wqe_index; /* this WQE and all before it may be reused */
	__u32 byte_len;
	__be32 imm;
	__u32 qp_num;
	__u32 src_qp;
	__u8 opcode;
	__u8 syndrome;
	__u8 vendor_code;
	__u8 reserved[24];
	/* Written last: hfi1tid_cqe_owner() hands the entry to the program. */
	__u8 owner;
};

enum hfi1tid_cq_arm {
	HFI1TID_ARM_SOLICITED = 1 << 0,
	HFI1TID_ARM_ANY = 1 << 1,
};

struct hfi1tid_cq_ring {
	__u32 consumer;
	__u8 reserved1[HFI1TID_CACHE_LINE - 4];
	/* The program sets bits; the device clears all as it raises an event. */
	__u32 arm;
	__u8 reserved2[HFI1TID_CACHE_LINE - 4];
	struct hfi1tid_cqe cqe[];
};

/*
 * The mark alternates by lap, so the program never writes an entry back. It is
 * never 0, which is what the ring of a removed device may read as.
 */
static inline __u8 hfi1tid_cqe_owner(__u32 index, __u32 depth)
{
	return index & depth ? 2 : 1;
}

#endif
