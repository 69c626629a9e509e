// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Shared receive queues. */
#include "kernel/verbs.h"

HFI1TID_SAME(HFI1TID_EVENT_SRQ_LIMIT_REACHED, IB_EVENT_SRQ_LIMIT_REACHED);

void hfi1tid_host_srq_event(struct hfi1tid_srq *srq, enum hfi1tid_event event)
{
	struct ib_srq *ibsrq =
		&container_of(srq, struct hfi1tid_ib_srq, engine)->ibsrq;
	struct ib_event ibevent = {
		.device = ibsrq->device,
		.element.srq = ibsrq,
		.event = (enum ib_event_type)event,
	};

	if (ibsrq->event_handler)
		ibsrq->event_handler(&ibevent, ibsrq->srq_context);
}

static int query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct hfi1tid_srq *srq = &to_hsrq(ibsrq)->engine;

	attr->max_wr = srq->max_wr;
	attr->max_sge = srq->max_sge;
	attr->srq_limit = READ_ONCE(srq->limit);
	return 0;
}

static int offer_ring(struct hfi1tid_ib_srq *hsrq, struct ib_udata *udata)
{
	struct hfi1tid_srq *srq = &hsrq->engine;
	struct hfi1tid_create_srq_resp resp = {
		.ring.size = srq->ring_size,
		.layout = srq->queue.layout,
	};

	return hfi1tid_ring_offer(&hsrq->ring, srq->queue.ctrl, udata,
				  &resp.ring, sizeof(resp));
}

static int create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init,
		      struct ib_udata *udata)
{
	struct hfi1tid_ib_srq *hsrq = to_hsrq(ibsrq);
	struct hfi1tid_srq *srq = &hsrq->engine;
	int err;

	if (init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;

	err = hfi1tid_srq_create(srq, &to_hpd(ibsrq->pd)->engine,
				 init->attr.max_wr, init->attr.max_sge);
	if (err)
		return err;
	query_srq(ibsrq, &init->attr);

	if (udata)
		err = offer_ring(hsrq, udata);
	else
		hfi1tid_wq_init(&hsrq->wq, &srq->queue, srq->max_sge);
	if (err)
		hfi1tid_srq_destroy(srq);
	return err;
}

static int modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr,
		      enum ib_srq_attr_mask mask, struct ib_udata *udata)
{
	if (mask & ~IB_SRQ_LIMIT)
		return -EOPNOTSUPP;
	if (!mask)
		return 0;
	return hfi1tid_srq_arm(&to_hsrq(ibsrq)->engine, attr->srq_limit);
}

static int destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct hfi1tid_ib_srq *hsrq = to_hsrq(ibsrq);

	hfi1tid_ring_withdraw(&hsrq->ring);
	hfi1tid_srq_destroy(&hsrq->engine);
	return 0;
}

const struct ib_device_ops hfi1tid_srq_ops = {
	.create_srq = create_srq,
	.destroy_srq = destroy_srq,
	.modify_srq = modify_srq,
	.query_srq = query_srq,

	INIT_RDMA_OBJ_SIZE(ib_srq, hfi1tid_ib_srq, ibsrq),
};
