/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How the hfi1tid command finds the embedded device's processes, and sees in. */
#ifndef HFI1TID_INSPECT_H
#define HFI1TID_INSPECT_H

#include "hfi1tid-counters.h"
#include "hfi1tid-figures.h"
#include "hfi1tid-ioctl.h"

/*
 * Every abstract socket's name starts so, with the effective user id. The
 * version keeps builds that cannot talk from meeting. A process listens under
 * the number of its slot, for connections of type SOCK_SEQPACKET.
 */
#define HFI1TID_SOCKET_PREFIX "hfi1tid/3/%u/"
/* As many descriptors as one message can carry; slot 0 is kept for QP 1. */
#define HFI1TID_SLOTS 253
/* What a process asks for its UDP sockets; net.core may allow less. */
#define HFI1TID_SOCKET_BUFFER (4 << 20)

/* The most that a packet has besides its payload, IP header included. */
#define HFI1TID_PACKET_OVERHEAD 100

/* A caller's first message. */
struct hfi1tid_hello {
	__u32 request;
	__u32 slot;
	__u32 arg;
};

/* Each is answered with one byte. */
enum hfi1tid_tool_request {
	/* A file that holds a struct hfi1tid_report comes with it. */
	HFI1TID_ASK_REPORT = 0x100,
	/* The process has connected to HFI1TID_EVENTS_SOCKET by then. */
	HFI1TID_ASK_EVENTS,
};

/*
 * Where `hfi1tid trace` listens; each message is a line. A process looks for
 * the first as it opens the device, and for the second when a QP fails.
 */
#define HFI1TID_EVENTS_SOCKET "trace/events"
#define HFI1TID_FAILURES_SOCKET "trace/failures"
#define HFI1TID_TRACE_LINE 512

struct hfi1tid_report {
	__aligned_u64 counter[HFI1TID_NUM_COUNTERS];
	struct hfi1tid_device_info tid;
	struct hfi1tid_congestion_log congestion;
	__u32 ifindex; /* on which it has UDP port 4791, or 0 */
	__u32 reserved;
	struct hfi1tid_qp_figures qps[]; /* to the end of the file */
};

/* Each datagram to the socket of --pcap is this, then an IP packet. */
struct hfi1tid_capture {
	__aligned_u64 time_ns; /* of CLOCK_REALTIME */
	/* The same for a packet's sender and its receiver, and for few others. */
	__aligned_u64 flow;
	__u32 received;
	__u32 reserved;
};

#endif
