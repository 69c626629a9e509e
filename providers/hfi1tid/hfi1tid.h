/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HFI1TID_PROVIDER_H
#define HFI1TID_PROVIDER_H

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include <infiniband/driver.h>

#include "kernel-abi/hfi1tid-consumer.h"

/* The rings' layout is plain C, shared with the kernel. */
#define shared_word(word) ((_Atomic(typeof(word)) *)&(word))

/* Logs the reason under VERBS_LOG_LEVEL, and yields @err. */
#define hfi1tid_refuse(ibctx, err, ...) (hfi1tid_log(ibctx, __VA_ARGS__), (err))

typedef void (*hfi1tid_hook)(__u64 cookie);

struct hfi1tid_context {
	struct verbs_context vctx;
	/* All NULL unless the device is in this process. */
	hfi1tid_hook doorbell;
	hfi1tid_hook idle_poll;
	hfi1tid_hook arm;
};

/* Does nothing where the program has promised to use one thread at a time. */
struct hfi1tid_spinlock {
	pthread_spinlock_t spin;
	bool needed;
};

struct hfi1tid_td {
	struct ibv_td ibtd;
	atomic_uint users;
};

/* A parent domain is a second name for a PD, which the device never sees. */
struct hfi1tid_pd {
	struct ibv_pd ibpd;
	struct hfi1tid_pd *base; /* NULL unless this is a parent domain */
	struct hfi1tid_td *td;
	atomic_uint users; /* that the device does not know of */
};

struct hfi1tid_ah {
	struct ibv_ah ibah;
	struct hfi1tid_route route;
};

struct hfi1tid_cq {
	struct verbs_cq vcq;
	struct hfi1tid_create_cq_resp dev;
	struct hfi1tid_cq_ring *ring;
	uint32_t depth;
	hfi1tid_hook idle_poll;
	struct ibv_pd *parent_domain;

	/* A resize takes both; a program may arm between start and end_poll. */
	struct hfi1tid_spinlock arm_lock;
	struct hfi1tid_spinlock lock;
	uint32_t consumer;
	struct hfi1tid_cqe current; /* between start_poll and end_poll */
};

struct hfi1tid_wq {
	struct hfi1tid_queue_ctrl *ctrl;
	uint8_t *wqes;
	uint32_t mask;
	uint32_t stride;
	uint32_t max_wr;
	uint32_t max_sge;

	struct hfi1tid_spinlock lock;
	uint32_t published;
	uint32_t head; /* ahead of @published while WQEs are being built */
	_Atomic(uint32_t) tail; /* moved by polling, under the CQ's lock */
};

struct hfi1tid_srq {
	struct ibv_srq ibsrq;
	struct hfi1tid_mapping mapping;
	struct hfi1tid_wq wq;
};

struct hfi1tid_qp {
	struct verbs_qp vqp;
	struct hfi1tid_create_qp_resp dev;
	struct hfi1tid_qp_ctrl *rings;
	struct hfi1tid_wq sq;
	struct hfi1tid_wq rq;
	uint32_t max_inline;
	uint32_t ops; /* a bit for each opcode that may be posted */

	/* The WQE that ibv_wr_*() is building, or the batch's first error. */
	struct hfi1tid_send_wqe *wqe;
	int wr_error;
};

static inline struct hfi1tid_context *to_context(struct ibv_context *ibctx)
{
	return container_of(ibctx, struct hfi1tid_context, vctx.context);
}

static inline struct hfi1tid_ah *to_ah(struct ibv_ah *ibah)
{
	return container_of(ibah, struct hfi1tid_ah, ibah);
}

static inline struct hfi1tid_srq *to_srq(struct ibv_srq *ibsrq)
{
	return container_of(ibsrq, struct hfi1tid_srq, ibsrq);
}

static inline struct hfi1tid_cq *to_cq(struct ibv_cq *ibcq)
{
	return container_of(ibcq, struct hfi1tid_cq, vcq.cq);
}

static inline struct hfi1tid_qp *to_qp(struct ibv_qp *ibqp)
{
	return container_of(ibqp, struct hfi1tid_qp, vqp.qp);
}

/* For the verbs that return an object. */
static inline void *hfi1tid_fail(int err)
{
	errno = err;
	return NULL;
}

static inline uint64_t hfi1tid_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static inline void hfi1tid_spin_init(struct hfi1tid_spinlock *lock, bool needed)
{
	pthread_spin_init(&lock->spin, PTHREAD_PROCESS_PRIVATE);
	lock->needed = needed;
}

static inline void hfi1tid_spin_lock(struct hfi1tid_spinlock *lock)
{
	if (lock->needed)
		pthread_spin_lock(&lock->spin);
}

static inline void hfi1tid_spin_unlock(struct hfi1tid_spinlock *lock)
{
	if (lock->needed)
		pthread_spin_unlock(&lock->spin);
}

/* refusal.c */
void hfi1tid_log(struct ibv_context *ibctx, const char *format, ...)
	__attribute__((cold, format(printf, 2, 3)));
/* Each of these logs what is wrong, if anything, and returns the errno. */
int hfi1tid_check_range(struct ibv_context *ibctx, const char *field,
			int64_t value, int64_t least, int64_t greatest);
int hfi1tid_check_flags(struct ibv_context *ibctx, const char *field,
			uint64_t value, uint64_t supported);
int hfi1tid_check_route(struct ibv_context *ibctx,
			const struct ibv_ah_attr *attr);
int hfi1tid_creation_failed(struct ibv_context *ibctx, int err,
			    const char *limit_name, uint32_t limit);
int hfi1tid_destruction_failed(struct ibv_context *ibctx, int err,
			       const char *users);

#define check_field(ibctx, attr, field, least, greatest) \
	hfi1tid_check_range(ibctx, #field, (attr)->field, least, greatest)

/* hfi1tid.c */
bool hfi1tid_owns(struct ibv_device *ibdev);
void *hfi1tid_map(struct ibv_context *ibctx,
		  const struct hfi1tid_mapping *mapping);
void hfi1tid_unmap(struct ibv_context *ibctx, void *addr,
		   const struct hfi1tid_mapping *mapping);

/* query.c */
int hfi1tid_query_device(struct ibv_context *ibctx,
			 const struct ibv_query_device_ex_input *input,
			 struct ibv_device_attr_ex *attr, size_t attr_size);
int hfi1tid_query_port(struct ibv_context *ibctx, uint8_t port,
		       struct ibv_port_attr *attr);
int hfi1tid_query_rt_values(struct ibv_context *ibctx,
			    struct ibv_values_ex *values);

/* pd.c */
struct ibv_pd *hfi1tid_alloc_pd(struct ibv_context *ibctx);
struct ibv_pd *
hfi1tid_alloc_parent_domain(struct ibv_context *ibctx,
			    struct ibv_parent_domain_init_attr *attr);
int hfi1tid_dealloc_pd(struct ibv_pd *ibpd);
struct ibv_td *hfi1tid_alloc_td(struct ibv_context *ibctx,
				struct ibv_td_init_attr *attr);
int hfi1tid_dealloc_td(struct ibv_td *ibtd);
bool hfi1tid_is_parent_domain(struct ibv_pd *ibpd);
bool hfi1tid_needs_locks(struct ibv_pd *ibpd);
void hfi1tid_hold_domain(struct ibv_pd *ibpd);
void hfi1tid_release_domain(struct ibv_pd *ibpd);

/* mr.c */
struct ibv_mr *hfi1tid_reg_mr(struct ibv_pd *pd, void *addr, size_t length,
			      uint64_t iova, int access);
int hfi1tid_rereg_mr(struct verbs_mr *vmr, int flags, struct ibv_pd *pd,
		     void *addr, size_t length, int access);
int hfi1tid_dereg_mr(struct verbs_mr *vmr);
struct ibv_mw *hfi1tid_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type);
int hfi1tid_dealloc_mw(struct ibv_mw *mw);

/* ud.c */
struct ibv_ah *hfi1tid_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr);
int hfi1tid_destroy_ah(struct ibv_ah *ibah);
int hfi1tid_attach_mcast(struct ibv_qp *ibqp, const union ibv_gid *gid,
			 uint16_t lid);
int hfi1tid_detach_mcast(struct ibv_qp *ibqp, const union ibv_gid *gid,
			 uint16_t lid);

/* srq.c */
struct ibv_srq *hfi1tid_create_srq(struct ibv_pd *pd,
				   struct ibv_srq_init_attr *init_attr);
int hfi1tid_modify_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr,
		       int mask);
int hfi1tid_query_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr);
int hfi1tid_destroy_srq(struct ibv_srq *ibsrq);

/* cq.c */
struct ibv_cq *hfi1tid_create_cq(struct ibv_context *ibctx, int cqe,
				 struct ibv_comp_channel *channel, int vector);
struct ibv_cq_ex *hfi1tid_create_cq_ex(struct ibv_context *ibctx,
				       struct ibv_cq_init_attr_ex *attr);
int hfi1tid_resize_cq(struct ibv_cq *ibcq, int cqe);
int hfi1tid_destroy_cq(struct ibv_cq *ibcq);
int hfi1tid_req_notify_cq(struct ibv_cq *ibcq, int solicited_only);

/* poll.c */
int hfi1tid_poll_cq(struct ibv_cq *ibcq, int max, struct ibv_wc *wc);
void hfi1tid_set_poll_ops(struct ibv_cq_ex *cq_ex);
void hfi1tid_purge_cq(struct hfi1tid_cq *cq, const struct hfi1tid_qp *qp);

/* qp.c */
struct ibv_qp *hfi1tid_create_qp(struct ibv_pd *pd,
				 struct ibv_qp_init_attr *attr);
struct ibv_qp *hfi1tid_create_qp_ex(struct ibv_context *ibctx,
				    struct ibv_qp_init_attr_ex *attr);
int hfi1tid_modify_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask);
int hfi1tid_query_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask,
		     struct ibv_qp_init_attr *init_attr);
int hfi1tid_destroy_qp(struct ibv_qp *ibqp);

/* send.c */
int hfi1tid_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *wr,
		      struct ibv_send_wr **bad_wr);
int hfi1tid_bind_mw(struct ibv_qp *ibqp, struct ibv_mw *mw,
		    struct ibv_mw_bind *bind);
void hfi1tid_set_wr_ops(struct ibv_qp_ex *qp_ex);

/* recv.c */
int hfi1tid_post_recv(struct ibv_qp *ibqp, struct ibv_recv_wr *wr,
		      struct ibv_recv_wr **bad_wr);
int hfi1tid_post_srq_recv(struct ibv_srq *ibsrq, struct ibv_recv_wr *wr,
			  struct ibv_recv_wr **bad_wr);

#endif
