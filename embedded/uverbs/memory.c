// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Protection domains, memory regions and windows. */
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "uverbs.h"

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

int pd_destroy(struct object *object)
{
	hfi1tid_pd_destroy(&container_of(object, struct pd, object)->engine);
	return 0;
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

static struct pd *pd_of(const struct hfi1tid_mr *engine)
{
	return container_of(engine->pd, struct pd, engine);
}

/* A region that *@region already points to hands on its key. */
static int create_region(struct pd *pd, u64 start, u64 length, u64 iova,
			 u32 access, struct hfi1tid_mr **region)
{
	struct hfi1tid_mr *engine = calloc(1, sizeof(*engine));
	int err;

	if (!engine)
		return -ENOMEM;

	err = hfi1tid_mr_init(engine, &pd->engine, start, length, iova, access);
	if (!err && !is_mapped(start, length))
		err = -EFAULT;
	if (!err)
		err = *region ? hfi1tid_mr_replace(*region, engine) :
				hfi1tid_mr_publish(engine);
	if (err) {
		free(engine);
		return err;
	}

	pd->object.users++;
	*region = engine;
	return 0;
}

static int create_window(struct pd *pd, enum hfi1tid_mr_kind kind,
			 struct hfi1tid_mr **window)
{
	struct hfi1tid_mr *engine = calloc(1, sizeof(*engine));
	int err;

	err = engine ? hfi1tid_mr_create_empty(engine, &pd->engine, kind) :
		       -ENOMEM;
	if (err) {
		free(engine);
		return err;
	}

	pd->object.users++;
	*window = engine;
	return 0;
}

static int destroy(struct hfi1tid_mr *engine)
{
	int err = hfi1tid_mr_destroy(engine);

	if (err)
		return err;

	pd_of(engine)->object.users--;
	free(engine);
	return 0;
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

	err = create_region(pd, in->start, in->length, in->hca_va,
			    in->access_flags, &mr->engine);
	if (err) {
		object_free(&mr->object);
		return err;
	}

	cmd->out.reg_mr.mr_handle = mr->object.handle;
	cmd->out.reg_mr.lkey = mr->engine->key;
	cmd->out.reg_mr.rkey = mr->engine->key;
	return 0;
}

/* The new region exists before the old one goes, so a failure loses nothing. */
int cmd_rereg_mr(struct command *cmd)
{
	struct ib_uverbs_rereg_mr *in = &cmd->in.rereg_mr;
	struct mr *mr = object_find(cmd->context, OBJECT_MR, in->mr_handle);
	struct hfi1tid_mr *old;
	struct pd *pd;
	int err;

	if (!mr || !in->flags)
		return -EINVAL;

	if (!(in->flags & IBV_REREG_MR_CHANGE_TRANSLATION)) {
		in->start = mr->engine->start;
		in->length = mr->engine->length;
		in->hca_va = mr->engine->iova;
	}
	if (!(in->flags & IBV_REREG_MR_CHANGE_ACCESS))
		in->access_flags = mr->engine->access;
	pd = in->flags & IBV_REREG_MR_CHANGE_PD ?
		     object_find(cmd->context, OBJECT_PD, in->pd_handle) :
		     pd_of(mr->engine);
	if (!pd)
		return -EINVAL;

	old = mr->engine;
	err = create_region(pd, in->start, in->length, in->hca_va,
			    in->access_flags, &mr->engine);
	if (err)
		return err;

	cmd->out.rereg_mr.lkey = mr->engine->key;
	cmd->out.rereg_mr.rkey = mr->engine->key;
	return destroy(old);
}

int mr_destroy(struct object *object)
{
	return destroy(container_of(object, struct mr, object)->engine);
}

int cmd_dereg_mr(struct command *cmd)
{
	return object_destroy(cmd->context, OBJECT_MR,
			      cmd->in.dereg_mr.mr_handle, NULL);
}

int cmd_alloc_mw(struct command *cmd)
{
	const struct ib_uverbs_alloc_mw *in = &cmd->in.alloc_mw;
	struct pd *pd = object_find(cmd->context, OBJECT_PD, in->pd_handle);
	struct mr *mw;
	int err;

	if (!pd || (in->mw_type != HFI1TID_MR_WINDOW_1 &&
		    in->mw_type != HFI1TID_MR_WINDOW_2))
		return -EINVAL;
	mw = object_create(cmd->context, OBJECT_MW, sizeof(*mw));
	if (!mw)
		return -ENOMEM;

	err = create_window(pd, in->mw_type, &mw->engine);
	if (err) {
		object_free(&mw->object);
		return err;
	}

	cmd->out.alloc_mw.mw_handle = mw->object.handle;
	cmd->out.alloc_mw.rkey = mw->engine->key;
	return 0;
}

int cmd_dealloc_mw(struct command *cmd)
{
	return object_destroy(cmd->context, OBJECT_MW,
			      cmd->in.dealloc_mw.mw_handle, NULL);
}
