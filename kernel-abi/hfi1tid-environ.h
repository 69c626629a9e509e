/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The variables by which `hfi1tid run` configures the embedded device. */
#ifndef HFI1TID_ENVIRON_H
#define HFI1TID_ENVIRON_H

#define HFI1TID_ENV_EXPLAIN "HFI1TID_EXPLAIN"
#define HFI1TID_ENV_FAULT "HFI1TID_FAULT"
#define HFI1TID_ENV_NETDEV "HFI1TID_NETDEV"
#define HFI1TID_ENV_PCAP "HFI1TID_PCAP"
#define HFI1TID_ENV_WIRE "HFI1TID_WIRE"
#define HFI1TID_ENV_STATS "HFI1TID_STATS"
#define HFI1TID_ENV_TID_THRESHOLD "HFI1TID_TID_THRESHOLD"
#define HFI1TID_ENV_TRACE "HFI1TID_TRACE"

/* The chance of what always happens. */
#define HFI1TID_CERTAIN 1000000000

/* Zero turns each fault off. */
struct hfi1tid_faults {
	unsigned long long drop; /* these two are chances */
	unsigned long long reorder;
	unsigned long long delay_ns;
	unsigned long long seed;
	unsigned long long fail_qp; /* these two are counts of packets */
	unsigned long long fail_port;
};

/* HFI1TID_FAULT, for printf() with a pointer, or for scanf() with & before it. */
#define HFI1TID_FAULTS_FORMAT "%llu %llu %llu %llu %llu %llu"
#define HFI1TID_FAULTS_FIELDS(faults)                                  \
	faults->drop, faults->reorder, faults->delay_ns, faults->seed, \
		faults->fail_qp, faults->fail_port

#endif
