// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Posting: the WQEs of kernel users, from any context, and the doorbell. These
 * verbs trust their caller, and are left out of uverbs_cmd_mask.
 */
#include "kernel-abi/hfi1tid-consumer.h"
#include "kernel/verbs.h"

HFI1TID_SAME(HFI1TID_OP_WRITE, IB_WR_RDMA_WRITE);
HFI1TID_SAME(HFI1TID_OP_WRITE_IMM, IB_WR_RDMA_WRITE_WITH_IMM);
HFI1TID_SAME(HFI1TID_OP_SEND, IB_WR_SEND);
HFI1TID_SAME(HFI1TID_OP_SEND_IMM, IB_WR_SEND_WITH_IMM);
HFI1TID_SAME(HFI1TID_OP_READ, IB_WR_RDMA_READ);
HFI1TID_SAME(HFI1TID_OP_CMP_SWAP, IB_WR_ATOMIC_CMP_AND_SWP);
HFI1TID_SAME(HFI1TID_OP_FETCH_ADD, IB_WR_ATOMIC_FETCH_AND_ADD);
HFI1TID_SAME(HFI1TID_OP_LOCAL_INV, IB_WR_LOCAL_INV);
HFI1TID_SAME(HFI1TID_OP_SEND_INV, IB_WR_SEND_WITH_INV);
HFI1TID_SAME(HFI1TID_WQE_FENCE, IB_SEND_FENCE);
HFI1TID_SAME(HFI1TID_WQE_SIGNALED, IB_SEND_SIGNALED);
HFI1TID_SAME(HFI1TID_WQE_SOLICITED, IB_SEND_SOLICITED);

#define WQE_FLAGS (IB_SEND_FENCE | IB_SEND_SIGNALED | IB_SEND_SOLICITED)

/* So many posts or receives in a row belong to several exchanges. */
#define PIPELINE_RUN 3
/* Posts that go to the worker after such a run, or on trial. */
#define PIPELINE_POSTS 64
#define TRIAL_POSTS 8
#define TURNS_PER_TRIAL 1024

void hfi1tid_wq_init(struct hfi1tid_ib_wq *wq, struct hfi1tid_queue *queue,
		     u32 max_sge)
{
	spin_lock_init(&wq->lock);
	wq->queue = queue;
	wq->max_sge = max_sge;
}

/* The WQE at the head, or NULL if that is not yet free. */
static void *next_wqe(struct hfi1tid_ib_wq *wq, const u32 *tail)
{
	const struct hfi1tid_queue_layout *layout = &wq->queue->layout;

	/* Paired with the release by which a poll, or an SRQ, frees WQEs. */
	if (wq->head - smp_load_acquire(tail) >= layout->depth)
		return NULL;
	return wq->queue->wqes +
	       (size_t)(wq->head & (layout->depth - 1)) * layout->stride;
}

/* Returns true if the doorbell must be rung; see struct hfi1tid_queue_ctrl. */
static bool publish(struct hfi1tid_ib_wq *wq)
{
	xchg(&wq->queue->ctrl->producer, wq->head);
	return READ_ONCE(wq->queue->ctrl->doorbell);
}

/*
 * The engine cannot run with interrupts off. With them on, the caller is ready
 * for its completion handler at any moment, so that may run from here too.
 */
void hfi1tid_ring_doorbell(struct hfi1tid_qp *qp)
{
	int budget = in_task() ? HFI1TID_RUN_BUDGET : HFI1TID_SOFTIRQ_BYTES;

	WRITE_ONCE(hqp_of(qp)->doorbell_cpu, raw_smp_processor_id());
	if (irqs_disabled() || hfi1tid_qp_doorbell(qp, budget))
		hfi1tid_host_schedule(qp);
}

static int set_sges(struct hfi1tid_sge *to, const struct ib_sge *from,
		    u32 count, const struct hfi1tid_ib_wq *wq)
{
	if (count > wq->max_sge)
		return -EINVAL;

	for (; count--; from++)
		*to++ = (struct hfi1tid_sge){ from->addr, from->length,
					      from->lkey };
	return 0;
}

static int set_data(struct hfi1tid_ib_qp *hqp, struct hfi1tid_send_wqe *wqe,
		    const struct ib_send_wr *wr)
{
	u32 limit = hqp->engine.init.cap.max_inline_data;
	int i;

	if (!(wr->send_flags & IB_SEND_INLINE) ||
	    !hfi1tid_op_in(wqe->opcode, HFI1TID_MESSAGE_OPS)) {
		wqe->count = wr->num_sge;
		return set_sges(wqe->sge, wr->sg_list, wr->num_sge, &hqp->sq);
	}

	for (i = 0; i < wr->num_sge; i++)
		if (!hfi1tid_wqe_add_inline(wqe, (void *)wr->sg_list[i].addr,
					    wr->sg_list[i].length, limit))
			return -EINVAL;
	return 0;
}

static void set_destination(struct hfi1tid_send_wqe *wqe,
			    const struct ib_ud_wr *wr)
{
	wqe->route = to_hah(wr->ah)->route;
	wqe->dest_qp = wr->remote_qpn;
	wqe->qkey = wr->remote_qkey;
}

static void set_registration(struct hfi1tid_send_wqe *wqe,
			     const struct ib_reg_wr *wr)
{
	wqe->opcode = HFI1TID_OP_REG_MR;
	wqe->rkey = wr->key;
	wqe->bind.addr = wr->mr->iova;
	wqe->bind.length = wr->mr->length;
	wqe->bind.access = wr->access & HFI1TID_ACCESS_RIGHTS;
}

/*
 * Whether the opcode suits the QP is left to the engine, because the core
 * drains a QP of any type by having a WRITE flushed.
 */
static int build_send(struct hfi1tid_ib_qp *hqp, const struct ib_send_wr *wr)
{
	struct hfi1tid_send_wqe *wqe = next_wqe(&hqp->sq, &hqp->sq.tail);
	enum ib_qp_type type = hqp->ibqp.qp_type;

	if (READ_ONCE(hqp->engine.attr.qp_state) < HFI1TID_QPS_RTS)
		return -EINVAL;
	if (!wqe)
		return -ENOMEM;

	*wqe = (struct hfi1tid_send_wqe){
		.wr_id = wr->wr_id,
		.opcode = wr->opcode,
		.flags = wr->send_flags & WQE_FLAGS,
		.imm = wr->ex.imm_data,
	};
	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
	case IB_WR_SEND_WITH_INV:
		if (type == IB_QPT_UD || type == IB_QPT_GSI)
			set_destination(wqe, ud_wr(wr));
		return set_data(hqp, wqe, wr);
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
	case IB_WR_RDMA_READ:
		wqe->rkey = rdma_wr(wr)->rkey;
		wqe->remote_addr = rdma_wr(wr)->remote_addr;
		return set_data(hqp, wqe, wr);
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		wqe->rkey = atomic_wr(wr)->rkey;
		wqe->remote_addr = atomic_wr(wr)->remote_addr;
		hfi1tid_wqe_set_operands(wqe, atomic_wr(wr)->compare_add,
					 atomic_wr(wr)->swap);
		return set_data(hqp, wqe, wr);
	case IB_WR_REG_MR:
		set_registration(wqe, reg_wr(wr));
		return 0;
	case IB_WR_LOCAL_INV:
		return 0;
	default:
		return -EINVAL;
	}
}

/*
 * A user that waits for each answer is served soonest on its own CPU. One with
 * many requests open gains from the worker, which takes another and sends in
 * batches. But an answer that comes before the post returns makes the two look
 * alike, so the worker gets a trial now and then. Returns true if this post is
 * for the worker.
 */
static bool note_post(struct hfi1tid_ib_qp *hqp)
{
	struct hfi1tid_ib_pipeline *pipeline = &hqp->pipeline;
	u32 received = READ_ONCE(hqp->engine.rq.consumer) - pipeline->received;

	if (received) {
		if (max(received, pipeline->posts) >= PIPELINE_RUN)
			pipeline->deferrals = PIPELINE_POSTS;
		else if (++pipeline->turns % TURNS_PER_TRIAL == 0)
			pipeline->deferrals += TRIAL_POSTS;
		pipeline->received += received;
		pipeline->posts = 0;
	}
	pipeline->posts++;
	if (!pipeline->deferrals)
		return false;

	pipeline->deferrals--;
	return true;
}

static int post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr)
{
	struct hfi1tid_ib_qp *hqp = to_hqp(ibqp);
	unsigned long flags;
	bool ring, defer;
	int err = 0;

	spin_lock_irqsave(&hqp->sq.lock, flags);
	for (; wr && !(err = build_send(hqp, wr)); wr = wr->next)
		hqp->sq.head++;
	ring = publish(&hqp->sq);
	defer = note_post(hqp);
	spin_unlock_irqrestore(&hqp->sq.lock, flags);

	if (err)
		*bad_wr = wr;
	if (ring && defer)
		hfi1tid_host_schedule(&hqp->engine);
	else if (ring)
		hfi1tid_ring_doorbell(&hqp->engine);
	return err;
}

static int build_recv(struct hfi1tid_ib_wq *wq, const u32 *tail,
		      const struct ib_recv_wr *wr)
{
	struct hfi1tid_recv_wqe *wqe = next_wqe(wq, tail);

	if (!wqe)
		return -ENOMEM;

	wqe->wr_id = wr->wr_id;
	wqe->count = wr->num_sge;
	return set_sges(wqe->sge, wr->sg_list, wr->num_sge, wq);
}

/* @qp is NULL for an SRQ. */
static int post_receives(struct hfi1tid_qp *qp, struct hfi1tid_ib_wq *wq,
			 const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad_wr)
{
	const u32 *tail = qp ? &wq->tail : &wq->queue->ctrl->consumer;
	unsigned long flags;
	int err = 0;
	bool ring;

	spin_lock_irqsave(&wq->lock, flags);
	for (; wr && !(err = build_recv(wq, tail, wr)); wr = wr->next)
		wq->head++;
	ring = publish(wq);
	spin_unlock_irqrestore(&wq->lock, flags);

	if (err)
		*bad_wr = wr;
	if (ring && qp)
		hfi1tid_ring_doorbell(qp);
	return err;
}

static int post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr)
{
	struct hfi1tid_ib_qp *hqp = to_hqp(ibqp);

	if (ibqp->srq ||
	    READ_ONCE(hqp->engine.attr.qp_state) == HFI1TID_QPS_RESET) {
		*bad_wr = wr;
		return -EINVAL;
	}
	return post_receives(&hqp->engine, &hqp->rq, wr, bad_wr);
}

static int post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad_wr)
{
	return post_receives(NULL, &to_hsrq(ibsrq)->wq, wr, bad_wr);
}

const struct ib_device_ops hfi1tid_post_ops = {
	.post_recv = post_recv,
	.post_send = post_send,
	.post_srq_recv = post_srq_recv,
};
