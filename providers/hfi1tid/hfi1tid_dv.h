/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What hfi1tid offers beyond verbs. Link with `pkg-config --libs libhfi1tid`.
 *
 * Calls that return int return 0 or an errno, which is EOPNOTSUPP for another
 * provider's object. @size is that of the caller's structure, so that the
 * structures can grow.
 */
#ifndef HFI1TID_DV_H
#define HFI1TID_DV_H

#include <stdbool.h>

#include <infiniband/verbs.h>
#include <rdma/hfi1tid-ioctl.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

bool hfi1tid_dv_is_supported(struct ibv_device *device);

/*
 * Sets RcvArray entries aside for a range of @mr, so that transfers into it
 * never wait for any. @addr is as in an SGE. @entries may be NULL.
 */
int hfi1tid_dv_program_range(struct ibv_mr *mr, uint64_t addr, uint64_t length,
			     uint32_t *entries);
/* Gives back the entries of the range that starts at @addr. */
int hfi1tid_dv_free_range(struct ibv_mr *mr, uint64_t addr);

/* The shortest READ or WRITE that @qp starts by TID RDMA; with 0, none. */
int hfi1tid_dv_set_threshold(struct ibv_qp *qp, uint32_t threshold);

int hfi1tid_dv_query_qp(struct ibv_qp *qp, struct hfi1tid_qp_info *info,
			size_t size);
int hfi1tid_dv_query_device(struct ibv_context *context,
			    struct hfi1tid_device_info *info, size_t size);
int hfi1tid_dv_query_congestion(struct ibv_context *context,
				struct hfi1tid_congestion_log *log,
				size_t size);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
