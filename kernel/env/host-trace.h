/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The engine's trace events, as tracepoints. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM hfi1tid

#if !defined(HFI1TID_HOST_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define HFI1TID_HOST_TRACE_H

#include <linux/tracepoint.h>

#include "engine/trace_events.h"

/* A device can be renamed at any moment, so its name gets a fixed room. */
#define HFI1TID_TRACE_NAME 32

struct hfi1tid_dev;
const char *hfi1tid_dev_name(struct hfi1tid_dev *dev);

#define hfi1tid_format_gid(text, gid, is_ipv4)                              \
	((is_ipv4) ?                                                        \
		 snprintf(text, HFI1TID_ADDRESS_TEXT, "%pI4", (gid) + 12) : \
		 snprintf(text, HFI1TID_ADDRESS_TEXT, "%pI6c", gid))

/* clang-format off */
TRACE_EVENT(hfi1tid_qp_failure,
	TP_PROTO(struct hfi1tid_dev *dev, u32 qpn, const char *reason),
	TP_ARGS(dev, qpn, reason),
	TP_STRUCT__entry(
		__array(char, device, HFI1TID_TRACE_NAME)
		__field(u32, qp)
		__array(char, reason, HFI1TID_FAILURE_TEXT)
	),
	TP_fast_assign(
		strscpy(__entry->device, hfi1tid_dev_name(dev),
			HFI1TID_TRACE_NAME);
		__entry->qp = qpn;
		strscpy(__entry->reason, reason, HFI1TID_FAILURE_TEXT);
	),
	TP_printk("%s qp=%u %s", __entry->device, __entry->qp, __entry->reason)
);

#define HFI1TID_TRACEPOINT(event, a, b, c, d)					\
TRACE_EVENT(hfi1tid_##event,							\
	TP_PROTO(struct hfi1tid_dev *dev, u32 qpn, u32 a, u32 b, u32 c, u32 d),	\
	TP_ARGS(dev, qpn, a, b, c, d),						\
	TP_STRUCT__entry(							\
		__array(char, device, HFI1TID_TRACE_NAME)			\
		__field(u32, qp)						\
		__field(u32, a)							\
		__field(u32, b)							\
		__field(u32, c)							\
		__field(u32, d)							\
	),									\
	TP_fast_assign(								\
		strscpy(__entry->device, hfi1tid_dev_name(dev),			\
			HFI1TID_TRACE_NAME);					\
		__entry->qp = qpn;						\
		__entry->a = a;							\
		__entry->b = b;							\
		__entry->c = c;							\
		__entry->d = d;							\
	),									\
	TP_printk("%s qp=%u " #a "=%u " #b "=%u " #c "=%u " #d "=%u",		\
		  __entry->device, __entry->qp,				\
		  __entry->a, __entry->b, __entry->c, __entry->d)		\
);
/* clang-format on */

HFI1TID_TRACE_EVENTS(HFI1TID_TRACEPOINT)

#endif

#undef TRACE_INCLUDE_PATH
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_PATH .
/* clang-format off */
#define TRACE_INCLUDE_FILE host-trace
/* clang-format on */
#include <trace/define_trace.h>
