// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* RcvArray entries, in groups that are free, used or full. */
#include "engine/tid/rcvarray.h"

#define GROUP_FULL 0xff

void hfi1tid_pool_init(struct hfi1tid_tid_pool *pool)
{
	INIT_LIST_HEAD(&pool->free);
	INIT_LIST_HEAD(&pool->used);
	INIT_LIST_HEAD(&pool->full);
	INIT_LIST_HEAD(&pool->waiters);
}

static struct list_head *list_for(struct hfi1tid_tid_pool *pool, u8 map)
{
	if (!map)
		return &pool->free;
	return map == GROUP_FULL ? &pool->full : &pool->used;
}

/* Going to the tail keeps a freed TID out of use for as long as can be. */
static void set_map(struct hfi1tid_tid_group *group, u8 map)
{
	struct hfi1tid_tid_pool *pool = group->pool;

	if (list_for(pool, map) != list_for(pool, group->map))
		list_move_tail(&group->list, list_for(pool, map));
	pool->free_entries += hweight32(group->map) - hweight32(map);
	group->map = map;
}

/* Entries that are in use go along, and come back to the new pool. */
void hfi1tid_pool_adopt(struct hfi1tid_tid_pool *pool,
			struct hfi1tid_tid_group *group)
{
	u32 unused = HFI1TID_GROUP_ENTRIES - hweight32(group->map);

	if (group->pool) {
		group->pool->entries -= HFI1TID_GROUP_ENTRIES;
		group->pool->free_entries -= unused;
		list_del(&group->list);
	}
	group->pool = pool;
	pool->entries += HFI1TID_GROUP_ENTRIES;
	pool->free_entries += unused;
	list_add_tail(&group->list, list_for(pool, group->map));
}

void hfi1tid_pool_dissolve(struct hfi1tid_rcvarray *array,
			   struct hfi1tid_tid_pool *range)
{
	struct hfi1tid_tid_client *client;
	u32 i;

	for (i = 0; i < HFI1TID_GROUPS; i++)
		if (array->groups[i].pool == range)
			hfi1tid_pool_adopt(&array->shared, &array->groups[i]);

	while ((client = hfi1tid_first_waiter(&range->waiters))) {
		client->pool = &array->shared;
		list_move_tail(&client->waiting, &array->shared.waiters);
	}
	list_del(&range->list);
	hfi1tid_wake_first(&array->shared.waiters);
}

/* Whole groups first; then the gaps in used ones; then one more free one. */
void hfi1tid_pool_take(struct hfi1tid_rcvarray *array,
		       struct hfi1tid_tid_pool *pool,
		       struct hfi1tid_tid_claim *claim)
{
	u32 taken = 0;

	while (taken < claim->count) {
		bool whole = claim->count - taken >= HFI1TID_GROUP_ENTRIES &&
			     !list_empty(&pool->free);
		struct hfi1tid_tid_group *group = list_first_entry(
			whole || list_empty(&pool->used) ? &pool->free :
							   &pool->used,
			struct hfi1tid_tid_group, list);
		u32 first = (group - array->groups) * HFI1TID_GROUP_ENTRIES;
		u8 map = group->map;

		while (map != GROUP_FULL && taken < claim->count) {
			u32 lowest = __builtin_ctzll(~(u64)map);

			map |= BIT(lowest);
			claim->entry[taken++] = first + lowest;
		}
		set_map(group, map);
	}
}

void hfi1tid_pool_give_back(struct hfi1tid_rcvarray *array,
			    const struct hfi1tid_tid_claim *claim)
{
	u32 i;

	for (i = 0; i < claim->count; i++) {
		u32 entry = claim->entry[i];
		struct hfi1tid_tid_group *group =
			&array->groups[entry / HFI1TID_GROUP_ENTRIES];

		WRITE_ONCE(array->entries[entry].owner, NULL);
		set_map(group,
			group->map & ~BIT(entry % HFI1TID_GROUP_ENTRIES));
		hfi1tid_wake_first(&group->pool->waiters);
	}
}
