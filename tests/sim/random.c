// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* All chance comes from one SplitMix64 generator. */
#include "sim.h"

static u64 state;
static u64 noise[2 * MAX_NOISE / sizeof(u64)];

u64 random_u64(void)
{
	u64 bits = state += 0x9e3779b97f4a7c15ULL;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
	return bits ^ bits >> 31;
}

/* The noise is the same for every seed, so it is made only once. */
void random_seed(u64 seed)
{
	size_t i;

	if (!noise[0])
		for (i = 0; i < ARRAY_SIZE(noise); i++)
			noise[i] = random_u64();
	state = seed;
}

u32 random_range(u32 least, u32 greatest)
{
	return least + ((random_u64() >> 32) * (greatest - least + 1ULL) >> 32);
}

u32 random_scale(u32 least, u32 greatest)
{
	u32 span = greatest - least;
	u32 bits = 32 - __builtin_clz(span | 1);

	return least + random_range(0, span >> random_range(0, bits - 1));
}

bool one_in(u32 n)
{
	return n && random_range(1, n) == 1;
}

const u8 *random_noise(u32 len)
{
	expect(len <= MAX_NOISE);
	return (const u8 *)noise + random_range(0, MAX_NOISE);
}
