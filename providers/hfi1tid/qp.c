// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Creating, modifying and destroying queue pairs. */
#include <inttypes.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hfi1tid.h"

#define SUPPORTED_COMP_MASK \
	(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
#define SUPPORTED_SEND_OPS                                                \
	(IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | \
	 IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM |             \
	 IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |   \
	 IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD)

static int check_cap(struct ibv_context *ibctx, const struct ibv_qp_cap *cap)
{
	const struct {
		const char *name;
		uint32_t value;
		uint32_t limit;
	} fields[] = {
		{ "max_send_wr", cap->max_send_wr, HFI1TID_MAX_QP_WR },
		{ "max_recv_wr", cap->max_recv_wr, HFI1TID_MAX_QP_WR },
		{ "max_send_sge", cap->max_send_sge, HFI1TID_MAX_SGE },
		{ "max_recv_sge", cap->max_recv_sge, HFI1TID_MAX_SGE },
		{ "max_inline_data", cap->max_inline_data, HFI1TID_MAX_INLINE },
		{},
	}, *field;

	for (field = fields; field->name; field++)
		if (field->value > field->limit)
			return hfi1tid_refuse(ibctx, EINVAL,
					      "%s is %u, above the limit of %u",
					      field->name, field->value,
					      field->limit);
	return 0;
}

static int check_attr(struct ibv_context *ibctx,
		      const struct ibv_qp_init_attr_ex *attr)
{
	if (attr->qp_type != IBV_QPT_RC || attr->srq)
		return hfi1tid_refuse(
			ibctx, EOPNOTSUPP,
			"qp_type is %d; only RC without an SRQ is supported",
			attr->qp_type);
	if (attr->comp_mask & ~SUPPORTED_COMP_MASK)
		return hfi1tid_refuse(ibctx, EOPNOTSUPP,
				      "comp_mask %#x is not supported",
				      attr->comp_mask & ~SUPPORTED_COMP_MASK);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS &&
	    attr->send_ops_flags & ~SUPPORTED_SEND_OPS)
		return hfi1tid_refuse(
			ibctx, EOPNOTSUPP,
			"send_ops_flags %#" PRIx64 " are not supported",
			attr->send_ops_flags & ~SUPPORTED_SEND_OPS);
	if (!attr->send_cq || !attr->recv_cq)
		return hfi1tid_refuse(ibctx, EINVAL,
				      "send_cq and recv_cq are both needed");
	return check_cap(ibctx, &attr->cap);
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
	int err;

	err = ibv_cmd_create_qp_ex(ibctx, &qp->vqp, attr, &cmd.core,
				   sizeof(cmd), &resp.core, sizeof(resp));
	if (err)
		return err;

	qp->dev = resp.dev;
	qp->rings = hfi1tid_map(ibctx, &qp->dev.rings);
	if (!qp->rings) {
		err = errno;
		ibv_cmd_destroy_qp(&qp->vqp.qp);
	}
	return err;
}

static void init_wq(struct hfi1tid_qp *qp, struct hfi1tid_wq *wq,
		    const struct hfi1tid_queue_layout *layout, uint32_t max_wr,
		    uint32_t max_sge)
{
	wq->ctrl = wq == &qp->sq ? &qp->rings->sq : &qp->rings->rq;
	wq->wqes = (uint8_t *)qp->rings + layout->offset;
	wq->mask = layout->depth - 1;
	wq->stride = layout->stride;
	wq->max_wr = max_wr;
	wq->max_sge = max_sge;
	pthread_spin_init(&wq->lock, PTHREAD_PROCESS_PRIVATE);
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

	init_wq(qp, &qp->sq, &qp->dev.sq, cap->max_send_wr, cap->max_send_sge);
	init_wq(qp, &qp->rq, &qp->dev.rq, cap->max_recv_wr, cap->max_recv_sge);
	qp->max_inline = cap->max_inline_data;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) {
		hfi1tid_set_wr_ops(&qp->vqp.qp_ex);
		qp->vqp.comp_mask |= VERBS_QP_EX;
	}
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
	pthread_spin_lock(&wq->lock);
	atomic_store(&wq->tail, wq->head);
	pthread_spin_unlock(&wq->lock);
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

	/* The kernel would log a warning for each longer one. */
	routed.sq_psn &= HFI1TID_PSN_MASK;
	routed.rq_psn &= HFI1TID_PSN_MASK;

	*refusal = '\0';
	err = ibv_cmd_modify_qp(ibqp, &routed, mask, &cmd.core, sizeof(cmd));
	if (err == ENXIO && cmd.dev.flags)
		return refuse_remote_lid(ibqp, attr->dest_qp_num);
	if (err)
		return hfi1tid_refuse(ibqp->context, err, "QP %#x: %s",
				      ibqp->qp_num,
				      *refusal ? refusal : strerror(err));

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
		return err;

	purge_completions(qp);
	hfi1tid_unmap(ibqp->context, qp->rings, &qp->dev.rings);
	pthread_spin_destroy(&qp->sq.lock);
	pthread_spin_destroy(&qp->rq.lock);
	free(qp);
	return 0;
}
