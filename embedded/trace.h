/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where trace events go: the file of --trace, and `hfi1tid trace`. */
#ifndef HFI1TID_EMBEDDED_TRACE_H
#define HFI1TID_EMBEDDED_TRACE_H

#include "progress.h"

struct trace {
	bool explain;

	struct hfi1tid_lock lock; /* no other is taken under it */
	int file;
	int listener;
	u32 lost; /* lines that the listener has had no room for */
};

void trace_init(struct trace *trace);
void trace_open(struct trace *trace);
void trace_find_listener(struct trace *trace);
void trace_close(struct trace *trace);

#endif
