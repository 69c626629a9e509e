/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef SOAK_H
#define SOAK_H

#include <errno.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>

#include "board.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define MAX_OPS 8
#define MAX_SGES 3
#define MAX_INLINE 64
#define QUEUE_DEPTH 32
#define RIGHTS                                              \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | \
	 IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)
/* How often a thread that waits looks at the board. */
#define TICK_MS 10

enum end {
	CLIENT,
	SERVER
};

/* What one end of a fragile session does amid its last round. */
enum teardown {
	TEARDOWN_DESTROY_QP,
	TEARDOWN_FAIL_QP,
	TEARDOWN_RESET_QP,
	TEARDOWN_DEREGISTER,
	TEARDOWN_ALL,
	TEARDOWN_NONE,
};

struct worker {
	struct board *board;
	struct seat *seat;
	uint32_t index;
	uint64_t epoch;
	/* Each session is one small round, and nothing else. */
	bool brief;
	struct sockaddr_storage addresses[WORKERS];
	atomic_bool stopping;
	atomic_uint sessions;
};

/* The connection request's private data. */
struct offer {
	uint64_t seed;
	uint32_t worker[2];
	uint64_t epoch[2];
};

/* What an end says when its memory is ready for a round. */
struct greeting {
	uint64_t addr;
	uint32_t rkey;
	uint32_t invalidate;
	uint32_t datagram_qpn;
};

/* The completions that are due, in their order. */
struct due {
	struct ibv_wc wcs[QUEUE_DEPTH];
	uint32_t posted;
	uint32_t done;
};

struct datagrams {
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_ah *ah;
	struct ibv_mr *mr;
	struct datagram *slots;
	union ibv_gid group;
	bool attached;
	bool sending;
	uint32_t dest_qpn;
};

struct session {
	struct offer offer;
	enum end end;
	/* Both ends make the same draws from the first. */
	uint64_t common_dice;
	uint64_t own_dice;

	size_t arena_size;
	uint32_t rounds_left;
	/* Its timeouts are so short that it may fail by itself. */
	bool fragile;
	enum teardown teardown;
	enum ibv_qp_type datagram_type;

	struct rdma_event_channel *events;
	struct rdma_cm_id *id;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_mr *mr;
	struct ibv_mw *window;
	struct ibv_mr *inbox_mr;
	struct datagrams datagrams;

	uint8_t *arena;
	uint8_t *expected;
	struct greeting inbox;
	struct greeting peer;
	struct due sends;
	struct due receives;
	bool armed;
};

extern struct worker worker;

/* SplitMix64 */
static inline uint64_t roll(uint64_t *dice)
{
	uint64_t z = *dice += 0x9e3779b97f4a7c15;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z ^ z >> 31;
}

static inline uint32_t below(uint64_t *dice, uint32_t bound)
{
	return roll(dice) % bound;
}

static inline bool one_in(uint64_t *dice, uint32_t count)
{
	return !below(dice, count);
}

/* verdict.c. A function that returns false has ended its session, with cause. */
_Noreturn void fail(const struct session *s, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
bool is_disturbed(const struct session *s);
bool verb_worked(const struct session *s, bool ok, const char *call);
bool peer_was_there(const struct session *s, bool ok, const char *call);
uint64_t now_ms(void);
bool keep_waiting(const struct session *s, uint64_t since, const char *what);
bool is_readable(int fd, int timeout_ms);
void check_bytes(const struct session *s, const uint8_t *actual,
		 const uint8_t *expected, size_t len, const char *what);

#define MUST(s, condition) verb_worked(s, condition, #condition)
#define MUST_REACH(s, condition) peer_was_there(s, condition, #condition)

/* session.c */
void session_call(const struct offer *offer);
void session_answer(const struct offer *offer, struct rdma_cm_id *id);
bool session_await_event(struct session *s, enum rdma_cm_event_type type);

/* objects.c */
bool objects_create(struct session *s);
bool objects_renew_region(struct session *s);
bool objects_open_window(struct session *s, struct greeting *greeting);
bool objects_meddle(struct session *s);
void objects_tear_down(struct session *s);
void objects_destroy(struct session *s);

/* queues.c */
void expect_send(struct session *s, enum ibv_wc_opcode opcode);
bool post_send(struct session *s, struct ibv_send_wr *wr);
bool post_receive(struct session *s, struct ibv_sge *sges, int count,
		  const struct ibv_wc *due);
bool await_sends(struct session *s);
bool await_receives(struct session *s, uint32_t count);

/* round.c */
bool round_expect_greeting(struct session *s);
bool round_play(struct session *s);

/* datagrams.c */
bool datagrams_create(struct session *s);
bool datagrams_exchange(struct session *s);
void datagrams_destroy(struct session *s);

#endif
