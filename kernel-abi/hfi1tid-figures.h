/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What either host tells `hfi1tid top` of a QP; hfi1tid(1) explains each.
 * The module gives them under these names, as attributes of its QP dump.
 */
#ifndef HFI1TID_FIGURES_H
#define HFI1TID_FIGURES_H

#include <linux/types.h>

/* X(name, bits): totals, which wrap at that width. */
#define HFI1TID_QP_TOTALS(X)  \
	X(tx_bytes, 64)       \
	X(rx_bytes, 64)       \
	X(requests, 32)       \
	X(resent_packets, 32) \
	X(timeouts, 32)       \
	X(rnr_waits, 32)      \
	X(tid_waits, 32)      \
	X(link_waits, 32)     \
	X(cnps, 32)

#define HFI1TID_QP_TOTAL_FIELD(name, bits) __u##bits name;
struct hfi1tid_qp_totals {
	HFI1TID_QP_TOTALS(HFI1TID_QP_TOTAL_FIELD)
};

#define HFI1TID_ADDRESS_TEXT 48
#define HFI1TID_LINK_TEXT 8

struct hfi1tid_qp_figures {
	struct hfi1tid_qp_totals totals;
	__u32 qpn;
	__u32 peer_qpn;
	__u32 type; /* this and the next as in verbs */
	__u32 state;
	char peer[HFI1TID_ADDRESS_TEXT]; /* both are empty unless connected */
	char link[HFI1TID_LINK_TEXT];
};

#endif
