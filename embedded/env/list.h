/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Circular lists, with the kernel's interface. */
#ifndef HFI1TID_LIST_H
#define HFI1TID_LIST_H

#include <stdbool.h>
#include <stddef.h>

#define container_of(pointer, type, member) \
	((type *)((char *)(pointer)-offsetof(type, member)))

struct list_head {
	struct list_head *next, *prev;
};

static inline void INIT_LIST_HEAD(struct list_head *head)
{
	*head = (struct list_head){ head, head };
}

static inline bool list_empty(const struct list_head *head)
{
	return head->next == head;
}

static inline void list_add(struct list_head *node, struct list_head *after)
{
	*node = (struct list_head){ after->next, after };
	after->next->prev = node;
	after->next = node;
}

static inline void list_add_tail(struct list_head *node, struct list_head *head)
{
	list_add(node, head->prev);
}

static inline void list_del(struct list_head *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
}

static inline void list_del_init(struct list_head *node)
{
	list_del(node);
	INIT_LIST_HEAD(node);
}

static inline void list_move_tail(struct list_head *node,
				  struct list_head *head)
{
	list_del(node);
	list_add_tail(node, head);
}

#define list_first_entry(head, type, member) \
	container_of((head)->next, type, member)

#define list_for_each_entry(entry, head, member)                            \
	for ((entry) = list_first_entry(head, typeof(*(entry)), member);    \
	     &(entry)->member != (head);                                    \
	     (entry) = list_first_entry(&(entry)->member, typeof(*(entry)), \
					member))

#define list_for_each_entry_safe(entry, following, head, member)         \
	for ((entry) = list_first_entry(head, typeof(*(entry)), member); \
	     &(entry)->member != (head) &&                               \
	     ((following) = list_first_entry(&(entry)->member,           \
					     typeof(*(entry)), member)); \
	     (entry) = (following))

#endif
