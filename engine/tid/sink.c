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

	if (hfi1tid_mr_get(sink->client.qp->init.pd, set, sink->access, &mr))
		return 0;
	address = set->addr - mr->iova + mr->start;
	hfi1tid_mr_put(mr);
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

/* Returns NULL if @limit segments are open, or if the device is short. */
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

	if (sink->tail - sink->head >= limit)
		return NULL;
	claim.count = cut_page_sets(extent, claim.bytes, sets);
	if (!hfi1tid_rcvarray_acquire(&sink->client, &claim))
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

static void report_losses(struct hfi1tid_sink *sink,
			  struct hfi1tid_sink_segment *segment)
{
	hfi1tid_qp_count(sink->client.qp, HFI1TID_CNT_TID_REGRANTS, 1);
	segment->reported = segment->grant.arrived + 1;
	segment->stalled = false;
	segment->grant_due = true;
}

/*
 * The source sends segments in order, and asks for an answer when it has no
 * more to send of one. So what is missing then, or of an earlier one, is lost.
 */
static void find_losses(struct hfi1tid_sink *sink, u32 current_index, u8 flags)
{
	struct hfi1tid_sink_segment *segment;
	u32 index;

	for (index = sink->head; index != current_index; index++) {
		segment = hfi1tid_sink_at(sink, index);
		if (!is_complete(segment) && !segment->reported)
			report_losses(sink, segment);
	}

	segment = hfi1tid_sink_at(sink, current_index);
	if (!(flags & HFI1TID_ACK_REQ) || is_complete(segment))
		return;
	if (current_index != sink->head &&
	    segment->reported == segment->grant.arrived + 1)
		segment->stalled = true;
	else
		report_losses(sink, segment);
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
		hfi1tid_cursor_ranges(sink->client.qp->init.pd, &entry->range,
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
		if (may_place(sink, entry, packet, burst))
			err = place(sink, entry, packet, burst, cause);
		find_losses(sink, entry->segment, burst->hdr.flags);
	}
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

	if (sink->head == sink->tail)
		return NULL;
	if (is_complete(oldest))
		return &unmap_oldest(sink)->grant;

	if (oldest->stalled)
		report_losses(sink, oldest);
	return NULL;
}

void hfi1tid_sink_clear(struct hfi1tid_sink *sink)
{
	hfi1tid_rcvarray_stop_waiting(&sink->client);
	while (sink->head != sink->tail)
		unmap_oldest(sink);
}
