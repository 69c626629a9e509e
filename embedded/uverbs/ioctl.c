// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The uverbs ioctl. Methods that we refuse with EPROTONOSUPPORT come back from
 * libibverbs as the older commands, wrapped in INVOKE_WRITE.
 */
#include <rdma/ib_user_ioctl_cmds.h>

#include "kernel-abi/hfi1tid-ioctl.h"
#include "uverbs.h"

static const struct {
	u32 number;
	int (*handler)(struct command *cmd);
} commands[] = {
	{ IB_USER_VERBS_CMD_GET_CONTEXT, cmd_get_context },
	{ IB_USER_VERBS_CMD_QUERY_DEVICE, cmd_query_device },
	{ IB_USER_VERBS_EX_CMD_QUERY_DEVICE | IB_USER_VERBS_CMD_FLAG_EXTENDED,
	  cmd_query_device },
	{ IB_USER_VERBS_CMD_QUERY_PORT, cmd_query_port },
	{ IB_USER_VERBS_CMD_ALLOC_PD, cmd_alloc_pd },
	{ IB_USER_VERBS_CMD_DEALLOC_PD, cmd_dealloc_pd },
	{ IB_USER_VERBS_CMD_REG_MR, cmd_reg_mr },
	{ IB_USER_VERBS_CMD_REREG_MR, cmd_rereg_mr },
	{ IB_USER_VERBS_CMD_DEREG_MR, cmd_dereg_mr },
	{ IB_USER_VERBS_CMD_ALLOC_MW, cmd_alloc_mw },
	{ IB_USER_VERBS_CMD_DEALLOC_MW, cmd_dealloc_mw },
	{ IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL, cmd_create_channel },
	{ IB_USER_VERBS_CMD_CREATE_CQ, cmd_create_cq },
	{ IB_USER_VERBS_EX_CMD_CREATE_CQ | IB_USER_VERBS_CMD_FLAG_EXTENDED,
	  cmd_ex_create_cq },
	{ IB_USER_VERBS_CMD_RESIZE_CQ, cmd_resize_cq },
	{ IB_USER_VERBS_CMD_DESTROY_CQ, cmd_destroy_cq },
	{ IB_USER_VERBS_CMD_CREATE_QP, cmd_create_qp },
	{ IB_USER_VERBS_CMD_MODIFY_QP, cmd_modify_qp },
	{ IB_USER_VERBS_CMD_QUERY_QP, cmd_query_qp },
	{ IB_USER_VERBS_CMD_DESTROY_QP, cmd_destroy_qp },
	{ IB_USER_VERBS_CMD_CREATE_SRQ, cmd_create_srq },
	{ IB_USER_VERBS_CMD_MODIFY_SRQ, cmd_modify_srq },
	{ IB_USER_VERBS_CMD_QUERY_SRQ, cmd_query_srq },
	{ IB_USER_VERBS_CMD_DESTROY_SRQ, cmd_destroy_srq },
	{ IB_USER_VERBS_CMD_CREATE_AH, cmd_create_ah },
	{ IB_USER_VERBS_CMD_DESTROY_AH, cmd_destroy_ah },
	{ IB_USER_VERBS_CMD_ATTACH_MCAST, cmd_attach_mcast },
	{ IB_USER_VERBS_CMD_DETACH_MCAST, cmd_detach_mcast },
};

static int invoke_write(struct context *context,
			struct ib_uverbs_ioctl_hdr *hdr)
{
	u32 number = attr_number(hdr, UVERBS_ATTR_WRITE_CMD);
	struct command cmd;
	size_t i = 0;
	int err;

	while (commands[i].number != number)
		if (++i == ARRAY_SIZE(commands))
			return -EOPNOTSUPP;
	if (!context->dev && number != IB_USER_VERBS_CMD_GET_CONTEXT)
		return -EINVAL;

	memset(&cmd, 0, sizeof(cmd));
	cmd.context = context;
	attr_read(hdr, UVERBS_ATTR_CORE_IN, &cmd.in, sizeof(cmd.in));
	attr_read(hdr, UVERBS_ATTR_UHW_IN, &cmd.driver_in,
		  sizeof(cmd.driver_in));
	err = commands[i].handler(&cmd);
	if (err)
		return err;

	attr_write(hdr, UVERBS_ATTR_CORE_OUT, &cmd.out, sizeof(cmd.out));
	attr_write(hdr, UVERBS_ATTR_UHW_OUT, &cmd.driver_out,
		   sizeof(cmd.driver_out));
	return 0;
}

static int dispatch(struct context *context, struct ib_uverbs_ioctl_hdr *hdr)
{
	if (!context)
		return -ENOTTY;
	if (hdr->driver_id != HFI1TID_DRIVER_ID ||
	    hdr->length != sizeof(*hdr) + hdr->num_attrs * sizeof(*hdr->attrs))
		return -EINVAL;
	if (hdr->object_id == HFI1TID_OBJECT_TID)
		return context->dev ? dv_method(context, hdr) : -EINVAL;
	if (hdr->object_id != UVERBS_OBJECT_DEVICE)
		return -EPROTONOSUPPORT;

	if (hdr->method_id == UVERBS_METHOD_INVOKE_WRITE)
		return invoke_write(context, hdr);
	if (hdr->method_id == UVERBS_METHOD_QUERY_GID_ENTRY && context->dev)
		return query_gid(&context->dev->port, hdr);
	if (hdr->method_id == UVERBS_METHOD_QUERY_GID_TABLE && context->dev)
		return query_gid_table(&context->dev->port, hdr);
	return -EPROTONOSUPPORT;
}

int uverbs_ioctl(int fd, void *arg)
{
	int err;

	control_lock();
	err = dispatch(context_find(fd), arg);
	control_unlock();
	return err;
}
