// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The invariant CRC, which covers the IP and UDP headers too. */
#include "engine/wire/wire.h"

/* The CRC's register after the eight 0xff bytes that stand for the LRH. */
#define ICRC_SEED 0xdebb20e3U

/* In the CRC's bit order x^0 is the top bit. */
#define POLYNOMIAL 0xedb88320U
#define X_TO_THE_0 0x80000000U
#define X_INVERSE (POLYNOMIAL << 1 | 1)

#define IPV4_ID_OFFSET 4
#define ID_LOW_SHIFT 16
#define BTH_MASKED_BYTE 4

/*
 * What a byte, put in the top bits of a word, adds to the register at the start
 * of the BTH: x^208 for the low byte of the IPv4 ID, x^-8 for the masked one.
 */
#define ID_LOW_FACTOR 0xb943260U
#define MASKED_BYTE_FACTOR 0x6567cb95U

/* The product of two polynomials, modulo the CRC's. */
static u32 multiply(u32 a, u32 b)
{
	u32 product = 0;

	for (; a; a <<= 1) {
		if (a & X_TO_THE_0)
			product ^= b;
		b = b >> 1 ^ (b & 1 ? POLYNOMIAL : 0);
	}
	return product;
}

/* Every masked field counts as all ones. */
static u32 prefix_crc(const struct hfi1tid_icrc_prefix *prefix)
{
	const struct hfi1tid_endpoints *ends = &prefix->ends;
	u8 masked[HFI1TID_IPV6_LEN + HFI1TID_UDP_LEN];
	u32 udp_len = HFI1TID_UDP_LEN + prefix->len;
	u8 *udp;

	memset(masked, 0xff, sizeof(masked));
	if (hfi1tid_is_ipv4(ends->daddr)) {
		hfi1tid_wire_ipv4(masked, ends, prefix->id_flags, udp_len);
		udp = masked + HFI1TID_IPV4_LEN;
	} else {
		hfi1tid_wire_ipv6(masked, ends, udp_len);
		udp = masked + HFI1TID_IPV6_LEN;
	}
	put_unaligned_be16(ends->sport, udp);
	put_unaligned_be16(HFI1TID_UDP_PORT, udp + 2);
	put_unaligned_be16(udp_len, udp + 4);

	return hfi1tid_host_crc32(ICRC_SEED, masked,
				  udp + HFI1TID_UDP_LEN - masked) ^
	       multiply((prefix->masked_byte ^ 0xffU) << 24,
			MASKED_BYTE_FACTOR);
}

/*
 * The CRC is linear. So a packet like the last costs one pass over its own bytes
 * where they lie, from a register that makes up for the ID and the masking.
 */
static u32 icrc_after(struct hfi1tid_icrc_prefix *prefix, u32 id_flags,
		      const u8 *packet, u32 len)
{
	u32 id_low = id_flags >> ID_LOW_SHIFT & 0xff;
	u32 crc;

	id_flags ^= id_low << ID_LOW_SHIFT;
	if (prefix->len != len || prefix->id_flags != id_flags ||
	    prefix->masked_byte != packet[BTH_MASKED_BYTE]) {
		prefix->len = len;
		prefix->id_flags = id_flags;
		prefix->masked_byte = packet[BTH_MASKED_BYTE];
		prefix->crc = prefix_crc(prefix);
	}

	crc = prefix->crc;
	if (hfi1tid_is_ipv4(prefix->ends.daddr))
		crc ^= multiply(id_low << 24, ID_LOW_FACTOR);
	return ~hfi1tid_host_crc32(crc, packet, len - HFI1TID_ICRC_LEN);
}

/* @len includes the ICRC itself. */
u32 hfi1tid_icrc(const struct hfi1tid_endpoints *ends, u32 ip_id_flags,
		 const u8 *packet, u32 len)
{
	struct hfi1tid_icrc_prefix prefix = { *ends };

	return icrc_after(&prefix, ip_id_flags, packet, len);
}

/* Reading a packet straight after it was written would stall on the stores. */
void hfi1tid_icrc_seal(const struct hfi1tid_endpoints *ends,
		       struct hfi1tid_batch *batch)
{
	struct hfi1tid_icrc_prefix prefix = { *ends };
	u32 id, offset = 0;

	for (id = 0; id < batch->packets; id++) {
		u32 len = min(batch->packet_size, batch->len - offset);
		u32 icrc = icrc_after(&prefix, hfi1tid_ip_id_flags(id),
				      batch->data + offset, len);

		offset += len;
		put_unaligned_le32(icrc,
				   batch->data + offset - HFI1TID_ICRC_LEN);
	}
}

/* x^-bits, which undoes the CRC's passage over that many bits. */
static u32 unwind_factor(u32 bits)
{
	u32 factor = X_TO_THE_0;
	u32 square = X_INVERSE;

	for (; bits; bits >>= 1) {
		if (bits & 1)
			factor = multiply(factor, square);
		square = multiply(square, square);
	}
	return factor;
}

/*
 * The CRC is linear, so @difference tells which change to the word of ID, flags
 * and fragment offset would make it match. The packet is good if that change
 * is to the ID and DF alone, which leaves 15 bits of checking.
 */
static bool some_id_matches(struct hfi1tid_rx *rx, u32 difference, u32 len)
{
	u8 change[4];

	if (rx->unwind_len != len) {
		rx->unwind_len = len;
		rx->unwind_factor = unwind_factor(
			8 * (HFI1TID_IPV4_LEN - IPV4_ID_OFFSET +
			     HFI1TID_UDP_LEN + len - HFI1TID_ICRC_LEN));
	}

	put_unaligned_le32(multiply(difference, rx->unwind_factor), change);
	return !(get_unaligned_be16(change + 2) & ~HFI1TID_IP_DF);
}

static bool same_ends(const struct hfi1tid_endpoints *a,
		      const struct hfi1tid_endpoints *b)
{
	return a->sport == b->sport &&
	       !memcmp(a->saddr, b->saddr, sizeof(a->saddr)) &&
	       !memcmp(a->daddr, b->daddr, sizeof(a->daddr));
}

/* @packet has passed hfi1tid_wire_parse(). */
bool hfi1tid_icrc_check(struct hfi1tid_rx *rx,
			const struct hfi1tid_datagram *datagram,
			const u8 *packet, u32 len)
{
	u32 id, id_flags, difference;
	bool exact;

	/* A sender tells the ID only to an end that has shown it the E bit. */
	exact = hfi1tid_wire_get_ip_id(packet, &id) &&
		rx->dev->config.tid_threshold;
	id_flags = hfi1tid_ip_id_flags(id);
	if (!exact && datagram->ip_id_known) {
		exact = true;
		id_flags = datagram->ip_id_flags;
	}

	if (!same_ends(&rx->prefix.ends, &datagram->ends))
		rx->prefix = (struct hfi1tid_icrc_prefix){ datagram->ends };
	difference = icrc_after(&rx->prefix, id_flags, packet, len) ^
		     get_unaligned_le32(packet + len - HFI1TID_ICRC_LEN);
	if (!difference)
		return true;
	return !exact && hfi1tid_is_ipv4(datagram->ends.daddr) &&
	       some_id_matches(rx, difference, len);
}
