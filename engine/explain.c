// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/explain.h"
#include "engine/rc/rc.h"
#include "engine/trace.h"

struct text {
	char line[HFI1TID_FAILURE_TEXT];
	size_t len;
};

#define say(text, ...)                                                      \
	((text)->len = min_t(                                               \
		 size_t, sizeof((text)->line) - 1,                          \
		 (text)->len + snprintf((text)->line + (text)->len,         \
					sizeof((text)->line) - (text)->len, \
					__VA_ARGS__)))

#define STATUS_NAME(name, value) [value] = "IBV_WC_" #name,
static const char *const statuses[] = { HFI1TID_SYNDROMES(STATUS_NAME) };

static const char *const operations[HFI1TID_NUM_SEND_OPS] = {
	[HFI1TID_OP_WRITE] = "RDMA WRITE",
	[HFI1TID_OP_WRITE_IMM] = "RDMA WRITE with immediate",
	[HFI1TID_OP_SEND] = "SEND",
	[HFI1TID_OP_SEND_IMM] = "SEND with immediate",
	[HFI1TID_OP_READ] = "RDMA READ",
	[HFI1TID_OP_CMP_SWAP] = "compare-and-swap",
	[HFI1TID_OP_FETCH_ADD] = "fetch-and-add",
	[HFI1TID_OP_LOCAL_INV] = "local invalidation",
	[HFI1TID_OP_BIND_MW] = "window bind",
	[HFI1TID_OP_SEND_INV] = "SEND with invalidate",
	[HFI1TID_OP_REG_MR] = "fast registration",
	[HFI1TID_OP_ATOMIC_WRITE] = "atomic write",
};

static const char *const causes[] = {
	[HFI1TID_CAUSE_NONE] = "the cause is not known",
	[HFI1TID_CAUSE_KEY] = "the key names no region that this QP may use",
	[HFI1TID_CAUSE_PD] = "the key belongs to another protection domain",
	[HFI1TID_CAUSE_RIGHTS] = "the region's access flags do not allow it",
	[HFI1TID_CAUSE_BOUNDS] = "the range is not within the region",
	[HFI1TID_CAUSE_UNMAPPED] = "the memory is unmapped or write-protected",
	[HFI1TID_CAUSE_BAD_WQE] = "the QP takes no such work request",
	[HFI1TID_CAUSE_LENGTH] = "the length is wrong for it",
	[HFI1TID_CAUSE_NO_RD_ATOMIC] = "the QP's max_rd_atomic is 0",
	[HFI1TID_CAUSE_NAK] = "the peer refused it",
	[HFI1TID_CAUSE_TIMEOUT] = "the peer did not answer",
	[HFI1TID_CAUSE_BAD_PACKET] = "the peer's answer does not fit it",
	[HFI1TID_CAUSE_KEY_STATE] = "the key is in the wrong state for it",
};

#define REMOTE_OPS                                           \
	(HFI1TID_OP_BIT(WRITE) | HFI1TID_OP_BIT(WRITE_IMM) | \
	 HFI1TID_OP_BIT(READ) | HFI1TID_OP_BIT(CMP_SWAP) |   \
	 HFI1TID_OP_BIT(FETCH_ADD) | HFI1TID_OP_BIT(ATOMIC_WRITE))

static bool is_wanted(const struct hfi1tid_qp *qp)
{
	return trace_hfi1tid_qp_failure_enabled() &&
	       qp->attr.qp_state != HFI1TID_QPS_ERR &&
	       !hfi1tid_nak_is_fatal(qp->resp.nak_due);
}

static void say_qp(struct text *text, const char *relation, u32 qpn,
		   const u8 *gid)
{
	char address[HFI1TID_ADDRESS_TEXT];

	hfi1tid_format_gid(address, gid, hfi1tid_is_ipv4(gid));
	say(text, " %s QP %#x on %s", relation, qpn, address);
}

static void say_peer(struct text *text, const char *relation,
		     const struct hfi1tid_qp *qp)
{
	if (qp->transport != HFI1TID_UD && qp->path.link)
		say_qp(text, relation, qp->path.dest_qp, qp->path.ends.daddr);
}

/* @cause is why @range could not be accessed. */
static void say_cause(struct text *text, struct hfi1tid_qp *qp,
		      const struct hfi1tid_sge *range, enum hfi1tid_cause cause)
{
	struct hfi1tid_mr *mr;

	say(text, ": %s", causes[cause]);
	if (!range || cause != HFI1TID_CAUSE_BOUNDS)
		return;

	mr = hfi1tid_table_get(&qp->dev->mrs, range->key);
	if (mr) {
		say(text, ", which is %llu bytes at %#llx", mr->length,
		    mr->iova);
		hfi1tid_table_put(&qp->dev->mrs, range->key);
	}
}

/* Unmapped memory passes the checks, so its SGE is known only if it is alone. */
static void say_bad_sge(struct text *text, struct hfi1tid_qp *qp,
			const struct hfi1tid_domain *domain,
			const struct hfi1tid_sge *sges, u32 count, u32 access,
			enum hfi1tid_cause cause)
{
	u32 i = 0;

	while (count > 1 && i < count &&
	       hfi1tid_check_ranges(domain, &sges[i], 1, access) != cause)
		i++;
	if (i < count)
		say(text, " at SGE %u (%u bytes at %#llx, lkey %#x)", i,
		    sges[i].length, sges[i].addr, sges[i].key);
	say_cause(text, qp, i < count ? &sges[i] : NULL, cause);
}

static void say_request(struct text *text, struct hfi1tid_qp *qp,
			struct hfi1tid_request *request)
{
	const struct hfi1tid_send_wqe *wqe = hfi1tid_request_wqe(request);
	bool known = hfi1tid_op_in(wqe->opcode, HFI1TID_RC_OPS);

	if (request->internal) {
		say(text, "the offer of TID RDMA, ahead of the next request,");
		say_peer(text, "to", qp);
		return;
	}

	say(text, "%s (wr_id %#llx",
	    known ? operations[wqe->opcode] : "request", wqe->wr_id);
	if (request->kind == HFI1TID_REQ_LOCAL) {
		say(text, ", key %#x)",
		    wqe->opcode == HFI1TID_OP_LOCAL_INV ? wqe->invalidate_key :
							  wqe->rkey);
		return;
	}

	say(text, ", %u bytes", request->length);
	if (hfi1tid_op_in(wqe->opcode, REMOTE_OPS))
		say(text, " at %#llx, rkey %#x", wqe->remote_addr, wqe->rkey);
	else if (wqe->opcode == HFI1TID_OP_SEND_INV)
		say(text, ", rkey %#x", wqe->invalidate_key);
	say(text, ")");
	if (qp->transport == HFI1TID_UD)
		say_qp(text, "to", wqe->dest_qp, wqe->route.dgid);
	else
		say_peer(text, "to", qp);
}

static bool has_heard_peer(const struct hfi1tid_qp *qp)
{
	return qp->resp.established ||
	       qp->req.acked_psn != (qp->attr.sq_psn & HFI1TID_PSN_MASK);
}

static void say_retries(struct text *text, struct hfi1tid_qp *qp,
			enum hfi1tid_cause cause)
{
	if (cause != HFI1TID_CAUSE_TIMEOUT) {
		say(text,
		    ": after retry_cnt=%u retries the peer still expects another PSN than %u; packets are lost, or its rq_psn is not this QP's sq_psn",
		    qp->attr.retry_cnt, qp->req.acked_psn);
		return;
	}

	say(text, ": no answer within %llu ms, nor to retry_cnt=%u retries; %s",
	    hfi1tid_timeout_ns(qp->attr.timeout) / 1000000, qp->attr.retry_cnt,
	    has_heard_peer(qp) ?
		    "the peer has gone, failed or been cut off" :
		    "it has never answered, so check that it is in RTR, both ends' GIDs and QP numbers, and the network");
}

static void say_outcome(struct text *text, struct hfi1tid_qp *qp,
			struct hfi1tid_request *request)
{
	const struct hfi1tid_send_wqe *wqe = hfi1tid_request_wqe(request);
	enum hfi1tid_cause cause = request->status.cause;

	switch (request->status.syndrome) {
	case HFI1TID_LOC_PROT_ERR:
		say_bad_sge(text, qp, &qp->domain, wqe->sge,
			    wqe->flags & HFI1TID_WQE_INLINE ? 0 : wqe->count,
			    request->kind == HFI1TID_REQ_MESSAGE ?
				    HFI1TID_ACCESS_LOCAL_READ :
				    HFI1TID_ACCESS_LOCAL_WRITE,
			    cause);
		break;
	case HFI1TID_RETRY_EXC_ERR:
		say_retries(text, qp, cause);
		break;
	case HFI1TID_RNR_RETRY_EXC_ERR:
		say(text,
		    ": after rnr_retry=%u retries the peer still has no receive posted",
		    qp->attr.rnr_retry);
		break;
	case HFI1TID_REM_ACCESS_ERR:
		say(text, ": the peer refused that key or range");
		break;
	case HFI1TID_REM_INV_REQ_ERR:
		say(text,
		    ": the peer found it invalid, as when its receive is too short or its qp_access_flags forbid it");
		break;
	case HFI1TID_REM_OP_ERR:
		say(text,
		    ": the peer could not use the receive that it posted");
		break;
	default:
		say_cause(text, qp, NULL, cause);
	}
}

void hfi1tid_explain_request(struct hfi1tid_qp *qp,
			     struct hfi1tid_request *request)
{
	struct text text = {};

	if (!is_wanted(qp) || !hfi1tid_qp_sending(qp))
		return;

	say_request(&text, qp, request);
	say(&text, " ended in %s", statuses[request->status.syndrome]);
	say_outcome(&text, qp, request);
	trace_hfi1tid_qp_failure(qp->dev, qp->qpn, text.line);
}

void hfi1tid_explain_recv(struct hfi1tid_qp *qp)
{
	const struct hfi1tid_recv *recv = &qp->recv;
	struct text text = {};

	if (!is_wanted(qp))
		return;

	say(&text, "receive (wr_id %#llx, %u bytes)", recv->ticket.wr_id,
	    recv->length);
	say_peer(&text, "from", qp);
	say(&text, " ended in %s", statuses[recv->status.syndrome]);
	if (recv->status.syndrome == HFI1TID_LOC_LEN_ERR)
		say(&text, ": the message is longer");
	else
		say_bad_sge(&text, qp,
			    qp->init.srq ? &qp->init.srq->domain : &qp->domain,
			    recv->sge, recv->count, HFI1TID_ACCESS_LOCAL_WRITE,
			    recv->status.cause);
	trace_hfi1tid_qp_failure(qp->dev, qp->qpn, text.line);
}

static const char *access_name(u32 access)
{
	if (access == HFI1TID_ACCESS_REMOTE_WRITE)
		return "RDMA WRITE";
	return access == HFI1TID_ACCESS_REMOTE_READ ? "RDMA READ" : "atomic";
}

/* UC only drops the message. */
void hfi1tid_explain_refusal(struct hfi1tid_qp *qp,
			     const struct hfi1tid_refusal *refusal)
{
	const struct hfi1tid_sge *range = refusal->range;
	struct text text = {};

	if (!is_wanted(qp) || !hfi1tid_qp_reliable(qp))
		return;

	if (!range)
		say(&text, "refused the request with PSN %u", qp->resp.psn);
	else if (!refusal->access)
		say(&text, "refused to invalidate rkey %#x for a SEND",
		    range->key);
	else
		say(&text, "refused an %s (%u bytes at %#llx, rkey %#x)",
		    access_name(refusal->access), range->length, range->addr,
		    range->key);
	say_peer(&text, "from", qp);
	if (refusal->why)
		say(&text, ": %s", refusal->why);
	else
		say_cause(&text, qp, range, refusal->cause);
	trace_hfi1tid_qp_failure(qp->dev, qp->qpn, text.line);
}

void hfi1tid_explain(struct hfi1tid_qp *qp, const char *why)
{
	struct text text = {};

	if (!is_wanted(qp))
		return;

	say(&text, "fatal error");
	say_peer(&text, "on the connection to", qp);
	say(&text, ": %s", why);
	trace_hfi1tid_qp_failure(qp->dev, qp->qpn, text.line);
}
