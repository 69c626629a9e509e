// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The program's side of the rings. */
#include "program.h"

/* Keys that differ in their low byte name one slot, and so never two MRs. */
static u32 key_for(const struct endpoint *end, enum mr_use use, bool bad)
{
	return end->key[use] ^ bad;
}

static void *next_wqe(struct hfi1tid_queue *queue)
{
	u32 slot = queue->ctrl->producer & (queue->layout.depth - 1);

	return queue->wqes + slot * queue->layout.stride;
}

static void publish(struct endpoint *end, struct hfi1tid_queue *queue)
{
	queue->ctrl->producer++;
	if (queue->ctrl->doorbell)
		host_qp_doorbell(end->qp);
}

static u32 fill_sges(const struct endpoint *end, struct hfi1tid_sge *sge,
		     const struct buffer *buffer, bool bad_key)
{
	u32 i;

	for (i = 0; i < buffer->count; i++)
		sge[i] = (struct hfi1tid_sge){
			.addr = end->iova + buffer->piece[i].offset,
			.length = buffer->piece[i].length,
			.key = key_for(end, MR_LOCAL, bad_key),
		};
	return buffer->count;
}

static void excuse_bad_key(struct endpoint *end, enum bad_key bad_key)
{
	if (bad_key == BAD_LKEY) {
		model_excuse(&end->model, HFI1TID_LOC_PROT_ERR);
	} else if (bad_key == BAD_RKEY) {
		model_excuse(&end->model, HFI1TID_REM_ACCESS_ERR);
		model_excuse(&end->model, HFI1TID_LOC_ACCESS_ERR);
	}
}

static void post_send(struct endpoint *end, const struct op *op)
{
	struct hfi1tid_send_wqe *wqe = next_wqe(&end->qp->engine.sq);

	note("qp %06x posts %u: opcode %u flags %x length %u at %u, %u SGEs",
	     end->model.qpn, op->index, op->opcode, op->flags, op->length,
	     op->remote_offset, op->local.count);
	*wqe = (struct hfi1tid_send_wqe){
		.wr_id = op->index,
		.opcode = op->opcode,
		.flags = op->flags,
		.count = op->length,
		.imm = op->imm,
		.rkey = key_for(end->peer, MR_WINDOW, op->bad_key == BAD_RKEY),
		.remote_addr = end->peer->iova + op->remote_offset,
		.compare = op->compare,
		.swap_add = op->swap_add,
	};
	if (op->flags & HFI1TID_WQE_INLINE)
		model_gather(&end->model, &op->local, (u8 *)wqe->sge);
	else
		wqe->count = fill_sges(end, wqe->sge, &op->local,
				       op->bad_key == BAD_LKEY);

	excuse_bad_key(end, op->bad_key);
	publish(end, &end->qp->engine.sq);
}

static void post_recv(struct endpoint *end, const struct op *op)
{
	struct hfi1tid_recv_wqe *wqe = next_wqe(&end->qp->engine.rq);

	note("qp %06x posts receive %u", end->model.qpn, op->index);
	wqe->wr_id = op->index;
	wqe->count = fill_sges(end, wqe->sge, &op->recv, false);
	end->recvs_open++;
	publish(end, &end->qp->engine.rq);
}

/* If it is too early, has the poster come back. */
static bool is_due(struct endpoint *end, u64 time)
{
	if (time > now())
		event_set_by(&end->poster, time);
	return time <= now();
}

void post_due_work(struct event *poster)
{
	struct endpoint *end = container_of(poster, struct endpoint, poster);
	const struct model *model = &end->model;
	u32 depth = end->options.queue_depth;
	const u32 *posted;

	if (!end->qp)
		return;

	for (; end->next_recv < model->peer->num_ops; end->next_recv++) {
		const struct op *op = model->peer->ops[end->next_recv];

		if (!takes_recv(op->opcode))
			continue;
		if (end->recvs_open == depth ||
		    !is_due(end, op->recv_post_time))
			break;
		post_recv(end, op);
	}

	posted = &end->qp->engine.sq.ctrl->producer;
	while (*posted < model->num_ops &&
	       *posted - model->sends_done < depth &&
	       is_due(end, model->ops[*posted]->post_time))
		post_send(end, model->ops[*posted]);
}

void poll_cq(struct endpoint *end)
{
	struct hfi1tid_cq_ring *ring = end->cq.ring;
	u32 depth = end->cq.depth;

	for (;; ring->consumer++) {
		const struct hfi1tid_cqe *cqe =
			&ring->cqe[ring->consumer & (depth - 1)];

		if (cqe->owner != hfi1tid_cqe_owner(ring->consumer, depth))
			return;

		note("qp %06x completes %llu: opcode %#x syndrome %#x",
		     cqe->qp_num, cqe->wr_id, cqe->opcode, cqe->syndrome);
		expect(cqe->user_qp == (size_t)end);
		model_check_cqe(&end->model, cqe);
		if (cqe->opcode >= HFI1TID_OP_RECV)
			end->recvs_open--;
		end->last_completion_time = now();
		event_set_by(&end->poster, now());
	}
}

void program_cq_notify(struct hfi1tid_cq *cq)
{
	cq->ring->arm = HFI1TID_ARM_ANY;
	poll_cq(container_of(cq, struct endpoint, cq));
}

void hfi1tid_host_cq_event(struct hfi1tid_cq *cq, enum hfi1tid_event event)
{
	fail("a CQ with room for every WQE overran");
}

void hfi1tid_host_srq_event(struct hfi1tid_srq *srq, enum hfi1tid_event event)
{
	fail("an SRQ has an event, and there is none");
}
