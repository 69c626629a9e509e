// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Virtual time, which jumps from one event to the next. */
#include "sim.h"

#define MAX_PENDING (1U << 22)
/* A run that is still busy by then would never end. */
#define END_OF_TIME (600 * SEC)

static struct event *heap[MAX_PENDING + 1]; /* the root is at 1 */
static u32 pending;
static u64 current_time;
static u64 next_serial;

u64 now(void)
{
	return current_time;
}

static bool precedes(const struct event *a, const struct event *b)
{
	return a->time != b->time ? a->time < b->time : a->serial < b->serial;
}

static void put(struct event *event, u32 slot)
{
	heap[slot] = event;
	event->slot = slot;
}

/* Moves the hole at @slot up or down to where @event belongs, and fills it. */
static void settle(struct event *event, u32 slot)
{
	u32 child;

	for (; slot > 1 && precedes(event, heap[slot / 2]); slot /= 2)
		put(heap[slot / 2], slot);

	for (; (child = 2 * slot) <= pending; slot = child) {
		if (child < pending && precedes(heap[child + 1], heap[child]))
			child++;
		if (!precedes(heap[child], event))
			break;
		put(heap[child], slot);
	}
	put(event, slot);
}

void event_set(struct event *event, u64 time)
{
	require(pending < MAX_PENDING, "too many events are pending");
	event->time = max(time, current_time);
	event->serial = next_serial++;
	settle(event, event->slot ?: ++pending);
}

void event_set_by(struct event *event, u64 time)
{
	if (!event->slot || event->time > time)
		event_set(event, time);
}

void event_cancel(struct event *event)
{
	struct event *last = heap[pending];

	if (!event->slot)
		return;

	pending--;
	if (last != event)
		settle(last, event->slot);
	event->slot = 0;
}

bool run_one(void)
{
	struct event *event = heap[1];

	if (!pending)
		return false;
	event_cancel(event);
	current_time = event->time;
	event->fire(event);
	require_unlocked("the event loop");
	return true;
}

static void run_until(u64 time)
{
	while (pending && heap[1]->time <= time)
		run_one();
}

void run_for(u64 duration)
{
	u64 end = current_time + duration;

	run_until(end);
	current_time = end;
}

void run_until_idle(void)
{
	run_until(END_OF_TIME);
	require(!pending, "the run does not end");
}

void clock_reset(void)
{
	require(!pending, "an event outlives its run");
	current_time = 0;
}
