/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Congestion control by ECN. A marked packet draws a CNP, which raises the
 * sender's CCTI; time lowers it again; and the CCTI sets the pace of the QP's
 * data. All is called under the QP's lock.
 */
#ifndef HFI1TID_CONGESTION_H
#define HFI1TID_CONGESTION_H

#include "engine/link.h"
#include "kernel-abi/hfi1tid-ioctl.h"

#define HFI1TID_ECN_MASK 3
#define HFI1TID_ECN_CAPABLE 2
#define HFI1TID_ECN_MARKED 3

static inline u8 hfi1tid_ecn_capable(u8 traffic_class)
{
	return (traffic_class & ~HFI1TID_ECN_MASK) | HFI1TID_ECN_CAPABLE;
}

/* From this CCTI on, 100 MB/s, a CNP is logged. */
#define HFI1TID_CCTI_THRESHOLD 56

struct hfi1tid_congestion_ring {
	struct hfi1tid_lock lock; /* nests inside a QP's */
	u64 total;
	u32 next;
	struct hfi1tid_congestion_event events[HFI1TID_CONGESTION_EVENTS];
};

void hfi1tid_congestion_marked(struct hfi1tid_qp *qp,
			       const struct hfi1tid_header *hdr);
bool hfi1tid_congestion_send_cnp(struct hfi1tid_tx *tx);
void hfi1tid_congestion_notified(struct hfi1tid_qp *qp);
u32 hfi1tid_congestion_ccti(struct hfi1tid_qp *qp, u64 now);
u32 hfi1tid_congestion_allowance(struct hfi1tid_qp *qp);
void hfi1tid_congestion_charge(struct hfi1tid_qp *qp, u32 len);

/* The most packets of data that one burst may have now. */
static inline u32 hfi1tid_burst_limit(struct hfi1tid_qp *qp)
{
	u32 limit = HFI1TID_MAX_BURST >> qp->mtu_shift;

	if (unlikely(qp->pace.ccti))
		return min(limit, hfi1tid_congestion_allowance(qp));
	return limit;
}

/*
 * How many packets go between requests for an answer: several to a window, so
 * that one lost costs no timer, and few enough to fit a timeout at any pace.
 */
static inline u32 hfi1tid_answer_interval(const struct hfi1tid_qp *qp,
					  const struct hfi1tid_window *window)
{
	u32 interval = max(window->size / 4, 1U);

	return qp->pace.ccti >= HFI1TID_CCTI_THRESHOLD ? min(interval, 8U) :
							 interval;
}

#endif
