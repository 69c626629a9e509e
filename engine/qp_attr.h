/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A QP's attributes, with the names, states and mask bits of verbs. */
#ifndef HFI1TID_QP_ATTR_H
#define HFI1TID_QP_ATTR_H

#include "engine/device.h"
#include "kernel-abi/hfi1tid-rings.h"

enum hfi1tid_qp_state {
	HFI1TID_QPS_RESET,
	HFI1TID_QPS_INIT,
	HFI1TID_QPS_RTR,
	HFI1TID_QPS_RTS,
	HFI1TID_QPS_SQD,
	HFI1TID_QPS_SQE,
	HFI1TID_QPS_ERR,
};

enum hfi1tid_qp_mask {
	HFI1TID_QP_STATE = 1 << 0,
	HFI1TID_QP_CUR_STATE = 1 << 1,
	HFI1TID_QP_EN_SQD_ASYNC_NOTIFY = 1 << 2,
	HFI1TID_QP_ACCESS_FLAGS = 1 << 3,
	HFI1TID_QP_PKEY_INDEX = 1 << 4,
	HFI1TID_QP_PORT = 1 << 5,
	HFI1TID_QP_QKEY = 1 << 6,
	HFI1TID_QP_AV = 1 << 7,
	HFI1TID_QP_PATH_MTU = 1 << 8,
	HFI1TID_QP_TIMEOUT = 1 << 9,
	HFI1TID_QP_RETRY_CNT = 1 << 10,
	HFI1TID_QP_RNR_RETRY = 1 << 11,
	HFI1TID_QP_RQ_PSN = 1 << 12,
	HFI1TID_QP_MAX_QP_RD_ATOMIC = 1 << 13,
	HFI1TID_QP_MIN_RNR_TIMER = 1 << 15,
	HFI1TID_QP_SQ_PSN = 1 << 16,
	HFI1TID_QP_MAX_DEST_RD_ATOMIC = 1 << 17,
	HFI1TID_QP_PATH_MIG_STATE = 1 << 18,
	HFI1TID_QP_DEST_QPN = 1 << 20,
};

/*
 * X(field, mask bit, least, greatest). Every verbs structure of attributes
 * has these fields, so hosts convert them by this list. Programs pass PSNs of
 * 32 random bits, which are cut to 24.
 */
#define HFI1TID_QP_ATTRS(X)                                                 \
	X(qp_state, STATE, 0, HFI1TID_QPS_ERR)                              \
	X(cur_qp_state, CUR_STATE, 0, HFI1TID_QPS_ERR)                      \
	X(en_sqd_async_notify, EN_SQD_ASYNC_NOTIFY, 0, ~0U)                 \
	X(qp_access_flags, ACCESS_FLAGS, 0, ~0U)                            \
	X(pkey_index, PKEY_INDEX, 0, 0)                                     \
	X(port_num, PORT, 1, 1)                                             \
	X(qkey, QKEY, 0, ~0U)                                               \
	X(path_mtu, PATH_MTU, HFI1TID_MTU_256, HFI1TID_MTU_4096)            \
	X(timeout, TIMEOUT, 0, 31)                                          \
	X(retry_cnt, RETRY_CNT, 0, 7)                                       \
	X(rnr_retry, RNR_RETRY, 0, 7)                                       \
	X(rq_psn, RQ_PSN, 0, ~0U)                                           \
	X(max_rd_atomic, MAX_QP_RD_ATOMIC, 0, HFI1TID_MAX_RD_ATOMIC)        \
	X(min_rnr_timer, MIN_RNR_TIMER, 0, 31)                              \
	X(sq_psn, SQ_PSN, 0, ~0U)                                           \
	X(max_dest_rd_atomic, MAX_DEST_RD_ATOMIC, 0, HFI1TID_MAX_RD_ATOMIC) \
	X(path_mig_state, PATH_MIG_STATE, 0, 0)                             \
	X(dest_qp_num, DEST_QPN, 0, 0xffffff)

#define HFI1TID_QP_ATTR_FIELD(field, bit, least, greatest) u32 field;
struct hfi1tid_qp_attr {
	struct hfi1tid_route route;
	bool sq_draining; /* from a query */
	HFI1TID_QP_ATTRS(HFI1TID_QP_ATTR_FIELD)
};

#endif
