// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Many senders, and links that are slower than one. */
#include "named.h"
#include "engine/dv.h"

#define MAX_SENDERS 1000

struct incast {
	u32 senders;
	u8 opcode;
	u32 requests; /* of one segment each, for every sender */
	struct bottleneck link;
};

static u32 bytes_landed(const struct endpoint *end)
{
	u32 i, bytes = 0;

	for (i = 0; i < end->model.num_ops; i++)
		bytes += SEGMENT - end->model.ops[i]->owed[REQUESTER] -
			 end->model.ops[i]->owed[RESPONDER];
	return bytes;
}

static struct endpoint *add_sender(struct device *hub,
				   const struct incast *incast)
{
	/* Many senders have one segment open at a time, and need little memory. */
	u32 slots = incast->senders == MAX_SENDERS ? 1 : 4;
	const struct connection_options options = {
		.mtu = HFI1TID_MTU_256 + 2,
		.timeout = 14,
		.window_size = slots * SEGMENT,
		.memory_size = (slots + 1 + incast->requests) * (SEGMENT + KIB),
	};
	struct device *sender = device_create(&tid_device);
	bool reads = incast->opcode == HFI1TID_OP_READ;
	struct endpoint *end = connect_devices(reads ? hub : sender,
					       reads ? sender : hub, &options);
	u32 i;

	for (i = 0; i < incast->requests; i++)
		submit(end, &(struct work){ incast->opcode, .length = SEGMENT,
					    .offset = i % slots * SEGMENT });
	return end;
}

/* Measured over the time that the link needs for three quarters of the data. */
static struct device *run_incast(struct incast incast)
{
	static struct endpoint *ends[MAX_SENDERS];
	u32 fair = incast.requests * SEGMENT / 4 * 3, least = ALL, i, use;
	struct device *hub = device_create(&tid_device);
	u64 total = 0;

	hub->bottleneck = incast.link;
	for (i = 0; i < incast.senders; i++)
		ends[i] = add_sender(hub, &incast);
	run_for((u64)incast.senders * fair / KIB * WIRE_BYTES_PER_KIB * USEC /
		incast.link.bytes_per_us);

	for (i = 0; i < incast.senders; i++) {
		total += bytes_landed(ends[i]);
		least = min(least, bytes_landed(ends[i]));
	}
	use = 100 * total / fair / incast.senders;
	report_line(
		"%u senders: %u%% of the link, the least %llu%% of its share, %llu%% dropped",
		incast.senders, use, 100ULL * least / fair,
		100 * hub->bottleneck.drops /
			hub->counter[HFI1TID_CNT_RX_PACKETS]);
	expect(use >= 90 && least >= fair / 2);
	run_until_idle();
	return hub;
}

static const struct bottleneck shallow = { 1250, 128 * KIB };

static void incast_32(void)
{
	run_incast((struct incast){ 32, HFI1TID_OP_WRITE, 16, shallow });
	run_incast((struct incast){ 32, HFI1TID_OP_READ, 16, shallow });
	run_incast(
		(struct incast){ 32, HFI1TID_OP_WRITE, 16, { 125, 64 * KIB } });
}

static void incast_1000(void)
{
	run_incast(
		(struct incast){ MAX_SENDERS, HFI1TID_OP_WRITE, 4, shallow });
}

static void one_sender_shallow_queue(void)
{
	run_incast((struct incast){ 1, HFI1TID_OP_WRITE, 256, shallow });
	run_incast((struct incast){ 1, HFI1TID_OP_READ, 256, shallow });
}

/* The queue is deep, so only the marks can keep it short. */
static void marks_pace_senders(void)
{
	const struct bottleneck marking = { 125, 2 * MIB, 64 * KIB };
	struct device *hub =
		run_incast((struct incast){ 1, HFI1TID_OP_WRITE, 64, marking });

	expect(hub->counter[HFI1TID_CNT_ECN_MARKS] <
	       hub->counter[HFI1TID_CNT_RX_PACKETS] / 2);
	hub = run_incast((struct incast){ 8, HFI1TID_OP_READ, 16, marking });
	expect(hub->counter[HFI1TID_CNT_CNPS_SENT] && !hub->bottleneck.drops);
}

static u32 ccti(struct endpoint *end)
{
	struct hfi1tid_qp_info info;

	hfi1tid_dv_query_qp(&end->qp->engine, &info);
	return info.ccti;
}

static void ccti_rises_and_decays(void)
{
	static struct hfi1tid_congestion_log log;
	struct trap cnp = { HFI1TID_CNP };
	struct endpoint *end = connect_tid_pair();
	const struct hfi1tid_congestion_event *newest;
	u64 start;
	u32 i;

	set_trap(&cnp);
	weather.mark = 1;
	post(end, SEND, .length = 1);
	run_for(50 * USEC);
	weather.mark = 0;
	expect(cnp.seen == 1 && ccti(end) == 2);

	for (i = 0; i < 2 * HFI1TID_CONGESTION_EVENTS; i++)
		replay(cnp.caught);
	run_for(20 * USEC);
	hfi1tid_dv_query_congestion(&end->device->engine, &log);
	newest = &log.events[log.count - 1];
	expect(log.count == HFI1TID_CONGESTION_EVENTS &&
	       log.total > log.count && log.total < i);
	expect(newest->local_qp == end->model.qpn &&
	       newest->ccti >= ccti(end) && ccti(end) > log.threshold);

	start = now();
	post(end, WRITE, .length = SEGMENT);
	run_until_done(end, 4);
	expect(now() - start > 10 * MSEC && !counted(end, RETRIES));
	run_for(60 * MSEC);
	expect(!ccti(end));
}

static void small_passes_large(void)
{
	struct device *from = device_create(&tid_device),
		      *to = device_create(&tid_device);
	struct endpoint *large =
		connect_warm(from, to, (struct connection_options){});
	struct endpoint *small =
		connect_warm(from, to, (struct connection_options){});
	u32 i;

	to->bottleneck = shallow;
	for (i = 0; i < 8; i++)
		post(large, WRITE, .length = MIB);
	run_for(2 * MSEC);
	i = large->model.sends_done;
	post(small, SEND, .length = 64);
	run_until_done(small, 3);
	expect(large->model.sends_done <= i + 1 &&
	       large->model.sends_done < large->model.num_ops);
}

const struct named_test congestion_tests[] = {
	{ "incast-32", incast_32 },
	{ "incast-1000", incast_1000 },
	{ "one-sender-shallow-queue", one_sender_shallow_queue },
	{ "marks-pace-senders", marks_pace_senders },
	{ "ccti-rises-and-decays", ccti_rises_and_decays },
	{ "small-passes-large", small_passes_large },
	{},
};
