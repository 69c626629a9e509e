/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The module's tracepoints, in a buffer of our own so that no tracer is upset. */
#ifndef HFI1TID_TOOL_TRACEFS_H
#define HFI1TID_TOOL_TRACEFS_H

#include <stdbool.h>

/* Returns a descriptor to poll, or -1 after a warning. It closes at exit. */
int tracefs_open(bool only_failures);
/* Passes on what has come, as lines of the embedded device's form. */
bool tracefs_read(void (*show)(char *line));
/* What has come can still be read. */
void tracefs_stop(void);

#endif
