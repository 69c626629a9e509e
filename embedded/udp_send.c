// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sending batches of packets, by UDP GSO. */
#include <netinet/udp.h>
#include <stdlib.h>
#include <unistd.h>

#include "device.h"
#include "engine/congestion.h"
#include "engine/wire/wire.h"

#define SOURCE_PORT_BASE 0xc000
#define SOURCE_PORTS 0x4000
#define BIND_TRIES 100
#define DEFAULT_HOP_LIMIT (-1)

/* The kernel charges a lone 1 KiB packet about 2.3 KiB of the buffer. */
static u32 measure_rx_capacity(int sock)
{
	socklen_t len = sizeof(int);
	int granted = 0;

	set_option(sock, SOL_SOCKET, SO_RCVBUF, UDP_SOCKET_BUFFER);
	getsockopt(sock, SOL_SOCKET, SO_RCVBUF, &granted, &len);
	set_option(sock, SOL_SOCKET, SO_RCVBUF, 0);
	return granted / 8 * 3;
}

/*
 * The ICRC covers the IPv4 ID, which cannot be set. But an unconnected socket
 * that sets DF numbers each call's packets from 0. Multicast members on this
 * host are reached through shared memory.
 */
static bool configure(const struct udp_sender *sender)
{
	int hop_limit = sender->hop_limit ?: DEFAULT_HOP_LIMIT;
	int sock = sender->fd;

	return !set_option(sock, SOL_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO) &&
	       !set_option(sock, SOL_IPV6, IPV6_DONTFRAG, 1) &&
	       !set_option(sock, SOL_IP, IP_MULTICAST_LOOP, 0) &&
	       !set_option(sock, SOL_IPV6, IPV6_MULTICAST_LOOP, 0) &&
	       !set_option(sock, SOL_IP, IP_TOS, sender->traffic_class) &&
	       !set_option(sock, SOL_IPV6, IPV6_TCLASS,
			   sender->traffic_class) &&
	       !set_option(sock, SOL_IP, IP_TTL, hop_limit) &&
	       !set_option(sock, SOL_IPV6, IPV6_UNICAST_HOPS, hop_limit) &&
	       !set_option(sock, SOL_SOCKET, SO_SNDBUF, UDP_SOCKET_BUFFER);
}

static int open_sender(struct device *dev, struct udp_sender *sender)
{
	int sock = -EADDRINUSE;
	int tries, err;

	for (tries = 0; tries < BIND_TRIES && sock == -EADDRINUSE; tries++) {
		sender->port =
			SOURCE_PORT_BASE + arc4random_uniform(SOURCE_PORTS);
		sock = udp_socket(dev, sender->saddr, sender->port, false);
	}
	if (sock < 0)
		return sock;

	sender->fd = sock;
	if (configure(sender))
		return 0;

	err = -errno;
	close_fd(&sender->fd);
	return err;
}

int udp_open_sender(struct device *dev)
{
	int err = open_sender(dev, &dev->udp.general);

	if (err)
		return complain(err, "cannot open a UDP socket on %s",
				dev->port.name);

	dev->udp.rx_capacity = measure_rx_capacity(dev->udp.general.fd);
	return 0;
}

/*
 * Control messages add a tenth to a small packet's trip, and a program's
 * connections mostly have one route. So the first gets a socket set up for it.
 */
void udp_use_preset(struct device *dev, struct hfi1tid_path *path)
{
	struct udp_sender *preset = &dev->udp.preset;

	if (preset->fd < 0) {
		memcpy(preset->saddr, path->ends.saddr, GID_LEN);
		preset->hop_limit = path->route.hop_limit;
		preset->traffic_class =
			hfi1tid_ecn_capable(path->route.traffic_class);
		if (open_sender(dev, preset))
			return;
	}
	if (!memcmp(preset->saddr, path->ends.saddr, GID_LEN) &&
	    preset->hop_limit == path->route.hop_limit)
		path->ends.sport = preset->port;
}

static struct udp_buffer *buffer_of(struct hfi1tid_qp *qp)
{
	return &to_device(qp->dev)->udp.batches[qp->qpn % UDP_BATCH_BUFFERS];
}

int hfi1tid_host_open_batch(struct hfi1tid_qp *qp, struct hfi1tid_batch *batch)
{
	struct udp_buffer *buffer = buffer_of(qp);

	hfi1tid_lock(&buffer->lock);
	batch->data = buffer->data;
	batch->room = READ_ONCE(to_device(qp->dev)->udp.cannot_segment) ?
			      0 :
			      sizeof(buffer->data);
	return 0;
}

static void add_control(struct msghdr *msg, int level, int type,
			const void *data, size_t len)
{
	struct cmsghdr *cmsg =
		(void *)((char *)msg->msg_control + msg->msg_controllen);

	cmsg->cmsg_level = level;
	cmsg->cmsg_type = type;
	cmsg->cmsg_len = CMSG_LEN(len);
	memcpy(CMSG_DATA(cmsg), data, len);
	msg->msg_controllen += CMSG_SPACE(len);
}

/* Says what @sender's options do not. */
static void add_route(struct msghdr *msg, const struct udp_sender *sender,
		      const struct hfi1tid_path *path, int traffic_class)
{
	bool ipv4 = hfi1tid_is_ipv4(path->ends.daddr);
	int hop_limit = path->route.hop_limit;
	int level = ipv4 ? SOL_IP : SOL_IPV6;
	struct in6_pktinfo source = {};

	memcpy(&source.ipi6_addr, path->ends.saddr, sizeof(source.ipi6_addr));
	if (memcmp(sender->saddr, path->ends.saddr, GID_LEN) != 0)
		add_control(msg, SOL_IPV6, IPV6_PKTINFO, &source,
			    sizeof(source));
	if (traffic_class != sender->traffic_class)
		add_control(msg, level, ipv4 ? IP_TOS : IPV6_TCLASS,
			    &traffic_class, sizeof(int));
	if (hop_limit != sender->hop_limit)
		add_control(msg, level, ipv4 ? IP_TTL : IPV6_HOPLIMIT,
			    &hop_limit, sizeof(int));
}

static ssize_t send_message(int sock, const struct msghdr *msg)
{
	if (msg->msg_controllen)
		return sendmsg(sock, msg, 0);
	/* The kernel has less to copy in. */
	return sendto(sock, msg->msg_iov->iov_base, msg->msg_iov->iov_len, 0,
		      msg->msg_name, msg->msg_namelen);
}

/* The socket blocks when its buffer is full, which paces us to the wire. */
static int transmit(struct udp *udp, const struct hfi1tid_path *path,
		    const struct hfi1tid_batch *batch)
{
	const struct udp_sender *sender =
		path->ends.sport == udp->general.port ? &udp->general :
							&udp->preset;
	struct sockaddr_in6 dest = { .sin6_family = AF_INET6,
				     .sin6_port = htons(HFI1TID_UDP_PORT) };
	struct iovec iov = { batch->data, batch->len };
	u16 packet_size = batch->packet_size;
	union udp_control control = {};
	struct msghdr msg = {
		.msg_name = &dest,
		.msg_namelen = sizeof(dest),
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = &control,
	};

	memcpy(&dest.sin6_addr, path->ends.daddr, sizeof(dest.sin6_addr));
	add_route(&msg, sender, path, batch->traffic_class);
	if (batch->packets > 1)
		add_control(&msg, SOL_UDP, UDP_SEGMENT, &packet_size,
			    sizeof(packet_size));
	return TEMP_FAILURE_RETRY(send_message(sender->fd, &msg)) < 0 ? -errno :
									0;
}

void hfi1tid_host_send_batch(struct hfi1tid_qp *qp, struct hfi1tid_batch *batch)
{
	struct device *dev = to_device(qp->dev);
	struct udp *udp = &dev->udp;
	int err = 0;

	if (batch->packets &&
	    (likely(!dev->tap.on) || tap_send_udp(dev, qp, &qp->path, batch)))
		err = transmit(udp, &qp->path, batch);
	hfi1tid_unlock(&buffer_of(qp)->lock);
	if (err)
		hfi1tid_qp_count(qp, HFI1TID_CNT_TX_ERRORS, batch->packets);
	/* Before Linux 6.11, an interface must offload checksums for GSO. */
	if (err == -EIO)
		WRITE_ONCE(udp->cannot_segment, true);
}

/* Builds a whole packet, for the IPv4 ID 0, and returns its length. */
u32 udp_build_packet(u8 *packet, const struct hfi1tid_endpoints *ends,
		     const struct hfi1tid_header *hdr, const void *payload)
{
	u32 header_len = hfi1tid_wire_header_len(hdr->op, hdr->flags);
	u32 len = hfi1tid_wire_packet_len(hdr->op, hdr->flags, hdr->len);
	struct hfi1tid_cut whole = { .len = hdr->len, .flags = hdr->flags };
	struct hfi1tid_burst burst = { .hdr = *hdr };

	hfi1tid_wire_build(packet, &burst, &whole);
	put_unaligned_le32(0, mempcpy(packet + header_len, payload, hdr->len));
	put_unaligned_le32(hfi1tid_icrc(ends, hfi1tid_ip_id_flags(0), packet,
					len),
			   packet + len - HFI1TID_ICRC_LEN);
	return len;
}

/* Sends one UD packet that no QP's run has built. */
void udp_send_datagram(struct device *dev, const struct hfi1tid_path *path,
		       const struct hfi1tid_header *hdr, const void *payload)
{
	u8 packet[HFI1TID_MAX_OVERHEAD + UDP_MAX_PAYLOAD];
	struct hfi1tid_batch batch = {
		.data = packet,
		.len = udp_build_packet(packet, &path->ends, hdr, payload),
		.packets = 1,
		.traffic_class = path->route.traffic_class,
	};

	if (dev->tap.on && !tap_send_udp(dev, NULL, path, &batch))
		return;
	hfi1tid_host_count(&dev->engine,
			   transmit(&dev->udp, path, &batch) ?
				   HFI1TID_CNT_TX_ERRORS :
				   HFI1TID_CNT_TX_PACKETS,
			   1);
}
