// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ucma commands, and the messages of a false CM. */
#include <fcntl.h>
#include <stdlib.h>

#include "embedded.h"

#define PORT 7471
#define CMD(name) RDMA_USER_CM_CMD_##name
#define NONE (-1)
#define AT(command, field) offsetof(struct rdma_ucm_##command, field)

/* Where each command has its id, and its one pointer. */
static const struct form {
	u32 number;
	size_t size;
	int id;
	int pointer;
} forms[] = {
#define FORM(name, command, id_at, pointer_at)                       \
	{                                                            \
		CMD(name), sizeof(struct rdma_ucm_##command), id_at, \
			pointer_at                                   \
	}
#define ON_ID(name, command) FORM(name, command, AT(command, id), NONE)
#define ANSWERED(name, command) \
	FORM(name, command, AT(command, id), AT(command, response))
	FORM(CREATE_ID, create_id, NONE, AT(create_id, response)),
	FORM(GET_EVENT, get_event, NONE, AT(get_event, response)),
	FORM(SET_OPTION, set_option, AT(set_option, id),
	     AT(set_option, optval)),
	ANSWERED(DESTROY_ID, destroy_id),
	ANSWERED(QUERY_ROUTE, query),
	ANSWERED(INIT_QP_ATTR, init_qp_attr),
	ANSWERED(JOIN_IP_MCAST, join_ip_mcast),
	ANSWERED(LEAVE_MCAST, destroy_id),
	ANSWERED(MIGRATE_ID, migrate_id),
	ANSWERED(QUERY, query),
	ON_ID(BIND_IP, bind_ip),
	ON_ID(RESOLVE_IP, resolve_ip),
	ON_ID(RESOLVE_ROUTE, resolve_route),
	ON_ID(CONNECT, connect),
	ON_ID(LISTEN, listen),
	ON_ID(ACCEPT, accept),
	ON_ID(REJECT, reject),
	ON_ID(DISCONNECT, disconnect),
	ON_ID(NOTIFY, notify),
};

/* Of the ids that the current action creates. */
static u16 port_space;

static void draw_port_space(void)
{
	port_space = draw_from(RDMA_PS_TCP, RDMA_PS_UDP, RDMA_PS_IB);
}

static int open_channel(u32 index)
{
	int *fd = &current->cm_fd[index];

	if (*fd < 0)
		*fd = max(cm_channel_open(), -1);
	if (*fd >= 0)
		fcntl(*fd, F_SETFL, O_NONBLOCK);
	return *fd;
}

/* 0 draws the newest. */
static struct cm_id *draw_id(void)
{
	struct cm_id *id, *found = NULL;
	u32 skip = draw(4);

	if (!running_device)
		return NULL;
	list_for_each_entry(id, &running_device->cm.ids, list) {
		found = id;
		if (!skip--)
			break;
	}
	return found;
}

static void fill_address(struct sockaddr_in6 *address, bool is_group)
{
	struct sockaddr_in *ipv4 = (struct sockaddr_in *)address;
	u32 kind = draw(3);

	ipv4->sin_family = kind ? AF_INET6 : AF_INET;
	if (!kind)
		ipv4->sin_addr.s_addr =
			htonl(is_group ? 0xef000001 :
					 draw_from(INADDR_LOOPBACK, INADDR_ANY,
						   0xc0000201, 0xef000001));
	else if (kind == 1)
		address->sin6_addr = in6addr_loopback;
	ipv4->sin_port = htons(draw_from(PORT, 0, PORT + 1));
}

static void fill(u32 number, struct cm_command *cmd, const struct cm_id *id)
{
	struct list_head *joins = &running_device->cm.joins;

	switch (number) {
	case CMD(CREATE_ID):
		cmd->in.create_id.uid = 1;
		cmd->in.create_id.ps = port_space;
		cmd->in.create_id.qp_type = IBV_QPT_UC;
		break;
	case CMD(SET_OPTION):
		cmd->in.set_option.optname = draw(5);
		cmd->in.set_option.optlen = draw_from(sizeof(int), sizeof(u8));
		break;
	case CMD(INIT_QP_ATTR):
		cmd->in.init_qp_attr.qp_state = draw(5);
		break;
	case CMD(JOIN_IP_MCAST):
		fill_address(&cmd->in.join.addr, true);
		break;
	case CMD(LEAVE_MCAST):
		if (!list_empty(joins))
			cmd->in.destroy_id.id =
				list_first_entry(joins, struct cm_join, list)
					->handle;
		break;
	case CMD(MIGRATE_ID):
		cmd->in.migrate.fd = id && id->channel ? id->channel->file.fd :
							 -1;
		break;
	case CMD(BIND_IP):
		fill_address(&cmd->in.bind.addr, false);
		break;
	case CMD(RESOLVE_IP):
		fill_address(&cmd->in.resolve.dst_addr, false);
		if (draw(2))
			fill_address(&cmd->in.resolve.src_addr, false);
		break;
	case CMD(CONNECT):
		cmd->in.connect.conn_param.valid = true;
		cmd->in.connect.conn_param.private_data_len = draw(256);
		break;
	case CMD(LISTEN):
		cmd->in.listen.backlog = draw(3);
		break;
	case CMD(ACCEPT):
		cmd->in.accept.uid = 2;
		cmd->in.accept.conn_param.valid = true;
		cmd->in.accept.conn_param.private_data_len = draw(256);
		break;
	case CMD(REJECT):
		cmd->in.reject.private_data_len = draw(256);
		break;
	case CMD(NOTIFY):
		cmd->in.notify.event = IBV_EVENT_COMM_EST;
	}
}

static void submit(int fd, const struct form *form, struct cm_command *cmd)
{
	struct rdma_ucm_cmd_hdr hdr = { form->number, form->size,
					sizeof(cmd->out) };
	u32 flaw = draw(16);
	size_t len = flaw == 1 ? draw(256) : sizeof(hdr) + form->size;
	u8 whole[sizeof(hdr) + sizeof(cmd->in)] = {}, *data, *buffer;
	u64 pointer;

	if (flaw == 2)
		garble(&hdr.out, sizeof(hdr.out));
	/* A pointer that was cut short would be another's. */
	if (flaw == 3)
		hdr.in = ALIGN(draw(sizeof(cmd->in)), sizeof(pointer));
	buffer = heap_zalloc(max_t(size_t, hdr.out, sizeof(int)));
	if (form->number == CMD(SET_OPTION))
		buffer[0] = draw(256);
	pointer = (size_t)(flaw == 4 ? memory + FAULTING_PAGE : buffer);
	if (form->pointer != NONE)
		memcpy((u8 *)&cmd->in + form->pointer, &pointer,
		       sizeof(pointer));
	memcpy(mempcpy(whole, &hdr, sizeof(hdr)), &cmd->in, sizeof(cmd->in));
	data = memcpy(heap_zalloc(len), whole, len);
	cm_channel_write(fd, data, len);
	free(data);
	free(buffer);
}

static void issue(u32 number)
{
	const struct form *form = forms;
	struct cm_id *id = draw_id();
	u32 handle = id ? id->handle : 0;
	int fd = open_channel(draw(NUM_CM_CHANNELS));
	struct cm_command cmd;

	if (fd < 0)
		return;
	while (form->number != number)
		form++;
	memset(&cmd, 0, sizeof(cmd));
	if (form->id != NONE)
		memcpy((u8 *)&cmd.in + form->id, &handle, sizeof(handle));
	fill(number, &cmd, id);
	garble(&cmd.in, form->size);
	submit(fd, form, &cmd);
}

void ucma_command(void)
{
	u32 number = forms[draw(ARRAY_SIZE(forms))].number;

	if (number == CMD(CREATE_ID))
		draw_port_space();
	issue(number);
	serve(draw_from(0, 3));
}

/* Goes some of the way to a connection and its end. */
void cm_converse(void)
{
	static const struct {
		u32 number;
		bool listens;
		bool sends;
	} steps[] = {
		{ CMD(CREATE_ID), true },      { CMD(BIND_IP), true },
		{ CMD(LISTEN), true },	       { CMD(CREATE_ID), false },
		{ CMD(RESOLVE_IP), false },    { CMD(RESOLVE_ROUTE), false },
		{ CMD(CONNECT), false, true }, { CMD(GET_EVENT), true },
		{ CMD(ACCEPT), true, true },   { CMD(ACCEPT), false, true },
		{ CMD(DISCONNECT), false },
	};
	u32 count = 1 + draw(ARRAY_SIZE(steps)), home = current_index();
	bool apart = !draw(2);
	u32 i = draw_from(0, 0, 3);

	draw_port_space();
	hold_input(true);
	for (; i < count; i++) {
		serve(i && steps[i - 1].sends ? 3 : 0);
		enter(home ^ (apart && !steps[i].listens));
		issue(steps[i].number);
	}
	hold_input(false);
	serve(draw_from(3, 0));
}

/* From the peer of an id, or a repeat of what the id itself has said. */
void forge_mad(void)
{
	struct cm_id *id = draw_id();
	u32 type = MAD_REQ + draw(MAD_SIDR_REP - MAD_REQ + 3);
	struct device *dev = running_device;
	struct cm_packet packet = {};
	struct cm_id peer;

	if (!id)
		return;
	peer = *id;
	peer.number = id->remote_number ?: draw(4);
	peer.remote_number = draw(2) ? 0 : id->number;
	cm_start_message(&peer, &packet.mad, type);
	if (mad_is_request(&packet.mad))
		mad_set(&packet.mad, MAD_SERVICE,
			cm_service(id->port_space, id->local.port));
	if (type > MAD_SIDR_REP + 1)
		packet.mad = id->sent;
	memcpy(packet.ends.saddr,
	       id->remote.family ? id->remote.gid : id->local.gid, GID_LEN);
	memcpy(packet.ends.daddr, id->local.gid, GID_LEN);
	garble(&packet.mad, MAD_HEADER_LEN + 16);
	garble(&packet, sizeof(packet));

	hfi1tid_lock(&dev->progress.receive_lock);
	(draw(2) ? cm_transmit : cm_receive)(dev, &packet);
	hfi1tid_unlock(&dev->progress.receive_lock);
	serve(draw_from(3, 0));
}
