// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A session's verbs objects, and what it does to them under traffic. */
#include <infiniband/hfi1tid_dv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "soak.h"

#define CQ_DEPTH (2 * QUEUE_DEPTH)
#define MAX_PAUSE_US 1000

static void map_arena(struct session *s)
{
	void *both = mmap(NULL, 2 * s->arena_size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (both == MAP_FAILED)
		fail(s, "mmap: %m");
	s->arena = both;
	s->expected = s->arena + s->arena_size;
}

static bool create_cq(struct session *s)
{
	struct ibv_context *context = s->id->verbs;

	if ((worker.brief || !one_in(&s->own_dice, 4)) &&
	    !MUST(s, (s->channel = ibv_create_comp_channel(context))))
		return false;
	s->cq = ibv_create_cq(context, CQ_DEPTH, NULL, s->channel, 0);
	return MUST(s, s->cq);
}

static bool create_qp(struct session *s)
{
	struct ibv_srq_init_attr srq = { .attr = { QUEUE_DEPTH, MAX_SGES } };
	struct ibv_qp_init_attr qp = {
		.send_cq = s->cq,
		.recv_cq = s->cq,
		.cap = { QUEUE_DEPTH, QUEUE_DEPTH, MAX_SGES, MAX_SGES,
			 MAX_INLINE },
		.qp_type = IBV_QPT_RC,
	};

	if (one_in(&s->own_dice, 3) &&
	    !MUST(s, (s->srq = ibv_create_srq(s->pd, &srq))))
		return false;
	qp.srq = s->srq;
	return MUST_REACH(s, !rdma_create_qp(s->id, s->pd, &qp));
}

bool objects_create(struct session *s)
{
	map_arena(s);
	return MUST(s, (s->pd = ibv_alloc_pd(s->id->verbs))) &&
	       MUST(s, (s->inbox_mr = ibv_reg_mr(s->pd, &s->inbox,
						 sizeof(s->inbox),
						 IBV_ACCESS_LOCAL_WRITE))) &&
	       create_cq(s) && create_qp(s) && datagrams_create(s);
}

static void close_window(struct session *s)
{
	if (s->window)
		MUST(s, !ibv_dealloc_mw(s->window));
	s->window = NULL;
}

static void deregister(struct session *s)
{
	close_window(s);
	if (s->mr)
		MUST(s, !ibv_dereg_mr(s->mr));
	s->mr = NULL;
}

/* Other sessions may have what there is. */
static bool program_tids(struct session *s)
{
	int err = hfi1tid_dv_program_range(s->mr, (uintptr_t)s->arena,
					   s->arena_size, NULL);

	return MUST(s, !err || err == EAGAIN || err == EDQUOT || err == ENOSPC);
}

/* Between rounds, when the peer has no use for the keys. */
bool objects_renew_region(struct session *s)
{
	int access = RIGHTS | IBV_ACCESS_MW_BIND;

	close_window(s);
	if (s->mr && one_in(&s->own_dice, 8))
		return MUST(s, !ibv_rereg_mr(s->mr, IBV_REREG_MR_CHANGE_ACCESS,
					     NULL, NULL, 0, access));
	if (s->mr && !one_in(&s->own_dice, 8))
		return true;

	deregister(s);
	s->mr = ibv_reg_mr(s->pd, s->arena, s->arena_size, access);
	return MUST(s, s->mr) && (!one_in(&s->own_dice, 4) || program_tids(s));
}

bool objects_open_window(struct session *s, struct greeting *greeting)
{
	enum ibv_mw_type type = IBV_MW_TYPE_1 + below(&s->own_dice, 2);
	struct ibv_mw_bind bind = {
		.wr_id = s->sends.posted,
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = { s->mr, (uintptr_t)s->arena, s->arena_size,
			       RIGHTS & ~IBV_ACCESS_LOCAL_WRITE },
	};
	struct ibv_send_wr wr = { .opcode = IBV_WR_BIND_MW,
				  .send_flags = IBV_SEND_SIGNALED };

	if (!MUST(s, (s->window = ibv_alloc_mw(s->pd, type))))
		return false;

	if (type == IBV_MW_TYPE_1) {
		expect_send(s, IBV_WC_BIND_MW);
		if (!MUST(s, !ibv_bind_mw(s->id->qp, s->window, &bind)))
			return false;
		greeting->rkey = s->window->rkey;
		return true;
	}

	greeting->rkey = ibv_inc_rkey(s->window->rkey);
	greeting->invalidate = one_in(&s->own_dice, 2);
	wr.bind_mw.mw = s->window;
	wr.bind_mw.rkey = greeting->rkey;
	wr.bind_mw.bind_info = bind.bind_info;
	return post_send(s, &wr);
}

static bool set_state(struct session *s, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };

	return !ibv_modify_qp(s->id->qp, &attr, IBV_QP_STATE);
}

/*
 * Once a device has gone, uverbs lets its objects be destroyed in any order.
 * Those that referred to this one could then not even be destroyed.
 */
static bool was_busy(struct session *s, int err)
{
	if (!err && worker.seat->epoch != worker.epoch)
		_Exit(EXIT_SUCCESS);
	return MUST(s, err == EBUSY);
}

/* None of this may harm the transfers that are under way. */
bool objects_meddle(struct session *s)
{
	struct ibv_srq_attr limit = { .srq_limit = QUEUE_DEPTH / 2 };
	int depth = CQ_DEPTH + below(&s->own_dice, 1000);

	switch (below(&s->own_dice, 12)) {
	case 0:
		return MUST(s, !ibv_resize_cq(s->cq, depth));
	case 1:
		return was_busy(s, ibv_destroy_cq(s->cq));
	case 2:
		return was_busy(s, ibv_dealloc_pd(s->pd));
	case 3:
		return !s->srq || was_busy(s, ibv_destroy_srq(s->srq));
	case 4:
		return !s->srq ||
		       MUST(s, !ibv_modify_srq(s->srq, &limit, IBV_SRQ_LIMIT));
	case 5:
		return s->fragile ||
		       MUST_REACH(s, set_state(s, IBV_QPS_SQD) &&
					     set_state(s, IBV_QPS_RTS));
	default:
		return true;
	}
}

static void destroy_qp(struct session *s)
{
	if (s->id && s->id->qp) {
		MUST(s, !ibv_destroy_qp(s->id->qp));
		s->id->qp = NULL;
	}
}

static void destroy_queues(struct session *s)
{
	destroy_qp(s);
	if (s->srq)
		MUST(s, !ibv_destroy_srq(s->srq));
	if (s->cq)
		MUST(s, !ibv_destroy_cq(s->cq));
	s->srq = NULL;
	s->cq = NULL;
}

static void pause_a_moment(struct session *s)
{
	usleep(below(&s->own_dice, MAX_PAUSE_US));
}

static bool cut_off_memory(struct session *s)
{
	switch (s->teardown) {
	case TEARDOWN_DESTROY_QP:
		destroy_qp(s);
		break;
	case TEARDOWN_FAIL_QP:
		MUST(s, set_state(s, IBV_QPS_ERR));
		break;
	case TEARDOWN_RESET_QP:
		MUST(s, set_state(s, IBV_QPS_RESET));
		break;
	case TEARDOWN_DEREGISTER:
		deregister(s);
		break;
	default:
		destroy_queues(s);
		deregister(s);
	}
	return worker.seat->epoch == worker.epoch;
}

/*
 * From the moment that the verb returns, the memory must stay as it is. The
 * peer is told nothing: it hangs up when it has had an error completion.
 */
void objects_tear_down(struct session *s)
{
	if (one_in(&s->own_dice, 2))
		pause_a_moment(s);
	if (!cut_off_memory(s))
		return;
	memcpy(s->expected, s->arena, s->arena_size);

	if (s->teardown == TEARDOWN_DEREGISTER) {
		pause_a_moment(s);
		destroy_qp(s);
	}
	if (session_await_event(s, RDMA_CM_EVENT_DISCONNECTED))
		worker.seat->teardowns++;
	check_bytes(s, s->arena, s->expected, s->arena_size,
		    "memory that was taken from the device");
}

void objects_destroy(struct session *s)
{
	datagrams_destroy(s);
	destroy_queues(s);
	deregister(s);
	if (s->channel)
		MUST(s, !ibv_destroy_comp_channel(s->channel));
	if (s->inbox_mr)
		MUST(s, !ibv_dereg_mr(s->inbox_mr));
	if (s->pd)
		MUST(s, !ibv_dealloc_pd(s->pd));
	if (s->arena)
		munmap(s->arena, 2 * s->arena_size);
}
