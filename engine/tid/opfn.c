// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* OPFN: the ends trade their TID parameters in a compare-and-swap. */
#include "engine/rc/rc.h"
#include "engine/tid/tid.h"

#define OPFN_ADDRESS (~0ULL)
#define CAPABILITY_TID_RDMA 1
/* Omni-Path sends 0. Ours differs as docs/protocol.md says. */
#define DIALECT 1
#define OPFN_PAGE 4096U

/* Each field's lowest bit, and its width. */
#define CAPABILITY 0, 4
#define WRITE_SEGMENTS 4, 6
#define READ_SEGMENTS 10, 6
#define JKEY 16, 6
#define VERSION 22, 3
#define TIMEOUT 32, 5
#define SEGMENT_PAGES 37, 11
#define KDETH_HIGH 48, 8
#define CONTEXT 56, 8

static u64 put(u64 value, u32 shift, u32 width)
{
	return (value & ((1ULL << width) - 1)) << shift;
}

static u32 get(u64 params, u32 shift, u32 width)
{
	return params >> shift & ((1ULL << width) - 1);
}

/* Small enough that even a small socket buffer holds a pipeline of them. */
static u32 own_segment_size(const struct hfi1tid_qp *qp)
{
	u32 size =
		min(HFI1TID_MAX_SEGMENT, HFI1TID_SEGMENT_MTUS << qp->mtu_shift);

	while (size > OPFN_PAGE && size > qp->dev->config.rx_capacity / 4)
		size /= 2;
	return size;
}

static u64 own_params(const struct hfi1tid_qp *qp)
{
	return put(CAPABILITY_TID_RDMA, CAPABILITY) |
	       put(HFI1TID_OPEN_SEGMENTS, WRITE_SEGMENTS) |
	       put(HFI1TID_OPEN_SEGMENTS, READ_SEGMENTS) |
	       put(qp->tid->jkey, JKEY) | put(DIALECT, VERSION) |
	       put(qp->attr.timeout, TIMEOUT) |
	       put(own_segment_size(qp) / OPFN_PAGE - 1, SEGMENT_PAGES) |
	       put(hfi1tid_kdeth_qp(qp) >> 16, KDETH_HIGH);
}

static bool adopt(struct hfi1tid_qp *qp, u64 params)
{
	struct hfi1tid_tid_params *peer = &qp->tid->peer;
	u32 reads = get(params, READ_SEGMENTS);
	u32 writes = get(params, WRITE_SEGMENTS);

	if (get(params, CAPABILITY) != CAPABILITY_TID_RDMA ||
	    get(params, VERSION) != DIALECT || !reads || !writes)
		return false;

	/* An end that answered in RTR had no timeout yet. The rest is fixed. */
	peer->timeout = get(params, TIMEOUT);
	if (peer->segment_size)
		return true;
	if (!hfi1tid_tid_add_segments(qp))
		return false;

	peer->segment_size = min((get(params, SEGMENT_PAGES) + 1) * OPFN_PAGE,
				 own_segment_size(qp));
	peer->kdeth_qp = get(params, KDETH_HIGH) << 16 | get(params, CONTEXT);
	peer->jkey = get(params, JKEY);
	peer->read_segments = min_t(u32, reads, HFI1TID_OPEN_SEGMENTS);
	peer->write_segments = min_t(u32, writes, HFI1TID_OPEN_SEGMENTS);
	return true;
}

void hfi1tid_opfn_build(struct hfi1tid_qp *qp, struct hfi1tid_send_wqe *wqe)
{
	*wqe = (struct hfi1tid_send_wqe){
		.opcode = HFI1TID_OP_CMP_SWAP,
		.remote_addr = OPFN_ADDRESS,
		.compare = own_params(qp),
	};
}

bool hfi1tid_is_opfn(const struct hfi1tid_header *hdr)
{
	return hdr->op == HFI1TID_CMP_SWAP && hdr->flags & HFI1TID_EXTENDED &&
	       hdr->remote.addr == OPFN_ADDRESS && !hdr->remote.key &&
	       get(hdr->compare, CAPABILITY) == CAPABILITY_TID_RDMA;
}

/* Returns the reply; 0 refuses. */
u64 hfi1tid_opfn_requested(struct hfi1tid_qp *qp, u64 params)
{
	/* With TID RDMA turned off, a QP keeps only to what it has agreed. */
	if (!qp->tid || (!qp->tid_threshold && !qp->tid->peer.segment_size))
		return 0;
	return adopt(qp, params) ? own_params(qp) : 0;
}

void hfi1tid_opfn_replied(struct hfi1tid_qp *qp, u64 params)
{
	hfi1tid_probe_expect_loss(qp);
	qp->tid->opfn = adopt(qp, params) ? HFI1TID_OPFN_AGREED :
					    HFI1TID_OPFN_REFUSED;
}
