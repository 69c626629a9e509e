/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* All that the simulator knows of the engine beyond what a host may know. */
#ifndef SIM_INTERNALS_H
#define SIM_INTERNALS_H

#include "host.h"

/* These give a new device the TID pools, then the generations, of its options. */
void tid_pools_shrink(struct hfi1tid_dev_config *config,
		      const struct device_options *options);
void tid_pools_configure(struct device *device);
void require_tid_pools_full(struct device *device);
void require_nothing_in_flight(struct device *device);
void require_no_objects(struct device *device);

bool parse_packet(const struct packet *packet, struct hfi1tid_burst *parsed);
/* The text lasts until the next call. */
const char *describe_packet(const struct packet *packet);
/* @len includes the ICRC's own four bytes. */
u32 compute_icrc(const struct hfi1tid_endpoints *ends, u16 ip_id,
		 const u8 *bytes, u32 len);
struct hfi1tid_datagram datagram_of(const struct packet *packet,
				    bool ip_id_known);

#endif
