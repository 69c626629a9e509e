// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A window holds back one QP, but a thousand together would overrun the socket
 * that they send to. So the QPs of one peer share a bound on what they have in
 * flight, and queue for their turn once the others have reached it.
 */
#include "engine/rc/rc.h"

void hfi1tid_flights_init(struct hfi1tid_dev *dev)
{
	u32 i;

	for (i = 0; i < ARRAY_SIZE(dev->flights); i++) {
		hfi1tid_lock_init(&dev->flights[i].lock);
		INIT_LIST_HEAD(&dev->flights[i].waiters);
	}
}

void hfi1tid_flight_join(struct hfi1tid_qp *qp)
{
	const struct hfi1tid_endpoints *ends = &qp->path.ends;
	u32 hash = hfi1tid_host_crc32(0, ends->daddr, sizeof(ends->daddr));

	qp->req.share.flight =
		&qp->dev->flights[hash % ARRAY_SIZE(qp->dev->flights)];
}

/* Well short of what the socket holds, since each turn goes beyond it. */
static u32 bound(const struct hfi1tid_qp *qp)
{
	return qp->dev->config.rx_capacity / 4;
}

/*
 * One packet is free, so that small exchanges never wait or take the lock. A QP
 * that has met silence, or would never notice it, counts for nothing: its peer
 * may be dead. Nor does one whose PSNs stand for segments, which grants pace.
 */
static u32 bytes_in_flight(const struct hfi1tid_qp *qp)
{
	const struct hfi1tid_requester *req = &qp->req;
	u32 open = psn_span(req->acked_psn, req->next_psn);

	if (open <= 1 || !hfi1tid_qp_sending(qp) || !qp->attr.timeout ||
	    req->probe.backoff || req->retries != qp->attr.retry_cnt ||
	    req->open[HFI1TID_REQ_TID_WRITE] || req->open[HFI1TID_REQ_TID_READ])
		return 0;
	return min_t(u64, (u64)(open - 1) << qp->mtu_shift,
		     qp->dev->config.rx_capacity);
}

static bool has_room(const struct hfi1tid_qp *qp)
{
	const struct hfi1tid_share *share = &qp->req.share;

	return READ_ONCE(share->flight->bytes) - READ_ONCE(share->bytes) <
	       bound(qp);
}

/* This and the next three under the flight's lock. */
static bool may_go_first(const struct hfi1tid_qp *qp)
{
	const struct hfi1tid_share *share = &qp->req.share;

	return has_room(qp) ||
	       (share->queued && share->timeouts != share->flight->timeouts);
}

static struct hfi1tid_qp *first_waiter(struct hfi1tid_flight *flight)
{
	if (list_empty(&flight->waiters))
		return NULL;
	return list_first_entry(&flight->waiters, struct hfi1tid_qp,
				req.share.waiting);
}

/* A QP leaves the queue before it is destroyed, and the lock holds that off. */
static void wake_first(struct hfi1tid_flight *flight)
{
	struct hfi1tid_qp *first = first_waiter(flight);

	if (first && may_go_first(first))
		hfi1tid_host_schedule(first);
}

static void set_queued(struct hfi1tid_share *share, bool queued)
{
	struct hfi1tid_flight *flight = share->flight;

	if (share->queued == queued)
		return;

	if (queued)
		list_add_tail(&share->waiting, &flight->waiters);
	else
		list_del(&share->waiting);
	share->queued = queued;
	share->timeouts = flight->timeouts;
	WRITE_ONCE(flight->contended, !list_empty(&flight->waiters));
}

/*
 * A turn ends with the run, or when the QP has reached the bound by itself.
 * Without one, the QP is scheduled when it should ask again.
 */
bool hfi1tid_flight_take_turn(struct hfi1tid_tx *tx)
{
	struct hfi1tid_qp *qp = tx->qp, *first;
	struct hfi1tid_share *share = &qp->req.share;
	struct hfi1tid_flight *flight = share->flight;

	if (tx->turn == HFI1TID_TURN_AWAITED)
		return false;
	if (tx->turn == HFI1TID_TURN_TAKEN && bytes_in_flight(qp) < bound(qp))
		return true;

	tx->turn = HFI1TID_TURN_TAKEN;
	if (!READ_ONCE(flight->contended) && has_room(qp))
		return true;

	hfi1tid_lock(&flight->lock);
	first = first_waiter(flight);
	if ((first && first != qp) || !may_go_first(qp))
		tx->turn = HFI1TID_TURN_AWAITED;
	set_queued(share, tx->turn == HFI1TID_TURN_AWAITED);
	hfi1tid_unlock(&flight->lock);
	return tx->turn == HFI1TID_TURN_TAKEN;
}

static void set_share(struct hfi1tid_qp *qp, u32 bytes, bool waits)
{
	struct hfi1tid_share *share = &qp->req.share;
	struct hfi1tid_flight *flight = share->flight;

	hfi1tid_lock(&flight->lock);
	WRITE_ONCE(flight->bytes, flight->bytes - share->bytes + bytes);
	WRITE_ONCE(share->bytes, bytes);
	if (!waits)
		set_queued(share, false);
	wake_first(flight);
	hfi1tid_unlock(&flight->lock);
}

/* At the end of each run. A waiter that has not asked again gives way. */
void hfi1tid_flight_settle(struct hfi1tid_tx *tx)
{
	const struct hfi1tid_share *share = &tx->qp->req.share;
	u32 bytes = bytes_in_flight(tx->qp);

	if (bytes != share->bytes || share->queued ||
	    tx->turn != HFI1TID_TURN_UNASKED)
		set_share(tx->qp, bytes,
			  tx->turn == HFI1TID_TURN_AWAITED &&
				  hfi1tid_qp_sending(tx->qp));
}

/* Those that wait may be for the same dead peer, and must not learn it late. */
void hfi1tid_flight_timed_out(struct hfi1tid_qp *qp)
{
	struct hfi1tid_flight *flight = qp->req.share.flight;

	hfi1tid_lock(&flight->lock);
	flight->timeouts++;
	wake_first(flight);
	hfi1tid_unlock(&flight->lock);
}

void hfi1tid_flight_leave(struct hfi1tid_qp *qp)
{
	if (qp->req.share.flight)
		set_share(qp, 0, false);
}
