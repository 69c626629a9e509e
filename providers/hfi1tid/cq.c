// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Creating, resizing, arming and destroying completion queues. */
#include <stdlib.h>
#include <string.h>

#include "hfi1tid.h"

#define SUPPORTED_COMP_MASK \
	(IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD)
#define SUPPORTED_WC_FLAGS                                             \
	(IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | \
	 IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)

static uint32_t flags_of(const struct ibv_cq_init_attr_ex *attr)
{
	return attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0;
}

static int check_attr(struct ibv_context *ibctx,
		      const struct ibv_cq_init_attr_ex *attr)
{
	if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD &&
	    !hfi1tid_is_parent_domain(attr->parent_domain))
		return hfi1tid_refuse(ibctx, EINVAL,
				      "parent_domain %p is not a parent domain",
				      attr->parent_domain);

	return check_field(ibctx, attr, cqe, 1, HFI1TID_MAX_CQE) ?:
		       check_field(ibctx, attr, comp_vector, 0, ibctx->num_comp_vectors - 1) ?:
		       hfi1tid_check_flags(ibctx, "wc_flags", attr->wc_flags, SUPPORTED_WC_FLAGS) ?:
		       hfi1tid_check_flags(ibctx, "comp_mask", attr->comp_mask, SUPPORTED_COMP_MASK) ?:
		       hfi1tid_check_flags(ibctx, "flags", flags_of(attr),
					   IBV_CREATE_CQ_ATTR_SINGLE_THREADED);
}

static int create_ring(struct ibv_context *ibctx, struct hfi1tid_cq *cq,
		       const struct ibv_cq_init_attr_ex *attr)
{
	struct ibv_create_cq_ex cmd = {};
	struct {
		struct ib_uverbs_ex_create_cq_resp core;
		struct hfi1tid_create_cq_resp dev;
	} resp = {};
	int err;

	err = ibv_cmd_create_cq_ex(ibctx, attr, &cq->vcq, &cmd, sizeof(cmd),
				   &resp.core, sizeof(resp), 0);
	if (err)
		return hfi1tid_creation_failed(ibctx, err, "max_cq",
					       HFI1TID_MAX_CQ);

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
	bool shared;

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

	shared = !(flags_of(attr) & IBV_CREATE_CQ_ATTR_SINGLE_THREADED);
	if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD) {
		cq->parent_domain = attr->parent_domain;
		hfi1tid_hold_domain(cq->parent_domain);
		shared = shared && hfi1tid_needs_locks(cq->parent_domain);
	}
	hfi1tid_spin_init(&cq->lock, shared);
	hfi1tid_spin_init(&cq->arm_lock, shared);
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

static int replace_ring(struct hfi1tid_cq *cq, int cqe)
{
	struct ibv_cq *ibcq = &cq->vcq.cq;
	struct ibv_resize_cq cmd = {};
	struct {
		struct ib_uverbs_resize_cq_resp core;
		struct hfi1tid_resize_cq_resp dev;
	} resp = {};
	struct hfi1tid_cq_ring *ring;
	int err;

	err = ibv_cmd_resize_cq(ibcq, cqe, &cmd, sizeof(cmd), &resp.core,
				sizeof(resp));
	if (err)
		return hfi1tid_refuse(
			ibcq->context, err, "cqe is %d: %s", cqe,
			err == EINVAL ? "the CQ holds more entries than that" :
					strerror(err));

	/* On failure the old ring stays mapped, and the call can be repeated. */
	ring = hfi1tid_map(ibcq->context, &resp.dev.ring);
	if (!ring)
		return errno;

	hfi1tid_unmap(ibcq->context, cq->ring, &cq->dev.ring);
	cq->dev.ring = resp.dev.ring;
	cq->ring = ring;
	cq->depth = ibcq->cqe;
	return 0;
}

int hfi1tid_resize_cq(struct ibv_cq *ibcq, int cqe)
{
	int err = hfi1tid_check_range(ibcq->context, "cqe", cqe, 1,
				      HFI1TID_MAX_CQE);
	struct hfi1tid_cq *cq = to_cq(ibcq);

	if (err)
		return err;

	hfi1tid_spin_lock(&cq->lock);
	hfi1tid_spin_lock(&cq->arm_lock);
	err = replace_ring(cq, cqe);
	hfi1tid_spin_unlock(&cq->arm_lock);
	hfi1tid_spin_unlock(&cq->lock);
	return err;
}

int hfi1tid_destroy_cq(struct ibv_cq *ibcq)
{
	struct hfi1tid_cq *cq = to_cq(ibcq);
	int err = ibv_cmd_destroy_cq(ibcq);

	if (err)
		return hfi1tid_destruction_failed(ibcq->context, err, "QPs");

	hfi1tid_unmap(ibcq->context, cq->ring, &cq->dev.ring);
	if (cq->parent_domain)
		hfi1tid_release_domain(cq->parent_domain);
	free(cq);
	return 0;
}

int hfi1tid_req_notify_cq(struct ibv_cq *ibcq, int solicited_only)
{
	hfi1tid_hook arm = to_context(ibcq->context)->arm;
	struct hfi1tid_cq *cq = to_cq(ibcq);

	if (arm)
		arm(cq->dev.cookie);

	hfi1tid_spin_lock(&cq->arm_lock);
	/* A full barrier, paired with the device's after it writes a CQE. */
	atomic_fetch_or(shared_word(cq->ring->arm),
			solicited_only ? HFI1TID_ARM_SOLICITED :
					 HFI1TID_ARM_ANY);
	hfi1tid_spin_unlock(&cq->arm_lock);
	return 0;
}
