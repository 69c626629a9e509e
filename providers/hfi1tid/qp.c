// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Creating, modifying and destroying queue pairs. */
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "wq.h"

#define SUPPORTED_COMP_MASK                                    \
	(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | \
	 IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)

static uint32_t ops_of(enum ibv_qp_type type)
{
	return hfi1tid_ops_of((enum hfi1tid_qp_type)type) &
	       ~HFI1TID_OP_BIT(REG_MR);
}

/* All but one of these flags are the bits that their opcodes number. */
static uint64_t send_ops_flags_of(enum ibv_qp_type type)
{
	uint32_t ops = ops_of(type);

	if (ops & HFI1TID_OP_BIT(ATOMIC_WRITE))
		ops ^= HFI1TID_OP_BIT(ATOMIC_WRITE) |
		       IBV_QP_EX_WITH_ATOMIC_WRITE;
	return ops;
}

static int check_cap(struct ibv_context *ibctx, const struct ibv_qp_cap *cap,
		     bool has_srq)
{
	int err =
		check_field(ibctx, cap, max_send_wr, 0, HFI1TID_MAX_QP_WR) ?:
			check_field(ibctx, cap, max_send_sge, 0, HFI1TID_MAX_SGE) ?:
			check_field(ibctx, cap, max_inline_data, 0,
				    HFI1TID_MAX_INLINE);

	if (err || has_srq)
		return err;
	return check_field(ibctx, cap, max_recv_wr, 0, HFI1TID_MAX_QP_WR) ?:
		       check_field(ibctx, cap, max_recv_sge, 0,
				   HFI1TID_MAX_SGE);
}

static int check_attr(struct ibv_context *ibctx,
		      const struct ibv_qp_init_attr_ex *attr)
{
	int err = hfi1tid_check_flags(ibctx, "comp_mask", attr->comp_mask,
				      SUPPORTED_COMP_MASK);

	if (!err && attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS)
		err = hfi1tid_check_flags(ibctx, "create_flags",
					  attr->create_flags, 0);
	if (err)
		return err;
	if (attr->qp_type < IBV_QPT_RC || attr->qp_type > IBV_QPT_UD)
		return hfi1tid_refuse(
			ibctx, EOPNOTSUPP,
			"qp_type is %d; only RC, UC and UD (%d to %d) are supported",
			attr->qp_type, IBV_QPT_RC, IBV_QPT_UD);
	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd ||
	    !attr->send_cq || !attr->recv_cq)
		return hfi1tid_refuse(ibctx, EINVAL,
				      "pd, send_cq and recv_cq are all needed");

	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		err = hfi1tid_check_flags(ibctx, "send_ops_flags",
					  attr->send_ops_flags,
					  send_ops_flags_of(attr->qp_type));
	return err ?: check_cap(ibctx, &attr->cap, attr->srq);
}

static int create_rings(struct ibv_context *ibctx, struct hfi1tid_qp *qp,
			struct ibv_qp_init_attr_ex *attr)
{
	struct {
		struct ibv_create_qp core;
		struct hfi1tid_create_qp_cmd dev;
	} cmd = { .dev.user_qp = (uintptr_t)qp };
	struct {
		struct ib_uverbs_create_qp_resp core;
		struct hfi1tid_create_qp_resp dev;
	} resp = {};
	uint32_t comp_mask = attr->comp_mask;
	int err;

	/* No flag is set, but the command would refuse the field itself. */
	attr->comp_mask &= ~IBV_QP_INIT_ATTR_CREATE_FLAGS;
	err = ibv_cmd_create_qp_ex(ibctx, &qp->vqp, attr, &cmd.core,
				   sizeof(cmd), &resp.core, sizeof(resp));
	attr->comp_mask = comp_mask;
	if (err)
		return hfi1tid_creation_failed(ibctx, err, "max_qp",
					       HFI1TID_MAX_QP);

	qp->dev = resp.dev;
	qp->rings = hfi1tid_map(ibctx, &qp->dev.rings);
	if (!qp->rings) {
		err = errno;
		ibv_cmd_destroy_qp(&qp->vqp.qp);
	}
	return err;
}

struct ibv_qp *hfi1tid_create_qp_ex(struct ibv_context *ibctx,
				    struct ibv_qp_init_attr_ex *attr)
{
	const struct ibv_qp_cap *cap = &attr->cap;
	int err = check_attr(ibctx, attr);
	struct hfi1tid_qp *qp;

	if (err)
		return hfi1tid_fail(err);
	qp = calloc(1, sizeof(*qp));
	if (!qp)
		return NULL;

	err = create_rings(ibctx, qp, attr);
	if (err) {
		free(qp);
		return hfi1tid_fail(err);
	}

	wq_init(&qp->sq, attr->pd, &qp->rings->sq, qp->rings, &qp->dev.sq);
	wq_init(&qp->rq, attr->pd, &qp->rings->rq, qp->rings, &qp->dev.rq);
	qp->sq.max_wr = cap->max_send_wr;
	qp->sq.max_sge = cap->max_send_sge;
	qp->rq.max_wr = cap->max_recv_wr;
	qp->rq.max_sge = cap->max_recv_sge;
	qp->ops = ops_of(attr->qp_type);
	qp->max_inline = cap->max_inline_data;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) {
		hfi1tid_set_wr_ops(&qp->vqp.qp_ex);
		qp->vqp.comp_mask |= VERBS_QP_EX;
	}
	hfi1tid_hold_domain(attr->pd);
	return &qp->vqp.qp;
}

struct ibv_qp *hfi1tid_create_qp(struct ibv_pd *pd,
				 struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex attr_ex = {
		.qp_context = attr->qp_context,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.cap = attr->cap,
		.qp_type = attr->qp_type,
		.sq_sig_all = attr->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_qp *ibqp = hfi1tid_create_qp_ex(pd->context, &attr_ex);

	attr->cap = attr_ex.cap;
	return ibqp;
}

static void purge_completions(struct hfi1tid_qp *qp)
{
	struct ibv_qp *ibqp = &qp->vqp.qp;

	hfi1tid_purge_cq(to_cq(ibqp->send_cq), qp);
	if (ibqp->recv_cq != ibqp->send_cq)
		hfi1tid_purge_cq(to_cq(ibqp->recv_cq), qp);
}

static void empty_wq(struct hfi1tid_wq *wq)
{
	hfi1tid_spin_lock(&wq->lock);
	atomic_store(&wq->tail, wq->head);
	hfi1tid_spin_unlock(&wq->lock);
}

/* An IPv4 GID if there is one: the first may be of IPv6, which may be off. */
static void route_to_self(struct ibv_context *ibctx, struct ibv_ah_attr *path)
{
	union ibv_gid gid;
	int index;

	path->is_global = 1;
	path->grh = (struct ibv_global_route){ .hop_limit = 1 };
	for (index = 0; index < HFI1TID_GID_TABLE_LEN; index++) {
		bool is_ipv4;

		if (ibv_query_gid(ibctx, 1, index, &gid))
			return;

		is_ipv4 = IN6_IS_ADDR_V4MAPPED((struct in6_addr *)&gid);
		if (!index || is_ipv4) {
			path->grh.dgid = gid;
			path->grh.sgid_index = index;
		}
		if (is_ipv4)
			return;
	}
}

/* Always printed: no program probes this way, and few would say what failed. */
static int refuse_remote_lid(struct ibv_qp *ibqp, uint32_t dest_qp)
{
	fprintf(stderr,
		"%s: the path has no GID (is_global is 0) and QP %#x is not on this device; to reach another device give its GID, as with ibv_rc_pingpong -g\n",
		ibv_get_device_name(ibqp->context->device), dest_qp);
	return EINVAL;
}

int hfi1tid_modify_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask)
{
	struct {
		struct ibv_modify_qp core;
		struct hfi1tid_modify_qp_cmd dev;
	} cmd = {};
	struct hfi1tid_qp *qp = to_qp(ibqp);
	struct ibv_qp_attr routed = *attr;
	char *refusal = qp->rings->refusal;
	int err;

	/* Programs written for InfiniBand give only a LID, and ours is 0. */
	if (mask & IBV_QP_AV && !attr->ah_attr.is_global) {
		route_to_self(ibqp->context, &routed.ah_attr);
		cmd.dev.flags = HFI1TID_MODIFY_LOCAL_ONLY;
	}

	if (mask & IBV_QP_AV) {
		err = hfi1tid_check_route(ibqp->context, &routed.ah_attr);
		if (err)
			return err;
	}

	/* The kernel would log a warning for each longer one. */
	routed.sq_psn &= HFI1TID_PSN_MASK;
	routed.rq_psn &= HFI1TID_PSN_MASK;

	*refusal = '\0';
	err = ibv_cmd_modify_qp(ibqp, &routed, mask, &cmd.core, sizeof(cmd));
	if (err == ENXIO && cmd.dev.flags)
		return refuse_remote_lid(ibqp, attr->dest_qp_num);
	if (err)
		return hfi1tid_refuse(ibqp->context, err,
				      "QP %#x, attr_mask %#x: %s", ibqp->qp_num,
				      mask, *refusal ? refusal : strerror(err));

	if (mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RESET) {
		purge_completions(qp);
		empty_wq(&qp->sq);
		empty_wq(&qp->rq);
	}
	return 0;
}

int hfi1tid_query_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask,
		     struct ibv_qp_init_attr *init_attr)
{
	struct ibv_query_qp cmd = {};

	return ibv_cmd_query_qp(ibqp, attr, mask, init_attr, &cmd, sizeof(cmd));
}

int hfi1tid_destroy_qp(struct ibv_qp *ibqp)
{
	struct hfi1tid_qp *qp = to_qp(ibqp);
	int err = ibv_cmd_destroy_qp(ibqp);

	if (err)
		return hfi1tid_destruction_failed(ibqp->context, err,
						  "multicast groups");

	purge_completions(qp);
	hfi1tid_unmap(ibqp->context, qp->rings, &qp->dev.rings);
	hfi1tid_release_domain(ibqp->pd);
	free(qp);
	return 0;
}
