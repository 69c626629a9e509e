// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <infiniband/verbs.h>

#include "uverbs.h"

int cmd_create_srq(struct command *cmd)
{
	const struct ib_uverbs_create_srq *in = &cmd->in.create_srq;
	struct pd *pd = object_find(cmd->context, OBJECT_PD, in->pd_handle);
	struct srq *srq;
	int err;

	if (!pd)
		return -EINVAL;
	srq = object_create(cmd->context, OBJECT_SRQ, sizeof(*srq));
	if (!srq)
		return -ENOMEM;

	err = hfi1tid_srq_create(&srq->engine, &pd->engine, in->max_wr,
				 in->max_sge);
	if (err) {
		object_free(&srq->object);
		return err;
	}

	srq->object.user_handle = in->user_handle;
	srq->pd = pd;
	pd->object.users++;

	cmd->out.create_srq.srq_handle = srq->object.handle;
	cmd->out.create_srq.max_wr = srq->engine.max_wr;
	cmd->out.create_srq.max_sge = srq->engine.max_sge;
	cmd->driver_out.create_srq = (struct hfi1tid_create_srq_resp){
		.ring = { (uintptr_t)srq->engine.queue.ctrl,
			  srq->engine.ring_size },
		.layout = srq->engine.queue.layout,
	};
	return 0;
}

int cmd_modify_srq(struct command *cmd)
{
	const struct ib_uverbs_modify_srq *in = &cmd->in.modify_srq;
	struct srq *srq = object_find(cmd->context, OBJECT_SRQ, in->srq_handle);

	if (!srq)
		return -EINVAL;
	if (in->attr_mask != IBV_SRQ_LIMIT)
		return -EOPNOTSUPP;
	return hfi1tid_srq_arm(&srq->engine, in->srq_limit);
}

int cmd_query_srq(struct command *cmd)
{
	struct srq *srq = object_find(cmd->context, OBJECT_SRQ,
				      cmd->in.query_srq.srq_handle);

	if (!srq)
		return -EINVAL;

	cmd->out.query_srq.max_wr = srq->engine.max_wr;
	cmd->out.query_srq.max_sge = srq->engine.max_sge;
	cmd->out.query_srq.srq_limit = READ_ONCE(srq->engine.limit);
	return 0;
}

int srq_destroy(struct object *object)
{
	struct srq *srq = container_of(object, struct srq, object);

	hfi1tid_srq_destroy(&srq->engine);
	srq->pd->object.users--;
	return 0;
}

int cmd_destroy_srq(struct command *cmd)
{
	struct ib_uverbs_destroy_cq_resp read = {};
	int err = object_destroy(cmd->context, OBJECT_SRQ,
				 cmd->in.destroy_srq.srq_handle, &read);

	cmd->out.destroy_srq.events_reported = read.async_events_reported;
	return err;
}

void hfi1tid_host_srq_event(struct hfi1tid_srq *engine,
			    enum hfi1tid_event event)
{
	object_event(&container_of(engine, struct srq, engine)->object, event);
}
