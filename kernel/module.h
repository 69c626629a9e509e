/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The module's device, and the parts of the module that serve all devices. */
#ifndef HFI1TID_MODULE_H
#define HFI1TID_MODULE_H

#include <rdma/ib_verbs.h>

#include "engine/device.h"
#include "kernel/udp.h"

#define HFI1TID_RDMA_DRIVER ((enum rdma_driver_id)HFI1TID_DRIVER_ID)
#define HFI1TID_PORT 1

struct hfi1tid_counters {
	u64 value[HFI1TID_NUM_COUNTERS];
};

struct hfi1tid_ib_dev {
	struct ib_device ibdev;
	struct hfi1tid_dev engine;
	struct hfi1tid_udp udp;
	struct hfi1tid_counters __percpu *counters;
	atomic_t num_ahs;
	struct ib_event_handler gid_watch;
	/* The core lets go of it while the port can still be queried. */
	struct net_device *netdev;
	netdevice_tracker netdev_hold;

	/* Under the RTNL. */
	bool port_active; /* as last announced */
	bool lost_ipv4;
	bool lost_ipv6;
};

static inline struct hfi1tid_ib_dev *to_hdev(struct ib_device *ibdev)
{
	return container_of(ibdev, struct hfi1tid_ib_dev, ibdev);
}

static inline struct hfi1tid_ib_dev *hdev_of(struct hfi1tid_dev *engine)
{
	return container_of(engine, struct hfi1tid_ib_dev, engine);
}

/* main.c */
extern struct workqueue_struct *hfi1tid_run_wq;
extern struct workqueue_struct *hfi1tid_rx_wq;

/* device.c */
int hfi1tid_device_add(const char *name, struct net_device *netdev,
		       struct net *net);

/* netdev.c */
int hfi1tid_netdev_init(void);
void hfi1tid_netdev_exit(void);
bool hfi1tid_netdev_active(const struct net_device *netdev);
void hfi1tid_net_enter(struct net *net);
void hfi1tid_net_leave(struct net *net);

/* mcast.c */
void hfi1tid_mcast_follow_netdev(struct hfi1tid_ib_dev *hdev);

/* counters.c */
struct rdma_hw_stats *hfi1tid_alloc_port_stats(struct ib_device *ibdev,
					       u32 port);
int hfi1tid_get_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats,
		      u32 port, int index);

/* crc.c */
void hfi1tid_crc_init(void);
void hfi1tid_crc_exit(void);

#endif
