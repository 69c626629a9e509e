// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Completion queues. Programs poll and arm them through the ring alone. */
#include "kernel/verbs.h"

HFI1TID_SAME(HFI1TID_EVENT_CQ_ERR, IB_EVENT_CQ_ERR);

static struct hfi1tid_ib_cq *hcq_of(struct hfi1tid_cq *cq)
{
	return container_of(cq, struct hfi1tid_ib_cq, engine);
}

/*
 * A handler runs as an adapter's interrupt would have it: alone for its CQ, and
 * with interrupts off, so that its posts do not lead back here. A softirq that
 * it raises follows at once.
 */
void hfi1tid_host_cq_notify(struct hfi1tid_cq *cq)
{
	struct hfi1tid_ib_cq *hcq = hcq_of(cq);
	struct ib_cq *ibcq = &hcq->ibcq;

	if (!ibcq->comp_handler)
		return;

	local_bh_disable();
	spin_lock_irq(&hcq->handler_lock);
	ibcq->comp_handler(ibcq, ibcq->cq_context);
	spin_unlock_irq(&hcq->handler_lock);
	local_bh_enable();
}

void hfi1tid_host_cq_event(struct hfi1tid_cq *cq, enum hfi1tid_event event)
{
	struct ib_cq *ibcq = &hcq_of(cq)->ibcq;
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

	if (attr->flags & ~IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION)
		return -EOPNOTSUPP;

	err = hfi1tid_cq_create(cq, &to_hdev(ibcq->device)->engine, attr->cqe);
	if (err)
		return err;

	cq->timestamps = attr->flags & IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION;
	ibcq->cqe = cq->depth;
	spin_lock_init(&hcq->handler_lock);
	spin_lock_init(&hcq->poll_lock);
	mutex_init(&hcq->resize_lock);
	if (!udata)
		return 0;

	resp.ring.size = cq->ring_size;
	err = hfi1tid_ring_offer(&hcq->rings[0], cq->ring, udata, &resp.ring,
				 sizeof(resp));
	if (err)
		hfi1tid_cq_destroy(cq);
	return err;
}

/* All that can fail comes before the swap, which cannot be undone. */
static int swap_rings(struct hfi1tid_ib_cq *hcq,
		      struct hfi1tid_spare_ring *spare, struct ib_udata *udata)
{
	struct hfi1tid_resize_cq_resp resp = { .ring.size = spare->size };
	struct hfi1tid_ib_ring *old = &hcq->rings[0], *new = &hcq->rings[1];
	int err;

	if (!old->memory)
		swap(old, new);

	err = hfi1tid_ring_offer(new, spare->ring, udata, &resp.ring,
				 sizeof(resp));
	if (err)
		return err;

	err = hfi1tid_cq_resize(&hcq->engine, spare);
	hfi1tid_ring_withdraw(err ? new : old);
	hcq->ibcq.cqe = hcq->engine.depth;
	return err;
}

static int resize_cq(struct ib_cq *ibcq, int entries, struct ib_udata *udata)
{
	struct hfi1tid_ib_cq *hcq = to_hcq(ibcq);
	struct hfi1tid_spare_ring spare;
	int err;

	if (!udata)
		return -EOPNOTSUPP;

	err = hfi1tid_cq_alloc_ring(&spare, entries);
	if (err)
		return err;

	mutex_lock(&hcq->resize_lock);
	err = swap_rings(hcq, &spare, udata);
	mutex_unlock(&hcq->resize_lock);
	hfi1tid_host_free_ring(spare.ring, spare.size);
	return err;
}

static int destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct hfi1tid_ib_cq *hcq = to_hcq(ibcq);

	hfi1tid_ring_withdraw(&hcq->rings[0]);
	hfi1tid_ring_withdraw(&hcq->rings[1]);
	hfi1tid_cq_destroy(&hcq->engine);
	return 0;
}

const struct ib_device_ops hfi1tid_cq_ops = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.resize_cq = resize_cq,

	INIT_RDMA_OBJ_SIZE(ib_cq, hfi1tid_ib_cq, ibcq),
};
