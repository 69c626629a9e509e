/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The verbs objects. Each joins the RDMA core's object to the engine's. */
#ifndef HFI1TID_VERBS_H
#define HFI1TID_VERBS_H

#include <linux/hrtimer.h>
#include <rdma/uverbs_ioctl.h>

#include "engine/qp.h"
#include "kernel/module.h"

/* The engine has its own copies of the constants of verbs. */
#define HFI1TID_SAME(ours, theirs) static_assert((u32)(ours) == (u32)(theirs))

struct hfi1tid_ib_context {
	struct ib_ucontext ibcontext;
	/* Keeps a ring from being withdrawn while mmap() takes its pages. */
	struct mutex rings_lock;
};

/* A ring, as offered to mmap(). */
struct hfi1tid_ib_ring {
	struct rdma_user_mmap_entry entry;
	void *memory;
};

struct hfi1tid_ib_pd {
	struct ib_pd ibpd;
	struct hfi1tid_pd engine;
};

struct hfi1tid_ib_cq {
	struct ib_cq ibcq;
	struct hfi1tid_cq engine;
	struct hfi1tid_ib_ring ring;
};

struct hfi1tid_ib_qp {
	struct ib_qp ibqp;
	struct hfi1tid_qp engine;
	struct hfi1tid_ib_ring rings;
	struct hfi1tid_udp_flow flow;
	struct work_struct work;
	struct hrtimer timer;
	/* The core keeps destruction apart from all else, but not this. */
	struct mutex modify_lock;
};

static inline struct hfi1tid_ib_pd *to_hpd(struct ib_pd *ibpd)
{
	return container_of(ibpd, struct hfi1tid_ib_pd, ibpd);
}

static inline struct hfi1tid_ib_cq *to_hcq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct hfi1tid_ib_cq, ibcq);
}

static inline struct hfi1tid_ib_qp *to_hqp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct hfi1tid_ib_qp, ibqp);
}

static inline struct hfi1tid_ib_qp *hqp_of(struct hfi1tid_qp *engine)
{
	return container_of(engine, struct hfi1tid_ib_qp, engine);
}

/* context.c */
int hfi1tid_read_cmd(struct ib_udata *udata, void *cmd, size_t size);
int hfi1tid_write_resp(struct ib_udata *udata, void *resp, size_t size);
int hfi1tid_ring_offer(struct hfi1tid_ib_ring *ring, struct ib_udata *udata,
		       void *memory, size_t size,
		       struct hfi1tid_mapping *mapping);
void hfi1tid_ring_withdraw(struct hfi1tid_ib_ring *ring);

/* Each file's share of the device's operations. */
extern const struct ib_device_ops hfi1tid_context_ops;
extern const struct ib_device_ops hfi1tid_cq_ops;
extern const struct ib_device_ops hfi1tid_qp_ops;
extern const struct ib_device_ops hfi1tid_mr_ops;

#endif
