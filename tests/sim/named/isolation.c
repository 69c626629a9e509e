// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What one connection was given, tried by another, or too late. A forged packet
 * has wrong data, so the model fails the run if it lands.
 */
#include <stdlib.h>

#include "named.h"
#include "engine/srq.h"
#include "engine/wire/wire.h"

/* Offsets in a packet; docs/protocol.md has those of TID RDMA. */
#define AT_QP 4
#define AT_PSN 8
#define AT_JKEY 16

static const struct connection_options patient = { .timeout = 20 };

static struct packet *forge(const struct packet *original)
{
	size_t size = offsetof(struct packet, bytes) + original->len;
	struct packet *forged = memcpy(arena_zalloc(size), original, size);

	forged->bytes[forged->len - HFI1TID_ICRC_LEN - 1] ^= 0xff;
	return forged;
}

static void expect_drop(struct packet *forged, enum hfi1tid_counter counter)
{
	u64 before = forged->to->counter[counter];

	seal(forged);
	replay(forged);
	run_for(20 * USEC);
	expect(forged->to->counter[counter] == before + 1);
}

/* Starts a transfer to @sink, and returns its first packet, which is withheld. */
static struct packet *withhold(struct endpoint *sink, u8 opcode, u32 length,
			       enum hfi1tid_burst_op data)
{
	struct trap *trap = arena_zalloc(sizeof(*trap));

	*trap = (struct trap){ data, 0, ALL, sink };
	set_trap(trap);
	submit(opcode == HFI1TID_OP_READ ? sink : sink->peer,
	       &(struct work){ opcode, .length = length });
	run_for(50 * USEC);
	expect(trap->caught);
	return trap->caught;
}

static void try_other_addresses(u8 opcode, u32 length,
				enum hfi1tid_burst_op data)
{
	struct packet *packet =
		withhold(connect_tid_pair(), opcode, length, data);
	struct packet *from_elsewhere = forge(packet);
	struct packet *to_elsewhere = forge(packet);

	from_elsewhere->ends.saddr[13] ^= 1;
	expect_drop(from_elsewhere, HFI1TID_CNT_RX_DROPS);
	to_elsewhere->ends.daddr[13] ^= 1;
	expect_drop(to_elsewhere, HFI1TID_CNT_RX_DROPS);
	network_set_filter(NULL, NULL);
	run_until_idle();
}

static void only_the_peers_address(void)
{
	try_other_addresses(HFI1TID_OP_SEND, 100, HFI1TID_SEND);
	try_other_addresses(HFI1TID_OP_WRITE, 100, HFI1TID_WRITE);
	try_other_addresses(HFI1TID_OP_READ, 100, HFI1TID_READ_RESP);
	try_other_addresses(HFI1TID_OP_WRITE, SEGMENT, HFI1TID_TID_WRITE_DATA);
	try_other_addresses(HFI1TID_OP_READ, SEGMENT, HFI1TID_TID_READ_RESP);
}

static struct packet *withhold_tid_write(struct endpoint *sink)
{
	return withhold(sink, HFI1TID_OP_WRITE, SEGMENT,
			HFI1TID_TID_WRITE_DATA);
}

/* The neighbour names the victim's entry, with all else as its own grant has it. */
static void tid_of_another_qp(void)
{
	struct endpoint *victim = connect_tid_pair();
	struct endpoint *neighbour =
		connect_warm(victim->device, victim->peer->device, patient);
	struct packet *theirs = withhold_tid_write(victim);
	struct packet *own = withhold_tid_write(neighbour);
	struct packet *forged = forge(own);

	memcpy(forged->bytes + HFI1TID_BTH_LEN, theirs->bytes + HFI1TID_BTH_LEN,
	       sizeof(u32));
	expect_drop(forged, HFI1TID_CNT_TID_DROPS);

	/* Now with the victim's flow too. */
	memcpy(forged->bytes, theirs->bytes, HFI1TID_BTH_LEN);
	expect_drop(forged, HFI1TID_CNT_TID_DROPS);
}

static void tid_needs_its_flow_and_jkey(void)
{
	static const struct {
		u32 byte;
		u8 bit;
	} changes[] = {
		{ AT_QP + 2, 0x08 }, /* the flow */
		{ AT_PSN + 2, 0x08 }, /* its generation */
		{ AT_PSN + 3, 0x01 }, /* its sequence number */
		{ AT_JKEY, 0x01 },
	};
	struct packet *packet = withhold_tid_write(connect_tid_pair());
	u32 i;

	for (i = 0; i < ARRAY_SIZE(changes); i++) {
		struct packet *forged = forge(packet);

		forged->bytes[changes[i].byte] ^= changes[i].bit;
		expect_drop(forged, HFI1TID_CNT_TID_DROPS);
	}
}

/* With so few entries, one of the next segments gets the same one. */
static void tid_dies_with_its_segment(void)
{
	struct device *hub = device_create(&(struct device_options){
		.tid_threshold = PACKET, .tid_entries = 16 });
	struct endpoint *sink = connect_warm(hub, device_create(&tid_device),
					     (struct connection_options){});
	struct packet *old = withhold_tid_write(sink), *new;
	u32 tries = 0;

	do {
		expect(tries++ < 16);
		network_set_filter(NULL, NULL);
		run_until_idle();
		expect_drop(forge(old), HFI1TID_CNT_TID_DROPS);
		new = withhold_tid_write(sink);
		expect_drop(forge(old), HFI1TID_CNT_TID_DROPS);
	} while (memcmp(old->bytes + HFI1TID_BTH_LEN,
			new->bytes + HFI1TID_BTH_LEN, sizeof(u32)) != 0);
}

static void tid_dies_with_its_qp(void)
{
	struct endpoint *failed = connect_tid_pair();
	struct endpoint *destroyed = connect_tid_pair();
	struct packet *to_failed = withhold_tid_write(failed);
	struct packet *to_destroyed = withhold_tid_write(destroyed);

	force_error(failed);
	destroy_qp(destroyed);
	require_devices_idle();
	expect_drop(forge(to_failed), HFI1TID_CNT_RX_DROPS);
	expect_drop(forge(to_destroyed), HFI1TID_CNT_RX_DROPS);
}

/* A READ's request can be repeated long after it has been answered. */
static void repeat_read(u32 length, enum hfi1tid_burst_op request,
			void (*revoke)(struct endpoint *responder))
{
	struct endpoint *end = connect_tid_pair();
	struct trap trap = { request };
	u64 sent;

	set_trap(&trap);
	post(end, READ, .length = length);
	run_until_idle();
	network_set_filter(NULL, NULL);
	/* Byte 19 is POLL, which draws data even when none is missing. */
	if (request == HFI1TID_TID_READ_REQ)
		trap.caught->bytes[19] = 1;
	seal(trap.caught);

	sent = counted(end->peer, TX_BYTES);
	replay(trap.caught);
	run_until_idle();
	expect(counted(end->peer, TX_BYTES) > sent);

	revoke(end->peer);
	sent = counted(end->peer, TX_BYTES);
	replay(trap.caught);
	run_until_idle();
	expect(counted(end->peer, TX_BYTES) == sent);
}

static void withdraw_rights(struct endpoint *responder)
{
	expect(!hfi1tid_qp_modify(&responder->qp->engine,
				  &(struct hfi1tid_qp_attr){},
				  HFI1TID_QP_ACCESS_FLAGS, 0));
}

static void repeated_read_needs_the_right(void)
{
	repeat_read(100, HFI1TID_READ, withdraw_rights);
	repeat_read(SEGMENT, HFI1TID_TID_READ_REQ, withdraw_rights);
}

static void withdraw_region(struct endpoint *responder)
{
	deregister(responder, MR_WINDOW);
}

static void repeated_read_needs_the_region(void)
{
	repeat_read(100, HFI1TID_READ, withdraw_region);
	repeat_read(SEGMENT, HFI1TID_TID_READ_REQ, withdraw_region);
}

/* Makes @limit objects in @array by @create, is refused one more, and cleans up. */
#define EXHAUST(array, limit, create, destroy)                           \
	do {                                                             \
		u32 i;                                                   \
                                                                         \
		(array) = heap_zalloc(((limit) + 1) * sizeof(*(array))); \
		for (i = 0; i <= (limit); i++)                           \
			expect((create) == (i < (limit) ? 0 : -ENOMEM)); \
		for (i = 0; i < (limit); i++)                            \
			destroy(&(array)[i]);                            \
		free(array);                                             \
	} while (0)

static void counts_end_at_their_limits(void)
{
	struct hfi1tid_dev *dev = &device_create(&tid_device)->engine;
	struct hfi1tid_pd pd = {}, *pds;
	struct hfi1tid_srq *srqs;
	struct hfi1tid_cq *cqs;
	struct hfi1tid_mr *mrs;

	EXHAUST(pds, HFI1TID_MAX_PD, hfi1tid_pd_create(&pds[i], dev),
		hfi1tid_pd_destroy);
	EXHAUST(cqs, HFI1TID_MAX_CQ, hfi1tid_cq_create(&cqs[i], dev, 1),
		hfi1tid_cq_destroy);

	expect(!hfi1tid_pd_create(&pd, dev));
	EXHAUST(srqs, HFI1TID_MAX_SRQ, hfi1tid_srq_create(&srqs[i], &pd, 1, 1),
		hfi1tid_srq_destroy);
	EXHAUST(mrs, HFI1TID_MAX_MR,
		hfi1tid_mr_create_empty(&mrs[i], &pd, HFI1TID_MR_WINDOW_1),
		hfi1tid_mr_destroy);
	hfi1tid_pd_destroy(&pd);
}

/* The provider refuses these first, but a program need not use it. */
static void sizes_end_at_their_limits(void)
{
	static const struct hfi1tid_qp_cap caps[] = {
		{ .max_send_wr = HFI1TID_MAX_QP_WR + 1 },
		{ .max_recv_wr = HFI1TID_MAX_QP_WR + 1 },
		{ .max_send_sge = HFI1TID_MAX_SGE + 1 },
		{ .max_recv_sge = HFI1TID_MAX_SGE + 1 },
		{ .max_inline_data = HFI1TID_MAX_INLINE + 1 },
	};
	struct hfi1tid_pd *pd = &connect_tid_pair()->pd;
	struct hfi1tid_qp_init init = { HFI1TID_QPT_RC, pd };
	struct hfi1tid_srq srq = {};
	struct hfi1tid_qp qp = {};
	struct hfi1tid_cq cq = {};
	struct hfi1tid_mr mr = {};
	u32 i;

	for (i = 0; i < ARRAY_SIZE(caps); i++) {
		init.cap = caps[i];
		expect(hfi1tid_qp_create(&qp, &init) == -EINVAL);
	}
	expect(hfi1tid_cq_create(&cq, pd->dev, HFI1TID_MAX_CQE + 1) == -EINVAL);
	expect(hfi1tid_srq_create(&srq, pd, HFI1TID_MAX_SRQ_WR + 1, 1) ==
	       -EINVAL);
	expect(hfi1tid_srq_create(&srq, pd, 1, HFI1TID_MAX_SGE + 1) == -EINVAL);
	expect(hfi1tid_mr_init(&mr, pd, 0, HFI1TID_MAX_MR_SIZE + 1, 0, 0) ==
	       -EINVAL);
	expect(hfi1tid_mr_init(&mr, pd, 0, 2ULL * PACKET, -(u64)PACKET, 0) ==
	       -EINVAL);
}

const struct named_test isolation_tests[] = {
	{ "only-the-peers-address", only_the_peers_address },
	{ "tid-of-another-qp", tid_of_another_qp },
	{ "tid-needs-its-flow-and-jkey", tid_needs_its_flow_and_jkey },
	{ "tid-dies-with-its-segment", tid_dies_with_its_segment },
	{ "tid-dies-with-its-qp", tid_dies_with_its_qp },
	{ "repeated-read-needs-the-right", repeated_read_needs_the_right },
	{ "repeated-read-needs-the-region", repeated_read_needs_the_region },
	{ "counts-end-at-their-limits", counts_end_at_their_limits },
	{ "sizes-end-at-their-limits", sizes_end_at_their_limits },
	{},
};
