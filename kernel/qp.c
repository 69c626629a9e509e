// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Queue pairs: their verbs, and the worker and timer that run them. */
#include <linux/memcontrol.h>

#include "kernel/verbs.h"

#define SAME_MASK_BIT(field, bit, least, greatest) \
	HFI1TID_SAME(HFI1TID_QP_##bit, IB_QP_##bit);
HFI1TID_QP_ATTRS(SAME_MASK_BIT)
HFI1TID_SAME(HFI1TID_QP_AV, IB_QP_AV);

HFI1TID_SAME(HFI1TID_QPS_RESET, IB_QPS_RESET);
HFI1TID_SAME(HFI1TID_QPS_INIT, IB_QPS_INIT);
HFI1TID_SAME(HFI1TID_QPS_RTR, IB_QPS_RTR);
HFI1TID_SAME(HFI1TID_QPS_RTS, IB_QPS_RTS);
HFI1TID_SAME(HFI1TID_QPS_SQD, IB_QPS_SQD);
HFI1TID_SAME(HFI1TID_QPS_SQE, IB_QPS_SQE);
HFI1TID_SAME(HFI1TID_QPS_ERR, IB_QPS_ERR);

HFI1TID_SAME(HFI1TID_EVENT_QP_FATAL, IB_EVENT_QP_FATAL);
HFI1TID_SAME(HFI1TID_EVENT_QP_REQ_ERR, IB_EVENT_QP_REQ_ERR);
HFI1TID_SAME(HFI1TID_EVENT_QP_ACCESS_ERR, IB_EVENT_QP_ACCESS_ERR);
HFI1TID_SAME(HFI1TID_EVENT_COMM_EST, IB_EVENT_COMM_EST);
HFI1TID_SAME(HFI1TID_EVENT_SQ_DRAINED, IB_EVENT_SQ_DRAINED);
HFI1TID_SAME(HFI1TID_EVENT_QP_LAST_WQE_REACHED, IB_EVENT_QP_LAST_WQE_REACHED);

HFI1TID_SAME(HFI1TID_QPT_GSI, IB_QPT_GSI);
HFI1TID_SAME(HFI1TID_QPT_RC, IB_QPT_RC);
HFI1TID_SAME(HFI1TID_QPT_UC, IB_QPT_UC);
HFI1TID_SAME(HFI1TID_QPT_UD, IB_QPT_UD);

/* Runs that a worker gives one QP before that goes to the back of the queue. */
#define WORKER_TURNS 8

void hfi1tid_host_schedule(struct hfi1tid_qp *qp)
{
	queue_work(hfi1tid_run_wq, &hqp_of(qp)->work);
}

static void run_work(struct work_struct *work)
{
	struct hfi1tid_ib_qp *hqp =
		container_of(work, struct hfi1tid_ib_qp, work);
	struct hfi1tid_qp *qp = &hqp->engine;
	int turn;

	WRITE_ONCE(qp->stream.crowded,
		   READ_ONCE(hqp->doorbell_cpu) == raw_smp_processor_id());
	for (turn = 0; turn < WORKER_TURNS; turn++) {
		if (!hfi1tid_qp_run(qp, HFI1TID_RUN_BUDGET))
			return;
		cond_resched();
	}
	hfi1tid_host_schedule(qp);
}

void hfi1tid_host_set_timer(struct hfi1tid_qp *qp, u64 deadline_ns)
{
	hrtimer_start(&hqp_of(qp)->timer, ns_to_ktime(deadline_ns),
		      HRTIMER_MODE_ABS);
}

static enum hrtimer_restart timer_expired(struct hrtimer *timer)
{
	hfi1tid_qp_timeout(
		&container_of(timer, struct hfi1tid_ib_qp, timer)->engine);
	return HRTIMER_NORESTART;
}

/* The timer queues the work; a QP in reset never starts the timer. */
void hfi1tid_host_quiesce(struct hfi1tid_qp *qp)
{
	hrtimer_cancel(&hqp_of(qp)->timer);
	cancel_work_sync(&hqp_of(qp)->work);
}

void hfi1tid_host_qp_event(struct hfi1tid_qp *qp, enum hfi1tid_event event)
{
	struct ib_qp *ibqp = &hqp_of(qp)->ibqp;
	struct ib_event ibevent = {
		.device = ibqp->device,
		.element.qp = ibqp,
		.event = (enum ib_event_type)event,
	};

	if (ibqp->event_handler)
		ibqp->event_handler(&ibevent, ibqp->qp_context);
}

/* The core's structure has further fields, which must keep their values. */
#define copy_cap(to, from)                                       \
	do {                                                     \
		(to)->max_send_wr = (from)->max_send_wr;         \
		(to)->max_recv_wr = (from)->max_recv_wr;         \
		(to)->max_send_sge = (from)->max_send_sge;       \
		(to)->max_recv_sge = (from)->max_recv_sge;       \
		(to)->max_inline_data = (from)->max_inline_data; \
	} while (0)

static int start_qp(struct hfi1tid_ib_qp *hqp,
		    const struct ib_qp_init_attr *attr, u64 user_qp)
{
	struct hfi1tid_qp_init init = {
		.type = (enum hfi1tid_qp_type)attr->qp_type,
		.pd = &to_hpd(hqp->ibqp.pd)->engine,
		.send_cq = &to_hcq(attr->send_cq)->engine,
		.recv_cq = &to_hcq(attr->recv_cq)->engine,
		.srq = attr->srq ? &to_hsrq(attr->srq)->engine : NULL,
		.user_qp = user_qp,
		.signal_all = attr->sq_sig_type == IB_SIGNAL_ALL_WR,
	};

	copy_cap(&init.cap, &attr->cap);
	mutex_init(&hqp->modify_lock);
	hfi1tid_tx_init(&hqp->engine);
	INIT_WORK(&hqp->work, run_work);
	hrtimer_init(&hqp->timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	hqp->timer.function = timer_expired;
	return hfi1tid_qp_create(&hqp->engine, &init);
}

static int offer_rings(struct hfi1tid_ib_qp *hqp, struct ib_udata *udata)
{
	struct hfi1tid_qp *qp = &hqp->engine;
	struct hfi1tid_create_qp_resp resp = {
		.rings.size = qp->rings_size,
		.sq = qp->sq.layout,
		.rq = qp->rq.layout,
	};

	return hfi1tid_ring_offer(&hqp->rings, qp->rings, udata, &resp.rings,
				  sizeof(resp));
}

static bool is_supported(const struct ib_qp_init_attr *attr, bool in_kernel)
{
	switch (attr->qp_type) {
	case IB_QPT_GSI:
		return in_kernel && !attr->create_flags;
	case IB_QPT_RC:
	case IB_QPT_UC:
	case IB_QPT_UD:
		return attr->send_cq && attr->recv_cq && !attr->create_flags;
	default:
		return false;
	}
}

static int create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *attr,
		     struct ib_udata *udata)
{
	struct hfi1tid_ib_qp *hqp = to_hqp(ibqp);
	struct hfi1tid_create_qp_cmd cmd = { .user_qp = (uintptr_t)hqp };
	struct hfi1tid_qp *qp = &hqp->engine;
	int err;

	hqp->in_kernel = !udata;
	if (!is_supported(attr, hqp->in_kernel))
		return -EOPNOTSUPP;

	if (udata) {
		err = hfi1tid_read_cmd(udata, &cmd, sizeof(cmd));
		if (err)
			return err;
	}

	err = start_qp(hqp, attr, cmd.user_qp);
	if (err)
		return err;
	ibqp->qp_num = qp->qpn;
	copy_cap(&attr->cap, &qp->init.cap);

	if (hqp->in_kernel) {
		hfi1tid_wq_init(&hqp->sq, &qp->sq, attr->cap.max_send_sge);
		hfi1tid_wq_init(&hqp->rq, &qp->rq, attr->cap.max_recv_sge);
		return 0;
	}

	err = offer_rings(hqp, udata);
	if (err) {
		hfi1tid_qp_destroy(qp);
		return err;
	}
	hqp->memcg = get_mem_cgroup_from_mm(current->mm);
	return 0;
}

static int destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct hfi1tid_ib_qp *hqp = to_hqp(ibqp);

	hfi1tid_ring_withdraw(&hqp->rings);
	hfi1tid_qp_destroy(&hqp->engine);
	if (hqp->in_kernel)
		hfi1tid_forget_work(hqp);
	mem_cgroup_put(hqp->memcg);
	return 0;
}

#define COPY_FIELD(field, bit, least, greatest) to->field = from->field;

static void import_attr(struct hfi1tid_qp_attr *to,
			const struct ib_qp_attr *from)
{
	HFI1TID_QP_ATTRS(COPY_FIELD)
	hfi1tid_import_route(&to->route, &from->ah_attr);
}

static void export_attr(struct ib_qp_attr *to,
			const struct hfi1tid_qp_attr *from)
{
	HFI1TID_QP_ATTRS(COPY_FIELD)
	hfi1tid_export_route(&to->ah_attr, &from->route);
	to->sq_draining = from->sq_draining;
}

static int modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *ibattr, int mask,
		     struct ib_udata *udata)
{
	struct hfi1tid_ib_qp *hqp = to_hqp(ibqp);
	struct hfi1tid_modify_qp_cmd cmd = {};
	struct hfi1tid_qp_attr attr;
	int err;

	if (udata && udata->inlen) {
		err = hfi1tid_read_cmd(udata, &cmd, sizeof(cmd));
		if (err)
			return err;
		if (cmd.reserved)
			return -EOPNOTSUPP;
	}

	import_attr(&attr, ibattr);
	mutex_lock(&hqp->modify_lock);
	err = hfi1tid_qp_modify(&hqp->engine, &attr, mask, cmd.flags);
	if (!err && hqp->in_kernel && mask & IB_QP_STATE &&
	    attr.qp_state == HFI1TID_QPS_RESET)
		hfi1tid_forget_work(hqp);
	mutex_unlock(&hqp->modify_lock);
	return err;
}

static int query_qp(struct ib_qp *ibqp, struct ib_qp_attr *ibattr, int mask,
		    struct ib_qp_init_attr *init)
{
	struct hfi1tid_qp *qp = &to_hqp(ibqp)->engine;
	struct hfi1tid_qp_attr attr;

	*init = (struct ib_qp_init_attr){
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.sq_sig_type = qp->init.signal_all ? IB_SIGNAL_ALL_WR :
						     IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
	};
	copy_cap(&init->cap, &qp->init.cap);
	*ibattr = (struct ib_qp_attr){ .cap = init->cap };
	hfi1tid_qp_query(qp, &attr);
	export_attr(ibattr, &attr);
	return 0;
}

const struct ib_device_ops hfi1tid_qp_ops = {
	.create_qp = create_qp,
	.destroy_qp = destroy_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,

	INIT_RDMA_OBJ_SIZE(ib_qp, hfi1tid_ib_qp, ibqp),
};
