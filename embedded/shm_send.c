// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device.h"
#include "guard.h"

/* Bypassing the cache costs a fence, which less than this does not repay. */
#define MIN_BYPASS_LEN 4096
#define RECORDS_AHEAD 4

static struct shm_sender *sender_of(struct hfi1tid_qp *qp)
{
	return &to_device(qp->dev)->shm.senders[slot_of(qp->path.dest_qp)];
}

static void mark_blocked(struct device *dev, struct shm_sender *sender,
			 bool blocked)
{
	size_t slot = sender - dev->shm.senders;
	u64 *word = &dev->shm.blocked[slot / 64];

	if (blocked)
		__atomic_fetch_or(word, 1ULL << slot % 64, __ATOMIC_SEQ_CST);
	else
		__atomic_fetch_and(word, ~(1ULL << slot % 64),
				   __ATOMIC_SEQ_CST);
}

/* One at a time: the first may well fill the ring again. */
static void wake_first_blocked(struct device *dev, struct shm_sender *sender)
{
	struct device_qp *qp =
		list_first_entry(&sender->blocked, struct device_qp, blocked);

	list_del_init(&qp->blocked);
	hfi1tid_host_schedule(&qp->engine);
	if (list_empty(&sender->blocked))
		mark_blocked(dev, sender, false);
}

/* What is sent from now on is lost, and the QPs time out. */
static void disconnect(struct device *dev, struct shm_sender *sender)
{
	progress_unwatch(&dev->progress, &sender->watch);
	munmap(sender->ring, sizeof(*sender->ring));
	sender->ring = NULL;
	while (!list_empty(&sender->blocked))
		wake_first_blocked(dev, sender);
}

static void hear_receiver(struct device *dev, struct watch *watch)
{
	struct shm_sender *sender =
		container_of(watch, struct shm_sender, watch);

	hfi1tid_lock(&sender->lock);
	if (sender->ring && !shm_clear_wakeups(watch->fd))
		disconnect(dev, sender);
	hfi1tid_unlock(&sender->lock);
}

void shm_sender_init(struct shm_sender *sender)
{
	hfi1tid_lock_init(&sender->lock);
	sender->watch = (struct watch){ -1, hear_receiver };
	INIT_LIST_HEAD(&sender->blocked);
}

static int create_ring(struct shm_ring **ring)
{
	int fd = memfd_create("hfi1tid-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0)
		return -errno;
	if (!ftruncate(fd, sizeof(**ring)) &&
	    !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK)) {
		*ring = shm_map(fd);
		if (*ring)
			return fd;
	}
	close(fd);
	return -ENOMEM;
}

/* As on a wire, a path may lead to nobody. */
static int attach(struct device *dev, struct shm_sender *sender)
{
	struct shm_ring *ring = NULL;
	int fd = create_ring(&ring);
	int sock, err;

	if (fd < 0)
		return fd;
	sock = peers_call(dev, sender - dev->shm.senders, PEER_TAKE_RING, 0,
			  fd);
	close(fd);
	if (sock < 0) {
		munmap(ring, sizeof(*ring));
		return sock == -ECONNREFUSED || sock == -EPIPE ? 0 : sock;
	}

	sender->ring = ring;
	sender->produced = (struct shm_position){};
	sender->consumed = sender->produced;
	sender->watch.fd = sock;
	err = progress_watch(&dev->progress, &sender->watch);
	if (err)
		disconnect(dev, sender);
	return err;
}

int shm_connect(struct device *dev, u32 slot)
{
	struct shm_sender *sender = &dev->shm.senders[slot];
	struct pollfd hangup;
	int err;

	hfi1tid_lock(&sender->lock);
	/* The slot may have changed hands before the thread has noticed. */
	hangup = (struct pollfd){ sender->watch.fd, POLLRDHUP };
	if (sender->ring && poll(&hangup, 1, 0) > 0)
		disconnect(dev, sender);
	err = sender->ring ? 0 : attach(dev, sender);
	hfi1tid_unlock(&sender->lock);
	return err;
}

void shm_forget(struct hfi1tid_qp *qp)
{
	struct shm_sender *sender = sender_of(qp);

	hfi1tid_lock(&sender->lock);
	list_del_init(&to_device_qp(qp)->blocked);
	if (list_empty(&sender->blocked))
		mark_blocked(to_device(qp->dev), sender, false);
	hfi1tid_unlock(&sender->lock);
}

static bool fits(const struct shm_sender *sender, struct shm_position end)
{
	return end.record - sender->consumed.record <= SHM_RECORDS &&
	       end.data - sender->consumed.data <= SHM_DATA_SIZE;
}

static bool has_room(struct shm_sender *sender, u32 len)
{
	struct shm_position *consumed = &sender->ring->consumed;
	struct shm_position end = sender->produced;

	shm_advance(sender->ring, &end, len);
	if (fits(sender, end))
		return true;

	/* Paired with the releases in the receiver's drain(). */
	sender->consumed.record = smp_load_acquire(&consumed->record);
	sender->consumed.data = smp_load_acquire(&consumed->data);
	return fits(sender, end);
}

static bool unblock(struct device *dev, struct shm_sender *sender,
		    bool before_sleep)
{
	bool has_waiters;

	hfi1tid_lock(&sender->lock);
	has_waiters = !list_empty(&sender->blocked);
	if (has_waiters && before_sleep) {
		WRITE_ONCE(sender->ring->wake_sender, 1);
		/* Paired with the barrier in shm_wake(). */
		smp_mb();
	}
	has_waiters = has_waiters && has_room(sender, HFI1TID_MAX_BURST);
	if (has_waiters)
		wake_first_blocked(dev, sender);
	hfi1tid_unlock(&sender->lock);
	return has_waiters;
}

/* Schedules a QP for each ring that has room again; returns true if any had. */
bool shm_unblock(struct device *dev, bool before_sleep)
{
	bool woken = false;
	size_t word;
	u64 bits;

	for (word = 0; word < ARRAY_SIZE(dev->shm.blocked); word++)
		for (bits = READ_ONCE(dev->shm.blocked[word]); bits;
		     bits &= bits - 1)
			woken |= unblock(
				dev,
				&dev->shm.senders[word * 64 +
						  __builtin_ctzll(bits)],
				before_sleep);
	return woken;
}

static void block(struct hfi1tid_qp *engine, struct shm_sender *sender)
{
	struct device *dev = to_device(engine->dev);
	struct device_qp *qp = to_device_qp(engine);

	if (!list_empty(&qp->blocked))
		return;

	list_add_tail(&qp->blocked, &sender->blocked);
	mark_blocked(dev, sender, true);
	/* A sleeping thread has not asked this ring's receiver to wake it. */
	progress_rouse(&dev->progress, THREAD_ASLEEP);
}

static int fill(struct shm_sender *sender, u8 *payload,
		struct hfi1tid_cursor *src, u32 len)
{
	u32 piece;

	if (len < MIN_BYPASS_LEN || !sender->tuner.bypass)
		return hfi1tid_cursor_read(src, payload, len);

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

static int produce(struct shm_sender *sender, u32 src_qp,
		   struct hfi1tid_burst *burst)
{
	struct shm_position at = sender->produced;
	struct shm_ring *ring = sender->ring;
	struct shm_record *record = &ring->records[at.record % SHM_RECORDS];
	u32 len = record_len(burst);
	u8 *payload = shm_advance(ring, &at, len);

	if (burst->grh)
		payload = mempcpy(payload, burst->grh, HFI1TID_GRH_LEN);
	if (fill(sender, payload, &burst->data, burst->hdr.len))
		return -EFAULT;
	if (at.data / SHM_DATA_SIZE != sender->produced.data / SHM_DATA_SIZE)
		copy_tuner_lap(&sender->tuner);

	record->src_qp = src_qp;
	record->hdr = burst->hdr;
	record->hdr.len = len;
	/* Paired with the acquire in the receiver's next_record(). */
	smp_store_release(&record->number, at.record);
	sender->produced = at;
	/* The next barrier but one will not have to wait for these lines. */
	record = &ring->records[(at.record + RECORDS_AHEAD) % SHM_RECORDS];
	__builtin_prefetch(record, 1);
	if (len > SHM_FIRST_LINE_PAYLOAD)
		__builtin_prefetch(record->payload + SHM_FIRST_LINE_PAYLOAD, 1);
	shm_wake(&ring->wake_receiver, sender->watch.fd);
	return 0;
}

static int try_send(struct hfi1tid_qp *qp, struct shm_sender *sender,
		    struct hfi1tid_burst *burst)
{
	if (unlikely(!sender->ring) && burst->grh)
		attach(to_device(qp->dev), sender);
	if (!sender->ring)
		return -ENOTCONN;
	if (!has_room(sender, record_len(burst)))
		return -EAGAIN;
	return produce(sender, qp->qpn, burst);
}

/* Sends a datagram now or never. */
int shm_offer(struct hfi1tid_qp *qp, u32 slot, struct hfi1tid_burst *burst)
{
	struct shm_sender *sender = &to_device(qp->dev)->shm.senders[slot];
	int err;

	hfi1tid_lock(&sender->lock);
	err = try_send(qp, sender, burst);
	hfi1tid_unlock(&sender->lock);
	if (err)
		hfi1tid_qp_count(qp, HFI1TID_CNT_TX_ERRORS, 1);
	return err;
}

int hfi1tid_host_send_shared(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst)
{
	struct shm_sender *sender = sender_of(qp);
	int err;

	if (burst->grh && hfi1tid_is_multicast(qp->path.ends.daddr))
		return multicast_send(qp, burst);

	hfi1tid_lock(&sender->lock);
	err = try_send(qp, sender, burst);
	if (err == -EAGAIN)
		block(qp, sender);
	hfi1tid_unlock(&sender->lock);
	if (err != -ENOTCONN)
		return err;

	hfi1tid_qp_count(qp, HFI1TID_CNT_TX_ERRORS, 1);
	return 0;
}
