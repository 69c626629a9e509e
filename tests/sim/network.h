/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What happens to packets between one device and another. */
#ifndef SIM_NETWORK_H
#define SIM_NETWORK_H

#include "engine/congestion.h"
#include "sim.h"

struct device;

struct packet {
	struct event arrival;
	struct list_head list; /* in the receiver's socket */
	struct device *from;
	struct device *to;
	struct hfi1tid_endpoints ends;
	u16 ip_id;
	u8 ecn;
	u32 len;
	u8 bytes[];
};

/* Rates are one packet in so many, and 0 is never. */
struct weather {
	u32 latency_ns;
	u32 drop;
	u32 drop_burst; /* the most packets that one drop takes along */
	u32 duplicate;
	u32 delay; /* which reorders */
	u32 max_delay_ns;
	u32 corrupt;
	u32 mark;
	/*
	 * Unless this is 0, storms and calms of this length take turns, so that
	 * bad luck alone cannot use up a QP's retries.
	 */
	u64 spell_ns;
	u64 outage_start;
	u64 outage_end;
};

/* The last hop to a device, with a drop-tail queue. */
struct bottleneck {
	u32 bytes_per_us; /* 0 if there is none */
	u32 queue_bytes;
	u32 mark_bytes; /* 0 for no ECN */

	u64 busy_until;
	u64 drops;
};

/*
 * Sees each packet as it is sent, and returns false to drop it. To hold,
 * duplicate or replay one, it keeps a packet_clone() for network_inject().
 */
typedef bool packet_filter(const struct packet *packet,
			   const struct hfi1tid_burst *parsed, void *context);

extern struct weather weather;

void network_reset(void);
void network_set_filter(packet_filter *filter, void *context);

/* Both take the packet over. An injected one escapes filter and weather. */
void network_send(struct packet *packet);
void network_inject(struct packet *packet, u64 delay_ns);

/* Packets are freed with free(). */
struct packet *packet_create(const struct packet *header, const u8 *bytes);

static inline struct packet *packet_clone(const struct packet *packet)
{
	return packet_create(packet, packet->bytes);
}

#endif
