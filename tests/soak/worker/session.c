// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A session: connect by rdma_cm, play some rounds, disconnect. */
#include <netinet/in.h>

#include "soak.h"

#define MAX_ROUNDS 12
#define RESOLVE_TIMEOUT_MS 30000
#define RD_ATOMIC 4
#define MAX_RETRIES 7
/* A second for each try, which outlasts the stalls of a busy machine. */
#define ROBUST_TIMEOUT 18
#define FRAGILE_TIMEOUT 11

static void plan(struct session *s)
{
	static const size_t sizes[] = { 4096, 65536, 1 << 20 };
	static const enum ibv_qp_type types[] = { 0, IBV_QPT_UC, IBV_QPT_UD };
	uint64_t *dice = &s->common_dice;

	*dice = s->offer.seed;
	s->own_dice = roll(dice) + s->end;
	s->teardown = TEARDOWN_NONE;
	s->arena_size = sizes[0];
	s->rounds_left = 1;
	if (worker.brief)
		return;

	s->arena_size = sizes[below(dice, ARRAY_SIZE(sizes))];
	if (one_in(dice, 32))
		s->arena_size = MAX_ARENA;
	s->rounds_left += below(dice, MAX_ROUNDS);
	s->datagram_type = types[below(dice, ARRAY_SIZE(types))];
	s->fragile = one_in(dice, 4);
	if (s->fragile && below(dice, 2) == s->end)
		s->teardown = below(&s->own_dice, TEARDOWN_NONE + 1);
}

bool session_await_event(struct session *s, enum rdma_cm_event_type type)
{
	uint64_t since = now_ms();
	struct rdma_cm_event *event;
	bool as_due;

	while (!is_readable(s->events->fd, TICK_MS))
		if (!keep_waiting(s, since, rdma_event_str(type)))
			return false;
	if (!MUST(s, !rdma_get_cm_event(s->events, &event)))
		return false;

	as_due = event->event == type && !event->status;
	if (!as_due && !is_disturbed(s) &&
	    !(s->fragile && event->event == RDMA_CM_EVENT_DISCONNECTED))
		fail(s, "%s with status %d, in place of %s",
		     rdma_event_str(event->event), event->status,
		     rdma_event_str(type));
	rdma_ack_cm_event(event);
	return as_due;
}

static bool set_timeout(struct session *s)
{
	uint8_t timeout = s->fragile ?
				  FRAGILE_TIMEOUT + below(&s->own_dice, 4) :
				  ROBUST_TIMEOUT;

	return MUST(s, !rdma_set_option(s->id, RDMA_OPTION_ID,
					RDMA_OPTION_ID_ACK_TIMEOUT, &timeout,
					sizeof(timeout)));
}

/* rdma_cm's own choice is 655 ms. */
static bool shorten_rnr_timer(struct session *s)
{
	struct ibv_qp_attr attr = { .min_rnr_timer = 14 };

	/* The peer's first message can fail, and so can this QP. */
	return !ibv_modify_qp(s->id->qp, &attr, IBV_QP_MIN_RNR_TIMER) ||
	       MUST_REACH(s, s->fragile);
}

static bool resolve(struct session *s)
{
	struct sockaddr_storage own = worker.addresses[worker.index];
	void *server = &worker.addresses[s->offer.worker[SERVER]];

	((struct sockaddr_in *)&own)->sin_port = 0;
	return MUST(s, !rdma_create_id(s->events, &s->id, NULL, RDMA_PS_TCP)) &&
	       MUST(s, !rdma_resolve_addr(s->id, (void *)&own, server,
					  RESOLVE_TIMEOUT_MS)) &&
	       session_await_event(s, RDMA_CM_EVENT_ADDR_RESOLVED) &&
	       MUST(s, !rdma_resolve_route(s->id, RESOLVE_TIMEOUT_MS)) &&
	       session_await_event(s, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

static bool establish(struct session *s)
{
	struct rdma_conn_param param = {
		.private_data = &s->offer,
		.private_data_len = sizeof(s->offer),
		.responder_resources = RD_ATOMIC,
		.initiator_depth = RD_ATOMIC,
		.retry_count = s->fragile ? 2 : MAX_RETRIES,
		.rnr_retry_count = MAX_RETRIES,
	};

	if (!set_timeout(s) || !objects_create(s) || !round_expect_greeting(s))
		return false;
	if (s->end == CLIENT ? !MUST_REACH(s, !rdma_connect(s->id, &param)) :
			       !MUST_REACH(s, !rdma_accept(s->id, &param)))
		return false;
	return session_await_event(s, RDMA_CM_EVENT_ESTABLISHED) &&
	       shorten_rnr_timer(s);
}

/* The client has the server's last message, so the server need not wait. */
static bool part(struct session *s)
{
	if (s->end == CLIENT &&
	    !(await_sends(s) && MUST_REACH(s, !rdma_disconnect(s->id))))
		return false;
	if (s->end == SERVER &&
	    !session_await_event(s, RDMA_CM_EVENT_DISCONNECTED))
		return false;
	return s->end == CLIENT ?
		       session_await_event(s, RDMA_CM_EVENT_DISCONNECTED) :
		       MUST_REACH(s, !rdma_disconnect(s->id));
}

static bool converse(struct session *s)
{
	if (!establish(s))
		return false;
	while (s->rounds_left) {
		s->rounds_left--;
		if (!round_play(s))
			return false;
	}
	return part(s);
}

static void finish(struct session *s)
{
	objects_destroy(s);
	if (s->id)
		MUST(s, !rdma_destroy_id(s->id));
	if (s->events)
		rdma_destroy_event_channel(s->events);
}

void session_call(const struct offer *offer)
{
	struct session s = { .offer = *offer, .end = CLIENT };

	plan(&s);
	if (MUST(&s, (s.events = rdma_create_event_channel())) && resolve(&s) &&
	    converse(&s))
		worker.seat->cycles++;
	finish(&s);
}

void session_answer(const struct offer *offer, struct rdma_cm_id *id)
{
	struct session s = { .offer = *offer, .end = SERVER, .id = id };

	plan(&s);
	if (MUST(&s, (s.events = rdma_create_event_channel())) &&
	    MUST(&s, !rdma_migrate_id(id, s.events)))
		converse(&s);
	finish(&s);
}
