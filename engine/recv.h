/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Receive WQEs, from a QP's own queue or an SRQ. All under the QP's lock. */
#ifndef HFI1TID_RECV_H
#define HFI1TID_RECV_H

#include "engine/qp.h"

bool hfi1tid_recv_take(struct hfi1tid_qp *qp, u32 least_shared);
bool hfi1tid_recv_check(struct hfi1tid_qp *qp);
bool hfi1tid_recv_place(struct hfi1tid_qp *qp, u32 offset,
			struct hfi1tid_cursor *src, u32 len, bool last);
void hfi1tid_recv_complete(struct hfi1tid_qp *qp,
			   struct hfi1tid_recv_ticket *ticket,
			   struct hfi1tid_cqe *cqe, bool solicited);
void hfi1tid_recv_cancel(struct hfi1tid_qp *qp,
			 struct hfi1tid_recv_ticket *ticket,
			 struct hfi1tid_status status);
void hfi1tid_recv_flush(struct hfi1tid_qp *qp);

#endif
