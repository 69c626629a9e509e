// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Where the program answers each message with one of its own, the ACK waits to
 * go within that answer. This halves the packets of each turn, and lets the
 * peer's program receive the answer while it polls for its completion. As
 * programs expect, the completion still comes first.
 */
#include "engine/rc/rc.h"
#include "engine/tid/tid.h"

/* An ACK waits at most twice this, which is well short of a peer's probe. */
#define HOLD_NS 2000000
/* Turns that must be seen first. Each ACK that waits in vain raises it. */
#define FIRST_PROOF 8U
#define PROOF_GROWTH_BITS 4
#define MAX_MISSES 3

static bool can_carry_acks(const struct hfi1tid_qp *qp)
{
	if (qp->path.link == HFI1TID_LINK_UDP)
		return qp->tid && qp->peer == HFI1TID_PEER_EXTENDED;
	return qp->path.link == HFI1TID_LINK_SHARED;
}

/* Returns false if the ACK must go ahead of @request, by itself. */
bool hfi1tid_hold_fits(struct hfi1tid_qp *qp,
		       const struct hfi1tid_request *request)
{
	if (request->kind == HFI1TID_REQ_MESSAGE && request->num_psns == 1 &&
	    !qp->resp.num_replies &&
	    !(qp->tid && hfi1tid_tid_owes_read_data(qp)))
		return true;

	qp->resp.hold = (struct hfi1tid_hold){ .misses = qp->resp.hold.misses };
	return false;
}

/* A whole message has arrived. */
void hfi1tid_hold_begin(struct hfi1tid_qp *qp)
{
	struct hfi1tid_hold *hold = &qp->resp.hold;

	if (hold->our_turn)
		hold->turns = 0;
	hold->our_turn = true;
	hold->active = hold->turns >=
			       FIRST_PROOF
				       << hold->misses * PROOF_GROWTH_BITS &&
		       can_carry_acks(qp) && qp->resp.ack_due;
	if (hold->active && !qp->deadline[HFI1TID_TIMER_HOLD]) {
		hold->progress = false;
		hfi1tid_timer_start(qp, HFI1TID_TIMER_HOLD, HOLD_NS);
	}
}

void hfi1tid_hold_timeout(struct hfi1tid_qp *qp)
{
	struct hfi1tid_hold *hold = &qp->resp.hold;

	if (!hold->active)
		return;

	if (hold->progress) {
		hold->progress = false;
		hfi1tid_timer_start(qp, HFI1TID_TIMER_HOLD, HOLD_NS);
		return;
	}
	hold->active = false;
	hold->turns = 0;
	hold->misses = min(hold->misses + 1, MAX_MISSES);
}

/* For a QP that is about to stop answering. Takes the lock. */
void hfi1tid_qp_send_held_ack(struct hfi1tid_qp *qp)
{
	hfi1tid_lock(&qp->lock);
	if (!qp->resp.hold.active) {
		hfi1tid_unlock(&qp->lock);
		return;
	}

	qp->resp.hold.active = false;
	if (hfi1tid_run_and_unlock(qp, HFI1TID_RUN_BUDGET))
		hfi1tid_host_schedule(qp);
}
