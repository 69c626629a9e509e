// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Choosing a QP's link, and keeping its IP route. */
#include <net/addrconf.h>
#include <net/ip6_route.h>
#include <net/route.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>

#include "kernel/verbs.h"

static bool is_own_gid(struct ib_device *ibdev, const union ib_gid *gid)
{
	const struct ib_gid_attr *attr;

	attr = rdma_find_gid_by_port(ibdev, gid, IB_GID_TYPE_ROCE_UDP_ENCAP,
				     HFI1TID_PORT, NULL);
	if (IS_ERR(attr))
		return false;

	rdma_put_gid_attr(attr);
	return true;
}

static int check_udp_path(struct hfi1tid_ib_dev *hdev,
			  const struct ib_gid_attr *source,
			  const union ib_gid *dest)
{
	bool ipv4 = hfi1tid_is_ipv4(dest->raw);

	if (ipv4 != hfi1tid_is_ipv4(source->gid.raw))
		return -EINVAL;
	if (!ipv4 && hdev->udp.sock->sk->sk_family != AF_INET6)
		return -EAFNOSUPPORT;

	/* The table also has the GIDs of VLANs, which our socket cannot hear. */
	if (rcu_access_pointer(source->ndev) != hdev->netdev)
		return -EADDRNOTAVAIL;
	return 0;
}

/* Fills in the source address, link and MTU. Works in any context. */
int hfi1tid_path_choose(struct hfi1tid_dev *dev, struct hfi1tid_path *path)
{
	struct hfi1tid_ib_dev *hdev = hdev_of(dev);
	const struct ib_gid_attr *source;
	union ib_gid dest;
	int err = 0;

	source = rdma_get_gid_attr(&hdev->ibdev, HFI1TID_PORT,
				   path->route.sgid_index);
	if (IS_ERR(source))
		return PTR_ERR(source);

	memcpy(dest.raw, path->ends.daddr, sizeof(dest.raw));
	memcpy(path->ends.saddr, source->gid.raw, sizeof(path->ends.saddr));
	path->max_mtu = hfi1tid_port_mtu(READ_ONCE(hdev->netdev->mtu));

	if (is_own_gid(&hdev->ibdev, &dest)) {
		path->link = HFI1TID_LINK_LOOP;
	} else {
		path->link = HFI1TID_LINK_UDP;
		err = check_udp_path(hdev, source, &dest);
	}
	rdma_put_gid_attr(source);
	return err;
}

static void forget_route(struct hfi1tid_udp_flow *flow)
{
	dst_release(flow->dst);
	flow->dst = NULL;
}

static void choose_port(struct hfi1tid_qp *qp, struct hfi1tid_path *path)
{
	path->ends.sport = rdma_get_udp_sport(path->route.flow_label &
						      IB_GRH_FLOWLABEL_MASK,
					      qp->qpn, path->dest_qp);
}

/* The core makes GID 0 of the MAC address, whatever addresses there are. */
static bool can_be_answered(struct hfi1tid_ib_dev *hdev, const u8 *gid)
{
	struct in6_addr address;

	if (!IS_ENABLED(CONFIG_IPV6) || hfi1tid_is_ipv4(gid))
		return true;

	memcpy(&address, gid, sizeof(address));
	return ipv6_chk_addr_and_flags(sock_net(hdev->udp.sock->sk), &address,
				       hdev->netdev, false, true,
				       IFA_F_DADFAILED);
}

int hfi1tid_host_open_path(struct hfi1tid_qp *qp, struct hfi1tid_path *path,
			   bool local_only)
{
	int err = hfi1tid_path_choose(qp->dev, path);

	choose_port(qp, path);
	if (path->link != HFI1TID_LINK_UDP)
		return err;
	if (local_only)
		return -ENXIO;
	if (err)
		return err;
	if (hfi1tid_is_multicast(path->ends.daddr))
		return -EINVAL;
	if (!can_be_answered(hdev_of(qp->dev), path->ends.saddr))
		return -EADDRNOTAVAIL;
	return 0;
}

int hfi1tid_host_steer(struct hfi1tid_qp *qp, struct hfi1tid_path *path)
{
	int err = hfi1tid_path_choose(qp->dev, path);

	if (err)
		return err;

	choose_port(qp, path);
	/* A route serves all the QPs of one peer. */
	if (memcmp(&path->route, &qp->path.route, sizeof(path->route)) ||
	    memcmp(path->ends.saddr, qp->path.ends.saddr,
		   sizeof(path->ends.saddr)))
		forget_route(&hqp_of(qp)->flow);
	return 0;
}

/* The QP no longer sends, so its lock is not needed. */
void hfi1tid_host_close_path(struct hfi1tid_qp *qp)
{
	hfi1tid_tx_close(qp);
	forget_route(&hqp_of(qp)->flow);
}

static void find_route4(struct hfi1tid_udp_flow *flow, struct sock *sk,
			const struct hfi1tid_path *path)
{
	struct flowi4 key = {
		.flowi4_oif = sk->sk_bound_dev_if,
		.flowi4_tos = RT_TOS(path->route.traffic_class),
		.flowi4_proto = IPPROTO_UDP,
		.fl4_sport = htons(path->ends.sport),
		.fl4_dport = htons(HFI1TID_UDP_PORT),
	};
	struct rtable *route;

	memcpy(&key.saddr, path->ends.saddr + 12, sizeof(key.saddr));
	memcpy(&key.daddr, path->ends.daddr + 12, sizeof(key.daddr));
	route = ip_route_output_flow(sock_net(sk), &key, sk);
	if (IS_ERR(route))
		return;

	flow->dst = &route->dst;
	flow->dst_cookie = 0;
}

static void find_route6(struct hfi1tid_udp_flow *flow, struct sock *sk,
			const struct hfi1tid_path *path)
{
	struct flowi6 key = {
		.flowi6_oif = sk->sk_bound_dev_if,
		.flowi6_proto = IPPROTO_UDP,
		.flowlabel = ip6_make_flowinfo(path->route.traffic_class,
					       htonl(path->route.flow_label) &
						       IPV6_FLOWLABEL_MASK),
		.fl6_sport = htons(path->ends.sport),
		.fl6_dport = htons(HFI1TID_UDP_PORT),
	};
	struct dst_entry *dst;

	memcpy(&key.saddr, path->ends.saddr, sizeof(key.saddr));
	memcpy(&key.daddr, path->ends.daddr, sizeof(key.daddr));
	dst = ip6_dst_lookup_flow(sock_net(sk), sk, &key, NULL);
	if (IS_ERR(dst))
		return;

	flow->dst = dst;
	flow->dst_cookie =
		rt6_get_cookie(container_of(dst, struct rt6_info, dst));
}

/*
 * Returns the route, good while the QP stays locked, or NULL if there is none
 * for now. It leaves by the device's netdev even for an address of this host.
 */
struct dst_entry *hfi1tid_path_route(struct hfi1tid_qp *qp)
{
	struct sock *sk = hdev_of(qp->dev)->udp.sock->sk;
	struct hfi1tid_udp_flow *flow = &hqp_of(qp)->flow;

	/* Whether a multicast route also leads back here can change unseen. */
	if (likely(flow->dst && dst_check(flow->dst, flow->dst_cookie) &&
		   !hfi1tid_is_multicast(qp->path.ends.daddr)))
		return flow->dst;

	forget_route(flow);
	if (hfi1tid_is_ipv4(qp->path.ends.daddr))
		find_route4(flow, sk, &qp->path);
	else if (IS_ENABLED(CONFIG_IPV6))
		find_route6(flow, sk, &qp->path);
	return flow->dst;
}
