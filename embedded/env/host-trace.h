/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The trace events in user space: lines of text. */
#ifndef HFI1TID_HOST_TRACE_H
#define HFI1TID_HOST_TRACE_H

#include "engine/host.h"
#include "engine/trace_events.h"

/* The host defines these two. A line has no newline of its own. */
extern bool hfi1tid_tracing;
void hfi1tid_trace_line(struct hfi1tid_dev *dev, const char *format, ...)
	__attribute__((cold, format(printf, 2, 3)));

#define DEFINE_TRACE_EVENT(event, a, b, c, d)                                 \
	static inline bool trace_hfi1tid_##event##_enabled(void)              \
	{                                                                     \
		return unlikely(hfi1tid_tracing);                             \
	}                                                                     \
	static inline void trace_hfi1tid_##event(                             \
		struct hfi1tid_dev *dev, u32 qpn, u32 a, u32 b, u32 c, u32 d) \
	{                                                                     \
		hfi1tid_trace_line(dev,                                       \
				   #event ": qp=%#x " #a "=%u " #b "=%u " #c  \
					  "=%u " #d "=%u",                    \
				   qpn, a, b, c, d);                          \
	}

HFI1TID_TRACE_EVENTS(DEFINE_TRACE_EVENT)

#endif
