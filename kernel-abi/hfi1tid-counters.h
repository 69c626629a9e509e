/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The device's counters; docs/counters.md says what each one counts. */
#ifndef HFI1TID_COUNTERS_H
#define HFI1TID_COUNTERS_H

#include <linux/types.h>

#define HFI1TID_COUNTERS(X)                       \
	X(TX_PACKETS, tx_packets)                 \
	X(RX_PACKETS, rx_packets)                 \
	X(TX_BYTES, tx_bytes)                     \
	X(RX_BYTES, rx_bytes)                     \
	X(LOCAL_TX_BYTES, local_tx_bytes)         \
	X(LOCAL_RX_BYTES, local_rx_bytes)         \
	X(TID_WRITE_BYTES, tid_write_bytes)       \
	X(TID_READ_BYTES, tid_read_bytes)         \
	X(TID_SEGMENTS, tid_segments)             \
	X(TID_WAITS, tid_waits)                   \
	X(TID_LAPSES, tid_lapses)                 \
	X(TID_REGRANTS, tid_regrants)             \
	X(TID_RESYNCS, tid_resyncs)               \
	X(TID_RESENT_BYTES, tid_resent_bytes)     \
	X(TID_DROPS, tid_drops)                   \
	X(RDMA_REQUESTS, rdma_requests)           \
	X(DUPLICATE_REQUESTS, duplicate_requests) \
	X(OUT_OF_SEQUENCE, out_of_sequence)       \
	X(RNR_NAKS, rnr_naks)                     \
	X(RETRIES, retries)                       \
	X(PROBES, probes)                         \
	X(TIMEOUTS, timeouts)                     \
	X(ECN_MARKS, ecn_marks)                   \
	X(CNPS_SENT, cnps_sent)                   \
	X(CNPS_RECEIVED, cnps_received)           \
	X(UNRELIABLE_DROPS, unreliable_drops)     \
	X(ICRC_ERRORS, icrc_errors)               \
	X(RX_DROPS, rx_drops)                     \
	X(TX_ERRORS, tx_errors)                   \
	X(QP_ERRORS, qp_errors)

#define HFI1TID_COUNTER_ENUM(id, name) HFI1TID_CNT_##id,
enum hfi1tid_counter {
	HFI1TID_COUNTERS(HFI1TID_COUNTER_ENUM) HFI1TID_NUM_COUNTERS
};

/*
 * The file that HFI1TID_STATS names holds this many rows. Each process on an
 * embedded device adds to a row of its own, and the reader sums them.
 */
#define HFI1TID_STATS_ROWS 256

struct hfi1tid_stats_row {
	__aligned_u64 counter[HFI1TID_NUM_COUNTERS];
} __attribute__((aligned(64)));

#endif
