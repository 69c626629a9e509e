// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <netinet/in.h>
#include <stdlib.h>

#include "device.h"
#include "engine/ud.h"
#include "engine/wire/wire.h"

/* What a local packet is shown to come from: this port, plus the slot. */
#define LOCAL_PORT_BASE 0xc000

void tap_init(struct tap *tap)
{
	tap->capture_fd = -1;
	faults_init(&tap->faults);
}

int tap_open(struct device *dev)
{
	const char *faults = getenv(HFI1TID_ENV_FAULT);

	capture_open(&dev->tap);
	dev->tap.on = faults || dev->tap.capture_fd >= 0;
	return faults ? faults_open(dev, faults) : 0;
}

void tap_close(struct tap *tap)
{
	close_fd(&tap->capture_fd);
	faults_close(&tap->faults);
}

/*
 * Moves the first packet of @rest, which may be an ACK that it carries, to
 * @packet. Returns false if that was the last.
 */
static bool cut_packet(struct hfi1tid_header *rest, u32 mtu,
		       struct hfi1tid_header *packet)
{
	if (rest->flags & HFI1TID_ACKS) {
		*packet = (struct hfi1tid_header){
			.op = HFI1TID_ACK,
			.syndrome = HFI1TID_AETH_ACK,
			.dest_qp = rest->dest_qp,
			.psn = rest->msn & HFI1TID_PSN_MASK,
		};
		rest->flags &= ~HFI1TID_ACKS;
		return true;
	}

	*packet = *rest;
	if (rest->len <= mtu)
		return false;

	packet->len = mtu;
	packet->flags &= ~HFI1TID_END_FLAGS;
	rest->len -= mtu;
	rest->flags &= ~HFI1TID_FIRST;
	rest->psn = psn_add(rest->psn, 1);
	return true;
}

static struct hfi1tid_datagram outgoing(const struct hfi1tid_path *path)
{
	return (struct hfi1tid_datagram){
		.ends = path->ends,
		.flow_label = path->route.flow_label,
		.traffic_class = path->route.traffic_class,
		.hop_limit = path->route.hop_limit,
		.ip_id_flags = hfi1tid_ip_id_flags(0),
	};
}

/* The payload is read by a cursor of our own, and the link's meets any fault. */
bool tap_send_shared(struct hfi1tid_qp *qp, const struct hfi1tid_burst *burst)
{
	struct hfi1tid_datagram datagram = outgoing(&qp->path);
	struct tap *tap = &to_device(qp->dev)->tap;
	struct hfi1tid_header rest = burst->hdr, hdr;
	struct hfi1tid_cursor data = burst->data;
	u8 payload[UDP_MAX_PAYLOAD];
	bool more;

	if (!faults_port_is_up(&tap->faults))
		return false;

	datagram.ends.sport = LOCAL_PORT_BASE + slot_of(qp->qpn);
	data.mr = NULL;
	do {
		more = cut_packet(&rest, hfi1tid_qp_mtu(qp), &hdr);
		if (hfi1tid_cursor_read(&data, payload, hdr.len))
			break;
		capture_header(tap, TAP_SENT, &datagram, &hdr, payload);
		faults_count(&tap->faults, qp, hdr.op);
	} while (more);
	hfi1tid_cursor_release(&data);
	return true;
}

static u8 op_of(const u8 *packet, u32 len)
{
	struct hfi1tid_burst burst = {};

	return hfi1tid_wire_parse(packet, len, &burst) ? burst.hdr.op :
							 HFI1TID_NUM_BURST_OPS;
}

/* Packets that no @qp's run has built are not counted. */
bool tap_send_udp(struct device *dev, struct hfi1tid_qp *qp,
		  const struct hfi1tid_path *path,
		  const struct hfi1tid_batch *batch)
{
	struct hfi1tid_datagram datagram = outgoing(path);
	u32 size = batch->packet_size ?: batch->len;
	struct tap *tap = &dev->tap;
	u32 i;

	if (!faults_port_is_up(&tap->faults))
		return false;

	datagram.traffic_class = batch->traffic_class;
	for (i = 0; i < batch->packets; i++) {
		const u8 *packet = batch->data + i * size;
		u32 len = min(size, batch->len - i * size);

		datagram.ip_id_flags = hfi1tid_ip_id_flags(i);
		capture_packet(tap, TAP_SENT, &datagram, packet, len);
		if (qp)
			faults_count(&tap->faults, qp, op_of(packet, len));
	}
	return true;
}

/* One that is sent on this host, or received from anywhere. */
bool tap_cm_message(struct device *dev, enum tap_direction direction,
		    const struct hfi1tid_endpoints *ends,
		    const struct hfi1tid_header *hdr, const void *payload)
{
	struct hfi1tid_datagram datagram = {
		.ends = *ends,
		.ip_id_flags = hfi1tid_ip_id_flags(0),
	};

	if (!faults_port_is_up(&dev->tap.faults))
		return false;

	if (port_is_local(&dev->port, ends->saddr))
		datagram.ends.sport = LOCAL_PORT_BASE;
	capture_header(&dev->tap, direction, &datagram, hdr, payload);
	return true;
}

/* For want of memory the packet is lost. */
static void arrive(struct hfi1tid_rx *rx, const struct arrival *head,
		   const u8 *data)
{
	struct arrival *arrival = malloc(sizeof(*arrival) + head->len);

	if (!arrival)
		return;

	*arrival = *head;
	memcpy(arrival->data, data, head->len);
	faults_receive(rx, arrival);
}

void tap_receive_udp(struct hfi1tid_rx *rx,
		     const struct hfi1tid_datagram *datagram, const u8 *packet,
		     u32 len)
{
	struct arrival head = { .datagram = *datagram, .len = len };
	u32 id = 0;

	/* The socket hides the ID, which only hfi1tid tells in its packets. */
	if (op_of(packet, len) < HFI1TID_NUM_BURST_OPS)
		hfi1tid_wire_get_ip_id(packet, &id);
	head.datagram.ip_id_flags = hfi1tid_ip_id_flags(id);
	arrive(rx, &head, packet);
}

/* Returns the path MTU. A stray packet keeps the addresses that it has. */
static u32 find_connection(struct hfi1tid_rx *rx, u32 qpn,
			   struct hfi1tid_endpoints *ends)
{
	u32 mtu = UDP_MAX_PAYLOAD;
	struct hfi1tid_qp *qp;

	/* It may hold that very QP's lock. */
	hfi1tid_receive_end(rx);
	qp = hfi1tid_qp_get(rx->dev, qpn);
	if (!qp)
		return mtu;

	hfi1tid_lock(&qp->lock);
	if (qp->path.link) {
		mtu = hfi1tid_qp_mtu(qp);
		memcpy(ends->saddr, qp->path.ends.daddr, GID_LEN);
		memcpy(ends->daddr, qp->path.ends.saddr, GID_LEN);
	}
	hfi1tid_unlock(&qp->lock);
	hfi1tid_qp_put(qp);
	return mtu;
}

static void read_grh(const u8 *grh, struct hfi1tid_endpoints *ends)
{
	u32 len = hfi1tid_grh_is_ipv4(grh) ? sizeof(struct in_addr) : GID_LEN;

	hfi1tid_grh_dgid(grh, ends->daddr);
	memcpy(ends->saddr, ends->daddr, GID_LEN);
	memcpy(ends->saddr + GID_LEN - len, grh + HFI1TID_GRH_LEN - 2 * len,
	       len);
}

/* The ring is not trusted, and what no packet could be is the engine's to drop. */
static bool can_be_packets(const struct hfi1tid_header *hdr)
{
	if (hdr->op >= HFI1TID_CNP || hdr->psn > HFI1TID_PSN_MASK)
		return false;
	return !(hdr->flags & HFI1TID_UD) ||
	       (!(hdr->flags & HFI1TID_ACKS) &&
		hdr->len - HFI1TID_GRH_LEN <= UDP_MAX_PAYLOAD);
}

void tap_receive_shared(struct hfi1tid_rx *rx, u32 src_qp,
			struct hfi1tid_burst *burst)
{
	struct arrival head = {
		.datagram.ends.sport = LOCAL_PORT_BASE + slot_of(src_qp),
		.datagram.ip_id_flags = hfi1tid_ip_id_flags(0),
		.src_qp = src_qp,
	};
	struct hfi1tid_endpoints *ends = &head.datagram.ends;
	struct hfi1tid_header rest = burst->hdr;
	const u8 *data = burst->data.addr;
	u32 mtu = rest.len;
	bool more;

	if (!src_qp || !can_be_packets(&rest)) {
		hfi1tid_receive_shared(rx, src_qp, burst);
		return;
	}

	memcpy(ends->saddr, loopback_gid(true), GID_LEN);
	memcpy(ends->daddr, loopback_gid(true), GID_LEN);
	if (rest.flags & HFI1TID_UD)
		read_grh(data, ends);
	else
		mtu = find_connection(rx, rest.dest_qp, ends);

	do {
		more = cut_packet(&rest, mtu, &head.hdr);
		head.len = head.hdr.len;
		arrive(rx, &head, data);
		data += head.len;
	} while (more);
}

static u8 deliver_shared(struct hfi1tid_rx *rx, const struct arrival *arrival)
{
	u32 grh_len = arrival->hdr.flags & HFI1TID_UD ? HFI1TID_GRH_LEN : 0;
	struct hfi1tid_header hdr = arrival->hdr;
	struct hfi1tid_burst burst = {
		.hdr = hdr,
		.data = hfi1tid_cursor_flat(arrival->data, arrival->len),
	};

	hdr.len -= grh_len;
	capture_header(&to_device(rx->dev)->tap, TAP_RECEIVED,
		       &arrival->datagram, &hdr, arrival->data + grh_len);
	hfi1tid_receive_shared(rx, arrival->src_qp, &burst);
	return hdr.op;
}

static u8 deliver_udp(struct hfi1tid_rx *rx, const struct arrival *arrival)
{
	capture_packet(&to_device(rx->dev)->tap, TAP_RECEIVED,
		       &arrival->datagram, arrival->data, arrival->len);
	hfi1tid_receive_udp(rx, &arrival->datagram, arrival->data,
			    arrival->len);
	return op_of(arrival->data, arrival->len);
}

/* @arrival has come through the faults. Its QP stays locked in @rx. */
void tap_deliver(struct hfi1tid_rx *rx, const struct arrival *arrival)
{
	u8 op = arrival->src_qp ? deliver_shared(rx, arrival) :
				  deliver_udp(rx, arrival);

	if (rx->qp)
		faults_count(&to_device(rx->dev)->tap.faults, rx->qp, op);
}
