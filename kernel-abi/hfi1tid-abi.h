/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The device's identity and limits, and its part of each uverbs command. */
#ifndef HFI1TID_ABI_H
#define HFI1TID_ABI_H

#include <linux/types.h>

#define HFI1TID_ABI_VERSION 2
#define HFI1TID_DRIVER_ID 0x7d1d

/* A locally administered OUI, so that no maker's quirks are applied to us. */
#define HFI1TID_VENDOR_ID 0x027d1d
#define HFI1TID_PART_ID 0x7d1d

enum {
	HFI1TID_MAX_PD = 1 << 16,
	HFI1TID_MAX_MR = 1 << 16, /* together with memory windows */
	HFI1TID_MAX_CQ = 1 << 15,
	HFI1TID_MAX_CQE = 1 << 20,
	HFI1TID_MAX_QP = 1 << 14,
	HFI1TID_MAX_QP_WR = 1 << 15,
	HFI1TID_MAX_SRQ = 1 << 14,
	HFI1TID_MAX_SRQ_WR = 1 << 15,
	HFI1TID_MAX_AH = 1 << 20,
	HFI1TID_MAX_MCAST_GROUPS = 256,
	HFI1TID_MAX_MCAST_MEMBERS = 64,
	HFI1TID_MAX_SGE = 16,
	HFI1TID_MAX_INLINE = 512,
	HFI1TID_MAX_RD_ATOMIC = 32,
	HFI1TID_GID_TABLE_LEN = 32,
	/* Shorter QP timeouts are raised to this exponent: 16.8 ms. */
	HFI1TID_MIN_TIMEOUT = 12,
};

#define HFI1TID_PSN_MASK 0xffffffU
#define HFI1TID_QPN_MASK 0xffffffU
#define HFI1TID_GSI_QPN 1U
#define HFI1TID_MULTICAST_QPN 0xffffffU
#define HFI1TID_MAX_MSG_SIZE 0x80000000U
#define HFI1TID_MAX_MR_SIZE (1ULL << 46)
/* Timestamps are the nanoseconds of CLOCK_MONOTONIC. */
#define HFI1TID_CLOCK_KHZ 1000000

/*
 * A device that lives in the caller's process gives the addresses of these
 * functions, and the provider calls them in place of the kernel. The module
 * leaves all three zero.
 */
struct hfi1tid_context_resp {
	/* void (__u64 qp_cookie): the doorbell. */
	__aligned_u64 doorbell_fn;
	/* void (__u64 cq_cookie): a poll found nothing. */
	__aligned_u64 idle_poll_fn;
	/* void (__u64 cq_cookie): the CQ is being armed. */
	__aligned_u64 arm_fn;
};

struct hfi1tid_mapping {
	/* For mmap() on the command fd; from an in-process device, an address. */
	__aligned_u64 offset;
	__aligned_u64 size;
};

struct hfi1tid_create_cq_resp {
	struct hfi1tid_mapping ring;
	__aligned_u64 cookie;
};

/*
 * The program must neither poll nor arm meanwhile. The new ring has the old
 * one's entries at the same indexes, its consumer index and its arm word.
 */
struct hfi1tid_resize_cq_resp {
	struct hfi1tid_mapping ring;
};

struct hfi1tid_create_qp_cmd {
	/* Comes back in every CQE of this QP. */
	__aligned_u64 user_qp;
};

struct hfi1tid_queue_layout {
	__u32 offset; /* of WQE 0, from the start of the mapping */
	__u32 depth; /* a power of two */
	__u32 stride;
	__u32 reserved;
};

struct hfi1tid_create_qp_resp {
	struct hfi1tid_mapping rings;
	struct hfi1tid_queue_layout sq;
	struct hfi1tid_queue_layout rq;
	__aligned_u64 cookie;
};

/* The mapping starts with a struct hfi1tid_queue_ctrl. */
struct hfi1tid_create_srq_resp {
	struct hfi1tid_mapping ring;
	struct hfi1tid_queue_layout layout;
};

enum hfi1tid_modify_qp_flags {
	/* Fail with ENXIO unless the destination QP is on this device. */
	HFI1TID_MODIFY_LOCAL_ONLY = 1 << 0,
};

struct hfi1tid_modify_qp_cmd {
	__u32 flags;
	__u32 reserved;
};

#endif
