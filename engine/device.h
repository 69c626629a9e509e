/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The device and its protection domains.
 *
 * A host embeds each engine object, zeroed, in one of its own. It serializes
 * the verbs that modify or destroy an object, and destroys none that another
 * still refers to.
 */
#ifndef HFI1TID_DEVICE_H
#define HFI1TID_DEVICE_H

#include "engine/table.h"
#include "kernel-abi/hfi1tid-abi.h"

#define HFI1TID_UDP_PORT 4791
#define HFI1TID_DEFAULT_PKEY 0xffff
#define HFI1TID_DEFAULT_TID_THRESHOLD (256 * 1024)
/* Peers whose addresses hash alike share one. */
#define HFI1TID_FLIGHTS 64

/* What the port reports, in the codes of verbs: 4X EDR, or 100 Gb/s. */
#define HFI1TID_PORT_WIDTH 2
#define HFI1TID_PORT_SPEED 32

struct hfi1tid_dev_config {
	/* Every QP number is @qpn_fixed with random bits in @qpn_random. */
	u32 qpn_fixed;
	u32 qpn_random;
	/* Payload bytes that the UDP socket can queue without a drop. */
	u32 rx_capacity;
	/* The shortest READ or WRITE to go by TID RDMA; 0 turns it off. */
	u32 tid_threshold;
	/* Of the RcvArray's groups and of its flows, how many to leave unused: at most all but two and all but one. */
	u32 withheld_groups;
	u32 withheld_flows;
};

/* What the QPs of one peer have under way; see rc/flight.c. */
struct hfi1tid_flight {
	struct hfi1tid_lock lock; /* nests inside a QP's */
	u64 bytes;
	u32 timeouts; /* each lets through all who wait at the time */
	bool contended;
	struct list_head waiters;
};

struct hfi1tid_dev {
	struct hfi1tid_dev_config config;
	struct hfi1tid_table qps;
	struct hfi1tid_table mrs;
	struct hfi1tid_rcvarray *rcvarray;
	struct hfi1tid_congestion_ring *congestion;
	struct hfi1tid_flight flights[HFI1TID_FLIGHTS];
	struct hfi1tid_lock mcast_lock;
	struct list_head mcast_groups;
	u32 num_mcast_groups;
	u32 path_epoch;
	atomic_t num_pds;
	atomic_t num_cqs;
	atomic_t num_srqs;
	atomic_t connections; /* ever made */
};

struct hfi1tid_pd {
	struct hfi1tid_dev *dev;
	u32 process; /* whose quota its MRs draw on; the host's to set */
};

int hfi1tid_dev_init(struct hfi1tid_dev *dev,
		     const struct hfi1tid_dev_config *config);
void hfi1tid_dev_cleanup(struct hfi1tid_dev *dev);

/* The port's addresses or MTU have changed, so datagrams are steered afresh. */
static inline void hfi1tid_dev_port_changed(struct hfi1tid_dev *dev)
{
	WRITE_ONCE(dev->path_epoch, READ_ONCE(dev->path_epoch) + 1);
}

int hfi1tid_pd_create(struct hfi1tid_pd *pd, struct hfi1tid_dev *dev);
void hfi1tid_pd_destroy(struct hfi1tid_pd *pd);

/* MTUs are in the code of verbs, 1 to 5, unless they are called bytes. */
#define HFI1TID_MTU_256 1
#define HFI1TID_MTU_4096 5

static inline u32 hfi1tid_mtu_bytes(u32 mtu)
{
	return 128U << mtu;
}

u32 hfi1tid_port_mtu(u32 netdev_mtu_bytes);

static inline bool hfi1tid_take_one(atomic_t *count, int limit)
{
	if (atomic_inc_return(count) <= limit)
		return true;

	atomic_dec_return(count);
	return false;
}

#endif
