// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Protection, parent and thread domains. */
#include <stdlib.h>

#include "hfi1tid.h"

/*
 * A program's allocator is for buffers that the provider allocates. Every ring
 * is the device's memory, so it is accepted and has nothing to do.
 */
#define SUPPORTED_COMP_MASK                       \
	(IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS | \
	 IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)

static struct hfi1tid_pd *to_pd(struct ibv_pd *ibpd)
{
	return container_of(ibpd, struct hfi1tid_pd, ibpd);
}

static struct hfi1tid_td *to_td(struct ibv_td *ibtd)
{
	return container_of(ibtd, struct hfi1tid_td, ibtd);
}

bool hfi1tid_is_parent_domain(struct ibv_pd *ibpd)
{
	return ibpd && to_pd(ibpd)->base;
}

bool hfi1tid_needs_locks(struct ibv_pd *ibpd)
{
	return !to_pd(ibpd)->td;
}

/* The device counts the users of a PD, but not those of a parent domain. */
void hfi1tid_hold_domain(struct ibv_pd *ibpd)
{
	if (hfi1tid_is_parent_domain(ibpd))
		atomic_fetch_add(&to_pd(ibpd)->users, 1);
}

void hfi1tid_release_domain(struct ibv_pd *ibpd)
{
	if (hfi1tid_is_parent_domain(ibpd))
		atomic_fetch_sub(&to_pd(ibpd)->users, 1);
}

struct ibv_pd *hfi1tid_alloc_pd(struct ibv_context *ibctx)
{
	struct hfi1tid_pd *pd = calloc(1, sizeof(*pd));
	struct ib_uverbs_alloc_pd_resp resp;
	struct ibv_alloc_pd cmd = {};
	int err;

	if (!pd)
		return NULL;

	err = ibv_cmd_alloc_pd(ibctx, &pd->ibpd, &cmd, sizeof(cmd), &resp,
			       sizeof(resp));
	if (!err)
		return &pd->ibpd;

	free(pd);
	return hfi1tid_fail(
		hfi1tid_creation_failed(ibctx, err, "max_pd", HFI1TID_MAX_PD));
}

struct ibv_pd *
hfi1tid_alloc_parent_domain(struct ibv_context *ibctx,
			    struct ibv_parent_domain_init_attr *attr)
{
	int err = hfi1tid_check_flags(ibctx, "comp_mask", attr->comp_mask,
				      SUPPORTED_COMP_MASK);
	struct hfi1tid_pd *pd;

	if (!attr->pd || hfi1tid_is_parent_domain(attr->pd))
		err = hfi1tid_refuse(ibctx, EINVAL,
				     "pd %p is not a protection domain",
				     attr->pd);
	if (err)
		return hfi1tid_fail(err);
	pd = calloc(1, sizeof(*pd));
	if (!pd)
		return NULL;

	ibv_initialize_parent_domain(&pd->ibpd, attr->pd);
	pd->base = to_pd(attr->pd);
	atomic_fetch_add(&pd->base->users, 1);
	if (attr->td) {
		pd->td = to_td(attr->td);
		atomic_fetch_add(&pd->td->users, 1);
	}
	return &pd->ibpd;
}

int hfi1tid_dealloc_pd(struct ibv_pd *ibpd)
{
	struct hfi1tid_pd *pd = to_pd(ibpd);
	int err = atomic_load(&pd->users) ? EBUSY : 0;

	if (!err && !pd->base)
		err = ibv_cmd_dealloc_pd(ibpd);
	if (err)
		return hfi1tid_destruction_failed(ibpd->context, err,
						  "objects made in the domain");

	if (pd->base)
		atomic_fetch_sub(&pd->base->users, 1);
	if (pd->td)
		atomic_fetch_sub(&pd->td->users, 1);
	free(pd);
	return 0;
}

struct ibv_td *hfi1tid_alloc_td(struct ibv_context *ibctx,
				struct ibv_td_init_attr *attr)
{
	int err = hfi1tid_check_flags(ibctx, "comp_mask", attr->comp_mask, 0);
	struct hfi1tid_td *td;

	if (err)
		return hfi1tid_fail(err);
	td = calloc(1, sizeof(*td));
	if (!td)
		return NULL;

	td->ibtd.context = ibctx;
	return &td->ibtd;
}

int hfi1tid_dealloc_td(struct ibv_td *ibtd)
{
	struct hfi1tid_td *td = to_td(ibtd);

	if (atomic_load(&td->users))
		return hfi1tid_destruction_failed(ibtd->context, EBUSY,
						  "parent domains");

	free(td);
	return 0;
}
