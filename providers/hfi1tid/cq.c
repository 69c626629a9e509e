// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Creating, arming and destroying completion queues. */
#include <inttypes.h>
#include <stdlib.h>

#include "hfi1tid.h"

static int check_attr(struct ibv_context *ibctx,
		      const struct ibv_cq_init_attr_ex *attr)
{
	if (!attr->cqe || attr->cqe > HFI1TID_MAX_CQE)
		return hfi1tid_refuse(ibctx, EINVAL,
				      "cqe is %u, not within 1 to %d",
				      attr->cqe, HFI1TID_MAX_CQE);
	if (attr->wc_flags & ~IBV_WC_STANDARD_FLAGS)
		return hfi1tid_refuse(ibctx, EOPNOTSUPP,
				      "wc_flags %#" PRIx64 " are not supported",
				      attr->wc_flags & ~IBV_WC_STANDARD_FLAGS);
	if (attr->comp_mask & ~IBV_CQ_INIT_ATTR_MASK_FLAGS ||
	    (attr->comp_mask &&
	     attr->flags & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED))
		return hfi1tid_refuse(
			ibctx, EOPNOTSUPP,
			"comp_mask %#x with flags %#x is not supported",
			attr->comp_mask, attr->flags);
	return 0;
}

static int create_ring(struct ibv_context *ibctx, struct hfi1tid_cq *cq,
		       const struct ibv_cq_init_attr_ex *attr)
{
	struct ibv_create_cq cmd = {};
	struct {
		struct ib_uverbs_create_cq_resp core;
		struct hfi1tid_create_cq_resp dev;
	} resp = {};
	int err;

	err = ibv_cmd_create_cq(ibctx, (int)attr->cqe, attr->channel,
				(int)attr->comp_vector, &cq->vcq.cq, &cmd,
				sizeof(cmd), &resp.core, sizeof(resp));
	if (err)
		return err;

	cq->dev = resp.dev;
	cq->depth = cq->vcq.cq.cqe;
	cq->ring = hfi1tid_map(ibctx, &cq->dev.ring);
	if (!cq->ring) {
		err = errno;
		ibv_cmd_destroy_cq(&cq->vcq.cq);
	}
	return err;
}

struct ibv_cq_ex *hfi1tid_create_cq_ex(struct ibv_context *ibctx,
				       struct ibv_cq_init_attr_ex *attr)
{
	int err = check_attr(ibctx, attr);
	struct hfi1tid_cq *cq;

	if (err)
		return hfi1tid_fail(err);
	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return NULL;

	err = create_ring(ibctx, cq, attr);
	if (err) {
		free(cq);
		return hfi1tid_fail(err);
	}

	pthread_spin_init(&cq->lock, PTHREAD_PROCESS_PRIVATE);
	cq->idle_poll = to_context(ibctx)->idle_poll;
	hfi1tid_set_poll_ops(&cq->vcq.cq_ex);
	return &cq->vcq.cq_ex;
}

struct ibv_cq *hfi1tid_create_cq(struct ibv_context *ibctx, int cqe,
				 struct ibv_comp_channel *channel, int vector)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = cqe,
		.channel = channel,
		.comp_vector = vector,
	};

	return ibv_cq_ex_to_cq(hfi1tid_create_cq_ex(ibctx, &attr));
}

int hfi1tid_destroy_cq(struct ibv_cq *ibcq)
{
	struct hfi1tid_cq *cq = to_cq(ibcq);
	int err = ibv_cmd_destroy_cq(ibcq);

	if (err)
		return err;

	hfi1tid_unmap(ibcq->context, cq->ring, &cq->dev.ring);
	pthread_spin_destroy(&cq->lock);
	free(cq);
	return 0;
}

int hfi1tid_req_notify_cq(struct ibv_cq *ibcq, int solicited_only)
{
	hfi1tid_hook arm = to_context(ibcq->context)->arm;
	struct hfi1tid_cq *cq = to_cq(ibcq);

	if (arm)
		arm(cq->dev.cookie);

	/* A full barrier, paired with the device's after it writes a CQE. */
	atomic_fetch_or(shared_word(cq->ring->arm),
			solicited_only ? HFI1TID_ARM_SOLICITED :
					 HFI1TID_ARM_ANY);
	return 0;
}
