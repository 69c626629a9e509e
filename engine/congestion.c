// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/congestion.h"
#include "engine/tid/tid.h"
#include "engine/trace.h"

/* The pace halves every eight steps, from 100 Gb/s down to 1.5 MB/s. */
#define CCTI_LIMIT 104U
#define CCTI_INCREASE 2
#define CCTI_TIMER_SHIFT 19 /* a step down every 524 us */
/* A QP answers marks no more often than this. */
#define CNP_INTERVAL_NS 400000
/* A burst is worth this much time, and so is what a late timer makes up. */
#define PACE_QUANTUM_NS 100000U

static u32 ns_per_kib(u32 ccti)
{
	static const u8 octave[] = { 82, 89, 98, 106, 116, 126, 138, 150 };

	return octave[ccti % ARRAY_SIZE(octave)] << ccti / ARRAY_SIZE(octave);
}

/* The timer is worked out from the clock, so a QP at rest needs none. */
u32 hfi1tid_congestion_ccti(struct hfi1tid_qp *qp, u64 now)
{
	struct hfi1tid_pace *pace = &qp->pace;
	u64 steps = (now - pace->decayed_at) >> CCTI_TIMER_SHIFT;

	pace->ccti -= min_t(u64, steps, pace->ccti);
	pace->decayed_at += steps << CCTI_TIMER_SHIFT;
	return pace->ccti;
}

void hfi1tid_congestion_marked(struct hfi1tid_qp *qp,
			       const struct hfi1tid_header *hdr)
{
	u64 now = hfi1tid_host_now_ns();

	hfi1tid_qp_count(qp, HFI1TID_CNT_ECN_MARKS, 1);
	if (now < qp->pace.next_cnp || hdr->op == HFI1TID_CNP ||
	    hdr->op == HFI1TID_ACK)
		return;

	hfi1tid_trace(cnp_send, qp, qp->path.dest_qp, hdr->op, hdr->psn,
		      hdr->len);
	qp->pace.next_cnp = now + CNP_INTERVAL_NS;
	qp->pace.cnp_due = true;
}

bool hfi1tid_congestion_send_cnp(struct hfi1tid_tx *tx)
{
	struct hfi1tid_burst burst = { .hdr.op = HFI1TID_CNP };

	if (hfi1tid_send(tx, &burst) < 0)
		return false;

	hfi1tid_qp_count(tx->qp, HFI1TID_CNT_CNPS_SENT, 1);
	tx->qp->pace.cnp_due = false;
	return true;
}

static void log_event(struct hfi1tid_qp *qp, u64 now)
{
	struct hfi1tid_congestion_ring *ring = qp->dev->congestion;
	struct hfi1tid_congestion_event event = {
		.time_ns = now,
		.local_qp = qp->qpn,
		.remote_qp = qp->path.dest_qp,
		.sl = qp->path.route.sl,
		.qp_type = qp->init.type,
		.ccti = qp->pace.ccti,
	};

	memcpy(event.remote_gid, qp->path.ends.daddr, sizeof(event.remote_gid));
	hfi1tid_lock(&ring->lock);
	ring->events[ring->next] = event;
	ring->next = (ring->next + 1) % HFI1TID_CONGESTION_EVENTS;
	ring->total++;
	hfi1tid_unlock(&ring->lock);
}

void hfi1tid_congestion_notified(struct hfi1tid_qp *qp)
{
	u64 now = hfi1tid_host_now_ns();
	u32 ccti = min(hfi1tid_congestion_ccti(qp, now) + CCTI_INCREASE,
		       CCTI_LIMIT);
	bool logged = ccti >= HFI1TID_CCTI_THRESHOLD;

	qp->pace.ccti = ccti;
	qp->totals.cnps++;
	/* Windows alone could keep the queue full, with few CNPs to a round trip. */
	hfi1tid_window_trim(&qp->req.window);
	if (qp->tid) {
		hfi1tid_window_trim(&qp->tid->read_source.window);
		hfi1tid_window_trim(&qp->tid->write_source.window);
	}
	hfi1tid_qp_count(qp, HFI1TID_CNT_CNPS_RECEIVED, 1);
	hfi1tid_trace(cnp_receive, qp, qp->path.dest_qp, ccti,
		      1000000000 / ns_per_kib(ccti), logged);
	if (logged)
		log_event(qp, now);
}

/* In packets. With none, the QP is run again when there are some. */
u32 hfi1tid_congestion_allowance(struct hfi1tid_qp *qp)
{
	struct hfi1tid_pace *pace = &qp->pace;
	u64 now = hfi1tid_host_now_ns();
	u32 kib =
		PACE_QUANTUM_NS / ns_per_kib(hfi1tid_congestion_ccti(qp, now));

	if (now < pace->next_send) {
		if (!qp->deadline[HFI1TID_TIMER_PACE])
			hfi1tid_timer_start(qp, HFI1TID_TIMER_PACE,
					    pace->next_send - now);
		return 0;
	}

	if (now - pace->next_send > PACE_QUANTUM_NS)
		pace->next_send = now - PACE_QUANTUM_NS;
	return max((kib << 10) >> qp->mtu_shift, 1U);
}

void hfi1tid_congestion_charge(struct hfi1tid_qp *qp, u32 len)
{
	qp->pace.next_send += (u64)len * ns_per_kib(qp->pace.ccti) >> 10;
}
