/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What the kernel's uverbs layer would do: descriptors, handles, commands and
 * events. One lock, the control lock, serializes all of it but the events; the
 * data path never takes it.
 */
#ifndef HFI1TID_EMBEDDED_UVERBS_H
#define HFI1TID_EMBEDDED_UVERBS_H

#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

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
void files_close_range(unsigned int first, unsigned int last);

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
	OBJECT_SRQ,
	OBJECT_MW,
	OBJECT_MR,
	OBJECT_AH,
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
	struct list_head started; /* under the receive lock */
	struct object **objects; /* by handle */
	u32 num_handles;
	u32 lowest_free;
	u32 num_ahs;
	bool closing;
};

int context_open(void);
struct context *context_find(int fd);
/* Called under the receive lock, for an enum ibv_event_type. */
void contexts_port_event(struct device *dev, int event);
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

struct srq {
	struct object object;
	struct hfi1tid_srq engine;
	struct pd *pd;
};

/* A region or a window. */
struct mr {
	struct object object;
	struct hfi1tid_mr *engine; /* replaced by re-registration */
};

struct qp {
	struct object object;
	struct device_qp base;
	struct pd *pd;
	struct cq *send_cq;
	struct cq *recv_cq;
	struct srq *srq;
	struct list_head groups;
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
		struct ib_uverbs_rereg_mr rereg_mr;
		struct ib_uverbs_alloc_mw alloc_mw;
		struct ib_uverbs_dealloc_mw dealloc_mw;
		struct ib_uverbs_ex_create_cq ex_create_cq;
		struct ib_uverbs_resize_cq resize_cq;
		struct ib_uverbs_create_srq create_srq;
		struct ib_uverbs_modify_srq modify_srq;
		struct ib_uverbs_query_srq query_srq;
		struct ib_uverbs_destroy_srq destroy_srq;
		struct ib_uverbs_create_ah create_ah;
		struct ib_uverbs_destroy_ah destroy_ah;
		struct ib_uverbs_attach_mcast attach_mcast;
		struct ib_uverbs_detach_mcast detach_mcast;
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
		struct ib_uverbs_rereg_mr_resp rereg_mr;
		struct ib_uverbs_alloc_mw_resp alloc_mw;
		struct ib_uverbs_ex_create_cq_resp ex_create_cq;
		struct ib_uverbs_resize_cq_resp resize_cq;
		struct ib_uverbs_create_srq_resp create_srq;
		struct ib_uverbs_query_srq_resp query_srq;
		struct ib_uverbs_destroy_srq_resp destroy_srq;
		struct ib_uverbs_create_ah_resp create_ah;
	} out;
	union {
		struct hfi1tid_context_resp get_context;
		struct hfi1tid_create_cq_resp create_cq;
		struct hfi1tid_create_qp_resp create_qp;
		struct hfi1tid_resize_cq_resp resize_cq;
		struct hfi1tid_create_srq_resp create_srq;
	} driver_out;
};

/* ioctl.c */
int uverbs_ioctl(int fd, void *arg);

/* attr.c: the attributes of an ioctl. */
struct ib_uverbs_attr *attr_find(struct ib_uverbs_ioctl_hdr *hdr, u16 id);
void attr_read(struct ib_uverbs_ioctl_hdr *hdr, u16 id, void *to, size_t size);
u64 attr_number(struct ib_uverbs_ioctl_hdr *hdr, u16 id);
void attr_write(struct ib_uverbs_ioctl_hdr *hdr, u16 id, const void *from,
		size_t size);

/* dv.c */
int dv_method(struct context *context, struct ib_uverbs_ioctl_hdr *hdr);

/* context.c */
int cmd_get_context(struct command *cmd);

/* query.c */
int cmd_query_device(struct command *cmd);
int cmd_query_port(struct command *cmd);
int query_gid(struct port *port, struct ib_uverbs_ioctl_hdr *hdr);
int query_gid_table(struct port *port, struct ib_uverbs_ioctl_hdr *hdr);

/* memory.c */
int cmd_alloc_pd(struct command *cmd);
int cmd_dealloc_pd(struct command *cmd);
int cmd_reg_mr(struct command *cmd);
int cmd_rereg_mr(struct command *cmd);
int cmd_dereg_mr(struct command *cmd);
int cmd_alloc_mw(struct command *cmd);
int cmd_dealloc_mw(struct command *cmd);
int pd_destroy(struct object *object);
int mr_destroy(struct object *object);

/* cq.c */
int cmd_create_channel(struct command *cmd);
int cmd_create_cq(struct command *cmd);
int cmd_ex_create_cq(struct command *cmd);
int cmd_resize_cq(struct command *cmd);
int cmd_destroy_cq(struct command *cmd);
int cq_destroy(struct object *object);
void cq_idle_poll(u64 cookie);
void cq_arm(u64 cookie);

/* qp.c */
int cmd_create_qp(struct command *cmd);
int cmd_modify_qp(struct command *cmd);
int cmd_query_qp(struct command *cmd);
int cmd_destroy_qp(struct command *cmd);
int qp_destroy(struct object *object);
void qp_doorbell(u64 cookie);

/* srq.c */
int cmd_create_srq(struct command *cmd);
int cmd_modify_srq(struct command *cmd);
int cmd_query_srq(struct command *cmd);
int cmd_destroy_srq(struct command *cmd);
int srq_destroy(struct object *object);

/* ud.c */
int cmd_create_ah(struct command *cmd);
int cmd_destroy_ah(struct command *cmd);
int cmd_attach_mcast(struct command *cmd);
int cmd_detach_mcast(struct command *cmd);
int ah_destroy(struct object *object);
void qp_leave_groups(struct qp *qp);

/* False of what a forked child has inherited. */
static inline bool is_running(struct hfi1tid_dev *engine)
{
	return to_device(engine) == READ_ONCE(running_device);
}

#endif
