// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "copy.h"

#define LAPS_PER_ROUND 256
#define TRIAL_LAPS 3

#ifdef __x86_64__
/*
 * From about this length glibc may use string instructions or copy backwards.
 * Either halves the rate on lines that another core has just used.
 */
#define LONG_COPY 2048

/* Returns how much it copied: all but less than a vector. */
__attribute__((target("avx"))) static size_t
copy_vectors(u8 *dest, const u8 *src, size_t len, bool bypass)
{
	const size_t step = sizeof(__m256i);
	size_t done = -(size_t)dest % step;

	memmove(dest, src, done);
	for (; len - done >= step; done += step) {
		__m256i vector = _mm256_loadu_si256((void *)(src + done));

		if (bypass)
			_mm256_stream_si256((void *)(dest + done), vector);
		else
			_mm256_store_si256((void *)(dest + done), vector);
	}
	/* No other barrier orders such stores. */
	if (bypass)
		_mm_sfence();
	return done;
}
#endif

void copy_bytes(u8 *dest, const u8 *src, size_t len, bool bypass)
{
	size_t done = 0;

#ifdef __x86_64__
	if (len >= LONG_COPY && __builtin_cpu_supports("avx"))
		done = copy_vectors(dest, src, len, bypass);
#endif
	memmove(dest + done, src + done, len - done);
}

/* The writer has gone once round its ring. Each round ends with a trial. */
void copy_tuner_lap(struct copy_tuner *tuner)
{
	u64 *best = &tuner->best_lap_ns[tuner->bypass];
	u32 lap = tuner->laps++ % LAPS_PER_ROUND;
	u64 now = hfi1tid_host_now_ns();

	/* The first lap after a change still meets the other way's lines. */
	if (lap == 0 || lap == LAPS_PER_ROUND - TRIAL_LAPS)
		*best = ~0ULL;
	else
		*best = min(*best, now - tuner->lap_start);
	tuner->lap_start = now;

	if (lap == LAPS_PER_ROUND - TRIAL_LAPS - 1)
		tuner->bypass = !tuner->bypass;
	else if (lap == LAPS_PER_ROUND - 1)
		tuner->bypass = tuner->best_lap_ns[1] < tuner->best_lap_ns[0];
}
