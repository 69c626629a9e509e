/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The trace events; docs/tracing.md says what each one means. */
#ifndef HFI1TID_TRACE_EVENTS_H
#define HFI1TID_TRACE_EVENTS_H

#include "kernel-abi/hfi1tid-figures.h"

/* The room for the words of qp_failure. */
#define HFI1TID_FAILURE_TEXT 384

/* X(event, and the names of its four values) */
#define HFI1TID_TRACE_EVENTS(X)                                 \
	X(tid_flow_alloc, flow, generation, entries, granted)   \
	X(tid_flow_free, flow, generation, entries, granted)    \
	X(tid_wait, entries, bytes, free_entries, granted)      \
	X(tid_build, opcode, psn, flow_psn, len)                \
	X(tid_receive, opcode, psn, flow_psn, len)              \
	X(tid_sender, psn, arrived, in_flight, window)          \
	X(rc_sender, acked_psn, next_psn, window, retries)      \
	X(rc_ack, psn, syndrome, acked_psn, next_psn)           \
	X(rc_probe, acked_psn, next_psn, probes, round_trip_us) \
	X(rc_timeout, acked_psn, next_psn, retries, timeout)    \
	X(rc_receive_error, psn, syndrome, offset, msn)         \
	X(wqe_error, opcode, syndrome, cause, index)            \
	X(cnp_send, peer_qp, opcode, psn, len)                  \
	X(cnp_receive, peer_qp, ccti, kib_per_s, logged)

#endif
