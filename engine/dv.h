/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The driver's own methods, as kernel-abi/hfi1tid-ioctl.h describes them. */
#ifndef HFI1TID_ENGINE_DV_H
#define HFI1TID_ENGINE_DV_H

#include "engine/qp.h"
#include "kernel-abi/hfi1tid-ioctl.h"

/* The host keeps the object from being destroyed meanwhile. */
int hfi1tid_dv_program(struct hfi1tid_mr *mr, u64 addr, u64 length,
		       u32 *entries);
int hfi1tid_dv_free(struct hfi1tid_mr *mr, u64 addr);
void hfi1tid_dv_query_qp(struct hfi1tid_qp *qp, struct hfi1tid_qp_info *info);
void hfi1tid_dv_query_figures(struct hfi1tid_qp *qp,
			      struct hfi1tid_qp_figures *figures);
void hfi1tid_dv_set_threshold(struct hfi1tid_qp *qp, u32 threshold);
/* @process is as in struct hfi1tid_pd. */
void hfi1tid_dv_query_device(struct hfi1tid_dev *dev, u32 process,
			     struct hfi1tid_device_info *info);
void hfi1tid_dv_query_congestion(struct hfi1tid_dev *dev,
				 struct hfi1tid_congestion_log *log);

#endif
