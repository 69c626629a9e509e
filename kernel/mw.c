// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory windows. Work requests bind them, so the engine does all the rest. */
#include "kernel/verbs.h"

HFI1TID_SAME(HFI1TID_MR_WINDOW_1, IB_MW_TYPE_1);
HFI1TID_SAME(HFI1TID_MR_WINDOW_2, IB_MW_TYPE_2);

struct hfi1tid_ib_mw {
	struct ib_mw ibmw;
	struct hfi1tid_mr engine;
};

static struct hfi1tid_mr *window_of(struct ib_mw *ibmw)
{
	return &container_of(ibmw, struct hfi1tid_ib_mw, ibmw)->engine;
}

static int alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct hfi1tid_mr *window = window_of(ibmw);
	int err;

	err = hfi1tid_mr_create_empty(window, &to_hpd(ibmw->pd)->engine,
				      (enum hfi1tid_mr_kind)ibmw->type);
	ibmw->rkey = window->key;
	return err;
}

static int dealloc_mw(struct ib_mw *ibmw)
{
	return hfi1tid_mr_destroy(window_of(ibmw));
}

const struct ib_device_ops hfi1tid_mw_ops = {
	.alloc_mw = alloc_mw,
	.dealloc_mw = dealloc_mw,

	INIT_RDMA_OBJ_SIZE(ib_mw, hfi1tid_ib_mw, ibmw),
};
