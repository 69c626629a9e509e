// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Creating, arming and destroying shared receive queues. */
#include <stdlib.h>

#include "wq.h"

static int create_ring(struct ibv_pd *pd, struct hfi1tid_srq *srq,
		       struct ibv_srq_init_attr *init_attr)
{
	struct ibv_create_srq cmd = {};
	struct {
		struct ib_uverbs_create_srq_resp core;
		struct hfi1tid_create_srq_resp dev;
	} resp = {};
	void *ring;
	int err;

	err = ibv_cmd_create_srq(pd, &srq->ibsrq, init_attr, &cmd, sizeof(cmd),
				 &resp.core, sizeof(resp));
	if (err)
		return hfi1tid_creation_failed(pd->context, err, "max_srq",
					       HFI1TID_MAX_SRQ);

	srq->mapping = resp.dev.ring;
	ring = hfi1tid_map(pd->context, &srq->mapping);
	if (!ring) {
		err = errno;
		ibv_cmd_destroy_srq(&srq->ibsrq);
		return err;
	}

	wq_init(&srq->wq, pd, ring, ring, &resp.dev.layout);
	srq->wq.max_wr = init_attr->attr.max_wr;
	srq->wq.max_sge = init_attr->attr.max_sge;
	return 0;
}

struct ibv_srq *hfi1tid_create_srq(struct ibv_pd *pd,
				   struct ibv_srq_init_attr *init_attr)
{
	const struct ibv_srq_attr *attr = &init_attr->attr;
	struct hfi1tid_srq *srq;
	int err;

	err = check_field(pd->context, attr, max_wr, 1, HFI1TID_MAX_SRQ_WR) ?:
		      check_field(pd->context, attr, max_sge, 0,
				  HFI1TID_MAX_SGE);
	if (err)
		return hfi1tid_fail(err);
	srq = calloc(1, sizeof(*srq));
	if (!srq)
		return NULL;

	err = create_ring(pd, srq, init_attr);
	if (err) {
		free(srq);
		return hfi1tid_fail(err);
	}

	hfi1tid_hold_domain(pd);
	return &srq->ibsrq;
}

int hfi1tid_modify_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr,
		       int mask)
{
	struct ibv_context *ibctx = ibsrq->context;
	int err = hfi1tid_check_flags(ibctx, "srq_attr_mask", mask,
				      IBV_SRQ_LIMIT);
	struct ibv_modify_srq cmd = {};

	if (err || !mask)
		return err;
	return check_field(ibctx, attr, srq_limit, 0, to_srq(ibsrq)->wq.max_wr) ?:
		       ibv_cmd_modify_srq(ibsrq, attr, mask, &cmd, sizeof(cmd));
}

int hfi1tid_query_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr)
{
	struct ibv_query_srq cmd = {};

	return ibv_cmd_query_srq(ibsrq, attr, &cmd, sizeof(cmd));
}

int hfi1tid_destroy_srq(struct ibv_srq *ibsrq)
{
	struct hfi1tid_srq *srq = to_srq(ibsrq);
	int err = ibv_cmd_destroy_srq(ibsrq);

	if (err)
		return hfi1tid_destruction_failed(ibsrq->context, err, "QPs");

	hfi1tid_unmap(ibsrq->context, srq->wq.ctrl, &srq->mapping);
	hfi1tid_release_domain(ibsrq->pd);
	free(srq);
	return 0;
}
