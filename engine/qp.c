// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A QP's life: creation, reset, failure and destruction. */
#include "engine/rc/rc.h"
#include "engine/tid/tid.h"

/* Requests under way at once. WQEs beyond them wait in the shared ring. */
#define MAX_OPEN_REQUESTS 128U

static bool cap_is_valid(const struct hfi1tid_qp_cap *cap)
{
	return cap->max_send_wr <= HFI1TID_MAX_QP_WR &&
	       cap->max_recv_wr <= HFI1TID_MAX_QP_WR &&
	       cap->max_send_sge <= HFI1TID_MAX_SGE &&
	       cap->max_recv_sge <= HFI1TID_MAX_SGE &&
	       cap->max_inline_data <= HFI1TID_MAX_INLINE;
}

/* Returns the offset at which the queue ends. */
static u32 lay_out_queue(struct hfi1tid_queue_layout *layout, u32 offset,
			 u32 max_wr, u32 stride)
{
	layout->offset = offset;
	layout->depth = roundup_pow_of_two(max(max_wr, 1U));
	layout->stride = stride;
	return offset + layout->depth * stride;
}

static void lay_out_rings(struct hfi1tid_qp *qp)
{
	struct hfi1tid_qp_cap *cap = &qp->init.cap;
	u32 header = sizeof(struct hfi1tid_send_wqe);
	u32 sge_size = sizeof(struct hfi1tid_sge);
	u32 stride, end;

	stride = max(cap->max_send_sge * sge_size, cap->max_inline_data);
	stride = ALIGN(header + stride, HFI1TID_CACHE_LINE);
	cap->max_inline_data = min_t(u32, stride - header, HFI1TID_MAX_INLINE);
	end = lay_out_queue(&qp->sq.layout, sizeof(*qp->rings),
			    cap->max_send_wr, stride);

	stride = sizeof(struct hfi1tid_recv_wqe) + cap->max_recv_sge * sge_size;
	qp->rings_size =
		lay_out_queue(&qp->rq.layout, end, cap->max_recv_wr, stride);
}

static void attach_queue(struct hfi1tid_qp *qp, struct hfi1tid_queue *queue,
			 struct hfi1tid_queue_ctrl *ctrl)
{
	queue->ctrl = ctrl;
	queue->wqes = (u8 *)qp->rings + queue->layout.offset;
}

static int alloc_rings(struct hfi1tid_qp *qp)
{
	struct hfi1tid_request_ring *ring = &qp->req.ring;

	lay_out_rings(qp);
	qp->rings = hfi1tid_host_alloc_ring(qp->rings_size);
	if (!qp->rings)
		return -ENOMEM;
	attach_queue(qp, &qp->sq, &qp->rings->sq);
	attach_queue(qp, &qp->rq, &qp->rings->rq);

	ring->depth = min(qp->sq.layout.depth, MAX_OPEN_REQUESTS);
	ring->stride = sizeof(struct hfi1tid_request) + qp->sq.layout.stride;
	ring->slots = hfi1tid_host_alloc((size_t)ring->depth * ring->stride);
	if (!ring->slots) {
		hfi1tid_host_free_ring(qp->rings, qp->rings_size);
		return -ENOMEM;
	}
	return 0;
}

static void free_rings(struct hfi1tid_qp *qp)
{
	hfi1tid_host_free(qp->req.ring.slots);
	hfi1tid_host_free_ring(qp->rings, qp->rings_size);
}

/* From within this call on, the host may be asked to schedule the QP. */
int hfi1tid_qp_create(struct hfi1tid_qp *qp, const struct hfi1tid_qp_init *init)
{
	struct hfi1tid_dev *dev = init->pd->dev;
	int err;

	if (!cap_is_valid(&init->cap))
		return -EINVAL;

	qp->dev = dev;
	qp->init = *init;
	hfi1tid_lock_init(&qp->lock);
	err = alloc_rings(qp);
	if (err)
		return err;
	hfi1tid_queue_want_doorbell(&qp->sq, true);

	err = hfi1tid_table_insert(&dev->qps, qp, dev->config.qpn_fixed,
				   dev->config.qpn_random, &qp->qpn);
	if (err)
		free_rings(qp);
	return err;
}

void hfi1tid_qp_stop(struct hfi1tid_qp *qp, enum hfi1tid_qp_state state)
{
	qp->attr.qp_state = state;
	memset(qp->deadline, 0, sizeof(qp->deadline));
}

/* Drops all work without completions, and disconnects. Takes the lock. */
void hfi1tid_qp_reset(struct hfi1tid_qp *qp)
{
	struct hfi1tid_tid *tid = qp->tid;
	bool had_path = qp->path.link != HFI1TID_LINK_NONE;

	hfi1tid_lock(&qp->lock);
	memset(&qp->attr, 0, sizeof(qp->attr));
	hfi1tid_qp_stop(qp, HFI1TID_QPS_RESET);
	hfi1tid_tid_release(qp);
	qp->tid = NULL;
	qp->path.link = HFI1TID_LINK_NONE;
	qp->peer = HFI1TID_PEER_UNHEARD;

	qp->sq.consumer = READ_ONCE(qp->sq.ctrl->producer);
	qp->rq.consumer = READ_ONCE(qp->rq.ctrl->producer);
	hfi1tid_queue_want_doorbell(&qp->sq, true);
	hfi1tid_queue_want_doorbell(&qp->rq, false);
	qp->req = (struct hfi1tid_requester){
		.ring = qp->req.ring,
		.wqes_done = qp->sq.consumer,
	};
	memset(&qp->resp, 0, sizeof(qp->resp));
	hfi1tid_unlock(&qp->lock);

	/* A run in the reset state uses neither. */
	hfi1tid_host_free(tid);
	if (had_path)
		hfi1tid_host_close_path(qp);
}

/*
 * Once the QP is out of the table no packet or loop peer reaches it. Once it
 * is reset it waits for no TIDs and starts no timer, so nothing schedules it
 * again, and the host can cancel what is already under way.
 */
void hfi1tid_qp_destroy(struct hfi1tid_qp *qp)
{
	hfi1tid_table_remove(&qp->dev->qps, qp->qpn);
	hfi1tid_qp_reset(qp);
	hfi1tid_host_quiesce(qp);
	free_rings(qp);
}

/*
 * Callers may be in the middle of a request, so this only marks the QP. The
 * run that is under way, or that follows every arrival, flushes it.
 */
void hfi1tid_qp_fail(struct hfi1tid_qp *qp)
{
	if (qp->attr.qp_state == HFI1TID_QPS_ERR)
		return;

	hfi1tid_qp_count(qp, HFI1TID_CNT_QP_ERRORS, 1);
	hfi1tid_qp_stop(qp, HFI1TID_QPS_ERR);
}

/* For a failure that no completion can report. */
void hfi1tid_qp_fatal(struct hfi1tid_qp *qp)
{
	if (qp->attr.qp_state != HFI1TID_QPS_ERR)
		qp->events |= BIT(HFI1TID_EVENT_QP_FATAL);
	hfi1tid_qp_fail(qp);
}

void hfi1tid_qp_complete(struct hfi1tid_qp *qp, struct hfi1tid_cqe *cqe,
			 bool solicited)
{
	u32 news;

	cqe->user_qp = qp->init.user_qp;
	cqe->qp_num = qp->qpn;
	if (cqe->opcode >= HFI1TID_OP_RECV) {
		news = hfi1tid_cq_push(qp->init.recv_cq, cqe, solicited);
		qp->recv_news |= news;
	} else {
		news = hfi1tid_cq_push(qp->init.send_cq, cqe, solicited);
		qp->send_news |= news;
	}

	if (unlikely(news & HFI1TID_CQ_OVERRUN))
		hfi1tid_qp_fatal(qp);
}
