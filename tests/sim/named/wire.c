// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The wire format, against published figures. */
#include <arpa/inet.h>

#include "named.h"
#include "engine/wire/wire.h"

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

static void expect_full_header(u8 op, u16 flags)
{
	struct hfi1tid_burst burst = { .hdr = { op, .flags = flags } };
	struct hfi1tid_cut cut = { .flags = flags };
	u8 packets[2][HFI1TID_MAX_OVERHEAD];
	u32 i;

	for (i = 0; i < ARRAY_SIZE(packets); i++) {
		memset(packets[i], i ? 0xff : 0, sizeof(packets[i]));
		hfi1tid_wire_build(packets[i], &burst, &cut);
	}
	require(!memcmp(packets[0], packets[1],
			hfi1tid_wire_header_len(op, flags)),
		"op %u with flags %#x leaves a byte as it was", op, flags);
}

/* A batch is built over other QPs' old packets. */
static void headers_fill_their_room(void)
{
	u32 op, position;

	for (position = 0; position <= (HFI1TID_FIRST | HFI1TID_LAST);
	     position++)
		for (op = 0; op < HFI1TID_NUM_BURST_OPS; op++)
			expect_full_header(op, position);

	for (position = HFI1TID_LAST;
	     position <= (HFI1TID_FIRST | HFI1TID_LAST); position++) {
		expect_full_header(HFI1TID_SEND,
				   position | HFI1TID_IMM | HFI1TID_ACKS);
		expect_full_header(HFI1TID_SEND, position | HFI1TID_INVALIDATE);
		expect_full_header(HFI1TID_SEND, position | HFI1TID_UD);
		expect_full_header(HFI1TID_SEND,
				   position | HFI1TID_UD | HFI1TID_IMM);
		expect_full_header(HFI1TID_WRITE,
				   position | HFI1TID_UC | HFI1TID_IMM);
	}
}

static void pad_is_zero(void)
{
	struct endpoint *end = connect_tid_pair();
	struct trap send = { HFI1TID_SEND };
	const u8 *pad;

	/* The noise of the last transfers is still in the batch's memory. */
	set_trap(&send);
	post(end, SEND, .length = 1001);
	run_until_idle();
	pad = send.caught->bytes + send.caught->len - HFI1TID_ICRC_LEN - 3;
	expect(!pad[0] && !pad[1] && !pad[2]);
}

const struct named_test wire_tests[] = {
	{ "icrc-vectors", icrc_vectors },
	{ "headers-fill-their-room", headers_fill_their_room },
	{ "pad-is-zero", pad_is_zero },
	{},
};
