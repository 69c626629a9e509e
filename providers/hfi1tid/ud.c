// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Where datagrams go: address handles and multicast groups. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "hfi1tid.h"

#define gid_text(gid) \
	inet_ntop(AF_INET6, gid, (char[INET6_ADDRSTRLEN]){}, INET6_ADDRSTRLEN)

/* The host's handle only vouches for the route; sends do not use it. */
struct ibv_ah *hfi1tid_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	int err = hfi1tid_check_route(pd->context, attr);
	const struct ibv_global_route *grh = &attr->grh;
	struct ib_uverbs_create_ah_resp resp;
	struct hfi1tid_ah *ah;

	if (err)
		return hfi1tid_fail(err);
	ah = calloc(1, sizeof(*ah));
	if (!ah)
		return NULL;

	err = ibv_cmd_create_ah(pd, &ah->ibah, attr, &resp, sizeof(resp));
	if (err) {
		free(ah);
		return hfi1tid_fail(hfi1tid_refuse(
			pd->context, err,
			"from grh.sgid_index %u to grh.dgid %s: %s",
			grh->sgid_index, gid_text(&grh->dgid), strerror(err)));
	}

	ah->route = (struct hfi1tid_route){
		.flow_label = grh->flow_label,
		.sgid_index = grh->sgid_index,
		.hop_limit = grh->hop_limit,
		.traffic_class = grh->traffic_class,
		.sl = attr->sl,
	};
	memcpy(ah->route.dgid, &grh->dgid, sizeof(ah->route.dgid));
	hfi1tid_hold_domain(pd);
	return &ah->ibah;
}

int hfi1tid_destroy_ah(struct ibv_ah *ibah)
{
	int err = ibv_cmd_destroy_ah(ibah);

	if (err)
		return err;

	hfi1tid_release_domain(ibah->pd);
	free(to_ah(ibah));
	return 0;
}

/* RoCE has no LIDs; given one, the kernel would count each as a membership. */
int hfi1tid_attach_mcast(struct ibv_qp *ibqp, const union ibv_gid *gid,
			 uint16_t lid)
{
	int err = check_field(ibqp->context, ibqp, qp_type, IBV_QPT_UD,
			      IBV_QPT_UD);

	if (err)
		return err;

	err = ibv_cmd_attach_mcast(ibqp, gid, 0);
	if (err == ENOMEM)
		return hfi1tid_refuse(
			ibqp->context, err,
			"gid %s: max_mcast_grp of %d or max_mcast_qp_attach of %d is reached",
			gid_text(gid), HFI1TID_MAX_MCAST_GROUPS,
			HFI1TID_MAX_MCAST_MEMBERS);
	if (err)
		return hfi1tid_refuse(ibqp->context, err, "gid %s: %s",
				      gid_text(gid),
				      err == EINVAL ?
					      "not a multicast address" :
					      strerror(err));
	return 0;
}

int hfi1tid_detach_mcast(struct ibv_qp *ibqp, const union ibv_gid *gid,
			 uint16_t lid)
{
	int err = ibv_cmd_detach_mcast(ibqp, gid, 0);

	if (err)
		return hfi1tid_refuse(ibqp->context, err, "gid %s: %s",
				      gid_text(gid),
				      err == EINVAL ? "the QP is not attached" :
						      strerror(err));
	return 0;
}
