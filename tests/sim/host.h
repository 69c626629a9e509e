/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The engine's third host: devices on the simulated network. */
#ifndef SIM_HOST_H
#define SIM_HOST_H

#include "network.h"

#define MAX_DEVICES 1024

/* Zero stands for the default, which is the full size. */
struct device_options {
	u32 rx_capacity;
	u32 tid_threshold; /* but here for no TID RDMA */
	u32 tid_entries; /* whole groups, and one for each SGE at least */
	u32 tid_flows;
	bool generations_near_wrap;
};

struct device {
	struct hfi1tid_dev engine;
	struct device_options options;
	u32 index;
	u8 address[16];
	struct bottleneck bottleneck;
	struct list_head socket;
	struct event reader;
	u64 counter[HFI1TID_NUM_COUNTERS];
	u64 explanations;
};

struct host_qp {
	struct hfi1tid_qp engine;
	struct endpoint *owner;
	struct device *dest;
	struct event worker;
	struct event timer;
};

/* How the host uses the freedom that engine/host.h leaves it. */
struct temper {
	bool ipv6;
	bool ip_id_known;
	u32 refuse_batch; /* these two are one call in so many */
	u32 cut_mapping;
	u32 min_batch_room;
	u32 min_budget;
	u32 max_series; /* of packets received together */
	u32 max_lag_ns; /* before scheduled work is done */
};

extern struct temper temper;

/* Removes all devices, which must be unused, and restores the temper. */
void host_reset(void);
void require_devices_idle(void);
struct device *device_create(const struct device_options *options);
void device_receive(struct packet *packet);

/* Returns NULL if the engine is out of memory. */
struct host_qp *host_qp_create(const struct hfi1tid_qp_init *init,
			       struct endpoint *owner);
void host_qp_destroy(struct host_qp *qp);
void host_qp_doorbell(struct host_qp *qp);

#endif
