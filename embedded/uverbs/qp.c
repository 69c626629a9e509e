// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <rdma/ib_user_ioctl_verbs.h>

#include "embedded/process.h"
#include "uverbs.h"

/* The three structures that hold a QP's capacities name them alike. */
#define COPY_CAP(to, from)                                       \
	do {                                                     \
		(to)->max_send_wr = (from)->max_send_wr;         \
		(to)->max_recv_wr = (from)->max_recv_wr;         \
		(to)->max_send_sge = (from)->max_send_sge;       \
		(to)->max_recv_sge = (from)->max_recv_sge;       \
		(to)->max_inline_data = (from)->max_inline_data; \
	} while (0)

#define COPY_ROUTE(to, from)                                          \
	do {                                                          \
		memcpy((to)->dgid, (from)->dgid, sizeof((to)->dgid)); \
		(to)->flow_label = (from)->flow_label;                \
		(to)->sgid_index = (from)->sgid_index;                \
		(to)->hop_limit = (from)->hop_limit;                  \
		(to)->traffic_class = (from)->traffic_class;          \
		(to)->sl = (from)->sl;                                \
	} while (0)

#define COPY_ATTR(field, bit, least, greatest) to->field = from->field;

static int start(struct qp *qp, const struct command *cmd)
{
	const struct ib_uverbs_create_qp *in = &cmd->in.create_qp;
	struct hfi1tid_qp_init init = {
		.user_qp = cmd->driver_in.create_qp.user_qp,
		.type = in->qp_type,
		.signal_all = in->sq_sig_all,
	};

	if (in->qp_type < IB_UVERBS_QPT_RC || in->qp_type > IB_UVERBS_QPT_UD)
		return -EOPNOTSUPP;

	qp->pd = object_find(cmd->context, OBJECT_PD, in->pd_handle);
	qp->send_cq = object_find(cmd->context, OBJECT_CQ, in->send_cq_handle);
	qp->recv_cq = object_find(cmd->context, OBJECT_CQ, in->recv_cq_handle);
	if (in->is_srq)
		qp->srq = object_find(cmd->context, OBJECT_SRQ, in->srq_handle);
	if (!qp->pd || !qp->send_cq || !qp->recv_cq || (in->is_srq && !qp->srq))
		return -EINVAL;

	qp->object.user_handle = in->user_handle;
	INIT_LIST_HEAD(&qp->base.runnable);
	INIT_LIST_HEAD(&qp->base.blocked);
	INIT_LIST_HEAD(&qp->groups);
	init.srq = qp->srq ? &qp->srq->engine : NULL;
	init.pd = &qp->pd->engine;
	init.send_cq = &qp->send_cq->engine;
	init.recv_cq = &qp->recv_cq->engine;
	COPY_CAP(&init.cap, in);
	return hfi1tid_qp_create(&qp->base.engine, &init);
}

static void add_users(struct qp *qp, int count)
{
	qp->pd->object.users += count;
	qp->send_cq->object.users += count;
	qp->recv_cq->object.users += count;
	if (qp->srq)
		qp->srq->object.users += count;
}

int cmd_create_qp(struct command *cmd)
{
	struct qp *qp = object_create(cmd->context, OBJECT_QP, sizeof(*qp));
	struct hfi1tid_qp *engine;
	int err;

	if (!qp)
		return -ENOMEM;
	err = start(qp, cmd);
	if (err) {
		object_free(&qp->object);
		return err;
	}
	add_users(qp, 1);

	engine = &qp->base.engine;
	cmd->out.create_qp.qp_handle = qp->object.handle;
	cmd->out.create_qp.qpn = engine->qpn;
	COPY_CAP(&cmd->out.create_qp, &engine->init.cap);
	cmd->driver_out.create_qp = (struct hfi1tid_create_qp_resp){
		.rings = { (uintptr_t)engine->rings, engine->rings_size },
		.sq = engine->sq.layout,
		.rq = engine->rq.layout,
		.cookie = (uintptr_t)engine,
	};
	return 0;
}

int cmd_modify_qp(struct command *cmd)
{
	const struct ib_uverbs_modify_qp *from = &cmd->in.modify_qp;
	struct qp *qp = object_find(cmd->context, OBJECT_QP, from->qp_handle);
	struct hfi1tid_qp_attr attr, *to = &attr;

	if (!qp || (from->attr_mask & HFI1TID_QP_AV &&
		    (!from->dest.is_global || from->dest.port_num != 1)))
		return -EINVAL;

	HFI1TID_QP_ATTRS(COPY_ATTR)
	COPY_ROUTE(&attr.route, &from->dest);
	return hfi1tid_qp_modify(&qp->base.engine, &attr, from->attr_mask,
				 cmd->driver_in.modify_qp.flags);
}

int cmd_query_qp(struct command *cmd)
{
	struct qp *qp = object_find(cmd->context, OBJECT_QP,
				    cmd->in.query_qp.qp_handle);
	struct ib_uverbs_query_qp_resp *to = &cmd->out.query_qp;
	struct hfi1tid_qp_attr attr, *from = &attr;

	if (!qp)
		return -EINVAL;

	hfi1tid_qp_query(&qp->base.engine, &attr);
/* The response has the one in place of the other. */
#define en_sqd_async_notify sq_draining
	HFI1TID_QP_ATTRS(COPY_ATTR)
#undef en_sqd_async_notify
	COPY_ROUTE(&to->dest, &attr.route);
	COPY_CAP(to, &qp->base.engine.init.cap);
	to->dest.is_global = attr.path_mtu &&
			     qp->base.engine.init.type != HFI1TID_QPT_UD;
	to->dest.port_num = attr.port_num;
	to->sq_sig_all = qp->base.engine.init.signal_all;
	return 0;
}

int qp_destroy(struct object *object)
{
	struct qp *qp = container_of(object, struct qp, object);

	if (!list_empty(&qp->groups) && !object->context->closing)
		return -EBUSY;

	qp_leave_groups(qp);
	hfi1tid_qp_destroy(&qp->base.engine);
	add_users(qp, -1);
	return 0;
}

int cmd_destroy_qp(struct command *cmd)
{
	struct ib_uverbs_destroy_cq_resp read = {};
	int err = object_destroy(cmd->context, OBJECT_QP,
				 cmd->in.destroy_qp.qp_handle, &read);

	cmd->out.destroy_qp.events_reported = read.async_events_reported;
	return err;
}

void qp_doorbell(u64 cookie)
{
	struct hfi1tid_qp *qp = (struct hfi1tid_qp *)(uintptr_t)cookie;
	int state;

	if (!is_running(qp->dev))
		return;

	state = cancellation_hold();
	if (hfi1tid_qp_run(qp, HFI1TID_RUN_BUDGET))
		hfi1tid_host_schedule(qp);
	cancellation_restore(state);
}

void hfi1tid_host_qp_event(struct hfi1tid_qp *engine, enum hfi1tid_event event)
{
	object_event(&container_of(engine, struct qp, base.engine)->object,
		     event);
}
