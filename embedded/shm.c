// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the two ends of a ring have in common. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "device.h"

void shm_init(struct shm *shm)
{
	size_t slot;

	INIT_LIST_HEAD(&shm->receivers);
	for (slot = 0; slot < ARRAY_SIZE(shm->senders); slot++)
		shm_sender_init(&shm->senders[slot]);
}

/* Takes no lock: a forked child calls it too. */
void shm_close(struct shm *shm)
{
	struct shm_sender *sender;

	shm_close_receivers(shm);
	for (sender = shm->senders;
	     sender < shm->senders + ARRAY_SIZE(shm->senders); sender++) {
		close_fd(&sender->watch.fd);
		if (sender->ring)
			munmap(sender->ring, sizeof(*sender->ring));
		free(sender->staged);
	}
}

/* Returns NULL unless @fd is a whole ring that nobody can cut short. */
struct shm_ring *shm_map(int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct shm_ring *ring;
	struct stat file;

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &file) ||
	    file.st_size != sizeof(*ring))
		return NULL;

	ring = mmap(NULL, sizeof(*ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		    0);
	return ring == MAP_FAILED ? NULL : ring;
}

/* Follows a change to the ring, for which the other end may be waiting. */
void shm_wake(u32 *flag, int sock)
{
	/* Paired with the barrier between setting @flag and a last look. */
	smp_mb();
	if (READ_ONCE(*flag) && xchg(flag, 0))
		send(sock, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* Returns false if the other end has gone. */
bool shm_clear_wakeups(int sock)
{
	char wakeup;
	ssize_t len = recv(sock, &wakeup, 1, MSG_DONTWAIT);

	return len > 0 || (len < 0 && errno == EAGAIN);
}

/* Under the receive lock. */
bool shm_poll(struct device *dev)
{
	bool busy = shm_receive(dev);

	return shm_unblock(dev, false) || busy;
}

/* Returns false if there is work already, and the thread must not sleep. */
bool shm_request_wakeups(struct device *dev)
{
	bool idle;

	hfi1tid_lock(&dev->progress.receive_lock);
	idle = shm_receivers_idle(dev) && !shm_unblock(dev, true);
	hfi1tid_unlock(&dev->progress.receive_lock);
	return idle;
}
