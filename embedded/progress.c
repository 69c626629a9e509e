// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A program that polls does the device's work itself, with no thread switch.
 * The thread stands by once the polls have been doing all the work, and takes
 * over when they stop. If it finds that it had to serve a WRITE, READ or
 * atomic, the program is waiting on memory, and it stays ready to be woken.
 */
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "device.h"

#define STANDBY_STREAK 16
#define WARY_REQUESTS 1024
/* How soon the thread notices that polls have stopped. */
#define STANDBY_NS 1000000
/* How long it waits for more work before it sleeps, if no one polls. */
#define SPIN_NS 50000
#define HOUSEKEEPING_NS 200000
/* Idle polls between offers of the core to whoever we may be waiting for. */
#define POLLS_PER_YIELD 64
#define SHORTEST_SLICE_NS 100000
#define SETTLE_NS 100000000
#define MAX_EVENTS 32

void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static void clear_wakeup(struct device *dev, struct watch *watch)
{
	eventfd_t count;

	eventfd_read(watch->fd, &count);
}

void progress_init(struct progress *progress)
{
	progress->epoll_fd = -1;
	progress->wakeup = (struct watch){ -1, clear_wakeup };
	hfi1tid_lock_init(&progress->receive_lock);
	hfi1tid_lock_init(&progress->work_lock);
	INIT_LIST_HEAD(&progress->runnable);
}

int progress_open(struct progress *progress)
{
	progress->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	progress->wakeup.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (progress->epoll_fd < 0 || progress->wakeup.fd < 0)
		return -errno;
	return progress_watch(progress, &progress->wakeup);
}

void progress_close(struct progress *progress)
{
	close_fd(&progress->epoll_fd);
	close_fd(&progress->wakeup.fd);
}

int progress_watch(struct progress *progress, struct watch *watch)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = watch };

	return epoll_ctl(progress->epoll_fd, EPOLL_CTL_ADD, watch->fd, &event) ?
		       -errno :
		       0;
}

/* Closing alone would not do while a child has yet to close its copy. */
void progress_unwatch(struct progress *progress, struct watch *watch)
{
	epoll_ctl(progress->epoll_fd, EPOLL_CTL_DEL, watch->fd, NULL);
	close_fd(&watch->fd);
}

static u64 rdma_requests(const struct device *dev)
{
	return READ_ONCE(dev->stats->counter[HFI1TID_CNT_RDMA_REQUESTS]);
}

static bool work(struct device *dev)
{
	struct progress *progress = &dev->progress;
	bool busy = false;

	if (!pthread_mutex_trylock(&progress->receive_lock.mutex)) {
		busy = shm_poll(dev);
		busy |= udp_poll(dev);
		hfi1tid_unlock(&progress->receive_lock);
	}
	return work_run_one(dev) || busy;
}

static void lengthen_streak(struct progress *progress)
{
	u32 streak = READ_ONCE(progress->streak);

	if (streak < STANDBY_STREAK)
		WRITE_ONCE(progress->streak, streak + 1);
}

/* The program has polled a CQ in vain. */
void progress_poll(struct device *dev)
{
	static __thread u32 idle_polls
		__attribute__((tls_model("initial-exec")));
	struct progress *progress = &dev->progress;
	bool in_vain;

	if (!READ_ONCE(progress->polled))
		WRITE_ONCE(progress->polled, true);

	in_vain = !work(dev);
	if (READ_ONCE(progress->in_vain) != in_vain)
		WRITE_ONCE(progress->in_vain, in_vain);
	if (in_vain) {
		if (++idle_polls % POLLS_PER_YIELD == 0)
			sched_yield();
		return;
	}

	idle_polls = 0;
	lengthen_streak(progress);
}

/* The thread has done some work, which a poller may have been about to do. */
static void note_own_work(struct progress *progress, bool attended,
			  bool served_rdma)
{
	bool beat_poller = attended && READ_ONCE(progress->in_vain);

	if (served_rdma) {
		/* A program may drain its CQ and then wait on memory. */
		if (!attended && READ_ONCE(progress->streak) >= STANDBY_STREAK)
			progress->wary = WARY_REQUESTS;
		else if (progress->wary)
			progress->wary--;
		if (!beat_poller || progress->wary)
			WRITE_ONCE(progress->streak, 0);
		return;
	}

	/* It may have been the completion that ends the polls. */
	WRITE_ONCE(progress->in_vain, false);
	if (beat_poller)
		lengthen_streak(progress);
}

static void serve_watches(struct device *dev)
{
	struct progress *progress = &dev->progress;
	struct epoll_event events[MAX_EVENTS];
	int count, i;

	if (epoll_wait(progress->epoll_fd, events, 1, 0) <= 0)
		return;

	/* Again, for until we had the lock a watch could be freed. */
	hfi1tid_lock(&progress->receive_lock);
	count = epoll_wait(progress->epoll_fd, events, MAX_EVENTS, 0);
	for (i = 0; i < count; i++) {
		struct watch *watch = events[i].data.ptr;

		watch->ready(dev, watch);
	}
	hfi1tid_unlock(&progress->receive_lock);
}

static void doze(struct device *dev, enum thread_state state, u64 now)
{
	struct progress *progress = &dev->progress;
	bool asleep = state == THREAD_ASLEEP;
	u64 until = asleep ? UINT64_MAX : now + STANDBY_NS;
	struct pollfd fds[] = {
		{ progress->epoll_fd, POLLIN },
		{ -1, POLLIN },
	};
	struct timespec timeout;

	/* Housekeeping may have cleared the wake-up that came with a stop. */
	if (!work_prepare_sleep(progress, state, &until) || until <= now ||
	    (asleep && !shm_request_wakeups(dev)) ||
	    READ_ONCE(progress->stopping) || READ_ONCE(progress->acks_wanted))
		return;

	if (asleep)
		fds[1].fd = READ_ONCE(dev->udp.rx_fd);
	timeout = to_timespec(until - now);
	ppoll(fds, ARRAY_SIZE(fds), until == UINT64_MAX ? NULL : &timeout,
	      NULL);
}

/*
 * From Linux 6.12 a thread with a short slice preempts a spinning one as it
 * wakes. glibc has neither this call nor its structure.
 */
static void ask_for_short_slices(void)
{
	struct {
		u32 size, policy;
		u64 flags;
		u32 nice, priority;
		u64 runtime, deadline, period;
	} attr;

	if (syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0) ||
	    attr.policy != SCHED_OTHER)
		return;

	attr.runtime = SHORTEST_SLICE_NS;
	syscall(SYS_sched_setattr, 0, &attr, 0);
}

static void *progress_thread(void *arg)
{
	struct device *dev = arg;
	struct progress *progress = &dev->progress;
	u64 last_poll = 0, last_work = 0, last_housekeeping = 0;

	prctl(PR_SET_NAME, "hfi1tid");
	ask_for_short_slices();

	while (!READ_ONCE(progress->stopping)) {
		u64 now = hfi1tid_host_now_ns();
		u64 requests = rdma_requests(dev);
		bool attended;

		if (READ_ONCE(progress->acks_wanted)) {
			work_send_held_acks(dev);
			smp_store_release(&progress->acks_wanted, false);
		}
		if (now - last_housekeeping > HOUSEKEEPING_NS) {
			last_housekeeping = now;
			work_expire_timers(dev, now);
			serve_watches(dev);
		}
		if (READ_ONCE(progress->polled)) {
			WRITE_ONCE(progress->polled, false);
			last_poll = now;
		}
		attended = now - last_poll < STANDBY_NS &&
			   !atomic_read_acquire(&progress->armed_cqs);

		if (attended && READ_ONCE(progress->streak) >= STANDBY_STREAK) {
			doze(dev, THREAD_STANDING_BY, now);
			last_housekeeping = 0;
		} else if (work(dev)) {
			last_work = hfi1tid_host_now_ns();
			note_own_work(progress, attended,
				      rdma_requests(dev) != requests);
		} else if (!attended && now - last_work < SPIN_NS) {
			sched_yield();
		} else {
			doze(dev, THREAD_ASLEEP, now);
			last_housekeeping = 0;
		}
	}
	return NULL;
}

/* The thread takes none of the program's signals, only its own faults. */
int progress_start(struct device *dev)
{
	pthread_attr_t attr;
	sigset_t blocked;
	int err;

	sigfillset(&blocked);
	sigdelset(&blocked, SIGSEGV);
	sigdelset(&blocked, SIGBUS);
	pthread_attr_init(&attr);
	err = pthread_attr_setsigmask_np(&attr, &blocked);
	if (!err)
		err = pthread_create(&dev->progress.thread, &attr,
				     progress_thread, dev);
	pthread_attr_destroy(&attr);
	return -err;
}

/* Takes the receive lock, but does not wait for a holder that we interrupted. */
bool progress_lock_at_exit(struct progress *progress)
{
	u64 until = hfi1tid_host_now_ns() + SETTLE_NS;
	struct timespec deadline = to_timespec(until);

	return !pthread_mutex_clocklock(&progress->receive_lock.mutex,
					CLOCK_MONOTONIC, &deadline);
}

/* The caller may be a signal handler that holds our locks: the thread acts. */
void progress_send_held_acks(struct progress *progress)
{
	u64 until = hfi1tid_host_now_ns() + SETTLE_NS;

	WRITE_ONCE(progress->acks_wanted, true);
	eventfd_write(progress->wakeup.fd, 1);
	while (smp_load_acquire(&progress->acks_wanted) &&
	       hfi1tid_host_now_ns() < until)
		hfi1tid_host_relax();
}

void progress_stop(struct device *dev)
{
	WRITE_ONCE(dev->progress.stopping, true);
	eventfd_write(dev->progress.wakeup.fd, 1);
	pthread_join(dev->progress.thread, NULL);
}
