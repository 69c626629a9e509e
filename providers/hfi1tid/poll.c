// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Decoding CQEs, for ibv_poll_cq() and for ibv_start_poll(). */
#include "hfi1tid.h"

#define SL_ROCE_V2_IPV4 2

#define STATUS_CASE(name, value) \
	case HFI1TID_##name:     \
		return IBV_WC_##name;

static enum ibv_wc_status status_of(const struct hfi1tid_cqe *cqe)
{
	switch (cqe->syndrome) {
		HFI1TID_SYNDROMES(STATUS_CASE)
	default:
		return IBV_WC_GENERAL_ERR;
	}
}

#define COMPLETION(ours, verbs) [HFI1TID_OP_##ours] = IBV_WC_##verbs,

static const uint8_t wc_opcodes[UINT8_MAX + 1] = {
	[HFI1TID_OP_BIND_MW] = IBV_WC_BIND_MW,
	[HFI1TID_OP_ATOMIC_WRITE] = IBV_WC_ATOMIC_WRITE,
	HFI1TID_COMPLETIONS(COMPLETION)
};

static unsigned int flags_of(const struct hfi1tid_cqe *cqe)
{
	return (hfi1tid_cqe_has_imm(cqe) ? IBV_WC_WITH_IMM : 0) |
	       (cqe->opcode == HFI1TID_OP_RECV_INV ? IBV_WC_WITH_INV : 0) |
	       (cqe->flags & HFI1TID_CQE_GRH ? IBV_WC_GRH : 0);
}

/*
 * RoCE packets carry no service level. Some adapters put the IP version here
 * instead, and UCX 1.13 drops an IPv4 datagram that comes without it.
 */
static uint8_t sl_of(const struct hfi1tid_cqe *cqe)
{
	return cqe->flags & HFI1TID_CQE_IPV4 ? SL_ROCE_V2_IPV4 : 0;
}

static struct hfi1tid_cqe *cqe_at(struct hfi1tid_cq *cq, uint32_t index)
{
	return hfi1tid_cqe_at(cq->ring, cq->depth, index);
}

static bool is_ours(struct hfi1tid_cq *cq, uint32_t index)
{
	/* Paired with the release by which the device hands an entry over. */
	return atomic_load_explicit(shared_word(cqe_at(cq, index)->owner),
				    memory_order_acquire) ==
	       hfi1tid_cqe_owner(index, cq->depth);
}

/* The entry stays ours until return_entries(). Its WQEs are free at once. */
static inline const struct hfi1tid_cqe *take(struct hfi1tid_cq *cq)
{
	const struct hfi1tid_cqe *cqe;
	struct hfi1tid_qp *qp;
	struct hfi1tid_wq *wq;

	if (!is_ours(cq, cq->consumer))
		return NULL;

	cqe = cqe_at(cq, cq->consumer++);
	qp = (void *)(uintptr_t)cqe->user_qp;
	wq = cqe->opcode < HFI1TID_OP_RECV ? &qp->sq : &qp->rq;
	atomic_store_explicit(&wq->tail, cqe->wqe_index + 1,
			      memory_order_release);
	return cqe;
}

static void return_entries(struct hfi1tid_cq *cq)
{
	atomic_store_explicit(shared_word(cq->ring->consumer), cq->consumer,
			      memory_order_release);
}

/* Returns true, with the CQ locked, if it has an entry. */
static inline bool lock_if_ready(struct hfi1tid_cq *cq)
{
	hfi1tid_spin_lock(&cq->lock);
	if (is_ours(cq, cq->consumer))
		return true;

	hfi1tid_spin_unlock(&cq->lock);
	return false;
}

/* An in-process device works on the core of a poller that has to wait. */
static bool begin_poll(struct hfi1tid_cq *cq)
{
	if (lock_if_ready(cq))
		return true;
	if (!cq->idle_poll)
		return false;

	cq->idle_poll(cq->dev.cookie);
	return lock_if_ready(cq);
}

int hfi1tid_poll_cq(struct ibv_cq *ibcq, int max, struct ibv_wc *wc)
{
	struct hfi1tid_cq *cq = to_cq(ibcq);
	const struct hfi1tid_cqe *cqe;
	int count;

	if (!begin_poll(cq))
		return 0;

	for (count = 0; count < max && (cqe = take(cq)); count++)
		wc[count] = (struct ibv_wc){
			.wr_id = cqe->wr_id,
			.status = status_of(cqe),
			.opcode = wc_opcodes[cqe->opcode],
			.vendor_err = cqe->vendor_code,
			.byte_len = cqe->byte_len,
			.imm_data = cqe->imm,
			.qp_num = cqe->qp_num,
			.src_qp = cqe->src_qp,
			.wc_flags = flags_of(cqe),
			.sl = sl_of(cqe),
		};

	return_entries(cq);
	hfi1tid_spin_unlock(&cq->lock);
	return count;
}

static struct hfi1tid_cq *from_ex(struct ibv_cq_ex *cq_ex)
{
	return to_cq(ibv_cq_ex_to_cq(cq_ex));
}

/* The program may post again before end_poll, so room is given back now. */
static int next_poll(struct ibv_cq_ex *cq_ex)
{
	struct hfi1tid_cq *cq = from_ex(cq_ex);
	const struct hfi1tid_cqe *cqe = take(cq);

	if (!cqe)
		return ENOENT;

	cq->current = *cqe;
	return_entries(cq);
	cq_ex->wr_id = cq->current.wr_id;
	cq_ex->status = status_of(&cq->current);
	return 0;
}

static int start_poll(struct ibv_cq_ex *cq_ex, struct ibv_poll_cq_attr *attr)
{
	if (attr->comp_mask)
		return check_field(cq_ex->context, attr, comp_mask, 0, 0);
	return begin_poll(from_ex(cq_ex)) ? next_poll(cq_ex) : ENOENT;
}

static void end_poll(struct ibv_cq_ex *cq_ex)
{
	hfi1tid_spin_unlock(&from_ex(cq_ex)->lock);
}

static enum ibv_wc_opcode read_opcode(struct ibv_cq_ex *cq_ex)
{
	return wc_opcodes[from_ex(cq_ex)->current.opcode];
}

static unsigned int read_wc_flags(struct ibv_cq_ex *cq_ex)
{
	return flags_of(&from_ex(cq_ex)->current);
}

static uint32_t read_vendor_err(struct ibv_cq_ex *cq_ex)
{
	return from_ex(cq_ex)->current.vendor_code;
}

static uint32_t read_byte_len(struct ibv_cq_ex *cq_ex)
{
	return from_ex(cq_ex)->current.byte_len;
}

static __be32 read_imm_data(struct ibv_cq_ex *cq_ex)
{
	return from_ex(cq_ex)->current.imm;
}

static uint32_t read_qp_num(struct ibv_cq_ex *cq_ex)
{
	return from_ex(cq_ex)->current.qp_num;
}

static uint32_t read_src_qp(struct ibv_cq_ex *cq_ex)
{
	return from_ex(cq_ex)->current.src_qp;
}

static uint64_t read_completion_ts(struct ibv_cq_ex *cq_ex)
{
	return from_ex(cq_ex)->current.timestamp;
}

static uint64_t read_completion_wallclock_ns(struct ibv_cq_ex *cq_ex)
{
	uint64_t age =
		hfi1tid_clock_ns(CLOCK_MONOTONIC) - read_completion_ts(cq_ex);

	return hfi1tid_clock_ns(CLOCK_REALTIME) - age;
}

static uint8_t read_sl(struct ibv_cq_ex *cq_ex)
{
	return sl_of(&from_ex(cq_ex)->current);
}

/* RoCE has no LIDs. */
static uint32_t read_slid(struct ibv_cq_ex *cq_ex)
{
	return 0;
}

static uint8_t read_dlid_path_bits(struct ibv_cq_ex *cq_ex)
{
	return 0;
}

void hfi1tid_set_poll_ops(struct ibv_cq_ex *cq_ex)
{
	cq_ex->start_poll = start_poll;
	cq_ex->next_poll = next_poll;
	cq_ex->end_poll = end_poll;
	cq_ex->read_opcode = read_opcode;
	cq_ex->read_wc_flags = read_wc_flags;
	cq_ex->read_vendor_err = read_vendor_err;
	cq_ex->read_byte_len = read_byte_len;
	cq_ex->read_imm_data = read_imm_data;
	cq_ex->read_qp_num = read_qp_num;
	cq_ex->read_src_qp = read_src_qp;
	cq_ex->read_completion_ts = read_completion_ts;
	cq_ex->read_completion_wallclock_ns = read_completion_wallclock_ns;
	cq_ex->read_slid = read_slid;
	cq_ex->read_sl = read_sl;
	cq_ex->read_dlid_path_bits = read_dlid_path_bits;
}

/* Removes the entries of a QP that the device has stopped. */
void hfi1tid_purge_cq(struct hfi1tid_cq *cq, const struct hfi1tid_qp *qp)
{
	uint32_t end;

	hfi1tid_spin_lock(&cq->lock);
	for (end = cq->consumer; is_ours(cq, end);)
		end++;

	cq->consumer = hfi1tid_cqes_purge(cq->ring, cq->depth, cq->consumer,
					  end, (uintptr_t)qp);
	return_entries(cq);
	hfi1tid_spin_unlock(&cq->lock);
}
