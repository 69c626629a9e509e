/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What the kernel's uverbs layer would do: descriptors, handles, commands and
 * events. One lock, the control lock, serializes all of it but the events; the
 * data path never takes it.
 */
#ifndef HFI1TID_EMBEDDED_UVERBS_H
#define HFI1TID_EMBEDDED_UVERBS_H

#include <rdma/ib_user_verbs.h>

#include "embedded/device.h"

/* files.c: the descriptors that we have given to the program. */
struct file {
	struct list_head list;
	int fd;
	void (*release)(struct file *file);
	int private_fd; /* ours, behind the program's; or -1 */
};

void control_lock(void);
void control_unlock(void);
int file_install(struct file *file, int fd, void (*release)(struct file *file));
struct file *file_find(int fd, void (*release)(struct file *file));
bool file_is_ours(int fd);
void file_close(int fd);

/* channel.c: completion and asynchronous events, each through a pipe. */
struct channel {
	struct file file;
	struct hfi1tid_lock lock;
	size_t event_size;
	unsigned int users;
};

int channel_create(size_t event_size, struct channel **channel);
struct channel *channel_find(int fd, size_t event_size);
void channel_put(struct channel *channel);
void channel_post(struct channel *channel, const void *event, u32 *posted);
u32 channel_withdraw(struct channel *channel, u64 user_handle, u32 posted);

/* context.c. A context's objects are destroyed in this order. */
enum object_type {
	OBJECT_QP,
	OBJECT_MR,
	OBJECT_CQ,
	OBJECT_PD,
	NUM_OBJECT_TYPES,
};

/* The first member of each kind of object. */
struct object {
	struct context *context;
	enum object_type type;
	u32 handle;
	unsigned int users; /* other objects */
	u64 user_handle;
	u32 async_events;
	struct channel *channel; /* a CQ's completion channel */
	u32 comp_events;
};

struct context {
	struct file file;
	struct device *dev; /* NULL until GET_CONTEXT */
	struct channel *async;
	struct object **objects; /* by handle */
	u32 num_handles;
	u32 lowest_free;
};

int context_open(void);
struct context *context_find(int fd);
void *object_create(struct context *context, enum object_type type,
		    size_t size);
void *object_find(struct context *context, enum object_type type, u32 handle);
void object_free(struct object *object);
void object_event(struct object *object, enum hfi1tid_event event);
int object_destroy(struct context *context, enum object_type type, u32 handle,
		   struct ib_uverbs_destroy_cq_resp *read);

struct pd {
	struct object object;
	struct hfi1tid_pd engine;
};

struct cq {
	struct object object;
	struct hfi1tid_cq engine;
	u32 armed;
};

/* A command's four buffers: private copies, zeroed beyond what was given. */
struct command {
	struct context *context;
	union {
		struct ib_uverbs_query_port query_port;
		struct ib_uverbs_dealloc_pd dealloc_pd;
		struct ib_uverbs_reg_mr reg_mr;
		struct ib_uverbs_dereg_mr dereg_mr;
		struct ib_uverbs_create_cq create_cq;
		struct ib_uverbs_destroy_cq destroy_cq;
		struct ib_uverbs_create_qp create_qp;
		struct ib_uverbs_modify_qp modify_qp;
		struct ib_uverbs_query_qp query_qp;
		struct ib_uverbs_destroy_qp destroy_qp;
	} in;
	union {
		struct hfi1tid_create_qp_cmd create_qp;
		struct hfi1tid_modify_qp_cmd modify_qp;
	} driver_in;
	union {
		struct ib_uverbs_get_context_resp get_context;
		struct ib_uverbs_ex_query_device_resp query_device;
		struct ib_uverbs_query_port_resp query_port;
		struct ib_uverbs_alloc_pd_resp alloc_pd;
		struct ib_uverbs_reg_mr_resp reg_mr;
		struct ib_uverbs_create_comp_channel_resp create_channel;
		struct ib_uverbs_create_cq_resp create_cq;
		struct ib_uverbs_destroy_cq_resp destroy_cq;
		struct ib_uverbs_create_qp_resp create_qp;
		struct ib_uverbs_query_qp_resp query_qp;
		struct ib_uverbs_destroy_qp_resp destroy_qp;
	} out;
	union {
		struct hfi1tid_context_resp get_context;
		struct hfi1tid_create_cq_resp create_cq;
		struct hfi1tid_create_qp_resp create_qp;
	} driver_out;
};

/* ioctl.c */
int uverbs_ioctl(int fd, void *arg);

/* context.c */
int cmd_get_context(struct command *cmd);

/* query.c */
int cmd_query_device(struct command *cmd);
int cmd_query_port(struct command *cmd);

/* memory.c */
int cmd_alloc_pd(struct command *cmd);
int cmd_dealloc_pd(struct command *cmd);
int cmd_reg_mr(struct command *cmd);
int cmd_dereg_mr(struct command *cmd);
void pd_destroy(struct object *object);
void mr_destroy(struct object *object);

/* cq.c */
int cmd_create_channel(struct command *cmd);
int cmd_create_cq(struct command *cmd);
int cmd_destroy_cq(struct command *cmd);
void cq_destroy(struct object *object);
void cq_idle_poll(u64 cookie);
void cq_arm(u64 cookie);

/* qp.c */
int cmd_create_qp(struct command *cmd);
int cmd_modify_qp(struct command *cmd);
int cmd_query_qp(struct command *cmd);
int cmd_destroy_qp(struct command *cmd);
void qp_destroy(struct object *object);
void qp_doorbell(u64 cookie);

/* False of what a forked child has inherited. */
static inline bool is_running(struct hfi1tid_dev *engine)
{
	return to_device(engine) == READ_ONCE(running_device);
}

#endif
