/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Queue pairs. One lock covers all of a QP. Receiving only changes its state;
 * a run, which follows, does all the sending. So delivery never recurses.
 */
#ifndef HFI1TID_QP_H
#define HFI1TID_QP_H

#include "engine/burst.h"
#include "engine/cq.h"
#include "engine/qp_attr.h"
#include "engine/rc/state.h"
#include "engine/srq.h"
#include "kernel-abi/hfi1tid-figures.h"

/* Payload bytes that one run sends before it lets others have a turn. */
#define HFI1TID_RUN_BUDGET (256 * 1024)

enum hfi1tid_link {
	HFI1TID_LINK_NONE,
	HFI1TID_LINK_LOOP, /* a QP of this engine: one copy, memory to memory */
	HFI1TID_LINK_SHARED, /* another process's, by hfi1tid_host_send_shared() */
	HFI1TID_LINK_UDP,
};

/* IPv4 addresses are IPv4-mapped, as in a GID. */
struct hfi1tid_endpoints {
	u8 saddr[16];
	u8 daddr[16];
	u16 sport;
};

struct hfi1tid_path {
	struct hfi1tid_route route;
	u32 dest_qp;
	u32 epoch; /* the device's, when a datagram path was chosen */

	/* The host's part; it is given ends.daddr. */
	struct hfi1tid_endpoints ends;
	enum hfi1tid_link link;
	u32 max_mtu; /* the port's */
};

enum hfi1tid_timer {
	HFI1TID_TIMER_RETRY,
	HFI1TID_TIMER_PROBE,
	HFI1TID_TIMER_RNR,
	HFI1TID_TIMER_PACE,
	HFI1TID_TIMER_GATHER,
	HFI1TID_TIMER_HOLD,
	HFI1TID_TIMER_GRANT,
	HFI1TID_TIMER_LEASE,
	HFI1TID_NUM_TIMERS,
};

/* What a QP's packets have shown of the other end. */
enum hfi1tid_peer {
	HFI1TID_PEER_UNHEARD,
	HFI1TID_PEER_PLAIN,
	HFI1TID_PEER_EXTENDED,
};

/* The checked copy of the receive WQE that the next or current message gets. */
struct hfi1tid_recv {
	struct hfi1tid_recv_ticket ticket;
	u32 count;
	u32 length;
	u32 registered; /* as much of that as lies within its MRs */
	bool malformed;
	bool flushed;
	struct hfi1tid_status status; /* reported when the QP is flushed */
	struct hfi1tid_sge sge[HFI1TID_MAX_SGE];
};

struct hfi1tid_pace {
	u8 ccti;
	bool cnp_due;
	u64 decayed_at;
	u64 next_send;
	u64 next_cnp;
};

struct hfi1tid_qp_cap {
	u32 max_send_wr;
	u32 max_recv_wr;
	u32 max_send_sge;
	u32 max_recv_sge;
	u32 max_inline_data;
};

struct hfi1tid_qp_init {
	enum hfi1tid_qp_type type; /* a GSI QP gets the number 1 */
	struct hfi1tid_pd *pd;
	struct hfi1tid_cq *send_cq;
	struct hfi1tid_cq *recv_cq;
	struct hfi1tid_srq *srq; /* with one, the QP has no receive queue */
	struct hfi1tid_qp_cap cap;
	u64 user_qp;
	bool signal_all;
};

struct hfi1tid_qp {
	struct hfi1tid_dev *dev;
	struct hfi1tid_qp_init init; /* with the capacities it really has */
	struct hfi1tid_domain domain;
	u32 qpn;
	u16 transport; /* as a burst's flags give it */
	struct hfi1tid_qp_ctrl *rings;
	size_t rings_size;
	u32 timer_fired; /* set without the lock */

	struct hfi1tid_lock lock;
	struct hfi1tid_qp_attr attr;
	struct hfi1tid_path path;
	u32 mtu_shift;
	u32 tid_threshold;
	enum hfi1tid_peer peer;
	struct hfi1tid_mr *kept_region;
	struct hfi1tid_queue sq;
	struct hfi1tid_queue rq;
	struct {
		u32 consumed; /* from the send CQ, at the last doorbell */
		u32 doorbells; /* since that changed, or a message came */
		bool crowded; /* the host's hint: its worker shares the poster's CPU */
	} stream;
	u64 deadline[HFI1TID_NUM_TIMERS]; /* 0 while stopped */
	u64 host_deadline;
	struct hfi1tid_qp_totals totals;

	/* To be announced once the lock is dropped. */
	u8 send_news;
	u8 recv_news;
	u32 events;

	struct hfi1tid_recv recv;
	struct hfi1tid_pace pace;
	struct hfi1tid_requester req;
	struct hfi1tid_responder resp;
	struct hfi1tid_tid
		*tid; /* only for RC on a UDP link, with TID RDMA on */
};

/* For hosts. */
int hfi1tid_qp_create(struct hfi1tid_qp *qp,
		      const struct hfi1tid_qp_init *init);
void hfi1tid_qp_destroy(struct hfi1tid_qp *qp);
int hfi1tid_qp_modify(struct hfi1tid_qp *qp, const struct hfi1tid_qp_attr *attr,
		      u32 mask, u32 flags);
void hfi1tid_qp_query(struct hfi1tid_qp *qp, struct hfi1tid_qp_attr *attr);
bool hfi1tid_qp_run(struct hfi1tid_qp *qp, int budget);
bool hfi1tid_qp_doorbell(struct hfi1tid_qp *qp, int budget);
void hfi1tid_qp_timeout(struct hfi1tid_qp *qp);
void hfi1tid_qp_send_held_ack(struct hfi1tid_qp *qp);

static inline struct hfi1tid_qp *hfi1tid_qp_get(struct hfi1tid_dev *dev,
						u32 qpn)
{
	return hfi1tid_table_get(&dev->qps, qpn);
}

static inline void hfi1tid_qp_put(struct hfi1tid_qp *qp)
{
	hfi1tid_table_put(&qp->dev->qps, qp->qpn);
}

static inline bool hfi1tid_qp_exists(struct hfi1tid_dev *dev, u32 qpn)
{
	struct hfi1tid_qp *qp = hfi1tid_qp_get(dev, qpn);

	if (qp)
		hfi1tid_qp_put(qp);
	return qp;
}

/* Within the engine; all but the first under the QP's lock. */
void hfi1tid_qp_reset(struct hfi1tid_qp *qp);
void hfi1tid_qp_stop(struct hfi1tid_qp *qp, enum hfi1tid_qp_state state);
void hfi1tid_qp_fail(struct hfi1tid_qp *qp);
void hfi1tid_qp_fatal(struct hfi1tid_qp *qp, const char *why);
void hfi1tid_qp_complete(struct hfi1tid_qp *qp, struct hfi1tid_cqe *cqe,
			 bool solicited);

void hfi1tid_timer_start(struct hfi1tid_qp *qp, enum hfi1tid_timer timer,
			 u64 delay_ns);
void hfi1tid_timer_start_lax(struct hfi1tid_qp *qp, enum hfi1tid_timer timer,
			     u64 delay_ns);
void hfi1tid_timers_expire(struct hfi1tid_qp *qp);

static inline void hfi1tid_qp_count(struct hfi1tid_qp *qp,
				    enum hfi1tid_counter counter, u64 amount)
{
	hfi1tid_host_count(qp->dev, counter, amount);
}

static inline bool hfi1tid_qp_connected(const struct hfi1tid_qp *qp)
{
	return qp->attr.qp_state >= HFI1TID_QPS_RTR &&
	       qp->attr.qp_state < HFI1TID_QPS_ERR;
}

/* In SQD, requests that were begun are carried through. */
static inline bool hfi1tid_qp_sending(const struct hfi1tid_qp *qp)
{
	return qp->attr.qp_state == HFI1TID_QPS_RTS ||
	       qp->attr.qp_state == HFI1TID_QPS_SQD;
}

static inline bool hfi1tid_qp_reliable(const struct hfi1tid_qp *qp)
{
	return !qp->transport;
}

static inline u32 hfi1tid_qp_mtu(const struct hfi1tid_qp *qp)
{
	return 1U << qp->mtu_shift;
}

/* An empty payload still takes a packet. */
static inline u32 hfi1tid_qp_packets(const struct hfi1tid_qp *qp, u32 len)
{
	return len ? ((len - 1) >> qp->mtu_shift) + 1 : 1;
}

static inline bool hfi1tid_whole_packets(const struct hfi1tid_qp *qp, u32 len)
{
	return len && !(len & (hfi1tid_qp_mtu(qp) - 1));
}

static inline u64 hfi1tid_timeout_ns(u32 exponent)
{
	return 4096ULL << max_t(u32, exponent, HFI1TID_MIN_TIMEOUT);
}

#endif
