/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The simulator: the engine on one thread, a virtual clock and a bad network.
 * A run depends on nothing but its seed. This is what all its parts share.
 */
#ifndef SIM_H
#define SIM_H

#include "engine/host.h"

#define KIB 1024U
#define MIB (1024 * KIB)
#define USEC 1000ULL
#define MSEC (1000 * USEC)
#define SEC (1000 * MSEC)

/* report.c */
extern bool verbose;

void report_init(const char *program);
/* Names the run that begins, by the arguments that would replay it. */
void report_begin(const char *test, u64 seed);
void report_input(const char *path, u32 line);
__attribute__((format(printf, 1, 2))) void report_line(const char *format, ...);
__attribute__((format(printf, 1, 2), noreturn)) void fail(const char *format,
							  ...);

#define note(...) (verbose ? report_line(__VA_ARGS__) : (void)0)
#define require(condition, ...) \
	(likely(condition) ? (void)0 : fail(__VA_ARGS__))
#define expect(condition) \
	require(condition, "%s:%d: expected %s", __func__, __LINE__, #condition)

/* clock.c */
struct event {
	void (*fire)(struct event *event);
	u64 time;
	u64 serial; /* events of one time fire in the order they were set */
	u32 slot; /* in the heap; 0 while not pending */
};

u64 now(void);
void event_set(struct event *event, u64 time);
/* Leaves the event alone if it is due sooner. */
void event_set_by(struct event *event, u64 time);
void event_cancel(struct event *event);
void clock_reset(void);
/* Returns false if no event is pending. */
bool run_one(void);
void run_for(u64 duration);
void run_until_idle(void);

/* random.c */
#define MAX_NOISE (4 * MIB)

void random_seed(u64 seed);
u64 random_u64(void);
u32 random_range(u32 least, u32 greatest);
/* Each order of magnitude is as likely as the next. */
u32 random_scale(u32 least, u32 greatest);
bool one_in(u32 n); /* never, if @n is 0 */
const u8 *random_noise(u32 len);

#define random_pick(...)                                           \
	({                                                         \
		const u32 choices[] = { __VA_ARGS__ };             \
		choices[random_range(0, ARRAY_SIZE(choices) - 1)]; \
	})

/* alloc.c. The arena's memory lasts until the end of the run. */
void *arena_reserve(size_t size);
void *arena_zalloc(size_t size);
void *heap_zalloc(size_t size);
void alloc_reset(void);
/* Has the engine's @nth allocation from now fail; 0 is none. */
void alloc_fail(u32 nth);
u32 alloc_blocks(void);

/* lock.c */
void require_unlocked(const char *caller);

/* scenario.c */
void random_scenario(void);

/* named/. Each table ends with an empty entry. */
struct named_test {
	const char *name;
	void (*run)(void);
};

extern const struct named_test wire_tests[], stale_tests[], loss_tests[],
	resource_tests[], congestion_tests[], hold_tests[], memory_tests[],
	rare_tests[], flight_tests[];

#endif
