/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The trace event qp_failure, which says in words why a QP fails. Each of these
 * is called under the QP's lock just before the failure, or the NAK that will
 * bring it about. Only the first reason is given.
 */
#ifndef HFI1TID_EXPLAIN_H
#define HFI1TID_EXPLAIN_H

#include "engine/qp.h"

/* For what no one request is to blame for. */
void hfi1tid_explain(struct hfi1tid_qp *qp, const char *why);
/* These two go by the status of the request, and of the receive WQE. */
void hfi1tid_explain_request(struct hfi1tid_qp *qp,
			     struct hfi1tid_request *request);
void hfi1tid_explain_recv(struct hfi1tid_qp *qp);

/* A request of the peer's, which asked for @access to @range unless NULL. */
struct hfi1tid_refusal {
	const struct hfi1tid_sge *range;
	u32 access;
	enum hfi1tid_cause cause;
	const char *why; /* in place of a cause */
};

void hfi1tid_explain_refusal(struct hfi1tid_qp *qp,
			     const struct hfi1tid_refusal *refusal);

#endif
