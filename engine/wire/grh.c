// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a datagram's receiver is shown of its IP header. */
#include "engine/ud.h"
#include "engine/wire/wire.h"

#define IPV4_AT (HFI1TID_GRH_LEN - HFI1TID_IPV4_LEN)

static u16 checksum(const u8 *ip)
{
	u32 sum = 0;
	int i;

	for (i = 0; i < HFI1TID_IPV4_LEN; i += 2)
		sum += get_unaligned_be16(ip + i);
	sum = (sum & 0xffff) + (sum >> 16);
	return ~(sum + (sum >> 16));
}

/* @packet_len runs from the BTH through the ICRC. */
void hfi1tid_grh_build(u8 *grh, const struct hfi1tid_datagram *datagram,
		       u32 packet_len)
{
	u32 udp_len = HFI1TID_UDP_LEN + packet_len;
	u8 *ip = grh + IPV4_AT;

	memset(grh, 0, HFI1TID_GRH_LEN);
	if (hfi1tid_is_ipv4(datagram->ends.daddr)) {
		hfi1tid_wire_ipv4(ip, &datagram->ends, datagram->ip_id_flags,
				  udp_len);
		ip[1] = datagram->traffic_class;
		ip[8] = datagram->hop_limit;
		put_unaligned_be16(checksum(ip), ip + 10);
	} else {
		hfi1tid_wire_ipv6(grh, &datagram->ends, udp_len);
		put_unaligned_be32(6 << 28 | datagram->traffic_class << 20 |
					   (datagram->flow_label & 0xfffff),
				   grh);
		grh[7] = datagram->hop_limit;
	}
}

void hfi1tid_grh_dgid(const u8 *grh, u8 *gid)
{
	memcpy(gid, grh + HFI1TID_GRH_LEN - 16, 16);
	if (hfi1tid_grh_is_ipv4(grh)) {
		memset(gid, 0, 10);
		memset(gid + 10, 0xff, 2);
	}
}
