// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Multicast groups. The netdev joins them, not the socket, which could hold
 * only twenty; the socket takes whatever the netdev lets in.
 */
#include <linux/igmp.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "engine/mcast.h"
#include "kernel/verbs.h"

static int set_membership4(struct net_device *netdev, __be32 group, bool member)
{
	struct in_device *in_dev = __in_dev_get_rtnl(netdev);

	if (!in_dev)
		return -ENODEV;

	if (member)
		ip_mc_inc_group(in_dev, group);
	else
		ip_mc_dec_group(in_dev, group);
	return 0;
}

static int set_membership(struct hfi1tid_ib_dev *hdev, const u8 *gid,
			  bool member)
{
	struct net_device *netdev = hdev->netdev;
	struct in6_addr group;

	memcpy(&group, gid, sizeof(group));
	if (ipv6_addr_v4mapped(&group))
		return set_membership4(netdev, group.s6_addr32[3], member);
	if (!IS_ENABLED(CONFIG_IPV6))
		return -EAFNOSUPPORT;
	return member ? ipv6_dev_mc_inc(netdev, &group) :
			ipv6_dev_mc_dec(netdev, &group);
}

static void rejoin(struct hfi1tid_dev *dev, const u8 *gid)
{
	struct hfi1tid_ib_dev *hdev = hdev_of(dev);

	if (hfi1tid_is_ipv4(gid) ? hdev->lost_ipv4 : hdev->lost_ipv6)
		set_membership(hdev, gid, true);
}

/*
 * While its MTU is too small for an IP version, a netdev has none of that
 * version's state, and it starts again without our groups. Under the RTNL.
 */
void hfi1tid_mcast_follow_netdev(struct hfi1tid_ib_dev *hdev)
{
	hfi1tid_mcast_for_each(&hdev->engine, rejoin);
	hdev->lost_ipv4 = !__in_dev_get_rtnl(hdev->netdev);
	hdev->lost_ipv6 = !__in6_dev_get(hdev->netdev);
}

/* The RTNL, which the netdev needs, also serializes the engine's calls. */
static int attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct hfi1tid_qp *qp = &to_hqp(ibqp)->engine;
	int ret;

	rtnl_lock();
	ret = hfi1tid_mcast_attach(qp, gid->raw);
	if (ret > 0) {
		ret = set_membership(to_hdev(ibqp->device), gid->raw, true);
		if (ret)
			hfi1tid_mcast_detach(qp, gid->raw);
	}
	rtnl_unlock();
	return ret;
}

/*
 * The core holds the QP once for each LID that it was attached under, and lets
 * go only if this succeeds. So it must, though the QP has left the group under
 * another LID, or the netdev has dropped its groups.
 */
static int detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	rtnl_lock();
	if (hfi1tid_mcast_detach(&to_hqp(ibqp)->engine, gid->raw) > 0)
		set_membership(to_hdev(ibqp->device), gid->raw, false);
	rtnl_unlock();
	return 0;
}

const struct ib_device_ops hfi1tid_mcast_ops = {
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
};
