// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/table.h"

/* @limit is a power of two. Half the slots stay free, so few draws miss. */
int hfi1tid_table_init(struct hfi1tid_table *table, u32 limit, u32 shift)
{
	table->slots = hfi1tid_host_alloc(sizeof(*table->slots) * 2 * limit);
	if (!table->slots)
		return -ENOMEM;

	hfi1tid_lock_init(&table->lock);
	table->limit = limit;
	table->shift = shift;
	return 0;
}

void hfi1tid_table_cleanup(struct hfi1tid_table *table)
{
	hfi1tid_host_free(table->slots);
}

/*
 * *@id is set before the object can be found. With no random bits, it is
 * @fixed: a reserved id, whose slot must be free, and which is above the limit.
 */
int hfi1tid_table_insert(struct hfi1tid_table *table, void *object, u32 fixed,
			 u32 random_mask, u32 *id)
{
	struct hfi1tid_slot *slot;

	hfi1tid_lock(&table->lock);
	if (random_mask ? table->count == table->limit :
			  !!hfi1tid_table_slot(table, fixed)->object) {
		hfi1tid_unlock(&table->lock);
		return -ENOMEM;
	}

	do {
		*id = fixed | (hfi1tid_host_random() & random_mask);
		slot = hfi1tid_table_slot(table, *id);
	} while (slot->object || (random_mask && hfi1tid_id_is_reserved(*id)));

	table->count += !!random_mask;
	slot->object = object;
	hfi1tid_table_show(table, *id);
	hfi1tid_unlock(&table->lock);
	return 0;
}

/* Ends lookups, and returns true if no earlier one still holds the object. */
bool hfi1tid_table_hide(struct hfi1tid_table *table, u32 id)
{
	struct hfi1tid_slot *slot = hfi1tid_table_slot(table, id);

	WRITE_ONCE(slot->id, 0);
	/* A lookup either sees the cleared id or is seen in the count. */
	smp_mb();
	return !atomic_read_acquire(&slot->users);
}

/* On return nobody holds the object, and nobody can find it. */
void hfi1tid_table_remove(struct hfi1tid_table *table, u32 id)
{
	while (!hfi1tid_table_hide(table, id))
		hfi1tid_host_relax();

	hfi1tid_lock(&table->lock);
	hfi1tid_table_slot(table, id)->object = NULL;
	table->count -= !hfi1tid_id_is_reserved(id);
	hfi1tid_unlock(&table->lock);
}

void *hfi1tid_table_get_next(struct hfi1tid_table *table, u32 *position)
{
	void *object = NULL;

	while (!object && *position < 2 * table->limit)
		object = hfi1tid_table_get(
			table, READ_ONCE(table->slots[(*position)++].id));
	return object;
}
