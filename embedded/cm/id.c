// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The life of an id, its options and its timer. */
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "id.h"

#define TICK_NS 100000000
#define MAX_TIMEOUT 31

static void run_timer(struct cm *cm, bool running)
{
	struct timespec tick = { 0, running ? TICK_NS : 0 };

	if (cm->timer_running != running)
		timerfd_settime(cm->timer.fd, 0,
				&(struct itimerspec){ tick, tick }, NULL);
	cm->timer_running = running;
}

void cm_start_timer(struct cm_id *id, u32 timeout)
{
	id->deadline = hfi1tid_host_now_ns() + hfi1tid_timeout_ns(timeout);
	run_timer(&id->dev->cm, true);
}

static void hear_timer(struct device *dev, struct watch *watch)
{
	u64 now = hfi1tid_host_now_ns();
	struct cm_id *id, *next;
	bool waiting = false;
	u64 ticks;

	if (read(watch->fd, &ticks, sizeof(ticks)) < 0)
		return;

	list_for_each_entry_safe(id, next, &dev->cm.ids, list) {
		waiting |= id->deadline != 0;
		if (id->deadline && id->deadline <= now)
			cm_expire(id);
	}
	run_timer(&dev->cm, waiting);
}

void cm_init(struct cm *cm)
{
	INIT_LIST_HEAD(&cm->ids);
	INIT_LIST_HEAD(&cm->joins);
	cm->serial = hfi1tid_host_random();
	cm->timer = (struct watch){ -1, hear_timer };
	cm_transport_init(cm);
}

int cm_open(struct device *dev)
{
	struct watch *timer = &dev->cm.timer;

	timer->fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	return timer->fd < 0 ? -errno : progress_watch(&dev->progress, timer);
}

/* Tells nobody, and leaves the epoll set alone: a forked child calls it too. */
void cm_close(struct cm *cm)
{
	struct cm_id *id, *next;

	list_for_each_entry_safe(id, next, &cm->ids, list) {
		close_fd(&id->listener.fd);
		close_fd(&id->claim);
		cm_free_spare_events(id);
		free(id);
	}
	close_fd(&cm->timer.fd);
	cm_transport_close(cm);
}

/* At exit, since no kernel will tell other hosts for us. */
void cm_hang_up_all(struct device *dev)
{
	struct cm_id *id;

	list_for_each_entry(id, &dev->cm.ids, list)
		cm_hang_up(id);
}

/* The lowest, since librdmacm keeps room for every handle that it has seen. */
static void assign_handle(struct cm *cm, struct cm_id *id)
{
	while (cm->by_handle[cm->first_free])
		cm->first_free++;
	id->handle = cm->first_free;
	cm->by_handle[id->handle] = id;
}

/* Numbers go round, for a peer takes a recent one for a duplicate. */
struct cm_id *cm_id_create(struct cm_channel *channel, u16 port_space,
			   u8 qp_type)
{
	struct device *dev = channel->dev;
	struct cm *cm = &dev->cm;
	u32 tries = CM_MAX_IDS;
	struct cm_id *id;

	while (*cm_place_of(cm, ++cm->serial))
		if (!--tries)
			return NULL;

	id = malloc(sizeof(*id));
	if (!id)
		return NULL;

	*id = (struct cm_id){
		.dev = dev,
		.channel = channel,
		.number = dev->peers.slot << CM_SLOT_SHIFT |
			  cm->serial % BIT(CM_SLOT_SHIFT),
		.port_space = port_space,
		.qp_type = qp_type,
		.claim = -1,
		.listener.fd = -1,
		.ack_timeout = CM_ACK_TIMEOUT,
		.receive_psn = hfi1tid_host_random() & HFI1TID_PSN_MASK,
	};
	id->transaction = id->number;
	INIT_LIST_HEAD(&id->spare_events);
	*cm_place_of(cm, id->number) = id;
	assign_handle(cm, id);
	list_add(&id->list, &cm->ids);
	return id;
}

/* A hidden id goes with its listener, so it must get nothing of its own. */
struct cm_id *cm_id_find(struct cm_channel *channel, u32 handle)
{
	struct cm_id *id =
		handle < CM_MAX_IDS ? channel->dev->cm.by_handle[handle] : NULL;

	return id && id->channel == channel && !id->hidden ? id : NULL;
}

void cm_id_free(struct cm_id *id)
{
	struct cm *cm = &id->dev->cm;

	*cm_place_of(cm, id->number) = NULL;
	cm->by_handle[id->handle] = NULL;
	cm->first_free = min(cm->first_free, id->handle);
	list_del(&id->list);
	cm_free_spare_events(id);
	free(id);
}

void cm_id_destroy(struct cm_id *id)
{
	cm_leave_all(id);
	cm_withdraw_events(id, NULL);
	if (id->listener.fd >= 0)
		progress_unwatch(&id->dev->progress, &id->listener);
	close_fd(&id->claim);

	cm_hang_up(id);
	id->channel = NULL;
	if (id->state != CM_DREQ_SENT)
		cm_id_free(id);
}

static int qp_type_of(const struct rdma_ucm_create_id *in)
{
	switch (in->ps) {
	case RDMA_PS_TCP:
		return IBV_QPT_RC;
	case RDMA_PS_UDP:
	case RDMA_PS_IPOIB:
		return IBV_QPT_UD;
	case RDMA_PS_IB:
		return in->qp_type >= IBV_QPT_RC && in->qp_type <= IBV_QPT_UD ?
			       in->qp_type :
			       -EOPNOTSUPP;
	default:
		return -EINVAL;
	}
}

int cm_create_id(struct cm_command *cmd)
{
	const struct rdma_ucm_create_id *in = &cmd->in.create_id;
	int qp_type = qp_type_of(in);
	struct cm_id *id;

	if (qp_type < 0)
		return qp_type;

	id = cm_id_create(cmd->channel, in->ps, qp_type);
	if (!id)
		return -ENOMEM;

	id->uid = in->uid;
	cmd->out.handle = id->handle;
	return 0;
}

int cm_destroy_id(struct cm_command *cmd)
{
	cmd->out.events_read = cmd->id->events_read;
	cm_id_destroy(cmd->id);
	return 0;
}

static int read_option(const struct rdma_ucm_set_option *in, void *value,
		       size_t size)
{
	if (in->optlen != size)
		return -EINVAL;
	return hfi1tid_host_copy(value, (void *)(uintptr_t)in->optval, size) ?
		       -EFAULT :
		       0;
}

/* These shape the binding, so they come before it. */
static int set_flag(struct cm_command *cmd, bool *flag)
{
	int value;
	int err = read_option(&cmd->in.set_option, &value, sizeof(value));

	if (err)
		return err;
	if (cmd->id->state != CM_IDLE && *flag != !!value)
		return -EINVAL;

	*flag = value;
	return 0;
}

static int set_ack_timeout(struct cm_command *cmd)
{
	u8 value;
	int err = read_option(&cmd->in.set_option, &value, sizeof(value));

	if (err)
		return err;
	if (cmd->id->qp_type != IBV_QPT_RC || value > MAX_TIMEOUT)
		return -EINVAL;

	cmd->id->ack_timeout = value;
	return 0;
}

int cm_set_option(struct cm_command *cmd)
{
	const struct rdma_ucm_set_option *in = &cmd->in.set_option;

	if (in->level != RDMA_OPTION_ID)
		return -ENOSYS;

	switch (in->optname) {
	case RDMA_OPTION_ID_TOS:
		return read_option(in, &cmd->id->traffic_class, sizeof(u8));
	case RDMA_OPTION_ID_REUSEADDR:
		return set_flag(cmd, &cmd->id->reuse_address);
	case RDMA_OPTION_ID_AFONLY:
		return set_flag(cmd, &cmd->id->one_family);
	case RDMA_OPTION_ID_ACK_TIMEOUT:
		return set_ack_timeout(cmd);
	default:
		return -ENOSYS;
	}
}
