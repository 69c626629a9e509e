// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sending and receiving batches of packets, by UDP GSO and GRO. */
#include <netinet/in.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "device.h"

#define SOURCE_PORT_BASE 0xc000
#define SOURCE_PORTS 0x4000
#define BIND_TRIES 100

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

/* Bound to the port's interface, with room to queue next to nothing. */
int udp_socket(const struct device *dev, u16 port, bool reuse)
{
	struct sockaddr_in6 any = { .sin6_family = AF_INET6,
				    .sin6_port = htons(port) };
	int sock = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int err;

	if (sock < 0)
		return -errno;

	if (!set_option(sock, SOL_IPV6, IPV6_V6ONLY, 0) &&
	    !set_option(sock, SOL_SOCKET, SO_RCVBUF, 0) &&
	    !set_option(sock, SOL_SOCKET, SO_REUSEPORT, reuse) &&
	    !set_option(sock, SOL_SOCKET, SO_BINDTOIFINDEX,
			(int)dev->port.ifindex) &&
	    !bind(sock, (struct sockaddr *)&any, sizeof(any)))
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
		sock = udp_socket(dev, udp->sport, false);
	}
	if (sock < 0)
		return complain(sock, "cannot open a UDP socket on %s",
				dev->port.name);

	udp->tx_fd = sock;
	udp->rx_capacity = measure_rx_capacity(sock);
	err = set_option(sock, SOL_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO);
	if (!err)
		err = set_option(sock, SOL_IPV6, IPV6_DONTFRAG, 1);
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

static void add_route(struct msghdr *msg, const struct hfi1tid_path *path)
{
	bool ipv4 = hfi1tid_is_ipv4(path->ends.daddr);
	int traffic_class = path->route.traffic_class;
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
	add_route(&msg, path);
	if (batch->packets > 1)
		add_control(&msg, SOL_UDP, UDP_SEGMENT, &packet_size,
			    sizeof(packet_size));
	return TEMP_FAILURE_RETRY(sendmsg(udp->tx_fd, &msg, 0)) < 0 ? -errno :
								      0;
}

void hfi1tid_host_send_batch(struct hfi1tid_qp *qp, struct hfi1tid_batch *batch)
{
	struct udp *udp = &to_device(qp->dev)->udp;
	int err = batch->packets ? transmit(udp, &qp->path, batch) : 0;

	hfi1tid_unlock(&buffer_of(qp)->lock);
	if (err)
		hfi1tid_qp_count(qp, HFI1TID_CNT_TX_ERRORS, batch->packets);
	/* Before Linux 6.11, an interface must offload checksums for GSO. */
	if (err == -EIO)
		WRITE_ONCE(udp->cannot_segment, true);
}

/* Returns the size of each packet of a batch, or 0 for a lone one. */
static u32 read_control(struct msghdr *msg, struct hfi1tid_endpoints *ends)
{
	struct cmsghdr *cmsg;
	int packet_size = 0;

	for (cmsg = CMSG_FIRSTHDR(msg); cmsg; cmsg = CMSG_NXTHDR(msg, cmsg)) {
		if (cmsg->cmsg_level == SOL_UDP && cmsg->cmsg_type == UDP_GRO)
			memcpy(&packet_size, CMSG_DATA(cmsg), sizeof(int));
		else if (cmsg->cmsg_level == SOL_IPV6 &&
			 cmsg->cmsg_type == IPV6_PKTINFO)
			memcpy(ends->daddr, CMSG_DATA(cmsg),
			       sizeof(ends->daddr));
	}
	return packet_size;
}

/* Under the receive lock. */
bool udp_poll(struct device *dev)
{
	struct udp *udp = &dev->udp;
	int sock = smp_load_acquire(&udp->rx_fd);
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
	struct hfi1tid_rx rx = { &dev->engine, HFI1TID_RUN_BUDGET };
	struct hfi1tid_datagram datagram = {};
	u32 offset, packet_size;
	ssize_t len;

	len = sock < 0 ? -1 : recvmsg(sock, &msg, MSG_DONTWAIT);
	if (len < 0)
		return false;

	memcpy(datagram.ends.saddr, &source.sin6_addr,
	       sizeof(source.sin6_addr));
	datagram.ends.sport = ntohs(source.sin6_port);
	packet_size = read_control(&msg, &datagram.ends) ?: len;
	for (offset = 0; offset < len; offset += packet_size)
		hfi1tid_receive_udp(&rx, &datagram, udp->rx_buffer + offset,
				    min_t(u32, packet_size, len - offset));
	hfi1tid_receive_end(&rx);
	return true;
}
