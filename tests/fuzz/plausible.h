/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Attributes, WQEs and headers that suit a live QP, for garbling. */
#ifndef FUZZ_PLAUSIBLE_H
#define FUZZ_PLAUSIBLE_H

#include "engine/burst.h"
#include "engine/qp.h"
#include "engine/srq.h"
#include "input.h"

#define REGION_SIZE (80 * KIB)

extern const u8 group_gid[16];

/* The target defines these: what @qp's program has, or NULL, and where it is. */
struct hfi1tid_mr *draw_mr(struct hfi1tid_qp *qp);
const u8 *gid_of(struct hfi1tid_qp *qp);

u32 draw_length(void);
struct hfi1tid_qp_cap draw_cap(void);
struct hfi1tid_qp_attr draw_attr(void);
/* Sets @attr's state and destination, and returns the mask for that step. */
u32 aim_attr(struct hfi1tid_qp_attr *attr, struct hfi1tid_qp *qp,
	     struct hfi1tid_qp *peer, enum hfi1tid_qp_state state);

/* None of these rings the doorbell. */
void post_send(struct hfi1tid_qp *qp, struct hfi1tid_qp *peer);
/* An empty SEND, and a receive for the answer. */
void post_turn(struct hfi1tid_qp *qp);
void post_recvs(struct hfi1tid_qp *qp);
void consume_cqes(struct hfi1tid_cq *cq);
/* Garbles a part of @qp's rings or CQs, now or while the engine reads it. */
void rewrite_rings(struct hfi1tid_qp *qp);

/* What @qp might be waiting for. */
struct hfi1tid_header draw_header(struct hfi1tid_qp *qp);

#endif
