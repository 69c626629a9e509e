// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device.h"

/* What one ring delivers before the others, and our own QPs, get a turn. */
#define TURN_RECORDS 64
#define TURN_BYTES (256 * 1024)
#define RECORDS_AHEAD 6

struct shm_receiver {
	struct list_head list;
	struct watch watch;
	struct shm_ring *ring;
	struct shm_position at;
	u32 prefetched; /* the furthest record */
	u32 slot;
};

static const struct shm_record *next_record(const struct shm_receiver *receiver)
{
	const struct shm_record *record =
		shm_record_at(receiver->ring, receiver->at.record);

	/* Paired with the release in the sender's write_record(). */
	return smp_load_acquire(&record->number) == receiver->at.record + 1 ?
		       record :
		       NULL;
}

static void return_room(struct shm_receiver *receiver)
{
	struct shm_position *consumed = &receiver->ring->consumed;

	/* Paired with the acquires in the sender's shm_has_room(). */
	smp_store_release(&consumed->data, receiver->at.data);
	smp_store_release(&consumed->record, receiver->at.record);
}

/* The ring is not trusted: the header is copied, then checked. */
static void consume(struct shm_receiver *receiver, struct hfi1tid_rx *rx,
		    const struct shm_record *record)
{
	struct hfi1tid_burst burst = { .hdr = record->hdr };
	u32 src_qp = READ_ONCE(record->src_qp);
	struct shm_ring *ring = receiver->ring;
	bool rewind = src_qp & SHM_REWIND;
	u32 len;

	barrier();
	src_qp &= ~SHM_REWIND;
	len = min_t(u32, burst.hdr.len, HFI1TID_MAX_BURST);
	burst.data = hfi1tid_cursor_flat(
		shm_advance(ring, &receiver->at, len, rewind), len);
	if (len == burst.hdr.len && slot_of(src_qp) == receiver->slot) {
		if (unlikely(to_device(rx->dev)->tap.on))
			tap_receive_shared(rx, src_qp, &burst);
		else
			hfi1tid_receive_shared(rx, src_qp, &burst);
	}
	if (len > SHM_INLINE)
		return_room(receiver);
}

static void prefetch_backlog(struct shm_receiver *receiver,
			     const struct shm_record *next)
{
	bool two_lines = shm_is_two_lines(READ_ONCE(next->hdr.len));
	u32 end = receiver->at.record + RECORDS_AHEAD;

	if (end - receiver->prefetched > RECORDS_AHEAD)
		receiver->prefetched = receiver->at.record;

	while (receiver->prefetched != end) {
		const struct shm_record *record =
			shm_record_at(receiver->ring, ++receiver->prefetched);

		__builtin_prefetch(record);
		if (two_lines)
			__builtin_prefetch(record->payload +
					   SHM_FIRST_LINE_PAYLOAD);
	}
}

static bool take_turn(struct device *dev, struct shm_receiver *receiver)
{
	const struct shm_record *record = next_record(receiver);
	struct shm_position start = receiver->at;
	struct hfi1tid_rx rx;

	if (!record)
		return false;

	rx = (struct hfi1tid_rx){ &dev->engine, HFI1TID_RUN_BUDGET };
	do {
		consume(receiver, &rx, record);
		record = next_record(receiver);
		/* We are behind, so the sender is done with more than this. */
		if (record)
			prefetch_backlog(receiver, record);
	} while (record && receiver->at.record - start.record < TURN_RECORDS &&
		 receiver->at.data - start.data < TURN_BYTES);

	return_room(receiver);
	hfi1tid_receive_end(&rx);
	shm_wake(&receiver->ring->wake_sender, receiver->watch.fd);
	return true;
}

bool shm_receive(struct device *dev)
{
	struct shm_receiver *receiver;
	bool busy = false;

	list_for_each_entry(receiver, &dev->shm.receivers, list)
		busy |= take_turn(dev, receiver);
	return busy;
}

/* Asks each sender for a wake-up, then takes a last look. */
bool shm_receivers_idle(struct device *dev)
{
	struct shm_receiver *receiver;

	list_for_each_entry(receiver, &dev->shm.receivers, list) {
		WRITE_ONCE(receiver->ring->wake_receiver, 1);
		/* Paired with the barrier in shm_wake(). */
		smp_mb();
		if (next_record(receiver))
			return false;
	}
	return true;
}

static void free_receiver(struct shm_receiver *receiver)
{
	list_del(&receiver->list);
	close_fd(&receiver->watch.fd);
	if (receiver->ring)
		munmap(receiver->ring, sizeof(*receiver->ring));
	free(receiver);
}

/* What a process sent before it went is still delivered. */
static void hear_sender(struct device *dev, struct watch *watch)
{
	struct shm_receiver *receiver =
		container_of(watch, struct shm_receiver, watch);

	if (shm_clear_wakeups(watch->fd) || take_turn(dev, receiver))
		return;

	progress_unwatch(&dev->progress, watch);
	free_receiver(receiver);
}

/* The caller keeps both descriptors. On failure the sender sees a hang-up. */
void shm_accept(struct device *dev, u32 slot, int sock, int ring_fd)
{
	struct shm_receiver *receiver = calloc(1, sizeof(*receiver));

	if (!receiver)
		return;

	receiver->slot = slot;
	receiver->ring = shm_map(ring_fd);
	receiver->watch.fd = fcntl(sock, F_DUPFD_CLOEXEC, 0);
	receiver->watch.ready = hear_sender;
	list_add_tail(&receiver->list, &dev->shm.receivers);
	if (!receiver->ring || progress_watch(&dev->progress, &receiver->watch))
		free_receiver(receiver);
}

void shm_close_receivers(struct shm *shm)
{
	struct shm_receiver *receiver, *next;

	list_for_each_entry_safe(receiver, next, &shm->receivers, list)
		free_receiver(receiver);
}
