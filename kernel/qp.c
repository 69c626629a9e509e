// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Queue pairs: their verbs, and the worker and timer that run them. */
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

/* Runs that a worker gives one QP before that goes to the back of the queue. */
#define WORKER_TURNS 8

void hfi1tid_host_schedule(struct hfi1tid_qp *qp)
{
	queue_work(hfi1tid_run_wq, &hqp_of(qp)->work);
}

static void run_work(struct work_struct *work)
{
	struct hfi1tid_qp *qp =
		&container_of(work, struct hfi1tid_ib_qp, work)->engine;
	int turn;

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

/* The doorbell. Work requests themselves come only through the ring. */
static int post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr)
{
	struct hfi1tid_qp *qp = &to_hqp(ibqp)->engine;

	if (wr) {
		*bad_wr = wr;
		return -EOPNOTSUPP;
	}

	if (hfi1tid_qp_run(qp, HFI1TID_RUN_BUDGET))
		hfi1tid_host_schedule(qp);
	return 0;
}

#define CAP_FROM(from)                                     \
	{                                                  \
		.max_send_wr = (from).max_send_wr,         \
		.max_recv_wr = (from).max_recv_wr,         \
		.max_send_sge = (from).max_send_sge,       \
		.max_recv_sge = (from).max_recv_sge,       \
		.max_inline_data = (from).max_inline_data, \
	}

static int start_qp(struct hfi1tid_ib_qp *hqp,
		    const struct ib_qp_init_attr *attr, u64 user_qp)
{
	struct hfi1tid_qp_init init = {
		.pd = &to_hpd(hqp->ibqp.pd)->engine,
		.send_cq = &to_hcq(attr->send_cq)->engine,
		.recv_cq = &to_hcq(attr->recv_cq)->engine,
		.cap = CAP_FROM(attr->cap),
		.user_qp = user_qp,
		.signal_all = attr->sq_sig_type == IB_SIGNAL_ALL_WR,
	};

	mutex_init(&hqp->modify_lock);
	INIT_WORK(&hqp->work, run_work);
	hrtimer_init(&hqp->timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	hqp->timer.function = timer_expired;
	return hfi1tid_qp_create(&hqp->engine, &init);
}

static int create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *attr,
		     struct ib_udata *udata)
{
	struct hfi1tid_ib_qp *hqp = to_hqp(ibqp);
	struct hfi1tid_create_qp_resp resp = {};
	struct hfi1tid_qp *qp = &hqp->engine;
	struct hfi1tid_create_qp_cmd cmd;
	int err;

	if (attr->qp_type != IB_QPT_RC || attr->srq || attr->create_flags)
		return -EOPNOTSUPP;

	err = hfi1tid_read_cmd(udata, &cmd, sizeof(cmd));
	if (err)
		return err;

	err = start_qp(hqp, attr, cmd.user_qp);
	if (err)
		return err;
	ibqp->qp_num = qp->qpn;
	attr->cap = (struct ib_qp_cap)CAP_FROM(qp->init.cap);

	err = hfi1tid_ring_offer(&hqp->rings, udata, qp->rings, qp->rings_size,
				 &resp.rings);
	if (err)
		goto destroy;

	resp.sq = qp->sq.layout;
	resp.rq = qp->rq.layout;
	err = hfi1tid_write_resp(udata, &resp, sizeof(resp));
	if (err)
		goto withdraw;
	return 0;

withdraw:
	hfi1tid_ring_withdraw(&hqp->rings);
destroy:
	hfi1tid_qp_destroy(qp);
	return err;
}

static int destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct hfi1tid_ib_qp *hqp = to_hqp(ibqp);

	hfi1tid_ring_withdraw(&hqp->rings);
	hfi1tid_qp_destroy(&hqp->engine);
	return 0;
}

#define COPY_FIELD(field, bit, least, greatest) to->field = from->field;

static void import_attr(struct hfi1tid_qp_attr *to,
			const struct ib_qp_attr *from)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(&from->ah_attr);

	HFI1TID_QP_ATTRS(COPY_FIELD)
	memcpy(to->route.dgid, grh->dgid.raw, sizeof(to->route.dgid));
	to->route.flow_label = grh->flow_label & IB_GRH_FLOWLABEL_MASK;
	to->route.sgid_index = grh->sgid_index;
	to->route.hop_limit = grh->hop_limit;
	to->route.traffic_class = grh->traffic_class;
	to->route.sl = rdma_ah_get_sl(&from->ah_attr);
}

static void export_attr(struct ib_qp_attr *to,
			const struct hfi1tid_qp_attr *from)
{
	const struct hfi1tid_route *route = &from->route;
	struct rdma_ah_attr *ah = &to->ah_attr;

	HFI1TID_QP_ATTRS(COPY_FIELD)
	ah->type = RDMA_AH_ATTR_TYPE_ROCE;
	rdma_ah_set_port_num(ah, from->port_num);
	rdma_ah_set_sl(ah, route->sl);
	rdma_ah_set_grh(ah, NULL, route->flow_label, route->sgid_index,
			route->hop_limit, route->traffic_class);
	memcpy(ah->grh.dgid.raw, route->dgid, sizeof(route->dgid));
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
		.cap = CAP_FROM(qp->init.cap),
		.sq_sig_type = qp->init.signal_all ? IB_SIGNAL_ALL_WR :
						     IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
	};
	*ibattr = (struct ib_qp_attr){ .cap = init->cap };
	hfi1tid_qp_query(qp, &attr);
	export_attr(ibattr, &attr);
	return 0;
}

const struct ib_device_ops hfi1tid_qp_ops = {
	.create_qp = create_qp,
	.destroy_qp = destroy_qp,
	.modify_qp = modify_qp,
	.post_send = post_send,
	.query_qp = query_qp,

	INIT_RDMA_OBJ_SIZE(ib_qp, hfi1tid_ib_qp, ibqp),
};
