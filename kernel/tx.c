// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sending. The engine builds a batch in pages that it is lent, and those go
 * out as the one fragment of a UDP GSO skb. The IP header is ours, because the
 * ICRC covers its ID: segmentation counts up from the 0 given here.
 */
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/ip6_route.h>
#include <net/udp.h>

#include "kernel/verbs.h"

/* A batch up to this size is cheaper to copy than to attach. */
#define COPY_LIMIT 512
#define CHUNKS 16

/*
 * A CPU's batch memory. It has one batch open at most, under a QP's lock with
 * BH off. Chunks are used in turn, and again once their skbs are gone, which
 * saves allocating and clearing them.
 */
struct tx_cpu {
	struct page *chunks[CHUNKS];
	unsigned int current_chunk;
	unsigned int offset; /* of the free part of the current chunk */
	bool in_stack;
};

static DEFINE_PER_CPU(struct tx_cpu, tx_cpus);

static struct sock *socket_of(struct hfi1tid_qp *qp)
{
	return hdev_of(qp->dev)->udp.sock->sk;
}

static struct page *alloc_chunk(void)
{
	gfp_t gfp = GFP_ATOMIC | __GFP_COMP | __GFP_NOWARN | __GFP_NOMEMALLOC;
	int order = get_order(HFI1TID_MAX_BATCH_BYTES);
	struct page *chunk = NULL;

	for (; !chunk && order >= get_order(HFI1TID_MAX_PACKET); order--)
		chunk = alloc_pages(gfp, order);
	return chunk;
}

static bool is_unused(struct page *chunk)
{
	return chunk && page_ref_count(chunk) == 1;
}

/* Returns the current chunk, with at least half of it free. */
static struct page *find_room(struct tx_cpu *cpu)
{
	struct page **chunk = &cpu->chunks[cpu->current_chunk];

	if (is_unused(*chunk)) {
		cpu->offset = 0;
		return *chunk;
	}
	if (*chunk && cpu->offset + HFI1TID_MAX_PACKET <= page_size(*chunk) / 2)
		return *chunk;

	cpu->current_chunk = (cpu->current_chunk + 1) % CHUNKS;
	cpu->offset = 0;
	chunk = &cpu->chunks[cpu->current_chunk];
	if (!is_unused(*chunk)) {
		if (*chunk)
			put_page(*chunk);
		*chunk = alloc_chunk();
	}
	return *chunk;
}

void hfi1tid_tx_exit(void)
{
	int cpu, i;

	for_each_possible_cpu(cpu) {
		struct page **chunks = per_cpu(tx_cpus, cpu).chunks;

		for (i = 0; i < CHUNKS; i++)
			if (chunks[i])
				put_page(chunks[i]);
	}
}

/* Called under the wait queue's lock when the socket has room again. */
static int room_came(struct wait_queue_entry *wait, unsigned int mode,
		     int flags, void *key)
{
	list_del_init(&wait->entry);
	hfi1tid_host_schedule(wait->private);
	return 0;
}

void hfi1tid_tx_init(struct hfi1tid_qp *qp)
{
	struct wait_queue_entry *wait = &hqp_of(qp)->flow.room_wait;

	init_waitqueue_func_entry(wait, room_came);
	INIT_LIST_HEAD(&wait->entry);
	wait->private = qp;
}

void hfi1tid_tx_close(struct hfi1tid_qp *qp)
{
	struct wait_queue_head *queue = sk_sleep(socket_of(qp));

	spin_lock_irq(&queue->lock);
	list_del_init(&hqp_of(qp)->flow.room_wait.entry);
	spin_unlock_irq(&queue->lock);
}

static bool is_full(struct sock *sk)
{
	return sk_wmem_alloc_get(sk) >= sk->sk_sndbuf;
}

/* Holds a QP back while the netdev is slower than we are. */
static bool must_wait(struct hfi1tid_qp *qp)
{
	struct wait_queue_entry *wait = &hqp_of(qp)->flow.room_wait;
	struct sock *sk = socket_of(qp);
	struct wait_queue_head *queue;
	unsigned long flags;

	if (likely(!is_full(sk)))
		return false;

	queue = sk_sleep(sk);
	spin_lock_irqsave(&queue->lock, flags);
	if (list_empty(&wait->entry))
		__add_wait_queue_entry_tail(queue, wait);
	spin_unlock_irqrestore(&queue->lock, flags);

	/* Paired with the barrier before the socket looks for waiters. */
	smp_mb();
	return is_full(sk);
}

int hfi1tid_host_open_batch(struct hfi1tid_qp *qp, struct hfi1tid_batch *batch)
{
	struct tx_cpu *cpu = this_cpu_ptr(&tx_cpus);
	struct page *chunk;

	if (must_wait(qp))
		return -EAGAIN;

	chunk = find_room(cpu);
	if (!chunk) {
		hfi1tid_host_schedule(qp);
		return -EAGAIN;
	}

	batch->data = page_address(chunk) + cpu->offset;
	batch->room = page_size(chunk) - cpu->offset;
	return 0;
}

static struct sk_buff *wrap_batch(const struct hfi1tid_batch *batch,
				  const struct dst_entry *dst)
{
	unsigned int headroom = LL_RESERVED_SPACE(dst->dev) + dst->header_len +
				sizeof(struct ipv6hdr) + sizeof(struct udphdr);
	unsigned int linear = batch->len <= COPY_LIMIT ? batch->len : 0;
	struct tx_cpu *cpu = this_cpu_ptr(&tx_cpus);
	struct page *chunk = cpu->chunks[cpu->current_chunk];
	unsigned int used = SKB_DATA_ALIGN(batch->len);
	struct sk_buff *skb;

	skb = alloc_skb(headroom + linear, GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return NULL;

	skb_reserve(skb, headroom);
	if (linear) {
		skb_put_data(skb, batch->data, linear);
	} else {
		get_page(chunk);
		skb_add_rx_frag(skb, 0, chunk, cpu->offset, batch->len, used);
		cpu->offset += used;
	}

	if (batch->packets > 1) {
		skb_shinfo(skb)->gso_type = SKB_GSO_UDP_L4;
		skb_shinfo(skb)->gso_size = batch->packet_size;
		skb_shinfo(skb)->gso_segs = batch->packets;
	}
	return skb;
}

/* Segmentation needs a checksum, and so does the receiver's GRO. */
static void push_udp(struct sk_buff *skb, const struct hfi1tid_path *path)
{
	struct udphdr *udp = skb_push(skb, sizeof(*udp));

	skb_reset_transport_header(skb);
	udp->source = htons(path->ends.sport);
	udp->dest = htons(HFI1TID_UDP_PORT);
	udp->len = htons(skb->len);

	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_transport_header(skb) - skb->head;
	skb->csum_offset = offsetof(struct udphdr, check);
}

static int send_ipv4(struct sk_buff *skb, const struct hfi1tid_path *path,
		     u8 traffic_class)
{
	unsigned int udp_len = skb->len;
	struct iphdr *ip = skb_push(skb, sizeof(*ip));

	skb_reset_network_header(skb);
	*ip = (struct iphdr){
		.version = IPVERSION,
		.ihl = sizeof(*ip) / 4,
		.tos = traffic_class,
		.frag_off = htons(IP_DF),
		.ttl = path->route.hop_limit ?: ip4_dst_hoplimit(skb_dst(skb)),
		.protocol = IPPROTO_UDP,
	};
	memcpy(&ip->saddr, path->ends.saddr + 12, sizeof(ip->saddr));
	memcpy(&ip->daddr, path->ends.daddr + 12, sizeof(ip->daddr));
	udp_hdr(skb)->check = ~udp_v4_check(udp_len, ip->saddr, ip->daddr, 0);
	return ip_local_out(sock_net(skb->sk), skb->sk, skb);
}

static int send_ipv6(struct sk_buff *skb, const struct hfi1tid_path *path,
		     u8 traffic_class)
{
	unsigned int udp_len = skb->len;
	struct ipv6hdr *ip = skb_push(skb, sizeof(*ip));

	skb_reset_network_header(skb);
	ip6_flow_hdr(ip, traffic_class,
		     htonl(path->route.flow_label) & IPV6_FLOWLABEL_MASK);
	ip->nexthdr = IPPROTO_UDP;
	ip->hop_limit = path->route.hop_limit ?: ip6_dst_hoplimit(skb_dst(skb));
	memcpy(&ip->saddr, path->ends.saddr, sizeof(ip->saddr));
	memcpy(&ip->daddr, path->ends.daddr, sizeof(ip->daddr));
	udp_hdr(skb)->check = ~udp_v6_check(udp_len, &ip->saddr, &ip->daddr, 0);
	return ip6_local_out(sock_net(skb->sk), skb->sk, skb);
}

/*
 * Packets for a neighbour that does not answer stay on the socket's account for
 * seconds. All QPs share that, so such packets may fill only half of it.
 */
static bool would_clog(struct hfi1tid_qp *qp, struct dst_entry *dst)
{
	const u8 *daddr = qp->path.ends.daddr;
	struct neighbour *neighbour;
	bool unresolved;

	if (likely(sk_wmem_alloc_get(socket_of(qp)) <
		   socket_of(qp)->sk_sndbuf / 2))
		return false;

	neighbour = dst_neigh_lookup(dst, hfi1tid_is_ipv4(daddr) ? daddr + 12 :
								   daddr);
	if (!neighbour)
		return true;

	unresolved = neigh_event_send(neighbour, NULL);
	neigh_release(neighbour);
	return unresolved;
}

static int transmit(struct hfi1tid_qp *qp, const struct hfi1tid_batch *batch)
{
	struct dst_entry *dst = hfi1tid_path_route(qp);
	struct sk_buff *skb;
	int err;

	if (!dst)
		return -ENETUNREACH;
	if (would_clog(qp, dst))
		return -EHOSTUNREACH;

	skb = wrap_batch(batch, dst);
	if (!skb)
		return -ENOMEM;

	skb_dst_set(skb, dst_clone(dst));
	skb_set_owner_w(skb, socket_of(qp));
	push_udp(skb, &qp->path);

	__this_cpu_write(tx_cpus.in_stack, true);
	if (IS_ENABLED(CONFIG_IPV6) && !hfi1tid_is_ipv4(qp->path.ends.daddr))
		err = send_ipv6(skb, &qp->path, batch->traffic_class);
	else
		err = send_ipv4(skb, &qp->path, batch->traffic_class);
	__this_cpu_write(tx_cpus.in_stack, false);
	return net_xmit_eval(err);
}

/* A batch that cannot be sent is lost, as it might be anywhere on its way. */
void hfi1tid_host_send_batch(struct hfi1tid_qp *qp, struct hfi1tid_batch *batch)
{
	int err;

	if (!batch->packets)
		return;

	rcu_read_lock();
	err = transmit(qp, batch);
	rcu_read_unlock();
	if (err)
		hfi1tid_qp_count(qp, HFI1TID_CNT_TX_ERRORS, batch->packets);
}

/* A redirect can bring a packet back in while its sender holds a QP's lock. */
bool hfi1tid_tx_in_progress(void)
{
	return __this_cpu_read(tx_cpus.in_stack);
}
