/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A congestion window, in packets. Loss halves it, and a CNP trims it. */
#ifndef HFI1TID_WINDOW_H
#define HFI1TID_WINDOW_H

#include "engine/host.h"

#define HFI1TID_MIN_WINDOW 2U
#define HFI1TID_INITIAL_WINDOW 16U

struct hfi1tid_window {
	u32 size;
	u32 threshold; /* below it, the size doubles each round trip */
	u32 limit;
	u32 credit;
	u32 unasked; /* sent since an answer was last asked for */
};

static inline void hfi1tid_window_init(struct hfi1tid_window *window, u32 size,
				       u32 limit)
{
	limit = max(limit, HFI1TID_MIN_WINDOW);
	*window = (struct hfi1tid_window){ min(size, limit), limit, limit };
}

static inline u32 hfi1tid_window_room(const struct hfi1tid_window *window,
				      u32 in_flight)
{
	return window->size > in_flight ? window->size - in_flight : 0;
}

/* Above the threshold, a round trip adds a packet and a thirty-second. */
static inline void hfi1tid_window_grow(struct hfi1tid_window *window,
				       u32 arrived)
{
	if (window->size == window->limit)
		return;

	if (window->size < window->threshold) {
		window->size = min(window->size + arrived, window->threshold);
		return;
	}
	window->credit += arrived;
	if (window->credit >= window->size) {
		window->credit = 0;
		window->size = min(window->size + 1 + window->size / 32,
				   window->limit);
	}
}

static inline void hfi1tid_window_trim(struct hfi1tid_window *window)
{
	window->size -= window->size / 8;
	window->threshold = min(window->threshold, window->size);
}

/* @used is how much was really under way, which may be far less. */
static inline void hfi1tid_window_halve(struct hfi1tid_window *window, u32 used)
{
	window->size = max(min(window->size, used) / 2, HFI1TID_MIN_WINDOW);
	window->threshold = window->size;
	window->credit = 0;
}

#endif
