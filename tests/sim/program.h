/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The programs: they connect QPs, post WQEs, poll CQEs and watch memory. */
#ifndef SIM_PROGRAM_H
#define SIM_PROGRAM_H

#include "host.h"
#include "model.h"

#define MAX_INLINE 200

/* Zero stands for the default. */
struct connection_options {
	u32 mtu; /* in the code of verbs */
	u32 timeout;
	u32 rnr_retries; /* plus one; by default there is no limit */
	u32 min_rnr_timer;
	u32 max_rd_atomic;
	u32 queue_depth; /* a power of two */
	u32 window_size;
	u32 memory_size; /* the window, and every buffer ever posted */
	bool psns_near_wrap;
};

/* A request to be made. Its buffers are fresh, with guard bytes around. */
struct work {
	u8 opcode;
	u8 flags; /* besides HFI1TID_WQE_SIGNALED */
	bool unsignaled;
	enum bad_key bad_key;
	u32 length;
	u32 offset; /* in the peer's window */
	u32 sges;
	u32 recv_sges;
	u64 delay_ns;
	u64 recv_delay_ns;
};

/* The window is for the peer's RDMA; the other MR is for WQEs. */
enum mr_use {
	MR_WINDOW,
	MR_LOCAL,
	NUM_MRS,
};

/* A QP with a CQ and memory of its own. */
struct endpoint {
	struct model model;
	struct endpoint *peer;
	struct device *device;
	struct connection_options options;
	struct hfi1tid_pd pd;
	struct hfi1tid_cq cq;
	struct host_qp *qp; /* NULL once destroyed */
	struct hfi1tid_mr *mr[NUM_MRS]; /* NULL once deregistered */
	u32 key[NUM_MRS];
	u64 iova;

	struct event poster;
	u32 next_recv; /* an index into the peer's requests */
	u32 recvs_open;
	u64 last_completion_time;
};

/* Returns the end on @from. One device at both ends makes a loop link. */
struct endpoint *connect_devices(struct device *from, struct device *to,
				 const struct connection_options *options);
void submit(struct endpoint *end, const struct work *work);

/* Faults, each of which excuses the failures that it can cause. */
void deregister(struct endpoint *end, enum mr_use use);
void force_error(struct endpoint *end);
void destroy_qp(struct endpoint *end);

/* Checks that all work ended as it should, and removes every endpoint. */
void programs_finish(void);

/* For the host. */
void program_sees_write(const void *dest, const void *data, u32 len);
void program_cq_notify(struct hfi1tid_cq *cq);
void program_qp_event(struct endpoint *end, enum hfi1tid_event event);

/* queues.c, for program.c. */
void post_due_work(struct event *poster);
void poll_cq(struct endpoint *end);

#endif
