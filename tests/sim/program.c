// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>

#include "program.h"

#define MAX_ENDPOINTS (4 * MAX_DEVICES)
#define MAX_GUARD 16
#define MAX_RECV_SLACK 64
#define MAX_RETRIES 7
#define PAGE_MASK 0xfffULL

/* In the order of their memory's addresses, since the arena only grows. */
static struct endpoint *endpoints[MAX_ENDPOINTS];
static u32 num_endpoints;

static struct connection_options with_defaults(struct connection_options given)
{
	given.mtu = given.mtu ?: HFI1TID_MTU_4096;
	given.timeout = given.timeout ?: HFI1TID_MIN_TIMEOUT;
	given.rnr_retries = given.rnr_retries ?: MAX_RETRIES + 1;
	given.min_rnr_timer = given.min_rnr_timer ?: 1;
	given.max_rd_atomic = given.max_rd_atomic ?: HFI1TID_MAX_RD_ATOMIC;
	given.queue_depth = given.queue_depth ?: 32;
	given.window_size = given.window_size ?: MIB;
	given.memory_size = given.memory_size ?: 16 * MIB;
	return given;
}

static void register_mr(struct endpoint *end, enum mr_use use, u32 length,
			u32 access)
{
	struct hfi1tid_mr *mr = heap_zalloc(sizeof(*mr));

	expect(!hfi1tid_mr_init(mr, &end->pd, (size_t)end->model.memory, length,
				end->iova, access));
	expect(!hfi1tid_mr_publish(mr));
	end->mr[use] = mr;
	end->key[use] = mr->key;
}

static void create_queues(struct endpoint *end)
{
	u32 depth = end->options.queue_depth;
	struct hfi1tid_qp_init init = {
		.type = HFI1TID_QPT_RC,
		.pd = &end->pd,
		.send_cq = &end->cq,
		.recv_cq = &end->cq,
		.cap = { depth, depth, HFI1TID_MAX_SGE, HFI1TID_MAX_SGE,
			 MAX_INLINE },
		.user_qp = (size_t)end,
	};

	expect(!hfi1tid_cq_create(&end->cq, &end->device->engine, 2 * depth));
	end->cq.ring->arm = HFI1TID_ARM_ANY;
	end->qp = host_qp_create(&init, end);
	expect(end->qp);
	end->model.qpn = end->qp->engine.qpn;
}

static struct endpoint *
create_endpoint(struct device *device, const struct connection_options *options)
{
	struct endpoint *end = arena_zalloc(sizeof(*end));

	expect(num_endpoints < MAX_ENDPOINTS);
	endpoints[num_endpoints++] = end;
	end->device = device;
	end->options = with_defaults(*options);
	end->poster.fire = post_due_work;
	end->iova = random_u64() >> 1 & ~PAGE_MASK;
	model_init(&end->model, end->options.memory_size);
	model_alloc(&end->model, end->options.window_size);

	expect(!hfi1tid_pd_create(&end->pd, &device->engine));
	register_mr(end, MR_WINDOW, end->options.window_size,
		    HFI1TID_ACCESS_RIGHTS);
	register_mr(end, MR_LOCAL, end->options.memory_size,
		    HFI1TID_ACCESS_LOCAL_WRITE);
	create_queues(end);
	return end;
}

static void modify(struct endpoint *end, struct hfi1tid_qp_attr *attr,
		   enum hfi1tid_qp_state state, u32 mask)
{
	struct hfi1tid_qp *qp = &end->qp->engine;

	attr->qp_state = state;
	require(!hfi1tid_qp_modify(qp, attr, mask | HFI1TID_QP_STATE, 0), "%s",
		qp->rings->refusal);
}

static void bring_up(struct endpoint *end, struct endpoint *peer, u32 sq_psn,
		     u32 rq_psn)
{
	const struct connection_options *options = &end->options;
	struct hfi1tid_qp_attr attr = {
		.qp_access_flags = HFI1TID_ACCESS_RIGHTS,
		.port_num = 1,
		.path_mtu = options->mtu,
		.timeout = options->timeout,
		.retry_cnt = MAX_RETRIES,
		.rnr_retry = options->rnr_retries - 1,
		.min_rnr_timer = options->min_rnr_timer,
		.max_rd_atomic = options->max_rd_atomic,
		.max_dest_rd_atomic = options->max_rd_atomic,
		.sq_psn = sq_psn,
		.rq_psn = rq_psn,
		.dest_qp_num = peer->model.qpn,
	};

	note("qp %06x on device %u: peer %06x mtu %u psn %06x", end->model.qpn,
	     end->device->index, peer->model.qpn,
	     hfi1tid_mtu_bytes(options->mtu), sq_psn);
	end->peer = peer;
	end->model.peer = &peer->model;
	memcpy(attr.route.dgid, peer->device->address, sizeof(attr.route.dgid));
	modify(end, &attr, HFI1TID_QPS_INIT,
	       HFI1TID_QP_PKEY_INDEX | HFI1TID_QP_PORT |
		       HFI1TID_QP_ACCESS_FLAGS);
	modify(end, &attr, HFI1TID_QPS_RTR,
	       HFI1TID_QP_AV | HFI1TID_QP_PATH_MTU | HFI1TID_QP_DEST_QPN |
		       HFI1TID_QP_RQ_PSN | HFI1TID_QP_MAX_DEST_RD_ATOMIC |
		       HFI1TID_QP_MIN_RNR_TIMER);
	modify(end, &attr, HFI1TID_QPS_RTS,
	       HFI1TID_QP_TIMEOUT | HFI1TID_QP_RETRY_CNT |
		       HFI1TID_QP_RNR_RETRY | HFI1TID_QP_SQ_PSN |
		       HFI1TID_QP_MAX_QP_RD_ATOMIC);
}

static u32 first_psn(const struct connection_options *options)
{
	return options->psns_near_wrap ?
		       HFI1TID_PSN_MASK - random_scale(0, 200) :
		       random_range(0, HFI1TID_PSN_MASK);
}

struct endpoint *connect_devices(struct device *from, struct device *to,
				 const struct connection_options *options)
{
	struct endpoint *near = create_endpoint(from, options);
	struct endpoint *far = create_endpoint(to, options);
	u32 outward_psn = first_psn(options);
	u32 inward_psn = first_psn(options);

	bring_up(near, far, outward_psn, inward_psn);
	bring_up(far, near, inward_psn, outward_psn);
	return near;
}

/* Cuts @length at random, so pieces may be empty and have any alignment. */
static void alloc_buffer(struct model *model, struct buffer *buffer, u32 length,
			 u32 count)
{
	u32 i;

	buffer->count = count ?: 1;
	for (i = 0; i < buffer->count; i++) {
		u32 len = i + 1 < count ? random_scale(0, length) : length;
		u32 guard = random_range(1, MAX_GUARD);

		buffer->piece[i].offset =
			model_alloc(model, guard + len + guard) + guard;
		buffer->piece[i].length = len;
		length -= len;
	}
}

static void choose_operands(struct endpoint *end, struct op *op)
{
	op->length = sizeof(u64);
	op->swap_add = random_u64();
	memcpy(&op->compare, end->peer->model.shadow + op->remote_offset,
	       sizeof(op->compare));
	op->compare ^= one_in(3);
}

void submit(struct endpoint *end, const struct work *work)
{
	struct op *op = arena_zalloc(sizeof(*op));

	op->opcode = work->opcode;
	op->flags = work->flags;
	op->bad_key = work->bad_key;
	op->length = work->length;
	op->remote_offset = work->offset;
	op->imm = random_u64();
	op->post_time = now() + work->delay_ns;
	op->recv_post_time = now() + work->recv_delay_ns;
	if (is_atomic(op->opcode))
		choose_operands(end, op);

	/* Only a completion makes room in a full queue. */
	if (!work->unsignaled ||
	    (end->model.num_ops + 1) % end->options.queue_depth == 0)
		op->flags |= HFI1TID_WQE_SIGNALED;

	alloc_buffer(&end->model, &op->local, op->length, work->sges);
	if (is_send(op->opcode))
		alloc_buffer(&end->peer->model, &op->recv,
			     op->length + random_scale(0, MAX_RECV_SLACK),
			     work->recv_sges);
	else
		expect(op->remote_offset + op->length <=
		       end->options.window_size);

	model_plan(&end->model, op);
	event_set_by(&end->peer->poster, now());
	event_set_by(&end->poster, now());
}

static void remove_mr(struct endpoint *end, enum mr_use use)
{
	if (end->mr[use])
		hfi1tid_mr_destroy(end->mr[use]);
	free(end->mr[use]);
	end->mr[use] = NULL;
}

static void remove_qp(struct endpoint *end)
{
	if (end->qp)
		host_qp_destroy(end->qp);
	end->qp = NULL;
}

void deregister(struct endpoint *end, enum mr_use use)
{
	bool window = use == MR_WINDOW;

	note("qp %06x loses its %s MR", end->model.qpn,
	     window ? "window" : "local");
	model_excuse(&end->model,
		     window ? HFI1TID_LOC_ACCESS_ERR : HFI1TID_LOC_PROT_ERR);
	model_excuse(&end->model,
		     window ? HFI1TID_REM_ACCESS_ERR : HFI1TID_REM_OP_ERR);
	remove_mr(end, use);
}

void force_error(struct endpoint *end)
{
	note("qp %06x is forced into error", end->model.qpn);
	model_excuse(&end->model, HFI1TID_WR_FLUSH_ERR);
	end->model.stopped = true;
	modify(end, &(struct hfi1tid_qp_attr){}, HFI1TID_QPS_ERR, 0);
}

void destroy_qp(struct endpoint *end)
{
	note("qp %06x is destroyed", end->model.qpn);
	model_excuse(&end->model, HFI1TID_RETRY_EXC_ERR);
	end->model.stopped = true;
	remove_qp(end);
}

void program_qp_event(struct endpoint *end, enum hfi1tid_event event)
{
	note("qp %06x has event %u", end->model.qpn, event);
	if (event != HFI1TID_EVENT_COMM_EST)
		model_check_failure(&end->model);
}

static int compare_address(const void *address, const void *element)
{
	const struct model *model =
		&(*(struct endpoint *const *)element)->model;

	if ((size_t)address < (size_t)model->memory)
		return -1;
	return (size_t)address >= (size_t)model->memory + model->size;
}

void program_sees_write(const void *dest, const void *data, u32 len)
{
	struct endpoint **found = bsearch(dest, endpoints, num_endpoints,
					  sizeof(struct endpoint *),
					  compare_address);
	struct model *model;

	if (!found)
		return;

	/* A completion that is already there came before this write. */
	poll_cq(*found);
	poll_cq((*found)->peer);
	model = &(*found)->model;
	model_check_write(model, (const u8 *)dest - model->memory, data, len);
}

static void check_endpoint(struct endpoint *end)
{
	struct hfi1tid_qp_attr attr;

	if (end->qp) {
		hfi1tid_qp_query(&end->qp->engine, &attr);
		expect(attr.qp_state == (end->model.stopped ? HFI1TID_QPS_ERR :
							      HFI1TID_QPS_RTS));
	}
	model_check_end(&end->model, !end->qp);
}

void programs_finish(void)
{
	while (num_endpoints) {
		struct endpoint *end = endpoints[--num_endpoints];

		check_endpoint(end);
		remove_qp(end);
		remove_mr(end, MR_WINDOW);
		remove_mr(end, MR_LOCAL);
		hfi1tid_cq_destroy(&end->cq);
		hfi1tid_pd_destroy(&end->pd);
	}
}
