// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Posting to a session's RC QP, and checking each completion. */
#include <unistd.h>

#include "soak.h"

#define RECEIVE_ID (1ULL << 32)
#define SPIN_MS 2
#define PROBE_AFTER_MS 50

static const enum ibv_wc_opcode completion_of[] = {
	[IBV_WR_RDMA_WRITE] = IBV_WC_RDMA_WRITE,
	[IBV_WR_RDMA_WRITE_WITH_IMM] = IBV_WC_RDMA_WRITE,
	[IBV_WR_SEND] = IBV_WC_SEND,
	[IBV_WR_SEND_WITH_IMM] = IBV_WC_SEND,
	[IBV_WR_SEND_WITH_INV] = IBV_WC_SEND,
	[IBV_WR_RDMA_READ] = IBV_WC_RDMA_READ,
	[IBV_WR_ATOMIC_CMP_AND_SWP] = IBV_WC_COMP_SWAP,
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = IBV_WC_FETCH_ADD,
	[IBV_WR_ATOMIC_WRITE] = IBV_WC_ATOMIC_WRITE,
	[IBV_WR_BIND_MW] = IBV_WC_BIND_MW,
	[IBV_WR_LOCAL_INV] = IBV_WC_LOCAL_INV,
};

void expect_send(struct session *s, enum ibv_wc_opcode opcode)
{
	s->sends.wcs[s->sends.posted++ % QUEUE_DEPTH].opcode = opcode;
}

bool post_send(struct session *s, struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad;

	wr->wr_id = s->sends.posted;
	if (wr->send_flags & IBV_SEND_SIGNALED)
		expect_send(s, completion_of[wr->opcode]);
	return MUST(s, !ibv_post_send(s->id->qp, wr, &bad));
}

bool post_receive(struct session *s, struct ibv_sge *sges, int count,
		  const struct ibv_wc *due)
{
	struct ibv_recv_wr wr = { RECEIVE_ID | s->receives.posted, NULL, sges,
				  count };
	struct ibv_recv_wr *bad;

	s->receives.wcs[s->receives.posted++ % QUEUE_DEPTH] = *due;
	return s->srq ? MUST(s, !ibv_post_srq_recv(s->srq, &wr, &bad)) :
			MUST(s, !ibv_post_recv(s->id->qp, &wr, &bad));
}

static bool is_excused(const struct session *s, enum ibv_wc_status status)
{
	switch (status) {
	case IBV_WC_RETRY_EXC_ERR:
	case IBV_WC_WR_FLUSH_ERR:
	case IBV_WC_REM_ACCESS_ERR:
	case IBV_WC_REM_OP_ERR:
		return s->fragile || is_disturbed(s);
	default:
		return is_disturbed(s);
	}
}

static bool has_details(const struct ibv_wc *wc, const struct ibv_wc *due)
{
	int flags = wc->wc_flags & (IBV_WC_WITH_IMM | IBV_WC_WITH_INV);

	return wc->byte_len == due->byte_len && flags == (int)due->wc_flags &&
	       (!flags || wc->imm_data == due->imm_data);
}

static bool take(struct session *s, const struct ibv_wc *wc)
{
	struct due *queue = wc->wr_id & RECEIVE_ID ? &s->receives : &s->sends;
	const struct ibv_wc *due = &queue->wcs[queue->done % QUEUE_DEPTH];

	if (wc->status) {
		if (!is_excused(s, wc->status))
			fail(s, "a %s ended in \"%s\", cause %u",
			     queue == &s->sends ? "send" : "receive",
			     ibv_wc_status_str(wc->status), wc->vendor_err);
		worker.seat->error_completions++;
		return false;
	}

	if (queue->done == queue->posted ||
	    (uint32_t)wc->wr_id != queue->done || wc->opcode != due->opcode ||
	    wc->qp_num != s->id->qp->qp_num ||
	    (queue == &s->receives && !has_details(wc, due)))
		fail(s,
		     "completion %u has opcode %d and %u bytes; %u was due, with %d and %u",
		     (uint32_t)wc->wr_id, wc->opcode, wc->byte_len, queue->done,
		     due->opcode, due->byte_len);
	queue->done++;
	return true;
}

/* Once the CQ is armed and found empty, only its event leads to a poll. */
static bool doze(struct session *s, uint64_t since, bool *may_poll)
{
	struct ibv_cq *cq;
	void *context;

	if (!s->channel) {
		if (now_ms() - since > SPIN_MS)
			usleep(SPIN_MS * 1000);
		return true;
	}
	if (!s->armed) {
		s->armed = true;
		return MUST(s, !ibv_req_notify_cq(s->cq, 0));
	}

	*may_poll = is_readable(s->channel->fd, TICK_MS);
	if (!*may_poll)
		return true;
	if (!MUST(s, !ibv_get_cq_event(s->channel, &cq, &context)))
		return false;
	ibv_ack_cq_events(cq, 1);
	s->armed = false;
	return true;
}

/* Only a request can find out that the peer has gone. */
static bool probe(struct session *s, uint64_t *last)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_RDMA_WRITE,
				  .send_flags = IBV_SEND_SIGNALED };

	if (s->sends.done != s->sends.posted ||
	    now_ms() - *last < PROBE_AFTER_MS)
		return true;

	*last = now_ms();
	return post_send(s, &wr);
}

static bool await(struct session *s, const struct due *queue, uint32_t count)
{
	uint64_t since = now_ms(), last_probe = since;
	const char *what = queue == &s->sends ? "a send" : "a receive";
	bool may_poll = true;
	struct ibv_wc wc;

	while (queue->done < count) {
		int polled = may_poll ? ibv_poll_cq(s->cq, 1, &wc) : 0;

		if (!MUST(s, polled >= 0) || (polled && !take(s, &wc)))
			return false;
		if (!polled &&
		    !(keep_waiting(s, since, s->fragile ? NULL : what) &&
		      (!s->fragile || probe(s, &last_probe)) &&
		      doze(s, since, &may_poll)))
			return false;
	}
	return true;
}

bool await_sends(struct session *s)
{
	return await(s, &s->sends, s->sends.posted);
}

/* Until @count have completed since the session began. */
bool await_receives(struct session *s, uint32_t count)
{
	return await(s, &s->receives, count);
}
