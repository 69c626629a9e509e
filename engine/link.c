// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/link.h"
#include "engine/rc/rc.h"
#include "engine/wire/wire.h"

/* What a burst costs a run's budget besides its payload. */
#define BURST_COST 512

static void deliver(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst)
{
	if (burst->hdr.op < HFI1TID_READ_RESP)
		hfi1tid_responder_receive(qp, burst);
	else if (qp->attr.qp_state == HFI1TID_QPS_RTS)
		hfi1tid_requester_receive(qp, burst);
}

static bool listens(const struct hfi1tid_qp *qp, enum hfi1tid_link link)
{
	return hfi1tid_qp_connected(qp) && qp->path.link == link;
}

static int send_loop(struct hfi1tid_tx *tx, struct hfi1tid_burst *burst)
{
	struct hfi1tid_qp *peer = tx->loop_peer;

	if (!peer || !listens(peer, HFI1TID_LINK_LOOP)) {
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
 * Returns -EAGAIN if the link is full, and -EFAULT, with the cause in the
 * burst's cursor, if the payload cannot be read. A burst that was sent may
 * still be lost.
 */
int hfi1tid_send(struct hfi1tid_tx *tx, struct hfi1tid_burst *burst)
{
	struct hfi1tid_qp *qp = tx->qp;
	enum hfi1tid_counter bytes = HFI1TID_CNT_LOCAL_TX_BYTES;
	u32 len = burst->hdr.len;
	int err;

	burst->hdr.dest_qp = qp->path.dest_qp;
	if (qp->path.link == HFI1TID_LINK_LOOP) {
		err = send_loop(tx, burst);
	} else if (qp->path.link == HFI1TID_LINK_SHARED) {
		err = hfi1tid_host_send_shared(qp, burst);
	} else {
		bytes = HFI1TID_CNT_TX_BYTES;
		err = hfi1tid_wire_send(tx, burst);
	}
	hfi1tid_cursor_release(&burst->data);

	if (err == -EAGAIN)
		tx->blocked = true;
	if (err)
		return err;

	if (len)
		hfi1tid_qp_count(qp, bytes, len);
	tx->budget -= (int)len + BURST_COST;
	return 0;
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

/* Returns the QP, locked, if it is connected by @link. */
static struct hfi1tid_qp *find_qp(struct hfi1tid_rx *rx, u32 qpn,
				  enum hfi1tid_link link)
{
	if (!rx->qp || rx->qp->qpn != qpn) {
		release_qp(rx);
		rx->qp = hfi1tid_qp_get(rx->dev, qpn);
		if (!rx->qp)
			return NULL;
		hfi1tid_lock(&rx->qp->lock);
	}
	return listens(rx->qp, link) ? rx->qp : NULL;
}

static bool is_from_peer(const struct hfi1tid_qp *qp,
			 const struct hfi1tid_endpoints *ends)
{
	return !memcmp(ends->saddr, qp->path.ends.daddr, sizeof(ends->saddr)) &&
	       !memcmp(ends->daddr, qp->path.ends.saddr, sizeof(ends->daddr));
}

/* @packet is one UDP payload, which must not change during the call. */
void hfi1tid_receive_udp(struct hfi1tid_rx *rx,
			 const struct hfi1tid_datagram *datagram,
			 const u8 *packet, u32 len)
{
	struct hfi1tid_burst burst = {};
	struct hfi1tid_qp *qp;

	rx->packets++;
	if (!hfi1tid_wire_parse(packet, len, &burst))
		goto drop;

	if (!hfi1tid_icrc_check(rx, datagram, packet, len)) {
		hfi1tid_host_count(rx->dev, HFI1TID_CNT_ICRC_ERRORS, 1);
		return;
	}

	qp = find_qp(rx, burst.hdr.dest_qp, HFI1TID_LINK_UDP);
	if (!qp || !is_from_peer(qp, &datagram->ends))
		goto drop;

	/* One packet is one PSN, so a larger one must not pass for a burst. */
	if (burst.hdr.len > hfi1tid_qp_mtu(qp))
		burst.hdr.flags |= HFI1TID_OVERSIZE;
	qp->peer = burst.hdr.flags & HFI1TID_EXTENDED ? HFI1TID_PEER_EXTENDED :
							HFI1TID_PEER_PLAIN;
	rx->udp_bytes += burst.hdr.len;
	deliver(qp, &burst);
	return;

drop:
	hfi1tid_host_count(rx->dev, HFI1TID_CNT_RX_DROPS, 1);
}

/* @burst is the host's private copy; its header is not trusted. */
void hfi1tid_receive_shared(struct hfi1tid_rx *rx, u32 src_qp,
			    struct hfi1tid_burst *burst)
{
	struct hfi1tid_qp *qp;

	qp = find_qp(rx, burst->hdr.dest_qp, HFI1TID_LINK_SHARED);
	if (!qp || qp->path.dest_qp != src_qp ||
	    burst->hdr.op >= HFI1TID_NUM_BURST_OPS ||
	    burst->hdr.psn > HFI1TID_PSN_MASK) {
		hfi1tid_host_count(rx->dev, HFI1TID_CNT_RX_DROPS, 1);
		return;
	}

	rx->shared_bytes += burst->hdr.len;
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
