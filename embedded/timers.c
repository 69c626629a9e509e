// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "timers.h"

static void put(struct timers *timers, struct timer *timer, u32 place)
{
	timers->heap[place] = timer;
	timer->place = place;
}

/* 0 if there is none. */
static u32 sooner_child(const struct timers *timers, u32 place)
{
	u32 child = 2 * place;

	if (child < timers->count &&
	    timers->heap[child + 1]->deadline < timers->heap[child]->deadline)
		return child + 1;
	return child <= timers->count ? child : 0;
}

/* Puts @timer where it belongs, starting from the vacant @place. */
static void settle(struct timers *timers, struct timer *timer, u32 place)
{
	struct timer **heap = timers->heap;
	u32 child;

	while (place > 1 && heap[place / 2]->deadline > timer->deadline) {
		put(timers, heap[place / 2], place);
		place /= 2;
	}
	while ((child = sooner_child(timers, place)) &&
	       heap[child]->deadline < timer->deadline) {
		put(timers, heap[child], place);
		place = child;
	}
	put(timers, timer, place);
}

void timers_set(struct timers *timers, struct timer *timer, u64 deadline)
{
	timer->deadline = deadline;
	settle(timers, timer, timer->place ?: ++timers->count);
}

void timers_stop(struct timers *timers, struct timer *timer)
{
	struct timer *last;

	if (!timer->place)
		return;

	last = timers->heap[timers->count--];
	if (last != timer)
		settle(timers, last, timer->place);
	timer->place = 0;
}

void timers_make_all_due(struct timers *timers)
{
	u32 place;

	for (place = 1; place <= timers->count; place++)
		timers->heap[place]->deadline = 0;
}
