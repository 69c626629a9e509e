// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* --trace. Processes share the file, so each line is one appending write. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "device.h"
#include "engine/trace.h"
#include "kernel-abi/hfi1tid-environ.h"

#define MAX_LINE 256

bool hfi1tid_tracing;

/* A process that cannot reach the file still works, but is not traced. */
void trace_open(struct device *dev)
{
	const char *path = getenv(HFI1TID_ENV_TRACE);

	if (path) {
		dev->trace_fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
		if (dev->trace_fd < 0)
			complain(-errno, "this process is left out of --trace");
	}
	hfi1tid_tracing = dev->trace_fd >= 0;
}

void hfi1tid_trace_line(struct hfi1tid_dev *dev, const char *format, ...)
{
	u64 now = hfi1tid_host_now_ns();
	char line[MAX_LINE];
	va_list args;
	size_t len;

	len = snprintf(line, sizeof(line), "%llu.%09llu %d ",
		       now / NSEC_PER_SEC, now % NSEC_PER_SEC, getpid());
	va_start(args, format);
	len += vsnprintf(line + len, sizeof(line) - len, format, args);
	va_end(args);

	len = min(len, sizeof(line) - 1);
	line[len++] = '\n';
	if (write(to_device(dev)->trace_fd, line, len) < 0 &&
	    xchg(&hfi1tid_tracing, false))
		complain(-errno, "--trace ends here");
}
