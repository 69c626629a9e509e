// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>
#include <unistd.h>

#include "device.h"

struct group {
	struct list_head list;
	u8 gid[GID_LEN];
	struct watch socket; /* for other hosts' datagrams */
};

static struct peer_name member_name(u32 slot)
{
	return peers_name("member/%u", slot);
}

/* Loopback would bring back what the shared link has delivered. */
static bool reaches_other_hosts(const struct port *port)
{
	return port->has_netdev && port->ifindex != LOOPBACK_IFINDEX;
}

void multicast_init(struct multicast *multicast)
{
	INIT_LIST_HEAD(&multicast->groups);
	multicast->claim = -1;
	hfi1tid_lock_init(&multicast->lock);
}

void multicast_close(struct multicast *multicast)
{
	struct group *group, *next;

	close_fd(&multicast->claim);
	list_for_each_entry_safe(group, next, &multicast->groups, list) {
		close_fd(&group->socket.fd);
		free(group);
	}
}

/* Waits for the answers, so that whatever is sent after a join reaches us. */
static int become_member(struct device *dev)
{
	int claim = peers_claim(member_name(dev->peers.slot));
	u32 slot;
	int fd;

	if (claim < 0)
		return claim;

	dev->multicast.claim = claim;
	for (slot = 1; slot < NUM_SLOTS; slot++) {
		peers_ask(dev, slot, PEER_NEW_MEMBER, 0, &fd);
		close_fd(&fd);
	}
	return 0;
}

static void free_group(struct device *dev, struct group *group)
{
	hfi1tid_lock(&dev->progress.receive_lock);
	list_del(&group->list);
	progress_unwatch(&dev->progress, &group->socket);
	if (list_empty(&dev->multicast.groups))
		close_fd(&dev->multicast.claim);
	hfi1tid_unlock(&dev->progress.receive_lock);
	free(group);
}

int device_join(struct device *dev, const u8 *gid)
{
	struct group *group = calloc(1, sizeof(*group));
	int err = 0;

	if (!group)
		return -ENOMEM;

	memcpy(group->gid, gid, GID_LEN);
	group->socket.fd = -1;
	list_add(&group->list, &dev->multicast.groups);
	if (reaches_other_hosts(&dev->port))
		err = udp_open_group(dev, gid, &group->socket);
	if (!err && dev->multicast.claim < 0)
		err = become_member(dev);
	if (err)
		free_group(dev, group);
	return err;
}

void device_leave(struct device *dev, const u8 *gid)
{
	struct group *group;

	list_for_each_entry(group, &dev->multicast.groups, list) {
		if (gid_equal(group->gid, gid)) {
			free_group(dev, group);
			return;
		}
	}
}

static void find_members(struct multicast *multicast)
{
	u32 slot;

	multicast->num_members = 0;
	for (slot = 1; slot < NUM_SLOTS; slot++)
		if (peers_is_claimed(member_name(slot)))
			multicast->members[multicast->num_members++] = slot;
}

/* No member holds up the rest: one whose ring is full loses the datagram. */
int multicast_send(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst)
{
	struct device *dev = to_device(qp->dev);
	struct multicast *multicast = &dev->multicast;
	struct hfi1tid_burst copy = *burst;
	u8 payload[UDP_MAX_PAYLOAD];
	u32 len = burst->hdr.len;
	u32 i;

	if (len > sizeof(payload) ||
	    hfi1tid_cursor_read(&burst->data, payload, len))
		return -EFAULT;

	hfi1tid_lock(&multicast->lock);
	if (!xchg(&multicast->members_known, true))
		find_members(multicast);
	for (i = 0; i < multicast->num_members; i++) {
		copy.data = hfi1tid_cursor_flat(payload, len);
		if (shm_offer(qp, multicast->members[i], &copy) == -ENOTCONN)
			WRITE_ONCE(multicast->members_known, false);
	}
	hfi1tid_unlock(&multicast->lock);

	if (reaches_other_hosts(&dev->port)) {
		udp_send_datagram(dev, &qp->path, &burst->hdr, payload);
		hfi1tid_qp_count(qp, HFI1TID_CNT_TX_BYTES, len);
	}
	return 0;
}
