// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A peer must not hold up other QPs by sitting on its grants. If a segment stays
 * open for a whole term while others wait, its sink lapses: the grants stay good,
 * but give up their budget and flow, and no more follow until they are used up.
 * So a peer that is only slow loses nothing.
 */
#include "engine/tid/tid.h"

#define TERM_NS 1000000000
/* Entries can be taken back only by failing the QP, so that comes far later. */
#define TERMS_FOR_ENTRIES 60

void hfi1tid_lease_start(struct hfi1tid_qp *qp)
{
	if (!qp->deadline[HFI1TID_TIMER_LEASE])
		hfi1tid_timer_start(qp, HFI1TID_TIMER_LEASE, TERM_NS);
}

static void lapse(struct hfi1tid_sink *sink)
{
	u32 index, bytes = 0;

	hfi1tid_rcvarray_stop_waiting(&sink->client);
	for (index = sink->head; index != sink->tail; index++) {
		bytes += hfi1tid_sink_at(sink, index)->claim.bytes;
		hfi1tid_sink_at(sink, index)->claim.bytes = 0;
	}
	hfi1tid_rcvarray_release(&sink->client,
				 &(struct hfi1tid_tid_claim){ bytes }, true);
	hfi1tid_qp_count(sink->client.qp, HFI1TID_CNT_TID_LAPSES, 1);
	sink->lapsed_terms = 0;
}

static void end_term(struct hfi1tid_sink *sink)
{
	bool overdue = serial_before(sink->head, sink->term_tail);
	struct hfi1tid_tid_client *client = &sink->client;

	sink->term_tail = sink->tail;
	if (sink->head == sink->tail || !hfi1tid_qp_connected(client->qp))
		return;

	hfi1tid_lease_start(client->qp);
	if (!hfi1tid_sink_lapsed(sink)) {
		if (overdue && hfi1tid_rcvarray_others_wait(client))
			lapse(sink);
	} else if (++sink->lapsed_terms >= TERMS_FOR_ENTRIES &&
		   hfi1tid_rcvarray_short_of_entries(client)) {
		hfi1tid_qp_fatal(
			client->qp,
			"the peer has stalled on TID entries that other QPs need");
	}
}

void hfi1tid_lease_timeout(struct hfi1tid_qp *qp)
{
	end_term(&qp->tid->read_sink);
	end_term(&qp->tid->write_sink);
}
