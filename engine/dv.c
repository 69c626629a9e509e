// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the driver's own methods report. Programming is in tid/program.c. */
#include "engine/dv.h"
#include "engine/congestion.h"
#include "engine/tid/tid.h"
#include "engine/trace.h"

static struct hfi1tid_flow_info describe_flow(const struct hfi1tid_sink *sink)
{
	const struct hfi1tid_tid_client *client = &sink->client;

	return (struct hfi1tid_flow_info){
		.active = client->has_flow,
		.index = client->flow,
		.generation = client->flow_psn >> HFI1TID_SEQUENCE_BITS,
		.sequence = client->flow_psn & HFI1TID_SEQUENCE_MASK,
		.open_segments = sink->tail - sink->head,
		.waiting = client->queued,
	};
}

static enum hfi1tid_tid_state state_of(const struct hfi1tid_qp *qp)
{
	if (qp->tid->peer.segment_size)
		return HFI1TID_TID_AGREED;
	if (qp->tid->opfn == HFI1TID_OPFN_REFUSED ||
	    qp->peer == HFI1TID_PEER_PLAIN)
		return HFI1TID_TID_REFUSED;
	return HFI1TID_TID_UNASKED;
}

void hfi1tid_dv_query_qp(struct hfi1tid_qp *qp, struct hfi1tid_qp_info *info)
{
	hfi1tid_lock(&qp->lock);
	*info = (struct hfi1tid_qp_info){
		.state = HFI1TID_TID_OFF,
		.threshold = qp->tid_threshold,
		.window = qp->req.window.size,
		.round_trip_us = qp->req.probe.round_trip_ns / 1000,
		.ccti = hfi1tid_congestion_ccti(qp, hfi1tid_host_now_ns()),
	};
	if (qp->tid) {
		info->state = state_of(qp);
		info->segment_size = qp->tid->peer.segment_size;
		info->read_segments = qp->tid->peer.read_segments;
		info->write_segments = qp->tid->peer.write_segments;
		info->read_flow = describe_flow(&qp->tid->read_sink);
		info->write_flow = describe_flow(&qp->tid->write_sink);
	}
	hfi1tid_unlock(&qp->lock);
}

void hfi1tid_dv_query_figures(struct hfi1tid_qp *qp,
			      struct hfi1tid_qp_figures *figures)
{
	static const char links[][HFI1TID_LINK_TEXT] = {
		[HFI1TID_LINK_LOOP] = "loop",
		[HFI1TID_LINK_SHARED] = "shared",
		[HFI1TID_LINK_UDP] = "udp",
	};
	const struct hfi1tid_path *path = &qp->path;

	memset(figures, 0, sizeof(*figures));
	figures->qpn = qp->qpn;
	figures->type = qp->init.type;

	hfi1tid_lock(&qp->lock);
	figures->totals = qp->totals;
	figures->state = qp->attr.qp_state;
	if (path->link && qp->transport != HFI1TID_UD) {
		figures->peer_qpn = path->dest_qp;
		hfi1tid_format_gid(figures->peer, path->ends.daddr,
				   hfi1tid_is_ipv4(path->ends.daddr));
		memcpy(figures->link, links[path->link], sizeof(figures->link));
	}
	hfi1tid_unlock(&qp->lock);
}

void hfi1tid_dv_set_threshold(struct hfi1tid_qp *qp, u32 threshold)
{
	hfi1tid_lock(&qp->lock);
	qp->tid_threshold = threshold;
	hfi1tid_unlock(&qp->lock);
}

void hfi1tid_dv_query_device(struct hfi1tid_dev *dev, u32 process,
			     struct hfi1tid_device_info *info)
{
	struct hfi1tid_rcvarray *array = dev->rcvarray;

	hfi1tid_lock(&array->lock);
	*info = (struct hfi1tid_device_info){
		.threshold = dev->config.tid_threshold,
		.entries = array->num_entries,
		.free_entries = array->shared.free_entries,
		.programmed_entries =
			array->num_entries - array->shared.entries,
		.own_entries = hfi1tid_rcvarray_programmed_by(array, process),
		.quota = HFI1TID_PROGRAM_QUOTA,
		.flows = HFI1TID_FLOWS - dev->config.withheld_flows,
		.free_flows = hweight32(~array->busy_flows),
		.grant_budget = array->capacity,
		.granted_bytes = array->granted,
		.waiters = array->num_waiters,
	};
	hfi1tid_unlock(&array->lock);
}

void hfi1tid_dv_query_congestion(struct hfi1tid_dev *dev,
				 struct hfi1tid_congestion_log *log)
{
	struct hfi1tid_congestion_ring *ring = dev->congestion;
	u32 i, oldest;

	memset(log, 0, sizeof(*log));
	log->threshold = HFI1TID_CCTI_THRESHOLD;

	hfi1tid_lock(&ring->lock);
	log->total = ring->total;
	log->count = min_t(u64, ring->total, HFI1TID_CONGESTION_EVENTS);
	oldest = ring->next + HFI1TID_CONGESTION_EVENTS - log->count;
	for (i = 0; i < log->count; i++)
		log->events[i] =
			ring->events[(oldest + i) % HFI1TID_CONGESTION_EVENTS];
	hfi1tid_unlock(&ring->lock);
}
