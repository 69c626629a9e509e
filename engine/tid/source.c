// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The end that sends TID data. */
#include "engine/tid/tid.h"

static u32 first_missing(const struct hfi1tid_grant *grant, u32 packet)
{
	while (packet < grant->packets && hfi1tid_has_arrived(grant, packet))
		packet++;
	return packet;
}

/* The caller says where the segment's data is. */
struct hfi1tid_source_segment *
hfi1tid_source_add(struct hfi1tid_source *source,
		   const struct hfi1tid_grant *grant)
{
	struct hfi1tid_source_segment *segment;

	/* The sink has no more open than we have room for: the oldest is done. */
	if (source->tail - source->head == HFI1TID_OPEN_SEGMENTS)
		source->head++;

	segment = hfi1tid_source_at(source, source->tail++);
	*segment = (struct hfi1tid_source_segment){
		.grant = *grant,
		.next = first_missing(grant, 0),
	};
	return segment;
}

/* Takes a repeated grant, and returns true if it shows that more has arrived. */
bool hfi1tid_source_regrant(struct hfi1tid_qp *qp,
			    struct hfi1tid_source *source,
			    const struct hfi1tid_burst *burst)
{
	struct hfi1tid_source_segment *segment;
	struct hfi1tid_grant grant;
	u32 index = source->tail;
	bool progress;

	/* Newest first: an old segment may have the PSN of an earlier lap. */
	do {
		if (index == source->head)
			return false;
		segment = hfi1tid_source_at(source, --index);
	} while (segment->grant.psn != burst->hdr.psn);

	if (!hfi1tid_grant_parse(qp, &grant, burst, segment->grant.length) ||
	    grant.arrived < segment->grant.arrived)
		return false;

	progress = grant.arrived > segment->grant.arrived;
	segment->grant = grant;
	segment->next = first_missing(&grant, 0);
	segment->repeated = true;
	return progress;
}

/* The oldest segment with packets to send. */
struct hfi1tid_source_segment *
hfi1tid_source_pending(struct hfi1tid_source *source)
{
	u32 index;

	for (index = source->head; index != source->tail; index++) {
		struct hfi1tid_source_segment *segment =
			hfi1tid_source_at(source, index);

		if (segment->next < segment->grant.packets)
			return segment;
	}
	return NULL;
}

/* Where a packet lies. */
struct position {
	u32 tid;
	u32 tid_start; /* within the segment */
	u32 offset; /* within the TID */
};

static struct position locate(const struct hfi1tid_qp *qp,
			      const struct hfi1tid_grant *grant, u32 packet)
{
	const u32 *tid = grant->tids;
	u32 start = 0;

	while (packet >= hfi1tid_qp_packets(qp, hfi1tid_tid_length(*tid))) {
		packet -= hfi1tid_qp_packets(qp, hfi1tid_tid_length(*tid));
		start += hfi1tid_tid_length(*tid++);
	}
	return (struct position){ *tid, start, packet << qp->mtu_shift };
}

/* Sends the next run of missing packets that lie in one TID. */
int hfi1tid_source_send(struct hfi1tid_tx *tx,
			const struct hfi1tid_source *source,
			struct hfi1tid_source_segment *segment,
			enum hfi1tid_cause *cause)
{
	const struct hfi1tid_grant *grant = &segment->grant;
	struct hfi1tid_qp *qp = tx->qp;
	struct position at = locate(qp, grant, segment->next);
	u32 room = min_t(u32, hfi1tid_tid_length(at.tid) - at.offset,
			 HFI1TID_MAX_BURST);
	u32 limit = segment->next + hfi1tid_qp_packets(qp, room);
	u32 end = segment->next + 1;
	struct hfi1tid_burst burst = {
		.hdr.op = source->op,
		.hdr.syndrome = HFI1TID_AETH_ACK,
		.hdr.psn = grant->psn,
		.hdr.msn = qp->resp.msn,
		.tid.kdeth_qp = grant->flow_qp,
		.tid.flow_psn = grant->flow_psn + segment->next,
		.tid.offset = at.offset,
		.tid.tid = hfi1tid_tid_to_kdeth(at.tid),
		.tid.jkey = qp->tid->peer.jkey,
		.data = hfi1tid_cursor_ranges(qp->init.pd, segment->ranges,
					      segment->offset + at.tid_start +
						      at.offset,
					      source->access),
	};
	u32 next;
	int err;

	while (end < limit && !hfi1tid_has_arrived(grant, end))
		end++;
	next = first_missing(grant, end);
	burst.hdr.len = min((end - segment->next) << qp->mtu_shift, room);
	if (next == grant->packets)
		burst.hdr.flags |= HFI1TID_ACK_REQ;
	if (end == grant->packets)
		burst.hdr.flags |= HFI1TID_SEGMENT_END |
				   (grant->rest ? 0 : HFI1TID_LAST);

	err = hfi1tid_send(tx, &burst);
	*cause = burst.data.error;
	if (!err)
		segment->next = next;
	return err;
}
