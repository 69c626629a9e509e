/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The engine, on the simulator's host: two devices, whose programs break the
 * rules and whose packets are tampered with.
 */
#ifndef FUZZ_ENGINE_H
#define FUZZ_ENGINE_H

#include "tests/fuzz/plausible.h"
#include "tests/sim/program.h"

#define NUM_SIDES 2

/* main.c */
u32 draw_events(void);
void run_events(u32 count);
action_fn run_some;

/* verbs.c */
void programs_start(void);
void programs_stop(void);
/* Returns NULL if the drawn one does not exist. */
struct host_qp *draw_qp(void);
action_fn connect_pair, modify_qp, remove_qp, send_work, recv_work, rewrite,
	converse, poll_cqs, resize_cq, replace_mr, change_group, use_dv;

/* packets.c */
void capture_start(void);
void capture_stop(void);
action_fn forge_packet, repeat_packet, intercept_packet, lose_packets;

static inline struct device *device_of(struct hfi1tid_qp *qp)
{
	return container_of(qp->dev, struct device, engine);
}

#endif
