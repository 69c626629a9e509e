// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/mcast.h"

/* Members are held by number, so delivery needs no lock of ours. */
struct group {
	struct list_head list;
	u8 gid[16];
	u32 count;
	u32 qpns[HFI1TID_MAX_MCAST_MEMBERS];
};

static struct group *find_group(struct hfi1tid_dev *dev, const u8 *gid)
{
	struct group *group;

	list_for_each_entry(group, &dev->mcast_groups, list)
		if (!memcmp(group->gid, gid, sizeof(group->gid)))
			return group;
	return NULL;
}

/* Returns the count if @qpn is no member. */
static u32 find_member(const struct group *group, u32 qpn)
{
	u32 i = 0;

	while (i < group->count && group->qpns[i] != qpn)
		i++;
	return i;
}

/* The host serializes changes, so only readers need to be locked out. */
int hfi1tid_mcast_attach(struct hfi1tid_qp *qp, const u8 *gid)
{
	struct hfi1tid_dev *dev = qp->dev;
	struct group *group = find_group(dev, gid);

	if (qp->init.type != HFI1TID_QPT_UD || !hfi1tid_is_multicast(gid))
		return -EINVAL;
	if (group && find_member(group, qp->qpn) < group->count)
		return 0;
	if (group ? group->count == HFI1TID_MAX_MCAST_MEMBERS :
		    dev->num_mcast_groups == HFI1TID_MAX_MCAST_GROUPS)
		return -ENOMEM;

	if (!group) {
		group = hfi1tid_host_alloc(sizeof(*group));
		if (!group)
			return -ENOMEM;
		memcpy(group->gid, gid, sizeof(group->gid));
		dev->num_mcast_groups++;
	}

	hfi1tid_lock(&dev->mcast_lock);
	if (!group->count)
		list_add_tail(&group->list, &dev->mcast_groups);
	group->qpns[group->count++] = qp->qpn;
	hfi1tid_unlock(&dev->mcast_lock);
	return group->count == 1;
}

int hfi1tid_mcast_detach(struct hfi1tid_qp *qp, const u8 *gid)
{
	struct hfi1tid_dev *dev = qp->dev;
	struct group *group = find_group(dev, gid);
	u32 index = group ? find_member(group, qp->qpn) : 0;

	if (!group || index == group->count)
		return -EINVAL;

	hfi1tid_lock(&dev->mcast_lock);
	group->qpns[index] = group->qpns[--group->count];
	if (!group->count)
		list_del(&group->list);
	hfi1tid_unlock(&dev->mcast_lock);
	if (group->count)
		return 0;

	dev->num_mcast_groups--;
	hfi1tid_host_free(group);
	return 1;
}

void hfi1tid_mcast_for_each(struct hfi1tid_dev *dev,
			    void (*visit)(struct hfi1tid_dev *dev,
					  const u8 *gid))
{
	struct group *group;

	list_for_each_entry(group, &dev->mcast_groups, list)
		visit(dev, group->gid);
}

u32 hfi1tid_mcast_members(struct hfi1tid_dev *dev, const u8 *gid, u32 *qpns)
{
	struct group *group;
	u32 count = 0;

	hfi1tid_lock(&dev->mcast_lock);
	group = find_group(dev, gid);
	if (group) {
		count = group->count;
		memcpy(qpns, group->qpns, count * sizeof(*qpns));
	}
	hfi1tid_unlock(&dev->mcast_lock);
	return count;
}
