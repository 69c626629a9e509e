// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Cutting bursts into packets, and gathering those for one call of UDP GSO. */
#include "engine/congestion.h"
#include "engine/trace.h"
#include "engine/wire/wire.h"

/* A peer that is not hfi1tid may ignore marks, unless the program knows better. */
static u8 traffic_class(const struct hfi1tid_qp *qp)
{
	u8 value = qp->path.route.traffic_class;

	if (qp->peer == HFI1TID_PEER_EXTENDED ||
	    (value & HFI1TID_ECN_MASK) == HFI1TID_ECN_MARKED)
		return hfi1tid_ecn_capable(value);
	return value;
}

void hfi1tid_wire_flush(struct hfi1tid_tx *tx)
{
	if (!tx->batch.data)
		return;

	hfi1tid_qp_count(tx->qp, HFI1TID_CNT_TX_PACKETS, tx->batch.packets);
	tx->batch.traffic_class = traffic_class(tx->qp);
	/* The ICRC is of our copy, and holds if the program's buffer changes. */
	hfi1tid_icrc_seal(&tx->qp->path.ends, &tx->batch);
	hfi1tid_host_send_batch(tx->qp, &tx->batch);
	tx->batch = (struct hfi1tid_batch){};
}

static bool fits(const struct hfi1tid_tx *tx, u32 size)
{
	const struct hfi1tid_batch *batch = &tx->batch;

	if (!batch->packets)
		return true;

	/*
	 * An end that we have not heard may be one that trusts the ID a packet
	 * tells, or one that must not be told. ID 0 suits both.
	 */
	if (tx->qp->tid && tx->qp->peer == HFI1TID_PEER_UNHEARD)
		return false;

	return size <= batch->packet_size &&
	       batch->len == batch->packets * batch->packet_size &&
	       batch->packets < HFI1TID_MAX_BATCH_PACKETS &&
	       batch->len + size <=
		       min_t(u32, batch->room, HFI1TID_MAX_BATCH_BYTES);
}

static int add_packet(struct hfi1tid_tx *tx, struct hfi1tid_burst *burst,
		      const struct hfi1tid_cut *cut)
{
	u32 header_len = hfi1tid_wire_header_len(burst->hdr.op, cut->flags);
	u32 filler =
		cut->flags & HFI1TID_FILLED ?
			hfi1tid_wire_filler_len(burst->hdr.op, cut->flags) :
			0;
	u32 size = header_len + ALIGN(cut->len, 4) + filler + HFI1TID_ICRC_LEN;
	struct hfi1tid_batch *batch = &tx->batch;
	struct hfi1tid_qp *qp = tx->qp;
	u8 *packet;

	if (!fits(tx, size))
		hfi1tid_wire_flush(tx);
	if (!batch->data && hfi1tid_host_open_batch(qp, batch))
		return -EAGAIN;

	packet = batch->data + batch->len;
	hfi1tid_wire_build(packet, burst, cut);
	if (cut->flags & HFI1TID_EXTENDED && qp->peer == HFI1TID_PEER_EXTENDED)
		hfi1tid_wire_set_ip_id(packet, batch->packets);
	if (hfi1tid_opcode_is_tid(packet[0]))
		hfi1tid_trace(tid_build, qp, packet[0], burst->hdr.psn,
			      burst->tid.flow_psn + cut->index, cut->len);
	if (hfi1tid_cursor_read(&burst->data, packet + header_len, cut->len))
		return -EFAULT;

	/* The pad; whatever of this is not pad, the ICRC covers up. */
	put_unaligned_le32(0, packet + header_len + cut->len);
	for (; filler; filler -= sizeof(u32))
		put_unaligned_le32(0,
				   packet + size - HFI1TID_ICRC_LEN - filler);

	if (!batch->packets++)
		batch->packet_size = size;
	batch->len += size;
	return 0;
}

/* Returns as hfi1tid_send() does. */
int hfi1tid_wire_send(struct hfi1tid_tx *tx, struct hfi1tid_burst *burst)
{
	u32 mtu = hfi1tid_qp_mtu(tx->qp);
	u16 flags = burst->hdr.flags;
	bool may_fill = tx->qp->tid && tx->qp->peer == HFI1TID_PEER_EXTENDED;
	struct hfi1tid_cut cut = {};
	u32 left = burst->hdr.len;
	int err;

	if (tx->qp->tid && burst->hdr.op != HFI1TID_CNP)
		flags |= HFI1TID_EXTENDED;
	do {
		cut.len = min(left, mtu);
		left -= cut.len;
		cut.flags = left ? flags & ~HFI1TID_END_FLAGS : flags;
		if (may_fill && cut.len == mtu)
			cut.flags |= HFI1TID_FILLED;
		err = add_packet(tx, burst, &cut);
		if (err == -EAGAIN && cut.index) {
			tx->blocked = true;
			break;
		}
		if (err)
			return err;

		flags &= ~HFI1TID_FIRST;
		cut.index++;
		cut.offset += cut.len;
	} while (left);
	return cut.index;
}
