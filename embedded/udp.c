// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The sockets, and receiving batches of packets by UDP GRO. */
#include <netinet/in.h>
#include <netinet/udp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "device.h"
#include "engine/wire/wire.h"

#define GROUP_TURN 256
/* A series ends past this, where a datagram counts for its length and a cost. */
#define SERIES_BYTES 32768
#define DATAGRAM_COST 2048
/* Only <linux/in6.h> has it, which clashes with glibc's headers. */
#ifndef IPV6_FLOWINFO
#define IPV6_FLOWINFO 11
#endif
#define FLOW_LABEL_BITS 20

void udp_init(struct udp *udp)
{
	int i;

	udp->general.fd = -1;
	udp->preset.fd = -1;
	udp->rx_fd = -1;
	udp->vault_fd = -1;
	for (i = 0; i < UDP_BATCH_BUFFERS; i++)
		hfi1tid_lock_init(&udp->batches[i].lock);
}

void udp_close(struct udp *udp)
{
	close_fd(&udp->general.fd);
	close_fd(&udp->preset.fd);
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
	union udp_control control;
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
