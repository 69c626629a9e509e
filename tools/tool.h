/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HFI1TID_TOOL_H
#define HFI1TID_TOOL_H

#include <stdio.h>

/* As env(1) has them, apart from any status of the program's own. */
enum {
	EXIT_USAGE = 2,
	EXIT_TOOL_FAILED = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

_Noreturn void usage(int status);
int run_command(int argc, char **argv);

struct stats {
	const char *path;
	FILE *file;
	int rows_fd;
};

void stats_open(struct stats *stats);
void stats_write(struct stats *stats);

/* Each ends the program if it fails. */
char *format(const char *template, ...) __attribute__((format(printf, 1, 2)));
void set_variable(const char *name, const char *value);

#endif
