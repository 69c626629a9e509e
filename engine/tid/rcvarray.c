// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/tid/rcvarray.h"

#define GROUP_FULL 0xff
#define ALL_FLOWS 0xffffffffU

/* A flow PSN. The highest value of each of its parts is reserved. */
#define SEQUENCE_BITS 11
#define SEQUENCE_MASK 0x7ffU
#define GENERATIONS 0xfffffU

struct hfi1tid_rcvarray *hfi1tid_rcvarray_create(u32 capacity)
{
	struct hfi1tid_rcvarray *array = hfi1tid_host_alloc(sizeof(*array));
	u32 i;

	if (!array)
		return NULL;

	hfi1tid_lock_init(&array->lock);
	INIT_LIST_HEAD(&array->free);
	INIT_LIST_HEAD(&array->used);
	INIT_LIST_HEAD(&array->full);
	INIT_LIST_HEAD(&array->waiters);
	array->free_entries = HFI1TID_RCVARRAY_ENTRIES;
	array->capacity = capacity;
	for (i = 0; i < HFI1TID_GROUPS; i++)
		list_add_tail(&array->groups[i].list, &array->free);
	for (i = 0; i < HFI1TID_FLOWS; i++)
		array->generation[i] = hfi1tid_host_random() % GENERATIONS;
	return array;
}

static struct list_head *list_for(struct hfi1tid_rcvarray *array, u8 map)
{
	if (!map)
		return &array->free;
	return map == GROUP_FULL ? &array->full : &array->used;
}

/* Going to the tail keeps a freed TID out of use for as long as can be. */
static void set_map(struct hfi1tid_rcvarray *array,
		    struct hfi1tid_tid_group *group, u8 map)
{
	if (list_for(array, map) != list_for(array, group->map))
		list_move_tail(&group->list, list_for(array, map));
	group->map = map;
}

/* Whole groups first; then the gaps in used ones; then one more free one. */
static void take_entries(struct hfi1tid_rcvarray *array,
			 struct hfi1tid_tid_claim *claim)
{
	u32 taken = 0;

	while (taken < claim->count) {
		bool whole = claim->count - taken >= HFI1TID_GROUP_ENTRIES &&
			     !list_empty(&array->free);
		struct hfi1tid_tid_group *group = list_first_entry(
			whole || list_empty(&array->used) ? &array->free :
							    &array->used,
			struct hfi1tid_tid_group, list);
		u32 first = (group - array->groups) * HFI1TID_GROUP_ENTRIES;
		u8 map = group->map;

		while (map != GROUP_FULL && taken < claim->count) {
			u32 lowest = __builtin_ctzll(~(u64)map);

			map |= BIT(lowest);
			claim->entry[taken++] = first + lowest;
		}
		set_map(array, group, map);
	}
	array->free_entries -= claim->count;
}

static void take_flow(struct hfi1tid_rcvarray *array,
		      struct hfi1tid_tid_client *client)
{
	if (array->busy_flows & BIT(client->flow))
		client->flow = __builtin_ctzll(~(u64)array->busy_flows);
	array->busy_flows |= BIT(client->flow);
	client->has_flow = true;
	client->flow_psn = array->generation[client->flow] << SEQUENCE_BITS;
}

static u32 next_generation(u32 flow_psn)
{
	return ((flow_psn >> SEQUENCE_BITS) + 1) % GENERATIONS;
}

/*
 * Each packet is matched against its own segment, so a flow moves to its next
 * generation without waiting for the open segments of the last.
 */
u32 hfi1tid_flow_take_psns(struct hfi1tid_tid_client *client, u32 packets)
{
	u32 first = client->flow_psn;

	if ((first & SEQUENCE_MASK) + packets > SEQUENCE_MASK)
		first = next_generation(first) << SEQUENCE_BITS;
	client->flow_psn = first + packets;
	return first;
}

static struct hfi1tid_tid_client *first_waiter(struct hfi1tid_rcvarray *array)
{
	if (list_empty(&array->waiters))
		return NULL;
	return list_first_entry(&array->waiters, struct hfi1tid_tid_client,
				waiting);
}

/* A QP leaves the queue before it is destroyed, and the lock holds that off. */
static void wake_first(struct hfi1tid_rcvarray *array)
{
	struct hfi1tid_tid_client *first = first_waiter(array);

	if (first)
		hfi1tid_host_schedule(first->qp);
}

static void dequeue(struct hfi1tid_rcvarray *array,
		    struct hfi1tid_tid_client *client)
{
	list_del(&client->waiting);
	client->queued = false;
	wake_first(array);
}

static bool can_serve(struct hfi1tid_rcvarray *array,
		      const struct hfi1tid_tid_client *client,
		      const struct hfi1tid_tid_claim *claim)
{
	const struct hfi1tid_tid_client *first = first_waiter(array);

	return (!first || first == client) &&
	       (client->has_flow || array->busy_flows != ALL_FLOWS) &&
	       claim->count <= array->free_entries &&
	       (!array->granted ||
		array->granted + claim->bytes <= array->capacity);
}

/*
 * Takes all that a segment needs, or nothing and queues the client, whose QP
 * is scheduled when it should ask again. Nobody passes the queue, so service
 * goes round segment by segment, and a held flow drains and comes free.
 */
bool hfi1tid_rcvarray_acquire(struct hfi1tid_tid_client *client,
			      struct hfi1tid_tid_claim *claim)
{
	struct hfi1tid_rcvarray *array = client->qp->dev->rcvarray;
	bool served;

	hfi1tid_lock(&array->lock);
	served = can_serve(array, client, claim);
	if (served) {
		if (!client->has_flow)
			take_flow(array, client);
		take_entries(array, claim);
		array->granted += claim->bytes;
		if (client->queued)
			dequeue(array, client);
	} else if (!client->queued) {
		hfi1tid_qp_count(client->qp, HFI1TID_CNT_TID_WAITS, 1);
		list_add_tail(&client->waiting, &array->waiters);
		client->queued = true;
	}
	hfi1tid_unlock(&array->lock);
	return served;
}

void hfi1tid_rcvarray_release(struct hfi1tid_tid_client *client,
			      const struct hfi1tid_tid_claim *claim,
			      bool with_flow)
{
	struct hfi1tid_rcvarray *array = client->qp->dev->rcvarray;
	u32 i;

	hfi1tid_lock(&array->lock);
	for (i = 0; i < claim->count; i++) {
		u32 entry = claim->entry[i];
		struct hfi1tid_tid_group *group =
			&array->groups[entry / HFI1TID_GROUP_ENTRIES];

		WRITE_ONCE(array->entries[entry].owner, NULL);
		set_map(array, group,
			group->map & ~BIT(entry % HFI1TID_GROUP_ENTRIES));
	}
	array->free_entries += claim->count;
	array->granted -= claim->bytes;

	if (with_flow) {
		array->generation[client->flow] =
			next_generation(client->flow_psn);
		array->busy_flows &= ~BIT(client->flow);
		client->has_flow = false;
	}
	wake_first(array);
	hfi1tid_unlock(&array->lock);
}

/* A waiter that will not ask again must leave, or it blocks all the others. */
void hfi1tid_rcvarray_stop_waiting(struct hfi1tid_tid_client *client)
{
	struct hfi1tid_rcvarray *array = client->qp->dev->rcvarray;

	if (!client->queued)
		return;

	hfi1tid_lock(&array->lock);
	dequeue(array, client);
	hfi1tid_unlock(&array->lock);
}
