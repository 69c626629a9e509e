// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Contexts, and the handles of their objects. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "uverbs.h"

#define FIRST_HANDLES 64

/* Those that GET_CONTEXT has started, and any that a forked child inherited. */
static struct list_head started = { &started, &started };

/* Only an object in use can refuse, and none does as its context closes. */
static int (*const destructors[NUM_OBJECT_TYPES])(struct object *object) = {
	[OBJECT_QP] = qp_destroy, [OBJECT_SRQ] = srq_destroy,
	[OBJECT_MW] = mr_destroy, [OBJECT_MR] = mr_destroy,
	[OBJECT_AH] = ah_destroy, [OBJECT_CQ] = cq_destroy,
	[OBJECT_PD] = pd_destroy,
};

static void release(struct file *file)
{
	struct context *context = container_of(file, struct context, file);
	enum object_type type;
	u32 handle;

	context->closing = true;
	for (type = 0; type < NUM_OBJECT_TYPES; type++)
		for (handle = 0; handle < context->num_handles; handle++)
			object_destroy(context, type, handle, NULL);
	if (context->dev) {
		hfi1tid_lock(&context->dev->progress.receive_lock);
		list_del(&context->started);
		hfi1tid_unlock(&context->dev->progress.receive_lock);
		channel_put(context->async);
		device_put(context->dev);
	}
	free(context->objects);
	free(context);
}

/* The device starts only with GET_CONTEXT. */
int context_open(void)
{
	struct context *context = calloc(1, sizeof(*context));
	int fd, err;

	if (!context)
		return -ENOMEM;

	context->file.private_fd = -1;
	fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (fd < 0) {
		free(context);
		return -errno;
	}

	control_lock();
	err = file_install(&context->file, fd, release);
	control_unlock();
	if (!err)
		return fd;

	close(fd);
	free(context);
	return err;
}

struct context *context_find(int fd)
{
	struct file *file = file_find(fd, release);

	return file ? container_of(file, struct context, file) : NULL;
}

int cmd_get_context(struct command *cmd)
{
	struct context *context = cmd->context;
	struct device *dev;
	int err;

	if (context->dev)
		return -EINVAL;

	err = device_get(&dev);
	if (err)
		return err;
	err = channel_create(sizeof(struct ib_uverbs_async_event_desc),
			     &context->async);
	if (err) {
		device_put(dev);
		return err;
	}

	context->dev = dev;
	context->async->users++;
	hfi1tid_lock(&dev->progress.receive_lock);
	list_add(&context->started, &started);
	hfi1tid_unlock(&dev->progress.receive_lock);

	cmd->out.get_context.async_fd = context->async->file.fd;
	cmd->out.get_context.num_comp_vectors = 1;
	cmd->driver_out.get_context = (struct hfi1tid_context_resp){
		.doorbell_fn = (uintptr_t)qp_doorbell,
		.idle_poll_fn = (uintptr_t)cq_idle_poll,
		.arm_fn = (uintptr_t)cq_arm,
	};
	return 0;
}

void contexts_port_event(struct device *dev, int event)
{
	struct ib_uverbs_async_event_desc desc = {
		.element = 1, /* the port */
		.event_type = event,
	};
	struct context *context;
	u32 posted = 0;

	list_for_each_entry(context, &started, started)
		if (context->dev == dev)
			channel_post(context->async, &desc, &posted);
}

static bool add_handles(struct context *context)
{
	u32 count = context->num_handles * 2 ?: FIRST_HANDLES;
	struct object **objects =
		reallocarray(context->objects, count, sizeof(struct object *));

	if (!objects)
		return false;

	context->objects = objects;
	while (context->num_handles < count)
		objects[context->num_handles++] = NULL;
	return true;
}

void *object_create(struct context *context, enum object_type type, size_t size)
{
	u32 handle = context->lowest_free;
	struct object *object;

	while (handle < context->num_handles && context->objects[handle])
		handle++;
	if (handle == context->num_handles && !add_handles(context))
		return NULL;

	object = calloc(1, size);
	if (!object)
		return NULL;

	*object = (struct object){ context, type, handle };
	context->objects[handle] = object;
	context->lowest_free = handle + 1;
	return object;
}

void *object_find(struct context *context, enum object_type type, u32 handle)
{
	struct object *object =
		handle < context->num_handles ? context->objects[handle] : NULL;

	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): freeing clears the slot */
	return object && object->type == type ? object : NULL;
}

void object_free(struct object *object)
{
	struct context *context = object->context;

	context->objects[object->handle] = NULL;
	context->lowest_free = min(context->lowest_free, object->handle);
	free(object);
}

/* *@read, if asked for, says how many of its events the program has read. */
int object_destroy(struct context *context, enum object_type type, u32 handle,
		   struct ib_uverbs_destroy_cq_resp *read)
{
	struct object *object = object_find(context, type, handle);
	struct ib_uverbs_destroy_cq_resp events = {};
	int err;

	if (!object)
		return -EINVAL;
	err = object->users ? -EBUSY : destructors[type](object);
	if (err)
		return err;

	events.async_events_reported = channel_withdraw(
		context->async, object->user_handle, object->async_events);
	if (object->channel) {
		events.comp_events_reported =
			channel_withdraw(object->channel, object->user_handle,
					 object->comp_events);
		channel_put(object->channel);
	}
	object_free(object);

	if (read)
		*read = events;
	return 0;
}

void object_event(struct object *object, enum hfi1tid_event event)
{
	struct ib_uverbs_async_event_desc desc = {
		.element = object->user_handle,
		.event_type = event,
	};

	channel_post(object->context->async, &desc, &object->async_events);
}
