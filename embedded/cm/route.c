// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Resolving addresses, and what an id tells of its route and its QP. */
#include <unistd.h>

#include "id.h"

#define SELECTOR_EXACTLY 2

/* All of 127/8 is ours, but only one of its addresses is sure to be a GID. */
static const u8 *path_gid(const u8 *gid)
{
	return gid_is_loopback(gid) ? loopback_gid(hfi1tid_is_ipv4(gid)) : gid;
}

int cm_gid_index(struct device *dev, const u8 *gid)
{
	return port_find_gid(&dev->port, path_gid(gid));
}

int cm_fill_ah(const struct cm_id *id, const u8 *dgid,
	       struct ib_uverbs_ah_attr *ah)
{
	int index = cm_gid_index(id->dev, id->local.gid);

	if (index < 0)
		return index;

	*ah = (struct ib_uverbs_ah_attr){
		.grh.sgid_index = index,
		.grh.hop_limit = CM_HOP_LIMIT,
		.grh.traffic_class = id->traffic_class,
		.is_global = true,
		.port_num = 1,
	};
	memcpy(ah->grh.dgid, path_gid(dgid), GID_LEN);
	return 0;
}

/* Connecting a UDP socket consults the routing table, and sends nothing. */
static int ask_routing_table(struct device *dev, const u8 *dest, u8 *source)
{
	struct sockaddr_in6 address = { .sin6_family = AF_INET6,
					.sin6_port = htons(HFI1TID_UDP_PORT) };
	int sock = udp_socket(dev, NULL, 0, false);
	socklen_t len = sizeof(address);
	int err = 0;

	if (sock < 0)
		return sock;

	memcpy(&address.sin6_addr, dest, GID_LEN);
	if (connect(sock, (struct sockaddr *)&address, len) ||
	    getsockname(sock, (struct sockaddr *)&address, &len))
		err = -errno;
	memcpy(source, &address.sin6_addr, GID_LEN);
	close(sock);
	return err;
}

static int first_gid_like(struct port *port, const u8 *dest, u8 *source)
{
	struct port_gid entry;
	u32 index;

	for (index = 0; index < HFI1TID_GID_TABLE_LEN; index++) {
		if (port_query_gid(port, index, &entry) &&
		    hfi1tid_is_ipv4(entry.gid) == hfi1tid_is_ipv4(dest)) {
			memcpy(source, entry.gid, GID_LEN);
			return 0;
		}
	}
	return -EADDRNOTAVAIL;
}

static int choose_source(struct device *dev, const u8 *dest, u8 *source)
{
	if (hfi1tid_is_multicast(dest))
		return first_gid_like(&dev->port, dest, source);
	if (port_is_local(&dev->port, dest)) {
		memcpy(source, path_gid(dest), GID_LEN);
		return 0;
	}
	return dev->port.has_netdev ? ask_routing_table(dev, dest, source) :
				      -ENETUNREACH;
}

/* Completes @local, or says why @remote cannot be reached from it. */
static int find_route(struct device *dev, struct cm_address *local,
		      const struct cm_address *remote)
{
	struct hfi1tid_endpoints ends;
	int err = 0;

	if (cm_is_wildcard(local))
		err = choose_source(dev, remote->gid, local->gid);
	if (!err)
		err = min(cm_gid_index(dev, local->gid), 0);
	if (err || hfi1tid_is_multicast(remote->gid))
		return err;

	memcpy(ends.saddr, local->gid, GID_LEN);
	memcpy(ends.daddr, remote->gid, GID_LEN);
	return min(port_choose_link(&dev->port, &ends), 0);
}

/*
 * Nothing is ever routed by a requester's port. So if the program names none,
 * it gets one without a claim, and many connections cost no descriptors.
 */
static int take_source(struct cm_id *id, const struct sockaddr_in6 *given,
		       struct cm_address *local)
{
	int err = 0;

	if (id->state == CM_BOUND)
		*local = id->local;
	else if (id->state != CM_IDLE)
		return -EINVAL;
	else if (given->sin6_family)
		err = cm_parse_address(local, given);
	if (err || id->state == CM_BOUND)
		return err;

	if (local->port)
		return cm_bind_to(id, local);
	if (!cm_is_wildcard(local) && cm_gid_index(id->dev, local->gid) < 0)
		return -EADDRNOTAVAIL;
	local->port = cm_ephemeral_port();
	return 0;
}

int cm_resolve_address(struct cm_command *cmd)
{
	struct cm_address local = {}, remote;
	struct cm_id *id = cmd->id;
	int err;

	err = cm_parse_address(&remote, &cmd->in.resolve.dst_addr) ?:
		      cm_reserve_events(id, 1)			   ?:
		      take_source(id, &cmd->in.resolve.src_addr, &local);
	if (err)
		return err;
	if (!cm_is_wildcard(&local) &&
	    hfi1tid_is_ipv4(local.gid) != hfi1tid_is_ipv4(remote.gid))
		return -EINVAL;

	local.family = remote.family;
	if (cm_is_wildcard(&remote))
		memcpy(remote.gid, loopback_gid(hfi1tid_is_ipv4(remote.gid)),
		       GID_LEN);

	err = find_route(id->dev, &local, &remote);
	if (!err) {
		id->local = local;
		id->remote = remote;
		id->state = CM_ADDR_RESOLVED;
	}
	cm_post(id, err ? CM_EVENT_ADDR_ERROR : CM_EVENT_ADDR_RESOLVED, err);
	return 0;
}

int cm_resolve_route(struct cm_command *cmd)
{
	struct cm_id *id = cmd->id;

	if (id->state != CM_ADDR_RESOLVED)
		return -EINVAL;
	if (cm_reserve_events(id, 1))
		return -ENOMEM;

	id->mtu = port_status(&id->dev->port).mtu;
	id->state = CM_ROUTE_RESOLVED;
	cm_post(id, CM_EVENT_ROUTE_RESOLVED, 0);
	return 0;
}

static void to_sockaddr(const struct cm_id *id, const struct cm_address *from,
			struct sockaddr_in6 *to)
{
	to->sin6_family = from->family;
	to->sin6_port = htons(from->port);
	if (from->family == AF_INET) {
		memcpy(&((struct sockaddr_in *)to)->sin_addr, from->gid + 12,
		       4);
		return;
	}

	memcpy(&to->sin6_addr, from->gid, GID_LEN);
	if (IN6_IS_ADDR_LINKLOCAL(&to->sin6_addr))
		to->sin6_scope_id = id->dev->port.ifindex;
}

/*
 * libfabric binds to loopback, and offers only that address to its peers if it
 * gets a device. So with --netdev it gets none, as from the kernel.
 */
static bool has_device(const struct cm_id *id)
{
	if (id->state == CM_BOUND && id->dev->port.has_netdev &&
	    gid_is_loopback(id->local.gid))
		return false;
	return !cm_is_wildcard(&id->local);
}

int cm_query_route(struct cm_command *cmd)
{
	struct rdma_ucm_query_route_resp *out = &cmd->out.route;
	struct ib_user_path_rec *path = out->ib_route;
	const struct cm_id *id = cmd->id;

	to_sockaddr(id, &id->local, &out->src_addr);
	to_sockaddr(id, &id->remote, &out->dst_addr);
	/* None, so that librdmacm goes by the GUID. */
	out->ibdev_index = ~0U;
	if (!has_device(id))
		return 0;

	out->node_guid = htobe64(port_guid());
	out->port_num = 1;
	out->num_paths = id->state >= CM_ROUTE_RESOLVED;
	*path = (struct ib_user_path_rec){
		.reversible = true,
		.pkey = htobe16(HFI1TID_DEFAULT_PKEY),
		.hop_limit = CM_HOP_LIMIT,
		.traffic_class = id->traffic_class,
		.mtu_selector = SELECTOR_EXACTLY,
		.mtu = id->mtu,
		.rate_selector = SELECTOR_EXACTLY,
		.packet_life_time_selector = SELECTOR_EXACTLY,
		.packet_life_time = max(id->ack_timeout - 1, 0),
	};
	memcpy(path->sgid, path_gid(id->local.gid), GID_LEN);
	memcpy(path->dgid, path_gid(id->remote.gid), GID_LEN);
	return 0;
}

static void fill_init(const struct cm_id *id, struct ib_uverbs_qp_attr *attr)
{
	attr->qp_attr_mask |=
		IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		(cm_is_datagram(id) ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	attr->qkey = CM_UDP_QKEY;
	if (id->state >= CM_REQ_SENT)
		attr->qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
	if (id->responder_resources)
		attr->qp_access_flags |= IBV_ACCESS_REMOTE_READ |
					 IBV_ACCESS_REMOTE_ATOMIC;
}

static int fill_rtr(const struct cm_id *id, struct ib_uverbs_qp_attr *attr)
{
	attr->qp_attr_mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			      IBV_QP_RQ_PSN;
	if (id->qp_type == IBV_QPT_RC)
		attr->qp_attr_mask |= IBV_QP_MAX_DEST_RD_ATOMIC |
				      IBV_QP_MIN_RNR_TIMER;
	attr->path_mtu = id->mtu;
	attr->dest_qp_num = id->remote_qpn;
	attr->rq_psn = id->receive_psn;
	attr->max_dest_rd_atomic =
		min_t(u8, id->responder_resources, HFI1TID_MAX_RD_ATOMIC);
	return cm_fill_ah(id, id->remote.gid, &attr->ah_attr);
}

static void fill_rts(const struct cm_id *id, struct ib_uverbs_qp_attr *attr)
{
	attr->qp_attr_mask |= IBV_QP_SQ_PSN;
	if (id->qp_type == IBV_QPT_RC)
		attr->qp_attr_mask |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				      IBV_QP_RNR_RETRY |
				      IBV_QP_MAX_QP_RD_ATOMIC;
	attr->sq_psn = id->send_psn;
	attr->timeout = id->ack_timeout;
	attr->retry_cnt = id->retry_count;
	attr->rnr_retry = id->rnr_retry_count;
	attr->max_rd_atomic =
		min_t(u8, id->initiator_depth, HFI1TID_MAX_RD_ATOMIC);
}

int cm_init_qp_attr(struct cm_command *cmd)
{
	struct ib_uverbs_qp_attr *attr = &cmd->out.qp_attr;
	const struct cm_id *id = cmd->id;

	if (cm_is_wildcard(&id->local))
		return -EINVAL;

	attr->qp_state = cmd->in.init_qp_attr.qp_state;
	attr->qp_attr_mask = IBV_QP_STATE;
	attr->port_num = 1;
	if (attr->qp_state == IBV_QPS_INIT || cm_is_datagram(id)) {
		fill_init(id, attr);
		return 0;
	}

	if (id->state < CM_REQ_RECEIVED || id->state > CM_ESTABLISHED)
		return -EINVAL;
	if (attr->qp_state == IBV_QPS_RTR)
		return fill_rtr(id, attr);
	if (attr->qp_state != IBV_QPS_RTS)
		return -EINVAL;
	fill_rts(id, attr);
	return 0;
}
