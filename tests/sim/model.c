// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model.h"

/* A part of a request's data that has not been written yet. */
struct owed_write {
	struct list_head list;
	struct op *op;
	enum role role;
	u32 start;
	u32 end;
	const u8 *data;
	bool ends_message;
};

#define require_of(model, op, condition, format, ...)                   \
	require(condition, "qp %06x request %u: " format, (model)->qpn, \
		(op)->index, ##__VA_ARGS__)

void model_init(struct model *model, u32 size)
{
	model->memory = arena_reserve(size);
	model->shadow = arena_reserve(size);
	model->size = size;
	model->ops = arena_reserve(MAX_OPS * sizeof(struct op *));
	INIT_LIST_HEAD(&model->owed_writes);
}

u32 model_alloc(struct model *model, u32 len)
{
	const u8 *noise = random_noise(len);
	u32 offset = model->used;

	require(len <= model->size - offset, "the test needs more memory_size");
	memcpy(model->memory + offset, noise, len);
	memcpy(model->shadow + offset, noise, len);
	model->used += len;
	return offset;
}

void model_gather(const struct model *model, const struct buffer *buffer,
		  u8 *data)
{
	u32 i;

	for (i = 0; i < buffer->count; data += buffer->piece[i++].length)
		memcpy(data, model->shadow + buffer->piece[i].offset,
		       buffer->piece[i].length);
}

static const u8 *snapshot(const struct model *model,
			  const struct buffer *buffer, u32 length)
{
	u8 *data = arena_zalloc(length);

	model_gather(model, buffer, data);
	return data;
}

static void owe(struct model *model, struct op *op, enum role role,
		const struct buffer *buffer, const u8 *data)
{
	struct model *dest = role == RESPONDER ? model->peer : model;
	u32 i, len, left = op->length;

	op->owed[role] = left;
	for (i = 0; left; i++, data += len, left -= len) {
		struct owed_write *write;

		len = min(buffer->piece[i].length, left);
		if (!len)
			continue;

		write = arena_zalloc(sizeof(*write));
		*write = (struct owed_write){
			.op = op,
			.role = role,
			.start = buffer->piece[i].offset,
			.end = buffer->piece[i].offset + len,
			.data = data,
			.ends_message = len == left,
		};
		list_add_tail(&write->list, &dest->owed_writes);
		memcpy(dest->shadow + write->start, data, len);
	}
}

static void apply_atomic(struct model *model, struct op *op,
			 const struct buffer *word, u64 old)
{
	u64 *value = arena_zalloc(sizeof(*value));

	*value = op->swap_add;
	if (op->opcode == HFI1TID_OP_FETCH_ADD)
		*value += old;
	else if (old != op->compare)
		return;
	owe(model, op, RESPONDER, word, (u8 *)value);
}

static void carry_out(struct model *model, struct op *op)
{
	struct buffer remote = { 1, { { op->remote_offset, op->length } } };
	const u8 *data;

	if (is_write(op->opcode) || is_send(op->opcode)) {
		owe(model, op, RESPONDER,
		    is_send(op->opcode) ? &op->recv : &remote,
		    snapshot(model, &op->local, op->length));
		return;
	}

	data = snapshot(model->peer, &remote, op->length);
	owe(model, op, REQUESTER, &op->local, data);
	if (is_atomic(op->opcode))
		apply_atomic(model, op, &remote, *(const u64 *)data);
}

/* Verbs lets a READ see what later requests write, unless they are fenced. */
static bool races_with_read(const struct model *model, const struct op *op)
{
	u32 i = op->index;

	if (!is_write(op->opcode) && !is_atomic(op->opcode))
		return false;

	while (i--) {
		const struct op *earlier = model->ops[i];

		if (earlier->opcode == HFI1TID_OP_READ &&
		    earlier->remote_offset < op->remote_offset + op->length &&
		    op->remote_offset <
			    earlier->remote_offset + earlier->length)
			return true;
		if (earlier->flags & HFI1TID_WQE_FENCE)
			break;
	}
	return false;
}

void model_plan(struct model *model, struct op *op)
{
	expect(model->num_ops < MAX_OPS);
	op->index = model->num_ops++;
	model->ops[op->index] = op;
	if (races_with_read(model, op))
		op->flags |= HFI1TID_WQE_FENCE;

	op->doomed = op->bad_key ||
		     (op->index && model->ops[op->index - 1]->doomed);
	if (!op->doomed)
		carry_out(model, op);
}

void model_excuse(struct model *model, enum hfi1tid_syndrome syndrome)
{
	model->excuses |= BIT(syndrome) | BIT(HFI1TID_RETRY_EXC_ERR) |
			  BIT(HFI1TID_WR_FLUSH_ERR);
	model->peer->excuses = model->excuses;
}

/* The requests of @model before @end have put all their data at @role's end. */
static void require_landed(const struct model *model, u32 end, enum role role,
			   const struct op *op, const char *what)
{
	u32 i;

	for (i = model->sq.failed ? 0 : model->sends_done; i < end; i++)
		require_of(model, op, !model->ops[i]->owed[role],
			   "%s precedes %u bytes of request %u", what,
			   model->ops[i]->owed[role], i);
}

/* Of two writes to one byte, the older must land first. */
static struct owed_write *oldest_owed(struct model *model, u32 start, u32 end)
{
	struct list_head *node = model->owed_writes.next;

	for (; node != &model->owed_writes; node = node->next) {
		struct owed_write *write =
			container_of(node, struct owed_write, list);

		if (write->start < end && start < write->end)
			return write;
	}
	fail("qp %06x: bytes %u to %u are written unasked, or twice",
	     model->qpn, start, end);
}

static void strike_out(struct owed_write *write, u32 start, u32 end)
{
	if (write->start < start) {
		struct owed_write *before = arena_zalloc(sizeof(*before));

		*before = *write;
		before->end = start;
		before->ends_message = false;
		list_add_tail(&before->list, &write->list);
	}

	write->op->owed[write->role] -= end - start;
	write->data += end - write->start;
	write->start = end;
	if (end == write->end)
		list_del(&write->list);
}

void model_check_write(struct model *model, u32 offset, const u8 *data, u32 len)
{
	struct owed_write *write = oldest_owed(model, offset, offset + len);
	struct model *requester = write->role == RESPONDER ? model->peer :
							     model;
	struct op *op = write->op;

	require(!model->stopped, "qp %06x writes after it stopped", model->qpn);
	require_of(requester, op,
		   write->start <= offset && offset + len <= write->end &&
			   !memcmp(write->data + (offset - write->start), data,
				   len),
		   "bytes %u to %u get other data", offset, offset + len);
	strike_out(write, offset, offset + len);

	if (!is_write(op->opcode))
		require_landed(requester, op->index, RESPONDER, op, "its data");
	if (write->ends_message && write->start == write->end)
		require_landed(requester, op->index + 1, write->role, op,
			       "its last byte");
}

static void check_error(struct model *model, const struct hfi1tid_cqe *cqe,
			struct queue_state *queue)
{
	require(model->excuses & BIT(cqe->syndrome),
		"qp %06x: nothing explains syndrome %#x, cause %u", model->qpn,
		cqe->syndrome, cqe->vendor_code);
	if (cqe->syndrome != HFI1TID_WR_FLUSH_ERR) {
		require(!queue->blamed,
			"qp %06x: a second WQE has syndrome %#x", model->qpn,
			cqe->syndrome);
		queue->blamed = true;
	}
	queue->failed = true;
	model->stopped = true;
}

/* @op, and whatever it follows, was a success. */
static void check_sent(struct model *model, const struct op *op)
{
	require_of(model, op, !op->doomed && !model->sq.failed,
		   "succeeds though it cannot");
	require_landed(model, op->index + 1, RESPONDER, op, "its completion");
	require_landed(model, op->index + 1, REQUESTER, op, "its completion");
}

static void check_send_cqe(struct model *model, const struct hfi1tid_cqe *cqe)
{
	const struct op *op;

	expect(cqe->wr_id >= model->sends_done && cqe->wr_id < model->num_ops);
	while ((op = model->ops[model->sends_done])->index < cqe->wr_id) {
		require_of(model, op, !(op->flags & HFI1TID_WQE_SIGNALED),
			   "its completion is passed over");
		check_sent(model, op);
		model->sends_done++;
	}

	expect(cqe->wqe_index == op->index);
	if (cqe->syndrome) {
		check_error(model, cqe, &model->sq);
	} else {
		check_sent(model, op);
		expect(op->flags & HFI1TID_WQE_SIGNALED);
		expect(cqe->opcode == op->opcode);
		expect(cqe->byte_len == op->length);
	}
	model->sends_done++;
}

/* The peer's request that the oldest open receive is for, or NULL. */
static const struct op *next_received(struct model *model)
{
	for (; model->recvs_done < model->peer->num_ops; model->recvs_done++)
		if (takes_recv(model->peer->ops[model->recvs_done]->opcode))
			return model->peer->ops[model->recvs_done];
	return NULL;
}

static void check_recv_cqe(struct model *model, const struct hfi1tid_cqe *cqe)
{
	static const u8 recv_opcodes[] = {
		[HFI1TID_OP_WRITE_IMM] = HFI1TID_OP_RECV_WRITE_IMM,
		[HFI1TID_OP_SEND] = HFI1TID_OP_RECV,
		[HFI1TID_OP_SEND_IMM] = HFI1TID_OP_RECV_IMM,
	};
	const struct op *op = next_received(model);

	expect(op && cqe->wr_id == op->index);
	model->recvs_done++;
	if (cqe->syndrome) {
		check_error(model, cqe, &model->rq);
		return;
	}

	expect(!op->doomed && !model->rq.failed);
	expect(cqe->opcode == recv_opcodes[op->opcode]);
	expect(cqe->byte_len == op->length);
	expect(cqe->src_qp == model->peer->qpn);
	expect(op->opcode == HFI1TID_OP_SEND || cqe->imm == op->imm);
	require_landed(model->peer, op->index + 1, RESPONDER, op,
		       "its receive");
}

void model_check_cqe(struct model *model, const struct hfi1tid_cqe *cqe)
{
	expect(cqe->qp_num == model->qpn);
	if (cqe->opcode >= HFI1TID_OP_RECV)
		check_recv_cqe(model, cqe);
	else
		check_send_cqe(model, cqe);
}

void model_check_failure(struct model *model)
{
	require(model->excuses, "qp %06x fails for no reason", model->qpn);
	model->stopped = true;
}

static void check_queues_drained(struct model *model)
{
	const struct op *op;

	for (; model->sends_done < model->num_ops; model->sends_done++) {
		op = model->ops[model->sends_done];
		require_of(model, op, !(op->flags & HFI1TID_WQE_SIGNALED),
			   "never completes");
		check_sent(model, op);
	}

	/* A healthy QP goes on waiting for what a failed peer never sent. */
	op = next_received(model);
	if (op && (model->stopped || !model->peer->stopped))
		fail("qp %06x: receive %u never completes", model->qpn,
		     op->index);
}

void model_check_end(struct model *model, bool destroyed)
{
	if (!destroyed)
		check_queues_drained(model);

	/* What failed requests left unwritten is all that may differ. */
	while (!list_empty(&model->owed_writes)) {
		struct owed_write *write = list_first_entry(
			&model->owed_writes, struct owed_write, list);

		memcpy(model->shadow + write->start,
		       model->memory + write->start, write->end - write->start);
		list_del(&write->list);
	}
	require(!memcmp(model->memory, model->shadow, model->used),
		"qp %06x: memory differs from the model", model->qpn);
}
