// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The responder's atomic operations. */
#include "engine/rc/rc.h"
#include "engine/tid/tid.h"

static bool apply_atomic(u64 *word, const struct hfi1tid_header *hdr, u64 *old)
{
	u64 guess, value;

	if (hdr->op == HFI1TID_CMP_SWAP)
		return !hfi1tid_host_cmpxchg(word, hdr->compare, hdr->value,
					     old);

	*old = 0;
	do {
		guess = *old;
		value = guess + hdr->value;
		if (hdr->op == HFI1TID_ATOMIC_WRITE)
			put_unaligned_be64(hdr->value, &value);
		if (hfi1tid_host_cmpxchg(word, guess, value, old))
			return false;
	} while (*old != guess);
	return true;
}

static bool modify_word(struct hfi1tid_qp *qp, const struct hfi1tid_header *hdr,
			u32 access, u64 *old)
{
	struct hfi1tid_sge range = hdr->remote;
	struct hfi1tid_cursor word =
		hfi1tid_cursor_ranges(&qp->domain, &range, 0, access);
	struct hfi1tid_refusal misaligned = {
		&range, access, .why = "the word is not aligned to 8 bytes"
	};
	bool done;

	range.length = sizeof(u64);
	if (!hfi1tid_responder_allows(qp, &range, access))
		return false;
	if (range.addr % sizeof(u64)) {
		hfi1tid_explain_refusal(qp, &misaligned);
		hfi1tid_responder_nak(qp, HFI1TID_AETH_NAK_INVALID);
		return false;
	}

	/* A zero-based window can start anywhere. */
	done = !hfi1tid_cursor_map(&word, sizeof(u64)) &&
	       !((unsigned long)word.addr % sizeof(u64)) &&
	       apply_atomic((u64 *)word.addr, hdr, old);
	hfi1tid_cursor_release(&word);
	if (done)
		return true;

	if (!word.error && (unsigned long)word.addr % sizeof(u64)) {
		hfi1tid_explain_refusal(qp, &misaligned);
		hfi1tid_responder_nak(qp, HFI1TID_AETH_NAK_ACCESS);
	} else {
		hfi1tid_responder_deny(qp, &range, access,
				       word.error ?: HFI1TID_CAUSE_UNMAPPED);
	}
	return false;
}

void hfi1tid_atomic_execute(struct hfi1tid_qp *qp,
			    const struct hfi1tid_header *hdr)
{
	struct hfi1tid_responder *resp = &qp->resp;
	u64 result;

	if (!hfi1tid_reply_make_room(qp))
		return;
	if (hfi1tid_is_opfn(hdr))
		result = hfi1tid_opfn_requested(qp, hdr->compare);
	else if (!modify_word(qp, hdr, HFI1TID_ACCESS_REMOTE_ATOMIC, &result))
		return;

	resp->atomics[resp->next_atomic].psn = hdr->psn;
	resp->atomics[resp->next_atomic].result = result;
	resp->next_atomic = (resp->next_atomic + 1) % HFI1TID_MAX_REPLIES;
	if (resp->num_atomics < HFI1TID_MAX_REPLIES)
		resp->num_atomics++;

	hfi1tid_reply_atomic(qp, hdr->psn, result, false);
	hfi1tid_responder_accept(qp, 1, true);
}

void hfi1tid_atomic_write(struct hfi1tid_qp *qp,
			  const struct hfi1tid_header *hdr)
{
	u64 old;

	if (hdr->remote.length != sizeof(u64)) {
		hfi1tid_responder_reject(qp, "an atomic write must be 8 bytes");
		return;
	}
	if (!hfi1tid_reply_make_room(qp) ||
	    !modify_word(qp, hdr, HFI1TID_ACCESS_REMOTE_WRITE, &old))
		return;

	hfi1tid_reply_read(qp, &(struct hfi1tid_header){ .psn = hdr->psn },
			   false);
	hfi1tid_responder_accept(qp, 1, true);
}

void hfi1tid_atomic_repeat(struct hfi1tid_qp *qp, u32 psn)
{
	const struct hfi1tid_responder *resp = &qp->resp;
	u32 age;

	/* Newest first: an old result may have the PSN of an earlier lap. */
	for (age = 1; age <= resp->num_atomics; age++) {
		u32 i = (resp->next_atomic + HFI1TID_MAX_REPLIES - age) %
			HFI1TID_MAX_REPLIES;

		if (resp->atomics[i].psn == psn) {
			hfi1tid_reply_atomic(qp, psn, resp->atomics[i].result,
					     true);
			return;
		}
	}
}
