// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Packets that come late, or twice. */
#include "named.h"

/* Our repeated grant does the work of Omni-Path's TID NAK. */
static void stale_nak(void)
{
	struct trap ack = { HFI1TID_TID_ACK };
	struct trap nak = { HFI1TID_TID_WRITE_RESP, .skip = 1, .also = &ack };
	struct trap loss = { HFI1TID_TID_WRITE_DATA, 5, 1, .also = &nak };
	struct endpoint *end = connect_tid_pair();
	u64 resent;

	set_trap(&loss);
	post(end, WRITE, .length = SEGMENT);
	run_until_idle();
	resent = counted(end, TID_RESENT_BYTES);
	expect(resent && nak.first.hdr.psn == ack.last.hdr.psn);

	replay(nak.caught);
	replay(ack.caught);
	run_until_idle();
	post(end, WRITE, .length = SEGMENT);
	run_for(8 * USEC);
	replay(nak.caught);
	replay(ack.caught);
	run_until_idle();
	expect(counted(end, TID_RESENT_BYTES) == resent &&
	       !counted(end, RETRIES));
}

static void late_data(u8 opcode, enum hfi1tid_burst_op data)
{
	struct trap loss = { data, 5, 1 };
	struct endpoint *end = connect_tid_pair();
	struct endpoint *sink = opcode == HFI1TID_OP_READ ? end : end->peer;
	u64 received;

	set_trap(&loss);
	submit(end, &(struct work){ opcode, .length = SEGMENT });
	run_until_idle();
	expect(loss.seen > SEGMENT_PACKETS);

	/* Once with no request open, and once amid the next. */
	received = counted(sink, RX_PACKETS);
	replay(loss.caught);
	run_until_idle();
	expect(counted(sink, RX_PACKETS) == received + 1);
	submit(end, &(struct work){ opcode, .length = SEGMENT, .offset = 1 });
	run_for(3 * USEC);
	replay(loss.caught);
	run_until_idle();
	expect(!counted(end, RETRIES));
}

static void late_write_data(void)
{
	late_data(HFI1TID_OP_WRITE, HFI1TID_TID_WRITE_DATA);
}

static void stale_read_data(void)
{
	late_data(HFI1TID_OP_READ, HFI1TID_TID_READ_RESP);
}

static void late_data_ends_read(void)
{
	struct trap loss = { HFI1TID_TID_READ_RESP, SEGMENT_PACKETS - 1, ALL };
	struct endpoint *end = connect_tid_pair();

	set_trap(&loss);
	post(end, READ, .length = SEGMENT);
	run_for(20 * MSEC);
	expect(loss.seen > SEGMENT_PACKETS && end->model.sends_done == 2);
	replay(loss.caught);
	run_for(20 * USEC);
	expect(end->model.sends_done == 3);
}

static void expect_silent_drop(struct endpoint *sink,
			       const struct packet *packet)
{
	u64 drops = counted(sink, TID_DROPS), sent = counted(sink, TX_PACKETS);

	replay(packet);
	run_for(100 * USEC);
	expect(counted(sink, TID_DROPS) == drops + 1);
	expect(counted(sink, TX_PACKETS) == sent);
}

static void write_data_without_grant(void)
{
	struct trap write = { HFI1TID_TID_WRITE_DATA };
	struct trap read = { HFI1TID_TID_READ_RESP, .also = &write };
	struct endpoint *end = connect_tid_pair();
	struct packet *forged;

	set_trap(&read);
	post(end, WRITE, .length = SEGMENT);
	post(end, READ, .length = SEGMENT);
	run_until_idle();
	expect_silent_drop(end->peer, write.caught);

	/* This end has never seen a TID WRITE. */
	forged = read.caught;
	forged->bytes[0] = write.caught->bytes[0];
	seal(forged);
	expect_silent_drop(end, forged);
}

/* Each QP has one lock, so the race is between arrivals and a run cut short. */
static void read_gap_while_sending(void)
{
	struct trap loss = { HFI1TID_TID_READ_RESP, 1, 3 };
	struct endpoint *end = connect_tid_pair();
	u32 i;

	temper.min_budget = 1;
	temper.refuse_batch = 2;
	temper.max_series = 1;
	set_trap(&loss);
	for (i = 0; i < 20; i++)
		post(end, READ, .length = 3 * PACKET, .delay_ns = i * USEC);
	run_until_idle();
	expect(counted(end->peer, TID_RESENT_BYTES) && !counted(end, RETRIES));
}

static void repeated_resync(void)
{
	struct trap resync = { HFI1TID_TID_RESYNC };
	struct trap loss = { HFI1TID_TID_WRITE_DATA, 10, SEGMENT_PACKETS - 10,
			     .also = &resync };
	struct endpoint *end = connect_tid_pair();

	set_trap(&loss);
	post(end, WRITE, .length = SEGMENT);
	while (!resync.caught)
		run_for(USEC);
	run_for(8 * USEC);
	replay(resync.caught);
	run_until_idle();
	expect(counted(end, TID_RESYNCS) == 1);
	expect(counted(end, TID_RESENT_BYTES) == loss.drop * PACKET);
}

const struct named_test stale_tests[] = {
	{ "stale-nak", stale_nak },
	{ "late-write-data", late_write_data },
	{ "stale-read-data", stale_read_data },
	{ "late-data-ends-read", late_data_ends_read },
	{ "write-data-without-grant", write_data_without_grant },
	{ "read-gap-while-sending", read_gap_while_sending },
	{ "repeated-resync", repeated_resync },
	{},
};
