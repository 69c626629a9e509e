// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Lost packets: only they are sent again, and no timeout is sat out. */
#include "named.h"
#include "engine/tid/rcvarray.h"

#define generation(burst) ((burst).tid.flow_psn >> HFI1TID_SEQUENCE_BITS)

static void read_loss_amid_segments(void)
{
	struct trap loss = { HFI1TID_TID_READ_RESP, 5, 1 };
	struct endpoint *end = connect_tid_pair();

	set_trap(&loss);
	post(end, READ, .length = 4 * SEGMENT);
	run_until_idle();
	/* The request's last packet may come before the gap is filled. */
	expect(loss.seen > 4 * SEGMENT_PACKETS &&
	       loss.seen <= 4 * SEGMENT_PACKETS + 2);
	expect(!counted(end, PROBES));
}

static void hundreds_follow_read_loss(void)
{
	struct trap loss = { HFI1TID_TID_READ_RESP, 0, 1 };
	struct trap plain_loss = { HFI1TID_READ_RESP, 0, 1, .also = &loss };
	struct device *from = device_create(&tid_device);
	struct connection_options small = { .mtu = HFI1TID_MTU_256 };
	struct endpoint *end =
		connect_warm(from, device_create(&tid_device), small);
	struct endpoint *plain = connect_warm(
		from, device_create(&(struct device_options){}), small);

	set_trap(&plain_loss);
	post(end, READ, .length = SEGMENT);
	run_until_idle();
	expect(loss.seen > 1000 && !counted(end, RETRIES));
	post(plain, READ, .length = SEGMENT);
	run_until_idle();
	expect(plain_loss.seen > 1000 && counted(end, RETRIES) == 1);
}

static void read_retry_in_used_slots(void)
{
	struct trap lost_request = { HFI1TID_TID_READ_REQ, 0, 1 };
	struct trap data = { HFI1TID_TID_READ_RESP, .also = &lost_request };
	struct endpoint *end = connect_tid_pair();
	u32 i;

	weather.drop = 20;
	for (i = 0; i < 3; i++)
		post(end, READ, .length = 4 * SEGMENT);
	run_until_idle();

	weather.drop = 0;
	set_trap(&data);
	post(end, READ, .length = 2 * SEGMENT);
	run_until_idle();
	expect(data.first.hdr.psn == lost_request.first.hdr.psn &&
	       !data.first.tid.offset);
	expect(data.seen == 2 * SEGMENT_PACKETS);
}

static void first_write_all_lost(void)
{
	struct trap loss = { HFI1TID_TID_WRITE_DATA, 0, 4 };
	struct device *from = device_create(&tid_device);
	struct endpoint *end = connect_devices(from, device_create(&tid_device),
					       &(struct connection_options){});

	set_trap(&loss);
	post(end, WRITE, .length = 4 * PACKET);
	run_until_idle();
	expect(counted(end, TID_RESYNCS) == 1 && !counted(end, TIMEOUTS));
	expect(loss.seen == 8 &&
	       generation(loss.last) != generation(loss.first));
}

static void resync_at_segment_end(void)
{
	struct trap loss = { HFI1TID_TID_WRITE_DATA, SEGMENT_PACKETS,
			     SEGMENT_PACKETS };
	struct endpoint *end = connect_tid_pair();

	set_trap(&loss);
	post(end, WRITE, .length = 2 * SEGMENT);
	run_until_idle();
	expect(counted(end, TID_RESYNCS) == 1);
	expect(loss.seen == 3 * SEGMENT_PACKETS &&
	       generation(loss.last) != generation(loss.first));
}

static void sync_without_a_pause(void)
{
	struct trap data = { HFI1TID_TID_WRITE_DATA };
	struct device *from = device_create(&tid_device);
	struct endpoint *end = connect_warm(
		from, device_create(&tid_device),
		(struct connection_options){ .mtu = HFI1TID_MTU_256 });

	set_trap(&data);
	post(end, WRITE, .length = MIB);
	run_until_idle();
	expect(data.seen == MIB / 256 &&
	       generation(data.last) != generation(data.first));
	expect(!counted(end->peer, TID_WAITS));
}

/* Each kind of packet is lost in turn, as the last that would have come. */
static void lost_tails(void)
{
	static const struct {
		enum hfi1tid_burst_op lost;
		u32 skip;
		u8 opcode;
		u32 length;
	} cases[] = {
		{ HFI1TID_SEND, 3, HFI1TID_OP_SEND, 4 * PACKET },
		{ HFI1TID_ACK, 0, HFI1TID_OP_SEND, 1 },
		{ HFI1TID_READ_RESP, 0, HFI1TID_OP_READ, 1 },
		{ HFI1TID_ATOMIC_ACK, 0, HFI1TID_OP_FETCH_ADD, 8 },
		{ HFI1TID_TID_WRITE_REQ, 0, HFI1TID_OP_WRITE, SEGMENT },
		{ HFI1TID_TID_WRITE_RESP, 0, HFI1TID_OP_WRITE, SEGMENT },
		{ HFI1TID_TID_WRITE_RESP, 1, HFI1TID_OP_WRITE, 2 * SEGMENT },
		{ HFI1TID_TID_WRITE_DATA, 3, HFI1TID_OP_WRITE, 4 * PACKET },
		{ HFI1TID_TID_ACK, 0, HFI1TID_OP_WRITE, SEGMENT },
		{ HFI1TID_TID_READ_REQ, 0, HFI1TID_OP_READ, SEGMENT },
		{ HFI1TID_TID_READ_RESP, 3, HFI1TID_OP_READ, 4 * PACKET },
	};
	const struct connection_options patient = { .timeout = 20 };
	u32 i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		struct trap loss = { cases[i].lost, cases[i].skip, 1 };
		struct device *from = device_create(&tid_device);
		struct endpoint *end =
			connect_warm(from, device_create(&tid_device), patient);
		u64 start = now();

		set_trap(&loss);
		submit(end, &(struct work){ cases[i].opcode,
					    .length = cases[i].length });
		run_until_done(end, 3);
		require(loss.caught && now() - start < 20 * MSEC,
			"case %u is slow", i);
		network_set_filter(NULL, NULL);
	}
}

static void lost_grant_amid_others(void)
{
	struct trap loss = { HFI1TID_TID_WRITE_RESP, 1, 1 };
	struct endpoint *end = connect_tid_pair();

	set_trap(&loss);
	post(end, WRITE, .length = 4 * SEGMENT);
	run_until_idle();
	expect(!counted(end, PROBES) && !counted(end, TID_RESENT_BYTES));
}

static void write_imm_between_writes(void)
{
	struct trap loss = { HFI1TID_TID_WRITE_DATA, 5, 1 };
	struct endpoint *end = connect_tid_pair();

	set_trap(&loss);
	post(end, WRITE, .length = SEGMENT);
	post(end, WRITE_IMM, .length = 100, .offset = 5 * PACKET);
	post(end, WRITE, .length = SEGMENT);
	post(end, WRITE_IMM, .length = SEGMENT);
	run_until_idle();
	expect(loss.caught && !counted(end, PROBES));
}

/* The share of a 10 Gb/s link's payload rate that is left, in per cent. */
static u32 goodput(u8 opcode, u32 drop)
{
	const struct connection_options options = { .mtu = HFI1TID_MTU_256 + 2,
						    .timeout = 14,
						    .memory_size = 40 * MIB };
	const struct bottleneck link = { .bytes_per_us = 1250,
					 .queue_bytes = 4 * MIB };
	struct device *from = device_create(&tid_device);
	struct endpoint *end =
		connect_warm(from, device_create(&tid_device), options);
	const u32 count = 32;
	u64 start = now();
	u32 i;

	from->bottleneck = link;
	end->peer->device->bottleneck = link;
	weather.drop = drop;
	for (i = 0; i < count; i++)
		submit(end, &(struct work){ opcode, .length = MIB });
	run_until_done(end, 2 + count);
	weather.drop = 0;
	return 100ULL * count * MIB / KIB * WIRE_BYTES_PER_KIB * USEC /
	       link.bytes_per_us / (now() - start);
}

static void random_loss(void)
{
	u32 write = goodput(HFI1TID_OP_WRITE, 100),
	    read = goodput(HFI1TID_OP_READ, 100);

	report_line("at 1%% loss: write %u%%, read %u%% of the link", write,
		    read);
	expect(write >= 60 && read >= 60);
	write = goodput(HFI1TID_OP_WRITE, 10);
	read = goodput(HFI1TID_OP_READ, 10);
	report_line("at 10%% loss: write %u%%, read %u%% of the link", write,
		    read);
}

const struct named_test loss_tests[] = {
	{ "read-loss-amid-segments", read_loss_amid_segments },
	{ "hundreds-follow-read-loss", hundreds_follow_read_loss },
	{ "read-retry-in-used-slots", read_retry_in_used_slots },
	{ "first-write-all-lost", first_write_all_lost },
	{ "resync-at-segment-end", resync_at_segment_end },
	{ "sync-without-a-pause", sync_without_a_pause },
	{ "lost-tails", lost_tails },
	{ "lost-grant-amid-others", lost_grant_amid_others },
	{ "write-imm-between-writes", write_imm_between_writes },
	{ "random-loss", random_loss },
	{},
};
