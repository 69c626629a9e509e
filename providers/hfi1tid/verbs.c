// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The verbs that have no ring. */
#include <stdio.h>
#include <stdlib.h>

#include "hfi1tid.h"

int hfi1tid_query_device(struct ibv_context *ibctx,
			 const struct ibv_query_device_ex_input *input,
			 struct ibv_device_attr_ex *attr, size_t attr_size)
{
	int err = ibv_cmd_query_device_any(ibctx, input, attr, attr_size, NULL,
					   NULL);

	if (!err)
		snprintf(attr->orig_attr.fw_ver, sizeof(attr->orig_attr.fw_ver),
			 "%s", HFI1TID_VERSION);
	return err;
}

int hfi1tid_query_port(struct ibv_context *ibctx, uint8_t port,
		       struct ibv_port_attr *attr)
{
	struct ibv_query_port cmd = {};

	return ibv_cmd_query_port(ibctx, port, attr, &cmd, sizeof(cmd));
}

struct ibv_pd *hfi1tid_alloc_pd(struct ibv_context *ibctx)
{
	struct ibv_pd *pd = calloc(1, sizeof(*pd));
	struct ib_uverbs_alloc_pd_resp resp;
	struct ibv_alloc_pd cmd = {};
	int err;

	if (!pd)
		return NULL;

	err = ibv_cmd_alloc_pd(ibctx, pd, &cmd, sizeof(cmd), &resp,
			       sizeof(resp));
	if (!err)
		return pd;

	free(pd);
	return hfi1tid_fail(err);
}

int hfi1tid_dealloc_pd(struct ibv_pd *pd)
{
	int err = ibv_cmd_dealloc_pd(pd);

	if (!err)
		free(pd);
	return err;
}

struct ibv_mr *hfi1tid_reg_mr(struct ibv_pd *pd, void *addr, size_t length,
			      uint64_t iova, int access)
{
	struct verbs_mr *vmr = calloc(1, sizeof(*vmr));
	struct ib_uverbs_reg_mr_resp resp;
	struct ibv_reg_mr cmd = {};
	int err;

	if (!vmr)
		return NULL;

	err = ibv_cmd_reg_mr(pd, addr, length, iova, access, vmr, &cmd,
			     sizeof(cmd), &resp, sizeof(resp));
	if (!err)
		return &vmr->ibv_mr;

	free(vmr);
	return hfi1tid_fail(hfi1tid_refuse(
		pd->context, err, "%zu bytes at %p with access %#x: %s", length,
		addr, access, strerror(err)));
}

int hfi1tid_dereg_mr(struct verbs_mr *vmr)
{
	int err = ibv_cmd_dereg_mr(vmr);

	if (!err)
		free(vmr);
	return err;
}

struct ibv_ah *hfi1tid_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	if (!attr->is_global)
		return hfi1tid_fail(hfi1tid_refuse(
			pd->context, EINVAL,
			"is_global is 0, but a RoCE address is a GID"));
	return hfi1tid_fail(hfi1tid_refuse(
		pd->context, EOPNOTSUPP,
		"address handles are for UD, which is not supported"));
}
