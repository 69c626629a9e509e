/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The verbs objects. Each joins the RDMA core's object to the engine's. The
 * udata of a verb is NULL if its caller is in the kernel.
 */
#ifndef HFI1TID_VERBS_H
#define HFI1TID_VERBS_H

#include <linux/hrtimer.h>
#include <rdma/uverbs_ioctl.h>

#include "engine/qp.h"
#include "kernel/module.h"

/* The engine has its own copies of the constants of verbs. */
#define HFI1TID_SAME(ours, theirs) static_assert((u32)(ours) == (u32)(theirs))

#define HFI1TID_MAX_FAST_REG_PAGES 4096

struct hfi1tid_ib_context {
	struct ib_ucontext ibcontext;
	/* Keeps a ring from being withdrawn while mmap() takes its pages. */
	struct mutex rings_lock;
};

/* A ring, as offered to mmap(). */
struct hfi1tid_ib_ring {
	struct rdma_user_mmap_entry entry;
	void *memory; /* NULL unless on offer */
};

/* A kernel user's end of a work queue. */
struct hfi1tid_ib_wq {
	struct hfi1tid_queue *queue;
	u32 max_sge;

	spinlock_t lock;
	u32 head;
	u32 tail; /* moved by polling, under the CQ's poll_lock */
};

/* What a kernel user's posts have shown of it; under its send queue's lock. */
struct hfi1tid_ib_pipeline {
	u32 received; /* messages, as of the last post */
	u32 posts; /* since that changed */
	u32 turns;
	u32 deferrals; /* posts that are still to go to the worker */
};

struct hfi1tid_ib_pd {
	struct ib_pd ibpd;
	struct hfi1tid_pd engine;
};

struct hfi1tid_ib_ah {
	struct ib_ah ibah;
	struct hfi1tid_route route;
};

struct hfi1tid_ib_mr {
	struct ib_mr ibmr;
	struct hfi1tid_mr engine;
	struct ib_umem *umem; /* of a program's region that is not empty */
	/*
	 * Each page's address, plus how many of the next pages adjoin it. A DMA
	 * MR has none: an offset into it is a kernel address.
	 */
	unsigned long *pages;
	u32 page_shift;
	u32 page_offset; /* of the first byte */
	u32 num_pages; /* these two for fast registration */
	u32 max_pages;
};

struct hfi1tid_ib_cq {
	struct ib_cq ibcq;
	struct hfi1tid_cq engine;
	spinlock_t handler_lock;

	/* A program's. Both rings are on offer during a resize. */
	struct mutex resize_lock;
	struct hfi1tid_ib_ring rings[2];

	/* A kernel user's. */
	spinlock_t poll_lock;
	u32 consumer;
};

struct hfi1tid_ib_srq {
	struct ib_srq ibsrq;
	struct hfi1tid_srq engine;
	struct hfi1tid_ib_ring ring;
	struct hfi1tid_ib_wq wq;
};

struct hfi1tid_ib_qp {
	struct ib_qp ibqp;
	struct hfi1tid_qp engine;
	struct hfi1tid_udp_flow flow;
	struct work_struct work;
	struct hrtimer timer;
	int doorbell_cpu;
	struct mem_cgroup *memcg; /* of the program that created it */
	/* The core keeps destruction apart from all else, but not this. */
	struct mutex modify_lock;

	bool in_kernel;
	struct hfi1tid_ib_ring rings;
	struct hfi1tid_ib_wq sq;
	struct hfi1tid_ib_wq rq;
	struct hfi1tid_ib_pipeline pipeline;
};

static inline struct hfi1tid_ib_pd *to_hpd(struct ib_pd *ibpd)
{
	return container_of(ibpd, struct hfi1tid_ib_pd, ibpd);
}

static inline struct hfi1tid_ib_ah *to_hah(struct ib_ah *ibah)
{
	return container_of(ibah, struct hfi1tid_ib_ah, ibah);
}

static inline struct hfi1tid_ib_mr *to_hmr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct hfi1tid_ib_mr, ibmr);
}

static inline struct hfi1tid_ib_cq *to_hcq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct hfi1tid_ib_cq, ibcq);
}

static inline struct hfi1tid_ib_srq *to_hsrq(struct ib_srq *ibsrq)
{
	return container_of(ibsrq, struct hfi1tid_ib_srq, ibsrq);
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
int hfi1tid_ring_offer(struct hfi1tid_ib_ring *ring, void *memory,
		       struct ib_udata *udata, struct hfi1tid_mapping *resp,
		       size_t resp_size);
void hfi1tid_ring_withdraw(struct hfi1tid_ib_ring *ring);

/* ah.c */
void hfi1tid_import_route(struct hfi1tid_route *route,
			  const struct rdma_ah_attr *attr);
void hfi1tid_export_route(struct rdma_ah_attr *attr,
			  const struct hfi1tid_route *route);

/* post.c */
void hfi1tid_ring_doorbell(struct hfi1tid_qp *qp);
void hfi1tid_wq_init(struct hfi1tid_ib_wq *wq, struct hfi1tid_queue *queue,
		     u32 max_sge);

/* poll.c */
void hfi1tid_forget_work(struct hfi1tid_ib_qp *hqp);

/* Each file's share of the device's operations. */
extern const struct ib_device_ops hfi1tid_ah_ops;
extern const struct ib_device_ops hfi1tid_context_ops;
extern const struct ib_device_ops hfi1tid_cq_ops;
extern const struct ib_device_ops hfi1tid_mcast_ops;
extern const struct ib_device_ops hfi1tid_mr_ops;
extern const struct ib_device_ops hfi1tid_mw_ops;
extern const struct ib_device_ops hfi1tid_poll_ops;
extern const struct ib_device_ops hfi1tid_post_ops;
extern const struct ib_device_ops hfi1tid_qp_ops;
extern const struct ib_device_ops hfi1tid_restrack_ops;
extern const struct ib_device_ops hfi1tid_srq_ops;
extern const struct uapi_definition hfi1tid_methods[];

#endif
