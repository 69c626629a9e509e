// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/cq.h"

int hfi1tid_cq_create(struct hfi1tid_cq *cq, struct hfi1tid_dev *dev,
		      u32 entries)
{
	if (!entries || entries > HFI1TID_MAX_CQE)
		return -EINVAL;
	if (!hfi1tid_take_one(&dev->num_cqs, HFI1TID_MAX_CQ))
		return -ENOMEM;

	cq->dev = dev;
	cq->depth = roundup_pow_of_two(entries);
	cq->ring_size = sizeof(*cq->ring) + cq->depth * sizeof(*cq->ring->cqe);
	cq->ring = hfi1tid_host_alloc_ring(cq->ring_size);
	if (!cq->ring) {
		atomic_dec_return(&dev->num_cqs);
		return -ENOMEM;
	}
	hfi1tid_lock_init(&cq->lock);
	return 0;
}

void hfi1tid_cq_destroy(struct hfi1tid_cq *cq)
{
	hfi1tid_host_free_ring(cq->ring, cq->ring_size);
	atomic_dec_return(&cq->dev->num_cqs);
}

/* A false consumer index costs the program only its own entries. */
static bool is_full(struct hfi1tid_cq *cq)
{
	if (cq->producer - cq->consumer < cq->depth)
		return false;

	/* Paired with the release by which the provider returns entries. */
	cq->consumer = smp_load_acquire(&cq->ring->consumer);
	return cq->producer - cq->consumer >= cq->depth;
}

/* Returns the news for hfi1tid_cq_announce(). An overrun is final. */
u32 hfi1tid_cq_push(struct hfi1tid_cq *cq, const struct hfi1tid_cqe *cqe,
		    bool solicited)
{
	struct hfi1tid_cqe *slot;

	hfi1tid_lock(&cq->lock);
	if (unlikely(cq->overrun || is_full(cq))) {
		cq->overrun = true;
		hfi1tid_unlock(&cq->lock);
		return HFI1TID_CQ_OVERRUN;
	}

	slot = &cq->ring->cqe[cq->producer & (cq->depth - 1)];
	memcpy(slot, cqe, offsetof(struct hfi1tid_cqe, reserved));
	/* Paired with the acquire in the provider's poll. */
	smp_store_release(&slot->owner,
			  hfi1tid_cqe_owner(cq->producer, cq->depth));
	cq->producer++;
	hfi1tid_unlock(&cq->lock);

	if (solicited || cqe->syndrome)
		return HFI1TID_CQ_ENTRY | HFI1TID_CQ_SOLICITED;
	return HFI1TID_CQ_ENTRY;
}

static void report_overrun(struct hfi1tid_cq *cq)
{
	bool first;

	hfi1tid_lock(&cq->lock);
	first = !cq->overrun_reported;
	cq->overrun_reported = true;
	hfi1tid_unlock(&cq->lock);

	if (first)
		hfi1tid_host_cq_event(cq, HFI1TID_EVENT_CQ_ERR);
}

void hfi1tid_cq_announce(struct hfi1tid_cq *cq, u32 news)
{
	u32 wanted = HFI1TID_ARM_ANY;

	if (unlikely(news & HFI1TID_CQ_OVERRUN))
		report_overrun(cq);
	if (!(news & HFI1TID_CQ_ENTRY))
		return;
	if (news & HFI1TID_CQ_SOLICITED)
		wanted |= HFI1TID_ARM_SOLICITED;

	/* A program that arms and then polls gets the entry or the event. */
	smp_mb();
	if (READ_ONCE(cq->ring->arm) & wanted && xchg(&cq->ring->arm, 0))
		hfi1tid_host_cq_notify(cq);
}
