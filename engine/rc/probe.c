// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A lost last packet draws no NAK. So when answers stop for longer than a round
 * trip, the requester probes, well before the QP's timeout and at no cost to
 * its retry count.
 */
#include "engine/rc/rc.h"
#include "engine/tid/tid.h"
#include "engine/trace.h"

/*
 * Each expiry of the timer takes the CPU from the program, so the short floor
 * holds only for a number of expiries after a loss, or after TID RDMA has
 * started on a path that it knows nothing of.
 */
#define QUIET_FLOOR_NS 8000000U
#define LOSSY_FLOOR_NS 500000U
#define LOSSY_EXPIRIES 255
#define MAX_SAMPLE_NS 500000000U
#define MAX_BACKOFF 16

/* Times the round trip to @mark, unless another is being timed. */
void hfi1tid_probe_time(struct hfi1tid_qp *qp, enum hfi1tid_mark_kind kind,
			u32 mark)
{
	struct hfi1tid_probe *probe = &qp->req.probe;

	if (probe->timing || qp->path.link != HFI1TID_LINK_UDP)
		return;

	probe->timing = kind;
	probe->mark = mark;
	probe->started = hfi1tid_host_now_ns();
}

void hfi1tid_probe_sample(struct hfi1tid_probe *probe)
{
	u32 sample = min_t(u64, hfi1tid_host_now_ns() - probe->started,
			   MAX_SAMPLE_NS);
	u32 mean = probe->round_trip_ns ?: sample;
	u32 error = max(sample, mean) - min(sample, mean);

	probe->deviation_ns += error / 4 - probe->deviation_ns / 4;
	probe->round_trip_ns = mean + sample / 8 - mean / 8;
	probe->timing = HFI1TID_MARK_NONE;
	hfi1tid_probe_hasten(probe);
}

void hfi1tid_probe_expect_loss(struct hfi1tid_qp *qp)
{
	qp->req.probe.hastened |= !qp->req.probe.lossy;
	qp->req.probe.lossy = LOSSY_EXPIRIES;
}

/* The responder is alive, and will speak when it has entries for us. */
void hfi1tid_probe_suspend(struct hfi1tid_qp *qp)
{
	qp->req.probe.backoff = MAX_BACKOFF;
	qp->deadline[HFI1TID_TIMER_PROBE] = 0;
}

static u64 delay_ns(const struct hfi1tid_probe *probe)
{
	u64 delay = 2ULL * probe->round_trip_ns + 4ULL * probe->deviation_ns;

	return max_t(u64, delay, probe->lossy ? LOSSY_FLOOR_NS : QUIET_FLOOR_NS)
	       << probe->backoff;
}

/* The requester awaits an answer. */
void hfi1tid_probe_watch(struct hfi1tid_qp *qp)
{
	struct hfi1tid_probe *probe = &qp->req.probe;
	u64 delay;

	if (qp->deadline[HFI1TID_TIMER_PROBE] && !probe->hastened)
		return;

	delay = delay_ns(probe);
	if (delay >= hfi1tid_timeout_ns(qp->attr.timeout) ||
	    probe->backoff == MAX_BACKOFF)
		return;

	probe->hastened = false;
	probe->progress = false;
	if (!probe->backoff && !probe->lossy) {
		hfi1tid_timer_start_lax(qp, HFI1TID_TIMER_PROBE, delay);
		return;
	}

	/* QPs that lost their packets together must not all probe together. */
	if (probe->backoff)
		delay -= delay * (hfi1tid_host_random() % 256) / 512;
	hfi1tid_timer_start(qp, HFI1TID_TIMER_PROBE, delay);
}

void hfi1tid_probe_timeout(struct hfi1tid_qp *qp)
{
	struct hfi1tid_requester *req = &qp->req;
	struct hfi1tid_probe *probe = &req->probe;

	if (probe->progress || !hfi1tid_requester_awaits(qp) ||
	    qp->deadline[HFI1TID_TIMER_PACE]) {
		if (probe->lossy)
			probe->lossy--;
		return;
	}

	hfi1tid_qp_count(qp, HFI1TID_CNT_PROBES, 1);
	hfi1tid_trace(rc_probe, qp, req->acked_psn, req->next_psn,
		      probe->backoff, probe->round_trip_ns / 1000);
	probe->backoff++;
	probe->timing = HFI1TID_MARK_NONE;
	if (!qp->tid || !hfi1tid_tid_probe(qp))
		hfi1tid_requester_restart(qp);
}
