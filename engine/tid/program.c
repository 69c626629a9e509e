// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ranges that a program has given entries of their own, ahead of time. */
#include "engine/dv.h"
#include "engine/tid/segment.h"

#define GROUP_BYTES ((u64)HFI1TID_GROUP_ENTRIES * HFI1TID_MAX_SEGMENT)

/* Under the array's lock. */
u32 hfi1tid_rcvarray_programmed_by(struct hfi1tid_rcvarray *array, u32 process)
{
	struct hfi1tid_tid_pool *range;
	u32 entries = 0;

	list_for_each_entry(range, &array->ranges, list)
		if (range->mr->pd->process == process)
			entries += range->entries;
	return entries;
}

static struct hfi1tid_tid_pool *find_overlap(struct hfi1tid_rcvarray *array,
					     const struct hfi1tid_mr *mr,
					     u64 addr, u64 length)
{
	struct hfi1tid_tid_pool *range;

	list_for_each_entry(range, &array->ranges, list)
		if (range->mr == mr && (range->addr - addr < length ||
					addr - range->addr < range->length))
			return range;
	return NULL;
}

static int check_room(struct hfi1tid_rcvarray *array, u32 process, u64 groups)
{
	u64 entries = groups * HFI1TID_GROUP_ENTRIES;
	const struct list_head *node = array->shared.free.next;

	if (hfi1tid_rcvarray_programmed_by(array, process) + entries >
	    HFI1TID_PROGRAM_QUOTA)
		return -EDQUOT;
	/* Half stay for everybody, however many processes there are. */
	if (array->shared.entries <
	    entries + max_t(u32, array->num_entries / 2, HFI1TID_MAX_SGE))
		return -ENOSPC;

	for (; groups--; node = node->next)
		if (node == &array->shared.free)
			return -EAGAIN;
	return 0;
}

int hfi1tid_dv_program(struct hfi1tid_mr *mr, u64 addr, u64 length,
		       u32 *entries)
{
	struct hfi1tid_rcvarray *array = mr->pd->dev->rcvarray;
	struct hfi1tid_tid_pool *range;
	u64 groups;
	int err;

	if (mr->kind != HFI1TID_MR_REGION ||
	    !(mr->access & HFI1TID_ACCESS_LOCAL_WRITE) || !length ||
	    !hfi1tid_mr_covers(mr, addr, length))
		return -EINVAL;

	range = hfi1tid_host_alloc(sizeof(*range));
	if (!range)
		return -ENOMEM;
	hfi1tid_pool_init(range);
	range->mr = mr;
	range->addr = addr;
	range->length = length;
	groups = DIV_ROUND_UP(length, GROUP_BYTES);

	hfi1tid_lock(&array->lock);
	err = find_overlap(array, mr, addr, length) ?
		      -EEXIST :
		      check_room(array, mr->pd->process, groups);
	if (!err) {
		while (groups--)
			hfi1tid_pool_adopt(
				range, list_first_entry(
					       &array->shared.free,
					       struct hfi1tid_tid_group, list));
		list_add_tail(&range->list, &array->ranges);
		*entries = range->entries;
	}
	hfi1tid_unlock(&array->lock);

	if (err)
		hfi1tid_host_free(range);
	return err;
}

/* Frees one range that overlaps the given one, or with @exact starts with it. */
static bool free_one(struct hfi1tid_mr *mr, u64 addr, u64 length, bool exact)
{
	struct hfi1tid_rcvarray *array = mr->pd->dev->rcvarray;
	struct hfi1tid_tid_pool *range;

	hfi1tid_lock(&array->lock);
	range = find_overlap(array, mr, addr, length);
	if (range && exact && range->addr != addr)
		range = NULL;
	if (range)
		hfi1tid_pool_dissolve(array, range);
	hfi1tid_unlock(&array->lock);

	if (!range)
		return false;
	hfi1tid_host_free(range);
	return true;
}

int hfi1tid_dv_free(struct hfi1tid_mr *mr, u64 addr)
{
	return free_one(mr, addr, 1, true) ? 0 : -ENOENT;
}

void hfi1tid_rcvarray_forget(struct hfi1tid_mr *mr)
{
	while (free_one(mr, mr->iova, mr->length, false))
		;
}
