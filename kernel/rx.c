// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Receiving. A little data is taken in the softirq that brought it, for the
 * latency. More than that goes to a worker, which can use another CPU and be
 * preempted, and which keeps the socket until it has emptied it.
 */
#include <net/ipv6.h>
#include <net/udp.h>

#include "kernel/module.h"

/* A QP stays locked for a series, which ends at the first skb past this. */
#define SERIES_BYTES SZ_32K
/* What an skb counts for besides its length. */
#define SKB_COST 512
#define WORKER_SERIES 64

static void describe(struct hfi1tid_datagram *datagram,
		     const struct sk_buff *skb)
{
	struct in6_addr saddr, daddr;

	*datagram = (struct hfi1tid_datagram){
		.ends.sport = ntohs(udp_hdr(skb)->source),
	};
	if (skb->protocol == htons(ETH_P_IP)) {
		const struct iphdr *ip = ip_hdr(skb);

		ipv6_addr_set_v4mapped(ip->saddr, &saddr);
		ipv6_addr_set_v4mapped(ip->daddr, &daddr);
		datagram->traffic_class = ip->tos;
		datagram->hop_limit = ip->ttl;
		/* A batch has kept only its first packet's header. */
		datagram->ip_id_known = !skb_is_gso(skb);
		datagram->ip_id_flags = (u32)ntohs(ip->id) << 16 |
					ntohs(ip->frag_off);
	} else {
		const struct ipv6hdr *ip = ipv6_hdr(skb);

		saddr = ip->saddr;
		daddr = ip->daddr;
		datagram->flow_label = ntohl(ip6_flowlabel(ip));
		datagram->traffic_class = ip6_tclass(ip6_flowinfo(ip));
		datagram->hop_limit = ip->hop_limit;
	}
	memcpy(datagram->ends.saddr, &saddr, sizeof(saddr));
	memcpy(datagram->ends.daddr, &daddr, sizeof(daddr));
}

/* Returns a packet in one piece that will not change, or NULL. */
static const u8 *get_packet(struct hfi1tid_udp *udp, struct sk_buff *skb,
			    struct skb_seq_state *seq, u32 offset, u32 len)
{
	const u8 *data;

	if (skb_seq_read(offset, &data, seq) >= len && len &&
	    !skb_has_shared_frag(skb))
		return data;

	if (len > HFI1TID_MAX_PACKET ||
	    skb_copy_bits(skb, offset, udp->bounce, len))
		return NULL;
	return udp->bounce;
}

static void receive_skb(struct hfi1tid_udp *udp, struct hfi1tid_rx *rx,
			struct sk_buff *skb)
{
	u32 size = skb_is_gso(skb) ? skb_shinfo(skb)->gso_size : skb->len;
	struct hfi1tid_datagram datagram;
	struct skb_seq_state seq;
	u32 offset;

	if (!skb->len || (!udp_skb_csum_unnecessary(skb) &&
			  __udp_lib_checksum_complete(skb))) {
		hfi1tid_host_count(udp->dev, HFI1TID_CNT_RX_DROPS, 1);
		return;
	}

	describe(&datagram, skb);
	skb_prepare_seq_read(skb, 0, skb->len, &seq);
	for (offset = 0; offset < skb->len; offset += size) {
		u32 len = min(size, skb->len - offset);
		const u8 *packet = get_packet(udp, skb, &seq, offset, len);

		if (packet)
			hfi1tid_receive_udp(rx, &datagram, packet, len);
		else
			hfi1tid_host_count(udp->dev, HFI1TID_CNT_RX_DROPS, 1);
	}
	skb_abort_seq_read(&seq);
}

static bool has_data(struct sock *sk)
{
	return !skb_queue_empty_lockless(&udp_sk(sk)->reader_queue) ||
	       !skb_queue_empty_lockless(&sk->sk_receive_queue);
}

/* Takes about @bytes from the socket, and lets each QP send @budget. */
static void receive_series(struct hfi1tid_udp *udp, int bytes, int budget)
{
	struct hfi1tid_rx rx = { .dev = udp->dev, .budget = budget };
	struct sock *sk = udp->sock->sk;
	struct sk_buff *skb;
	int err;

	do {
		skb = skb_recv_udp(sk, MSG_DONTWAIT, &err);
		if (!skb)
			break;

		bytes -= skb->len + SKB_COST;
		receive_skb(udp, &rx, skb);
		skb_consume_udp(sk, skb, skb->len);
	} while (bytes > 0 && has_data(sk));
	hfi1tid_receive_end(&rx);
}

static bool start_reading(struct hfi1tid_udp *udp)
{
	/* Fully ordered even on failure, as keep_reading() needs. */
	return !xchg(&udp->reading, true);
}

/* Returns false, having given up the socket, if that is empty. */
static bool keep_reading(struct hfi1tid_udp *udp)
{
	struct sock *sk = udp->sock->sk;

	if (has_data(sk))
		return true;

	/* Whoever queues a packet now either finds the socket free or is seen. */
	xchg(&udp->reading, false);
	return has_data(sk) && start_reading(udp);
}

static void rx_work(struct work_struct *work)
{
	struct hfi1tid_udp *udp =
		container_of(work, struct hfi1tid_udp, rx_work);
	int series;

	for (series = 0; series < WORKER_SERIES; series++) {
		receive_series(udp, SERIES_BYTES, HFI1TID_SOFTIRQ_BYTES);
		if (!keep_reading(udp))
			return;
		cond_resched();
	}
	queue_work(hfi1tid_rx_wq, work);
}

static void data_ready(struct sock *sk)
{
	struct hfi1tid_udp *udp = rcu_dereference_sk_user_data(sk);

	if (!udp || !start_reading(udp))
		return;

	if (sk_rmem_alloc_get(sk) <= HFI1TID_SOFTIRQ_BYTES &&
	    !hfi1tid_tx_in_progress()) {
		receive_series(udp, HFI1TID_SOFTIRQ_BYTES,
			       HFI1TID_SOFTIRQ_BYTES);
		if (!keep_reading(udp))
			return;
	}
	queue_work(hfi1tid_rx_wq, &udp->rx_work);
}

int hfi1tid_rx_start(struct hfi1tid_udp *udp)
{
	struct sock *sk = udp->sock->sk;

	udp->bounce = kmalloc(HFI1TID_MAX_PACKET, GFP_KERNEL);
	if (!udp->bounce)
		return -ENOMEM;

	INIT_WORK(&udp->rx_work, rx_work);
	udp->idle_data_ready = sk->sk_data_ready;
	rcu_assign_sk_user_data(sk, udp);
	WRITE_ONCE(sk->sk_data_ready, data_ready);
	return 0;
}

/* Packets are delivered under RCU; after that only the worker queues itself. */
void hfi1tid_rx_stop(struct hfi1tid_udp *udp)
{
	struct sock *sk = udp->sock->sk;

	WRITE_ONCE(sk->sk_data_ready, udp->idle_data_ready);
	rcu_assign_sk_user_data(sk, NULL);
	synchronize_net();
	cancel_work_sync(&udp->rx_work);
	kfree(udp->bounce);
}
