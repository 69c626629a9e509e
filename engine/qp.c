// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A QP's life: creation, reset, failure and destruction. */
#include "engine/rc/rc.h"
#include "engine/tid/tid.h"
#include "engine/trace.h"

/* Requests under way at once. WQEs beyond them wait in the shared ring. */
#define MAX_OPEN_REQUESTS 128U
#define LEFTOVER_RUNS 64

static bool cap_is_valid(const struct hfi1tid_qp_cap *cap)
{
	return cap->max_send_wr <= HFI1TID_MAX_QP_WR &&
	       cap->max_recv_wr <= HFI1TID_MAX_QP_WR &&
	       cap->max_send_sge <= HFI1TID_MAX_SGE &&
	       cap->max_recv_sge <= HFI1TID_MAX_SGE &&
	       cap->max_inline_data <= HFI1TID_MAX_INLINE;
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
	end = hfi1tid_queue_lay_out(&qp->sq, sizeof(*qp->rings),
				    cap->max_send_wr, stride);
	qp->rings_size =
		hfi1tid_queue_lay_out(&qp->rq, end, cap->max_recv_wr,
				      hfi1tid_recv_stride(cap->max_recv_sge));
}

static int alloc_rings(struct hfi1tid_qp *qp)
{
	struct hfi1tid_request_ring *ring = &qp->req.ring;

	lay_out_rings(qp);
	qp->rings = hfi1tid_host_alloc_ring(qp->rings_size);
	if (!qp->rings)
		return -ENOMEM;
	hfi1tid_queue_attach(&qp->sq, qp->rings, &qp->rings->sq);
	hfi1tid_queue_attach(&qp->rq, qp->rings, &qp->rings->rq);

	ring->depth = hfi1tid_qp_reliable(qp) ?
			      min(qp->sq.layout.depth, MAX_OPEN_REQUESTS) :
			      1;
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
	bool is_gsi = init->type == HFI1TID_QPT_GSI;
	struct hfi1tid_dev *dev = init->pd->dev;
	int err;

	qp->init = *init;
	if (init->srq) {
		qp->init.cap.max_recv_wr = 0;
		qp->init.cap.max_recv_sge = 0;
	}
	if (init->type < HFI1TID_QPT_GSI || init->type > HFI1TID_QPT_UD)
		return -EOPNOTSUPP;
	if (!cap_is_valid(&qp->init.cap))
		return -EINVAL;

	qp->dev = dev;
	qp->domain.pd = init->pd;
	qp->domain.kept = &qp->kept_region;
	if (init->type != HFI1TID_QPT_RC)
		qp->transport = init->type == HFI1TID_QPT_UC ? HFI1TID_UC :
							       HFI1TID_UD;
	qp->mtu_shift = __builtin_ctzll(hfi1tid_mtu_bytes(HFI1TID_MTU_4096));
	qp->tid_threshold = dev->config.tid_threshold;
	hfi1tid_lock_init(&qp->lock);
	err = alloc_rings(qp);
	if (err)
		return err;
	hfi1tid_queue_want_doorbell(&qp->sq, true);

	err = hfi1tid_table_insert(
		&dev->qps, qp, is_gsi ? HFI1TID_GSI_QPN : dev->config.qpn_fixed,
		is_gsi ? 0 : dev->config.qpn_random, &qp->qpn);
	if (err)
		free_rings(qp);
	qp->domain.qpn = qp->qpn;
	return err;
}

void hfi1tid_qp_stop(struct hfi1tid_qp *qp, enum hfi1tid_qp_state state)
{
	qp->attr.qp_state = state;
	qp->req.draining = false;
	memset(qp->deadline, 0, sizeof(qp->deadline));
}

/*
 * Programs post datagrams and destroy the QP without waiting, since an adapter
 * would have sent them. So what was left to a worker gets its turn first.
 */
static void send_leftovers(struct hfi1tid_qp *qp)
{
	int runs = LEFTOVER_RUNS;

	if (hfi1tid_qp_reliable(qp))
		hfi1tid_qp_send_held_ack(qp);
	else
		while (runs-- && hfi1tid_qp_run(qp, HFI1TID_RUN_BUDGET))
			hfi1tid_host_relax();
}

/* Drops all work without completions, and disconnects. Takes the lock. */
void hfi1tid_qp_reset(struct hfi1tid_qp *qp)
{
	struct hfi1tid_tid *tid = qp->tid;
	bool had_path;

	send_leftovers(qp);
	hfi1tid_lock(&qp->lock);
	had_path = qp->path.link != HFI1TID_LINK_NONE;
	memset(&qp->attr, 0, sizeof(qp->attr));
	hfi1tid_qp_stop(qp, HFI1TID_QPS_RESET);
	hfi1tid_tid_release(qp);
	hfi1tid_flight_leave(qp);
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
	memset(&qp->recv, 0, sizeof(qp->recv));
	memset(&qp->pace, 0, sizeof(qp->pace));
	hfi1tid_unlock(&qp->lock);

	/* A run in the reset state uses neither. */
	hfi1tid_tid_free(tid);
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
void hfi1tid_qp_fatal(struct hfi1tid_qp *qp, const char *why)
{
	hfi1tid_explain(qp, why);
	if (qp->attr.qp_state != HFI1TID_QPS_ERR)
		qp->events |= BIT(HFI1TID_EVENT_QP_FATAL);
	hfi1tid_qp_fail(qp);
}

void hfi1tid_qp_complete(struct hfi1tid_qp *qp, struct hfi1tid_cqe *cqe,
			 bool solicited)
{
	u32 news;

	if (cqe->syndrome && cqe->syndrome != HFI1TID_WR_FLUSH_ERR)
		hfi1tid_trace(wqe_error, qp, cqe->opcode, cqe->syndrome,
			      cqe->vendor_code, cqe->wqe_index);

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
		hfi1tid_qp_fatal(qp, "one of its CQs has overflowed");
}
