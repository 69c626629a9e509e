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

static int set_membership(struct ib_qp *ibqp, const union ib_gid *gid,
			  bool member)
{
	struct net_device *netdev = to_hdev(ibqp->device)->netdev;
	struct in6_addr group;

	memcpy(&group, gid, sizeof(group));
	if (ipv6_addr_v4mapped(&group))
		return set_membership4(netdev, group.s6_addr32[3], member);
	if (!IS_ENABLED(CONFIG_IPV6))
		return -EAFNOSUPPORT;
	return member ? ipv6_dev_mc_inc(netdev, &group) :
			ipv6_dev_mc_dec(netdev, &group);
}

/* The RTNL, which the netdev needs, also serializes the engine's calls. */
static int attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct hfi1tid_qp *qp = &to_hqp(ibqp)->engine;
	int ret;

	rtnl_lock();
	ret = hfi1tid_mcast_attach(qp, gid->raw);
	if (ret > 0) {
		ret = set_membership(ibqp, gid, true);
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
		set_membership(ibqp, gid, false);
	rtnl_unlock();
	return 0;
}

const struct ib_device_ops hfi1tid_mcast_ops = {
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
};
