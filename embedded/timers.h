/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The QPs' timers, in a heap. The caller locks. */
#ifndef HFI1TID_EMBEDDED_TIMERS_H
#define HFI1TID_EMBEDDED_TIMERS_H

#include "engine/device.h"

struct timer {
	u64 deadline;
	u32 place; /* in the heap; 0 while stopped */
};

struct timers {
	u32 count;
	struct timer *heap[1 + HFI1TID_MAX_QP];
};

void timers_set(struct timers *timers, struct timer *timer, u64 deadline);
void timers_stop(struct timers *timers, struct timer *timer);
void timers_make_all_due(struct timers *timers);

static inline struct timer *timers_first(const struct timers *timers)
{
	return timers->count ? timers->heap[1] : NULL;
}

#endif
