// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The tracepoints' definitions. */
#include "kernel/module.h"

#define CREATE_TRACE_POINTS
#include <host-trace.h>

const char *hfi1tid_dev_name(struct hfi1tid_dev *dev)
{
	return hdev_of(dev)->ibdev.name;
}
