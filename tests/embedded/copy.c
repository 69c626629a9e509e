// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* copy_bytes() does what memmove() does, at any length, alignment and overlap. */
#include <err.h>
#include <stdlib.h>

#include "embedded/copy.h"

#define MAX_LEN 70000
#define MAX_OFFSET 90000
#define ROUNDS 2000

static u8 actual[MAX_LEN + MAX_OFFSET], expected[sizeof(actual)];

u64 hfi1tid_host_now_ns(void)
{
	return 0;
}

int main(void)
{
	size_t i;

	for (i = 0; i < ROUNDS; i++) {
		size_t len = random() % (i % 4 ? MAX_LEN : 300);
		size_t dest = random() % MAX_OFFSET;
		size_t src = random() % MAX_OFFSET;
		size_t at;

		for (at = 0; at < sizeof(actual); at++)
			actual[at] = expected[at] = at % 251;
		memmove(expected + dest, expected + src, len);
		copy_bytes(actual + dest, actual + src, len, i % 3 == 0);
		copy_fence();
		if (memcmp(actual, expected, sizeof(actual)) != 0)
			errx(1, "%zu bytes from %zu to %zu differ", len, src,
			     dest);
	}
	return 0;
}
