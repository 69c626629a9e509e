// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the device and its port report. */
#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <unistd.h>

#include "uverbs.h"

#define PHYS_STATE_DISABLED 3
#define PHYS_STATE_LINK_UP 5
/* Linux 6.1's headers lack it. */
#define DEVICE_ATOMIC_WRITE (1ULL << 40)

int cmd_query_device(struct command *cmd)
{
	cmd->out.query_device.base = (struct ib_uverbs_query_device_resp){
		.node_guid = htobe64(port_guid()),
		.sys_image_guid = htobe64(port_guid()),
		.max_mr_size = HFI1TID_MAX_MR_SIZE,
		.page_size_cap = -(u64)getpagesize(),
		.vendor_id = HFI1TID_VENDOR_ID,
		.vendor_part_id = HFI1TID_PART_ID,
		.max_qp = HFI1TID_MAX_QP,
		.max_qp_wr = HFI1TID_MAX_QP_WR,
		.device_cap_flags =
			IBV_DEVICE_CURR_QP_STATE_MOD |
			IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_RC_RNR_NAK_GEN |
			IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_MEM_WINDOW |
			IBV_DEVICE_MEM_WINDOW_TYPE_2B |
			IBV_DEVICE_MEM_MGT_EXTENSIONS,
		.max_sge = HFI1TID_MAX_SGE,
		.max_sge_rd = HFI1TID_MAX_SGE,
		.max_cq = HFI1TID_MAX_CQ,
		.max_cqe = HFI1TID_MAX_CQE,
		.max_mr = HFI1TID_MAX_MR,
		.max_pd = HFI1TID_MAX_PD,
		.max_qp_rd_atom = HFI1TID_MAX_RD_ATOMIC,
		.max_res_rd_atom = HFI1TID_MAX_RD_ATOMIC * HFI1TID_MAX_QP,
		.max_qp_init_rd_atom = HFI1TID_MAX_RD_ATOMIC,
		.atomic_cap = IBV_ATOMIC_GLOB,
		.max_mw = HFI1TID_MAX_MR,
		.max_mcast_grp = HFI1TID_MAX_MCAST_GROUPS,
		.max_mcast_qp_attach = HFI1TID_MAX_MCAST_MEMBERS,
		.max_total_mcast_qp_attach =
			HFI1TID_MAX_MCAST_GROUPS * HFI1TID_MAX_MCAST_MEMBERS,
		.max_ah = HFI1TID_MAX_AH,
		.max_srq = HFI1TID_MAX_SRQ,
		.max_srq_wr = HFI1TID_MAX_SRQ_WR,
		.max_srq_sge = HFI1TID_MAX_SGE,
		.max_pkeys = 1,
		.local_ca_ack_delay = HFI1TID_MIN_TIMEOUT,
		.phys_port_cnt = 1,
	};
	cmd->out.query_device.response_length =
		offsetof(struct ib_uverbs_ex_query_device_resp, rss_caps);
	cmd->out.query_device.device_cap_flags_ex =
		cmd->out.query_device.base.device_cap_flags |
		DEVICE_ATOMIC_WRITE;
	cmd->out.query_device.timestamp_mask = UINT64_MAX;
	cmd->out.query_device.hca_core_clock = HFI1TID_CLOCK_KHZ;
	return 0;
}

int cmd_query_port(struct command *cmd)
{
	struct port_status status = port_status(&cmd->context->dev->port);

	if (cmd->in.query_port.port_num != 1)
		return -EINVAL;

	cmd->out.query_port = (struct ib_uverbs_query_port_resp){
		.port_cap_flags = IBV_PORT_IP_BASED_GIDS,
		.max_msg_sz = HFI1TID_MAX_MSG_SIZE,
		.gid_tbl_len = HFI1TID_GID_TABLE_LEN,
		.pkey_tbl_len = 1,
		.state = status.active ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
		.max_mtu = HFI1TID_MTU_4096,
		.active_mtu = status.mtu,
		.max_vl_num = 1,
		.active_width = HFI1TID_PORT_WIDTH,
		.active_speed = HFI1TID_PORT_SPEED,
		.phys_state = status.active ? PHYS_STATE_LINK_UP :
					      PHYS_STATE_DISABLED,
		.link_layer = IBV_LINK_LAYER_ETHERNET,
		.flags = IBV_QPF_GRH_REQUIRED,
	};
	return 0;
}

static bool read_gid(struct port *port, u32 index,
		     struct ib_uverbs_gid_entry *entry)
{
	struct port_gid found;

	if (!port_query_gid(port, index, &found))
		return false;

	*entry = (struct ib_uverbs_gid_entry){
		.gid_index = index,
		.port_num = 1,
		.gid_type = IB_UVERBS_GID_TYPE_ROCE_V2,
		.netdev_ifindex = found.ifindex,
	};
	memcpy(entry->gid, found.gid, sizeof(entry->gid));
	return true;
}

int query_gid(struct port *port, struct ib_uverbs_ioctl_hdr *hdr)
{
	u64 index = attr_number(hdr, UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX);
	struct ib_uverbs_gid_entry entry;

	if (attr_number(hdr, UVERBS_ATTR_QUERY_GID_ENTRY_PORT) != 1 ||
	    attr_number(hdr, UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS) ||
	    index >= HFI1TID_GID_TABLE_LEN)
		return -EINVAL;
	if (!read_gid(port, index, &entry))
		return -ENODATA;

	attr_write(hdr, UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY, &entry,
		   sizeof(entry));
	return 0;
}

int query_gid_table(struct port *port, struct ib_uverbs_ioctl_hdr *hdr)
{
	const struct ib_uverbs_attr *room =
		attr_find(hdr, UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES);
	struct ib_uverbs_gid_entry entries[HFI1TID_GID_TABLE_LEN];
	u64 count = 0;
	u32 index;

	for (index = 0; index < HFI1TID_GID_TABLE_LEN; index++)
		count += read_gid(port, index, &entries[count]);

	if (attr_number(hdr, UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE) !=
		    sizeof(*entries) ||
	    attr_number(hdr, UVERBS_ATTR_QUERY_GID_TABLE_FLAGS) || !room ||
	    room->len < count * sizeof(*entries))
		return -EINVAL;

	attr_write(hdr, UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES, entries,
		   count * sizeof(*entries));
	attr_write(hdr, UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES, &count,
		   sizeof(count));
	return 0;
}
