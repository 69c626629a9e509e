// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * --stats. The counters lie in memory of ours, so they take in every process
 * that the program starts, however it ends.
 */
#include <err.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernel-abi/hfi1tid-counters.h"
#include "kernel-abi/hfi1tid-environ.h"
#include "run.h"

static struct hfi1tid_stats_row rows[HFI1TID_STATS_ROWS];

void stats_open(struct stats *stats)
{
	char *rows_path;

	stats->file = fopen(stats->path, "we");
	if (!stats->file)
		err(EXIT_TOOL_FAILED, "cannot write %s", stats->path);

	stats->rows_fd = memfd_create("hfi1tid-stats", MFD_CLOEXEC);
	if (stats->rows_fd < 0 || ftruncate(stats->rows_fd, sizeof(rows)))
		err(EXIT_TOOL_FAILED, "cannot make room for the counters");

	/* By path, since a program may close the descriptors it inherits. */
	rows_path = format("/proc/%d/fd/%d", getpid(), stats->rows_fd);
	set_variable(HFI1TID_ENV_STATS, rows_path);
	free(rows_path);
}

void stats_write(struct stats *stats)
{
	int counter, row;

	if (pread(stats->rows_fd, rows, sizeof(rows), 0) != sizeof(rows))
		err(EXIT_TOOL_FAILED, "cannot read the counters");

	for (counter = 0; counter < HFI1TID_NUM_COUNTERS; counter++) {
		unsigned long long sum = 0;

		for (row = 0; row < HFI1TID_STATS_ROWS; row++)
			sum += rows[row].counter[counter];
		fprintf(stats->file, "%s\n  \"%s\": %llu", counter ? "," : "{",
			counter_names[counter], sum);
	}
	fputs("\n}\n", stats->file);
	if (fclose(stats->file))
		err(EXIT_TOOL_FAILED, "cannot write %s", stats->path);
}
