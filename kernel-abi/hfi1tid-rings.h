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
	HFI1TID_OP_LOCAL_INV,
	HFI1TID_OP_BIND_MW,
	HFI1TID_OP_SEND_INV,
	HFI1TID_OP_REG_MR = 11, /* verbs leaves this value to the driver */
	HFI1TID_OP_ATOMIC_WRITE = 15,
	HFI1TID_NUM_SEND_OPS,

	HFI1TID_OP_RECV = HFI1TID_NUM_SEND_OPS,
	HFI1TID_OP_RECV_IMM,
	HFI1TID_OP_RECV_WRITE_IMM,
	HFI1TID_OP_RECV_INV,
};

/* As in verbs, but for the last, which only the kernel has. */
enum hfi1tid_qp_type {
	HFI1TID_QPT_RC = 2,
	HFI1TID_QPT_UC,
	HFI1TID_QPT_UD,
	HFI1TID_QPT_GSI = 1,
};

#define HFI1TID_OP_BIT(name) (1U << HFI1TID_OP_##name)
#define HFI1TID_UD_OPS (HFI1TID_OP_BIT(SEND) | HFI1TID_OP_BIT(SEND_IMM))
#define HFI1TID_UC_OPS                                                        \
	(HFI1TID_UD_OPS | HFI1TID_OP_BIT(WRITE) | HFI1TID_OP_BIT(WRITE_IMM) | \
	 HFI1TID_OP_BIT(LOCAL_INV) | HFI1TID_OP_BIT(BIND_MW))
#define HFI1TID_RC_OPS                                                      \
	(HFI1TID_UC_OPS | HFI1TID_OP_BIT(READ) | HFI1TID_OP_BIT(CMP_SWAP) | \
	 HFI1TID_OP_BIT(FETCH_ADD) | HFI1TID_OP_BIT(SEND_INV) |             \
	 HFI1TID_OP_BIT(REG_MR) | HFI1TID_OP_BIT(ATOMIC_WRITE))
/* Those that take data from the program, which may therefore be inline. */
#define HFI1TID_MESSAGE_OPS                                                   \
	(HFI1TID_UD_OPS | HFI1TID_OP_BIT(WRITE) | HFI1TID_OP_BIT(WRITE_IMM) | \
	 HFI1TID_OP_BIT(SEND_INV))

static inline __u32 hfi1tid_ops_of(enum hfi1tid_qp_type type)
{
	if (type == HFI1TID_QPT_RC)
		return HFI1TID_RC_OPS;
	return type == HFI1TID_QPT_UC ? HFI1TID_UC_OPS : HFI1TID_UD_OPS;
}

static inline int hfi1tid_op_in(__u32 opcode, __u32 ops)
{
	return opcode < HFI1TID_NUM_SEND_OPS && ops >> opcode & 1;
}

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

/* All that an address handle is: each datagram's WQE carries a copy. */
struct hfi1tid_route {
	__u8 dgid[16];
	__u32 flow_label;
	__u8 sgid_index;
	__u8 hop_limit;
	__u8 traffic_class;
	__u8 sl;
};

/*
 * For BIND_MW and REG_MR, @rkey is the key to be: its upper 24 bits name the
 * window or region. ATOMIC_WRITE has its eight bytes in @swap_add.
 */
struct hfi1tid_send_wqe {
	__aligned_u64 wr_id;
	__u8 opcode;
	__u8 flags;
	__u16 count; /* of SGEs, or of the inline bytes that take their place */
	__u32 dest_qp; /* of a datagram */
	union {
		__be32 imm;
		__u32 invalidate_key;
		__u32 region_key; /* of the MR under a window */
	};
	union {
		__u32 rkey;
		__u32 qkey;
	};
	union {
		struct {
			__aligned_u64 remote_addr;
			__aligned_u64 compare;
			__aligned_u64 swap_add;
		};
		struct {
			__aligned_u64 addr;
			__aligned_u64 length;
			__u32 access;
		} bind;
		struct hfi1tid_route route;
	};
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
	__u32 consumer; /* of an SRQ; other queues learn it from their CQEs */
	__u8 reserved2[HFI1TID_CACHE_LINE - 8];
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
	X(MW_BIND_ERR, 0x06)     \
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
	HFI1TID_CAUSE_KEY_STATE,
};

enum hfi1tid_cqe_flags {
	/* The buffer starts with a GRH, or 20 zeros and an IPv4 header. */
	HFI1TID_CQE_GRH = 1 << 0,
	HFI1TID_CQE_IPV4 = 1 << 1,
};

#define HFI1TID_GRH_LEN 40

struct hfi1tid_cqe {
	__aligned_u64 wr_id;
	__aligned_u64 user_qp;
	__aligned_u64 timestamp; /* if the CQ was made to have them */
	__u32 wqe_index; /* this WQE and all before it may be reused; not of an SRQ */
	__u32 byte_len;
	union {
		__be32 imm;
		__u32 invalidated_key;
	};
	__u32 qp_num;
	__u32 src_qp;
	__u8 opcode;
	__u8 syndrome;
	__u8 vendor_code;
	__u8 flags;
	__u8 reserved[15];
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
