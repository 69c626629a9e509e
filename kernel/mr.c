// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory regions: pinned pages, which the engine reaches by the direct map. */
#include <rdma/ib_umem.h>

#include "kernel/verbs.h"

#if !defined(CONFIG_64BIT) || !defined(CONFIG_INFINIBAND_VIRT_DMA)
#error "hfi1tid needs a 64-bit kernel with all of memory in its direct map"
#endif

HFI1TID_SAME(HFI1TID_ACCESS_LOCAL_WRITE, IB_ACCESS_LOCAL_WRITE);
HFI1TID_SAME(HFI1TID_ACCESS_REMOTE_WRITE, IB_ACCESS_REMOTE_WRITE);
HFI1TID_SAME(HFI1TID_ACCESS_REMOTE_READ, IB_ACCESS_REMOTE_READ);
HFI1TID_SAME(HFI1TID_ACCESS_REMOTE_ATOMIC, IB_ACCESS_REMOTE_ATOMIC);

#define MAX_FOLLOWERS (PAGE_SIZE - 1)

struct hfi1tid_ib_mr {
	struct ib_mr ibmr;
	struct hfi1tid_mr engine;
	struct ib_umem *umem; /* NULL if the region is empty */
	/* Each page's address, plus how many of the next pages adjoin it. */
	unsigned long *pages;
};

void *hfi1tid_host_map(struct hfi1tid_mr *mr, u64 offset, u32 *len)
{
	struct hfi1tid_ib_mr *hmr =
		container_of(mr, struct hfi1tid_ib_mr, engine);
	u64 position = offset_in_page(mr->start) + offset;
	unsigned long entry = hmr->pages[position >> PAGE_SHIFT];
	unsigned long run = ((entry & MAX_FOLLOWERS) + 1) << PAGE_SHIFT;

	*len = min_t(unsigned long, *len, run - offset_in_page(position));
	return (void *)(entry & PAGE_MASK) + offset_in_page(position);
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

	list_pages(hmr->pages, &umem->sgt_append.sgt);
	return 0;
}

static void free_mr(struct hfi1tid_ib_mr *hmr)
{
	hfi1tid_host_free(hmr->pages);
	ib_umem_release(hmr->umem);
	hfi1tid_host_free(hmr);
}

static struct ib_mr *reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length,
				 u64 iova, int access, struct ib_udata *udata)
{
	struct hfi1tid_ib_mr *hmr = hfi1tid_host_alloc(sizeof(*hmr));
	int err;

	if (!hmr)
		return ERR_PTR(-ENOMEM);

	err = hfi1tid_mr_init(&hmr->engine, &to_hpd(ibpd)->engine, start,
			      length, iova, access);
	if (err)
		goto free;

	err = pin(hmr, ibpd->device);
	if (err)
		goto free;

	err = hfi1tid_mr_publish(&hmr->engine);
	if (err)
		goto free;

	hmr->ibmr.lkey = hmr->engine.key;
	hmr->ibmr.rkey = hmr->engine.key;
	return &hmr->ibmr;

free:
	free_mr(hmr);
	return ERR_PTR(err);
}

static int dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct hfi1tid_ib_mr *hmr =
		container_of(ibmr, struct hfi1tid_ib_mr, ibmr);

	hfi1tid_mr_destroy(&hmr->engine);
	free_mr(hmr);
	return 0;
}

const struct ib_device_ops hfi1tid_mr_ops = {
	.dereg_mr = dereg_mr,
	.reg_user_mr = reg_user_mr,
};
