// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A QP's timers share the host's one. Nothing restarts a timer per packet:
 * each notes progress in a flag, and looks at it when it expires. So the data
 * path does not read the clock.
 */
#include "engine/rc/rc.h"
#include "engine/tid/tid.h"

/* The others need none: the run that follows is all they are for. */
static void (*const handlers[HFI1TID_NUM_TIMERS])(struct hfi1tid_qp *qp) = {
	[HFI1TID_TIMER_RETRY] = hfi1tid_requester_timeout,
	[HFI1TID_TIMER_PROBE] = hfi1tid_probe_timeout,
	[HFI1TID_TIMER_HOLD] = hfi1tid_hold_timeout,
	[HFI1TID_TIMER_GRANT] = hfi1tid_tid_grant_timeout,
	[HFI1TID_TIMER_LEASE] = hfi1tid_lease_timeout,
};

static void wake_by(struct hfi1tid_qp *qp, u64 deadline)
{
	if (qp->host_deadline && qp->host_deadline <= deadline)
		return;

	qp->host_deadline = deadline;
	hfi1tid_host_set_timer(qp, deadline);
}

void hfi1tid_timer_start(struct hfi1tid_qp *qp, enum hfi1tid_timer timer,
			 u64 delay_ns)
{
	qp->deadline[timer] = hfi1tid_host_now_ns() + delay_ns;
	wake_by(qp, qp->deadline[timer]);
}

/*
 * For a timer that will most likely find nothing amiss. It is up to a quarter
 * late, so that those of many QPs expire together and cost one wake-up.
 */
void hfi1tid_timer_start_lax(struct hfi1tid_qp *qp, enum hfi1tid_timer timer,
			     u64 delay_ns)
{
	u64 grain = BIT_ULL(ilog2(delay_ns / 4));

	qp->deadline[timer] = ALIGN(hfi1tid_host_now_ns() + delay_ns, grain);
	wake_by(qp, qp->deadline[timer]);
}

void hfi1tid_timers_expire(struct hfi1tid_qp *qp)
{
	u64 now = hfi1tid_host_now_ns();
	int timer;

	qp->host_deadline = 0;
	for (timer = 0; timer < HFI1TID_NUM_TIMERS; timer++) {
		if (!qp->deadline[timer])
			continue;
		if (qp->deadline[timer] > now) {
			wake_by(qp, qp->deadline[timer]);
			continue;
		}
		qp->deadline[timer] = 0;
		if (handlers[timer] && hfi1tid_qp_connected(qp))
			handlers[timer](qp);
	}
}

/* Takes no lock, so a host may call it from any context. */
void hfi1tid_qp_timeout(struct hfi1tid_qp *qp)
{
	WRITE_ONCE(qp->timer_fired, 1);
	hfi1tid_host_schedule(qp);
}
