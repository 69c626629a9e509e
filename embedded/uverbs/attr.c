// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The attributes of an ioctl. One that is absent reads as 0. */
#include "uverbs.h"

struct ib_uverbs_attr *attr_find(struct ib_uverbs_ioctl_hdr *hdr, u16 id)
{
	u16 i;

	for (i = 0; i < hdr->num_attrs; i++)
		if (hdr->attrs[i].attr_id == id)
			return &hdr->attrs[i];
	return NULL;
}

/* Eight bytes or fewer stand in the attribute itself. */
void attr_read(struct ib_uverbs_ioctl_hdr *hdr, u16 id, void *to, size_t size)
{
	const struct ib_uverbs_attr *attr = attr_find(hdr, id);

	if (attr)
		memcpy(to,
		       attr->len > sizeof(attr->data) ?
			       (const void *)(uintptr_t)attr->data :
			       &attr->data,
		       min_t(size_t, attr->len, size));
}

u64 attr_number(struct ib_uverbs_ioctl_hdr *hdr, u16 id)
{
	const struct ib_uverbs_attr *attr = attr_find(hdr, id);
	u32 word;

	if (!attr || attr->len != sizeof(word))
		return attr ? attr->data : 0;

	memcpy(&word, &attr->data, sizeof(word));
	return word;
}

void attr_write(struct ib_uverbs_ioctl_hdr *hdr, u16 id, const void *from,
		size_t size)
{
	struct ib_uverbs_attr *attr = attr_find(hdr, id);

	if (!attr)
		return;

	memset((void *)(uintptr_t)attr->data, 0, attr->len);
	memcpy((void *)(uintptr_t)attr->data, from,
	       min_t(size_t, attr->len, size));
	attr->flags |= UVERBS_ATTR_F_VALID_OUTPUT;
}
