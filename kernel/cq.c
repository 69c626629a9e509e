// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Completion queues. Programs poll and arm them through the ring alone. */
#include "kernel/verbs.h"

HFI1TID_SAME(HFI1TID_EVENT_CQ_ERR, IB_EVENT_CQ_ERR);

static struct ib_cq *ibcq_of(struct hfi1tid_cq *cq)
{
	return &container_of(cq, struct hfi1tid_ib_cq, engine)->ibcq;
}

void hfi1tid_host_cq_notify(struct hfi1tid_cq *cq)
{
	struct ib_cq *ibcq = ibcq_of(cq);

	if (ibcq->comp_handler)
		ibcq->comp_handler(ibcq, ibcq->cq_context);
}

void hfi1tid_host_cq_event(struct hfi1tid_cq *cq, enum hfi1tid_event event)
{
	struct ib_cq *ibcq = ibcq_of(cq);
	struct ib_event ibevent = {
		.device = ibcq->device,
		.element.cq = ibcq,
		.event = (enum ib_event_type)event,
	};

	if (ibcq->event_handler)
		ibcq->event_handler(&ibevent, ibcq->cq_context);
}

static int create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		     struct hfi1tid_cq_bundle *bundle)
{
	struct ib_udata *udata = hfi1tid_cq_udata(bundle);
	struct hfi1tid_ib_cq *hcq = to_hcq(ibcq);
	struct hfi1tid_create_cq_resp resp = {};
	struct hfi1tid_cq *cq = &hcq->engine;
	int err;

	if (attr->flags)
		return -EOPNOTSUPP;

	err = hfi1tid_cq_create(cq, &to_hdev(ibcq->device)->engine, attr->cqe);
	if (err)
		return err;
	ibcq->cqe = cq->depth;

	err = hfi1tid_ring_offer(&hcq->ring, udata, cq->ring, cq->ring_size,
				 &resp.ring);
	if (err)
		goto destroy;

	err = hfi1tid_write_resp(udata, &resp, sizeof(resp));
	if (err)
		goto withdraw;
	return 0;

withdraw:
	hfi1tid_ring_withdraw(&hcq->ring);
destroy:
	hfi1tid_cq_destroy(cq);
	return err;
}

static int destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct hfi1tid_ib_cq *hcq = to_hcq(ibcq);

	hfi1tid_ring_withdraw(&hcq->ring);
	hfi1tid_cq_destroy(&hcq->engine);
	return 0;
}

const struct ib_device_ops hfi1tid_cq_ops = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,

	INIT_RDMA_OBJ_SIZE(ib_cq, hfi1tid_ib_cq, ibcq),
};
