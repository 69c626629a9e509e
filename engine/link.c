// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/link.h"
#include "engine/congestion.h"
#include "engine/mcast.h"
#include "engine/rc/rc.h"
#include "engine/trace.h"
#include "engine/ud.h"
#include "engine/wire/wire.h"

static void deliver_request(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst)
{
	if (burst->hdr.flags & HFI1TID_ACKS && hfi1tid_qp_sending(qp)) {
		struct hfi1tid_burst ack;

		ack.hdr = (struct hfi1tid_header){ HFI1TID_ACK,
						   HFI1TID_AETH_ACK,
						   .psn = burst->hdr.msn &
							  HFI1TID_PSN_MASK };
		hfi1tid_requester_receive(qp, &ack);
	}
	if (hfi1tid_qp_connected(qp))
		hfi1tid_responder_receive(qp, burst);
}

static void deliver(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst)
{
	u8 op = burst->hdr.op;

	qp->totals.rx_bytes += burst->hdr.len;
	if (qp->transport == HFI1TID_UD)
		hfi1tid_ud_receive(qp, burst);
	else if (op == HFI1TID_CNP)
		hfi1tid_congestion_notified(qp);
	else if (qp->transport == HFI1TID_UC)
		hfi1tid_responder_receive_uc(qp, burst);
	else if (op < HFI1TID_READ_RESP)
		deliver_request(qp, burst);
	else if (hfi1tid_qp_sending(qp))
		hfi1tid_requester_receive(qp, burst);
}

static bool listens(const struct hfi1tid_qp *qp, enum hfi1tid_link link,
		    const struct hfi1tid_header *hdr)
{
	u16 transport = hdr->flags & (HFI1TID_UC | HFI1TID_UD);

	if (!hfi1tid_qp_connected(qp))
		return false;
	if (qp->transport == HFI1TID_UD)
		return transport == HFI1TID_UD;
	return qp->path.link == link &&
	       (transport == qp->transport || hdr->op == HFI1TID_CNP);
}

static int send_loop(struct hfi1tid_tx *tx, struct hfi1tid_burst *burst)
{
	struct hfi1tid_qp *peer = tx->loop_peer;

	if (!peer || !listens(peer, HFI1TID_LINK_LOOP, &burst->hdr)) {
		hfi1tid_qp_count(tx->qp, HFI1TID_CNT_RX_DROPS, 1);
		return 0;
	}

	if (burst->hdr.len)
		hfi1tid_qp_count(peer, HFI1TID_CNT_LOCAL_RX_BYTES,
				 burst->hdr.len);
	deliver(peer, burst);
	return burst->data.error ? -EFAULT : 0;
}

/*
 * Returns how many packets were sent, which may still be lost, and are fewer
 * than all only if the link filled up. Returns -EAGAIN if it was full, and
 * -EFAULT, with the cause in the burst's cursor, if the payload cannot be read.
 */
int hfi1tid_send(struct hfi1tid_tx *tx, struct hfi1tid_burst *burst)
{
	struct hfi1tid_qp *qp = tx->qp;
	u32 len = burst->hdr.len;
	int sent = hfi1tid_qp_packets(qp, len);

	burst->hdr.dest_qp = qp->path.dest_qp;
	if (qp->path.link == HFI1TID_LINK_LOOP) {
		sent = send_loop(tx, burst) ?: sent;
	} else if (HFI1TID_HOST_SHARES &&
		   qp->path.link == HFI1TID_LINK_SHARED) {
		sent = hfi1tid_host_send_shared(qp, burst) ?: sent;
	} else {
		sent = hfi1tid_wire_send(tx, burst);
	}
	hfi1tid_cursor_release(&burst->data);

	if (sent == -EAGAIN) {
		tx->blocked = true;
		qp->totals.link_waits++;
	}
	if (sent < 0)
		return sent;

	len = min(len, (u32)sent << qp->mtu_shift);
	tx->bytes += len;
	if (unlikely(qp->pace.ccti))
		hfi1tid_congestion_charge(qp, len);
	tx->budget -= (int)len + HFI1TID_BURST_COST;
	return sent;
}

/* Lets go of what the link has gathered. */
void hfi1tid_flush(struct hfi1tid_tx *tx)
{
	if (tx->bytes)
		hfi1tid_qp_count(tx->qp,
				 tx->qp->path.link == HFI1TID_LINK_UDP ?
					 HFI1TID_CNT_TX_BYTES :
					 HFI1TID_CNT_LOCAL_TX_BYTES,
				 tx->bytes);
	tx->qp->totals.tx_bytes += tx->bytes;
	tx->bytes = 0;
	if (HFI1TID_HOST_SHARES)
		hfi1tid_host_flush_shared(tx->qp);
	hfi1tid_wire_flush(tx);
}

static void release_qp(struct hfi1tid_rx *rx)
{
	struct hfi1tid_qp *qp = rx->qp;

	if (!qp)
		return;

	if (hfi1tid_run_and_unlock(qp, rx->budget))
		hfi1tid_host_schedule(qp);
	hfi1tid_qp_put(qp);
	rx->qp = NULL;
}

/* Returns the QP, locked, if it takes such a burst from @link. */
static struct hfi1tid_qp *find_qp(struct hfi1tid_rx *rx, u32 qpn,
				  enum hfi1tid_link link,
				  const struct hfi1tid_header *hdr)
{
	if (!rx->qp || rx->qp->qpn != qpn) {
		release_qp(rx);
		rx->qp = hfi1tid_qp_get(rx->dev, qpn);
		if (!rx->qp)
			return NULL;
		hfi1tid_lock(&rx->qp->lock);
	}
	return listens(rx->qp, link, hdr) ? rx->qp : NULL;
}

static void drop(struct hfi1tid_rx *rx)
{
	hfi1tid_host_count(rx->dev, HFI1TID_CNT_RX_DROPS, 1);
}

/* The payload is flat, so each receiver can have a cursor of its own. */
static void fan_out(struct hfi1tid_rx *rx, const struct hfi1tid_burst *burst,
		    const u8 *grh)
{
	u32 qpns[HFI1TID_MAX_MCAST_MEMBERS];
	u32 count = 1;
	u8 gid[16];

	qpns[0] = burst->hdr.dest_qp;
	if (qpns[0] == HFI1TID_MULTICAST_QPN) {
		hfi1tid_grh_dgid(grh, gid);
		count = hfi1tid_mcast_members(rx->dev, gid, qpns);
	}

	while (count--) {
		struct hfi1tid_burst copy = *burst;

		copy.grh = grh;
		if (find_qp(rx, qpns[count], HFI1TID_LINK_NONE, &copy.hdr))
			deliver(rx->qp, &copy);
		else
			drop(rx);
	}
}

static bool is_from_peer(const struct hfi1tid_qp *qp,
			 const struct hfi1tid_endpoints *ends)
{
	return !memcmp(ends->saddr, qp->path.ends.daddr, sizeof(ends->saddr)) &&
	       !memcmp(ends->daddr, qp->path.ends.saddr, sizeof(ends->daddr));
}

static void receive_connected(struct hfi1tid_rx *rx,
			      const struct hfi1tid_datagram *datagram,
			      struct hfi1tid_burst *burst, u8 opcode)
{
	struct hfi1tid_header *hdr = &burst->hdr;
	struct hfi1tid_qp *qp =
		find_qp(rx, hdr->dest_qp, HFI1TID_LINK_UDP, hdr);

	if (!qp || !is_from_peer(qp, &datagram->ends)) {
		drop(rx);
		return;
	}

	/* One packet is one PSN, so a larger one must not pass for a burst. */
	if (hdr->len > hfi1tid_qp_mtu(qp))
		hdr->flags |= HFI1TID_OVERSIZE;
	if (hdr->op != HFI1TID_CNP)
		qp->peer = hdr->flags & HFI1TID_EXTENDED ?
				   HFI1TID_PEER_EXTENDED :
				   HFI1TID_PEER_PLAIN;
	if (unlikely((datagram->traffic_class & HFI1TID_ECN_MASK) ==
		     HFI1TID_ECN_MARKED))
		hfi1tid_congestion_marked(qp, hdr);
	if (hfi1tid_opcode_is_tid(opcode))
		hfi1tid_trace(tid_receive, qp, opcode, hdr->psn,
			      burst->tid.flow_psn, hdr->len);
	deliver(qp, burst);
}

/* @packet is one UDP payload, which must not change during the call. */
void hfi1tid_receive_udp(struct hfi1tid_rx *rx,
			 const struct hfi1tid_datagram *datagram,
			 const u8 *packet, u32 len)
{
	struct hfi1tid_burst burst = {};
	u8 grh[HFI1TID_GRH_LEN];

	rx->packets++;
	if (!hfi1tid_wire_parse(packet, len, &burst)) {
		drop(rx);
		return;
	}
	if (!hfi1tid_icrc_check(rx, datagram, packet, len)) {
		hfi1tid_host_count(rx->dev, HFI1TID_CNT_ICRC_ERRORS, 1);
		return;
	}

	rx->udp_bytes += burst.hdr.len;
	if (burst.hdr.flags & HFI1TID_UD) {
		hfi1tid_grh_build(grh, datagram, len);
		fan_out(rx, &burst, grh);
	} else {
		receive_connected(rx, datagram, &burst, packet[0]);
	}
}

static void receive_shared_datagram(struct hfi1tid_rx *rx, u32 src_qp,
				    struct hfi1tid_burst *burst)
{
	u8 grh[HFI1TID_GRH_LEN];

	if (burst->hdr.len < sizeof(grh) ||
	    hfi1tid_cursor_read(&burst->data, grh, sizeof(grh))) {
		drop(rx);
		return;
	}

	burst->hdr.len -= sizeof(grh);
	burst->hdr.src_qp = src_qp;
	rx->shared_bytes += burst->hdr.len;
	fan_out(rx, burst, grh);
}

/* @burst is the host's private copy; its header is not trusted. */
void hfi1tid_receive_shared(struct hfi1tid_rx *rx, u32 src_qp,
			    struct hfi1tid_burst *burst)
{
	const struct hfi1tid_header *hdr = &burst->hdr;
	struct hfi1tid_qp *qp;

	if (hdr->flags & HFI1TID_UD) {
		receive_shared_datagram(rx, src_qp, burst);
		return;
	}

	qp = find_qp(rx, hdr->dest_qp, HFI1TID_LINK_SHARED, hdr);
	if (!qp || qp->path.dest_qp != src_qp || hdr->op >= HFI1TID_CNP ||
	    hdr->psn > HFI1TID_PSN_MASK) {
		drop(rx);
		return;
	}

	rx->shared_bytes += hdr->len;
	deliver(qp, burst);
}

static void tally(struct hfi1tid_rx *rx, enum hfi1tid_counter counter,
		  u32 *amount)
{
	if (*amount)
		hfi1tid_host_count(rx->dev, counter, *amount);
	*amount = 0;
}

/* Lets the last QP answer. @rx can then be used again. */
void hfi1tid_receive_end(struct hfi1tid_rx *rx)
{
	tally(rx, HFI1TID_CNT_RX_PACKETS, &rx->packets);
	tally(rx, HFI1TID_CNT_RX_BYTES, &rx->udp_bytes);
	tally(rx, HFI1TID_CNT_LOCAL_RX_BYTES, &rx->shared_bytes);
	release_qp(rx);
}
