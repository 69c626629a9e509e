// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Building WQEs. ibv_post_send() and ibv_wr_*() use the same steps, each of
 * which does nothing once one has failed.
 */
#include <string.h>

#include "hfi1tid.h"

#define WQE_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED)

#define SAME(ours, verbs) static_assert((int)(ours) == (int)(verbs), #ours)
SAME(HFI1TID_OP_WRITE, IBV_WR_RDMA_WRITE);
SAME(HFI1TID_OP_WRITE_IMM, IBV_WR_RDMA_WRITE_WITH_IMM);
SAME(HFI1TID_OP_SEND, IBV_WR_SEND);
SAME(HFI1TID_OP_SEND_IMM, IBV_WR_SEND_WITH_IMM);
SAME(HFI1TID_OP_READ, IBV_WR_RDMA_READ);
SAME(HFI1TID_OP_CMP_SWAP, IBV_WR_ATOMIC_CMP_AND_SWP);
SAME(HFI1TID_OP_FETCH_ADD, IBV_WR_ATOMIC_FETCH_AND_ADD);
SAME(HFI1TID_WQE_FENCE, IBV_SEND_FENCE);
SAME(HFI1TID_WQE_SIGNALED, IBV_SEND_SIGNALED);
SAME(HFI1TID_WQE_SOLICITED, IBV_SEND_SOLICITED);

#define refuse_wr(qp, err, ...) \
	hfi1tid_refuse((qp)->vqp.qp.context, err, __VA_ARGS__)

static void *next_wqe(struct hfi1tid_wq *wq)
{
	uint32_t tail = atomic_load_explicit(&wq->tail, memory_order_acquire);

	if (wq->head - tail >= wq->max_wr)
		return NULL;
	return wq->wqes + (size_t)(wq->head++ & wq->mask) * wq->stride;
}

static int ring_doorbell(struct hfi1tid_qp *qp)
{
	hfi1tid_hook doorbell = to_context(qp->vqp.qp.context)->doorbell;
	struct ibv_send_wr *none;

	if (!doorbell)
		return ibv_cmd_post_send(&qp->vqp.qp, NULL, &none);

	doorbell(qp->dev.cookie);
	return 0;
}

/* Only the doorbell of a device that has been removed can fail. */
static int publish_and_unlock(struct hfi1tid_qp *qp, struct hfi1tid_wq *wq)
{
	bool ring = false;

	if (wq->published != wq->head) {
		wq->published = wq->head;
		/* See struct hfi1tid_queue_ctrl for the order of these two. */
		atomic_store(shared_word(wq->ctrl->producer), wq->head);
		ring = atomic_load(shared_word(wq->ctrl->doorbell));
	}
	pthread_spin_unlock(&wq->lock);
	return ring ? ring_doorbell(qp) : 0;
}

static void copy_sges(struct hfi1tid_sge *to, const struct ibv_sge *from,
		      size_t count)
{
	while (count--)
		to[count] = (struct hfi1tid_sge){ from[count].addr,
						  from[count].length,
						  from[count].lkey };
}

static int check_sge_count(struct hfi1tid_qp *qp, const struct hfi1tid_wq *wq,
			   size_t count)
{
	if (count <= wq->max_sge)
		return 0;
	return refuse_wr(qp, EINVAL, "num_sge is %zd, not within 0 to %u",
			 (ssize_t)count, wq->max_sge);
}

static void lock_sq(struct hfi1tid_qp *qp)
{
	enum ibv_qp_state state = qp->vqp.qp.state;

	pthread_spin_lock(&qp->sq.lock);
	qp->wqe = NULL;
	qp->wr_error = 0;
	if (state < IBV_QPS_RTS)
		qp->wr_error =
			refuse_wr(qp, EINVAL, "the QP is not yet in RTS");
}

static void begin(struct hfi1tid_qp *qp, struct hfi1tid_send_wqe header,
		  uint64_t wr_id, unsigned int flags)
{
	if (qp->wr_error)
		return;

	qp->wqe = next_wqe(&qp->sq);
	if (!qp->wqe) {
		qp->wr_error = ENOMEM;
		return;
	}

	header.wr_id = wr_id;
	header.flags = flags & WQE_FLAGS;
	*qp->wqe = header;
}

static bool can_set_data(struct hfi1tid_qp *qp)
{
	if (!qp->wr_error && !qp->wqe)
		qp->wr_error = refuse_wr(qp, EINVAL, "data without a request");
	return !qp->wr_error;
}

static void set_sges(struct hfi1tid_qp *qp, const struct ibv_sge *sges,
		     size_t count)
{
	if (can_set_data(qp))
		qp->wr_error = check_sge_count(qp, &qp->sq, count);
	if (qp->wr_error)
		return;

	qp->wqe->count = count;
	copy_sges(qp->wqe->sge, sges, count);
}

static void add_inline(struct hfi1tid_qp *qp, const void *data, size_t length)
{
	struct hfi1tid_send_wqe *wqe = qp->wqe;

	if (!can_set_data(qp))
		return;
	if (wqe->opcode >= HFI1TID_OP_READ) {
		qp->wr_error = refuse_wr(qp, EINVAL,
					 "only SEND and WRITE can be inline");
		return;
	}
	if (wqe->count > qp->max_inline ||
	    length > qp->max_inline - wqe->count) {
		qp->wr_error = refuse_wr(qp, EINVAL,
					 "inline data is above the limit of %u",
					 qp->max_inline);
		return;
	}

	if (length)
		memcpy((uint8_t *)wqe->sge + wqe->count, data, length);
	wqe->count += length;
	wqe->flags |= HFI1TID_WQE_INLINE;
}

static struct hfi1tid_send_wqe header_of(const struct ibv_send_wr *wr)
{
	struct hfi1tid_send_wqe header = { .opcode = wr->opcode };

	if (wr->opcode < IBV_WR_ATOMIC_CMP_AND_SWP) {
		header.imm = wr->imm_data;
		header.rkey = wr->wr.rdma.rkey;
		header.remote_addr = wr->wr.rdma.remote_addr;
		return header;
	}

	header.rkey = wr->wr.atomic.rkey;
	header.remote_addr = wr->wr.atomic.remote_addr;
	if (wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		header.swap_add = wr->wr.atomic.compare_add;
	} else {
		header.compare = wr->wr.atomic.compare_add;
		header.swap_add = wr->wr.atomic.swap;
	}
	return header;
}

static void build_send(struct hfi1tid_qp *qp, const struct ibv_send_wr *wr)
{
	int i;

	if ((unsigned int)wr->opcode >= HFI1TID_NUM_SEND_OPS)
		qp->wr_error = refuse_wr(
			qp, EINVAL, "opcode %d is not supported", wr->opcode);
	begin(qp, header_of(wr), wr->wr_id, wr->send_flags);

	/* Verbs gives the inline flag no meaning for READs and atomics. */
	if (!(wr->send_flags & IBV_SEND_INLINE) ||
	    wr->opcode >= IBV_WR_RDMA_READ || wr->num_sge < 0) {
		set_sges(qp, wr->sg_list, wr->num_sge);
		return;
	}
	for (i = 0; i < wr->num_sge; i++)
		add_inline(qp, (void *)(uintptr_t)wr->sg_list[i].addr,
			   wr->sg_list[i].length);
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

static int build_recv(struct hfi1tid_qp *qp, const struct ibv_recv_wr *wr)
{
	int err = check_sge_count(qp, &qp->rq, wr->num_sge);
	struct hfi1tid_recv_wqe *wqe;

	if (err)
		return err;
	if (qp->vqp.qp.state == IBV_QPS_RESET)
		return refuse_wr(qp, EINVAL, "the QP is in RESET");

	wqe = next_wqe(&qp->rq);
	if (!wqe)
		return ENOMEM;

	wqe->wr_id = wr->wr_id;
	wqe->count = wr->num_sge;
	copy_sges(wqe->sge, wr->sg_list, wr->num_sge);
	return 0;
}

int hfi1tid_post_recv(struct ibv_qp *ibqp, struct ibv_recv_wr *wr,
		      struct ibv_recv_wr **bad_wr)
{
	struct hfi1tid_qp *qp = to_qp(ibqp);
	struct ibv_recv_wr *first = wr;
	int err = 0, doorbell_err;

	pthread_spin_lock(&qp->rq.lock);
	for (; wr; wr = wr->next) {
		err = build_recv(qp, wr);
		if (err)
			break;
	}

	doorbell_err = publish_and_unlock(qp, &qp->rq);
	if (err || doorbell_err)
		*bad_wr = doorbell_err ? first : wr;
	return doorbell_err ?: err;
}

static struct hfi1tid_qp *from_ex(struct ibv_qp_ex *qp_ex)
{
	return to_qp(&qp_ex->qp_base);
}

#define wr_begin(qp_ex, op, ...)                                    \
	begin(from_ex(qp_ex),                                       \
	      (struct hfi1tid_send_wqe){ .opcode = HFI1TID_OP_##op, \
					 __VA_ARGS__ },             \
	      (qp_ex)->wr_id, (qp_ex)->wr_flags)

static void wr_send(struct ibv_qp_ex *qp_ex)
{
	wr_begin(qp_ex, SEND);
}

static void wr_send_imm(struct ibv_qp_ex *qp_ex, __be32 imm)
{
	wr_begin(qp_ex, SEND_IMM, .imm = imm);
}

static void wr_rdma_write(struct ibv_qp_ex *qp_ex, uint32_t rkey, uint64_t addr)
{
	wr_begin(qp_ex, WRITE, .rkey = rkey, .remote_addr = addr);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *qp_ex, uint32_t rkey,
			      uint64_t addr, __be32 imm)
{
	wr_begin(qp_ex, WRITE_IMM, .rkey = rkey, .remote_addr = addr,
		 .imm = imm);
}

static void wr_rdma_read(struct ibv_qp_ex *qp_ex, uint32_t rkey, uint64_t addr)
{
	wr_begin(qp_ex, READ, .rkey = rkey, .remote_addr = addr);
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *qp_ex, uint32_t rkey,
			      uint64_t addr, uint64_t compare, uint64_t swap)
{
	wr_begin(qp_ex, CMP_SWAP, .rkey = rkey, .remote_addr = addr,
		 .compare = compare, .swap_add = swap);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *qp_ex, uint32_t rkey,
				uint64_t addr, uint64_t add)
{
	wr_begin(qp_ex, FETCH_ADD, .rkey = rkey, .remote_addr = addr,
		 .swap_add = add);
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
	struct hfi1tid_wq *sq = &from_ex(qp_ex)->sq;

	sq->head = sq->published;
	pthread_spin_unlock(&sq->lock);
}

static int wr_complete(struct ibv_qp_ex *qp_ex)
{
	struct hfi1tid_qp *qp = from_ex(qp_ex);
	int err = qp->wr_error;

	if (!err)
		return publish_and_unlock(qp, &qp->sq);

	wr_abort(qp_ex);
	return err;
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
	qp_ex->wr_set_sge = wr_set_sge;
	qp_ex->wr_set_sge_list = wr_set_sge_list;
	qp_ex->wr_set_inline_data = wr_set_inline_data;
	qp_ex->wr_set_inline_data_list = wr_set_inline_data_list;
	qp_ex->wr_start = wr_start;
	qp_ex->wr_abort = wr_abort;
	qp_ex->wr_complete = wr_complete;
}
