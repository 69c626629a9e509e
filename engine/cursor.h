/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A position in a payload, which is a flat buffer or a list of registered
 * ranges. A cursor does not know where its payload ends: whoever copies has
 * checked the length.
 */
#ifndef HFI1TID_CURSOR_H
#define HFI1TID_CURSOR_H

#include "engine/mr.h"

struct hfi1tid_cursor {
	u8 *addr;
	u32 avail; /* contiguous bytes at @addr */
	u32 offset; /* of what follows them, from the start of @range */
	const struct hfi1tid_sge *range;
	const struct hfi1tid_domain *domain;
	struct hfi1tid_mr *mr; /* that of @range, while it is held */
	u8 access;
	u8 error; /* enum hfi1tid_cause */
};

static inline struct hfi1tid_cursor hfi1tid_cursor_flat(const void *data,
							u32 len)
{
	return (struct hfi1tid_cursor){ .addr = (u8 *)data, .avail = len };
}

static inline struct hfi1tid_cursor
hfi1tid_cursor_ranges(const struct hfi1tid_domain *domain,
		      const struct hfi1tid_sge *ranges, u32 offset, u32 access)
{
	return (struct hfi1tid_cursor){
		.offset = offset,
		.range = ranges,
		.domain = domain,
		.access = access,
	};
}

static inline void hfi1tid_cursor_release(struct hfi1tid_cursor *cursor)
{
	if (cursor->mr)
		hfi1tid_mr_put(cursor->domain, cursor->mr);
	cursor->mr = NULL;
}

static inline void hfi1tid_cursor_skip(struct hfi1tid_cursor *cursor, u32 len)
{
	u32 mapped = min(len, cursor->avail);

	if (mapped)
		cursor->addr += mapped;
	cursor->avail -= mapped;
	cursor->offset += len - mapped;
}

/* Each returns -EFAULT with @error set in the cursor that is to blame. */
int hfi1tid_cursor_map(struct hfi1tid_cursor *cursor, u32 want);
int hfi1tid_cursor_read(struct hfi1tid_cursor *src, void *buffer, u32 len);
int hfi1tid_cursor_place(struct hfi1tid_cursor *dest,
			 struct hfi1tid_cursor *src, u32 len,
			 bool ends_message);

#endif
