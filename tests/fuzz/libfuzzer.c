// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What libFuzzer is told of our inputs, and when to stop. */
#include <signal.h>
#include <stdlib.h>

#include "input.h"

#define MAX_NEW_ACTION 16

size_t LLVMFuzzerMutate(u8 *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t room,
			       unsigned int seed);

/* Half of all mutations add a random action. */
size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t room,
			       unsigned int seed)
{
	size_t len = 2 + rand_r(&seed) % MAX_NEW_ACTION;
	size_t start = rand_r(&seed) % (size + 1);
	u8 *at = memchr(data + start, SEPARATOR, size - start) ?: data + size;
	size_t i;

	if (rand_r(&seed) % 2 || size + len > room)
		return LLVMFuzzerMutate(data, size, room);
	memmove(at + len, at, data + size - at);
	at[0] = SEPARATOR;
	at[1] = rand_r(&seed);
	for (i = 2; i < len; i++)
		at[i] = rand_r(&seed) % 3 ? rand_r(&seed) : 0;
	return size + len;
}

static void stop(int signal_number)
{
	raise(SIGUSR1);
}

/* A run is measured in CPU time, by RLIMIT_CPU. */
static __attribute__((constructor)) void stop_at_cpu_limit(void)
{
	signal(SIGXCPU, stop);
}
