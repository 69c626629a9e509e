// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A segment takes its entries first, and then a flow and its share of the
 * budget. Each has a queue that nobody passes, so service goes round segment by
 * segment, and a held flow drains and comes free.
 */
#include "engine/tid/rcvarray.h"
#include "engine/trace.h"

#define ALL_FLOWS 0xffffffffU
#define GENERATIONS 0xfffffU

struct hfi1tid_rcvarray *
hfi1tid_rcvarray_create(const struct hfi1tid_dev_config *config)
{
	struct hfi1tid_rcvarray *array = hfi1tid_host_alloc(sizeof(*array));
	u32 i;

	if (!array)
		return NULL;

	hfi1tid_lock_init(&array->lock);
	hfi1tid_pool_init(&array->shared);
	INIT_LIST_HEAD(&array->ranges);
	INIT_LIST_HEAD(&array->flow_waiters);
	for (i = config->withheld_groups; i < HFI1TID_GROUPS; i++)
		hfi1tid_pool_adopt(&array->shared, &array->groups[i]);
	array->num_entries = array->shared.entries;
	array->busy_flows = BIT(config->withheld_flows) - 1;
	array->capacity = config->rx_capacity;
	for (i = 0; i < HFI1TID_FLOWS; i++)
		array->generation[i] = hfi1tid_host_random() % GENERATIONS;
	return array;
}

static u32 next_generation(u32 flow_psn)
{
	return ((flow_psn >> HFI1TID_SEQUENCE_BITS) + 1) % GENERATIONS;
}

void hfi1tid_flow_next_generation(struct hfi1tid_tid_client *client)
{
	client->flow_psn = next_generation(client->flow_psn)
			   << HFI1TID_SEQUENCE_BITS;
}

/*
 * This is SYNC. Each packet is matched against its own segment, so a flow moves
 * to its next generation without waiting for the open segments of the last.
 */
u32 hfi1tid_flow_take_psns(struct hfi1tid_tid_client *client, u32 packets)
{
	if ((client->flow_psn & HFI1TID_SEQUENCE_MASK) + packets >
	    HFI1TID_SEQUENCE_MASK)
		hfi1tid_flow_next_generation(client);
	client->flow_psn += packets;
	return client->flow_psn - packets;
}

static struct list_head *queue_for(struct hfi1tid_rcvarray *array,
				   struct hfi1tid_tid_pool *pool)
{
	return pool ? &pool->waiters : &array->flow_waiters;
}

static bool has_turn(struct list_head *queue,
		     const struct hfi1tid_tid_client *client)
{
	return list_empty(queue) || hfi1tid_first_waiter(queue) == client;
}

static void enqueue(struct hfi1tid_rcvarray *array,
		    struct hfi1tid_tid_client *client,
		    struct hfi1tid_tid_pool *pool,
		    const struct hfi1tid_tid_claim *claim)
{
	if (client->queued)
		return;

	client->qp->totals.tid_waits++;
	hfi1tid_qp_count(client->qp, HFI1TID_CNT_TID_WAITS, 1);
	hfi1tid_trace(tid_wait, client->qp, pool ? claim->count : 0,
		      claim->bytes, array->shared.free_entries, array->granted);
	list_add_tail(&client->waiting, queue_for(array, pool));
	client->pool = pool;
	client->queued = true;
	array->num_waiters++;
}

static void dequeue(struct hfi1tid_rcvarray *array,
		    struct hfi1tid_tid_client *client)
{
	if (!client->queued)
		return;

	list_del(&client->waiting);
	client->queued = false;
	array->num_waiters--;
	hfi1tid_wake_first(queue_for(array, client->pool));
}

static bool holds(const struct hfi1tid_tid_pool *range,
		  const struct hfi1tid_sge *sets, u32 count)
{
	for (; count--; sets++)
		if (sets->key != range->mr->key || sets->addr < range->addr ||
		    sets->addr - range->addr + sets->length > range->length)
			return false;
	return true;
}

static struct hfi1tid_tid_pool *pool_for(struct hfi1tid_rcvarray *array,
					 const struct hfi1tid_sge *sets,
					 u32 count)
{
	struct hfi1tid_tid_pool *range;

	list_for_each_entry(range, &array->ranges, list)
		if (count <= range->entries && holds(range, sets, count))
			return range;
	return &array->shared;
}

static bool can_supply(struct hfi1tid_tid_pool *pool,
		       const struct hfi1tid_tid_client *client, u32 count)
{
	return count <= pool->free_entries && has_turn(&pool->waiters, client);
}

/* A programmed range borrows where it can, but waits only for its own. */
static bool take_entries(struct hfi1tid_rcvarray *array,
			 struct hfi1tid_tid_client *client,
			 const struct hfi1tid_sge *sets,
			 const struct hfi1tid_tid_claim *claim)
{
	struct hfi1tid_tid_pool *own =
		client->queued ? client->pool :
				 pool_for(array, sets, claim->count);
	struct hfi1tid_tid_pool *pool =
		can_supply(own, client, claim->count) ? own : &array->shared;

	if (!can_supply(pool, client, claim->count)) {
		enqueue(array, client, own, claim);
		return false;
	}

	client->claim = *claim;
	hfi1tid_pool_take(array, pool, &client->claim);
	dequeue(array, client);
	return true;
}

static bool take_flow(struct hfi1tid_rcvarray *array,
		      struct hfi1tid_tid_client *client)
{
	const struct hfi1tid_tid_claim *claim = &client->claim;

	if (!has_turn(&array->flow_waiters, client) ||
	    (!client->has_flow && array->busy_flows == ALL_FLOWS) ||
	    (array->granted &&
	     array->granted + claim->bytes > array->capacity)) {
		enqueue(array, client, NULL, claim);
		return false;
	}

	array->granted += claim->bytes;
	dequeue(array, client);
	if (client->has_flow)
		return true;

	if (array->busy_flows & BIT(client->flow))
		client->flow = __builtin_ctzll(~(u64)array->busy_flows);
	array->busy_flows |= BIT(client->flow);
	client->has_flow = true;
	client->flow_psn = array->generation[client->flow]
			   << HFI1TID_SEQUENCE_BITS;
	hfi1tid_trace(tid_flow_alloc, client->qp, client->flow,
		      array->generation[client->flow], claim->count,
		      array->granted);
	return true;
}

/*
 * Fills in @claim's entries, one for each of @sets, or queues the client. Its
 * QP is then scheduled when it should ask again, for the same segment.
 */
bool hfi1tid_rcvarray_acquire(struct hfi1tid_tid_client *client,
			      const struct hfi1tid_sge *sets,
			      struct hfi1tid_tid_claim *claim)
{
	struct hfi1tid_rcvarray *array = client->qp->dev->rcvarray;
	bool served;

	hfi1tid_lock(&array->lock);
	served = (client->claim.count ||
		  take_entries(array, client, sets, claim)) &&
		 take_flow(array, client);
	if (served) {
		*claim = client->claim;
		client->claim.count = 0;
	}
	hfi1tid_unlock(&array->lock);
	return served;
}

void hfi1tid_rcvarray_release(struct hfi1tid_tid_client *client,
			      const struct hfi1tid_tid_claim *claim,
			      bool with_flow)
{
	struct hfi1tid_rcvarray *array = client->qp->dev->rcvarray;

	hfi1tid_lock(&array->lock);
	hfi1tid_pool_give_back(array, claim);
	array->granted -= claim->bytes;

	if (with_flow && client->has_flow) {
		array->generation[client->flow] =
			next_generation(client->flow_psn);
		array->busy_flows &= ~BIT(client->flow);
		client->has_flow = false;
		hfi1tid_trace(tid_flow_free, client->qp, client->flow,
			      array->generation[client->flow], claim->count,
			      array->granted);
	}
	hfi1tid_wake_first(&array->flow_waiters);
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
	hfi1tid_pool_give_back(array, &client->claim);
	client->claim.count = 0;
	hfi1tid_unlock(&array->lock);
}

bool hfi1tid_rcvarray_others_wait(const struct hfi1tid_tid_client *client)
{
	struct hfi1tid_rcvarray *array = client->qp->dev->rcvarray;
	bool waiting;

	hfi1tid_lock(&array->lock);
	waiting = array->num_waiters > client->queued;
	hfi1tid_unlock(&array->lock);
	return waiting;
}

bool hfi1tid_rcvarray_short_of_entries(const struct hfi1tid_tid_client *client)
{
	struct hfi1tid_rcvarray *array = client->qp->dev->rcvarray;
	bool waiting;

	hfi1tid_lock(&array->lock);
	waiting = !list_empty(&array->shared.waiters);
	hfi1tid_unlock(&array->lock);
	return waiting;
}
