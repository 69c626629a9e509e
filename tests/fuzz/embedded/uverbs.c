// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The uverbs ioctl. Its caller shares the device's address space, so pointers
 * are always good, but each buffer is a block of just its stated length.
 */
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <stdlib.h>

#include "embedded.h"
#include "kernel-abi/hfi1tid-ioctl.h"

#define MAX_ARGUMENTS 6
#define IOVA_PAGE 0x7000000ULL
#define UNMAPPED_PAGE 4096U
#define CMD(name) IB_USER_VERBS_CMD_##name
#define EX_CMD(name) \
	(IB_USER_VERBS_EX_CMD_##name | IB_USER_VERBS_CMD_FLAG_EXTENDED)

/* An input that is given by value has no @data. */
struct argument {
	u16 id;
	u16 len;
	u32 value;
	void *data;
	bool is_output;
};

#define NUMBER(id, value)              \
	{                              \
		id, sizeof(u32), value \
	}
#define INPUT(id, from)                           \
	{                                         \
		id, sizeof(from), .data = &(from) \
	}
#define OUTPUT(id, to)                              \
	{                                           \
		id, sizeof(to), .data = &(to), true \
	}

static int last_channel;

static struct context *context_of(struct hfi1tid_qp *qp)
{
	return container_of(qp, struct qp, base.engine)->object.context;
}

/* 0 draws the newest, or else the last that there is. */
static void *draw_in(struct context *context, enum object_type type)
{
	u32 handle = context ? context->num_handles : 0;
	u32 skip = draw(4);
	void *found = NULL;

	while (handle--) {
		if (!object_find(context, type, handle))
			continue;
		found = context->objects[handle];
		if (!skip--)
			break;
	}
	return found;
}

static u32 draw_handle(enum object_type type)
{
	struct object *object =
		draw_in(context_find(current->context_fd), type);

	return object ? object->handle : 0;
}

struct hfi1tid_qp *draw_qp(void)
{
	struct qp *qp = draw_in(context_find(current->context_fd), OBJECT_QP);

	return qp ? &qp->base.engine : NULL;
}

struct hfi1tid_mr *draw_mr(struct hfi1tid_qp *qp)
{
	struct mr *mr = draw_in(context_of(qp),
				draw_from(OBJECT_MR, OBJECT_MR, OBJECT_MW));

	return mr ? mr->engine : NULL;
}

const u8 *gid_of(struct hfi1tid_qp *qp)
{
	return loopback_gid(true);
}

/* The QP that it leads to, or else one of the other process, or itself. */
struct hfi1tid_qp *peer_of(struct hfi1tid_qp *qp)
{
	struct hfi1tid_qp *peer = NULL;
	u32 i;

	for (i = 0; i < NUM_PROCESSES; i++) {
		enter(!current_index());
		if (running_device && hfi1tid_qp_exists(&running_device->engine,
							qp->path.dest_qp))
			peer = hfi1tid_table_slot(&running_device->engine.qps,
						  qp->path.dest_qp)
				       ->object;
		else if (!i)
			peer = draw_qp();
	}
	return peer ?: qp;
}

static void *lend(const struct argument *arg, struct ib_uverbs_attr *attr)
{
	void *block = heap_zalloc(attr->len);

	memcpy(block, arg->data ?: &arg->value,
	       min_t(size_t, attr->len, arg->len));
	if (arg->is_output || attr->len > sizeof(attr->data))
		attr->data = (size_t)block;
	else
		memcpy(&attr->data, block, attr->len);
	return block;
}

static int call(u16 object, u16 method, const struct argument *args, u32 count)
{
	size_t size = sizeof(struct ib_uverbs_ioctl_hdr) +
		      count * sizeof(struct ib_uverbs_attr);
	struct ib_uverbs_ioctl_hdr *hdr = heap_zalloc(size);
	u32 spoilt = draw(8 * MAX_ARGUMENTS) - 1, i;
	void *blocks[MAX_ARGUMENTS];
	int err;

	*hdr = (struct ib_uverbs_ioctl_hdr){ size, object, method, count,
					     .driver_id = HFI1TID_DRIVER_ID };
	for (i = 0; i < count; i++) {
		hdr->attrs[i].attr_id =
			spoilt == MAX_ARGUMENTS + i ? 0xffff : args[i].id;
		hdr->attrs[i].len = spoilt == i ? draw(256) : args[i].len;
		blocks[i] = lend(&args[i], &hdr->attrs[i]);
	}
	if (spoilt == 2 * MAX_ARGUMENTS)
		garble(&hdr->length, sizeof(hdr->length));
	err = uverbs_ioctl(current->context_fd, hdr);
	expect(err <= 0);
	for (i = 0; i < count; i++) {
		if (args[i].is_output)
			memcpy(args[i].data, blocks[i],
			       min_t(size_t, hdr->attrs[i].len, args[i].len));
		free(blocks[i]);
	}
	free(hdr);
	return err;
}

static int invoke(u32 number, struct command *cmd)
{
	const struct argument args[] = {
		NUMBER(UVERBS_ATTR_WRITE_CMD, number),
		INPUT(UVERBS_ATTR_CORE_IN, cmd->in),
		OUTPUT(UVERBS_ATTR_CORE_OUT, cmd->out),
		INPUT(UVERBS_ATTR_UHW_IN, cmd->driver_in),
		OUTPUT(UVERBS_ATTR_UHW_OUT, cmd->driver_out),
	};

	return call(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE, args,
		    ARRAY_SIZE(args));
}

static void fill_create_qp(struct command *cmd, u8 type,
			   struct hfi1tid_qp_cap cap)
{
	cmd->in.create_qp = (struct ib_uverbs_create_qp){
		.user_handle = random_u64(),
		.qp_type = type,
		.max_send_wr = cap.max_send_wr,
		.max_recv_wr = cap.max_recv_wr,
		.max_send_sge = cap.max_send_sge,
		.max_recv_sge = cap.max_recv_sge,
		.max_inline_data = cap.max_inline_data,
	};
	cmd->in.create_qp.is_srq = draw(2);
	cmd->in.create_qp.pd_handle = draw_handle(OBJECT_PD);
	cmd->in.create_qp.send_cq_handle = draw_handle(OBJECT_CQ);
	cmd->in.create_qp.recv_cq_handle = cmd->in.create_qp.send_cq_handle;
	cmd->in.create_qp.srq_handle = draw_handle(OBJECT_SRQ);
}

#define COPY_ATTR(field, bit, least, greatest) to->field = attr.field;

static void fill_modify_qp(struct command *cmd, struct hfi1tid_qp *qp,
			   struct hfi1tid_qp *peer, u32 state,
			   struct hfi1tid_qp_attr attr)
{
	struct ib_uverbs_modify_qp *to = &cmd->in.modify_qp;

	to->qp_handle = container_of(qp, struct qp, base.engine)->object.handle;
	to->attr_mask = aim_attr(&attr, qp, peer, state);
	HFI1TID_QP_ATTRS(COPY_ATTR)
	memcpy(to->dest.dgid, attr.route.dgid, GID_LEN);
	to->dest.is_global = true;
	to->dest.port_num = 1;
}

/* Where each command that names an object has its handle. */
#define NAMES(command, member, field, type)                               \
	{                                                                 \
		CMD(command), offsetof(struct ib_uverbs_##member, field), \
			OBJECT_##type                                     \
	}
#define NAMES_NONE(number)                       \
	{                                        \
		number, .type = NUM_OBJECT_TYPES \
	}

static const struct form {
	u32 number;
	u32 handle_at;
	enum object_type type;
} forms[] = {
	NAMES_NONE(CMD(GET_CONTEXT)),
	NAMES_NONE(CMD(QUERY_DEVICE)),
	NAMES_NONE(EX_CMD(QUERY_DEVICE)),
	NAMES_NONE(CMD(QUERY_PORT)),
	NAMES_NONE(CMD(ALLOC_PD)),
	NAMES(DEALLOC_PD, dealloc_pd, pd_handle, PD),
	NAMES(REG_MR, reg_mr, pd_handle, PD),
	NAMES(REREG_MR, rereg_mr, mr_handle, MR),
	NAMES(DEREG_MR, dereg_mr, mr_handle, MR),
	NAMES(ALLOC_MW, alloc_mw, pd_handle, PD),
	NAMES(DEALLOC_MW, dealloc_mw, mw_handle, MW),
	NAMES_NONE(CMD(CREATE_COMP_CHANNEL)),
	NAMES_NONE(CMD(CREATE_CQ)),
	NAMES_NONE(EX_CMD(CREATE_CQ)),
	NAMES(RESIZE_CQ, resize_cq, cq_handle, CQ),
	NAMES(DESTROY_CQ, destroy_cq, cq_handle, CQ),
	NAMES_NONE(CMD(CREATE_QP)),
	NAMES_NONE(CMD(MODIFY_QP)),
	NAMES(QUERY_QP, query_qp, qp_handle, QP),
	NAMES(DESTROY_QP, destroy_qp, qp_handle, QP),
	NAMES(CREATE_SRQ, create_srq, pd_handle, PD),
	NAMES(MODIFY_SRQ, modify_srq, srq_handle, SRQ),
	NAMES(QUERY_SRQ, query_srq, srq_handle, SRQ),
	NAMES(DESTROY_SRQ, destroy_srq, srq_handle, SRQ),
	NAMES(CREATE_AH, create_ah, pd_handle, PD),
	NAMES(DESTROY_AH, destroy_ah, ah_handle, AH),
	NAMES(ATTACH_MCAST, attach_mcast, qp_handle, QP),
	NAMES(DETACH_MCAST, detach_mcast, qp_handle, QP),
	NAMES_NONE(CMD(POST_SEND)),
};

static u8 draw_qp_type(void)
{
	return draw_from(HFI1TID_QPT_RC, HFI1TID_QPT_UD, HFI1TID_QPT_UC);
}

/* Until confine(), a region's start is an offset into the memory. */
#define FILL_REGION(in)                                                       \
	do {                                                                  \
		(in).start =                                                  \
			draw_from(0, FAULTING_PAGE - 8 * KIB, FAULTING_PAGE); \
		(in).length = REGION_SIZE;                                    \
		(in).hca_va = IOVA_PAGE;                                      \
		(in).access_flags =                                           \
			(HFI1TID_ACCESS_RIGHTS | HFI1TID_ACCESS_MW_BIND) ^    \
			draw(32);                                             \
	} while (0)

static void confine(__u64 *start, __u64 *length)
{
	bool inside = *start < MEMORY_SIZE;

	if (*length <= HFI1TID_MAX_MR_SIZE)
		*length = min(*length, inside ? MEMORY_SIZE - *start : 1);
	*start = inside ? (size_t)memory + *start : UNMAPPED_PAGE;
}

static void fill(u32 number, struct command *cmd)
{
	struct hfi1tid_qp *qp, *peer;
	u32 choice;

	switch (number) {
	case CMD(QUERY_PORT):
		cmd->in.query_port.port_num = 1;
		break;
	case CMD(REG_MR):
		FILL_REGION(cmd->in.reg_mr);
		break;
	case CMD(REREG_MR):
		cmd->in.rereg_mr.flags = draw(8);
		cmd->in.rereg_mr.pd_handle = draw_handle(OBJECT_PD);
		FILL_REGION(cmd->in.rereg_mr);
		break;
	case CMD(ALLOC_MW):
		cmd->in.alloc_mw.mw_type = HFI1TID_MR_WINDOW_2 - draw(2);
		break;
	case CMD(CREATE_CQ):
		cmd->in.create_cq.user_handle = random_u64();
		cmd->in.create_cq.cqe = draw_from(64, 1);
		cmd->in.create_cq.comp_channel = last_channel;
		break;
	case EX_CMD(CREATE_CQ):
		cmd->in.ex_create_cq.cqe = 2;
		cmd->in.ex_create_cq.comp_channel = -1;
		break;
	case CMD(RESIZE_CQ):
		cmd->in.resize_cq.cqe = draw(130);
		break;
	case CMD(CREATE_QP):
		choice = draw_qp_type();
		fill_create_qp(cmd, choice, draw_cap());
		break;
	case CMD(MODIFY_QP):
		qp = draw_qp();
		if (!qp)
			break;
		choice = draw(HFI1TID_QPS_ERR + 1);
		cmd->driver_in.modify_qp.flags = draw(3);
		peer = peer_of(qp);
		fill_modify_qp(cmd, qp, peer, choice, draw_attr());
		break;
	case CMD(CREATE_SRQ):
		cmd->in.create_srq.max_wr = 16;
		cmd->in.create_srq.max_sge = 2;
		break;
	case CMD(MODIFY_SRQ):
		cmd->in.modify_srq.attr_mask = IBV_SRQ_LIMIT;
		cmd->in.modify_srq.srq_limit = draw(20);
		break;
	case CMD(CREATE_AH):
		cmd->in.create_ah.attr.is_global = true;
		cmd->in.create_ah.attr.port_num = 1;
		memcpy(cmd->in.create_ah.attr.grh.dgid, loopback_gid(true),
		       GID_LEN);
		break;
	case CMD(ATTACH_MCAST):
	case CMD(DETACH_MCAST):
		memcpy(cmd->in.attach_mcast.gid, group_gid, GID_LEN);
	}
}

static void issue(u32 number)
{
	const struct form *form = forms;
	struct command cmd;
	u32 handle;

	while (form->number != number)
		form++;
	memset(&cmd, 0, sizeof(cmd));
	handle = draw_handle(form->type);
	memcpy((u8 *)&cmd.in + form->handle_at, &handle, sizeof(handle));
	fill(number, &cmd);
	garble(&cmd.in, number == CMD(MODIFY_QP) ? sizeof(cmd.in) :
						   sizeof(cmd.in.create_qp));
	if (number == CMD(REG_MR))
		confine(&cmd.in.reg_mr.start, &cmd.in.reg_mr.length);
	if (number == CMD(REREG_MR))
		confine(&cmd.in.rereg_mr.start, &cmd.in.rereg_mr.length);
	if (!invoke(number, &cmd) && number == CMD(CREATE_COMP_CHANNEL))
		last_channel = (int)cmd.out.create_channel.fd;
}

void uverbs_command(void)
{
	issue(forms[draw(ARRAY_SIZE(forms))].number);
}

void open_context(void)
{
	static const u32 steps[] = {
		CMD(GET_CONTEXT),
		CMD(ALLOC_PD),
		CMD(REG_MR),
		CMD(ALLOC_MW),
		CMD(CREATE_COMP_CHANNEL),
		CMD(CREATE_CQ),
		CMD(CREATE_SRQ),
	};
	u32 i;

	current->context_fd = max(context_open(), -1);
	hold_input(true);
	for (i = 0; i < ARRAY_SIZE(steps); i++)
		issue(steps[i]);
	hold_input(false);
}

void connect_pair(void)
{
	u8 type = draw_qp_type();
	u32 owner[] = { current_index() ^ !draw(2), current_index() };
	struct hfi1tid_qp_attr attr = draw_attr();
	struct hfi1tid_qp_cap cap = draw_cap();
	struct hfi1tid_qp *qps[2];
	struct command cmd;
	u32 state, i;

	hold_input(true);
	for (i = 0; i < 2; i++) {
		enter(owner[i]);
		memset(&cmd, 0, sizeof(cmd));
		fill_create_qp(&cmd, type, cap);
		qps[i] =
			invoke(CMD(CREATE_QP), &cmd) ?
				NULL :
				(void *)(size_t)cmd.driver_out.create_qp.cookie;
	}
	for (i = 0; i < 2 && qps[0] && qps[1]; i++) {
		enter(owner[i]);
		for (state = HFI1TID_QPS_INIT; state <= HFI1TID_QPS_RTS;
		     state++) {
			memset(&cmd, 0, sizeof(cmd));
			fill_modify_qp(&cmd, qps[i], qps[!i], state, attr);
			invoke(CMD(MODIFY_QP), &cmd);
		}
		post_recvs(qps[i]);
	}
	hold_input(false);
	serve(2);
}

static void call_dv(void)
{
	static u8 info[sizeof(struct hfi1tid_congestion_log)];
	u16 method = HFI1TID_DRIVER_NS + draw(8);
	u32 mr = draw_handle(OBJECT_MR), qp = draw_handle(OBJECT_QP),
	    entries = 0;
	u64 range[] = { IOVA_PAGE, draw_length() };
	struct argument args[] = {
		NUMBER(HFI1TID_ATTR_MR, mr),
		NUMBER(HFI1TID_ATTR_QP, qp),
		INPUT(HFI1TID_ATTR_ADDR, range[0]),
		INPUT(HFI1TID_ATTR_LENGTH, range[1]),
		OUTPUT(HFI1TID_ATTR_ENTRIES, entries),
		OUTPUT(HFI1TID_ATTR_INFO, info),
	};

	if (method == HFI1TID_METHOD_SET_THRESHOLD)
		args[3].id = HFI1TID_ATTR_THRESHOLD;
	garble(range, sizeof(range));
	call(HFI1TID_OBJECT_TID, method, args, ARRAY_SIZE(args));
}

static void query_gids(bool all)
{
	static struct ib_uverbs_gid_entry entries[2];
	u64 given[] = { all ? sizeof(*entries) : 1, 0, 0 }, count = 0;
	const struct argument one[] = {
		INPUT(UVERBS_ATTR_QUERY_GID_ENTRY_PORT, given[0]),
		INPUT(UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS, given[1]),
		INPUT(UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX, given[2]),
		OUTPUT(UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY, entries[0]),
	}, table[] = {
		INPUT(UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE, given[0]),
		INPUT(UVERBS_ATTR_QUERY_GID_TABLE_FLAGS, given[1]),
		OUTPUT(UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES, entries),
		OUTPUT(UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES, count),
	};

	garble(given, sizeof(given));
	call(UVERBS_OBJECT_DEVICE,
	     all ? UVERBS_METHOD_QUERY_GID_TABLE :
		   UVERBS_METHOD_QUERY_GID_ENTRY,
	     all ? table : one, ARRAY_SIZE(one));
}

void uverbs_method(void)
{
	u32 kind = draw(4);
	u16 object;

	if (!kind) {
		call_dv();
	} else if (kind < 3) {
		query_gids(kind == 1);
	} else {
		object = draw(4);
		call(object, draw(16), NULL, 0);
	}
}
