// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory regions and windows. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hfi1tid.h"

#define REMOTE_CHANGE (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)

/* The host has decided; this only finds the words. */
static int explain(struct ibv_context *ibctx, int err, void *addr,
		   size_t length, uint64_t iova, int access)
{
	if (access & IBV_ACCESS_ON_DEMAND)
		return hfi1tid_refuse(
			ibctx, EOPNOTSUPP,
			"access is %#x, but on-demand paging (%#x) is not supported",
			access, IBV_ACCESS_ON_DEMAND);
	if (access & REMOTE_CHANGE && !(access & IBV_ACCESS_LOCAL_WRITE))
		return hfi1tid_refuse(
			ibctx, err,
			"access is %#x, but remote write and atomic need local write (%#x)",
			access, IBV_ACCESS_LOCAL_WRITE);
	if (length > HFI1TID_MAX_MR_SIZE)
		return hfi1tid_refuse(
			ibctx, err, "length is %zu, above max_mr_size of %llu",
			length, HFI1TID_MAX_MR_SIZE);
	if (((uintptr_t)addr ^ iova) % getpagesize())
		return hfi1tid_refuse(
			ibctx, err,
			"iova is %#" PRIx64
			", but must be as far into its page as addr %p",
			iova, addr);
	if (err == ENOMEM)
		return hfi1tid_refuse(
			ibctx, err,
			"length is %zu: the limit on locked memory or max_mr of %d is reached",
			length, HFI1TID_MAX_MR);
	if (err == EBUSY)
		return hfi1tid_destruction_failed(ibctx, err, "bound windows");
	return hfi1tid_refuse(ibctx, err,
			      "addr %p, length %zu, iova %#" PRIx64
			      ", access %#x: %s",
			      addr, length, iova, access, strerror(err));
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
	if (err) {
		free(vmr);
		return hfi1tid_fail(
			explain(pd->context, err, addr, length, iova, access));
	}

	hfi1tid_hold_domain(pd);
	return &vmr->ibv_mr;
}

/* libibverbs passes on only errno, not what this returns. */
int hfi1tid_rereg_mr(struct verbs_mr *vmr, int flags, struct ibv_pd *pd,
		     void *addr, size_t length, int access)
{
	struct ibv_mr *mr = &vmr->ibv_mr;
	uint64_t iova = (uintptr_t)addr;
	struct ib_uverbs_rereg_mr_resp resp;
	struct ibv_rereg_mr cmd = {};
	int err;

	if (flags & IBV_REREG_MR_CHANGE_PD && !pd)
		return errno = hfi1tid_refuse(
			       mr->context, EINVAL,
			       "pd is NULL, but flags ask to change it");

	err = ibv_cmd_rereg_mr(vmr, flags, addr, length, iova, access, pd, &cmd,
			       sizeof(cmd), &resp, sizeof(resp));
	if (err)
		return errno = explain(mr->context, err, addr, length, iova,
				       access);

	if (flags & IBV_REREG_MR_CHANGE_ACCESS)
		vmr->access = access;
	if (flags & IBV_REREG_MR_CHANGE_PD) {
		hfi1tid_hold_domain(pd);
		hfi1tid_release_domain(mr->pd);
	}
	return 0;
}

int hfi1tid_dereg_mr(struct verbs_mr *vmr)
{
	int err = ibv_cmd_dereg_mr(vmr);

	if (err)
		return hfi1tid_destruction_failed(vmr->ibv_mr.context, err,
						  "bound windows");

	hfi1tid_release_domain(vmr->ibv_mr.pd);
	free(vmr);
	return 0;
}

struct ibv_mw *hfi1tid_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	int err = hfi1tid_check_range(pd->context, "type", type, IBV_MW_TYPE_1,
				      IBV_MW_TYPE_2);
	struct ib_uverbs_alloc_mw_resp resp;
	struct ibv_alloc_mw cmd = {};
	struct ibv_mw *mw;

	if (err)
		return hfi1tid_fail(err);
	mw = calloc(1, sizeof(*mw));
	if (!mw)
		return NULL;

	err = ibv_cmd_alloc_mw(pd, type, mw, &cmd, sizeof(cmd), &resp,
			       sizeof(resp));
	if (err) {
		free(mw);
		return hfi1tid_fail(hfi1tid_creation_failed(
			pd->context, err, "max_mw", HFI1TID_MAX_MR));
	}

	hfi1tid_hold_domain(pd);
	return mw;
}

int hfi1tid_dealloc_mw(struct ibv_mw *mw)
{
	int err = ibv_cmd_dealloc_mw(mw);

	if (err)
		return err;

	hfi1tid_release_domain(mw->pd);
	free(mw);
	return 0;
}
