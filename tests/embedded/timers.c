// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The heap's first timer is the soonest, however they are set and stopped. */
#include <err.h>
#include <stdlib.h>

#include "embedded/timers.h"

#define TIMERS 100
#define ROUNDS 100000
#define NEVER 1000

static struct timers timers;
static struct timer all[TIMERS];
static u64 expected[TIMERS];

int main(void)
{
	size_t round, i;

	for (i = 0; i < TIMERS; i++)
		expected[i] = NEVER;

	for (round = 0; round < ROUNDS; round++) {
		struct timer *first = timers_first(&timers);
		u64 soonest = NEVER;

		for (i = 0; i < TIMERS; i++)
			soonest = min(soonest, expected[i]);
		if ((first ? first->deadline : NEVER) != soonest)
			errx(1, "round %zu has the wrong timer first", round);

		i = first && random() % 3 == 0 ? first - all :
						 random() % TIMERS;
		/* The heap fills and empties in turn. */
		if (random() % 8 < (round / 1000 % 2 ? 7 : 1)) {
			expected[i] = NEVER;
			timers_stop(&timers, &all[i]);
		} else {
			expected[i] = random() % NEVER;
			timers_set(&timers, &all[i], expected[i]);
		}
	}
	return 0;
}
