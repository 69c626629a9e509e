// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/mr.h"
#include "engine/tid/rcvarray.h"

#define ACCESS_ON_DEMAND BIT(6)
#define ACCESS_HUGETLB BIT(7)
#define ACCESS_OPTIONAL 0x3ff00000U

#define ACCESS_UNSUPPORTED (HFI1TID_ACCESS_ZERO_BASED | ACCESS_ON_DEMAND)
#define ACCESS_IGNORED (ACCESS_HUGETLB | ACCESS_OPTIONAL)
#define ACCESS_KEPT (HFI1TID_ACCESS_RIGHTS | HFI1TID_ACCESS_MW_BIND)

/* An IOVA keeps its offset within a page, and so an atomic's alignment. */
#define PAGE_OFFSET_MASK 0xfff

int hfi1tid_mr_init(struct hfi1tid_mr *mr, struct hfi1tid_pd *pd, u64 start,
		    u64 length, u64 iova, u32 access)
{
	if (access & ACCESS_UNSUPPORTED)
		return -EOPNOTSUPP;
	if (access & ~(ACCESS_KEPT | ACCESS_IGNORED))
		return -EINVAL;
	if (access & HFI1TID_ACCESS_NEEDS_LOCAL_WRITE &&
	    !(access & HFI1TID_ACCESS_LOCAL_WRITE))
		return -EINVAL;
	if (length > HFI1TID_MAX_MR_SIZE || start + length < start ||
	    iova + length < iova || (start ^ iova) & PAGE_OFFSET_MASK)
		return -EINVAL;

	mr->pd = pd;
	mr->start = start;
	mr->iova = iova;
	mr->length = length;
	mr->access = access & ACCESS_KEPT;
	return 0;
}

int hfi1tid_mr_publish(struct hfi1tid_mr *mr)
{
	return hfi1tid_table_insert(&mr->pd->dev->mrs, mr, 0, ~0U, &mr->key);
}

int hfi1tid_mr_create_empty(struct hfi1tid_mr *mr, struct hfi1tid_pd *pd,
			    enum hfi1tid_mr_kind kind)
{
	struct hfi1tid_table *table = &pd->dev->mrs;
	int err;

	mr->pd = pd;
	mr->kind = kind;
	err = hfi1tid_mr_publish(mr);
	if (err)
		return err;

	hfi1tid_lock(&table->lock);
	hfi1tid_table_hide(table, mr->key);
	hfi1tid_unlock(&table->lock);
	return 0;
}

/* Once this has succeeded, no window can be bound to @mr. */
static int condemn(struct hfi1tid_mr *mr)
{
	struct hfi1tid_table *table = &mr->pd->dev->mrs;

	hfi1tid_lock(&table->lock);
	mr->dying = !mr->windows;
	hfi1tid_unlock(&table->lock);
	return mr->dying ? 0 : -EBUSY;
}

int hfi1tid_mr_replace(struct hfi1tid_mr *old, struct hfi1tid_mr *new)
{
	struct hfi1tid_table *table = &old->pd->dev->mrs;

	if (condemn(old))
		return -EBUSY;

	while (!hfi1tid_table_hide(table, old->key))
		hfi1tid_host_relax();
	hfi1tid_rcvarray_forget(old);

	hfi1tid_lock(&table->lock);
	new->key = old->key;
	hfi1tid_table_slot(table, new->key)->object = new;
	hfi1tid_table_show(table, new->key);
	hfi1tid_unlock(&table->lock);
	return 0;
}

/*
 * Nothing holds an MR for longer than one run. WQEs and TIDs hold its key,
 * so they fail from here on, and the memory is not touched again.
 */
int hfi1tid_mr_destroy(struct hfi1tid_mr *mr)
{
	struct hfi1tid_table *table = &mr->pd->dev->mrs;

	/* It has been replaced, and its key is another's. */
	if (mr->dying)
		return 0;
	if (condemn(mr))
		return -EBUSY;

	hfi1tid_table_remove(table, mr->key);
	hfi1tid_rcvarray_forget(mr);

	hfi1tid_lock(&table->lock);
	hfi1tid_key_unbind(mr);
	hfi1tid_unlock(&table->lock);
	return 0;
}

static enum hfi1tid_cause check(const struct hfi1tid_mr *mr,
				const struct hfi1tid_domain *domain,
				const struct hfi1tid_sge *range, u32 access)
{
	if (mr->pd != domain->pd)
		return HFI1TID_CAUSE_PD;
	/* A window's key is no lkey. */
	if (unlikely(mr->region) && (!(access & HFI1TID_ACCESS_REMOTE) ||
				     (mr->kind == HFI1TID_MR_WINDOW_2 &&
				      (mr->qpn != domain->qpn ||
				       mr->connection != domain->connection))))
		return HFI1TID_CAUSE_KEY;
	if (access & ~mr->access)
		return HFI1TID_CAUSE_RIGHTS;
	if (!hfi1tid_mr_covers(mr, range->addr, range->length))
		return HFI1TID_CAUSE_BOUNDS;
	return HFI1TID_CAUSE_NONE;
}

/*
 * Holding costs two atomic operations, and most runs use one region over and
 * over. No other kind is kept, since the run itself may invalidate it.
 */
static struct hfi1tid_mr *hold(const struct hfi1tid_domain *domain, u32 key)
{
	struct hfi1tid_mr *kept = hfi1tid_domain_kept(domain), *mr;

	if (kept && kept->key == key)
		return kept;

	mr = hfi1tid_table_get(&domain->pd->dev->mrs, key);
	if (mr && mr->kind == HFI1TID_MR_REGION && domain->kept && !kept)
		*domain->kept = mr;
	return mr;
}

/* Holds the MR in *@mr if @range may be accessed, or says why it may not. */
enum hfi1tid_cause hfi1tid_mr_get(const struct hfi1tid_domain *domain,
				  const struct hfi1tid_sge *range, u32 access,
				  struct hfi1tid_mr **mr)
{
	struct hfi1tid_mr *found = hold(domain, range->key);
	enum hfi1tid_cause cause;

	if (!found)
		return HFI1TID_CAUSE_KEY;

	cause = check(found, domain, range, access);
	if (cause)
		hfi1tid_mr_put(domain, found);
	else
		*mr = found;
	return cause;
}

/* An empty range needs no key. */
enum hfi1tid_cause hfi1tid_check_ranges(const struct hfi1tid_domain *domain,
					const struct hfi1tid_sge *ranges,
					u32 count, u32 access)
{
	enum hfi1tid_cause cause;
	struct hfi1tid_mr *mr;
	u32 i;

	for (i = 0; i < count; i++) {
		if (!ranges[i].length)
			continue;
		cause = hfi1tid_mr_get(domain, &ranges[i], access, &mr);
		if (cause)
			return cause;
		hfi1tid_mr_put(domain, mr);
	}
	return HFI1TID_CAUSE_NONE;
}

u64 hfi1tid_ranges_length(const struct hfi1tid_sge *ranges, u32 count)
{
	u64 length = 0;

	while (count--)
		length += ranges[count].length;
	return length;
}
