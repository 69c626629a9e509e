// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Polling and arming for kernel users, from any context. No program can map
 * their rings, so these are trusted.
 */
#include "kernel-abi/hfi1tid-consumer.h"
#include "kernel/verbs.h"

#define STATUS(name, value) [HFI1TID_##name] = IB_WC_##name,
#define OPCODE(name, completion) [HFI1TID_OP_##name] = IB_WC_##completion,

static const u8 statuses[] = { HFI1TID_SYNDROMES(STATUS) };
static const u8 opcodes[] = { [HFI1TID_OP_REG_MR] = IB_WC_REG_MR,
			      HFI1TID_COMPLETIONS(OPCODE) };

/* The entry at @index, or NULL if the device has not yet written it. */
static const struct hfi1tid_cqe *entry_at(struct hfi1tid_cq *cq, u32 index)
{
	struct hfi1tid_cqe *cqe = hfi1tid_cqe_at(cq->ring, cq->depth, index);

	/* Paired with the release by which the engine hands an entry over. */
	if (smp_load_acquire(&cqe->owner) !=
	    hfi1tid_cqe_owner(index, cq->depth))
		return NULL;
	return cqe;
}

static void return_entries(struct hfi1tid_ib_cq *hcq)
{
	/* Paired with the acquire by which the engine looks for room. */
	smp_store_release(&hcq->engine.ring->consumer, hcq->consumer);
}

static void take(struct ib_wc *wc, const struct hfi1tid_cqe *cqe)
{
	struct hfi1tid_ib_qp *hqp = (void *)cqe->user_qp;
	struct hfi1tid_ib_wq *wq = cqe->opcode < HFI1TID_OP_RECV ? &hqp->sq :
								   &hqp->rq;

	/* Paired with the acquire by which a post looks for room. */
	smp_store_release(&wq->tail, cqe->wqe_index + 1);

	*wc = (struct ib_wc){
		.wr_id = cqe->wr_id,
		.status = statuses[cqe->syndrome],
		.opcode = opcodes[cqe->opcode],
		.vendor_err = cqe->vendor_code,
		.byte_len = cqe->byte_len,
		.qp = &hqp->ibqp,
		.ex.imm_data = cqe->imm,
		.src_qp = cqe->src_qp,
		.port_num = HFI1TID_PORT,
	};
	if (hfi1tid_cqe_has_imm(cqe))
		wc->wc_flags = IB_WC_WITH_IMM;
	else if (cqe->opcode == HFI1TID_OP_RECV_INV)
		wc->wc_flags = IB_WC_WITH_INVALIDATE;

	if (cqe->flags & HFI1TID_CQE_GRH) {
		wc->wc_flags |= IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE;
		wc->network_hdr_type = cqe->flags & HFI1TID_CQE_IPV4 ?
					       RDMA_NETWORK_IPV4 :
					       RDMA_NETWORK_IPV6;
	}
}

static int poll_cq(struct ib_cq *ibcq, int max, struct ib_wc *wc)
{
	struct hfi1tid_ib_cq *hcq = to_hcq(ibcq);
	const struct hfi1tid_cqe *cqe;
	unsigned long flags;
	int count = 0;

	spin_lock_irqsave(&hcq->poll_lock, flags);
	while (count < max && (cqe = entry_at(&hcq->engine, hcq->consumer))) {
		take(&wc[count++], cqe);
		hcq->consumer++;
	}
	return_entries(hcq);
	spin_unlock_irqrestore(&hcq->poll_lock, flags);
	return count;
}

static int req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags how)
{
	bool solicited = (how & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED;
	struct hfi1tid_ib_cq *hcq = to_hcq(ibcq);
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&hcq->poll_lock, flags);
	/* A full barrier, paired with the engine's after it writes an entry. */
	atomic_fetch_or(solicited ? HFI1TID_ARM_SOLICITED : HFI1TID_ARM_ANY,
			(atomic_t *)&hcq->engine.ring->arm);
	missed = entry_at(&hcq->engine, hcq->consumer);
	spin_unlock_irqrestore(&hcq->poll_lock, flags);
	return missed && how & IB_CQ_REPORT_MISSED_EVENTS;
}

static void purge(struct ib_cq *ibcq, struct hfi1tid_ib_qp *hqp)
{
	struct hfi1tid_ib_cq *hcq = to_hcq(ibcq);
	struct hfi1tid_cq *cq = &hcq->engine;
	unsigned long flags;
	u32 end;

	spin_lock_irqsave(&hcq->poll_lock, flags);
	for (end = hcq->consumer; entry_at(cq, end);)
		end++;
	hcq->consumer = hfi1tid_cqes_purge(cq->ring, cq->depth, hcq->consumer,
					   end, (uintptr_t)hqp);
	return_entries(hcq);
	spin_unlock_irqrestore(&hcq->poll_lock, flags);
}

/* For a kernel user's QP that the engine has reset or destroyed. */
void hfi1tid_forget_work(struct hfi1tid_ib_qp *hqp)
{
	purge(hqp->ibqp.send_cq, hqp);
	purge(hqp->ibqp.recv_cq, hqp);
	hqp->sq.tail = hqp->sq.head;
	hqp->rq.tail = hqp->rq.head;
}

const struct ib_device_ops hfi1tid_poll_ops = {
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
};
