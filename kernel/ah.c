// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Address handles. Every datagram's WQE carries its route, so a program's
 * handle serves only to have that checked early. Nothing here sleeps.
 */
#include "kernel/verbs.h"

void hfi1tid_import_route(struct hfi1tid_route *route,
			  const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);

	memcpy(route->dgid, grh->dgid.raw, sizeof(route->dgid));
	route->flow_label = grh->flow_label & IB_GRH_FLOWLABEL_MASK;
	route->sgid_index = grh->sgid_index;
	route->hop_limit = grh->hop_limit;
	route->traffic_class = grh->traffic_class;
	route->sl = rdma_ah_get_sl(attr);
}

void hfi1tid_export_route(struct rdma_ah_attr *attr,
			  const struct hfi1tid_route *route)
{
	attr->type = RDMA_AH_ATTR_TYPE_ROCE;
	rdma_ah_set_port_num(attr, HFI1TID_PORT);
	rdma_ah_set_sl(attr, route->sl);
	rdma_ah_set_grh(attr, NULL, route->flow_label, route->sgid_index,
			route->hop_limit, route->traffic_class);
	memcpy(attr->grh.dgid.raw, route->dgid, sizeof(route->dgid));
}

static int create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
		     struct ib_udata *udata)
{
	struct hfi1tid_ib_dev *hdev = to_hdev(ibah->device);
	struct hfi1tid_path path = {};
	int err;

	hfi1tid_import_route(&path.route, init->ah_attr);
	memcpy(path.ends.daddr, path.route.dgid, sizeof(path.ends.daddr));
	err = hfi1tid_path_choose(&hdev->engine, &path);
	if (err)
		return err;
	if (!hfi1tid_take_one(&hdev->num_ahs, HFI1TID_MAX_AH))
		return -ENOMEM;

	to_hah(ibah)->route = path.route;
	return 0;
}

static int query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	*attr = (struct rdma_ah_attr){};
	hfi1tid_export_route(attr, &to_hah(ibah)->route);
	return 0;
}

static int destroy_ah(struct ib_ah *ibah, u32 flags)
{
	atomic_dec(&to_hdev(ibah->device)->num_ahs);
	return 0;
}

const struct ib_device_ops hfi1tid_ah_ops = {
	.create_ah = create_ah,
	.create_user_ah = create_ah,
	.destroy_ah = destroy_ah,
	.query_ah = query_ah,

	INIT_RDMA_OBJ_SIZE(ib_ah, hfi1tid_ib_ah, ibah),
};
