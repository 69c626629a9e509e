// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "copy.h"
#include "kernel-abi/hfi1tid-rings.h"

#define TRIAL_LAPS 2
/* Trials are rare while they would be dear, and have kept failing. */
#define LEAST_STEADY_LAPS 16U
#define MOST_CACHED_LAPS 64U
#define MOST_BYPASSING_LAPS 512U

#ifdef __x86_64__
/*
 * From about this length glibc may use string instructions or copy backwards.
 * Either halves the rate on lines that another core has just used.
 */
#define LONG_COPY 2048
/* The CPU prefetches within a page, so several are read side by side. */
#define STREAM_LEN 4096
#define STREAMS 4

__attribute__((target("avx"))) static inline void
copy_line(u8 *dest, const u8 *src, bool bypass)
{
	__m256i low = _mm256_loadu_si256((const __m256i *)src);
	__m256i high = _mm256_loadu_si256((const __m256i *)src + 1);

	if (bypass) {
		_mm256_stream_si256((__m256i *)dest, low);
		_mm256_stream_si256((__m256i *)dest + 1, high);
	} else {
		_mm256_store_si256((__m256i *)dest, low);
		_mm256_store_si256((__m256i *)dest + 1, high);
	}
}

static bool overlap(const u8 *dest, const u8 *src, size_t len)
{
	return (size_t)dest - (size_t)src + len < 2 * len;
}

/* Returns how much it copied: all but less than a line. */
__attribute__((target("avx"))) static size_t copy_lines(u8 *dest, const u8 *src,
							size_t len, bool bypass)
{
	const size_t block = (size_t)STREAMS * STREAM_LEN;
	size_t done = -(size_t)dest % HFI1TID_CACHE_LINE;
	size_t line, at;

	memmove(dest, src, done);
	for (; !bypass && len - done >= block; done += block)
		for (line = done; line < done + STREAM_LEN;
		     line += HFI1TID_CACHE_LINE)
			for (at = line; at < line + block; at += STREAM_LEN)
				copy_line(dest + at, src + at, false);
	for (; len - done >= HFI1TID_CACHE_LINE; done += HFI1TID_CACHE_LINE)
		copy_line(dest + done, src + done, bypass);
	return done;
}
#endif

void copy_bytes(u8 *dest, const u8 *src, size_t len, bool bypass)
{
	size_t done = 0;

#ifdef __x86_64__
	if (len >= (bypass ? HFI1TID_CACHE_LINE : LONG_COPY) &&
	    !overlap(dest, src, len) && __builtin_cpu_supports("avx"))
		done = copy_lines(dest, src, len, bypass);
#endif
	memmove(dest + done, src + done, len - done);
}

void copy_fence(void)
{
#ifdef __x86_64__
	_mm_sfence();
#endif
}

static void end_trial(struct copy_tuner *tuner)
{
	bool cached = tuner->best_lap_ns[true] < tuner->best_lap_ns[false];
	bool confirmed = cached != tuner->cached;

	tuner->cached = cached;
	tuner->lap = 0;
	tuner->steady_laps = min(
		confirmed ? 4 * max(tuner->steady_laps, LEAST_STEADY_LAPS) : 0,
		cached ? MOST_CACHED_LAPS : MOST_BYPASSING_LAPS);
}

/* The writer has gone once round its ring. Each round ends with a trial. */
void copy_tuner_lap(struct copy_tuner *tuner)
{
	u32 steady = max(tuner->steady_laps, LEAST_STEADY_LAPS);
	u64 *best = &tuner->best_lap_ns[tuner->cached];
	u64 now = hfi1tid_host_now_ns();
	u32 lap = tuner->lap++;

	/* Only recent laps count, and the first of a trial meets old lines. */
	if (lap == steady - TRIAL_LAPS - 2 || lap == steady)
		*best = ~0ULL;
	else
		*best = min(*best, now - tuner->lap_start);
	tuner->lap_start = now;

	if (tuner->lap == steady)
		tuner->cached = !tuner->cached;
	else if (tuner->lap == steady + TRIAL_LAPS)
		end_trial(tuner);
}
