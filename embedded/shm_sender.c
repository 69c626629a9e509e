// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A sender's connection to its receiver, and the QPs that wait for room. */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device.h"

struct shm_sender *shm_sender_of(struct hfi1tid_qp *qp)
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
	free(sender->staged);
	sender->staged = NULL;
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
int shm_attach(struct device *dev, struct shm_sender *sender)
{
	struct shm_ring *ring = NULL;
	int fd, sock, err;

	fd = create_ring(&ring);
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
	sender->staged = calloc(SHM_STAGED, sizeof(*sender->staged));
	err = sender->staged ? progress_watch(&dev->progress, &sender->watch) :
			       -ENOMEM;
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
	err = sender->ring ? 0 : shm_attach(dev, sender);
	hfi1tid_unlock(&sender->lock);
	return err;
}

void shm_forget(struct hfi1tid_qp *qp)
{
	struct shm_sender *sender = shm_sender_of(qp);

	hfi1tid_lock(&sender->lock);
	list_del_init(&to_device_qp(qp)->blocked);
	if (list_empty(&sender->blocked))
		mark_blocked(to_device(qp->dev), sender, false);
	hfi1tid_unlock(&sender->lock);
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
	has_waiters = has_waiters && shm_has_room(sender, HFI1TID_MAX_BURST);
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

void shm_block(struct hfi1tid_qp *engine, struct shm_sender *sender)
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
