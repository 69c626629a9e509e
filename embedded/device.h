/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One process's share of the embedded device. It exists while the process has
 * a context or a CM channel open.
 *
 * Lock order: the control lock, the receive lock, a QP's, the multicast
 * lock, a sender's or batch buffer's, the work lock.
 */
#ifndef HFI1TID_EMBEDDED_DEVICE_H
#define HFI1TID_EMBEDDED_DEVICE_H

#include "cm/cm.h"
#include "engine/link.h"
#include "multicast.h"
#include "peers.h"
#include "port.h"
#include "progress.h"
#include "shm.h"
#include "tap.h"
#include "trace.h"
#include "udp.h"

struct device {
	/* These two first, since they are aligned to cache lines. */
	struct udp udp;
	struct hfi1tid_stats_row own_stats;
	struct hfi1tid_dev engine;
	struct hfi1tid_stats_row *stats;
	struct hfi1tid_stats_row *stats_file;
	unsigned int users;
	struct tap tap;

	struct port port;
	struct progress progress;
	struct peers peers;
	struct shm shm;
	struct multicast multicast;
	struct cm cm;
	struct trace trace;
	/* What our row of @stats_file had from the slot's earlier holders. */
	__u64 inherited_counts[HFI1TID_NUM_COUNTERS];
};

/* The links of a QP into the device's lists. */
struct device_qp {
	struct hfi1tid_qp engine;
	struct list_head runnable; /* under the work lock */
	struct timer timer; /* under the work lock */
	struct list_head blocked; /* under its sender's lock */
	struct shm_sender *sender; /* locked, from a run's first burst on */
};

/* NULL in a forked child, whose inherited objects point to another. */
extern struct device *running_device;

static inline struct device *to_device(struct hfi1tid_dev *engine)
{
	return container_of(engine, struct device, engine);
}

static inline struct device_qp *to_device_qp(struct hfi1tid_qp *engine)
{
	return container_of(engine, struct device_qp, engine);
}

/* Under the control lock. */
int device_get(struct device **dev);
void device_put(struct device *dev);
void device_before_fork(void);
void device_after_fork(bool in_child);
/* When the engine has gained or lost a multicast group. */
int device_join(struct device *dev, const u8 *gid);
void device_leave(struct device *dev, const u8 *gid);

/* report.c */
int report_create(struct device *dev);

/* exit.c */
void exit_wait_for_threads(void);
void exit_forget_threads(void);

/* Says what is wrong with the user's set-up, and returns @err. */
int complain(int err, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
