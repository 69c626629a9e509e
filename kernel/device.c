// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Making and freeing a device, and what it says of itself. */
#include <linux/module.h>
#include <net/addrconf.h>
#include <rdma/ib_mad.h>

#include "kernel/verbs.h"

HFI1TID_SAME(HFI1TID_MTU_256, IB_MTU_256);
HFI1TID_SAME(HFI1TID_MTU_4096, IB_MTU_4096);
HFI1TID_SAME(HFI1TID_PORT_WIDTH, IB_WIDTH_4X);
HFI1TID_SAME(HFI1TID_PORT_SPEED, IB_SPEED_EDR);
HFI1TID_SAME(HFI1TID_UDP_PORT, ROCE_V2_UDP_DPORT);

#define CAPABILITIES                                                 \
	(IB_DEVICE_CURR_QP_STATE_MOD | IB_DEVICE_PORT_ACTIVE_EVENT | \
	 IB_DEVICE_SYS_IMAGE_GUID | IB_DEVICE_RC_RNR_NAK_GEN |       \
	 IB_DEVICE_MEM_WINDOW | IB_DEVICE_MEM_WINDOW_TYPE_2B |       \
	 IB_DEVICE_MEM_MGT_EXTENSIONS | IB_DEVICE_ATOMIC_WRITE)

static unsigned int tid_threshold = HFI1TID_DEFAULT_TID_THRESHOLD;
module_param(tid_threshold, uint, 0644);
MODULE_PARM_DESC(
	tid_threshold,
	"Shortest READ or WRITE, in bytes, that new devices move by TID RDMA (0: none)");

static int query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			struct ib_udata *udata)
{
	*attr = (struct ib_device_attr){
		.sys_image_guid = ibdev->node_guid,
		.vendor_id = HFI1TID_VENDOR_ID,
		.vendor_part_id = HFI1TID_PART_ID,
		.device_cap_flags = CAPABILITIES,
		.kernel_cap_flags = IBK_ALLOW_USER_UNREG,
		.atomic_cap = IB_ATOMIC_GLOB,
		.page_size_cap = ~(u64)(SZ_4K - 1),
		.max_mr_size = HFI1TID_MAX_MR_SIZE,
		.max_pd = HFI1TID_MAX_PD,
		.max_mr = HFI1TID_MAX_MR,
		.max_mw = HFI1TID_MAX_MR,
		.max_fast_reg_page_list_len = HFI1TID_MAX_FAST_REG_PAGES,
		.max_cq = HFI1TID_MAX_CQ,
		.max_cqe = HFI1TID_MAX_CQE,
		.max_qp = HFI1TID_MAX_QP,
		.max_qp_wr = HFI1TID_MAX_QP_WR,
		.max_send_sge = HFI1TID_MAX_SGE,
		.max_recv_sge = HFI1TID_MAX_SGE,
		.max_sge_rd = HFI1TID_MAX_SGE,
		.max_qp_rd_atom = HFI1TID_MAX_RD_ATOMIC,
		.max_qp_init_rd_atom = HFI1TID_MAX_RD_ATOMIC,
		.max_res_rd_atom = HFI1TID_MAX_QP * HFI1TID_MAX_RD_ATOMIC,
		.max_srq = HFI1TID_MAX_SRQ,
		.max_srq_wr = HFI1TID_MAX_SRQ_WR,
		.max_srq_sge = HFI1TID_MAX_SGE,
		.max_ah = HFI1TID_MAX_AH,
		.max_mcast_grp = HFI1TID_MAX_MCAST_GROUPS,
		.max_mcast_qp_attach = HFI1TID_MAX_MCAST_MEMBERS,
		.max_total_mcast_qp_attach =
			HFI1TID_MAX_MCAST_GROUPS * HFI1TID_MAX_MCAST_MEMBERS,
		.timestamp_mask = U64_MAX,
		.hca_core_clock = HFI1TID_CLOCK_KHZ,
		.max_pkeys = 1,
		.local_ca_ack_delay = HFI1TID_MIN_TIMEOUT,
	};
	return 0;
}

static int query_port(struct ib_device *ibdev, u32 port,
		      struct ib_port_attr *attr)
{
	struct net_device *netdev = to_hdev(ibdev)->netdev;

	attr->state = IB_PORT_DOWN;
	if (hfi1tid_netdev_active(netdev)) {
		attr->state = IB_PORT_ACTIVE;
		attr->phys_state = IB_PORT_PHYS_STATE_LINK_UP;
	} else if (netif_running(netdev)) {
		attr->phys_state = IB_PORT_PHYS_STATE_POLLING;
	} else {
		attr->phys_state = IB_PORT_PHYS_STATE_DISABLED;
	}

	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = hfi1tid_port_mtu(READ_ONCE(netdev->mtu));
	attr->max_msg_sz = HFI1TID_MAX_MSG_SIZE;
	attr->active_width = HFI1TID_PORT_WIDTH;
	attr->active_speed = HFI1TID_PORT_SPEED;
	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->ip_gids = true;
	attr->gid_tbl_len = HFI1TID_GID_TABLE_LEN;
	attr->pkey_tbl_len = 1;
	attr->max_vl_num = 1;
	return 0;
}

static int get_port_immutable(struct ib_device *ibdev, u32 port,
			      struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	immutable->gid_tbl_len = HFI1TID_GID_TABLE_LEN;
	immutable->pkey_tbl_len = 1;
	return 0;
}

static int query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	if (index)
		return -EINVAL;

	*pkey = HFI1TID_DEFAULT_PKEY;
	return 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device *ibdev, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

static void watch_gids(struct ib_event_handler *handler, struct ib_event *event)
{
	if (event->event == IB_EVENT_GID_CHANGE)
		hfi1tid_dev_port_changed(&to_hdev(handler->device)->engine);
}

static int start(struct hfi1tid_ib_dev *hdev, struct net *net)
{
	struct hfi1tid_dev_config config = {
		.qpn_random = IB_QPN_MASK,
		.rx_capacity = HFI1TID_RX_CAPACITY,
		.tid_threshold = READ_ONCE(tid_threshold),
	};
	int err;

	hdev->counters = alloc_percpu(struct hfi1tid_counters);
	if (!hdev->counters)
		return -ENOMEM;

	err = hfi1tid_dev_init(&hdev->engine, &config);
	if (err)
		goto free_counters;

	err = hfi1tid_udp_open(&hdev->udp, &hdev->engine, net, hdev->netdev);
	if (err)
		goto cleanup_engine;

	netdev_hold(hdev->netdev, &hdev->netdev_hold, GFP_KERNEL);
	INIT_IB_EVENT_HANDLER(&hdev->gid_watch, &hdev->ibdev, watch_gids);
	ib_register_event_handler(&hdev->gid_watch);
	return 0;

cleanup_engine:
	hfi1tid_dev_cleanup(&hdev->engine);
free_counters:
	free_percpu(hdev->counters);
	return err;
}

/* The core has destroyed every object, so only the socket brings work. */
static void stop(struct ib_device *ibdev)
{
	struct hfi1tid_ib_dev *hdev = to_hdev(ibdev);

	ib_unregister_event_handler(&hdev->gid_watch);
	hfi1tid_udp_close(&hdev->udp);
	hfi1tid_dev_cleanup(&hdev->engine);
	free_percpu(hdev->counters);
	netdev_put(hdev->netdev, &hdev->netdev_hold);
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.driver_id = HFI1TID_RDMA_DRIVER,
	.uverbs_abi_ver = HFI1TID_ABI_VERSION,

	.alloc_hw_port_stats = hfi1tid_alloc_port_stats,
	.dealloc_driver = stop,
	.get_hw_stats = hfi1tid_get_stats,
	.get_link_layer = get_link_layer,
	.get_port_immutable = get_port_immutable,
	.query_device = query_device,
	.query_pkey = query_pkey,
	.query_port = query_port,
};

static void describe(struct ib_device *ibdev, struct net_device *netdev)
{
	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->phys_port_cnt = 1;
	ibdev->num_comp_vectors = num_possible_cpus();
	ibdev->dev.parent = netdev->dev.parent;
	ibdev->driver_def = hfi1tid_methods;
	strscpy(ibdev->node_desc, KBUILD_MODNAME, sizeof(ibdev->node_desc));
	addrconf_addr_eui48((u8 *)&ibdev->node_guid, netdev->dev_addr);

	ib_set_device_ops(ibdev, &device_ops);
	ib_set_device_ops(ibdev, &hfi1tid_ah_ops);
	ib_set_device_ops(ibdev, &hfi1tid_context_ops);
	ib_set_device_ops(ibdev, &hfi1tid_cq_ops);
	ib_set_device_ops(ibdev, &hfi1tid_mcast_ops);
	ib_set_device_ops(ibdev, &hfi1tid_mr_ops);
	ib_set_device_ops(ibdev, &hfi1tid_mw_ops);
	ib_set_device_ops(ibdev, &hfi1tid_poll_ops);
	ib_set_device_ops(ibdev, &hfi1tid_post_ops);
	ib_set_device_ops(ibdev, &hfi1tid_qp_ops);
	ib_set_device_ops(ibdev, &hfi1tid_restrack_ops);
	ib_set_device_ops(ibdev, &hfi1tid_srq_ops);
}

int hfi1tid_device_add(const char *name, struct net_device *netdev,
		       struct net *net)
{
	struct hfi1tid_ib_dev *hdev;
	int err;

	hdev = ib_alloc_device(hfi1tid_ib_dev, ibdev);
	if (!hdev)
		return -ENOMEM;

	hdev->netdev = netdev;
	hdev->port_active = hfi1tid_netdev_active(netdev);
	err = start(hdev, net);
	if (err)
		goto dealloc;

	/* From here on, deallocation calls stop(). */
	describe(&hdev->ibdev, netdev);
	err = ib_device_set_netdev(&hdev->ibdev, netdev, HFI1TID_PORT);
	if (err)
		goto dealloc;

	/* With no DMA device, the core pins pages and maps them for nobody. */
	err = ib_register_device(&hdev->ibdev, name, NULL);
	if (err == -ENFILE) /* the core's word for a name that is taken */
		err = -EEXIST;
	if (err)
		goto dealloc;
	return 0;

dealloc:
	ib_dealloc_device(&hdev->ibdev);
	return err;
}
