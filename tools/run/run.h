/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The options of `hfi1tid run`. Each function ends the program if it fails. */
#ifndef HFI1TID_TOOL_RUN_H
#define HFI1TID_TOOL_RUN_H

#include <pthread.h>

#include "tools/tool.h"

struct stats {
	const char *path;
	FILE *file;
	int rows_fd;
};

void stats_open(struct stats *stats);
void stats_write(struct stats *stats);

struct capture {
	const char *path;
	struct pcap_dumper *dumper;
	int sock;
	pthread_t thread;
	void *in_flight; /* a tree of struct flow */
	int error; /* the first in writing */
};

/* Before the program starts, once it has, and when it has ended. */
void capture_open(struct capture *capture);
void capture_start(struct capture *capture);
void capture_finish(struct capture *capture);

void add_faults(const char *list);

#endif
