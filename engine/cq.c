// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/cq.h"

int hfi1tid_cq_alloc_ring(struct hfi1tid_spare_ring *spare, u32 entries)
{
	if (!entries || entries > HFI1TID_MAX_CQE)
		return -EINVAL;

	spare->depth = roundup_pow_of_two(entries);
	spare->size =
		sizeof(*spare->ring) + spare->depth * sizeof(*spare->ring->cqe);
	spare->ring = hfi1tid_host_alloc_ring(spare->size);
	return spare->ring ? 0 : -ENOMEM;
}

static void swap_rings(struct hfi1tid_cq *cq, struct hfi1tid_spare_ring *spare)
{
	struct hfi1tid_spare_ring old = { cq->ring, cq->ring_size, cq->depth };

	cq->ring = spare->ring;
	cq->ring_size = spare->size;
	cq->depth = spare->depth;
	*spare = old;
}

int hfi1tid_cq_create(struct hfi1tid_cq *cq, struct hfi1tid_dev *dev,
		      u32 entries)
{
	struct hfi1tid_spare_ring spare;
	int err;

	if (!hfi1tid_take_one(&dev->num_cqs, HFI1TID_MAX_CQ))
		return -ENOMEM;
	err = hfi1tid_cq_alloc_ring(&spare, entries);
	if (err) {
		atomic_dec_return(&dev->num_cqs);
		return err;
	}

	cq->dev = dev;
	swap_rings(cq, &spare);
	hfi1tid_lock_init(&cq->lock);
	return 0;
}

static void write_entry(struct hfi1tid_cq *cq, u32 index,
			const struct hfi1tid_cqe *cqe)
{
	struct hfi1tid_cqe *slot = &cq->ring->cqe[index & (cq->depth - 1)];

	memcpy(slot, cqe, offsetof(struct hfi1tid_cqe, reserved));
	/* Paired with the acquire in the provider's poll. */
	smp_store_release(&slot->owner, hfi1tid_cqe_owner(index, cq->depth));
}

int hfi1tid_cq_resize(struct hfi1tid_cq *cq, struct hfi1tid_spare_ring *spare)
{
	u32 index;

	hfi1tid_lock(&cq->lock);
	index = smp_load_acquire(&cq->ring->consumer);
	if (cq->producer - index > min(cq->depth, spare->depth)) {
		hfi1tid_unlock(&cq->lock);
		return -EINVAL;
	}

	swap_rings(cq, spare);
	cq->consumer = index;
	cq->ring->consumer = index;
	cq->ring->arm = READ_ONCE(spare->ring->arm);
	for (; index != cq->producer; index++)
		write_entry(cq, index,
			    &spare->ring->cqe[index & (spare->depth - 1)]);
	hfi1tid_unlock(&cq->lock);
	return 0;
}

void hfi1tid_cq_destroy(struct hfi1tid_cq *cq)
{
	hfi1tid_host_free_ring(cq->ring, cq->ring_size);
	atomic_dec_return(&cq->dev->num_cqs);
}

u32 hfi1tid_cq_consumed(struct hfi1tid_cq *cq)
{
	u32 index;

	hfi1tid_lock(&cq->lock);
	index = READ_ONCE(cq->ring->consumer);
	hfi1tid_unlock(&cq->lock);
	return index;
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
u32 hfi1tid_cq_push(struct hfi1tid_cq *cq, struct hfi1tid_cqe *cqe,
		    bool solicited)
{
	hfi1tid_lock(&cq->lock);
	if (unlikely(cq->timestamps))
		cqe->timestamp = hfi1tid_host_now_ns();
	if (unlikely(cq->overrun || is_full(cq))) {
		cq->overrun = true;
		hfi1tid_unlock(&cq->lock);
		return HFI1TID_CQ_OVERRUN;
	}

	write_entry(cq, cq->producer++, cqe);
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
	bool notify;

	if (unlikely(news & HFI1TID_CQ_OVERRUN))
		report_overrun(cq);
	if (!(news & HFI1TID_CQ_ENTRY))
		return;
	if (news & HFI1TID_CQ_SOLICITED)
		wanted |= HFI1TID_ARM_SOLICITED;

	hfi1tid_lock(&cq->lock);
	/* A program that arms and then polls gets the entry or the event. */
	smp_mb();
	notify = READ_ONCE(cq->ring->arm) & wanted && xchg(&cq->ring->arm, 0);
	hfi1tid_unlock(&cq->lock);
	if (notify)
		hfi1tid_host_cq_notify(cq);
}
