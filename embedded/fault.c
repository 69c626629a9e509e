// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * --fault. Loss, reordering and delay strike packets as they arrive, under the
 * receive lock, so that a seed always strikes the same ones in their order.
 */
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "device.h"

/* How long a packet waits for another to overtake it. */
#define OVERTAKE_NS 1000000
/* More is dropped, as by a router whose queue is full. */
#define MAX_DELAYED_BYTES (64 << 20)

/* SplitMix64, which is as good with a seed of 1 as with any. */
static bool chance(struct faults *faults, u64 per_billion)
{
	u64 bits = faults->random += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return (bits ^ bits >> 31) % HFI1TID_CERTAIN < per_billion;
}

static size_t size_of(const struct arrival *arrival)
{
	return sizeof(*arrival) + arrival->len;
}

static void delay(struct faults *faults, struct arrival *arrival, u64 now)
{
	arrival->due = now + faults->wanted.delay_ns;
	faults->delayed_bytes += size_of(arrival);
	list_add_tail(&arrival->list, &faults->delayed);
}

static void delay_overtaken(struct faults *faults, u64 now)
{
	if (faults->overtaken)
		delay(faults, faults->overtaken, now);
	faults->overtaken = NULL;
}

static void wake_by(struct faults *faults, u64 due)
{
	struct itimerspec timer = { .it_value = to_timespec(due) };

	if (faults->timer_due && faults->timer_due <= due)
		return;

	faults->timer_due = due;
	timerfd_settime(faults->timer.fd, TFD_TIMER_ABSTIME, &timer, NULL);
}

static void deliver_due(struct hfi1tid_rx *rx, struct faults *faults, u64 now)
{
	struct arrival *arrival, *next;

	if (faults->overtaken && faults->overtaken->due <= now)
		delay_overtaken(faults, now);
	if (faults->overtaken)
		wake_by(faults, faults->overtaken->due);

	list_for_each_entry_safe(arrival, next, &faults->delayed, list) {
		if (arrival->due > now) {
			wake_by(faults, arrival->due);
			break;
		}
		list_del(&arrival->list);
		faults->delayed_bytes -= size_of(arrival);
		if (faults_port_is_up(faults))
			tap_deliver(rx, arrival);
		free(arrival);
	}
}

/* Takes over @arrival, and delivers it now, later or never. */
void faults_receive(struct hfi1tid_rx *rx, struct arrival *arrival)
{
	struct faults *faults = &to_device(rx->dev)->tap.faults;
	bool dropped = chance(faults, faults->wanted.drop);
	bool reordered = chance(faults, faults->wanted.reorder);
	u64 now = hfi1tid_host_now_ns();

	if (dropped || faults->delayed_bytes > MAX_DELAYED_BYTES) {
		hfi1tid_host_count(rx->dev, HFI1TID_CNT_RX_DROPS, 1);
		free(arrival);
	} else if (reordered && !faults->overtaken) {
		arrival->due = now + OVERTAKE_NS;
		faults->overtaken = arrival;
	} else {
		delay(faults, arrival, now);
		delay_overtaken(faults, now);
	}
	deliver_due(rx, faults, now);
}

static void hear_timer(struct device *dev, struct watch *watch)
{
	struct hfi1tid_rx rx = { &dev->engine, HFI1TID_RUN_BUDGET };
	u64 expiries;

	if (read(watch->fd, &expiries, sizeof(expiries)) < 0)
		return;

	dev->tap.faults.timer_due = 0;
	deliver_due(&rx, &dev->tap.faults, hfi1tid_host_now_ns());
	hfi1tid_receive_end(&rx);
}

static bool is_due(u64 count, u64 limit, bool *done)
{
	return limit && count >= limit && !xchg(done, true);
}

/* @qp, which is locked, has sent or received a packet. */
void faults_count(struct faults *faults, struct hfi1tid_qp *qp, u8 op)
{
	u64 count;

	/* The number of these depends on timing. */
	if (op == HFI1TID_ACK || op >= HFI1TID_TID_ACK)
		return;

	count = __atomic_add_fetch(&faults->packets, 1, __ATOMIC_RELAXED);
	if (hfi1tid_qp_connected(qp) &&
	    is_due(count, faults->wanted.fail_qp, &faults->qp_failed))
		hfi1tid_qp_fatal(qp, "--fault fail-qp has reached its count");
	/* The event takes the receive lock, which comes before a QP's. */
	if (is_due(count, faults->wanted.fail_port, &faults->port_failed))
		eventfd_write(faults->port_alarm.fd, 1);
}

static void hear_port_alarm(struct device *dev, struct watch *watch)
{
	progress_unwatch(&dev->progress, watch);
	port_refresh(dev);
}

void faults_init(struct faults *faults)
{
	faults->port_alarm = (struct watch){ -1, hear_port_alarm };
	faults->timer = (struct watch){ -1, hear_timer };
	INIT_LIST_HEAD(&faults->delayed);
}

int faults_open(struct device *dev, const char *text)
{
	struct faults *faults = &dev->tap.faults;
	struct hfi1tid_faults *wanted = &faults->wanted;

	if (sscanf(text, HFI1TID_FAULTS_FORMAT,
		   HFI1TID_FAULTS_FIELDS(&wanted)) !=
	    sizeof(*wanted) / sizeof(u64))
		return complain(-EINVAL, HFI1TID_ENV_FAULT);

	faults->random = wanted->seed;
	faults->port_alarm.fd = eventfd(0, EFD_CLOEXEC);
	faults->timer.fd =
		timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (faults->port_alarm.fd < 0 || faults->timer.fd < 0)
		return -errno;
	return progress_watch(&dev->progress, &faults->port_alarm) ?:
		       progress_watch(&dev->progress, &faults->timer);
}

void faults_close(struct faults *faults)
{
	struct arrival *arrival, *next;

	close_fd(&faults->port_alarm.fd);
	close_fd(&faults->timer.fd);
	free(faults->overtaken);
	list_for_each_entry_safe(arrival, next, &faults->delayed, list)
		free(arrival);
}
