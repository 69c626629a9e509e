// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* /dev/infiniband/rdma_cm: event channels, and the commands written to them. */
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "embedded/uverbs/pipe.h"
#include "id.h"

#define NOWHERE (-1)

struct handler {
	int (*run)(struct cm_command *cmd);
	/* Offsets in the command. */
	int id;
	int response;
	size_t response_size;
};

#define AT(command, field) offsetof(struct rdma_ucm_##command, field)
#define NO_RESPONSE NOWHERE, 0
#define RESPONSE(command, member) \
	AT(command, response), sizeof(((struct cm_command *)0)->out.member)
#define ON(name) [RDMA_USER_CM_CMD_##name]

/* Without BIND, librdmacm forgoes AF_IB and the other commands of that set. */
static const struct handler handlers[] = {
	ON(CREATE_ID) = { cm_create_id, NOWHERE, RESPONSE(create_id, handle) },
	ON(DESTROY_ID) = { cm_destroy_id, AT(destroy_id, id),
			   RESPONSE(destroy_id, events_read) },
	ON(BIND_IP) = { cm_bind, AT(bind_ip, id), NO_RESPONSE },
	ON(RESOLVE_IP) = { cm_resolve_address, AT(resolve_ip, id),
			   NO_RESPONSE },
	ON(RESOLVE_ROUTE) = { cm_resolve_route, AT(resolve_route, id),
			      NO_RESPONSE },
	ON(QUERY_ROUTE) = { cm_query_route, AT(query, id),
			    RESPONSE(query, route) },
	ON(CONNECT) = { cm_connect, AT(connect, id), NO_RESPONSE },
	ON(LISTEN) = { cm_listen, AT(listen, id), NO_RESPONSE },
	ON(ACCEPT) = { cm_accept, AT(accept, id), NO_RESPONSE },
	ON(REJECT) = { cm_reject, AT(reject, id), NO_RESPONSE },
	ON(DISCONNECT) = { cm_disconnect, AT(disconnect, id), NO_RESPONSE },
	ON(INIT_QP_ATTR) = { cm_init_qp_attr, AT(init_qp_attr, id),
			     RESPONSE(init_qp_attr, qp_attr) },
	ON(GET_EVENT) = { cm_get_event, NOWHERE, RESPONSE(get_event, event) },
	ON(SET_OPTION) = { cm_set_option, AT(set_option, id), NO_RESPONSE },
	ON(NOTIFY) = { cm_notify, AT(notify, id), NO_RESPONSE },
	ON(JOIN_IP_MCAST) = { cm_join, AT(join_ip_mcast, id),
			      RESPONSE(join_ip_mcast, handle) },
	ON(LEAVE_MCAST) = { cm_leave, NOWHERE,
			    RESPONSE(destroy_id, events_read) },
	ON(MIGRATE_ID) = { cm_migrate_id, NOWHERE,
			   RESPONSE(migrate_id, events_read) },
};

/* Newest first, so that a request goes before the listener that it came to. */
static void release(struct file *file)
{
	struct cm_channel *channel =
		container_of(file, struct cm_channel, file);
	struct device *dev = channel->dev;
	struct cm_id *id, *next;

	hfi1tid_lock(&dev->progress.receive_lock);
	list_for_each_entry_safe(id, next, &dev->cm.ids, list)
		if (id->channel == channel)
			cm_id_destroy(id);
	hfi1tid_unlock(&dev->progress.receive_lock);

	close_fd(&file->private_fd);
	free(channel);
	device_put(dev);
}

struct cm_channel *cm_channel_find(int fd)
{
	struct file *file = file_find(fd, release);

	return file ? container_of(file, struct cm_channel, file) : NULL;
}

bool cm_is_channel(int fd)
{
	bool found;

	control_lock();
	found = cm_channel_find(fd);
	control_unlock();
	return found;
}

static int create_channel(struct cm_channel *channel)
{
	int err = device_get(&channel->dev);

	if (err)
		return err;

	INIT_LIST_HEAD(&channel->events);
	err = file_open_pipe(&channel->file, release);
	if (err)
		device_put(channel->dev);
	return err ?: channel->file.fd;
}

int cm_channel_open(void)
{
	struct cm_channel *channel = calloc(1, sizeof(*channel));
	int fd;

	if (!channel)
		return -ENOMEM;

	control_lock();
	fd = create_channel(channel);
	control_unlock();
	if (fd < 0)
		free(channel);
	return fd;
}

static int run(const struct handler *handler, struct cm_command *cmd,
	       size_t room)
{
	const u8 *in = (const u8 *)&cmd->in;
	void *response = NULL;
	u32 handle;
	int err;

	if (handler->id != NOWHERE) {
		memcpy(&handle, in + handler->id, sizeof(handle));
		cmd->id = cm_id_find(cmd->channel, handle);
		if (!cmd->id)
			return -ENOENT;
	}

	/* Tried first, so that a bad address costs no event and leaks no id. */
	room = min(room, handler->response_size);
	if (handler->response != NOWHERE)
		response =
			(void *)(uintptr_t) * (u64 *)(in + handler->response);
	if (room && hfi1tid_host_copy(response, &cmd->out, room))
		return -EFAULT;

	err = handler->run(cmd);
	if (!err && room && hfi1tid_host_copy(response, &cmd->out, room))
		return -EFAULT;
	return err;
}

static int execute(struct cm_channel *channel, const void *data, size_t len)
{
	struct hfi1tid_lock *lock = &channel->dev->progress.receive_lock;
	struct cm_command cmd;
	struct rdma_ucm_cmd_hdr hdr;
	int err;

	memset(&cmd, 0, sizeof(cmd));
	cmd.channel = channel;
	if (len < sizeof(hdr) || len > INT_MAX)
		return -EINVAL;
	if (hfi1tid_host_copy(&hdr, data, sizeof(hdr)))
		return -EFAULT;
	if (hdr.in > len - sizeof(hdr))
		return -EINVAL;
	if (hdr.cmd >= ARRAY_SIZE(handlers) || !handlers[hdr.cmd].run)
		return -EOPNOTSUPP;
	if (hfi1tid_host_copy(&cmd.in, (const u8 *)data + sizeof(hdr),
			      min_t(size_t, hdr.in, sizeof(cmd.in))))
		return -EFAULT;

	hfi1tid_lock(lock);
	err = run(&handlers[hdr.cmd], &cmd, hdr.out);
	hfi1tid_unlock(lock);
	return err;
}

/*
 * With no event queued we read the program's own descriptor, so O_NONBLOCK,
 * signals and cancellation act as they would on the kernel's. So does a close
 * by another thread: we wait on, and programs that exit that way rely on it.
 */
int cm_channel_write(int fd, const void *data, size_t len)
{
	struct cm_channel *channel;
	ssize_t tokens = 1;
	char token;
	int err;

	/* After the end of the pipe, @fd may already name another channel. */
	while (tokens > 0) {
		control_lock();
		channel = cm_channel_find(fd);
		if (channel)
			err = execute(channel, data, len);
		else
			err = file_is_ours(fd) ? -EINVAL : -EBADF;
		control_unlock();

		if (err == -EBADF)
			break;
		if (err != -ENOMSG)
			return err ?: (int)len;

		tokens = read(fd, &token, 1);
		if (tokens < 0 && errno != EBADF)
			return -errno;
	}

	pause();
	return -EINTR;
}
