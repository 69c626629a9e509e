/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Who runs the device: the program while it polls, and a thread otherwise. */
#ifndef HFI1TID_EMBEDDED_PROGRESS_H
#define HFI1TID_EMBEDDED_PROGRESS_H

#include <stdint.h>
#include <time.h>

#include "timers.h"

#define NSEC_PER_SEC 1000000000ULL

struct device;

/* A descriptor that the thread serves, under the receive lock. */
struct watch {
	int fd;
	void (*ready)(struct device *dev, struct watch *watch);
};

enum thread_state {
	THREAD_AWAKE,
	THREAD_STANDING_BY, /* dozes, and looks now and then if polls go on */
	THREAD_ASLEEP, /* must be woken for any work */
};

struct progress {
	pthread_t thread;
	int epoll_fd;
	struct watch wakeup;
	bool stopping;
	bool acks_wanted; /* set by a thread that is exiting, and waits */

	/* Whoever holds it reads the links. */
	struct hfi1tid_lock receive_lock;

	struct hfi1tid_lock work_lock;
	struct list_head runnable;
	enum thread_state state;
	u64 sleep_until;

	/* Hints, which need no lock. */
	bool has_runnable;
	bool polled;
	bool in_vain; /* was the last poll, so another is likely to follow */
	u32 streak; /* of polls that did work, since the thread had to */
	u32 wary; /* counts down from a request that standing by has delayed */
	atomic_t armed_cqs;

	struct timers timers; /* under the work lock */
};

static inline struct timespec to_timespec(u64 ns)
{
	return (struct timespec){ (time_t)(ns / NSEC_PER_SEC),
				  (long)(ns % NSEC_PER_SEC) };
}

void progress_init(struct progress *progress);
int progress_open(struct progress *progress);
void progress_close(struct progress *progress);
int progress_start(struct device *dev);
bool progress_lock_at_exit(struct progress *progress);
void progress_send_held_acks(struct progress *progress);
void progress_stop(struct device *dev);

int progress_watch(struct progress *progress, struct watch *watch);
void progress_unwatch(struct progress *progress, struct watch *watch);
void progress_rouse(struct progress *progress, enum thread_state from);
void progress_poll(struct device *dev);

/* work.c: the lists under the work lock. */
bool work_run_one(struct device *dev);
void work_expire_timers(struct device *dev, u64 now);
void work_send_held_acks(struct device *dev);
bool work_prepare_sleep(struct progress *progress, enum thread_state state,
			u64 *until);

void close_fd(int *fd);

#endif
