// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A session's UC or UD QP. Its messages may be lost, or come from any member of
 * a group, so each says in its immediate data what it should contain.
 */
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "soak.h"

#define RECEIVES 4
#define SEND_SLOT RECEIVES
#define MAX_UD_LEN 1024
#define MAX_UC_LEN 8192
#define QKEY 0x50a4
#define MULTICAST_QPN 0xffffff

struct datagram {
	struct ibv_grh grh;
	uint8_t payload[MAX_UC_LEN];
};

static bool is_ud(const struct session *s)
{
	return s->datagram_type == IBV_QPT_UD;
}

static uint32_t length_of(const struct session *s, uint32_t noise_offset)
{
	return 1 + noise_offset % (is_ud(s) ? MAX_UD_LEN : MAX_UC_LEN);
}

static bool offer_slot(struct session *s, uint64_t index)
{
	struct datagrams *d = &s->datagrams;
	size_t skip = is_ud(s) ? 0 : sizeof(struct ibv_grh);
	struct ibv_sge sge = { (uintptr_t)&d->slots[index] + skip,
			       sizeof(*d->slots) - skip, d->mr->lkey };
	struct ibv_recv_wr wr = { index, NULL, &sge, 1 }, *bad;

	return MUST(s, !ibv_post_recv(d->qp, &wr, &bad));
}

bool datagrams_create(struct session *s)
{
	struct ibv_qp_attr attr = { IBV_QPS_INIT, .qkey = QKEY, .port_num = 1 };
	int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		   (is_ud(s) ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	struct ibv_qp_init_attr init = { .cap = { 1, RECEIVES, 1, 1 },
					 .qp_type = s->datagram_type };
	struct datagrams *d = &s->datagrams;
	size_t size = (RECEIVES + 1) * sizeof(*d->slots);
	int i;

	if (!s->datagram_type)
		return true;

	d->cq = ibv_create_cq(s->id->verbs, RECEIVES + 1, NULL, NULL, 0);
	init.send_cq = init.recv_cq = d->cq;
	if (!MUST(s, d->cq) || !MUST(s, (d->slots = malloc(size))) ||
	    !MUST(s, (d->mr = ibv_reg_mr(s->pd, d->slots, size,
					 IBV_ACCESS_LOCAL_WRITE))) ||
	    !MUST(s, (d->qp = ibv_create_qp(s->pd, &init))) ||
	    !MUST(s, !ibv_modify_qp(d->qp, &attr, mask)))
		return false;

	for (i = 0; i < RECEIVES; i++)
		if (!offer_slot(s, i))
			return false;
	return true;
}

static bool join_group(struct session *s, struct ibv_ah_attr *route)
{
	struct datagrams *d = &s->datagrams;
	bool ipv4 = worker.addresses[0].ss_family == AF_INET;

	inet_pton(AF_INET6, ipv4 ? "::ffff:239.125.29.2" : "ff05::50a4",
		  &d->group);
	route->grh.dgid = d->group;
	d->dest_qpn = MULTICAST_QPN;
	d->attached = MUST(s, !ibv_attach_mcast(d->qp, &d->group, 0));
	return d->attached;
}

/* It takes the RC QP's path. */
static bool start(struct session *s)
{
	int mask = is_ud(s) ? 0 :
			      IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				      IBV_QP_RQ_PSN;
	struct datagrams *d = &s->datagrams;
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	if (!MUST(s, !ibv_query_qp(s->id->qp, &attr,
				   IBV_QP_AV | IBV_QP_PATH_MTU, &init)))
		return false;

	d->dest_qpn = attr.dest_qp_num = s->peer.datagram_qpn;
	if (is_ud(s) && one_in(&s->own_dice, 4) &&
	    !join_group(s, &attr.ah_attr))
		return false;
	if (is_ud(s) &&
	    !MUST_REACH(s, (d->ah = ibv_create_ah(s->pd, &attr.ah_attr))))
		return false;

	attr.rq_psn = attr.sq_psn = 0;
	attr.qp_state = IBV_QPS_RTR;
	if (!MUST_REACH(s, !ibv_modify_qp(d->qp, &attr, IBV_QP_STATE | mask)))
		return false;
	attr.qp_state = IBV_QPS_RTS;
	return MUST(s,
		    !ibv_modify_qp(d->qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN));
}

static bool send_one(struct session *s)
{
	uint32_t offset = below(&s->own_dice, MAX_ARENA);
	struct datagrams *d = &s->datagrams;
	uint8_t *payload = d->slots[SEND_SLOT].payload;
	struct ibv_sge sge = { (uintptr_t)payload, length_of(s, offset),
			       d->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.wr_id = SEND_SLOT,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND_WITH_IMM,
		.send_flags = IBV_SEND_SIGNALED,
		.imm_data = offset,
		.wr.ud = { d->ah, d->dest_qpn, QKEY },
	};

	memcpy(payload, worker.board->noise + offset, sge.length);
	d->sending = true;
	return MUST(s, !ibv_post_send(d->qp, &wr, &bad));
}

static bool take(struct session *s, const struct ibv_wc *wc)
{
	uint32_t grh_len = is_ud(s) ? sizeof(struct ibv_grh) : 0;
	uint32_t len = length_of(s, wc->imm_data);

	if (!MUST(s, wc->status == IBV_WC_SUCCESS))
		return false;
	if (wc->wr_id == SEND_SLOT) {
		s->datagrams.sending = false;
		return true;
	}

	if (wc->imm_data >= MAX_ARENA || wc->byte_len != grh_len + len)
		fail(s, "a datagram has %u bytes and the immediate data %#x",
		     wc->byte_len, wc->imm_data);
	check_bytes(s, s->datagrams.slots[wc->wr_id].payload,
		    worker.board->noise + wc->imm_data, len, "a datagram");
	worker.seat->datagrams++;
	return offer_slot(s, wc->wr_id);
}

/* Checks what has come, and sends one more. Waits for nothing. */
bool datagrams_exchange(struct session *s)
{
	struct datagrams *d = &s->datagrams;
	struct ibv_wc wcs[RECEIVES + 1];
	int count, i;

	if (!d->qp)
		return true;
	if (!d->dest_qpn && !start(s))
		return false;

	count = ibv_poll_cq(d->cq, ARRAY_SIZE(wcs), wcs);
	for (i = 0; i < count; i++)
		if (!take(s, &wcs[i]))
			return false;
	return MUST(s, count >= 0) && (d->sending || send_one(s));
}

void datagrams_destroy(struct session *s)
{
	struct datagrams *d = &s->datagrams;

	if (d->attached)
		MUST(s, !ibv_detach_mcast(d->qp, &d->group, 0));
	if (d->qp)
		MUST(s, !ibv_destroy_qp(d->qp));
	if (d->ah)
		MUST(s, !ibv_destroy_ah(d->ah));
	if (d->mr)
		MUST(s, !ibv_dereg_mr(d->mr));
	if (d->cq)
		MUST(s, !ibv_destroy_cq(d->cq));
	free(d->slots);
}
