// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The steps of a connection that the program takes. */
#include "id.h"

#define MAX_RETRY_COUNT 7
/* RoCE has no LIDs, and says so with the permissive one at both ends. */
#define PERMISSIVE_LIDS 0xffffffff

void cm_start_message(const struct cm_id *id, struct mad *mad,
		      enum mad_type type)
{
	*mad = (struct mad){};
	mad_set(mad, MAD_PREAMBLE, MAD_CM_SEND);
	mad_set(mad, MAD_TRANSACTION, id->transaction);
	mad_set(mad, MAD_TYPE, type);
	if (type == MAD_SIDR_REP) {
		mad_set(mad, MAD_SENDER_ID, id->remote_number);
		mad_set(mad, SIDR_REP_SERVICE,
			cm_service(id->port_space, id->local.port));
	} else {
		mad_set(mad, MAD_SENDER_ID, id->number);
		mad_set(mad, MAD_RECEIVER_ID, id->remote_number);
	}
}

void cm_send(struct cm_id *id, const struct mad *mad)
{
	struct cm_packet packet = { .traffic_class = id->traffic_class,
				    .mad = *mad };

	memcpy(packet.ends.saddr, id->local.gid, GID_LEN);
	memcpy(packet.ends.daddr, id->remote.gid, GID_LEN);
	cm_transmit(id->dev, &packet);
}

void cm_enter(struct cm_id *id, enum cm_state state)
{
	id->state = state;
	id->deadline = 0;
	id->retries = CM_RETRIES;
	if (state == CM_REQ_SENT || state == CM_REP_SENT ||
	    state == CM_DREQ_SENT || state == CM_TIMEWAIT)
		cm_start_timer(id, CM_RESEND_TIMEOUT);
}

/* Sends @mad with the program's private data, and enters @state. */
static int advance(struct cm_id *id, struct mad *mad, const void *data,
		   size_t len, enum cm_state state)
{
	if (len > mad_private_len(mad))
		return -EINVAL;
	if (len)
		memcpy(mad_private(mad), data, len);

	id->sent = *mad;
	cm_enter(id, state);
	cm_send(id, mad);
	return 0;
}

static void add_ip_header(const struct cm_id *id, struct mad *mad)
{
	struct mad_ip_header *header = mad_ip_header(mad);
	bool ipv4 = hfi1tid_is_ipv4(id->local.gid);
	size_t skip = ipv4 ? GID_LEN - 4 : 0;

	header->ip_version = (ipv4 ? 4 : 6) << 4;
	header->source_port = htobe16(id->local.port);
	memcpy(header->source + skip, id->local.gid + skip, GID_LEN - skip);
	memcpy(header->dest + skip, id->remote.gid + skip, GID_LEN - skip);
}

static void build_req(struct cm_id *id, struct mad *mad,
		      const struct rdma_ucm_conn_param *param)
{
	id->retry_count = min_t(u8, param->retry_count, MAX_RETRY_COUNT);

	cm_start_message(id, mad, MAD_REQ);
	mad_set(mad, REQ_GUID, port_guid());
	mad_set(mad, REQ_QPN, param->qp_num);
	mad_set(mad, REQ_PSN, id->receive_psn);
	mad_set(mad, REQ_TRANSPORT,
		id->qp_type == IBV_QPT_UC ? TRANSPORT_UC : TRANSPORT_RC);
	mad_set(mad, REQ_RESPONDER_RESOURCES, param->responder_resources);
	mad_set(mad, REQ_INITIATOR_DEPTH, param->initiator_depth);
	mad_set(mad, REQ_FLOW_CONTROL, !!param->flow_control);
	mad_set(mad, REQ_SRQ, !!param->srq);
	mad_set(mad, REQ_RETRY_COUNT, id->retry_count);
	mad_set(mad, REQ_RNR_RETRY_COUNT,
		min_t(u8, param->rnr_retry_count, MAX_RETRY_COUNT));
	mad_set(mad, REQ_REMOTE_CM_TIMEOUT, CM_RESEND_TIMEOUT);
	mad_set(mad, REQ_LOCAL_CM_TIMEOUT, CM_RESEND_TIMEOUT);
	mad_set(mad, REQ_CM_RETRIES, CM_RETRIES);

	mad_set(mad, REQ_PKEY, HFI1TID_DEFAULT_PKEY);
	mad_set(mad, REQ_MTU, id->mtu);
	mad_set(mad, REQ_LIDS, PERMISSIVE_LIDS);
	mad_set(mad, REQ_TRAFFIC_CLASS, id->traffic_class);
	mad_set(mad, REQ_HOP_LIMIT, CM_HOP_LIMIT);
	mad_set(mad, REQ_ACK_TIMEOUT, id->ack_timeout);
	memcpy(mad_at(mad, REQ_SENDER_GID), id->local.gid, GID_LEN);
	memcpy(mad_at(mad, REQ_RECEIVER_GID), id->remote.gid, GID_LEN);
}

int cm_connect(struct cm_command *cmd)
{
	const struct rdma_ucm_conn_param *param = &cmd->in.connect.conn_param;
	struct cm_id *id = cmd->id;
	struct mad mad;

	if (id->state != CM_ROUTE_RESOLVED || !param->valid ||
	    hfi1tid_is_multicast(id->remote.gid))
		return -EINVAL;
	if (cm_reserve_events(id, CM_CONNECTION_EVENTS))
		return -ENOMEM;

	if (cm_is_datagram(id)) {
		cm_start_message(id, &mad, MAD_SIDR_REQ);
		mad_set(&mad, SIDR_REQ_PKEY, HFI1TID_DEFAULT_PKEY);
	} else {
		build_req(id, &mad, param);
	}
	mad_set(&mad, MAD_SERVICE, cm_service(id->port_space, id->remote.port));
	add_ip_header(id, &mad);
	return advance(id, &mad, param->private_data, param->private_data_len,
		       CM_REQ_SENT);
}

static void build_rep(struct cm_id *id, struct mad *mad,
		      const struct rdma_ucm_conn_param *param)
{
	id->responder_resources = param->responder_resources;
	id->initiator_depth = param->initiator_depth;

	cm_start_message(id, mad, MAD_REP);
	mad_set(mad, REP_GUID, port_guid());
	mad_set(mad, REP_QPN, param->qp_num);
	mad_set(mad, REP_PSN, id->receive_psn);
	mad_set(mad, REP_RESPONDER_RESOURCES, param->responder_resources);
	mad_set(mad, REP_INITIATOR_DEPTH, param->initiator_depth);
	mad_set(mad, REP_ACK_DELAY, HFI1TID_MIN_TIMEOUT);
	mad_set(mad, REP_FLOW_CONTROL, !!param->flow_control);
	mad_set(mad, REP_SRQ, !!param->srq);
	mad_set(mad, REP_RNR_RETRY_COUNT,
		min_t(u8, param->rnr_retry_count, MAX_RETRY_COUNT));
}

/* The requester accepts too, once its QP is ready. */
int cm_accept(struct cm_command *cmd)
{
	const struct rdma_ucm_conn_param *param = &cmd->in.accept.conn_param;
	struct cm_id *id = cmd->id;
	struct mad mad;

	if (id->state == CM_REP_RECEIVED) {
		cm_start_message(id, &mad, MAD_RTU);
		return advance(id, &mad, NULL, 0, CM_ESTABLISHED);
	}
	if (id->state != CM_REQ_RECEIVED || !param->valid)
		return -EINVAL;
	if (cm_reserve_events(id, CM_CONNECTION_EVENTS))
		return -ENOMEM;

	id->uid = cmd->in.accept.uid;
	if (cm_is_datagram(id)) {
		cm_start_message(id, &mad, MAD_SIDR_REP);
		mad_set(&mad, SIDR_REP_QPN, param->qp_num);
		mad_set(&mad, SIDR_REP_QKEY, param->qkey ?: CM_UDP_QKEY);
	} else {
		build_rep(id, &mad, param);
	}
	return advance(id, &mad, param->private_data, param->private_data_len,
		       cm_is_datagram(id) ? CM_CLOSED : CM_REP_SENT);
}

static int reject(struct cm_id *id, u32 reason, const void *data, size_t len)
{
	struct mad mad;

	if (cm_is_datagram(id)) {
		cm_start_message(id, &mad, MAD_SIDR_REP);
		mad_set(&mad, SIDR_REP_STATUS, SIDR_REJECTED);
		return advance(id, &mad, data, len, CM_CLOSED);
	}

	cm_start_message(id, &mad, MAD_REJ);
	mad_set(&mad, REJ_REASON, reason);
	if (id->state == CM_REP_RECEIVED)
		mad_set(&mad, MAD_SUBJECT, SUBJECT_REP);
	else if (id->state != CM_REQ_RECEIVED)
		mad_set(&mad, MAD_SUBJECT, SUBJECT_OTHER);
	/* By this the peer finds a request whose answer we have not seen. */
	if (reason == REASON_TIMEOUT) {
		mad_set(&mad, REJ_INFO_LEN, sizeof(u64));
		mad_set(&mad, REJ_GUID, port_guid());
	}
	return advance(id, &mad, data, len, CM_CLOSED);
}

int cm_reject(struct cm_command *cmd)
{
	const struct rdma_ucm_reject *in = &cmd->in.reject;
	struct cm_id *id = cmd->id;

	if (id->state < CM_REQ_RECEIVED || id->state > CM_REP_RECEIVED)
		return -EINVAL;
	return reject(id, in->reason ?: REASON_CONSUMER, in->private_data,
		      in->private_data_len);
}

/* Data or a DREQ can overtake the RTU, and says as much as that would. */
void cm_establish(struct cm_id *id)
{
	if (id->state != CM_REP_SENT)
		return;

	cm_enter(id, CM_ESTABLISHED);
	cm_post(id, CM_EVENT_ESTABLISHED, 0);
}

/* Ends whatever the peer has been told of. */
void cm_hang_up(struct cm_id *id)
{
	struct mad mad;

	if (id->state == CM_ESTABLISHED) {
		cm_start_message(id, &mad, MAD_DREQ);
		mad_set(&mad, DREQ_QPN, id->remote_qpn);
		advance(id, &mad, NULL, 0, CM_DREQ_SENT);
	} else if (id->state == CM_REQ_SENT && !cm_is_datagram(id)) {
		reject(id, REASON_TIMEOUT, NULL, 0);
	} else if (id->state > CM_REQ_SENT && id->state < CM_ESTABLISHED) {
		reject(id, REASON_CONSUMER, NULL, 0);
	}
}

int cm_disconnect(struct cm_command *cmd)
{
	struct cm_id *id = cmd->id;

	if (id->state < CM_REQ_SENT)
		return -EINVAL;

	cm_establish(id);
	if (id->state == CM_ESTABLISHED)
		cm_hang_up(id);
	return 0;
}

int cm_notify(struct cm_command *cmd)
{
	if (cmd->in.notify.event != IBV_EVENT_COMM_EST)
		return -EINVAL;
	if (cmd->id->state != CM_REP_SENT)
		return cmd->id->state == CM_ESTABLISHED ? -EISCONN : -EINVAL;

	cm_establish(cmd->id);
	return 0;
}
