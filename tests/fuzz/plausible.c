// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/cq.h"
#include "plausible.h"

#define FIRST_PSN (HFI1TID_PSN_MASK - 20)
#define QKEY 0x11
#define ATTR(name) HFI1TID_QP_##name
#define OP(name) HFI1TID_OP_##name

const u8 group_gid[16] = { [10] = 0xff, 0xff, 239, 0, 0, 1 };

u32 draw_length(void)
{
	return draw_from(8, 0, 1, 73, 256, 257, 1024, 4096, 4097, 9000, 20000,
			 40000, 65536, HFI1TID_MAX_MSG_SIZE);
}

struct hfi1tid_qp_cap draw_cap(void)
{
	struct hfi1tid_qp_cap cap;

	cap.max_send_wr = cap.max_recv_wr = draw_from(16, 32, 2, 0);
	cap.max_send_sge = cap.max_recv_sge = draw_from(HFI1TID_MAX_SGE, 1, 0);
	cap.max_inline_data = draw_from(0, HFI1TID_MAX_INLINE);
	return cap;
}

struct hfi1tid_qp_attr draw_attr(void)
{
	struct hfi1tid_qp_attr attr = {
		.en_sqd_async_notify = true,
		.port_num = 1,
		.qkey = QKEY,
		.sq_psn = FIRST_PSN,
		.rq_psn = FIRST_PSN,
		.min_rnr_timer = 1,
	};

	attr.path_mtu = HFI1TID_MTU_4096 - draw(HFI1TID_MTU_4096);
	attr.timeout = draw_from(14, 12, 0, 21);
	attr.retry_cnt = attr.rnr_retry = draw_from(7, 1, 0);
	attr.max_rd_atomic = draw_from(HFI1TID_MAX_RD_ATOMIC, 2, 1, 0);
	attr.max_dest_rd_atomic = attr.max_rd_atomic;
	attr.qp_access_flags = HFI1TID_ACCESS_RIGHTS ^ draw_from(0, 0, 2, 4, 8);
	return attr;
}

u32 aim_attr(struct hfi1tid_qp_attr *attr, struct hfi1tid_qp *qp,
	     struct hfi1tid_qp *peer, enum hfi1tid_qp_state state)
{
	bool connects = qp->transport != HFI1TID_UD;
	bool reliable = hfi1tid_qp_reliable(qp);
	u32 mask = ATTR(STATE);

	attr->qp_state = state;
	attr->dest_qp_num = peer->qpn;
	memcpy(attr->route.dgid, gid_of(peer), sizeof(attr->route.dgid));
	if (state == HFI1TID_QPS_INIT)
		mask |= ATTR(PKEY_INDEX) |
			(connects ? ATTR(ACCESS_FLAGS) : ATTR(QKEY)) |
			(qp->init.type == HFI1TID_QPT_GSI ? 0 : ATTR(PORT));
	if (state == HFI1TID_QPS_RTR && connects)
		mask |= ATTR(AV) | ATTR(PATH_MTU) | ATTR(DEST_QPN) |
			ATTR(RQ_PSN);
	if (state == HFI1TID_QPS_RTR && reliable)
		mask |= ATTR(MAX_DEST_RD_ATOMIC) | ATTR(MIN_RNR_TIMER);
	if (state == HFI1TID_QPS_RTS && qp->attr.qp_state == HFI1TID_QPS_RTR)
		mask |= ATTR(SQ_PSN);
	if (mask & ATTR(SQ_PSN) && reliable)
		mask |= ATTR(TIMEOUT) | ATTR(RETRY_CNT) | ATTR(RNR_RETRY) |
			ATTR(MAX_QP_RD_ATOMIC);
	if (state == HFI1TID_QPS_SQD && qp->attr.qp_state == HFI1TID_QPS_RTS)
		mask |= ATTR(EN_SQD_ASYNC_NOTIFY);
	return mask;
}

static struct hfi1tid_sge draw_range(struct hfi1tid_qp *qp, u32 length)
{
	const struct hfi1tid_mr *mr = draw_mr(qp);

	if (!mr)
		return (struct hfi1tid_sge){ .length = length };
	return (struct hfi1tid_sge){ mr->iova + draw_from(0, 0, 8, 1, 4096,
							  mr->length - length),
				     length, mr->key };
}

/* Cuts @range into at most @room SGEs, and returns how many. */
static u32 scatter(struct hfi1tid_sge *sge, struct hfi1tid_sge range, u32 room)
{
	u32 count = min(draw_from(1, 1, 2, HFI1TID_MAX_SGE), room);
	u32 i;

	for (i = 0; i < count; i++) {
		sge[i] = range;
		sge[i].length /= count - i;
		range.addr += sge[i].length;
		range.length -= sge[i].length;
	}
	return count;
}

static void *slot_at(struct hfi1tid_queue *queue, u32 index)
{
	return queue->wqes +
	       (index & (queue->layout.depth - 1)) * queue->layout.stride;
}

/* Posts the WQE in the next slot @count times. */
static void publish(struct hfi1tid_queue *queue, u32 count)
{
	void *first = slot_at(queue, queue->ctrl->producer);

	garble(first, min(queue->layout.stride, 256U));
	while (count--)
		memmove(slot_at(queue, queue->ctrl->producer++), first,
			queue->layout.stride);
}

static void fill_key_change(struct hfi1tid_send_wqe *wqe, struct hfi1tid_qp *qp,
			    struct hfi1tid_sge range)
{
	wqe->rkey = draw_range(qp, 0).key;
	wqe->region_key = wqe->opcode == OP(LOCAL_INV) ? wqe->rkey : range.key;
	wqe->bind.addr = range.addr;
	wqe->bind.length = range.length;
	wqe->bind.access = HFI1TID_ACCESS_RIGHTS ^ draw(64);
}

void post_send(struct hfi1tid_qp *qp, struct hfi1tid_qp *peer)
{
	struct hfi1tid_send_wqe *wqe = slot_at(&qp->sq, qp->sq.ctrl->producer);
	u8 opcode = draw(HFI1TID_NUM_SEND_OPS);
	u32 length = draw_length();
	u32 count = draw_from(1, 1, 2, 10, 20);
	struct hfi1tid_sge local = draw_range(qp, length);
	struct hfi1tid_sge remote = draw_range(peer, length);

	*wqe = (struct hfi1tid_send_wqe){
		.opcode = opcode,
		.flags = HFI1TID_WQE_SIGNALED ^ draw(16),
		.dest_qp = peer->qpn,
		.invalidate_key = remote.key,
		.rkey = remote.key,
		.remote_addr = remote.addr,
	};
	wqe->count =
		wqe->flags & HFI1TID_WQE_INLINE ?
			length :
			scatter(wqe->sge, local, qp->init.cap.max_send_sge);
	if (qp->transport == HFI1TID_UD) {
		wqe->opcode = OP(SEND) + opcode % 2;
		wqe->qkey = QKEY;
		wqe->route = (struct hfi1tid_route){};
		memcpy(wqe->route.dgid, opcode & 2 ? group_gid : gid_of(peer),
		       sizeof(group_gid));
	} else if (opcode == OP(BIND_MW) || opcode == OP(REG_MR) ||
		   opcode == OP(LOCAL_INV)) {
		fill_key_change(wqe, qp, local);
	}
	publish(&qp->sq, count);
}

static struct hfi1tid_queue *recv_queue(struct hfi1tid_qp *qp)
{
	return qp->init.srq ? &qp->init.srq->queue : &qp->rq;
}

void post_recvs(struct hfi1tid_qp *qp)
{
	struct hfi1tid_queue *queue = recv_queue(qp);
	struct hfi1tid_recv_wqe *wqe = slot_at(queue, queue->ctrl->producer);
	u32 count = min(draw_from(8, 16, 1, 0), queue->layout.depth);
	u32 length = draw_from(65536, 4200, 300, 48, 0);

	wqe->count = scatter(wqe->sge, draw_range(qp, length),
			     qp->init.srq ? qp->init.srq->max_sge :
					    qp->init.cap.max_recv_sge);
	publish(queue, count);
}

void post_turn(struct hfi1tid_qp *qp)
{
	struct hfi1tid_send_wqe *send =
		slot_at(&qp->sq, qp->sq.ctrl->producer++);
	struct hfi1tid_queue *rq = recv_queue(qp);
	struct hfi1tid_recv_wqe *recv = slot_at(rq, rq->ctrl->producer++);

	*send = (struct hfi1tid_send_wqe){ .opcode = OP(SEND) };
	recv->count = 0;
}

void consume_cqes(struct hfi1tid_cq *cq)
{
	cq->ring->consumer = cq->producer;
	cq->ring->arm = draw(4);
}

void rewrite_rings(struct hfi1tid_qp *qp)
{
	struct hfi1tid_queue *rq = recv_queue(qp);
	const struct {
		void *mem;
		size_t size;
	} parts[] = {
		{ slot_at(&qp->sq, qp->sq.consumer), HFI1TID_CACHE_LINE },
		{ slot_at(&qp->sq, qp->sq.consumer), qp->sq.layout.stride },
		{ slot_at(rq, rq->consumer), min(rq->layout.stride, 48U) },
		{ &qp->sq.ctrl->producer, sizeof(u32) },
		{ &rq->ctrl->producer, sizeof(u32) },
		{ &qp->init.send_cq->ring->consumer, sizeof(u32) },
		{ &qp->init.recv_cq->ring->consumer, sizeof(u32) },
		{ qp->init.recv_cq->ring, qp->init.recv_cq->ring_size },
		{ qp->rings, qp->rings_size },
	};
	u32 part = draw(ARRAY_SIZE(parts));

	(draw(2) ? garble : garble_meanwhile)(parts[part].mem,
					      parts[part].size);
}

struct hfi1tid_header draw_header(struct hfi1tid_qp *qp)
{
	struct hfi1tid_header hdr = { .op = draw(HFI1TID_NUM_BURST_OPS),
				      .dest_qp = qp->qpn };
	bool answers = hdr.op >= HFI1TID_READ_RESP;

	hdr.flags = (HFI1TID_FIRST | HFI1TID_LAST | qp->transport) ^ draw(256);
	hdr.len = min_t(u32, draw_length(), HFI1TID_MAX_BURST);
	hdr.psn = answers ? qp->req.acked_psn : qp->resp.psn;
	hdr.psn = psn_add(hdr.psn, draw_from(0, 0, 1, -1, 2, -3, 8, 1 << 23));
	hdr.syndrome = draw_from(HFI1TID_AETH_ACK, HFI1TID_AETH_RNR,
				 HFI1TID_AETH_NAK_SEQUENCE,
				 HFI1TID_AETH_NAK_INVALID, 0xff);
	hdr.remote = draw_range(qp, draw(2) ? draw_length() : hdr.len);
	hdr.flags |=
		draw_from(0, HFI1TID_EXTENDED, HFI1TID_EXTENDED | HFI1TID_ACKS);
	hdr.msn = qp->req.acked_psn;
	hdr.qkey = QKEY;
	put_unaligned_be32(hdr.remote.key, &hdr.imm);
	garble(&hdr, sizeof(hdr));
	return hdr;
}
