// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Building send WQEs. ibv_post_send() and ibv_wr_*() use the same steps, each of
 * which does nothing once one has failed.
 */
#include <inttypes.h>
#include <string.h>

#include "wq.h"

#define WQE_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED)

#define SAME(ours, verbs) static_assert((int)(ours) == (int)(verbs), #ours)
SAME(HFI1TID_OP_WRITE, IBV_WR_RDMA_WRITE);
SAME(HFI1TID_OP_WRITE_IMM, IBV_WR_RDMA_WRITE_WITH_IMM);
SAME(HFI1TID_OP_SEND, IBV_WR_SEND);
SAME(HFI1TID_OP_SEND_IMM, IBV_WR_SEND_WITH_IMM);
SAME(HFI1TID_OP_READ, IBV_WR_RDMA_READ);
SAME(HFI1TID_OP_CMP_SWAP, IBV_WR_ATOMIC_CMP_AND_SWP);
SAME(HFI1TID_OP_FETCH_ADD, IBV_WR_ATOMIC_FETCH_AND_ADD);
SAME(HFI1TID_OP_LOCAL_INV, IBV_WR_LOCAL_INV);
SAME(HFI1TID_OP_BIND_MW, IBV_WR_BIND_MW);
SAME(HFI1TID_OP_SEND_INV, IBV_WR_SEND_WITH_INV);
SAME(HFI1TID_OP_ATOMIC_WRITE, IBV_WR_ATOMIC_WRITE);
SAME(HFI1TID_WQE_FENCE, IBV_SEND_FENCE);
SAME(HFI1TID_WQE_SIGNALED, IBV_SEND_SIGNALED);
SAME(HFI1TID_WQE_SOLICITED, IBV_SEND_SOLICITED);

#define KEY_TAG 0xffU /* the part of a window's key that the program picks */

/* Records the error, unless the batch has one already. */
#define fail_wr(qp, format, ...)                                               \
	((qp)->wr_error = (qp)->wr_error ?:                                    \
				  hfi1tid_refuse((qp)->vqp.qp.context, EINVAL, \
						 format, ##__VA_ARGS__))

static void lock_sq(struct hfi1tid_qp *qp)
{
	enum ibv_qp_state state = qp->vqp.qp.state;

	hfi1tid_spin_lock(&qp->sq.lock);
	qp->wqe = NULL;
	qp->wr_error = 0;
	if (state < IBV_QPS_RTS)
		fail_wr(qp, "qp_state is %d, not yet RTS (%d)", state,
			IBV_QPS_RTS);
}

/* Returns the WQE, empty but for its id, opcode and flags; or NULL. */
static inline struct hfi1tid_send_wqe *begin(struct hfi1tid_qp *qp,
					     uint32_t opcode, uint64_t wr_id,
					     unsigned int flags)
{
	if (!hfi1tid_op_in(opcode, qp->ops))
		fail_wr(qp,
			"opcode is %u, not among the bits of %#x, which this type of QP takes",
			opcode, qp->ops);
	if (qp->wr_error)
		return NULL;

	qp->wqe = wq_next(&qp->sq);
	if (!qp->wqe) {
		qp->wr_error = wq_refuse_full(qp->vqp.qp.context, &qp->sq);
		return NULL;
	}

	*qp->wqe = (struct hfi1tid_send_wqe){
		.wr_id = wr_id,
		.opcode = opcode,
		.flags = flags & WQE_FLAGS,
	};
	return qp->wqe;
}

static bool has_request(struct hfi1tid_qp *qp)
{
	if (!qp->wqe)
		fail_wr(qp, "data or an address comes before any request");
	return !qp->wr_error;
}

static void set_remote(struct hfi1tid_send_wqe *wqe, uint32_t rkey,
		       uint64_t addr)
{
	wqe->rkey = rkey;
	wqe->remote_addr = addr;
}

static void set_destination(struct hfi1tid_qp *qp, struct ibv_ah *ah,
			    uint32_t qpn, uint32_t qkey)
{
	if (!ah || qp->vqp.qp.qp_type != IBV_QPT_UD)
		fail_wr(qp,
			"ah is %p and qp_type is %d; a UD QP, and no other, takes an AH",
			ah, qp->vqp.qp.qp_type);
	if (!has_request(qp))
		return;

	qp->wqe->route = to_ah(ah)->route;
	qp->wqe->dest_qp = qpn & HFI1TID_QPN_MASK;
	qp->wqe->qkey = qkey;
}

/* Each type of window has a verb of its own, for which the caller gives @type. */
static void set_binding(struct hfi1tid_qp *qp, const struct ibv_mw *mw,
			enum ibv_mw_type type, uint32_t rkey,
			const struct ibv_mw_bind_info *info)
{
	struct hfi1tid_send_wqe *wqe = qp->wqe;

	if (!mw || mw->type != type)
		fail_wr(qp, "mw %p is not a window of type %d", mw, type);
	if (!info->mr && info->length)
		fail_wr(qp,
			"length is %" PRIu64 ", but must be 0 without an MR",
			info->length);
	if (!has_request(qp))
		return;

	wqe->rkey = (mw->rkey & ~KEY_TAG) | (rkey & KEY_TAG);
	wqe->region_key = info->mr ? info->mr->lkey : 0;
	wqe->bind.addr = info->addr;
	wqe->bind.length = info->length;
	wqe->bind.access = info->mw_access_flags;
}

static inline void set_sges(struct hfi1tid_qp *qp, const struct ibv_sge *sges,
			    size_t count)
{
	if (has_request(qp))
		qp->wr_error =
			wq_check_sges(qp->vqp.qp.context, &qp->sq, count);
	if (qp->wr_error)
		return;

	qp->wqe->count = count;
	copy_sges(qp->wqe->sge, sges, count);
}

static void add_inline(struct hfi1tid_qp *qp, const void *data, size_t length)
{
	struct hfi1tid_send_wqe *wqe = qp->wqe;

	if (!has_request(qp))
		return;
	if (!hfi1tid_op_in(wqe->opcode, HFI1TID_MESSAGE_OPS))
		fail_wr(qp,
			"opcode is %u, but only SEND and WRITE can be inline",
			wqe->opcode);
	else if (!hfi1tid_wqe_add_inline(wqe, data, length, qp->max_inline))
		fail_wr(qp,
			"the inline length is %zu, above max_inline_data of %u",
			wqe->count + length, qp->max_inline);
}

static void set_data(struct hfi1tid_qp *qp, const struct ibv_send_wr *wr)
{
	int i;

	/* Verbs gives the inline flag no meaning for READs and atomics. */
	if (!(wr->send_flags & IBV_SEND_INLINE) ||
	    !hfi1tid_op_in(wr->opcode, HFI1TID_MESSAGE_OPS) ||
	    wr->num_sge < 0) {
		set_sges(qp, wr->sg_list, wr->num_sge);
		return;
	}
	for (i = 0; i < wr->num_sge; i++)
		add_inline(qp, (void *)(uintptr_t)wr->sg_list[i].addr,
			   wr->sg_list[i].length);
}

/* struct ibv_send_wr has no field for the value. */
static void set_atomic_write(struct hfi1tid_qp *qp,
			     const struct ibv_send_wr *wr)
{
	struct hfi1tid_send_wqe *wqe = qp->wqe;

	if (!(wr->send_flags & IBV_SEND_INLINE) || wr->num_sge != 1 ||
	    wr->sg_list->length != sizeof(wqe->swap_add)) {
		fail_wr(qp,
			"num_sge is %d and send_flags are %#x; an ATOMIC WRITE takes one inline SGE of 8 bytes",
			wr->num_sge, wr->send_flags);
		return;
	}

	set_remote(wqe, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
	memcpy(&wqe->swap_add, (void *)(uintptr_t)wr->sg_list->addr,
	       sizeof(wqe->swap_add));
}

static void build_send(struct hfi1tid_qp *qp, const struct ibv_send_wr *wr)
{
	struct hfi1tid_send_wqe *wqe =
		begin(qp, wr->opcode, wr->wr_id, wr->send_flags);

	if (!wqe)
		return;

	switch (wr->opcode) {
	case IBV_WR_LOCAL_INV:
		wqe->invalidate_key = wr->invalidate_rkey;
		return;
	case IBV_WR_BIND_MW:
		set_binding(qp, wr->bind_mw.mw, IBV_MW_TYPE_2, wr->bind_mw.rkey,
			    &wr->bind_mw.bind_info);
		return;
	case IBV_WR_ATOMIC_WRITE:
		set_atomic_write(qp, wr);
		return;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		set_remote(wqe, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr);
		hfi1tid_wqe_set_operands(wqe, wr->wr.atomic.compare_add,
					 wr->wr.atomic.swap);
		break;
	default:
		/* In both structures, a key to invalidate shares this place. */
		wqe->imm = wr->imm_data;
		if (qp->vqp.qp.qp_type == IBV_QPT_UD)
			set_destination(qp, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
					wr->wr.ud.remote_qkey);
		else
			set_remote(wqe, wr->wr.rdma.rkey,
				   wr->wr.rdma.remote_addr);
	}
	set_data(qp, wr);
}

int hfi1tid_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *wr,
		      struct ibv_send_wr **bad_wr)
{
	struct hfi1tid_qp *qp = to_qp(ibqp);
	struct ibv_send_wr *first = wr;
	int err, doorbell_err;

	lock_sq(qp);
	for (; wr; wr = wr->next) {
		uint32_t head = qp->sq.head;

		build_send(qp, wr);
		if (qp->wr_error) {
			qp->sq.head = head;
			break;
		}
	}

	err = qp->wr_error;
	doorbell_err = publish_and_unlock(qp, &qp->sq);
	if (err || doorbell_err)
		*bad_wr = doorbell_err ? first : wr;
	return doorbell_err ?: err;
}

static void discard_and_unlock(struct hfi1tid_qp *qp)
{
	qp->sq.head = qp->sq.published;
	hfi1tid_spin_unlock(&qp->sq.lock);
}

/* Posts all that has been built, or nothing. */
static int complete_and_unlock(struct hfi1tid_qp *qp)
{
	int err = qp->wr_error;

	if (!err)
		return publish_and_unlock(qp, &qp->sq);

	discard_and_unlock(qp);
	return err;
}

int hfi1tid_bind_mw(struct ibv_qp *ibqp, struct ibv_mw *mw,
		    struct ibv_mw_bind *bind)
{
	uint32_t rkey = ibv_inc_rkey(mw->rkey);
	struct hfi1tid_qp *qp = to_qp(ibqp);
	int err;

	lock_sq(qp);
	if (begin(qp, HFI1TID_OP_BIND_MW, bind->wr_id, bind->send_flags))
		set_binding(qp, mw, IBV_MW_TYPE_1, rkey, &bind->bind_info);

	err = complete_and_unlock(qp);
	if (!err)
		mw->rkey = rkey;
	return err;
}

static struct hfi1tid_qp *from_ex(struct ibv_qp_ex *qp_ex)
{
	return to_qp(&qp_ex->qp_base);
}

static struct hfi1tid_send_wqe *wr_begin(struct ibv_qp_ex *qp_ex,
					 enum hfi1tid_opcode opcode)
{
	return begin(from_ex(qp_ex), opcode, qp_ex->wr_id, qp_ex->wr_flags);
}

static void wr_send(struct ibv_qp_ex *qp_ex)
{
	wr_begin(qp_ex, HFI1TID_OP_SEND);
}

static void wr_send_imm(struct ibv_qp_ex *qp_ex, __be32 imm)
{
	struct hfi1tid_send_wqe *wqe = wr_begin(qp_ex, HFI1TID_OP_SEND_IMM);

	if (wqe)
		wqe->imm = imm;
}

static void wr_send_inv(struct ibv_qp_ex *qp_ex, uint32_t rkey)
{
	struct hfi1tid_send_wqe *wqe = wr_begin(qp_ex, HFI1TID_OP_SEND_INV);

	if (wqe)
		wqe->invalidate_key = rkey;
}

static void wr_local_inv(struct ibv_qp_ex *qp_ex, uint32_t rkey)
{
	struct hfi1tid_send_wqe *wqe = wr_begin(qp_ex, HFI1TID_OP_LOCAL_INV);

	if (wqe)
		wqe->invalidate_key = rkey;
}

static void wr_rdma_write(struct ibv_qp_ex *qp_ex, uint32_t rkey, uint64_t addr)
{
	struct hfi1tid_send_wqe *wqe = wr_begin(qp_ex, HFI1TID_OP_WRITE);

	if (wqe)
		set_remote(wqe, rkey, addr);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *qp_ex, uint32_t rkey,
			      uint64_t addr, __be32 imm)
{
	struct hfi1tid_send_wqe *wqe = wr_begin(qp_ex, HFI1TID_OP_WRITE_IMM);

	if (!wqe)
		return;

	set_remote(wqe, rkey, addr);
	wqe->imm = imm;
}

static void wr_rdma_read(struct ibv_qp_ex *qp_ex, uint32_t rkey, uint64_t addr)
{
	struct hfi1tid_send_wqe *wqe = wr_begin(qp_ex, HFI1TID_OP_READ);

	if (wqe)
		set_remote(wqe, rkey, addr);
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *qp_ex, uint32_t rkey,
			      uint64_t addr, uint64_t compare, uint64_t swap)
{
	struct hfi1tid_send_wqe *wqe = wr_begin(qp_ex, HFI1TID_OP_CMP_SWAP);

	if (!wqe)
		return;

	set_remote(wqe, rkey, addr);
	wqe->compare = compare;
	wqe->swap_add = swap;
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *qp_ex, uint32_t rkey,
				uint64_t addr, uint64_t add)
{
	struct hfi1tid_send_wqe *wqe = wr_begin(qp_ex, HFI1TID_OP_FETCH_ADD);

	if (!wqe)
		return;

	set_remote(wqe, rkey, addr);
	wqe->swap_add = add;
}

static void wr_atomic_write(struct ibv_qp_ex *qp_ex, uint32_t rkey,
			    uint64_t addr, const void *value)
{
	struct hfi1tid_send_wqe *wqe = wr_begin(qp_ex, HFI1TID_OP_ATOMIC_WRITE);

	if (!wqe)
		return;

	set_remote(wqe, rkey, addr);
	memcpy(&wqe->swap_add, value, sizeof(wqe->swap_add));
}

static void wr_bind_mw(struct ibv_qp_ex *qp_ex, struct ibv_mw *mw,
		       uint32_t rkey, const struct ibv_mw_bind_info *info)
{
	if (wr_begin(qp_ex, HFI1TID_OP_BIND_MW))
		set_binding(from_ex(qp_ex), mw, IBV_MW_TYPE_2, rkey, info);
}

static void wr_set_ud_addr(struct ibv_qp_ex *qp_ex, struct ibv_ah *ah,
			   uint32_t qpn, uint32_t qkey)
{
	set_destination(from_ex(qp_ex), ah, qpn, qkey);
}

static void wr_set_sge(struct ibv_qp_ex *qp_ex, uint32_t lkey, uint64_t addr,
		       uint32_t length)
{
	set_sges(from_ex(qp_ex), &(struct ibv_sge){ addr, length, lkey }, 1);
}

static void wr_set_sge_list(struct ibv_qp_ex *qp_ex, size_t count,
			    const struct ibv_sge *sges)
{
	set_sges(from_ex(qp_ex), sges, count);
}

static void wr_set_inline_data(struct ibv_qp_ex *qp_ex, void *addr,
			       size_t length)
{
	add_inline(from_ex(qp_ex), addr, length);
}

static void wr_set_inline_data_list(struct ibv_qp_ex *qp_ex, size_t count,
				    const struct ibv_data_buf *buffers)
{
	size_t i;

	for (i = 0; i < count; i++)
		add_inline(from_ex(qp_ex), buffers[i].addr, buffers[i].length);
}

static void wr_start(struct ibv_qp_ex *qp_ex)
{
	lock_sq(from_ex(qp_ex));
}

static void wr_abort(struct ibv_qp_ex *qp_ex)
{
	discard_and_unlock(from_ex(qp_ex));
}

static int wr_complete(struct ibv_qp_ex *qp_ex)
{
	return complete_and_unlock(from_ex(qp_ex));
}

void hfi1tid_set_wr_ops(struct ibv_qp_ex *qp_ex)
{
	qp_ex->wr_send = wr_send;
	qp_ex->wr_send_imm = wr_send_imm;
	qp_ex->wr_rdma_write = wr_rdma_write;
	qp_ex->wr_rdma_write_imm = wr_rdma_write_imm;
	qp_ex->wr_rdma_read = wr_rdma_read;
	qp_ex->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
	qp_ex->wr_atomic_fetch_add = wr_atomic_fetch_add;
	qp_ex->wr_atomic_write = wr_atomic_write;
	qp_ex->wr_send_inv = wr_send_inv;
	qp_ex->wr_local_inv = wr_local_inv;
	qp_ex->wr_bind_mw = wr_bind_mw;
	qp_ex->wr_set_ud_addr = wr_set_ud_addr;
	qp_ex->wr_set_sge = wr_set_sge;
	qp_ex->wr_set_sge_list = wr_set_sge_list;
	qp_ex->wr_set_inline_data = wr_set_inline_data;
	qp_ex->wr_set_inline_data_list = wr_set_inline_data_list;
	qp_ex->wr_start = wr_start;
	qp_ex->wr_abort = wr_abort;
	qp_ex->wr_complete = wr_complete;
}
