/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Segments, as their two ends see them. The sink maps a segment and grants it;
 * the source sends it. READ and WRITE differ only in which end is which.
 *
 * A grant is also the means of recovery: repeated, it says which packets have
 * arrived and how far the sink has heard, and the source sends what was lost
 * again. So a grant that is late, repeated or needless does no harm.
 */
#ifndef HFI1TID_SEGMENT_H
#define HFI1TID_SEGMENT_H

#include "engine/link.h"
#include "engine/tid/rcvarray.h"

#define HFI1TID_MAX_SEGMENT (256U * 1024)
#define HFI1TID_SEGMENT_MTUS 256U
/* No packet straddles two TIDs, so each TID can add a short one. */
#define HFI1TID_SEGMENT_PACKETS (HFI1TID_SEGMENT_MTUS + HFI1TID_MAX_SGE)
#define HFI1TID_OPEN_SEGMENTS 8

/* What a sink has heard of its source, over all segments. */
struct hfi1tid_feedback {
	u32 serial; /* 1 + the highest */
	u32 received;
};

static inline bool serial_before(u32 serial, u32 other)
{
	return (int)(serial - other) < 0;
}

/* All that a grant says. */
struct hfi1tid_grant {
	u32 psn;
	u32 flow_psn;
	u32 flow_qp;
	u32 length;
	u32 rest; /* of the request, after this segment */
	u16 packets;
	u16 arrived;
	struct hfi1tid_feedback heard;
	u32 num_tids;
	u32 tids[HFI1TID_MAX_SGE];
	u8 map[HFI1TID_SEGMENT_PACKETS / 8]; /* of the packets that arrived */
};

/* An element of a TID list: pair number, which of the pair, and bytes. */
static inline u32 hfi1tid_tid_pack(u32 entry, u32 length)
{
	return (entry / 2) << 22 | (entry % 2 + 1) << 20 | length;
}

static inline u32 hfi1tid_tid_length(u32 tid)
{
	return tid & 0xfffff;
}

/* In a data packet the same two fields stand the other way round. */
static inline u16 hfi1tid_tid_to_kdeth(u32 tid)
{
	return (tid >> 20 & 3) << 10 | tid >> 22;
}

static inline u32 hfi1tid_kdeth_to_entry(u16 kdeth_tid)
{
	return (kdeth_tid & 0x3ff) * 2 + (kdeth_tid >> 11 & 1);
}

static inline bool hfi1tid_has_arrived(const struct hfi1tid_grant *grant,
				       u32 packet)
{
	return grant->map[packet / 8] & BIT(packet % 8);
}

/* grant.c */
int hfi1tid_grant_send(struct hfi1tid_tx *tx, const struct hfi1tid_grant *grant,
		       struct hfi1tid_header hdr);
bool hfi1tid_grant_parse(struct hfi1tid_qp *qp, struct hfi1tid_grant *grant,
			 const struct hfi1tid_burst *burst, u32 length);

/* sink.c */
struct hfi1tid_sink_segment {
	struct hfi1tid_grant grant;
	struct hfi1tid_tid_claim claim;
	bool grant_due;
	bool reported;
};

struct hfi1tid_sink {
	struct hfi1tid_tid_client client;
	struct hfi1tid_feedback heard;
	u32 access;
	u32 head;
	u32 tail;
	u32 term_tail; /* @tail when the lease's term began */
	u32 lapsed_terms;
	struct hfi1tid_sink_segment *segments;
};

/* See lease.c. */
static inline bool hfi1tid_sink_lapsed(const struct hfi1tid_sink *sink)
{
	return sink->head != sink->tail && !sink->client.has_flow;
}

static inline struct hfi1tid_sink_segment *
hfi1tid_sink_at(struct hfi1tid_sink *sink, u32 index)
{
	return &sink->segments[index % HFI1TID_OPEN_SEGMENTS];
}

/* A request's buffer at the sink, and the segment of it that is wanted. */
struct hfi1tid_extent {
	const struct hfi1tid_sge *ranges;
	u32 total;
	u32 offset;
};

struct hfi1tid_sink_segment *hfi1tid_sink_map(struct hfi1tid_sink *sink,
					      u32 limit, u32 psn,
					      struct hfi1tid_extent extent);
struct hfi1tid_sink_segment *hfi1tid_sink_find(struct hfi1tid_sink *sink,
					       u32 psn);
struct hfi1tid_sink_segment *hfi1tid_sink_grant_due(struct hfi1tid_sink *sink);
int hfi1tid_sink_receive(struct hfi1tid_sink *sink, struct hfi1tid_burst *burst,
			 enum hfi1tid_cause *cause);
bool hfi1tid_sink_send_grant(struct hfi1tid_tx *tx, struct hfi1tid_sink *sink,
			     struct hfi1tid_sink_segment *segment,
			     struct hfi1tid_header hdr);
void hfi1tid_sink_resync(struct hfi1tid_sink *sink,
			 const struct hfi1tid_tid_header *resync);
const struct hfi1tid_grant *hfi1tid_sink_retire(struct hfi1tid_sink *sink);
void hfi1tid_sink_clear(struct hfi1tid_sink *sink);
void hfi1tid_sink_clear_unused(struct hfi1tid_sink *sink);

/* source.c */
struct hfi1tid_source_segment {
	struct hfi1tid_grant grant;
	const struct hfi1tid_sge *ranges;
	u32 offset; /* of the segment within @ranges */
	struct hfi1tid_sge remote; /* what @ranges points to, for a READ */
	u16 next; /* the packet to send; grant.packets when there is none */
	bool repeated;
	u32 end_serial; /* 1 + that of the packet sent last */
};

/*
 * Every packet that a source sends, for the first time or again, has the next
 * serial. The sink's feedback thus tells what is in flight and what was lost.
 * A packet also names the newest segment begun: up to that, a gap is a loss.
 * And it echoes the newest feedback, so the sink knows which reports are in.
 */
struct hfi1tid_source {
	u32 serial;
	u32 begun; /* 1 + that segment's index */
	u32 begun_psn;
	struct hfi1tid_feedback heard;
	struct hfi1tid_window window;
	/* Of the packets heard of since @round_start, how many were lost. */
	u32 round_start;
	int round_lost;
	/* The window before it was halved, and the net loss that speaks for that. */
	struct hfi1tid_window undo;
	int evidence;
	bool overdraft; /* one packet may exceed the window */
	u8 op;
	u32 access;
	u32 head;
	u32 tail;
	struct hfi1tid_source_segment *segments;
};

static inline struct hfi1tid_source_segment *
hfi1tid_source_at(struct hfi1tid_source *source, u32 index)
{
	return &source->segments[index % HFI1TID_OPEN_SEGMENTS];
}

struct hfi1tid_source_segment *
hfi1tid_source_add(struct hfi1tid_qp *qp, struct hfi1tid_source *source,
		   const struct hfi1tid_grant *grant);
void hfi1tid_source_init(struct hfi1tid_source *source, u8 op, u32 access);
bool hfi1tid_source_regrant(struct hfi1tid_qp *qp,
			    struct hfi1tid_source *source,
			    const struct hfi1tid_burst *burst);
struct hfi1tid_source_segment *
hfi1tid_source_pending(struct hfi1tid_source *source);
int hfi1tid_source_send(struct hfi1tid_tx *tx, struct hfi1tid_source *source,
			struct hfi1tid_source_segment *segment,
			enum hfi1tid_cause *cause);

#endif
