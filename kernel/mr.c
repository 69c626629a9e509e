// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Memory regions: a program's pinned pages, or a kernel user's. The engine
 * reaches both by the direct map.
 */
#include <rdma/ib_umem.h>

#include "kernel/verbs.h"

#if !defined(CONFIG_64BIT) || !defined(CONFIG_INFINIBAND_VIRT_DMA)
#error "hfi1tid needs a 64-bit kernel with all of memory in its direct map"
#endif

HFI1TID_SAME(HFI1TID_ACCESS_LOCAL_WRITE, IB_ACCESS_LOCAL_WRITE);
HFI1TID_SAME(HFI1TID_ACCESS_REMOTE_WRITE, IB_ACCESS_REMOTE_WRITE);
HFI1TID_SAME(HFI1TID_ACCESS_REMOTE_READ, IB_ACCESS_REMOTE_READ);
HFI1TID_SAME(HFI1TID_ACCESS_REMOTE_ATOMIC, IB_ACCESS_REMOTE_ATOMIC);

#define MAX_FOLLOWERS (SZ_4K - 1UL)

void *hfi1tid_host_map(struct hfi1tid_mr *mr, u64 offset, u32 *len)
{
	struct hfi1tid_ib_mr *hmr =
		container_of(mr, struct hfi1tid_ib_mr, engine);
	unsigned long entry, run;

	if (!hmr->pages)
		return (void *)offset;

	offset += hmr->page_offset;
	entry = hmr->pages[offset >> hmr->page_shift];
	run = ((entry & MAX_FOLLOWERS) + 1) << hmr->page_shift;
	offset &= BIT(hmr->page_shift) - 1;

	*len = min_t(unsigned long, *len, run - offset);
	return (void *)(entry & ~MAX_FOLLOWERS) + offset;
}

enum hfi1tid_fault hfi1tid_host_copy(void *dest, const void *src, size_t len)
{
	memcpy(dest, src, len);
	return HFI1TID_FAULT_NONE;
}

enum hfi1tid_fault hfi1tid_host_cmpxchg(u64 *word, u64 compare, u64 swap,
					u64 *old)
{
	*old = cmpxchg(word, compare, swap);
	return HFI1TID_FAULT_NONE;
}

/* The core has already joined adjoining pages into one element of the list. */
static void list_pages(unsigned long *entry, struct sg_table *table)
{
	struct scatterlist *sg;
	unsigned int i;

	for_each_sgtable_sg(table, sg, i) {
		unsigned long address = (unsigned long)sg_virt(sg);
		unsigned long left = sg->length >> PAGE_SHIFT;

		for (; left--; address += PAGE_SIZE)
			*entry++ = address | min(left, MAX_FOLLOWERS);
		cond_resched();
	}
}

static int pin(struct hfi1tid_ib_mr *hmr, struct ib_device *ibdev)
{
	struct hfi1tid_mr *mr = &hmr->engine;
	struct ib_umem *umem;

	if (!mr->length)
		return 0;

	umem = ib_umem_get(ibdev, mr->start, mr->length, mr->access);
	if (IS_ERR(umem))
		return PTR_ERR(umem);
	hmr->umem = umem;

	hmr->pages = hfi1tid_host_alloc(
		array_size(ib_umem_num_pages(umem), sizeof(*hmr->pages)));
	if (!hmr->pages)
		return -ENOMEM;

	hmr->page_shift = PAGE_SHIFT;
	hmr->page_offset = offset_in_page(mr->start);
	list_pages(hmr->pages, &umem->sgt_append.sgt);
	return 0;
}

static void free_mr(struct hfi1tid_ib_mr *hmr)
{
	hfi1tid_host_free(hmr->pages);
	ib_umem_release(hmr->umem);
	hfi1tid_host_free(hmr);
}

/* Ends the making of an MR, which has come to @err. */
static struct ib_mr *hand_over(struct hfi1tid_ib_mr *hmr, int err)
{
	if (err) {
		free_mr(hmr);
		return ERR_PTR(err);
	}

	hmr->ibmr.lkey = hmr->engine.key;
	hmr->ibmr.rkey = hmr->engine.key;
	return &hmr->ibmr;
}

/* With @old, the new MR takes over its key. */
static struct ib_mr *make_region(struct ib_pd *ibpd, u64 start, u64 length,
				 u64 iova, int access, struct hfi1tid_mr *old)
{
	struct hfi1tid_ib_mr *hmr = hfi1tid_host_alloc(sizeof(*hmr));
	int err;

	if (!hmr)
		return ERR_PTR(-ENOMEM);

	hmr->ibmr.iova = iova;
	hmr->ibmr.length = length;
	err = hfi1tid_mr_init(&hmr->engine, &to_hpd(ibpd)->engine, start,
			      length, iova, access);
	if (!err)
		err = pin(hmr, ibpd->device);
	if (!err)
		err = old ? hfi1tid_mr_replace(old, &hmr->engine) :
			    hfi1tid_mr_publish(&hmr->engine);
	return hand_over(hmr, err);
}

static struct ib_mr *reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length,
				 u64 iova, int access, struct ib_udata *udata)
{
	return make_region(ibpd, start, length, iova, access, NULL);
}

/* The core gives the new MR the old one's handle, and destroys the old one. */
static struct ib_mr *rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start,
				   u64 length, u64 iova, int access,
				   struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct hfi1tid_mr *old = &to_hmr(ibmr)->engine;

	if (!(flags & IB_MR_REREG_TRANS)) {
		start = old->start;
		length = old->length;
		iova = old->iova;
	}
	if (!(flags & IB_MR_REREG_ACCESS))
		access = old->access;
	return make_region(ibpd, start, length, iova, access, old);
}

/* It spans all of the kernel's memory, so no peer may have any right to it. */
static struct ib_mr *get_dma_mr(struct ib_pd *ibpd, int access)
{
	struct hfi1tid_ib_mr *hmr;

	if (access & ~IB_ACCESS_LOCAL_WRITE)
		return ERR_PTR(-EOPNOTSUPP);

	hmr = hfi1tid_host_alloc(sizeof(*hmr));
	if (!hmr)
		return ERR_PTR(-ENOMEM);

	hmr->engine = (struct hfi1tid_mr){
		.pd = &to_hpd(ibpd)->engine,
		.length = U64_MAX,
		.access = access,
	};
	return hand_over(hmr, hfi1tid_mr_publish(&hmr->engine));
}

static struct ib_mr *alloc_mr(struct ib_pd *ibpd, enum ib_mr_type type,
			      u32 max_pages)
{
	struct hfi1tid_ib_mr *hmr;

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(-EOPNOTSUPP);
	if (max_pages > HFI1TID_MAX_FAST_REG_PAGES)
		return ERR_PTR(-EINVAL);

	hmr = hfi1tid_host_alloc(sizeof(*hmr));
	if (!hmr)
		return ERR_PTR(-ENOMEM);

	hmr->max_pages = max_pages;
	hmr->pages = hfi1tid_host_alloc(max_pages * sizeof(*hmr->pages));
	if (!hmr->pages)
		return hand_over(hmr, -ENOMEM);
	return hand_over(hmr, hfi1tid_mr_create_empty(&hmr->engine,
						      &to_hpd(ibpd)->engine,
						      HFI1TID_MR_FAST));
}

static int add_page(struct ib_mr *ibmr, u64 address)
{
	struct hfi1tid_ib_mr *hmr = to_hmr(ibmr);

	if (hmr->num_pages == hmr->max_pages)
		return -ENOMEM;

	hmr->pages[hmr->num_pages++] = address;
	return 0;
}

static void count_followers(struct hfi1tid_ib_mr *hmr)
{
	unsigned long *entry = hmr->pages + hmr->num_pages;
	unsigned long next = 0, followers = 0;

	BUILD_BUG_ON(HFI1TID_MAX_FAST_REG_PAGES - 1 > MAX_FOLLOWERS);
	while (entry-- != hmr->pages) {
		followers = *entry + BIT(hmr->page_shift) == next ?
				    followers + 1 :
				    0;
		next = *entry;
		*entry |= followers;
	}
}

/*
 * A caller may map an MR anew and only then post the invalidation of its last
 * key, as iSER does. The page list changes at once, so that key must die now.
 */
static int revoke_last_key(struct hfi1tid_mr *mr)
{
	/* It is held for one copy with BH off, so by another CPU or under us. */
	while (!hfi1tid_table_hide(&mr->pd->dev->mrs, mr->key)) {
		if (in_hardirq())
			return -EBUSY;
		cpu_relax();
	}
	return 0;
}

static int map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int count,
		     unsigned int *sg_offset)
{
	struct hfi1tid_ib_mr *hmr = to_hmr(ibmr);
	int err;

	if (ibmr->page_size < SZ_4K || !is_power_of_2(ibmr->page_size))
		return -EINVAL;

	err = revoke_last_key(&hmr->engine);
	if (err)
		return err;

	hmr->num_pages = 0;
	count = ib_sg_to_pages(ibmr, sg, count, sg_offset, add_page);
	hmr->page_shift = ilog2(ibmr->page_size);
	hmr->page_offset = ibmr->iova & (ibmr->page_size - 1);
	count_followers(hmr);
	return count;
}

static int dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct hfi1tid_ib_mr *hmr = to_hmr(ibmr);
	int err = hfi1tid_mr_destroy(&hmr->engine);

	if (!err)
		free_mr(hmr);
	return err;
}

const struct ib_device_ops hfi1tid_mr_ops = {
	.alloc_mr = alloc_mr,
	.dereg_mr = dereg_mr,
	.get_dma_mr = get_dma_mr,
	.map_mr_sg = map_mr_sg,
	.reg_user_mr = reg_user_mr,
	.rereg_user_mr = rereg_user_mr,
};
