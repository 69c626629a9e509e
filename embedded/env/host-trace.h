/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The trace events in user space: lines of text. */
#ifndef HFI1TID_HOST_TRACE_H
#define HFI1TID_HOST_TRACE_H

#include <arpa/inet.h>

#include "engine/host.h"
#include "engine/trace_events.h"

/* The host defines these three. A line has no newline of its own. */
extern bool hfi1tid_tracing;
void hfi1tid_trace_line(struct hfi1tid_dev *dev, const char *format, ...)
	__attribute__((cold, format(printf, 2, 3)));
void trace_hfi1tid_qp_failure(struct hfi1tid_dev *dev, u32 qpn,
			      const char *reason);

/* Failures are rare enough to look for a listener each time. */
static inline bool trace_hfi1tid_qp_failure_enabled(void)
{
	return true;
}

static inline void hfi1tid_format_gid(char *text, const u8 *gid, bool is_ipv4)
{
	inet_ntop(is_ipv4 ? AF_INET : AF_INET6, is_ipv4 ? gid + 12 : gid, text,
		  HFI1TID_ADDRESS_TEXT);
}

#define DEFINE_TRACE_EVENT(event, a, b, c, d)                                 \
	static inline bool trace_hfi1tid_##event##_enabled(void)              \
	{                                                                     \
		return unlikely(READ_ONCE(hfi1tid_tracing));                  \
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
