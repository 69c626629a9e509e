// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/cursor.h"

/* Makes at least one byte available, and at most @want. */
int hfi1tid_cursor_map(struct hfi1tid_cursor *cursor, u32 want)
{
	const struct hfi1tid_sge *range = cursor->range;
	struct hfi1tid_mr *mr, *region;

	while (cursor->offset >= range->length) {
		hfi1tid_cursor_release(cursor);
		cursor->offset -= range->length;
		cursor->range = ++range;
	}

	if (!cursor->mr) {
		cursor->error = hfi1tid_mr_get(cursor->domain, range,
					       cursor->access, &cursor->mr);
		if (cursor->error)
			return -EFAULT;
	}

	cursor->avail = min(want, range->length - cursor->offset);
	mr = cursor->mr;
	region = mr->region ?: mr;
	cursor->addr =
		hfi1tid_host_map(region,
				 mr->start - region->start + range->addr -
					 mr->iova + cursor->offset,
				 &cursor->avail);
	cursor->offset += cursor->avail;
	return 0;
}

/* Copies @len bytes of the @want that the caller will come to. */
static int copy(struct hfi1tid_cursor *dest, struct hfi1tid_cursor *src,
		u32 len, u32 want)
{
	enum hfi1tid_fault fault;
	u32 piece;

	for (; len; len -= piece, want -= piece) {
		if (!src->avail && hfi1tid_cursor_map(src, want))
			return -EFAULT;
		if (!dest->avail && hfi1tid_cursor_map(dest, want))
			return -EFAULT;

		piece = min(src->avail, dest->avail);
		piece = min(piece, len);
		fault = hfi1tid_host_copy(dest->addr, src->addr, piece);
		if (unlikely(fault)) {
			(fault == HFI1TID_FAULT_DEST ? dest : src)->error =
				HFI1TID_CAUSE_UNMAPPED;
			return -EFAULT;
		}
		hfi1tid_cursor_skip(src, piece);
		hfi1tid_cursor_skip(dest, piece);
	}
	return 0;
}

int hfi1tid_cursor_read(struct hfi1tid_cursor *src, void *buffer, u32 len)
{
	struct hfi1tid_cursor dest = hfi1tid_cursor_flat(buffer, len);

	return copy(&dest, src, len, len);
}

/* The largest word, up to eight bytes, that fits @len. */
static u32 last_word(u32 len)
{
	if (len >= 4)
		return len >= 8 ? 8 : 4;
	return min(len, 2U);
}

/*
 * Copies a payload to its destination, and releases @dest. Programs poll on
 * a message's last word, and memcpy() stores in any order, so that word goes
 * by itself, after all the rest.
 */
int hfi1tid_cursor_place(struct hfi1tid_cursor *dest,
			 struct hfi1tid_cursor *src, u32 len, bool ends_message)
{
	u32 tail = ends_message ? last_word(len) : 0;
	int err;

	err = copy(dest, src, len - tail, len);
	if (!err && tail) {
		smp_wmb();
		err = copy(dest, src, tail, tail);
	}
	hfi1tid_cursor_release(dest);
	return err;
}
