// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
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

int cmd_create_cq(struct command *cmd)
{
	const struct ib_uverbs_create_cq *in = &cmd->in.create_cq;
	struct channel *channel = channel_find(in->comp_channel, EVENT_SIZE);
	struct cq *cq;
	int err;

	if (in->comp_vector)
		return -EINVAL;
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

	cq->object.user_handle = in->user_handle;
	cq->object.channel = channel;
	if (channel)
		channel->users++;

	cmd->out.create_cq.cq_handle = cq->object.handle;
	cmd->out.create_cq.cqe = cq->engine.depth;
	cmd->driver_out.create_cq = (struct hfi1tid_create_cq_resp){
		.ring = { (uintptr_t)cq->engine.ring, cq->engine.ring_size },
		.cookie = (uintptr_t)cq,
	};
	return 0;
}

static void disarm(struct cq *cq)
{
	if (xchg(&cq->armed, 0))
		atomic_dec_return(
			&to_device(cq->engine.dev)->progress.armed_cqs);
}

void cq_destroy(struct object *object)
{
	struct cq *cq = container_of(object, struct cq, object);

	disarm(cq);
	hfi1tid_cq_destroy(&cq->engine);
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

	if (is_running(cq->engine.dev))
		progress_poll(to_device(cq->engine.dev));
}

/* The program may now sleep, however busily it has been polling. */
void cq_arm(u64 cookie)
{
	struct cq *cq = (struct cq *)(uintptr_t)cookie;
	struct progress *progress = &to_device(cq->engine.dev)->progress;

	if (!is_running(cq->engine.dev) || !cq->object.channel ||
	    xchg(&cq->armed, 1))
		return;

	atomic_inc_return(&progress->armed_cqs);
	progress_rouse(progress, THREAD_STANDING_BY);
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
