// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Keys that work requests change: memory windows and fast registration. An
 * invalid one is hidden in the table, whose lock covers every change.
 */
#include "engine/mr.h"

#define WINDOW_ACCESS (HFI1TID_ACCESS_RIGHTS | HFI1TID_ACCESS_ZERO_BASED)

/* Finds what @key's upper bits name, valid or not. */
static enum hfi1tid_cause find(const struct hfi1tid_domain *domain, u32 key,
			       struct hfi1tid_mr **mr)
{
	*mr = hfi1tid_table_slot(&domain->pd->dev->mrs, key)->object;
	if (!*mr || (*mr)->dying || ((*mr)->key ^ key) >> HFI1TID_KEY_TAG_BITS)
		return HFI1TID_CAUSE_KEY;
	return (*mr)->pd == domain->pd ? HFI1TID_CAUSE_NONE : HFI1TID_CAUSE_PD;
}

static bool is_valid(struct hfi1tid_mr *mr)
{
	return hfi1tid_table_slot(&mr->pd->dev->mrs, mr->key)->id;
}

/* Under the table's lock, once nobody holds @window. */
void hfi1tid_key_unbind(struct hfi1tid_mr *window)
{
	if (window->region)
		window->region->windows--;
	window->region = NULL;
}

static int revoke_key(struct hfi1tid_mr *mr)
{
	if (!hfi1tid_table_hide(&mr->pd->dev->mrs, mr->key))
		return -EAGAIN;

	hfi1tid_key_unbind(mr);
	return 0;
}

static enum hfi1tid_cause find_region(const struct hfi1tid_domain *domain,
				      const struct hfi1tid_send_wqe *wqe,
				      struct hfi1tid_mr **region)
{
	enum hfi1tid_cause cause = find(domain, wqe->region_key, region);
	u32 needed = HFI1TID_ACCESS_MW_BIND;

	if (cause)
		return cause;
	if ((*region)->kind != HFI1TID_MR_REGION ||
	    (*region)->key != wqe->region_key)
		return HFI1TID_CAUSE_KEY;

	if (wqe->bind.access & HFI1TID_ACCESS_NEEDS_LOCAL_WRITE)
		needed |= HFI1TID_ACCESS_LOCAL_WRITE;
	if (needed & ~(*region)->access)
		return HFI1TID_CAUSE_RIGHTS;
	return hfi1tid_mr_covers(*region, wqe->bind.addr, wqe->bind.length) ?
		       HFI1TID_CAUSE_NONE :
		       HFI1TID_CAUSE_BOUNDS;
}

static enum hfi1tid_cause check_bind(const struct hfi1tid_domain *domain,
				     const struct hfi1tid_send_wqe *wqe,
				     struct hfi1tid_mr *mr,
				     struct hfi1tid_mr **region)
{
	bool rebinds = mr->kind == HFI1TID_MR_WINDOW_1;

	if (mr->kind == HFI1TID_MR_REGION ||
	    hfi1tid_id_is_reserved(wqe->rkey) ||
	    (mr->kind == HFI1TID_MR_FAST) != (wqe->opcode == HFI1TID_OP_REG_MR))
		return HFI1TID_CAUSE_KEY;
	if (!rebinds && is_valid(mr))
		return HFI1TID_CAUSE_KEY_STATE;
	if (mr->kind == HFI1TID_MR_FAST)
		return HFI1TID_CAUSE_NONE;

	if (wqe->bind.access &
	    ~(rebinds ? HFI1TID_ACCESS_RIGHTS : WINDOW_ACCESS))
		return HFI1TID_CAUSE_RIGHTS;
	/* This is how a window of type 1 is unbound. */
	if (!wqe->bind.length)
		return rebinds ? HFI1TID_CAUSE_NONE : HFI1TID_CAUSE_LENGTH;
	return find_region(domain, wqe, region);
}

static void bind_key(const struct hfi1tid_domain *domain,
		     const struct hfi1tid_send_wqe *wqe, struct hfi1tid_mr *mr,
		     struct hfi1tid_mr *region)
{
	mr->start = wqe->bind.addr;
	mr->iova = wqe->bind.addr;
	mr->length = wqe->bind.length;
	mr->access = wqe->bind.access & HFI1TID_ACCESS_RIGHTS;
	mr->key = wqe->rkey;
	mr->qpn = domain->qpn;
	mr->connection = domain->connection;
	if (region) {
		mr->start += region->start - region->iova;
		if (wqe->bind.access & HFI1TID_ACCESS_ZERO_BASED)
			mr->iova = 0;
		mr->region = region;
		region->windows++;
	}
	if (mr->length)
		hfi1tid_table_show(&mr->pd->dev->mrs, mr->key);
}

/* Carries out BIND_MW or REG_MR. */
int hfi1tid_key_bind(const struct hfi1tid_domain *domain,
		     const struct hfi1tid_send_wqe *wqe,
		     enum hfi1tid_cause *cause)
{
	struct hfi1tid_table *table = &domain->pd->dev->mrs;
	struct hfi1tid_mr *mr, *region = NULL;
	int err;

	hfi1tid_lock(&table->lock);
	*cause = find(domain, wqe->rkey, &mr);
	if (!*cause)
		*cause = check_bind(domain, wqe, mr, &region);
	err = *cause ? -EINVAL : revoke_key(mr);
	if (!err)
		bind_key(domain, wqe, mr, region);
	hfi1tid_unlock(&table->lock);
	return err;
}

static enum hfi1tid_cause check_invalidate(const struct hfi1tid_domain *domain,
					   u32 key, struct hfi1tid_mr *mr)
{
	if (mr->kind != HFI1TID_MR_WINDOW_2 && mr->kind != HFI1TID_MR_FAST)
		return HFI1TID_CAUSE_KEY_STATE;
	/* A kernel user may invalidate a region just in case, by its next key. */
	if (mr->kind == HFI1TID_MR_FAST && !is_valid(mr))
		return HFI1TID_CAUSE_NONE;
	if (mr->key != key || (mr->region && mr->qpn != domain->qpn))
		return HFI1TID_CAUSE_KEY;
	return HFI1TID_CAUSE_NONE;
}

int hfi1tid_key_invalidate(const struct hfi1tid_domain *domain, u32 key,
			   enum hfi1tid_cause *cause)
{
	struct hfi1tid_table *table = &domain->pd->dev->mrs;
	struct hfi1tid_mr *mr;
	int err;

	hfi1tid_lock(&table->lock);
	*cause = find(domain, key, &mr);
	if (!*cause)
		*cause = check_invalidate(domain, key, mr);
	err = *cause ? -EINVAL : revoke_key(mr);
	hfi1tid_unlock(&table->lock);
	return err;
}
