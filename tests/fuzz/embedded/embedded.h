/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The embedded host. Two devices stand for two processes, with real sockets and
 * rings between them, but one thread does all, so an input always plays alike.
 */
#ifndef FUZZ_EMBEDDED_H
#define FUZZ_EMBEDDED_H

#include "embedded/cm/id.h"
#include "tests/fuzz/plausible.h"

#define NUM_PROCESSES 2
#define NUM_CM_CHANNELS 2

struct process {
	struct device *dev; /* unless it is the current one */
	int context_fd; /* these are -1 while closed */
	int cm_fd[NUM_CM_CHANNELS];
};

/* main.c */
extern struct process *current;
/* What regions are made of. One page of it faults. */
extern u8 *memory;
#define MEMORY_SIZE (3 * REGION_SIZE)
#define FAULTING_PAGE (2 * REGION_SIZE)

/* Makes a process the current one, and its device the running one. */
void enter(u32 index);
u32 current_index(void);
/* Does what the threads would. */
void serve(u32 rounds);
void close_file(int *fd);
action_fn run_some;

/* system.c */
void pass_time(u64 ns);
int count_mappings(void);

/* uverbs.c */
void open_context(void);
/* Of the current process; NULL if it has none. */
struct hfi1tid_qp *draw_qp(void);
struct hfi1tid_qp *peer_of(struct hfi1tid_qp *qp);
action_fn connect_pair, uverbs_command, uverbs_method;

/* cm.c */
action_fn cm_converse, ucma_command, forge_mad;

/* link.c */
action_fn forge_record, rewrite_link, forge_hello;

#endif
