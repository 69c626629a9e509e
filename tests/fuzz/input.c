// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

#include "input.h"

/* Of CPU time, so that a busy machine is not taken for a hang. */
#define WATCHDOG_SECONDS 20
#define MAX_PREEMPTIONS 64

static const u8 *next, *end;
static bool on_hold;

static struct {
	void *mem;
	size_t size;
	u32 wait;
} race;

/* An input runs without end; the stack shows where. */
static void bark(int signal_number)
{
	abort();
}

static void start_watchdog(void)
{
	struct itimerval limit = { .it_value.tv_sec = WATCHDOG_SECONDS };

	signal(SIGPROF, bark);
	setitimer(ITIMER_PROF, &limit, NULL);
}

void play(const u8 *data, size_t size, action_fn *set_up,
	  action_fn *const *actions, u32 num_actions)
{
	size_t at = 0;

	start_watchdog();
	random_seed(1);
	do {
		next = data + at;
		end = memchr(next, SEPARATOR, size - at) ?: data + size;
		(at ? actions[draw(num_actions)] : set_up)();
		preemption = NULL;
		at = end - data + 1;
	} while (at < size);
	next = end;
}

void hold_input(bool held)
{
	on_hold = held;
}

u32 draw(u32 bound)
{
	u32 value = 0, shift;

	if (on_hold)
		return 0;
	for (shift = 0; (bound - 1ULL) >> shift && next < end; shift += 8)
		value |= (u32)*next++ << shift;
	return value % bound;
}

static void change_one(u8 *mem, size_t size)
{
	u32 at = draw(size);
	u32 word;

	switch (draw(4)) {
	case 0:
		mem[at] = draw(256);
		break;
	case 1:
		mem[at] += draw(17) - 8;
		break;
	case 2:
		mem[at] ^= BIT(draw(8));
		break;
	default:
		word = draw_from(~0U, 0, 0x7fffffff, 0x80000000, 0xffffff,
				 0xffffff7f, 0x80, 0x10000);
		at -= at % sizeof(word);
		memcpy(mem + at, &word, min(sizeof(word), size - at));
	}
}

void garble(void *mem, size_t size)
{
	u32 changes = draw_from(0, 0, 0, 0, 1, 1, 2, 4);

	while (size && changes--)
		change_one(mem, size);
}

static void interfere(void)
{
	if (next == end || race.wait--)
		return;
	change_one(race.mem, race.size);
	race.wait = draw(4);
}

void garble_meanwhile(void *mem, size_t size)
{
	race.mem = mem;
	race.size = size;
	race.wait = draw(MAX_PREEMPTIONS);
	preemption = interfere;
}
