/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How bursts leave a QP and reach one. */
#ifndef HFI1TID_LINK_H
#define HFI1TID_LINK_H

#include "engine/qp.h"

#define HFI1TID_MAX_BATCH_PACKETS 64
/* What one IP datagram can carry behind IPv6 and UDP headers. */
#define HFI1TID_MAX_BATCH_BYTES (0xffff - 48)

/*
 * UDP payloads back to back, to be cut at @packet_size; the last may be
 * shorter. The ICRC of packet n is for an IPv4 ID of n, with DF set.
 */
struct hfi1tid_batch {
	u8 *data; /* the host's; NULL while the batch is not open */
	u32 room; /* the host's */
	u32 len;
	u32 packet_size;
	u32 packets;
	u8 traffic_class; /* the route's, with the ECN bits to send */
};

/* What a burst costs a run's budget besides its payload. */
#define HFI1TID_BURST_COST 512

/* Whether a run may add to its QP's flight; see rc/flight.c. */
enum hfi1tid_turn {
	HFI1TID_TURN_UNASKED,
	HFI1TID_TURN_TAKEN,
	HFI1TID_TURN_AWAITED,
};

/* One run of one QP. */
struct hfi1tid_tx {
	struct hfi1tid_qp *qp;
	u32 loop_qpn;
	struct hfi1tid_qp
		*loop_peer; /* locked too; NULL if that QP is not to be had */
	struct hfi1tid_batch batch;
	int budget;
	u32 bytes; /* not yet counted */
	u8 turn;
	bool blocked; /* the host will schedule the QP */
	bool wants_other_peer; /* for its next datagram */
};

/* What like packets share: the CRC's register as it comes to their BTH. */
struct hfi1tid_icrc_prefix {
	struct hfi1tid_endpoints ends;
	u8 masked_byte;
	u32 id_flags;
	u32 len; /* 0 while @crc is unknown */
	u32 crc;
};

/*
 * A series of arrivals, during which a QP stays locked from one to the next
 * and runs only once. The host zeroes it, sets the first two fields, and ends
 * it with hfi1tid_receive_end().
 */
struct hfi1tid_rx {
	struct hfi1tid_dev *dev;
	int budget; /* for each run; what is left over is scheduled */

	struct hfi1tid_qp *qp;
	u32 packets;
	u32 udp_bytes;
	u32 shared_bytes;
	struct hfi1tid_icrc_prefix prefix;
	/* For recovering the IPv4 ID from packets of one length. */
	u32 unwind_len;
	u32 unwind_factor;
};

/* What a host knows of a datagram besides its payload. */
struct hfi1tid_datagram {
	struct hfi1tid_endpoints ends;
	u32 flow_label;
	u8 traffic_class; /* with the ECN bits as they arrived */
	u8 hop_limit;
	bool ip_id_known;
	/* The IPv4 ID, then the flags and fragment offset. */
	u32 ip_id_flags;
};

void hfi1tid_receive_udp(struct hfi1tid_rx *rx,
			 const struct hfi1tid_datagram *datagram,
			 const u8 *packet, u32 len);
void hfi1tid_receive_shared(struct hfi1tid_rx *rx, u32 src_qp,
			    struct hfi1tid_burst *burst);
void hfi1tid_receive_end(struct hfi1tid_rx *rx);

static inline bool hfi1tid_is_ipv4(const u8 *gid)
{
	static const u8 prefix[12] = { [10] = 0xff, [11] = 0xff };

	return !memcmp(gid, prefix, sizeof(prefix));
}

static inline bool hfi1tid_is_multicast(const u8 *gid)
{
	return hfi1tid_is_ipv4(gid) ? (gid[12] & 0xf0) == 0xe0 : gid[0] == 0xff;
}

/* Within the engine. */
int hfi1tid_send(struct hfi1tid_tx *tx, struct hfi1tid_burst *burst);
void hfi1tid_flush(struct hfi1tid_tx *tx);
bool hfi1tid_run_and_unlock(struct hfi1tid_qp *qp, int budget);

#endif
