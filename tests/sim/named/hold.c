// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ACKs that wait for the program's answer. */
#include "named.h"

static bool is_waiting(const struct endpoint *end)
{
	return end->model.sends_done < end->model.num_ops;
}

/* Returns how many ACKs were packets of their own. */
static u32 play_ping_pong(struct endpoint *end, u32 turns, u32 length)
{
	struct trap acks = { HFI1TID_ACK };

	set_trap(&acks);
	for (; turns--; end = end->peer) {
		post(end, SEND, .length = length);
		run_for(40 * USEC);
		expect(!is_waiting(end->peer));
	}
	network_set_filter(NULL, NULL);
	return acks.seen;
}

/* Its last message has arrived, and the ACK is held. */
static struct endpoint *start_conversation(void)
{
	struct device *from = device_create(&tid_device);
	struct endpoint *end = connect_devices(from, device_create(&tid_device),
					       &(struct connection_options){});

	expect(play_ping_pong(end, 20, 8));
	expect(!play_ping_pong(end, 21, 8) && is_waiting(end));
	return end;
}

static void ack_waits_in_vain(void)
{
	struct endpoint *end = start_conversation();

	run_for(5 * MSEC);
	expect(!is_waiting(end) && !counted(end, PROBES));
	expect(play_ping_pong(end, 40, 8) >= 20);
}

static void ack_precedes_long_answer(void)
{
	struct trap data = { HFI1TID_SEND, 0, ALL };
	struct endpoint *end = start_conversation();

	set_trap(&data);
	post(end->peer, SEND, .length = 2 * PACKET);
	run_for(40 * USEC);
	expect(!is_waiting(end));
}

static void held_ack_outlives_its_qp(void)
{
	struct endpoint *end = start_conversation();

	destroy_qp(end->peer);
	run_until_idle();
	expect(!end->model.stopped);
}

static void held_ack_precedes_failure(void)
{
	struct endpoint *end = start_conversation();

	post(end->peer, SEND, .length = 8, .bad_key = BAD_LKEY);
	run_until_idle();
	expect(end->peer->model.stopped && !end->model.stopped);
}

static void conversation_in_a_storm(void)
{
	struct endpoint *end = start_conversation()->peer;
	u32 turns;

	weather.drop = 20;
	weather.duplicate = 20;
	for (turns = 0; turns < 500; turns++, end = end->peer) {
		post(end, SEND_IMM, .length = random_scale(0, PACKET));
		while (end->peer->model.recvs_done < end->model.num_ops)
			run_for(10 * USEC);
	}
	expect(counted(end, PROBES));
}

const struct named_test hold_tests[] = {
	{ "ack-waits-in-vain", ack_waits_in_vain },
	{ "ack-precedes-long-answer", ack_precedes_long_answer },
	{ "held-ack-outlives-its-qp", held_ack_outlives_its_qp },
	{ "held-ack-precedes-failure", held_ack_precedes_failure },
	{ "conversation-in-a-storm", conversation_in_a_storm },
	{},
};
