// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * QPs that wait to be run, and their timers. A QP on these lists may be on its
 * way to destruction, so it is taken off by number and looked up again.
 */
#include <sys/eventfd.h>

#include "device.h"

static void wake_and_unlock(struct progress *progress, bool wake)
{
	if (wake)
		progress->state = THREAD_AWAKE;
	hfi1tid_unlock(&progress->work_lock);
	if (wake)
		eventfd_write(progress->wakeup.fd, 1);
}

/* Wakes the thread if it is in the state @from. */
void progress_rouse(struct progress *progress, enum thread_state from)
{
	hfi1tid_lock(&progress->work_lock);
	wake_and_unlock(progress, progress->state == from);
}

void hfi1tid_host_schedule(struct hfi1tid_qp *engine)
{
	struct progress *progress = &to_device(engine->dev)->progress;
	struct device_qp *qp = to_device_qp(engine);

	hfi1tid_lock(&progress->work_lock);
	if (list_empty(&qp->runnable)) {
		list_add_tail(&qp->runnable, &progress->runnable);
		WRITE_ONCE(progress->has_runnable, true);
	}
	wake_and_unlock(progress, progress->state == THREAD_ASLEEP);
}

void hfi1tid_host_set_timer(struct hfi1tid_qp *engine, u64 deadline_ns)
{
	struct progress *progress = &to_device(engine->dev)->progress;

	hfi1tid_lock(&progress->work_lock);
	timers_set(&progress->timers, &to_device_qp(engine)->timer,
		   deadline_ns);
	wake_and_unlock(progress, progress->state != THREAD_AWAKE &&
					  deadline_ns < progress->sleep_until);
}

void hfi1tid_host_quiesce(struct hfi1tid_qp *engine)
{
	struct progress *progress = &to_device(engine->dev)->progress;
	struct device_qp *qp = to_device_qp(engine);

	hfi1tid_lock(&progress->work_lock);
	list_del_init(&qp->runnable);
	timers_stop(&progress->timers, &qp->timer);
	hfi1tid_unlock(&progress->work_lock);
}

bool work_run_one(struct device *dev)
{
	struct progress *progress = &dev->progress;
	struct hfi1tid_qp *qp = NULL;
	struct device_qp *first;

	if (!READ_ONCE(progress->has_runnable))
		return false;

	hfi1tid_lock(&progress->work_lock);
	if (!list_empty(&progress->runnable)) {
		first = list_first_entry(&progress->runnable, struct device_qp,
					 runnable);
		list_del_init(&first->runnable);
		qp = hfi1tid_qp_get(&dev->engine, first->engine.qpn);
	}
	WRITE_ONCE(progress->has_runnable, !list_empty(&progress->runnable));
	hfi1tid_unlock(&progress->work_lock);
	if (!qp)
		return false;

	if (hfi1tid_qp_run(qp, HFI1TID_RUN_BUDGET))
		hfi1tid_host_schedule(qp);
	hfi1tid_qp_put(qp);
	return true;
}

static u64 next_deadline(struct progress *progress)
{
	const struct timer *first = timers_first(&progress->timers);

	return first ? first->deadline : UINT64_MAX;
}

static void expire(struct device *dev, u64 now, bool send_acks)
{
	struct progress *progress = &dev->progress;

	hfi1tid_lock(&progress->work_lock);
	progress->state = THREAD_AWAKE;
	while (next_deadline(progress) <= now) {
		struct device_qp *first =
			container_of(timers_first(&progress->timers),
				     struct device_qp, timer);
		struct hfi1tid_qp *qp =
			hfi1tid_qp_get(&dev->engine, first->engine.qpn);

		timers_stop(&progress->timers, &first->timer);
		if (!qp)
			continue;

		hfi1tid_unlock(&progress->work_lock);
		if (send_acks)
			hfi1tid_qp_send_held_ack(qp);
		hfi1tid_qp_timeout(qp);
		hfi1tid_qp_put(qp);
		hfi1tid_lock(&progress->work_lock);
	}
	hfi1tid_unlock(&progress->work_lock);
}

void work_expire_timers(struct device *dev, u64 now)
{
	expire(dev, now, false);
}

/* A QP that holds an ACK has a timer, which may safely expire early. */
void work_send_held_acks(struct device *dev)
{
	struct progress *progress = &dev->progress;

	hfi1tid_lock(&progress->work_lock);
	timers_make_all_due(&progress->timers);
	hfi1tid_unlock(&progress->work_lock);
	expire(dev, 0, true);
}

/* Lowers *@until to the next timer. Returns false if work forbids sleep. */
bool work_prepare_sleep(struct progress *progress, enum thread_state state,
			u64 *until)
{
	bool may_sleep;

	hfi1tid_lock(&progress->work_lock);
	may_sleep = state == THREAD_ASLEEP ?
			    list_empty(&progress->runnable) :
			    !atomic_read_acquire(&progress->armed_cqs);
	if (may_sleep) {
		*until = min(*until, next_deadline(progress));
		progress->sleep_until = *until;
		progress->state = state;
	}
	hfi1tid_unlock(&progress->work_lock);
	return may_sleep;
}
