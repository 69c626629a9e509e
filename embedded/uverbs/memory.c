// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Protection domains and memory regions. */
#include <sys/mman.h>
#include <unistd.h>

#include "uverbs.h"

struct mr {
	struct object object;
	struct hfi1tid_mr engine;
	struct pd *pd;
};

int cmd_alloc_pd(struct command *cmd)
{
	struct pd *pd = object_create(cmd->context, OBJECT_PD, sizeof(*pd));
	int err;

	if (!pd)
		return -ENOMEM;

	cmd->out.alloc_pd.pd_handle = pd->object.handle;
	err = hfi1tid_pd_create(&pd->engine, &cmd->context->dev->engine);
	if (err)
		object_free(&pd->object);
	return err;
}

void pd_destroy(struct object *object)
{
	hfi1tid_pd_destroy(&container_of(object, struct pd, object)->engine);
}

int cmd_dealloc_pd(struct command *cmd)
{
	return object_destroy(cmd->context, OBJECT_PD,
			      cmd->in.dealloc_pd.pd_handle, NULL);
}

/* MS_ASYNC does nothing but fail where there is a hole. */
static bool is_mapped(u64 start, u64 length)
{
	u64 into_page = start % getpagesize();

	return !length || !msync((void *)(uintptr_t)(start - into_page),
				 length + into_page, MS_ASYNC);
}

int cmd_reg_mr(struct command *cmd)
{
	const struct ib_uverbs_reg_mr *in = &cmd->in.reg_mr;
	struct pd *pd = object_find(cmd->context, OBJECT_PD, in->pd_handle);
	struct mr *mr;
	int err;

	if (!pd)
		return -EINVAL;
	mr = object_create(cmd->context, OBJECT_MR, sizeof(*mr));
	if (!mr)
		return -ENOMEM;

	err = hfi1tid_mr_init(&mr->engine, &pd->engine, in->start, in->length,
			      in->hca_va, in->access_flags);
	if (!err)
		err = is_mapped(in->start, in->length) ?
			      hfi1tid_mr_publish(&mr->engine) :
			      -EFAULT;
	if (err) {
		object_free(&mr->object);
		return err;
	}

	mr->pd = pd;
	pd->object.users++;
	cmd->out.reg_mr.mr_handle = mr->object.handle;
	cmd->out.reg_mr.lkey = mr->engine.key;
	cmd->out.reg_mr.rkey = mr->engine.key;
	return 0;
}

void mr_destroy(struct object *object)
{
	struct mr *mr = container_of(object, struct mr, object);

	hfi1tid_mr_destroy(&mr->engine);
	mr->pd->object.users--;
}

int cmd_dereg_mr(struct command *cmd)
{
	return object_destroy(cmd->context, OBJECT_MR,
			      cmd->in.dereg_mr.mr_handle, NULL);
}
