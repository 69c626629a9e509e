// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Many QPs between two devices, with requests too short for TID RDMA. */
#include "named.h"

#define QPS 200
#define CAPACITY (256 * KIB)
#define LENGTH (64 * KIB)
#define REQUESTS 4

static struct endpoint *ends[QPS];

/* Each socket is a queue that empties at 10 Gb/s. It holds headers too, and a turn. */
static void connect_all(u32 timeout)
{
	const struct device_options small = { CAPACITY, 2 * LENGTH };
	const struct connection_options options = {
		.mtu = HFI1TID_MTU_256 + 2,
		.timeout = timeout,
		.window_size = LENGTH,
		.memory_size = (REQUESTS + 2) * (LENGTH + KIB),
	};
	struct device *from = device_create(&small),
		      *to = device_create(&small);
	u32 i;

	from->bottleneck = (struct bottleneck){ 1250, CAPACITY * 3 / 2 };
	to->bottleneck = from->bottleneck;
	for (i = 0; i < QPS; i++)
		ends[i] = connect_devices(from, to, &options);
}

static void take_turns(u8 opcode)
{
	u64 start = now(), needed;
	u32 i;

	connect_all(14);
	for (i = 0; i < QPS * REQUESTS; i++)
		submit(ends[i % QPS],
		       &(struct work){ opcode, .length = LENGTH });

	/* Two find room at once. The third goes round with all the rest. */
	run_until_done(ends[2], REQUESTS);
	for (i = 0; i < QPS; i++)
		expect(ends[i]->qp->engine.totals.tx_bytes ||
		       ends[i]->qp->engine.totals.rx_bytes);
	for (i = 0; i < QPS; i++)
		run_until_done(ends[i], REQUESTS);

	needed = (u64)QPS * REQUESTS * LENGTH / KIB * WIRE_BYTES_PER_KIB *
		 USEC / ends[0]->device->bottleneck.bytes_per_us;
	expect(now() - start < needed + needed / 10);
	expect(!ends[0]->device->bottleneck.drops &&
	       !ends[0]->peer->device->bottleneck.drops);
}

static void many_qps_take_turns(void)
{
	take_turns(HFI1TID_OP_WRITE);
	take_turns(HFI1TID_OP_READ);
}

static void lone_packet_passes_the_queue(void)
{
	u32 i;

	connect_all(14);
	for (i = 1; i < QPS; i++)
		post(ends[i], WRITE, .length = LENGTH);
	run_for(10 * USEC);
	post(ends[0], WRITE, .length = KIB);
	run_until_done(ends[0], 1);
	expect(!ends[QPS / 2]->qp->engine.totals.tx_bytes);
}

/* The request of one QP completes while most of another's are still open. */
static void passes_stream(u8 opcode, u32 length, u32 count)
{
	const struct connection_options roomy = { .queue_depth = 64,
						  .window_size = length,
						  .memory_size = 64 * MIB };
	struct endpoint *stream;
	u32 i;

	connect_all(14);
	stream =
		connect_devices(ends[0]->device, ends[0]->peer->device, &roomy);
	for (i = 0; i < count; i++)
		submit(stream, &(struct work){ opcode, .length = length });
	run_until_done(stream, 1);
	post(ends[0], WRITE, .length = 8 * KIB);
	run_until_done(ends[0], 1);
	expect(stream->model.sends_done < count / 2);
}

static void streams_starve_nobody(void)
{
	passes_stream(HFI1TID_OP_WRITE, MIB, 20);
	passes_stream(HFI1TID_OP_FETCH_ADD, sizeof(u64), 1000);
}

static void post_to_dead_peers(u32 count, u32 timeout)
{
	u32 i;

	connect_all(timeout);
	for (i = 0; i < count; i++) {
		destroy_qp(ends[i]->peer);
		post(ends[i], WRITE, .length = LENGTH);
	}
	run_for(10 * USEC);
}

static void silent_qps_give_way(void)
{
	struct endpoint *live;

	post_to_dead_peers(QPS / 2, 17);
	live = ends[QPS / 2];
	post(live, WRITE, .length = LENGTH);
	run_until_done(live, 1);
	expect(counted(live, PROBES) && !counted(live, TIMEOUTS));
}

/* Eight tries each, and the first timeout of the QP that went first. */
static void waiters_fail_in_time(void)
{
	u32 i;

	post_to_dead_peers(QPS, HFI1TID_MIN_TIMEOUT);
	run_for(10 * hfi1tid_timeout_ns(HFI1TID_MIN_TIMEOUT) + 10 * MSEC);
	for (i = 0; i < QPS; i++)
		expect(ends[i]->model.sends_done);
}

static void retries_fall_out_of_step(void)
{
	u64 first, second;

	post_to_dead_peers(2, 14);
	run_until_idle();
	first = ends[0]->last_completion_time;
	second = ends[1]->last_completion_time;
	expect(max(first, second) - min(first, second) > 100 * USEC);
}

const struct named_test flight_tests[] = {
	{ "many-qps-take-turns", many_qps_take_turns },
	{ "lone-packet-passes-the-queue", lone_packet_passes_the_queue },
	{ "streams-starve-nobody", streams_starve_nobody },
	{ "waiters-fail-in-time", waiters_fail_in_time },
	{ "silent-qps-give-way", silent_qps_give_way },
	{ "retries-fall-out-of-step", retries_fall_out_of_step },
	{},
};
