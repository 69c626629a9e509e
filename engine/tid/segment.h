/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Segments, as their two ends see them. The sink maps a segment and grants it;
 * the source sends it. READ and WRITE differ only in which end is which.
 *
 * A grant is also the means of recovery: repeated, it says which packets have
 * arrived, and the source sends the others again.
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

/* All that a grant says. */
struct hfi1tid_grant {
	u32 psn;
	u32 flow_psn;
	u32 flow_qp;
	u32 length;
	u32 rest; /* of the request, after this segment */
	u16 packets;
	u16 arrived;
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
	u16 reported; /* 1 + what had arrived at the last repeated grant */
	bool stalled; /* nothing more can be placed until it is the oldest */
	bool grant_due;
};

struct hfi1tid_sink {
	struct hfi1tid_tid_client client;
	u32 access;
	u32 head;
	u32 tail;
	struct hfi1tid_sink_segment segments[HFI1TID_OPEN_SEGMENTS];
};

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
const struct hfi1tid_grant *hfi1tid_sink_retire(struct hfi1tid_sink *sink);
void hfi1tid_sink_clear(struct hfi1tid_sink *sink);

/* source.c */
struct hfi1tid_source_segment {
	struct hfi1tid_grant grant;
	const struct hfi1tid_sge *ranges;
	u32 offset; /* of the segment within @ranges */
	struct hfi1tid_sge remote; /* what @ranges points to, for a READ */
	u16 next; /* the packet to send; grant.packets when there is none */
	bool repeated;
};

struct hfi1tid_source {
	u8 op;
	u32 access;
	u32 head;
	u32 tail;
	struct hfi1tid_source_segment segments[HFI1TID_OPEN_SEGMENTS];
};

static inline struct hfi1tid_source_segment *
hfi1tid_source_at(struct hfi1tid_source *source, u32 index)
{
	return &source->segments[index % HFI1TID_OPEN_SEGMENTS];
}

struct hfi1tid_source_segment *
hfi1tid_source_add(struct hfi1tid_source *source,
		   const struct hfi1tid_grant *grant);
bool hfi1tid_source_regrant(struct hfi1tid_qp *qp,
			    struct hfi1tid_source *source,
			    const struct hfi1tid_burst *burst);
struct hfi1tid_source_segment *
hfi1tid_source_pending(struct hfi1tid_source *source);
int hfi1tid_source_send(struct hfi1tid_tx *tx,
			const struct hfi1tid_source *source,
			struct hfi1tid_source_segment *segment,
			enum hfi1tid_cause *cause);

#endif
