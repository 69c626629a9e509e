// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The end that sends TID data. */
#include "engine/congestion.h"
#include "engine/tid/tid.h"
#include "engine/trace.h"

/* More than can be open, so that on a clean path grants alone set the pace. */
#define MAX_WINDOW (2 * HFI1TID_OPEN_SEGMENTS * HFI1TID_SEGMENT_PACKETS)
/*
 * Losing one packet in this many of a round trip's counts as congestion. Less
 * is taken for noise, which costs only the packets that are sent again.
 */
#define CONGESTION_RATIO 8
/*
 * A window this small polls whenever it fills, as its few other polls may be
 * lost. A large one would be worn down to a poll for every few packets.
 */
#define SMALL_WINDOW 32

void hfi1tid_source_init(struct hfi1tid_source *source, u8 op, u32 access)
{
	source->op = op;
	source->access = access;
	hfi1tid_window_init(&source->window, HFI1TID_INITIAL_WINDOW,
			    MAX_WINDOW);
}

static u32 in_flight(const struct hfi1tid_source *source)
{
	return source->serial - source->heard.serial;
}

/* After halving, the next round starts beyond what is already in flight. */
static void adjust_window(struct hfi1tid_source *source, u32 received, int lost)
{
	struct hfi1tid_window *window = &source->window;
	u32 used = min(window->size, source->serial - source->round_start);
	/* Early in a round, a few losses would look like a large share. */
	u32 least =
		min(2 + window->size / CONGESTION_RATIO, (u32)CONGESTION_RATIO);

	source->round_lost += lost;
	if (source->round_lost >= (int)max(used / CONGESTION_RATIO, least)) {
		if (source->evidence <= 0) {
			source->undo = *window;
			source->evidence =
				source->round_lost - source->round_lost / 4;
		}
		hfi1tid_window_halve(window, used);
		source->round_start = source->serial;
		source->round_lost = 0;
		return;
	}

	hfi1tid_window_grow(window, received);
	if (source->heard.serial - source->round_start >= window->size) {
		source->round_start = source->heard.serial;
		source->evidence = 0;
		source->round_lost = 0;
	}
}

/* Packets that were only overtaken turn up as a negative loss. */
static void undo_if_spurious(struct hfi1tid_source *source, int lost)
{
	if (source->evidence <= 0)
		return;

	source->evidence = min_t(int, source->evidence + lost, MAX_WINDOW);
	if (source->evidence <= 0 && source->undo.size > source->window.size)
		source->window = source->undo;
}

static void take_feedback(struct hfi1tid_qp *qp, struct hfi1tid_source *source,
			  const struct hfi1tid_grant *grant)
{
	u32 news = grant->heard.serial - source->heard.serial;
	u32 received = min_t(u32,
			     grant->heard.received - source->heard.received,
			     MAX_WINDOW);
	bool counts = !serial_before(source->heard.serial, source->round_start);

	if (!news || news > in_flight(source))
		return;

	source->heard = grant->heard;
	undo_if_spurious(source, news - received);
	if (counts)
		adjust_window(source, min(received, news), news - received);
	hfi1tid_trace(tid_sender, qp, grant->psn, grant->arrived,
		      in_flight(source), source->window.size);
}

static u32 first_missing(const struct hfi1tid_grant *grant, u32 packet)
{
	while (packet < grant->packets && hfi1tid_has_arrived(grant, packet))
		packet++;
	return packet;
}

/* The caller says where the segment's data is. */
struct hfi1tid_source_segment *
hfi1tid_source_add(struct hfi1tid_qp *qp, struct hfi1tid_source *source,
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
	take_feedback(qp, source, grant);
	return segment;
}

static void start_pass(struct hfi1tid_source_segment *segment, u32 packet)
{
	segment->next = packet;
	segment->repeated = true;
}

/*
 * A READ's sink has heard nothing for too long. One packet of its oldest
 * segment brings the serial that lets it report all that was lost.
 */
static void answer_poll(struct hfi1tid_source *source, u32 index)
{
	struct hfi1tid_source_segment *segment =
		hfi1tid_source_at(source, index);
	u32 packet = segment->grant.packets;

	source->head = index;
	source->overdraft = true;
	if (segment->next < packet)
		return;

	while (packet && hfi1tid_has_arrived(&segment->grant, packet - 1))
		packet--;
	if (packet)
		start_pass(segment, packet - 1);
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
	    grant.arrived < segment->grant.arrived ||
	    serial_before(grant.heard.serial, segment->grant.heard.serial) ||
	    grant.packets != segment->grant.packets)
		return false;

	progress = grant.arrived > segment->grant.arrived;
	segment->grant = grant;
	segment->next = first_missing(&grant, segment->next);
	take_feedback(qp, source, &grant);

	/* What is missing although the sink has heard beyond it, is lost. */
	if (segment->next == grant.packets &&
	    !serial_before(grant.heard.serial, segment->end_serial))
		start_pass(segment, first_missing(&grant, 0));
	if (burst->hdr.flags & HFI1TID_POLL)
		answer_poll(source, index);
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

/* The most packets that may go now. */
static u32 allowance(struct hfi1tid_qp *qp, const struct hfi1tid_source *source)
{
	u32 room = hfi1tid_window_room(&source->window, in_flight(source));

	/* A full window opens only if a poll is on its way. */
	if (source->overdraft || in_flight(source) <= source->window.unasked)
		room = max(room, 1U);
	if (!room)
		return 0;
	return min(room,
		   min_t(u32, hfi1tid_answer_interval(qp, &source->window),
			 hfi1tid_burst_limit(qp)));
}

static u16 end_flags(const struct hfi1tid_qp *qp,
		     const struct hfi1tid_source *source,
		     const struct hfi1tid_grant *grant, u32 end, u32 packets)
{
	const struct hfi1tid_window *window = &source->window;
	u16 flags = 0;

	if (first_missing(grant, end) == grant->packets)
		flags |= HFI1TID_ACK_REQ;
	if (end == grant->packets)
		flags |= HFI1TID_SEGMENT_END | (grant->rest ? 0 : HFI1TID_LAST);
	if (source->overdraft ||
	    (window->size <= SMALL_WINDOW &&
	     in_flight(source) + packets >= window->size) ||
	    window->unasked + packets >= hfi1tid_answer_interval(qp, window))
		flags |= HFI1TID_POLL;
	return flags;
}

/* Indexes run freely, so the newest is told by its distance from the tail. */
static void note_begun(struct hfi1tid_source *source,
		       const struct hfi1tid_source_segment *segment)
{
	u32 age = (source->tail - 1 - (segment - source->segments)) %
		  HFI1TID_OPEN_SEGMENTS;

	if (age < source->tail - source->begun) {
		source->begun = source->tail - age;
		source->begun_psn = segment->grant.psn;
	}
}

/*
 * Sends the next run of missing packets that lie in one TID. Returns as
 * hfi1tid_send() does, and -EAGAIN too if the window or the pace forbids.
 */
int hfi1tid_source_send(struct hfi1tid_tx *tx, struct hfi1tid_source *source,
			struct hfi1tid_source_segment *segment,
			enum hfi1tid_cause *cause)
{
	const struct hfi1tid_grant *grant = &segment->grant;
	struct hfi1tid_qp *qp = tx->qp;
	struct position at = locate(qp, grant, segment->next);
	u32 left = hfi1tid_tid_length(at.tid) - at.offset;
	u32 limit = min(allowance(qp, source), hfi1tid_qp_packets(qp, left));
	struct hfi1tid_burst burst;
	u32 packets = 1;
	int sent;

	if (!limit)
		return -EAGAIN;
	while (packets < limit &&
	       !hfi1tid_has_arrived(grant, segment->next + packets))
		packets++;
	note_begun(source, segment);

	burst = (struct hfi1tid_burst){
		.hdr.op = source->op,
		.hdr.syndrome = HFI1TID_AETH_ACK,
		.hdr.flags = end_flags(qp, source, grant,
				       segment->next + packets, packets),
		.hdr.psn = grant->psn,
		.hdr.len = min(packets << qp->mtu_shift, left),
		.hdr.msn = qp->resp.msn,
		.tid.kdeth_qp = grant->flow_qp,
		.tid.flow_psn = grant->flow_psn + segment->next,
		.tid.offset = at.offset,
		.tid.tid = hfi1tid_tid_to_kdeth(at.tid),
		.tid.jkey = qp->tid->peer.jkey,
		.tid.serial = source->serial,
		.tid.begun_psn = source->begun_psn,
		.tid.echo = source->heard.serial,
		.data = hfi1tid_cursor_ranges(&qp->domain, segment->ranges,
					      segment->offset + at.tid_start +
						      at.offset,
					      source->access),
	};
	sent = hfi1tid_send(tx, &burst);
	*cause = burst.data.error;
	if (sent < 0)
		return sent;

	if (segment->repeated) {
		qp->totals.resent_packets += sent;
		hfi1tid_qp_count(qp, HFI1TID_CNT_TID_RESENT_BYTES,
				 min((u32)sent << qp->mtu_shift, left));
	}
	source->window.unasked += sent;
	if (burst.hdr.flags & HFI1TID_POLL && (u32)sent == packets)
		source->window.unasked = 0;
	source->overdraft = false;
	source->serial += sent;
	segment->end_serial = source->serial;
	segment->next = first_missing(grant, segment->next + sent);
	return sent;
}
