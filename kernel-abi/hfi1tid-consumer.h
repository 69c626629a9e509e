/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The program's end of the rings, as far as the provider and the module's
 * kernel verbs have it in common. Each brings its own locks and barriers.
 */
#ifndef HFI1TID_CONSUMER_H
#define HFI1TID_CONSUMER_H

#include "kernel-abi/hfi1tid-abi.h"
#include "kernel-abi/hfi1tid-rings.h"

/* X(opcode, its completion's name in verbs), for the opcodes that both post. */
#define HFI1TID_COMPLETIONS(X)   \
	X(WRITE, RDMA_WRITE)     \
	X(WRITE_IMM, RDMA_WRITE) \
	X(SEND, SEND)            \
	X(SEND_IMM, SEND)        \
	X(SEND_INV, SEND)        \
	X(READ, RDMA_READ)       \
	X(CMP_SWAP, COMP_SWAP)   \
	X(FETCH_ADD, FETCH_ADD)  \
	X(LOCAL_INV, LOCAL_INV)  \
	X(RECV, RECV)            \
	X(RECV_IMM, RECV)        \
	X(RECV_INV, RECV)        \
	X(RECV_WRITE_IMM, RECV_RDMA_WITH_IMM)

static inline int hfi1tid_cqe_has_imm(const struct hfi1tid_cqe *cqe)
{
	return cqe->opcode == HFI1TID_OP_RECV_IMM ||
	       cqe->opcode == HFI1TID_OP_RECV_WRITE_IMM;
}

/* Verbs passes an addend where it passes the value to compare with. */
static inline void hfi1tid_wqe_set_operands(struct hfi1tid_send_wqe *wqe,
					    __u64 compare_add, __u64 swap)
{
	int adds = wqe->opcode == HFI1TID_OP_FETCH_ADD;

	wqe->compare = adds ? 0 : compare_add;
	wqe->swap_add = adds ? compare_add : swap;
}

/* Returns 0, having added nothing, if that would make more than @limit. */
static inline int hfi1tid_wqe_add_inline(struct hfi1tid_send_wqe *wqe,
					 const void *data, __u64 length,
					 __u32 limit)
{
	if (wqe->count > limit || length > limit - wqe->count)
		return 0;

	if (length)
		__builtin_memcpy((__u8 *)wqe->sge + wqe->count, data, length);
	wqe->count += length;
	wqe->flags |= HFI1TID_WQE_INLINE;
	return 1;
}

static inline struct hfi1tid_cqe *hfi1tid_cqe_at(struct hfi1tid_cq_ring *ring,
						 __u32 depth, __u32 index)
{
	return &ring->cqe[index & (depth - 1)];
}

/*
 * Removes a stopped QP's entries from those between @consumer and @end, and
 * returns the new consumer index. The others move towards the newest, since the
 * device may be adding more behind that.
 */
static inline __u32 hfi1tid_cqes_purge(struct hfi1tid_cq_ring *ring,
				       __u32 depth, __u32 consumer, __u32 end,
				       __u64 user_qp)
{
	__u32 removed = 0;

	while (end-- != consumer) {
		struct hfi1tid_cqe *cqe = hfi1tid_cqe_at(ring, depth, end);

		if (cqe->user_qp == user_qp)
			removed++;
		else if (removed)
			__builtin_memcpy(
				hfi1tid_cqe_at(ring, depth, end + removed), cqe,
				__builtin_offsetof(struct hfi1tid_cqe, owner));
	}
	return consumer + removed;
}

#endif
