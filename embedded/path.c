// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Choosing the link for each path. */
#include "device.h"

static int choose_link(struct device *dev, struct hfi1tid_path *path)
{
	struct port_gid source;
	int link;

	if (!port_query_gid(&dev->port, path->route.sgid_index, &source))
		return -EINVAL;

	memcpy(path->ends.saddr, source.gid, GID_LEN);
	path->ends.sport = dev->udp.general.port;
	path->max_mtu = port_status(&dev->port).mtu;
	if (path->dest_qp == HFI1TID_MULTICAST_QPN &&
	    hfi1tid_is_multicast(path->ends.daddr))
		link = HFI1TID_LINK_SHARED;
	else
		link = port_choose_link(&dev->port, &path->ends);
	if (link < 0)
		return link;

	if (link == HFI1TID_LINK_SHARED && !dev->tap.on &&
	    slot_of(path->dest_qp) == dev->peers.slot)
		link = HFI1TID_LINK_LOOP;
	path->link = link;
	return 0;
}

int hfi1tid_host_open_path(struct hfi1tid_qp *qp, struct hfi1tid_path *path,
			   bool local_only)
{
	struct device *dev = to_device(qp->dev);
	int err;

	if (local_only && !peers_have_qp(dev, path->dest_qp))
		return -ENXIO;

	err = choose_link(dev, path);
	if (err)
		return err;

	if (path->link == HFI1TID_LINK_UDP)
		udp_use_preset(dev, path);
	if (path->link == HFI1TID_LINK_SHARED)
		return shm_connect(dev, slot_of(path->dest_qp));
	return 0;
}

/* A reset has cleared the link by now, so this cannot go by that. */
void hfi1tid_host_close_path(struct hfi1tid_qp *qp)
{
	shm_forget(qp);
}

/* A datagram's ring is connected when it is sent. */
int hfi1tid_host_steer(struct hfi1tid_qp *qp, struct hfi1tid_path *path)
{
	int err = choose_link(to_device(qp->dev), path);

	if (!err)
		hfi1tid_host_close_path(qp);
	return err;
}
