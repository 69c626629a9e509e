// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * --pcap. Every process sends its packets to one socket of `hfi1tid run`, whose
 * queue keeps each answer behind what it answers. A sender waits for room.
 */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "device.h"
#include "engine/ud.h"
#include "engine/wire/wire.h"

#define DEFAULT_HOP_LIMIT 64
#define BTH_DEST_QP_WORD 4

/* A process that cannot reach the socket still works, but is not captured. */
void capture_open(struct tap *tap)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *path = getenv(HFI1TID_ENV_PCAP);

	if (!path)
		return;

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	tap->capture_fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (tap->capture_fd < 0 ||
	    connect(tap->capture_fd, (struct sockaddr *)&address,
		    sizeof(address))) {
		complain(-errno, "this process is left out of --pcap");
		close_fd(&tap->capture_fd);
	}
}

/* Every process has source ports of its own, except for what goes to QP 1. */
static u64 flow_of(const struct hfi1tid_datagram *datagram, const u8 *packet,
		   u32 len)
{
	u32 detail = 0;

	if (len >= HFI1TID_BTH_LEN)
		detail = get_unaligned_be32(packet + BTH_DEST_QP_WORD) &
			 HFI1TID_QPN_MASK;
	if (detail == HFI1TID_GSI_QPN)
		detail = get_unaligned_le32(packet + len - HFI1TID_ICRC_LEN);
	return (u64)datagram->ends.sport << 32 | detail;
}

static u64 time_of_day_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/* @packet runs from the BTH through the ICRC. */
void capture_packet(struct tap *tap, enum tap_direction direction,
		    const struct hfi1tid_datagram *datagram, const u8 *packet,
		    u32 len)
{
	u32 ip_len = hfi1tid_is_ipv4(datagram->ends.daddr) ? HFI1TID_IPV4_LEN :
							     HFI1TID_IPV6_LEN;
	u8 headers[HFI1TID_GRH_LEN + HFI1TID_UDP_LEN] = {};
	struct hfi1tid_datagram shown = *datagram;
	u8 *udp = headers + HFI1TID_GRH_LEN;
	struct hfi1tid_capture capture;
	struct iovec iov[] = {
		{ &capture, sizeof(capture) },
		{ udp - ip_len, ip_len + HFI1TID_UDP_LEN },
		{ (u8 *)packet, len },
	};
	struct msghdr msg = { .msg_iov = iov, .msg_iovlen = ARRAY_SIZE(iov) };

	if (tap->capture_fd < 0)
		return;

	capture = (struct hfi1tid_capture){
		.time_ns = time_of_day_ns(),
		.flow = flow_of(datagram, packet, len),
		.received = direction == TAP_RECEIVED,
	};
	shown.hop_limit = shown.hop_limit ?: DEFAULT_HOP_LIMIT;
	hfi1tid_grh_build(headers, &shown, len);
	put_unaligned_be16(shown.ends.sport, udp);
	put_unaligned_be16(HFI1TID_UDP_PORT, udp + 2);
	put_unaligned_be16(HFI1TID_UDP_LEN + len, udp + 4);

	/* It fails only for a process that has outlived the run. */
	TEMP_FAILURE_RETRY(sendmsg(tap->capture_fd, &msg, MSG_NOSIGNAL));
}

/* For a packet that a local link has only as a header and a payload. */
void capture_header(struct tap *tap, enum tap_direction direction,
		    const struct hfi1tid_datagram *datagram,
		    const struct hfi1tid_header *hdr, const void *payload)
{
	u8 packet[HFI1TID_MAX_OVERHEAD + UDP_MAX_PAYLOAD];

	if (tap->capture_fd >= 0)
		capture_packet(tap, direction, datagram, packet,
			       udp_build_packet(packet, &datagram->ends, hdr,
						payload));
}
