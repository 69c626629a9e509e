// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The uverbs ioctl. Methods that we refuse with EPROTONOSUPPORT come back from
 * libibverbs as the older commands, wrapped in INVOKE_WRITE.
 */
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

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
	{ IB_USER_VERBS_CMD_DEREG_MR, cmd_dereg_mr },
	{ IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL, cmd_create_channel },
	{ IB_USER_VERBS_CMD_CREATE_CQ, cmd_create_cq },
	{ IB_USER_VERBS_CMD_DESTROY_CQ, cmd_destroy_cq },
	{ IB_USER_VERBS_CMD_CREATE_QP, cmd_create_qp },
	{ IB_USER_VERBS_CMD_MODIFY_QP, cmd_modify_qp },
	{ IB_USER_VERBS_CMD_QUERY_QP, cmd_query_qp },
	{ IB_USER_VERBS_CMD_DESTROY_QP, cmd_destroy_qp },
};

static struct ib_uverbs_attr *find_attr(struct ib_uverbs_ioctl_hdr *hdr, u16 id)
{
	u16 i;

	for (i = 0; i < hdr->num_attrs; i++)
		if (hdr->attrs[i].attr_id == id)
			return &hdr->attrs[i];
	return NULL;
}

/* Eight bytes or fewer stand in the attribute itself. */
static void read_attr(struct ib_uverbs_ioctl_hdr *hdr, u16 id, void *to,
		      size_t size)
{
	const struct ib_uverbs_attr *attr = find_attr(hdr, id);

	if (attr)
		memcpy(to,
		       attr->len > sizeof(attr->data) ?
			       (const void *)(uintptr_t)attr->data :
			       &attr->data,
		       min_t(size_t, attr->len, size));
}

static u64 read_number(struct ib_uverbs_ioctl_hdr *hdr, u16 id)
{
	const struct ib_uverbs_attr *attr = find_attr(hdr, id);
	u32 word;

	if (!attr || attr->len != sizeof(word))
		return attr ? attr->data : 0;

	memcpy(&word, &attr->data, sizeof(word));
	return word;
}

static void write_attr(struct ib_uverbs_ioctl_hdr *hdr, u16 id,
		       const void *from, size_t size)
{
	struct ib_uverbs_attr *attr = find_attr(hdr, id);

	if (!attr)
		return;

	memset((void *)(uintptr_t)attr->data, 0, attr->len);
	memcpy((void *)(uintptr_t)attr->data, from,
	       min_t(size_t, attr->len, size));
	attr->flags |= UVERBS_ATTR_F_VALID_OUTPUT;
}

static int invoke_write(struct context *context,
			struct ib_uverbs_ioctl_hdr *hdr)
{
	u32 number = read_number(hdr, UVERBS_ATTR_WRITE_CMD);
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
	read_attr(hdr, UVERBS_ATTR_CORE_IN, &cmd.in, sizeof(cmd.in));
	read_attr(hdr, UVERBS_ATTR_UHW_IN, &cmd.driver_in,
		  sizeof(cmd.driver_in));
	err = commands[i].handler(&cmd);
	if (err)
		return err;

	write_attr(hdr, UVERBS_ATTR_CORE_OUT, &cmd.out, sizeof(cmd.out));
	write_attr(hdr, UVERBS_ATTR_UHW_OUT, &cmd.driver_out,
		   sizeof(cmd.driver_out));
	return 0;
}

static struct ib_uverbs_gid_entry gid_entry(const struct port *port, u32 index)
{
	struct ib_uverbs_gid_entry entry = {
		.gid_index = index,
		.port_num = 1,
		.gid_type = IB_UVERBS_GID_TYPE_ROCE_V2,
		.netdev_ifindex = port->ifindex ?: if_nametoindex("lo"),
	};

	memcpy(entry.gid, port->gids[index], sizeof(entry.gid));
	return entry;
}

static int query_gid(const struct port *port, struct ib_uverbs_ioctl_hdr *hdr)
{
	u64 index = read_number(hdr, UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX);
	struct ib_uverbs_gid_entry entry;

	if (read_number(hdr, UVERBS_ATTR_QUERY_GID_ENTRY_PORT) != 1 ||
	    read_number(hdr, UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS) ||
	    index >= HFI1TID_GID_TABLE_LEN)
		return -EINVAL;
	if (index >= port->num_gids)
		return -ENODATA;

	entry = gid_entry(port, index);
	write_attr(hdr, UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY, &entry,
		   sizeof(entry));
	return 0;
}

static int query_gid_table(const struct port *port,
			   struct ib_uverbs_ioctl_hdr *hdr)
{
	const struct ib_uverbs_attr *room =
		find_attr(hdr, UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES);
	struct ib_uverbs_gid_entry entries[HFI1TID_GID_TABLE_LEN];
	u64 count;

	if (read_number(hdr, UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE) !=
		    sizeof(*entries) ||
	    read_number(hdr, UVERBS_ATTR_QUERY_GID_TABLE_FLAGS) || !room ||
	    room->len < port->num_gids * sizeof(*entries))
		return -EINVAL;

	for (count = 0; count < port->num_gids; count++)
		entries[count] = gid_entry(port, count);
	write_attr(hdr, UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES, entries,
		   count * sizeof(*entries));
	write_attr(hdr, UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES, &count,
		   sizeof(count));
	return 0;
}

static int dispatch(struct context *context, struct ib_uverbs_ioctl_hdr *hdr)
{
	if (!context)
		return -ENOTTY;
	if (hdr->driver_id != HFI1TID_DRIVER_ID ||
	    hdr->length != sizeof(*hdr) + hdr->num_attrs * sizeof(*hdr->attrs))
		return -EINVAL;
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
