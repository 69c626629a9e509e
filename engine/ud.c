// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/ud.h"
#include "engine/rc/rc.h"
#include "engine/recv.h"
#include "engine/wire/wire.h"

/* A WQE with this bit in its Q_Key means the QP's own. */
#define QKEY_OF_QP 0x80000000U

/* Points the QP's path at @wqe's destination. */
static int steer(struct hfi1tid_tx *tx, const struct hfi1tid_send_wqe *wqe)
{
	struct hfi1tid_qp *qp = tx->qp;
	u32 epoch = READ_ONCE(qp->dev->path_epoch);
	u32 dest_qp = hfi1tid_is_multicast(wqe->route.dgid) ?
			      HFI1TID_MULTICAST_QPN :
			      wqe->dest_qp & HFI1TID_QPN_MASK;
	struct hfi1tid_path path;
	int err;

	if (qp->path.link && qp->path.dest_qp == dest_qp &&
	    qp->path.epoch == epoch &&
	    !memcmp(&qp->path.route, &wqe->route, sizeof(wqe->route)))
		return 0;

	hfi1tid_flush(tx);
	path = (struct hfi1tid_path){ wqe->route, dest_qp, epoch };
	memcpy(path.ends.daddr, wqe->route.dgid, sizeof(path.ends.daddr));
	err = hfi1tid_host_steer(qp, &path);
	if (!err)
		qp->path = path;
	return err;
}

/* On a local link nothing else would make one. */
static void make_grh(u8 *grh, const struct hfi1tid_path *path,
		     const struct hfi1tid_header *hdr)
{
	struct hfi1tid_datagram datagram = {
		.ends = path->ends,
		.flow_label = path->route.flow_label,
		.traffic_class = path->route.traffic_class,
		.hop_limit = path->route.hop_limit,
	};

	hfi1tid_grh_build(grh, &datagram,
			  hfi1tid_wire_packet_len(hdr->op, hdr->flags,
						  hdr->len));
}

static int transmit(struct hfi1tid_tx *tx, struct hfi1tid_request *request,
		    enum hfi1tid_cause *cause)
{
	const struct hfi1tid_send_wqe *wqe = hfi1tid_request_wqe(request);
	struct hfi1tid_qp *qp = tx->qp;
	struct hfi1tid_burst burst = {
		.hdr.op = HFI1TID_SEND,
		.hdr.flags = HFI1TID_UD | HFI1TID_FIRST | HFI1TID_LAST |
			     hfi1tid_wqe_end_flags(wqe),
		.hdr.psn = request->psn,
		.hdr.len = request->length,
		.hdr.imm = wqe->imm,
		.hdr.qkey = wqe->qkey & QKEY_OF_QP ? qp->attr.qkey : wqe->qkey,
		.hdr.src_qp = qp->qpn,
	};
	u8 grh[HFI1TID_GRH_LEN];
	int sent;

	hfi1tid_request_data(&burst.data, qp, request, 0);
	if (qp->path.link != HFI1TID_LINK_UDP) {
		make_grh(grh, &qp->path, &burst.hdr);
		burst.grh = grh;
	}
	sent = hfi1tid_send(tx, &burst);
	*cause = burst.data.error;
	return sent;
}

/* A datagram that has no way to go is lost, as it might be anywhere. */
bool hfi1tid_ud_send(struct hfi1tid_tx *tx, struct hfi1tid_request *request)
{
	struct hfi1tid_qp *qp = tx->qp;
	enum hfi1tid_cause cause;
	int sent;

	if (steer(tx, hfi1tid_request_wqe(request))) {
		hfi1tid_qp_count(qp, HFI1TID_CNT_TX_ERRORS, 1);
		tx->budget -= HFI1TID_BURST_COST;
		hfi1tid_requester_sent(qp, request->num_psns);
		return true;
	}
	if (request->length > hfi1tid_mtu_bytes(qp->path.max_mtu)) {
		hfi1tid_request_fail(qp, request, HFI1TID_LOC_LEN_ERR,
				     HFI1TID_CAUSE_LENGTH);
		return false;
	}
	if (qp->path.link == HFI1TID_LINK_LOOP &&
	    qp->path.dest_qp != tx->loop_qpn) {
		tx->wants_other_peer = true;
		return false;
	}

	sent = transmit(tx, request, &cause);
	if (sent == -EFAULT)
		hfi1tid_request_fail(qp, request, HFI1TID_LOC_PROT_ERR, cause);
	if (sent < 0)
		return false;

	hfi1tid_requester_sent(qp, 1);
	return true;
}

/* Anyone may send to a QP, so what does not fit must not make it fail. */
static bool place(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst)
{
	struct hfi1tid_cursor grh =
		hfi1tid_cursor_flat(burst->grh, HFI1TID_GRH_LEN);
	u32 len = burst->hdr.len;

	return burst->hdr.op == HFI1TID_SEND &&
	       burst->hdr.qkey == qp->attr.qkey && len <= hfi1tid_qp_mtu(qp) &&
	       hfi1tid_recv_take(qp, HFI1TID_GRH_LEN + len) &&
	       hfi1tid_recv_check(qp) &&
	       HFI1TID_GRH_LEN + len <= qp->recv.length &&
	       hfi1tid_recv_place(qp, 0, &grh, HFI1TID_GRH_LEN, false) &&
	       hfi1tid_recv_place(qp, HFI1TID_GRH_LEN, &burst->data, len, true);
}

void hfi1tid_ud_receive(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst)
{
	const struct hfi1tid_header *hdr = &burst->hdr;
	struct hfi1tid_cqe cqe = {
		.opcode = HFI1TID_OP_RECV,
		.byte_len = HFI1TID_GRH_LEN + hdr->len,
		.src_qp = hdr->src_qp & HFI1TID_QPN_MASK,
		.flags = HFI1TID_CQE_GRH,
	};

	if (!place(qp, burst)) {
		hfi1tid_qp_count(qp, HFI1TID_CNT_UNRELIABLE_DROPS, 1);
		if (qp->recv.status.syndrome) {
			hfi1tid_explain_recv(qp);
			hfi1tid_qp_fail(qp);
		}
		return;
	}

	hfi1tid_hold_begin(qp);
	if (hdr->flags & HFI1TID_IMM) {
		cqe.opcode = HFI1TID_OP_RECV_IMM;
		cqe.imm = hdr->imm;
	}
	if (hfi1tid_grh_is_ipv4(burst->grh))
		cqe.flags |= HFI1TID_CQE_IPV4;
	hfi1tid_recv_complete(qp, &qp->recv.ticket, &cqe,
			      hdr->flags & HFI1TID_SOLICITED);
}
