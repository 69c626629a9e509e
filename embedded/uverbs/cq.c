// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <rdma/ib_user_ioctl_verbs.h>

#include "embedded/process.h"
#include "uverbs.h"

#define EVENT_SIZE sizeof(struct ib_uverbs_comp_event_desc)

static struct cq *to_cq(struct hfi1tid_cq *engine)
{
	return container_of(engine, struct cq, engine);
}

int cmd_create_channel(struct command *cmd)
{
	struct channel *channel;
	int err = channel_create(EVENT_SIZE, &channel);

	if (!err)
		cmd->out.create_channel.fd = channel->file.fd;
	return err;
}

static struct hfi1tid_mapping mapping_of(const struct cq *cq)
{
	return (struct hfi1tid_mapping){ (uintptr_t)cq->engine.ring,
					 cq->engine.ring_size };
}

static int create(struct command *cmd, const struct ib_uverbs_ex_create_cq *in,
		  struct ib_uverbs_create_cq_resp *out)
{
	struct channel *channel = channel_find(in->comp_channel, EVENT_SIZE);
	struct cq *cq;
	int err;

	if (in->comp_vector)
		return -EINVAL;
	if (in->flags & ~IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION)
		return -EOPNOTSUPP;
	if (in->comp_channel >= 0 && !channel)
		return -EBADF;
	cq = object_create(cmd->context, OBJECT_CQ, sizeof(*cq));
	if (!cq)
		return -ENOMEM;

	err = hfi1tid_cq_create(&cq->engine, &cmd->context->dev->engine,
				in->cqe);
	if (err) {
		object_free(&cq->object);
		return err;
	}

	cq->engine.timestamps = in->flags &
				IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION;
	cq->object.user_handle = in->user_handle;
	cq->object.channel = channel;
	if (channel)
		channel->users++;

	out->cq_handle = cq->object.handle;
	out->cqe = cq->engine.depth;
	cmd->driver_out.create_cq = (struct hfi1tid_create_cq_resp){
		.ring = mapping_of(cq),
		.cookie = (uintptr_t)cq,
	};
	return 0;
}

int cmd_create_cq(struct command *cmd)
{
	const struct ib_uverbs_create_cq *in = &cmd->in.create_cq;
	const struct ib_uverbs_ex_create_cq extended = {
		.user_handle = in->user_handle,
		.cqe = in->cqe,
		.comp_vector = in->comp_vector,
		.comp_channel = in->comp_channel,
	};

	return create(cmd, &extended, &cmd->out.create_cq);
}

int cmd_ex_create_cq(struct command *cmd)
{
	cmd->out.ex_create_cq.response_length = sizeof(cmd->out.ex_create_cq);
	return create(cmd, &cmd->in.ex_create_cq, &cmd->out.ex_create_cq.base);
}

int cmd_resize_cq(struct command *cmd)
{
	const struct ib_uverbs_resize_cq *in = &cmd->in.resize_cq;
	struct cq *cq = object_find(cmd->context, OBJECT_CQ, in->cq_handle);
	struct hfi1tid_spare_ring spare;
	int err;

	err = cq ? hfi1tid_cq_alloc_ring(&spare, in->cqe) : -EINVAL;
	if (err)
		return err;

	err = hfi1tid_cq_resize(&cq->engine, &spare);
	hfi1tid_host_free_ring(spare.ring, spare.size);
	cmd->out.resize_cq.cqe = cq->engine.depth;
	cmd->driver_out.resize_cq.ring = mapping_of(cq);
	return err;
}

static void disarm(struct cq *cq)
{
	if (xchg(&cq->armed, 0))
		atomic_dec_return(
			&to_device(cq->engine.dev)->progress.armed_cqs);
}

int cq_destroy(struct object *object)
{
	struct cq *cq = container_of(object, struct cq, object);

	disarm(cq);
	hfi1tid_cq_destroy(&cq->engine);
	return 0;
}

int cmd_destroy_cq(struct command *cmd)
{
	return object_destroy(cmd->context, OBJECT_CQ,
			      cmd->in.destroy_cq.cq_handle,
			      &cmd->out.destroy_cq);
}

void cq_idle_poll(u64 cookie)
{
	struct cq *cq = (struct cq *)(uintptr_t)cookie;
	int state;

	if (!is_running(cq->engine.dev))
		return;

	state = cancellation_hold();
	progress_poll(to_device(cq->engine.dev));
	cancellation_restore(state);
}

/* The program may now sleep, however busily it has been polling. */
void cq_arm(u64 cookie)
{
	struct cq *cq = (struct cq *)(uintptr_t)cookie;
	struct progress *progress = &to_device(cq->engine.dev)->progress;
	int state;

	if (!is_running(cq->engine.dev) || !cq->object.channel ||
	    xchg(&cq->armed, 1))
		return;

	atomic_inc_return(&progress->armed_cqs);
	state = cancellation_hold();
	progress_rouse(progress, THREAD_STANDING_BY);
	cancellation_restore(state);
}

void hfi1tid_host_cq_notify(struct hfi1tid_cq *engine)
{
	struct cq *cq = to_cq(engine);
	struct ib_uverbs_comp_event_desc event = { cq->object.user_handle };

	disarm(cq);
	if (cq->object.channel)
		channel_post(cq->object.channel, &event,
			     &cq->object.comp_events);
}

void hfi1tid_host_cq_event(struct hfi1tid_cq *engine, enum hfi1tid_event event)
{
	object_event(&to_cq(engine)->object, event);
}
