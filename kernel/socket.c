// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A device's socket: one for both IP versions, bound to the netdev, so that
 * the devices of a namespace share the port and each has its own queue. It is
 * no tunnel socket, because the stack would cut batches up for one.
 */
#include <linux/udp.h>
#include <net/ipv6.h>

#include "kernel/module.h"

/* The socket is charged for buffers, up to four times a small payload. */
#define RECEIVE_BUFFER (4 * HFI1TID_RX_CAPACITY)
#define SEND_BUFFER SZ_4M

static int turn_on(struct socket *sock, int level, int option)
{
	int on = 1;

	return sock->ops->setsockopt(sock, level, option, KERNEL_SOCKPTR(&on),
				     sizeof(on));
}

static int configure(struct socket *sock, int ifindex)
{
	struct sock *sk = sock->sk;

	sk->sk_ipv6only = false;
	sk->sk_sndbuf = SEND_BUFFER;
	/* This doubles what it is given. */
	sock_set_rcvbuf(sk, RECEIVE_BUFFER / 2);
#ifdef CONFIG_NET_RX_BUSY_POLL
	/* The socket is read from within the netdev's own poll. */
	sk->sk_ll_usec = 0;
#endif

	if (turn_on(sock, SOL_UDP, UDP_GRO) ||
	    turn_on(sock, SOL_UDP, UDP_NO_CHECK6_RX) ||
	    turn_on(sock, SOL_IP, IP_MULTICAST_ALL))
		return -ENOPROTOOPT;
	return sock_bindtoindex(sk, ifindex, true);
}

static int bind_port(struct socket *sock)
{
	struct sockaddr_in6 any6 = {
		.sin6_family = AF_INET6,
		.sin6_port = htons(HFI1TID_UDP_PORT),
	};
	struct sockaddr_in any4 = {
		.sin_family = AF_INET,
		.sin_port = htons(HFI1TID_UDP_PORT),
	};

	if (sock->sk->sk_family == AF_INET6)
		return kernel_bind(sock, (void *)&any6, sizeof(any6));
	return kernel_bind(sock, (void *)&any4, sizeof(any4));
}

int hfi1tid_udp_open(struct hfi1tid_udp *udp, struct hfi1tid_dev *dev,
		     struct net *net, struct net_device *netdev)
{
	int err;

	udp->dev = dev;
	err = sock_create_kern(net, ipv6_mod_enabled() ? AF_INET6 : AF_INET,
			       SOCK_DGRAM, IPPROTO_UDP, &udp->sock);
	if (err)
		return err;

	err = configure(udp->sock, READ_ONCE(netdev->ifindex));
	if (err)
		goto release;

	err = bind_port(udp->sock);
	if (err == -EADDRINUSE)
		netdev_info(
			netdev,
			"hfi1tid: UDP port %d is taken, perhaps by rdma_rxe\n",
			HFI1TID_UDP_PORT);
	if (err)
		goto release;

	err = hfi1tid_rx_start(udp);
	if (err)
		goto release;

	hfi1tid_net_enter(net);
	return 0;

release:
	sock_release(udp->sock);
	return err;
}

void hfi1tid_udp_close(struct hfi1tid_udp *udp)
{
	struct net *net = sock_net(udp->sock->sk);

	hfi1tid_rx_stop(udp);
	sock_release(udp->sock);
	hfi1tid_net_leave(net);
}
