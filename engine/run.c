// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Running a QP: sending what it has to send, until it must wait or its budget
 * is spent. Two QPs on a loop link are locked and run together.
 */
#include "engine/congestion.h"
#include "engine/rc/rc.h"
#include "engine/recv.h"
#include "engine/tid/tid.h"

/* With this many requests open an answer is near, and does for a doorbell. */
#define DOORBELL_DEPTH 16
#define STREAM_DOORBELLS 4
#define GATHER_NS 20000

struct news {
	u8 send;
	u8 recv;
	u32 events;
};

static void flush(struct hfi1tid_qp *qp)
{
	/* From now on each post rings, and is flushed in its turn. */
	hfi1tid_queue_want_doorbell(&qp->rq, true);
	hfi1tid_tid_release(qp);
	hfi1tid_requester_flush(qp);
	hfi1tid_recv_flush(qp);
}

/* The two halves take turns, so that neither starves the other. */
static bool step(struct hfi1tid_tx *tx)
{
	struct hfi1tid_qp *qp = tx->qp;
	bool moved;

	if (tx->budget <= 0 || tx->blocked || !hfi1tid_qp_connected(qp))
		return false;

	if (unlikely(qp->pace.cnp_due))
		return hfi1tid_congestion_send_cnp(tx);

	moved = hfi1tid_responder_step(tx);
	if (!tx->blocked && hfi1tid_qp_sending(qp))
		moved |= hfi1tid_requester_step(tx);
	return moved;
}

/* Returns true if WQEs came in just as the doorbell was turned on. */
static bool set_doorbell(struct hfi1tid_tx *tx)
{
	struct hfi1tid_qp *qp = tx->qp;
	bool want;

	if (qp->attr.qp_state != HFI1TID_QPS_RTS)
		return false;

	want = tx->budget > 0 && !tx->blocked && !tx->wants_other_peer &&
	       qp->req.tail - qp->req.head < DOORBELL_DEPTH;
	return hfi1tid_queue_want_doorbell(&qp->sq, want) &&
	       hfi1tid_queue_backlog(&qp->sq);
}

static void begin(struct hfi1tid_qp *qp)
{
	if (unlikely(READ_ONCE(qp->timer_fired)) && xchg(&qp->timer_fired, 0))
		hfi1tid_timers_expire(qp);
}

static struct news end(struct hfi1tid_tx *tx)
{
	struct hfi1tid_qp *qp = tx->qp;
	struct news news;

	hfi1tid_flush(tx);
	if (hfi1tid_qp_sending(qp))
		hfi1tid_requester_watch(qp);
	if (qp->req.share.flight)
		hfi1tid_flight_settle(tx);
	if (unlikely(qp->attr.qp_state == HFI1TID_QPS_SQE))
		hfi1tid_requester_flush(qp);
	if (unlikely(qp->attr.qp_state == HFI1TID_QPS_ERR))
		flush(qp);
	hfi1tid_domain_let_go(&qp->domain);

	news = (struct news){ qp->send_news, qp->recv_news, qp->events };
	qp->send_news = 0;
	qp->recv_news = 0;
	qp->events = 0;
	return news;
}

static void announce(struct hfi1tid_qp *qp, struct news news)
{
	/* A request's event comes before that of the answer to it. */
	if (news.send)
		hfi1tid_cq_announce(qp->init.send_cq, news.send);
	if (news.recv)
		hfi1tid_cq_announce(qp->init.recv_cq, news.recv);
	for (; news.events; news.events &= news.events - 1) {
		enum hfi1tid_event event = __builtin_ctzll(news.events);

		if (event == HFI1TID_EVENT_SRQ_LIMIT_REACHED)
			hfi1tid_host_srq_event(qp->init.srq, event);
		else
			hfi1tid_host_qp_event(qp, event);
	}
}

static void run_alone(struct hfi1tid_tx *tx)
{
	struct hfi1tid_qp *qp = tx->qp;
	struct news news;

	begin(qp);
	while (step(tx) || set_doorbell(tx))
		;
	news = end(tx);
	hfi1tid_unlock(&qp->lock);

	announce(qp, news);
}

/* A datagram's receiver only receives: its own go elsewhere. */
static void run_pair(struct hfi1tid_tx *tx)
{
	struct hfi1tid_qp *qp = tx->qp, *peer = tx->loop_peer;
	struct hfi1tid_tx peer_tx = { peer, qp->qpn, qp, .budget = tx->budget };
	bool both = qp->transport != HFI1TID_UD;
	struct news news, peer_news;
	bool moved;

	begin(qp);
	do {
		moved = step(tx);
		moved |= both && step(&peer_tx);
	} while (moved || set_doorbell(tx) || (both && set_doorbell(&peer_tx)));
	news = end(tx);
	peer_news = end(&peer_tx);
	hfi1tid_unlock(&peer->lock);
	hfi1tid_unlock(&qp->lock);

	announce(peer, peer_news);
	announce(qp, news);
	if (peer_tx.budget <= 0)
		hfi1tid_host_schedule(peer);
}

static bool loops_to(const struct hfi1tid_qp *qp, const struct hfi1tid_qp *dest)
{
	return qp->path.link == HFI1TID_LINK_LOOP &&
	       qp->path.dest_qp == dest->qpn;
}

/*
 * Adds @peer's lock if the QP can send to it. Locks nest in the order of QP
 * numbers, so the QP's own may be dropped meanwhile.
 */
static bool lock_peer(struct hfi1tid_qp *qp, struct hfi1tid_qp *peer)
{
	if (qp->transport != peer->transport)
		return false;

	if (qp->qpn < peer->qpn) {
		hfi1tid_lock_nested(&peer->lock);
	} else {
		hfi1tid_unlock(&qp->lock);
		hfi1tid_lock(&peer->lock);
		hfi1tid_lock_nested(&qp->lock);
	}

	if (qp->transport == HFI1TID_UD ||
	    (loops_to(qp, peer) && loops_to(peer, qp)))
		return true;

	hfi1tid_unlock(&peer->lock);
	return false;
}

static void run_once(struct hfi1tid_tx *tx)
{
	struct hfi1tid_qp *qp = tx->qp;
	struct hfi1tid_qp *peer = NULL;

	tx->loop_qpn = ~0U;
	if (qp->path.link == HFI1TID_LINK_LOOP) {
		tx->loop_qpn = qp->path.dest_qp;
		if (loops_to(qp, qp))
			tx->loop_peer = qp;
		else
			peer = hfi1tid_qp_get(qp->dev, tx->loop_qpn);
	}

	if (peer && lock_peer(qp, peer)) {
		tx->loop_peer = peer;
		run_pair(tx);
	} else {
		run_alone(tx);
	}
	if (peer)
		hfi1tid_qp_put(peer);
}

/* Returns true if the budget ran out: the QP must then be run again. */
bool hfi1tid_run_and_unlock(struct hfi1tid_qp *qp, int budget)
{
	for (;;) {
		struct hfi1tid_tx tx = { .qp = qp, .budget = budget };

		run_once(&tx);
		if (!tx.wants_other_peer || tx.budget <= 0)
			return tx.budget <= 0;

		budget = tx.budget;
		hfi1tid_lock(&qp->lock);
	}
}

bool hfi1tid_qp_run(struct hfi1tid_qp *qp, int budget)
{
	hfi1tid_lock(&qp->lock);
	return hfi1tid_run_and_unlock(qp, budget);
}

/* Has the program kept posting without waiting for anything? */
static bool is_streaming(struct hfi1tid_qp *qp)
{
	u32 consumed = hfi1tid_cq_consumed(qp->init.send_cq);

	if (consumed != qp->stream.consumed || qp->resp.hold.our_turn)
		qp->stream.doorbells = 0;
	qp->stream.consumed = consumed;
	return qp->stream.doorbells++ >= STREAM_DOORBELLS &&
	       qp->attr.qp_state == HFI1TID_QPS_RTS;
}

/*
 * For a host whose doorbell is a system call; returns as hfi1tid_qp_run() does.
 * A stream of posts is left to a worker, which takes many at a time while the
 * program goes on without ringing. A worker that would take the program's own
 * CPU would find only one, so it starts a moment later.
 */
bool hfi1tid_qp_doorbell(struct hfi1tid_qp *qp, int budget)
{
	bool gather = READ_ONCE(qp->stream.crowded);

	hfi1tid_lock(&qp->lock);
	if (!is_streaming(qp))
		return hfi1tid_run_and_unlock(qp, budget);

	hfi1tid_queue_want_doorbell(&qp->sq, false);
	if (gather)
		hfi1tid_timer_start(qp, HFI1TID_TIMER_GATHER, GATHER_NS);
	hfi1tid_unlock(&qp->lock);
	return !gather;
}
