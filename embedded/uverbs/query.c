// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the device and its port report. */
#include <infiniband/verbs.h>
#include <unistd.h>

#include "uverbs.h"

#define PHYS_STATE_DISABLED 3
#define PHYS_STATE_LINK_UP 5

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
		.device_cap_flags = IBV_DEVICE_CURR_QP_STATE_MOD |
				    IBV_DEVICE_SYS_IMAGE_GUID |
				    IBV_DEVICE_RC_RNR_NAK_GEN,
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
		.max_pkeys = 1,
		.local_ca_ack_delay = HFI1TID_MIN_TIMEOUT,
		.phys_port_cnt = 1,
	};
	cmd->out.query_device.response_length =
		offsetof(struct ib_uverbs_ex_query_device_resp, rss_caps);
	cmd->out.query_device.device_cap_flags_ex =
		cmd->out.query_device.base.device_cap_flags;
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
