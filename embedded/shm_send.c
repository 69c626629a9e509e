// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Writing bursts into a ring. */
#include "device.h"
#include "guard.h"

/* Bypassing the cache costs a fence, which less than this does not repay. */
#define MIN_BYPASS_LEN 4096
/* The records of a series share a fence. */
#define MIN_SERIES_BYPASS_LEN 256
#define MAX_STAGED_BYTES (32 * 1024)
#define IDLE_DATA_SIZE (256 * 1024)

static bool fits(const struct shm_sender *sender, struct shm_position end)
{
	return end.record - sender->consumed.record <= SHM_RECORDS &&
	       end.data - sender->consumed.data <= SHM_DATA_SIZE;
}

bool shm_has_room(struct shm_sender *sender, u32 len)
{
	struct shm_position *consumed = &sender->ring->consumed;
	struct shm_position end = sender->produced;

	shm_advance(sender->ring, &end, len, false);
	if (fits(sender, end))
		return true;

	/* Paired with the releases in the receiver's return_room(). */
	sender->consumed.record = smp_load_acquire(&consumed->record);
	sender->consumed.data = smp_load_acquire(&consumed->data);
	return fits(sender, end);
}

static int fill(struct shm_sender *sender, u8 *payload,
		struct hfi1tid_cursor *src, u32 len)
{
	u32 least = sender->in_series ? MIN_SERIES_BYPASS_LEN : MIN_BYPASS_LEN;
	u32 piece;

	if (len < least || sender->tuner.cached)
		return hfi1tid_cursor_read(src, payload, len);

	sender->bypassed = true;
	for (; len; len -= piece, payload += piece) {
		if (!src->avail && hfi1tid_cursor_map(src, len))
			return -EFAULT;
		piece = min(len, src->avail);
		if (guard_copy_bypassing(payload, src->addr, piece)) {
			src->error = HFI1TID_CAUSE_UNMAPPED;
			return -EFAULT;
		}
		hfi1tid_cursor_skip(src, piece);
	}
	return 0;
}

static u32 record_len(const struct hfi1tid_burst *burst)
{
	return burst->hdr.len + (burst->grh ? HFI1TID_GRH_LEN : 0);
}

static void write_record(struct shm_ring *ring, u32 index,
			 const struct shm_record *staged)
{
	struct shm_record *record = shm_record_at(ring, index);

	if (shm_is_two_lines(staged->hdr.len))
		memcpy(record->payload, staged->payload, SHM_INLINE);
	else
		memcpy(record->payload, staged->payload,
		       SHM_FIRST_LINE_PAYLOAD);
	record->src_qp = staged->src_qp;
	record->hdr = staged->hdr;
	/* Paired with the acquire in the receiver's next_record(). */
	smp_store_release(&record->number, index + 1);
}

/*
 * Each line of the ring has to come from the receiver's core, and every atomic
 * operation would wait for it. So records are built aside and written together:
 * the oldest last, which keeps the receiver away until all are there.
 */
static void publish(struct shm_sender *sender)
{
	u32 end = sender->produced.record, count = sender->num_staged;
	bool two_lines = shm_is_two_lines(sender->staged->hdr.len);
	struct shm_ring *ring = sender->ring;
	u32 i;

	if (sender->bypassed)
		copy_fence();
	for (i = count; i--;)
		write_record(ring, end - count + i, &sender->staged[i]);

	/* The receiver is about to look at the very next one. */
	for (i = 1; i <= count; i++) {
		struct shm_record *record = shm_record_at(ring, end + i);

		__builtin_prefetch(record, 1);
		if (two_lines)
			__builtin_prefetch(
				record->payload + SHM_FIRST_LINE_PAYLOAD, 1);
	}
	sender->num_staged = 0;
	sender->staged_bytes = 0;
	sender->bypassed = false;
}

static void flush_and_unlock(struct shm_sender *sender)
{
	if (sender->num_staged)
		publish(sender);
	if (sender->in_series)
		shm_wake(&sender->ring->wake_receiver, sender->watch.fd);
	sender->in_series = false;
	hfi1tid_unlock(&sender->lock);
}

/* So that only a pair that streams pays for the pages of a whole ring. */
static bool may_rewind(struct shm_sender *sender, u32 len)
{
	u32 offset = sender->produced.data % SHM_DATA_SIZE;

	if (len <= SHM_INLINE || sender->in_series || offset < IDLE_DATA_SIZE ||
	    offset >= IDLE_DATA_SIZE + HFI1TID_MAX_BURST)
		return false;

	/* Paired with the release in the receiver's return_room(). */
	return smp_load_acquire(&sender->ring->consumed.data) ==
	       sender->produced.data;
}

static int produce(struct shm_sender *sender, u32 src_qp,
		   struct hfi1tid_burst *burst)
{
	struct shm_record *record = &sender->staged[sender->num_staged];
	struct shm_position at = sender->produced;
	struct shm_ring *ring = sender->ring;
	u32 len = record_len(burst);
	/* A rewind leaves less room for a while, and multicast does not wait. */
	bool rewind = burst->hdr.dest_qp != HFI1TID_MULTICAST_QPN &&
		      may_rewind(sender, len);
	u8 *payload = shm_advance(ring, &at, len, rewind);

	if (len <= SHM_INLINE)
		payload = record->payload;
	if (burst->grh)
		payload = mempcpy(payload, burst->grh, HFI1TID_GRH_LEN);
	if (fill(sender, payload, &burst->data, burst->hdr.len))
		return -EFAULT;
	if (!rewind &&
	    at.data / SHM_DATA_SIZE != sender->produced.data / SHM_DATA_SIZE)
		copy_tuner_lap(&sender->tuner);

	record->src_qp = src_qp | (rewind ? SHM_REWIND : 0);
	record->hdr = burst->hdr;
	record->hdr.len = len;
	sender->produced = at;
	sender->staged_bytes += len;
	if (++sender->num_staged < SHM_STAGED &&
	    sender->staged_bytes < MAX_STAGED_BYTES && sender->in_series)
		return 0;

	sender->in_series = true;
	publish(sender);
	/* Only a head start for a sleeper: the flush has the barrier. */
	if (READ_ONCE(ring->wake_receiver))
		shm_wake(&ring->wake_receiver, sender->watch.fd);
	return 0;
}

static int try_send(struct hfi1tid_qp *qp, struct shm_sender *sender,
		    struct hfi1tid_burst *burst)
{
	if (unlikely(!sender->ring) && burst->grh)
		shm_attach(to_device(qp->dev), sender);
	if (sender->ring && !shm_has_room(sender, record_len(burst)))
		return -EAGAIN;
	if (unlikely(to_device(qp->dev)->tap.on) && !tap_send_shared(qp, burst))
		return 0;
	return sender->ring ? produce(sender, qp->qpn, burst) : -ENOTCONN;
}

/* Sends a datagram now or never. */
int shm_offer(struct hfi1tid_qp *qp, u32 slot, struct hfi1tid_burst *burst)
{
	struct shm_sender *sender = &to_device(qp->dev)->shm.senders[slot];
	int err;

	hfi1tid_lock(&sender->lock);
	err = try_send(qp, sender, burst);
	flush_and_unlock(sender);
	if (err)
		hfi1tid_qp_count(qp, HFI1TID_CNT_TX_ERRORS, 1);
	return err;
}

int hfi1tid_host_send_shared(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst)
{
	struct shm_sender *sender = to_device_qp(qp)->sender;
	int err;

	if (burst->grh && hfi1tid_is_multicast(qp->path.ends.daddr))
		return multicast_send(qp, burst);

	if (!sender) {
		sender = shm_sender_of(qp);
		hfi1tid_lock(&sender->lock);
		to_device_qp(qp)->sender = sender;
	}
	err = try_send(qp, sender, burst);
	if (err == -EAGAIN)
		shm_block(qp, sender);
	if (err != -ENOTCONN)
		return err;

	hfi1tid_qp_count(qp, HFI1TID_CNT_TX_ERRORS, 1);
	return 0;
}

void hfi1tid_host_flush_shared(struct hfi1tid_qp *engine)
{
	struct device_qp *qp = to_device_qp(engine);

	if (qp->sender)
		flush_and_unlock(qp->sender);
	qp->sender = NULL;
}
