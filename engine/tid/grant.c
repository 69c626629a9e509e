// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The payload of a WRITE RESP or READ REQ: the TID list, the bytes left of the
 * request, the feedback, the number of packets that have arrived and, if any,
 * their map.
 */
#include "engine/tid/tid.h"

#define TRAILER_LEN 16
#define MAP_LEN ALIGN(HFI1TID_SEGMENT_PACKETS / 8, 4)

/* @hdr has the opcode and the fields particular to it. */
int hfi1tid_grant_send(struct hfi1tid_tx *tx, const struct hfi1tid_grant *grant,
		       struct hfi1tid_header hdr)
{
	struct hfi1tid_burst burst = {
		.hdr = hdr,
		.tid = hfi1tid_tid_control_header(tx->qp),
	};
	u8 payload[sizeof(grant->tids) + TRAILER_LEN + MAP_LEN] = {};
	u8 *end = payload;
	u32 i;

	for (i = 0; i < grant->num_tids; i++, end += sizeof(u32))
		put_unaligned_le32(grant->tids[i], end);
	put_unaligned_be32(grant->rest, end);
	put_unaligned_be32(grant->heard.serial, end + 4);
	put_unaligned_be32(grant->heard.received, end + 8);
	put_unaligned_be32(grant->arrived, end + 12);
	end += TRAILER_LEN;
	if (grant->arrived) {
		memcpy(end, grant->map, sizeof(grant->map));
		end += MAP_LEN;
	}

	burst.hdr.psn = grant->psn;
	burst.hdr.len = end - payload;
	burst.tid.flow_psn = grant->flow_psn;
	burst.tid.flow_qp = grant->flow_qp;
	burst.data = hfi1tid_cursor_flat(payload, burst.hdr.len);
	return hfi1tid_send(tx, &burst);
}

/* Fails unless the TIDs cover exactly @length, at most a segment. */
bool hfi1tid_grant_parse(struct hfi1tid_qp *qp, struct hfi1tid_grant *grant,
			 const struct hfi1tid_burst *burst, u32 length)
{
	const u8 *next = burst->data.addr;
	const u8 *end = next + burst->hdr.len;
	u32 left = length;

	if (!length || length > qp->tid->peer.segment_size)
		return false;

	*grant = (struct hfi1tid_grant){
		.psn = burst->hdr.psn,
		.flow_psn = burst->tid.flow_psn,
		.flow_qp = burst->tid.flow_qp,
		.length = length,
	};
	for (; left; next += sizeof(u32)) {
		u32 tid, len;

		if (end - next < 4 || grant->num_tids == HFI1TID_MAX_SGE)
			return false;
		tid = get_unaligned_le32(next);
		len = hfi1tid_tid_length(tid);
		if (!len || len > left)
			return false;
		grant->tids[grant->num_tids++] = tid;
		grant->packets += hfi1tid_qp_packets(qp, len);
		left -= len;
	}

	if (end - next < TRAILER_LEN)
		return false;
	grant->rest = get_unaligned_be32(next);
	grant->heard.serial = get_unaligned_be32(next + 4);
	grant->heard.received = get_unaligned_be32(next + 8);
	grant->arrived =
		min_t(u32, get_unaligned_be32(next + 12), grant->packets);
	next += TRAILER_LEN;
	if (!grant->arrived)
		return true;

	if (end - next < MAP_LEN)
		return false;
	memcpy(grant->map, next, sizeof(grant->map));
	return true;
}
