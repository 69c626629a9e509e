// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine.h"

/* Unlike time, this bounds the work, and timers still get their turn. */
u32 draw_events(void)
{
	return draw_from(64, 0, 1, 2, 4, 8, 16, 32, 250);
}

void run_events(u32 count)
{
	while (count-- && run_one())
		;
}

void run_some(void)
{
	run_events(draw_events());
}

static void fail_allocation(void)
{
	alloc_fail(1 + draw(4));
}

static void set_up(void)
{
	temper.ipv6 = draw(2);
	temper.ip_id_known = draw(2);
	temper.refuse_batch = draw_from(0, 0, 3);
	temper.cut_mapping = draw_from(0, 0, 2);
	temper.min_budget = draw_from(HFI1TID_RUN_BUDGET, 1);
	temper.max_series = draw_from(HFI1TID_MAX_BATCH_PACKETS, 1);
	programs_start();
	connect_pair();
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	host_reset();
	return 0;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static action_fn *const actions[] = {
		send_work,     send_work,	send_work,	  recv_work,
		run_some,      rewrite,		forge_packet,	  forge_packet,
		repeat_packet, repeat_packet,	intercept_packet, lose_packets,
		connect_pair,  modify_qp,	remove_qp,	  converse,
		poll_cqs,      resize_cq,	replace_mr,	  change_group,
		use_dv,	       fail_allocation,
	};

	network_reset();
	capture_start();
	play(data, size, set_up, actions, ARRAY_SIZE(actions));
	run_some();

	alloc_fail(0);
	programs_stop();
	while (run_one())
		;
	capture_stop();
	require_devices_idle();
	host_reset();
	clock_reset();
	alloc_reset();
	return 0;
}
