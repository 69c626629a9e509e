// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sending and receiving batches of packets, by UDP GSO and GRO. */
#include <netinet/in.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "device.h"
#include "engine/wire/wire.h"

#define SOURCE_PORT_BASE 0xc000
#define SOURCE_PORTS 0x4000
#define BIND_TRIES 100
#define GROUP_TURN 256
/* A series ends past this, where a datagram counts for its length and a cost. */
#define SERIES_BYTES 32768
#define DATAGRAM_COST 2048
/* Only <linux/in6.h> has it, which clashes with glibc's headers. */
#ifndef IPV6_FLOWINFO
#define IPV6_FLOWINFO 11
#endif
#define FLOW_LABEL_BITS 20

union control {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(struct in6_pktinfo)) +
		   3 * CMSG_SPACE(sizeof(int))];
};

void udp_init(struct udp *udp)
{
	int i;

	udp->tx_fd = -1;
	udp->rx_fd = -1;
	udp->vault_fd = -1;
	for (i = 0; i < UDP_BATCH_BUFFERS; i++)
		hfi1tid_lock_init(&udp->batches[i].lock);
}

void udp_close(struct udp *udp)
{
	close_fd(&udp->tx_fd);
	close_fd(&udp->rx_fd);
	close_fd(&udp->vault_fd);
}

int set_option(int sock, int level, int name, int value)
{
	return setsockopt(sock, level, name, &value, sizeof(value)) ? -errno :
								      0;
}

/*
 * Bound to the port's interface and to @gid, or any address if that is NULL,
 * with room to queue next to nothing. It hears only the groups it joins.
 */
int udp_socket(const struct device *dev, const u8 *gid, u16 port, bool reuse)
{
	struct sockaddr_in6 local = { .sin6_family = AF_INET6,
				      .sin6_port = htons(port) };
	int sock = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int err;

	if (sock < 0)
		return -errno;

	if (gid)
		memcpy(&local.sin6_addr, gid, GID_LEN);
	if (!set_option(sock, SOL_IPV6, IPV6_V6ONLY, 0) &&
	    !set_option(sock, SOL_IP, IP_MULTICAST_ALL, 0) &&
	    !set_option(sock, SOL_IPV6, IPV6_MULTICAST_ALL, 0) &&
	    !set_option(sock, SOL_SOCKET, SO_RCVBUF, 0) &&
	    !set_option(sock, SOL_SOCKET, SO_REUSEPORT, reuse) &&
	    !set_option(sock, SOL_SOCKET, SO_BINDTOIFINDEX,
			(int)dev->port.ifindex) &&
	    !bind(sock, (struct sockaddr *)&local, sizeof(local)))
		return sock;

	err = -errno;
	close(sock);
	return err;
}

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
 * that sets DF numbers each call's packets from 0.
 */
int udp_open_sender(struct device *dev)
{
	struct udp *udp = &dev->udp;
	int sock = -EADDRINUSE;
	int tries, err;

	for (tries = 0; tries < BIND_TRIES && sock == -EADDRINUSE; tries++) {
		udp->sport =
			SOURCE_PORT_BASE + arc4random_uniform(SOURCE_PORTS);
		sock = udp_socket(dev, NULL, udp->sport, false);
	}
	if (sock < 0)
		return complain(sock, "cannot open a UDP socket on %s",
				dev->port.name);

	udp->tx_fd = sock;
	udp->rx_capacity = measure_rx_capacity(sock);
	err = set_option(sock, SOL_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO);
	if (!err)
		err = set_option(sock, SOL_IPV6, IPV6_DONTFRAG, 1);
	/* Members on this host are reached through shared memory. */
	if (!err)
		err = set_option(sock, SOL_IP, IP_MULTICAST_LOOP, 0);
	if (!err)
		err = set_option(sock, SOL_IPV6, IPV6_MULTICAST_LOOP, 0);
	if (!err)
		err = set_option(sock, SOL_SOCKET, SO_SNDBUF,
				 UDP_SOCKET_BUFFER);
	return err;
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

static void add_route(struct msghdr *msg, const struct hfi1tid_path *path,
		      int traffic_class)
{
	bool ipv4 = hfi1tid_is_ipv4(path->ends.daddr);
	int hop_limit = path->route.hop_limit;
	int level = ipv4 ? SOL_IP : SOL_IPV6;
	struct in6_pktinfo source = {};

	memcpy(&source.ipi6_addr, path->ends.saddr, sizeof(source.ipi6_addr));
	add_control(msg, SOL_IPV6, IPV6_PKTINFO, &source, sizeof(source));
	if (traffic_class)
		add_control(msg, level, ipv4 ? IP_TOS : IPV6_TCLASS,
			    &traffic_class, sizeof(int));
	if (hop_limit)
		add_control(msg, level, ipv4 ? IP_TTL : IPV6_HOPLIMIT,
			    &hop_limit, sizeof(int));
}

/* The socket blocks when its buffer is full, which paces us to the wire. */
static int transmit(struct udp *udp, const struct hfi1tid_path *path,
		    const struct hfi1tid_batch *batch)
{
	struct sockaddr_in6 dest = { .sin6_family = AF_INET6,
				     .sin6_port = htons(HFI1TID_UDP_PORT) };
	struct iovec iov = { batch->data, batch->len };
	u16 packet_size = batch->packet_size;
	union control control = {};
	struct msghdr msg = {
		.msg_name = &dest,
		.msg_namelen = sizeof(dest),
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = &control,
	};

	memcpy(&dest.sin6_addr, path->ends.daddr, sizeof(dest.sin6_addr));
	add_route(&msg, path, batch->traffic_class);
	if (batch->packets > 1)
		add_control(&msg, SOL_UDP, UDP_SEGMENT, &packet_size,
			    sizeof(packet_size));
	return TEMP_FAILURE_RETRY(sendmsg(udp->tx_fd, &msg, 0)) < 0 ? -errno :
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

int udp_prepare_receiver(int sock)
{
	if (set_option(sock, SOL_SOCKET, SO_RCVBUF, UDP_SOCKET_BUFFER) ||
	    set_option(sock, SOL_IP, IP_RECVTOS, 1) ||
	    set_option(sock, SOL_IP, IP_RECVTTL, 1) ||
	    set_option(sock, SOL_IPV6, IPV6_RECVPKTINFO, 1) ||
	    set_option(sock, SOL_IPV6, IPV6_RECVHOPLIMIT, 1) ||
	    set_option(sock, SOL_IPV6, IPV6_FLOWINFO, 1) ||
	    set_option(sock, SOL_UDP, UDP_GRO, 1) ||
	    set_option(sock, SOL_UDP, UDP_NO_CHECK6_RX, 1))
		return -errno;
	return 0;
}

static udp_deliver_fn receiver_of_data(const struct device *dev)
{
	return unlikely(dev->tap.on) ? tap_receive_udp : hfi1tid_receive_udp;
}

static bool is_control(const struct cmsghdr *cmsg, int level, int type)
{
	return cmsg->cmsg_level == level && cmsg->cmsg_type == type;
}

/* Returns the size of each packet of a batch, or 0 for a lone one. */
static u32 read_control(struct msghdr *msg, struct hfi1tid_datagram *datagram)
{
	struct cmsghdr *cmsg;
	u32 packet_size = 0;

	for (cmsg = CMSG_FIRSTHDR(msg); cmsg; cmsg = CMSG_NXTHDR(msg, cmsg)) {
		const void *data = CMSG_DATA(cmsg);

		if (is_control(cmsg, SOL_UDP, UDP_GRO)) {
			packet_size = *(const int *)data;
		} else if (is_control(cmsg, SOL_IPV6, IPV6_PKTINFO)) {
			memcpy(datagram->ends.daddr, data, GID_LEN);
		} else if (is_control(cmsg, SOL_IP, IP_TOS)) {
			datagram->traffic_class = *(const u8 *)data;
		} else if (is_control(cmsg, SOL_IP, IP_TTL) ||
			   is_control(cmsg, SOL_IPV6, IPV6_HOPLIMIT)) {
			datagram->hop_limit = *(const int *)data;
		} else if (is_control(cmsg, SOL_IPV6, IPV6_FLOWINFO)) {
			u32 flow = get_unaligned_be32(data);

			datagram->traffic_class = flow >> FLOW_LABEL_BITS;
			datagram->flow_label = flow % BIT(FLOW_LABEL_BITS);
		}
	}
	return packet_size;
}

/* Returns the length of the datagram, or -1 if none had come. */
static ssize_t receive_datagram(struct udp *udp, int sock,
				struct hfi1tid_rx *rx, udp_deliver_fn deliver)
{
	struct iovec iov = { udp->rx_buffer, sizeof(udp->rx_buffer) };
	struct sockaddr_in6 source;
	union control control;
	struct msghdr msg = {
		.msg_name = &source,
		.msg_namelen = sizeof(source),
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	struct hfi1tid_datagram datagram = {};
	u32 offset, packet_size;
	ssize_t len;

	len = recvmsg(sock, &msg, MSG_DONTWAIT);
	if (len < 0)
		return len;

	memcpy(datagram.ends.saddr, &source.sin6_addr, GID_LEN);
	datagram.ends.sport = ntohs(source.sin6_port);
	packet_size = read_control(&msg, &datagram) ?: len;
	for (offset = 0; offset < len; offset += packet_size)
		deliver(rx, &datagram, udp->rx_buffer + offset,
			min_t(u32, packet_size, len - offset));
	return len;
}

/* Takes one datagram, and more until they come to @bytes. */
static bool receive_series(struct device *dev, int sock, udp_deliver_fn deliver,
			   ssize_t bytes)
{
	struct hfi1tid_rx rx = { &dev->engine, HFI1TID_RUN_BUDGET };
	ssize_t len, taken = 0;

	do {
		len = receive_datagram(&dev->udp, sock, &rx, deliver);
		if (len < 0)
			break;
		taken += len + DATAGRAM_COST;
	} while (taken < bytes);
	hfi1tid_receive_end(&rx);
	return taken;
}

/* Under the receive lock. Returns false if nothing had come. */
bool udp_receive(struct device *dev, int sock, udp_deliver_fn deliver)
{
	return receive_series(dev, sock, deliver, 0);
}

/*
 * A lone datagram is answered at once. Where they queue up, several are taken
 * together, so that their answers leave as one batch and come back as one.
 */
bool udp_poll(struct device *dev)
{
	int sock = smp_load_acquire(&dev->udp.rx_fd);
	struct udp *udp = &dev->udp;

	if (sock < 0)
		return false;

	udp->backlogged = receive_series(dev, sock, receiver_of_data(dev),
					 udp->backlogged ? SERIES_BYTES : 0);
	return udp->backlogged;
}

static void hear_group(struct device *dev, struct watch *watch)
{
	int turn = GROUP_TURN;

	while (turn-- && udp_receive(dev, watch->fd, receiver_of_data(dev)))
		;
}

static int add_membership(int sock, const u8 *gid, unsigned int ifindex)
{
	struct ip_mreqn ipv4 = { .imr_ifindex = (int)ifindex };
	struct ipv6_mreq ipv6 = { .ipv6mr_interface = ifindex };
	int failed;

	memcpy(&ipv4.imr_multiaddr, gid + 12, sizeof(ipv4.imr_multiaddr));
	memcpy(&ipv6.ipv6mr_multiaddr, gid, GID_LEN);
	if (hfi1tid_is_ipv4(gid))
		failed = setsockopt(sock, SOL_IP, IP_ADD_MEMBERSHIP, &ipv4,
				    sizeof(ipv4));
	else
		failed = setsockopt(sock, SOL_IPV6, IPV6_ADD_MEMBERSHIP, &ipv6,
				    sizeof(ipv6));
	return failed ? -errno : 0;
}

/*
 * A socket of the pool would stay in the group after our death. Being bound to
 * the group's address keeps this one out of the pool. The caller closes it.
 */
int udp_open_group(struct device *dev, const u8 *gid, struct watch *watch)
{
	int sock = udp_socket(dev, gid, HFI1TID_UDP_PORT, true);

	if (sock < 0)
		return sock;

	*watch = (struct watch){ sock, hear_group };
	return udp_prepare_receiver(sock)			    ?:
		       add_membership(sock, gid, dev->port.ifindex) ?:
		       progress_watch(&dev->progress, watch);
}
