/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Objects by random number: QPs by QP number and MRs by key. */
#ifndef HFI1TID_TABLE_H
#define HFI1TID_TABLE_H

#include "engine/host.h"

/* Slots outlive their objects, which is what lets lookups go without a lock. */
struct hfi1tid_slot {
	u32 id; /* 0 while nothing can be found here */
	atomic_t users;
	void *object;
};

struct hfi1tid_table {
	struct hfi1tid_lock lock;
	struct hfi1tid_slot *slots;
	u32 count;
	u32 limit;
	u32 shift; /* of the slot number within an id */
};

int hfi1tid_table_init(struct hfi1tid_table *table, u32 limit, u32 shift);
void hfi1tid_table_cleanup(struct hfi1tid_table *table);
int hfi1tid_table_insert(struct hfi1tid_table *table, void *object, u32 fixed,
			 u32 random_mask, u32 *id);
bool hfi1tid_table_hide(struct hfi1tid_table *table, u32 id);
void hfi1tid_table_remove(struct hfi1tid_table *table, u32 id);

/* Gets each object in turn, from a *@position of 0 until it returns NULL. */
void *hfi1tid_table_get_next(struct hfi1tid_table *table, u32 *position);

static inline struct hfi1tid_slot *
hfi1tid_table_slot(struct hfi1tid_table *table, u32 id)
{
	return &table->slots[(id >> table->shift) & (2 * table->limit - 1)];
}

/* 0 is no id at all, and QP 1 and QP 0xffffff have meanings of their own. */
static inline bool hfi1tid_id_is_reserved(u32 id)
{
	return id <= 1 || id == 0xffffff;
}

/* Under the table's lock. */
static inline void hfi1tid_table_show(struct hfi1tid_table *table, u32 id)
{
	/* Paired with the acquire in hfi1tid_table_get(). */
	smp_store_release(&hfi1tid_table_slot(table, id)->id, id);
}

static inline void hfi1tid_table_put(struct hfi1tid_table *table, u32 id)
{
	atomic_dec_return(&hfi1tid_table_slot(table, id)->users);
}

/* Holds off the object's removal, so hold it only for a bounded time. */
static inline void *hfi1tid_table_get(struct hfi1tid_table *table, u32 id)
{
	struct hfi1tid_slot *slot = hfi1tid_table_slot(table, id);

	if (!id || READ_ONCE(slot->id) != id)
		return NULL;

	/* A full barrier, paired with the one in hfi1tid_table_hide(). */
	atomic_inc_return(&slot->users);
	if (likely(smp_load_acquire(&slot->id) == id))
		return slot->object;

	hfi1tid_table_put(table, id);
	return NULL;
}

#endif
