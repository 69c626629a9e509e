// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The end that receives TID data: mapping segments, and placing packets. */
#include "engine/tid/tid.h"

#define FLOW_QP_SHIFT 11

static struct hfi1tid_tid_entry *entry_at(const struct hfi1tid_sink *sink,
					  u32 index)
{
	return &sink->client.qp->dev->rcvarray->entries[index];
}

static bool is_complete(const struct hfi1tid_sink_segment *segment)
{
	return segment->grant.arrived == segment->grant.packets;
}

/* Cuts @length bytes of @extent into page sets, and returns their number. */
static u32 cut_page_sets(struct hfi1tid_extent extent, u32 length,
			 struct hfi1tid_sge *sets)
{
	const struct hfi1tid_sge *range = extent.ranges;
	u32 skip = extent.offset;
	u32 count = 0;

	for (; length; range++) {
		if (skip >= range->length) {
			skip -= range->length;
			continue;
		}
		sets[count] = (struct hfi1tid_sge){
			.addr = range->addr + skip,
			.length = min(range->length - skip, length),
			.key = range->key,
		};
		length -= sets[count++].length;
		skip = 0;
	}
	return count;
}

/* If the MR has gone, placement fails and the address does not matter. */
static u64 program_address(struct hfi1tid_sink *sink,
			   const struct hfi1tid_sge *set)
{
	struct hfi1tid_mr *mr;
	u64 address;

	if (hfi1tid_mr_get(&sink->client.qp->domain, set, sink->access, &mr))
		return 0;
	address = set->addr - mr->iova + mr->start;
	hfi1tid_mr_put(&sink->client.qp->domain, mr);
	return address;
}

static void program_entry(struct hfi1tid_sink *sink,
			  struct hfi1tid_grant *grant, u32 index,
			  const struct hfi1tid_sge *set)
{
	struct hfi1tid_tid_entry *entry = entry_at(sink, index);

	entry->range = *set;
	entry->address = program_address(sink, set);
	entry->segment = sink->tail;
	entry->first_packet = grant->packets;
	WRITE_ONCE(entry->owner, &sink->client);

	grant->tids[grant->num_tids++] = hfi1tid_tid_pack(index, set->length);
	grant->packets += hfi1tid_qp_packets(sink->client.qp, set->length);
}

/* Returns NULL if the sink may have no more open, or if the device is short. */
struct hfi1tid_sink_segment *hfi1tid_sink_map(struct hfi1tid_sink *sink,
					      u32 limit, u32 psn,
					      struct hfi1tid_extent extent)
{
	struct hfi1tid_sink_segment *segment =
		hfi1tid_sink_at(sink, sink->tail);
	struct hfi1tid_grant *grant = &segment->grant;
	struct hfi1tid_qp *qp = sink->client.qp;
	struct hfi1tid_sge sets[HFI1TID_MAX_SGE] = {};
	u32 left = extent.total - extent.offset;
	struct hfi1tid_tid_claim claim = {
		.bytes = min(left, qp->tid->peer.segment_size),
	};
	u32 i;

	if (sink->tail - sink->head >= limit || hfi1tid_sink_lapsed(sink))
		return NULL;
	claim.count = cut_page_sets(extent, claim.bytes, sets);
	if (!hfi1tid_rcvarray_acquire(&sink->client, sets, &claim))
		return NULL;

	*segment = (struct hfi1tid_sink_segment){
		.grant.psn = psn,
		.grant.flow_qp = hfi1tid_kdeth_qp(qp) |
				 sink->client.flow << FLOW_QP_SHIFT,
		.grant.length = claim.bytes,
		.grant.rest = left - claim.bytes,
		.claim = claim,
	};
	for (i = 0; i < claim.count; i++)
		program_entry(sink, grant, claim.entry[i], &sets[i]);
	grant->flow_psn = hfi1tid_flow_take_psns(&sink->client, grant->packets);

	hfi1tid_qp_count(qp, HFI1TID_CNT_TID_SEGMENTS, 1);
	hfi1tid_lease_start(qp);
	sink->tail++;
	return segment;
}

struct hfi1tid_sink_segment *hfi1tid_sink_find(struct hfi1tid_sink *sink,
					       u32 psn)
{
	u32 index;

	for (index = sink->head; index != sink->tail; index++)
		if (hfi1tid_sink_at(sink, index)->grant.psn == psn)
			return hfi1tid_sink_at(sink, index);
	return NULL;
}

struct hfi1tid_sink_segment *hfi1tid_sink_grant_due(struct hfi1tid_sink *sink)
{
	u32 index;

	for (index = sink->head; index != sink->tail; index++)
		if (hfi1tid_sink_at(sink, index)->grant_due)
			return hfi1tid_sink_at(sink, index);
	return NULL;
}

/* @hdr has the opcode and the fields particular to it. */
bool hfi1tid_sink_send_grant(struct hfi1tid_tx *tx, struct hfi1tid_sink *sink,
			     struct hfi1tid_sink_segment *segment,
			     struct hfi1tid_header hdr)
{
	segment->grant.heard = sink->heard;
	if (hfi1tid_grant_send(tx, &segment->grant, hdr) < 0)
		return false;

	segment->grant_due = false;
	return true;
}

static void hear(struct hfi1tid_sink *sink, u32 serial)
{
	sink->heard.received++;
	if (!serial_before(serial, sink->heard.serial))
		sink->heard.serial = serial + 1;
}

static void repeat_grant(struct hfi1tid_sink *sink,
			 struct hfi1tid_sink_segment *segment)
{
	if (!segment->grant_due)
		hfi1tid_qp_count(sink->client.qp, HFI1TID_CNT_TID_REGRANTS, 1);
	segment->grant_due = true;
}

/*
 * The source repairs older segments first. So if it has had the last report of
 * one, or a later report, and has moved on, what is still missing is lost anew.
 */
static bool has_news(const struct hfi1tid_sink_segment *segment, bool is_older,
		     const struct hfi1tid_burst *burst)
{
	return !segment->reported || burst->hdr.flags & HFI1TID_POLL ||
	       (is_older &&
		!serial_before(burst->tid.echo, segment->grant.heard.serial));
}

/*
 * Repeats the grant of @burst's segment, number @own, and of the others
 * begun of which there is news. A poll gets one answer at least.
 */
static void report(struct hfi1tid_sink *sink, const struct hfi1tid_burst *burst,
		   u32 own)
{
	bool owed = burst->hdr.flags & HFI1TID_POLL;
	u32 index;

	for (index = sink->head; index != sink->tail; index++) {
		struct hfi1tid_sink_segment *segment =
			hfi1tid_sink_at(sink, index);
		bool begun =
			!psn_before(burst->tid.begun_psn, segment->grant.psn);

		if (is_complete(segment))
			continue;
		if (!begun && !owed)
			break;
		if (index == own ||
		    has_news(segment, index - sink->head < own - sink->head,
			     burst))
			repeat_grant(sink, segment);
		segment->reported = begun;
		owed = false;
	}
}

/*
 * The source has sent all that it can, and heard nothing. The segments that it
 * has been through move to a new generation, so that no packet from before can
 * land. A RESYNC that is late or repeated renumbers nothing.
 */
void hfi1tid_sink_resync(struct hfi1tid_sink *sink,
			 const struct hfi1tid_tid_header *resync)
{
	bool fresh = !serial_before(resync->serial, sink->heard.serial);
	bool renumbers = fresh && sink->client.has_flow;
	u32 index;

	if (fresh)
		hear(sink, resync->serial);
	if (renumbers)
		hfi1tid_flow_next_generation(&sink->client);

	for (index = sink->head; index != sink->tail; index++) {
		struct hfi1tid_sink_segment *segment =
			hfi1tid_sink_at(sink, index);
		struct hfi1tid_grant *grant = &segment->grant;

		if (is_complete(segment))
			continue;
		if (renumbers && !psn_before(resync->begun_psn, grant->psn))
			grant->flow_psn = hfi1tid_flow_take_psns(
				&sink->client, grant->packets);
		repeat_grant(sink, segment);
	}
}

/* Is @segment still to write any of the @len bytes at @address? */
static bool will_write(struct hfi1tid_sink *sink,
		       const struct hfi1tid_sink_segment *segment, u64 address,
		       u32 len)
{
	u32 shift = sink->client.qp->mtu_shift;
	u32 i, packet;

	for (i = 0; i < segment->claim.count; i++) {
		const struct hfi1tid_tid_entry *entry =
			entry_at(sink, segment->claim.entry[i]);
		u64 start = max(address, entry->address);
		u64 end = min(address + len,
			      entry->address + entry->range.length);

		if (start >= end)
			continue;
		for (packet = (start - entry->address) >> shift;
		     packet <= (end - 1 - entry->address) >> shift; packet++)
			if (!hfi1tid_has_arrived(&segment->grant,
						 entry->first_packet + packet))
				return true;
	}
	return false;
}

static bool ends_request(const struct hfi1tid_grant *grant, u32 packet)
{
	return !grant->rest && packet == grant->packets - 1U;
}

/*
 * Programs watch memory. So a request's last packet waits for all earlier
 * data, and no packet overtakes an earlier one to the same bytes.
 */
static bool may_place(struct hfi1tid_sink *sink,
		      const struct hfi1tid_tid_entry *entry, u32 packet,
		      const struct hfi1tid_burst *burst)
{
	const struct hfi1tid_grant *grant =
		&hfi1tid_sink_at(sink, entry->segment)->grant;
	u32 index;

	if (hfi1tid_has_arrived(grant, packet))
		return false;
	if (ends_request(grant, packet))
		return entry->segment == sink->head && grant->arrived == packet;

	for (index = sink->head; index != entry->segment; index++)
		if (will_write(sink, hfi1tid_sink_at(sink, index),
			       entry->address + burst->tid.offset,
			       burst->hdr.len))
			return false;
	return true;
}

/* The entry that @burst names, if it is ours and the packet is one of its. */
static struct hfi1tid_tid_entry *
match(struct hfi1tid_sink *sink, const struct hfi1tid_burst *burst, u32 *packet)
{
	const struct hfi1tid_tid_header *tid = &burst->tid;
	struct hfi1tid_tid_entry *entry =
		entry_at(sink, hfi1tid_kdeth_to_entry(tid->tid));
	struct hfi1tid_qp *qp = sink->client.qp;
	u32 mtu = hfi1tid_qp_mtu(qp);
	const struct hfi1tid_grant *grant;

	if (READ_ONCE(entry->owner) != &sink->client ||
	    tid->offset & (mtu - 1) || tid->offset >= entry->range.length ||
	    burst->hdr.len != min(mtu, entry->range.length - tid->offset))
		return NULL;

	grant = &hfi1tid_sink_at(sink, entry->segment)->grant;
	*packet = entry->first_packet + (tid->offset >> qp->mtu_shift);
	if (tid->kdeth_qp != grant->flow_qp ||
	    tid->flow_psn != grant->flow_psn + *packet)
		return NULL;
	return entry;
}

static int place(struct hfi1tid_sink *sink,
		 const struct hfi1tid_tid_entry *entry, u32 packet,
		 struct hfi1tid_burst *burst, enum hfi1tid_cause *cause)
{
	struct hfi1tid_grant *grant =
		&hfi1tid_sink_at(sink, entry->segment)->grant;
	struct hfi1tid_cursor dest =
		hfi1tid_cursor_ranges(&sink->client.qp->domain, &entry->range,
				      burst->tid.offset, sink->access);

	if (hfi1tid_cursor_place(&dest, &burst->data, burst->hdr.len,
				 ends_request(grant, packet))) {
		*cause = dest.error;
		/* Earlier requests get their chance to complete first. */
		return entry->segment == sink->head ? -EFAULT : -EAGAIN;
	}

	grant->map[packet / 8] |= BIT(packet % 8);
	grant->arrived++;
	return 0;
}

/*
 * Returns 0 if the packet was placed, -EAGAIN if it was dropped, and -EFAULT,
 * with a @cause, if the oldest segment's memory has gone.
 */
int hfi1tid_sink_receive(struct hfi1tid_sink *sink, struct hfi1tid_burst *burst,
			 enum hfi1tid_cause *cause)
{
	struct hfi1tid_tid_entry *entry;
	int err = -EAGAIN;
	u32 packet;

	entry = match(sink, burst, &packet);
	if (entry) {
		hear(sink, burst->tid.serial);
		if (may_place(sink, entry, packet, burst))
			err = place(sink, entry, packet, burst, cause);
	}
	if (burst->hdr.flags & (HFI1TID_ACK_REQ | HFI1TID_POLL))
		report(sink, burst, entry ? entry->segment : sink->tail);
	if (err)
		hfi1tid_qp_count(sink->client.qp, HFI1TID_CNT_TID_DROPS, 1);
	return err;
}

static struct hfi1tid_sink_segment *unmap_oldest(struct hfi1tid_sink *sink)
{
	struct hfi1tid_sink_segment *segment =
		hfi1tid_sink_at(sink, sink->head++);

	hfi1tid_rcvarray_release(&sink->client, &segment->claim,
				 sink->head == sink->tail);
	return segment;
}

/* Unmaps the oldest segment if it is whole. The result lasts until a map. */
const struct hfi1tid_grant *hfi1tid_sink_retire(struct hfi1tid_sink *sink)
{
	struct hfi1tid_sink_segment *oldest = hfi1tid_sink_at(sink, sink->head);

	if (sink->head == sink->tail || !is_complete(oldest))
		return NULL;
	return &unmap_oldest(sink)->grant;
}

void hfi1tid_sink_clear(struct hfi1tid_sink *sink)
{
	hfi1tid_rcvarray_stop_waiting(&sink->client);
	while (sink->head != sink->tail)
		unmap_oldest(sink);
}

/* Does nothing if any data has come: the source is at work after all. */
void hfi1tid_sink_clear_unused(struct hfi1tid_sink *sink)
{
	u32 index;

	for (index = sink->head; index != sink->tail; index++)
		if (hfi1tid_sink_at(sink, index)->grant.arrived)
			return;
	hfi1tid_sink_clear(sink);
}
