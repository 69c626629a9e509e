// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What `hfi1tid stat` and `hfi1tid top` ask of this process. */
#include <sys/mman.h>
#include <unistd.h>

#include "device.h"
#include "engine/dv.h"
#include "engine/wire/wire.h"

_Static_assert(HFI1TID_PACKET_OVERHEAD == HFI1TID_MAX_OVERHEAD,
	       "hfi1tid doctor works out the path MTU as the engine does");

static bool append(int fd, const void *data, size_t len)
{
	return write(fd, data, len) == (ssize_t)len;
}

static bool append_device(struct device *dev, int fd)
{
	struct hfi1tid_report report = { .ifindex = dev->port.ifindex };
	int i;

	for (i = 0; i < HFI1TID_NUM_COUNTERS; i++)
		report.counter[i] = READ_ONCE(dev->stats->counter[i]) -
				    dev->inherited_counts[i];
	hfi1tid_dv_query_device(&dev->engine, 0, &report.tid);
	hfi1tid_dv_query_congestion(&dev->engine, &report.congestion);
	return append(fd, &report, sizeof(report));
}

static bool append_qps(struct device *dev, int fd)
{
	struct hfi1tid_qp_figures figures;
	struct hfi1tid_qp *qp;
	u32 position = 0;

	while ((qp = hfi1tid_table_get_next(&dev->engine.qps, &position))) {
		hfi1tid_dv_query_figures(qp, &figures);
		hfi1tid_qp_put(qp);
		if (!append(fd, &figures, sizeof(figures)))
			return false;
	}
	return true;
}

/* Returns a file, so that a slow reader cannot hold us up; or -1. */
int report_create(struct device *dev)
{
	int fd = memfd_create("hfi1tid-report", MFD_CLOEXEC);

	if (fd >= 0 && !(append_device(dev, fd) && append_qps(dev, fd)))
		close_fd(&fd);
	return fd;
}
