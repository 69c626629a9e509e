/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Copies that suit memory which another core uses too. */
#ifndef HFI1TID_EMBEDDED_COPY_H
#define HFI1TID_EMBEDDED_COPY_H

#include "engine/host.h"

/*
 * Filling a ring through the cache is up to twice as fast as bypassing it if
 * the reader's core shares that cache, and an eighth as fast if not. Threads
 * and virtual CPUs move, so a writer tries the other way every so often.
 */
struct copy_tuner {
	u64 lap_start;
	u64 best_lap_ns[2]; /* by @cached */
	u32 lap; /* of this round */
	u32 steady_laps; /* before its trial; 0 in the first round */
	bool cached;
};

/* No barrier orders a copy that bypasses the cache; copy_fence() does. */
void copy_bytes(u8 *dest, const u8 *src, size_t len, bool bypass);
void copy_fence(void);
void copy_tuner_lap(struct copy_tuner *tuner);

#endif
