// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Tests of one situation each. The model checks them as it does a random
 * scenario, so a test need only bring its situation about and show that it did.
 */
#include <arpa/inet.h>

#include "internals.h"
#include "program.h"

#define SEGMENT (256 * KIB)
#define PACKET (4 * KIB)

static const struct device_options tid_device = { .tid_threshold = PACKET };

static struct endpoint *connect_tid_pair(void)
{
	struct device *from = device_create(&tid_device);
	struct device *to = device_create(&tid_device);

	return connect_devices(from, to, &(struct connection_options){});
}

#define counted(end, name) ((end)->device->counter[HFI1TID_CNT_##name])

/* Holds back one packet, and counts all of its kind. */
struct trap {
	enum hfi1tid_burst_op op;
	u32 skip;

	u32 seen;
	struct packet *held;
};

static bool spring_trap(const struct packet *packet,
			const struct hfi1tid_burst *parsed, void *context)
{
	struct trap *trap = context;

	if (parsed->hdr.op != trap->op || trap->seen++ != trap->skip)
		return true;

	trap->held = packet_clone(packet);
	return false;
}

static u32 icrc_between(const char *from, const char *to, u16 ip_id)
{
	static const u8 send_hello[24] = "\x04\x30\xff\xff\0\0\0\x11"
					 "\x80\0\0\x01hello";
	struct hfi1tid_endpoints ends = { .sport = 49152 };

	expect(inet_pton(AF_INET6, from, ends.saddr) == 1);
	expect(inet_pton(AF_INET6, to, ends.daddr) == 1);
	/* Swapped, it reads in the order of the wire. */
	return __builtin_bswap32(
		compute_icrc(&ends, ip_id, send_hello, sizeof(send_hello)));
}

static void icrc_vectors(void)
{
	const char *from = "::ffff:192.0.2.1", *to = "::ffff:192.0.2.2";

	expect(icrc_between(from, to, 0) == 0xc750cfc1);
	expect(icrc_between(from, to, 1) == 0x3ca6dc86);
	expect(icrc_between("2001:db8::1", "2001:db8::2", 0) == 0x1330f602);
}

static void late_write_data(void)
{
	struct trap trap = { .op = HFI1TID_TID_WRITE_DATA, .skip = 5 };
	struct endpoint *end = connect_tid_pair();
	u64 drops;

	network_set_filter(spring_trap, &trap);
	submit(end, &(struct work){ HFI1TID_OP_WRITE, .length = SEGMENT });
	run_until_idle();
	expect(trap.held && trap.seen > SEGMENT / PACKET);
	expect(!counted(end, TIMEOUTS));

	drops = counted(end->peer, TID_DROPS);
	network_inject(trap.held, 0);
	run_until_idle();
	expect(counted(end->peer, TID_DROPS) == drops + 1);
}

static void thousand_peers(void)
{
	const u32 peers = 1000, length = 4 * PACKET;
	const struct connection_options small = {
		.queue_depth = 2,
		.window_size = length,
		.memory_size = 3 * length,
	};
	struct device *hub = device_create(&tid_device);
	u32 i;

	for (i = 0; i < peers; i++)
		submit(connect_devices(device_create(&tid_device), hub, &small),
		       &(struct work){ HFI1TID_OP_WRITE, .length = length });
	run_until_idle();
	expect(hub->counter[HFI1TID_CNT_TID_WRITE_BYTES] == peers * length);
	expect(hub->counter[HFI1TID_CNT_TID_WAITS]);
}

const struct named_test named_tests[] = {
	{ "icrc-vectors", icrc_vectors },
	{ "late-write-data", late_write_data },
	{ "thousand-peers", thousand_peers },
	{},
};
