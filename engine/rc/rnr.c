// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/rc/rc.h"

/*
 * In units of 10 us, codes 1 to 31 mean 1, 2, 3, 4, 6, 8, 12, 16 and so on,
 * doubling every second step. Code 0 continues the series as code 32.
 */
u64 hfi1tid_rnr_delay_ns(u32 code)
{
	const u64 unit_ns = 10000;

	if (code == 1)
		return unit_ns;
	if (!code)
		code = 32;
	return unit_ns * (2 + code % 2) << (code / 2 - 1);
}
