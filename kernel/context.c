// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A program's context: its commands' data, its mapped rings and its PDs. */
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "kernel/verbs.h"

static struct hfi1tid_ib_context *to_hcontext(struct ib_ucontext *ibcontext)
{
	return container_of(ibcontext, struct hfi1tid_ib_context, ibcontext);
}

/* A longer command is from a newer provider, and must ask for nothing new. */
int hfi1tid_read_cmd(struct ib_udata *udata, void *cmd, size_t size)
{
	if (udata->inlen < size)
		return -EINVAL;
	if (!ib_is_udata_cleared(udata, size, udata->inlen - size))
		return -EOPNOTSUPP;
	return ib_copy_from_udata(cmd, udata, size);
}

static int write_resp(struct ib_udata *udata, void *resp, size_t size)
{
	if (udata->outlen < size)
		return -EINVAL;
	return ib_copy_to_udata(udata, resp, size);
}

/*
 * Lets the program map @memory, which is from hfi1tid_host_alloc_ring() and
 * stays until withdrawn, and sends it the verb's response. That starts with the
 * mapping, in which the caller has set the size.
 */
int hfi1tid_ring_offer(struct hfi1tid_ib_ring *ring, void *memory,
		       struct ib_udata *udata, struct hfi1tid_mapping *resp,
		       size_t resp_size)
{
	struct hfi1tid_ib_context *context = rdma_udata_to_drv_context(
		udata, struct hfi1tid_ib_context, ibcontext);
	int err;

	/* An entry that has been withdrawn is marked so. */
	*ring = (struct hfi1tid_ib_ring){};
	mutex_lock(&context->rings_lock);
	err = rdma_user_mmap_entry_insert(&context->ibcontext, &ring->entry,
					  resp->size);
	if (!err)
		ring->memory = memory;
	mutex_unlock(&context->rings_lock);
	if (err)
		return err;

	resp->offset = rdma_user_mmap_get_offset(&ring->entry);
	resp->size = PAGE_ALIGN(resp->size);
	err = write_resp(udata, resp, resp_size);
	if (err)
		hfi1tid_ring_withdraw(ring);
	return err;
}

/* Only mmap() holds the entry, under the lock, so this is the last put. */
void hfi1tid_ring_withdraw(struct hfi1tid_ib_ring *ring)
{
	struct hfi1tid_ib_context *context;

	if (!ring->memory)
		return;

	context = to_hcontext(ring->entry.ucontext);
	mutex_lock(&context->rings_lock);
	rdma_user_mmap_entry_remove(&ring->entry);
	ring->memory = NULL;
	mutex_unlock(&context->rings_lock);
}

/* The mapping holds the pages alone, and may outlive even the module. */
static int map_ring(struct hfi1tid_ib_ring *ring, struct vm_area_struct *vma)
{
	unsigned long size = vma->vm_end - vma->vm_start;
	unsigned long offset;
	int err = 0;

	for (offset = 0; offset < size && !err; offset += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + offset,
				     vmalloc_to_page(ring->memory + offset));
	return err;
}

static int mmap(struct ib_ucontext *ibcontext, struct vm_area_struct *vma)
{
	struct hfi1tid_ib_context *context = to_hcontext(ibcontext);
	struct rdma_user_mmap_entry *entry;
	int err = -EINVAL;

	mutex_lock(&context->rings_lock);
	entry = rdma_user_mmap_entry_get(ibcontext, vma);
	if (entry) {
		err = map_ring(container_of(entry, struct hfi1tid_ib_ring,
					    entry),
			       vma);
		rdma_user_mmap_entry_put(entry);
	}
	mutex_unlock(&context->rings_lock);
	return err;
}

static int alloc_ucontext(struct ib_ucontext *ibcontext, struct ib_udata *udata)
{
	struct hfi1tid_context_resp resp = {};

	mutex_init(&to_hcontext(ibcontext)->rings_lock);
	return write_resp(udata, &resp, sizeof(resp));
}

static void dealloc_ucontext(struct ib_ucontext *ibcontext)
{
	mutex_destroy(&to_hcontext(ibcontext)->rings_lock);
}

/*
 * Having this lets the core remove a device that is in use. Programs keep
 * their rings, which are then plain memory, so there is nothing to revoke.
 */
static void disassociate_ucontext(struct ib_ucontext *ibcontext)
{
}

static int alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct hfi1tid_pd *pd = &to_hpd(ibpd)->engine;

	pd->process = udata ? task_tgid_nr(current) : 0;
	return hfi1tid_pd_create(pd, &to_hdev(ibpd->device)->engine);
}

static int dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	hfi1tid_pd_destroy(&to_hpd(ibpd)->engine);
	return 0;
}

const struct ib_device_ops hfi1tid_context_ops = {
	.alloc_pd = alloc_pd,
	.alloc_ucontext = alloc_ucontext,
	.dealloc_pd = dealloc_pd,
	.dealloc_ucontext = dealloc_ucontext,
	.disassociate_ucontext = disassociate_ucontext,
	.mmap = mmap,

	INIT_RDMA_OBJ_SIZE(ib_pd, hfi1tid_ib_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, hfi1tid_ib_context, ibcontext),
};
