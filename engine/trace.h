/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * For each event of trace_events.h, <host-trace.h> supplies
 * trace_hfi1tid_EVENT(struct hfi1tid_dev *dev, u32 qpn, u32, u32, u32, u32)
 * and trace_hfi1tid_EVENT_enabled(), as the kernel's tracepoints have them.
 * The event qp_failure has a line of text in place of the four values, for
 * which it also supplies hfi1tid_format_gid(text, gid, is_ipv4).
 */
#ifndef HFI1TID_TRACE_H
#define HFI1TID_TRACE_H

#include <host-trace.h>

/* The values are worked out only if someone is listening. */
#define hfi1tid_trace(event, qp, ...)                               \
	do {                                                        \
		if (trace_hfi1tid_##event##_enabled())              \
			trace_hfi1tid_##event((qp)->dev, (qp)->qpn, \
					      __VA_ARGS__);         \
	} while (0)

#endif
