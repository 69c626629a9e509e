/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* RoCEv2 packets, from the BTH to the ICRC. */
#ifndef HFI1TID_WIRE_H
#define HFI1TID_WIRE_H

#include "engine/link.h"

#define HFI1TID_IPV4_LEN 20
#define HFI1TID_IPV6_LEN 40
#define HFI1TID_UDP_LEN 8
#define HFI1TID_PROTOCOL_UDP 17
#define HFI1TID_BTH_LEN 12
#define HFI1TID_TID_HEADER_LEN 48
#define HFI1TID_ICRC_LEN 4
/* IPv6 and UDP, the longest header, and the ICRC. */
#define HFI1TID_MAX_OVERHEAD (48 + HFI1TID_TID_HEADER_LEN + HFI1TID_ICRC_LEN)

/* One packet's share of a burst. */
struct hfi1tid_cut {
	u32 index;
	u32 offset;
	u32 len;
	u16 flags;
};

/* packet.c */
u32 hfi1tid_wire_header_len(u8 op, u16 flags);
u32 hfi1tid_wire_filler_len(u8 op, u16 flags);
void hfi1tid_wire_build(u8 *packet, const struct hfi1tid_burst *burst,
			const struct hfi1tid_cut *cut);
bool hfi1tid_wire_parse(const u8 *packet, u32 len, struct hfi1tid_burst *burst);
void hfi1tid_wire_set_ip_id(u8 *packet, u32 id);
bool hfi1tid_wire_get_ip_id(const u8 *packet, u32 *id);

static inline u32 hfi1tid_wire_packet_len(u8 op, u16 flags, u32 payload_len)
{
	return hfi1tid_wire_header_len(op, flags) + ALIGN(payload_len, 4) +
	       HFI1TID_ICRC_LEN;
}

static inline bool hfi1tid_opcode_is_tid(u8 opcode)
{
	return opcode >= 0xe0;
}

/* These two fill in the fields of an IP header that no router changes. */
static inline void hfi1tid_wire_ipv4(u8 *ip,
				     const struct hfi1tid_endpoints *ends,
				     u32 id_flags, u32 udp_len)
{
	ip[0] = 0x45;
	put_unaligned_be16(HFI1TID_IPV4_LEN + udp_len, ip + 2);
	put_unaligned_be32(id_flags, ip + 4);
	ip[9] = HFI1TID_PROTOCOL_UDP;
	memcpy(ip + 12, ends->saddr + 12, 4);
	memcpy(ip + 16, ends->daddr + 12, 4);
}

static inline void
hfi1tid_wire_ipv6(u8 *ip, const struct hfi1tid_endpoints *ends, u32 udp_len)
{
	ip[0] = 0x60 | (ip[0] & 0x0f);
	put_unaligned_be16(udp_len, ip + 4);
	ip[6] = HFI1TID_PROTOCOL_UDP;
	memcpy(ip + 8, ends->saddr, 16);
	memcpy(ip + 24, ends->daddr, 16);
}

/* icrc.c */
u32 hfi1tid_icrc(const struct hfi1tid_endpoints *ends, u32 ip_id_flags,
		 const u8 *packet, u32 len);
void hfi1tid_icrc_seal(const struct hfi1tid_endpoints *ends,
		       struct hfi1tid_batch *batch);
bool hfi1tid_icrc_check(struct hfi1tid_rx *rx,
			const struct hfi1tid_datagram *datagram,
			const u8 *packet, u32 len);

#define HFI1TID_IP_DF 0x4000

static inline u32 hfi1tid_ip_id_flags(u32 id)
{
	return id << 16 | HFI1TID_IP_DF;
}

/* batch.c */
int hfi1tid_wire_send(struct hfi1tid_tx *tx, struct hfi1tid_burst *burst);
void hfi1tid_wire_flush(struct hfi1tid_tx *tx);

#endif
