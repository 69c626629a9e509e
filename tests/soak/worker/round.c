// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A round: both ends fill their arenas and greet each other, post their
 * requests at once, say that they are done, and check every byte. Each request
 * has a stretch of both arenas to itself, so their order does not matter.
 */
#include <string.h>

#include "soak.h"

/* A request starts up to this far into its stretch. */
#define SLACK 64

struct op {
	enum ibv_wr_opcode opcode;
	uint32_t len;
	uint32_t offset[2];
	uint64_t operand;
};

struct round {
	const uint8_t *content[2];
	struct op ops[2][MAX_OPS];
	uint32_t num_ops[2];
	size_t used;
	struct greeting greeting;
};

static bool is_atomic(const struct op *op)
{
	return op->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
	       op->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static bool is_send(const struct op *op)
{
	return op->opcode == IBV_WR_SEND || op->opcode == IBV_WR_SEND_WITH_IMM;
}

static bool has_immediate(const struct op *op)
{
	return op->opcode == IBV_WR_SEND_WITH_IMM ||
	       op->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static void plan_op(struct op *op, uint64_t *dice, size_t start, uint32_t room)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND,
		IBV_WR_SEND_WITH_IMM,
		IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_RDMA_READ,
		IBV_WR_RDMA_READ,
		IBV_WR_ATOMIC_CMP_AND_SWP,
		IBV_WR_ATOMIC_FETCH_AND_ADD,
		IBV_WR_ATOMIC_WRITE,
	};
	uint32_t alignment = 1;
	int end;

	op->opcode = opcodes[below(dice, ARRAY_SIZE(opcodes))];
	op->operand = roll(dice);
	op->len = below(dice, room / 2 + 1);
	if (one_in(dice, 2))
		op->len >>= below(dice, 16);
	if (is_atomic(op) || op->opcode == IBV_WR_ATOMIC_WRITE)
		op->len = alignment = sizeof(uint64_t);

	for (end = CLIENT; end <= SERVER; end++)
		op->offset[end] = (start + SLACK / 2 + below(dice, SLACK / 2)) &
				  -alignment;
}

static void plan(struct session *s, struct round *round)
{
	uint64_t *dice = &s->common_dice;
	uint32_t room, i;
	int end;

	for (end = CLIENT; end <= SERVER; end++) {
		round->content[end] =
			worker.board->noise + below(dice, MAX_ARENA);
		round->num_ops[end] = 1 + below(dice, MAX_OPS);
	}

	room = s->arena_size - 2 * MAX_OPS * (SLACK + sizeof(uint64_t)) - SLACK;
	for (end = CLIENT; end <= SERVER; end++) {
		for (i = 0; i < round->num_ops[end]; i++) {
			struct op *op = &round->ops[end][i];

			plan_op(op, dice, round->used, room);
			round->used += op->len + SLACK;
			if (op->len > sizeof(uint64_t))
				room -= op->len;
		}
	}
	round->used += SLACK;
}

static uint64_t word_before(const struct round *round, const struct op *op,
			    enum end end)
{
	uint64_t word;

	memcpy(&word, round->content[end] + op->offset[end], sizeof(word));
	return word;
}

/* A comparison is meant to hold if the operand is even. */
static uint64_t word_after(const struct op *op, uint64_t before)
{
	if (op->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		return before + op->operand;
	return op->operand % 2 ? before : op->operand;
}

static void predict(struct session *s, const struct round *round,
		    const struct op *op, bool ours)
{
	bool fetches = op->opcode == IBV_WR_RDMA_READ || is_atomic(op);
	uint8_t *place = s->expected + op->offset[s->end];
	enum end peer = !s->end;

	if (fetches == ours) {
		memcpy(place, round->content[peer] + op->offset[peer], op->len);
	} else if (is_atomic(op)) {
		uint64_t word = word_after(op, word_before(round, op, s->end));

		memcpy(place, &word, sizeof(word));
	}
}

static void check(struct session *s, const struct round *round)
{
	uint64_t bytes = 0;
	uint32_t end, i;

	memcpy(s->expected, round->content[s->end], round->used);
	for (end = CLIENT; end <= SERVER; end++)
		for (i = 0; i < round->num_ops[end]; i++)
			predict(s, round, &round->ops[end][i], end == s->end);
	check_bytes(s, s->arena, s->expected, round->used, "the arena");

	for (i = 0; i < round->num_ops[s->end]; i++)
		bytes += round->ops[s->end][i].len;
	worker.seat->bytes += bytes;
}

/* Returns the number of pieces, none of which is empty. */
static int cut(struct session *s, const struct op *op, struct ibv_sge *sges,
	       int most)
{
	uintptr_t addr = (uintptr_t)s->arena + op->offset[s->end];
	uint32_t left = op->len;
	int count;

	for (count = 0; left; count++) {
		uint32_t len = count + 1 == most ?
				       left :
				       1 + below(&s->own_dice, left);

		sges[count] = (struct ibv_sge){ addr, len, s->mr->lkey };
		addr += len;
		left -= len;
	}
	return count;
}

static bool request(struct session *s, const struct round *round,
		    const struct op *op, bool signaled)
{
	bool one_word = is_atomic(op) || op->opcode == IBV_WR_ATOMIC_WRITE;
	uint64_t remote = s->peer.addr + op->offset[!s->end];
	struct ibv_sge sges[MAX_SGES];
	struct ibv_send_wr wr = {
		.sg_list = sges,
		.num_sge =
			cut(s, op, sges,
			    one_word ? 1 : 1 + below(&s->own_dice, MAX_SGES)),
		.opcode = op->opcode,
		.send_flags = signaled ? IBV_SEND_SIGNALED : 0,
		.imm_data = op->operand,
		.wr.rdma = { remote, s->peer.rkey },
	};

	if (one_in(&s->own_dice, 16))
		wr.send_flags |= IBV_SEND_FENCE;
	if (is_atomic(op)) {
		wr.wr.atomic.rkey = s->peer.rkey;
		wr.wr.atomic.swap = op->operand;
		wr.wr.atomic.compare_add =
			op->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD ?
				op->operand :
				word_before(round, op, !s->end) +
					op->operand % 2;
	} else if (op->opcode != IBV_WR_RDMA_READ && op->len <= MAX_INLINE) {
		wr.send_flags |= IBV_SEND_INLINE;
	}
	return post_send(s, &wr);
}

static bool request_all(struct session *s, const struct round *round)
{
	uint32_t count = round->num_ops[s->end], i;

	for (i = 0; i < count; i++)
		if (!request(s, round, &round->ops[s->end][i],
			     i + 1 == count || one_in(&s->own_dice, 2)))
			return false;
	return true;
}

static bool expect_request(struct session *s, const struct op *op)
{
	struct ibv_wc due = {
		.opcode = is_send(op) ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM,
		.byte_len = op->len,
		.imm_data = op->operand,
		.wc_flags = has_immediate(op) ? IBV_WC_WITH_IMM : 0,
	};
	struct ibv_sge sges[MAX_SGES];

	if (is_send(op))
		return post_receive(s, sges, cut(s, op, sges, MAX_SGES), &due);
	return !has_immediate(op) || post_receive(s, NULL, 0, &due);
}

bool round_expect_greeting(struct session *s)
{
	struct ibv_sge sge = { (uintptr_t)&s->inbox, sizeof(s->inbox),
			       s->inbox_mr->lkey };
	struct ibv_wc due = { .opcode = IBV_WC_RECV, .byte_len = sge.length };

	return post_receive(s, &sge, 1, &due);
}

/* The peer's requests, its word that they are done, and its next greeting. */
static bool expect_all(struct session *s, const struct round *round)
{
	struct ibv_wc done = {
		.opcode = IBV_WC_RECV,
		.invalidated_rkey = round->greeting.rkey,
		.wc_flags = round->greeting.invalidate ? IBV_WC_WITH_INV : 0,
	};
	uint32_t i;

	for (i = 0; i < round->num_ops[!s->end]; i++)
		if (!expect_request(s, &round->ops[!s->end][i]))
			return false;
	return post_receive(s, NULL, 0, &done) && round_expect_greeting(s);
}

/* Receives that are posted only afterwards may be late, and meet RNR NAKs. */
static bool greet(struct session *s, struct round *round)
{
	bool late = !worker.brief && one_in(&s->own_dice, 4);
	uint32_t greeting_number = s->receives.posted;
	struct greeting *greeting = &round->greeting;
	struct ibv_sge sge = { (uintptr_t)greeting, sizeof(*greeting) };
	struct ibv_send_wr wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED | IBV_SEND_INLINE,
	};

	greeting->addr = (uintptr_t)s->arena;
	greeting->rkey = s->mr->rkey;
	if (s->datagrams.qp)
		greeting->datagram_qpn = s->datagrams.qp->qp_num;
	if (one_in(&s->own_dice, 4) && !objects_open_window(s, greeting))
		return false;

	if (!(late || expect_all(s, round)) || !post_send(s, &wr) ||
	    !await_receives(s, greeting_number))
		return false;
	s->peer = s->inbox;
	return !late || expect_all(s, round);
}

static bool say_done(struct session *s)
{
	struct ibv_send_wr wr = {
		.opcode = s->peer.invalidate ? IBV_WR_SEND_WITH_INV :
					       IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
		.invalidate_rkey = s->peer.rkey,
	};

	return post_send(s, &wr) && await_receives(s, s->receives.posted - 1);
}

static bool invalidate_window(struct session *s, const struct round *round)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_LOCAL_INV,
				  .send_flags = IBV_SEND_SIGNALED,
				  .invalidate_rkey = round->greeting.rkey };

	if (!s->rounds_left || !s->window || s->window->type != IBV_MW_TYPE_2 ||
	    round->greeting.invalidate)
		return true;
	return post_send(s, &wr) && await_sends(s);
}

bool round_play(struct session *s)
{
	struct round round = {};

	plan(s, &round);
	memcpy(s->arena, round.content[s->end], round.used);
	if (!objects_renew_region(s) || !greet(s, &round) ||
	    !request_all(s, &round))
		return false;

	if (!s->rounds_left && s->teardown != TEARDOWN_NONE) {
		objects_tear_down(s);
		return false;
	}
	if (!objects_meddle(s) || !datagrams_exchange(s) || !await_sends(s) ||
	    !say_done(s))
		return false;

	check(s, &round);
	return invalidate_window(s, &round);
}
