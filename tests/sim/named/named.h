/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Tests of one situation each. The model checks them as it does a random
 * scenario, so a test need only bring its situation about and show that it did.
 */
#ifndef SIM_NAMED_H
#define SIM_NAMED_H

#include "../internals.h"
#include "../program.h"

#define SEGMENT (256 * KIB)
#define PACKET (4 * KIB)
#define SEGMENT_PACKETS (SEGMENT / PACKET)
/* A TID data packet of 1 KiB, with all its headers and framing. */
#define WIRE_BYTES_PER_KIB 1142
#define ALL (~0U)

#define counted(end, name) ((end)->device->counter[HFI1TID_CNT_##name])
#define post(end, op, ...) \
	submit(end, &(struct work){ HFI1TID_OP_##op, __VA_ARGS__ })

extern const struct named_test isolation_tests[];
extern const struct device_options tid_device;

/* Both ends have agreed on TID RDMA, and their windows are wide open. */
struct endpoint *connect_warm(struct device *from, struct device *to,
			      struct connection_options options);
struct endpoint *connect_tid_pair(void);

/* Watches the packets of one kind: after @skip, it drops @drop. */
struct trap {
	enum hfi1tid_burst_op op;
	u32 skip;
	u32 drop;
	const struct endpoint *to; /* NULL for any */
	struct trap *also;

	u32 seen;
	struct packet
		*caught; /* a copy of the one after @skip, until the run ends */
	struct hfi1tid_burst first, last;
};

void set_trap(struct trap *trap);
void replay(const struct packet *packet);
/* Gives a packet that has been changed its ICRC. */
void seal(struct packet *packet);
/* Runs until the end has had @count send completions in all. */
void run_until_done(const struct endpoint *end, u32 count);

#endif
