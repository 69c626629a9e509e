// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The wire format, against published figures. */
#include <arpa/inet.h>

#include "named.h"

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

const struct named_test wire_tests[] = {
	{ "icrc-vectors", icrc_vectors },
	{},
};
