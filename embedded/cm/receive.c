// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The steps of a connection that the peer takes, or fails to take. */
#include "id.h"

/* How often we ask again when nobody listens, and after 67 ms at least. */
#define LISTENER_RETRIES 5
#define LISTENER_TIMEOUT 14

static u8 copy_private(u8 *to, const struct mad *mad)
{
	memcpy(to, mad_private(mad), mad_private_len(mad));
	return mad_private_len(mad);
}

static void add_private(struct cm_event *event, const struct mad *mad)
{
	struct rdma_ucm_conn_param *conn = &event->resp.param.conn;
	struct rdma_ucm_ud_param *ud = &event->resp.param.ud;

	if (cm_is_datagram(event->id))
		ud->private_data_len = copy_private(ud->private_data, mad);
	else
		conn->private_data_len = copy_private(conn->private_data, mad);
}

/* Returns the event, or NULL. */
static struct cm_event *fail(struct cm_id *id, enum cm_event_type type,
			     int status)
{
	cm_enter(id, CM_CLOSED);
	return cm_post(id, type, status);
}

/* Frees an id that the program has destroyed. */
static void finish(struct cm_id *id, int status)
{
	if (!id->channel) {
		cm_id_free(id);
		return;
	}
	cm_enter(id, CM_TIMEWAIT);
	cm_post(id, CM_EVENT_DISCONNECTED, status);
}

/* What to say to a message that no id expects; returns false for nothing. */
bool cm_default_answer(const struct cm_packet *packet, struct cm_packet *answer)
{
	const struct mad *mad = &packet->mad;
	u64 service = mad_get(mad, MAD_SERVICE);
	struct cm_id nobody = {
		.number = mad_is_request(mad) ? 0 : mad_addressee(mad),
		.remote_number = mad_get(mad, MAD_SENDER_ID),
		.transaction = mad_get(mad, MAD_TRANSACTION),
		.port_space = service >> 16,
		.local.port = service,
	};

	*answer = (struct cm_packet){};
	memcpy(answer->ends.saddr, packet->ends.daddr, GID_LEN);
	memcpy(answer->ends.daddr, packet->ends.saddr, GID_LEN);

	switch (mad_get(mad, MAD_TYPE)) {
	case MAD_REQ:
		cm_start_message(&nobody, &answer->mad, MAD_REJ);
		mad_set(&answer->mad, REJ_REASON, REASON_NO_LISTENER);
		return true;
	case MAD_REP:
		cm_start_message(&nobody, &answer->mad, MAD_REJ);
		mad_set(&answer->mad, MAD_SUBJECT, SUBJECT_REP);
		mad_set(&answer->mad, REJ_REASON, REASON_INVALID_ID);
		return true;
	case MAD_DREQ:
		cm_start_message(&nobody, &answer->mad, MAD_DREP);
		return true;
	case MAD_SIDR_REQ:
		cm_start_message(&nobody, &answer->mad, MAD_SIDR_REP);
		mad_set(&answer->mad, SIDR_REP_STATUS, SIDR_NO_LISTENER);
		return true;
	default:
		return false;
	}
}

static bool has_ends(const struct cm_id *id, const struct cm_packet *packet)
{
	return gid_equal(id->remote.gid, packet->ends.saddr) &&
	       gid_equal(id->local.gid, packet->ends.daddr);
}

static struct cm_id *find_by_sender(struct cm *cm,
				    const struct cm_packet *packet)
{
	u32 sender = mad_get(&packet->mad, MAD_SENDER_ID);
	struct cm_id *id;

	list_for_each_entry(id, &cm->ids, list)
		if (id->state >= CM_REQ_RECEIVED &&
		    id->remote_number == sender && has_ends(id, packet))
			return id;
	return NULL;
}

static struct cm_id *find_addressee(struct cm *cm,
				    const struct cm_packet *packet)
{
	u32 sender = mad_get(&packet->mad, MAD_SENDER_ID);
	u32 number = mad_addressee(&packet->mad);
	struct cm_id *id = *cm_place_of(cm, number);

	if (!number)
		return find_by_sender(cm, packet);
	if (!id || id->number != number || id->state < CM_REQ_SENT ||
	    !has_ends(id, packet))
		return NULL;
	return id->state == CM_REQ_SENT || id->remote_number == sender ? id :
									 NULL;
}

/* The peer has missed our answer, or the program has yet to give one. */
static void answer_again(struct cm_id *id, enum mad_subject subject)
{
	enum cm_state undecided = subject == SUBJECT_REQ ? CM_REQ_RECEIVED :
							   CM_REP_RECEIVED;
	struct mad mad;

	if (id->state != undecided) {
		if (mad_get(&id->sent, MAD_TYPE) > MAD_REQ)
			cm_send(id, &id->sent);
	} else if (!cm_is_datagram(id)) {
		cm_start_message(id, &mad, MAD_MRA);
		mad_set(&mad, MAD_SUBJECT, subject);
		mad_set(&mad, MRA_TIMEOUT, CM_PROGRAM_TIMEOUT);
		cm_send(id, &mad);
	}
}

static bool suits(const struct cm_id *listener, const struct mad *mad)
{
	u32 transport = listener->qp_type == IBV_QPT_UC ? TRANSPORT_UC :
							  TRANSPORT_RC;

	if (mad_ip_header(mad)->version)
		return false;
	if (mad_get(mad, MAD_TYPE) == MAD_SIDR_REQ)
		return cm_is_datagram(listener);
	return !cm_is_datagram(listener) &&
	       mad_get(mad, REQ_TRANSPORT) == transport;
}

/* What the peer can initiate, we must be able to respond to. */
static void read_req(struct cm_id *id, const struct mad *mad,
		     struct rdma_ucm_conn_param *param)
{
	id->remote_qpn = mad_get(mad, REQ_QPN);
	id->send_psn = mad_get(mad, REQ_PSN);
	id->mtu = mad_get(mad, REQ_MTU);
	id->traffic_class = mad_get(mad, REQ_TRAFFIC_CLASS);
	id->ack_timeout = mad_get(mad, REQ_ACK_TIMEOUT);
	id->retry_count = mad_get(mad, REQ_RETRY_COUNT);
	id->rnr_retry_count = mad_get(mad, REQ_RNR_RETRY_COUNT);
	id->responder_resources = mad_get(mad, REQ_INITIATOR_DEPTH);
	id->initiator_depth = mad_get(mad, REQ_RESPONDER_RESOURCES);

	param->retry_count = id->retry_count;
	param->flow_control = mad_get(mad, REQ_FLOW_CONTROL);
	param->srq = mad_get(mad, REQ_SRQ);
}

static void describe_peer(const struct cm_id *id,
			  struct rdma_ucm_conn_param *param)
{
	param->qp_num = id->remote_qpn;
	param->rnr_retry_count = id->rnr_retry_count;
	param->responder_resources = id->responder_resources;
	param->initiator_depth = id->initiator_depth;
}

static void take_addresses(struct cm_id *id, const struct cm_id *listener,
			   const struct cm_packet *packet)
{
	id->local.family = hfi1tid_is_ipv4(packet->ends.daddr) ? AF_INET :
								 AF_INET6;
	id->local.port = listener->local.port;
	memcpy(id->local.gid, packet->ends.daddr, GID_LEN);
	id->remote.family = id->local.family;
	id->remote.port = be16toh(mad_ip_header(&packet->mad)->source_port);
	memcpy(id->remote.gid, packet->ends.saddr, GID_LEN);
}

/* A request for which there is no room is dropped, and comes again. */
static void queue_request(struct cm_id *listener,
			  const struct cm_packet *packet)
{
	const struct mad *mad = &packet->mad;
	struct cm_event *event;
	struct cm_id *id;

	if (!listener->backlog || cm_reserve_events(listener, 1))
		return;
	id = cm_id_create(listener->channel, listener->port_space,
			  listener->qp_type);
	if (!id)
		return;
	event = cm_post(listener, CM_EVENT_CONNECT_REQUEST, 0);
	if (!event) {
		cm_id_free(id);
		return;
	}

	listener->backlog--;
	id->hidden = true;
	id->state = CM_REQ_RECEIVED;
	id->remote_number = mad_get(mad, MAD_SENDER_ID);
	id->transaction = mad_get(mad, MAD_TRANSACTION);
	id->mtu = port_status(&id->dev->port).mtu;
	take_addresses(id, listener, packet);

	event->request = id;
	event->resp.id = id->handle;
	add_private(event, mad);
	if (!cm_is_datagram(id)) {
		read_req(id, mad, &event->resp.param.conn);
		describe_peer(id, &event->resp.param.conn);
	}
}

/* Another process's --netdev does not open our listeners to the network. */
static void receive_request(struct device *dev, const struct cm_packet *packet)
{
	struct cm_id *id = find_by_sender(&dev->cm, packet);

	if (id) {
		answer_again(id, SUBJECT_REQ);
		return;
	}

	id = cm_find_listener(&dev->cm, mad_get(&packet->mad, MAD_SERVICE),
			      packet->ends.daddr);
	if (id && suits(id, &packet->mad) &&
	    (dev->port.has_netdev ||
	     port_is_local(&dev->port, packet->ends.saddr)))
		queue_request(id, packet);
	else
		cm_refuse(dev, packet);
}

static void receive_rep(struct cm_id *id, const struct mad *mad)
{
	struct cm_event *event;

	if (id->state != CM_REQ_SENT) {
		answer_again(id, SUBJECT_REP);
		return;
	}

	id->remote_number = mad_get(mad, MAD_SENDER_ID);
	id->remote_qpn = mad_get(mad, REP_QPN);
	id->send_psn = mad_get(mad, REP_PSN);
	id->rnr_retry_count = mad_get(mad, REP_RNR_RETRY_COUNT);
	id->responder_resources = mad_get(mad, REP_INITIATOR_DEPTH);
	id->initiator_depth = mad_get(mad, REP_RESPONDER_RESOURCES);
	cm_enter(id, CM_REP_RECEIVED);

	event = cm_post(id, CM_EVENT_CONNECT_RESPONSE, 0);
	if (!event)
		return;
	add_private(event, mad);
	describe_peer(id, &event->resp.param.conn);
	event->resp.param.conn.flow_control = mad_get(mad, REP_FLOW_CONTROL);
	event->resp.param.conn.srq = mad_get(mad, REP_SRQ);
}

/*
 * perftest and qperf let their client go ahead before they listen, and count on
 * its request being slower. So a listener gets half a second to appear.
 */
static bool await_listener(struct cm_id *id)
{
	if (id->state != CM_REQ_SENT ||
	    CM_RETRIES - id->retries >= LISTENER_RETRIES)
		return false;

	cm_start_timer(id, LISTENER_TIMEOUT);
	return true;
}

static void receive_sidr_rep(struct cm_id *id, const struct mad *mad)
{
	int status = (int)mad_get(mad, SIDR_REP_STATUS);
	struct ib_uverbs_ah_attr ah = {};
	struct cm_event *event;

	if (id->state != CM_REQ_SENT ||
	    (status == SIDR_NO_LISTENER && await_listener(id)))
		return;

	status = status ?: cm_fill_ah(id, id->remote.gid, &ah);
	cm_enter(id, CM_CLOSED);
	event = cm_post(id,
			status ? CM_EVENT_UNREACHABLE : CM_EVENT_ESTABLISHED,
			status);
	if (!event)
		return;
	add_private(event, mad);
	event->resp.param.ud.ah_attr = ah;
	event->resp.param.ud.qp_num = mad_get(mad, SIDR_REP_QPN);
	event->resp.param.ud.qkey = mad_get(mad, SIDR_REP_QKEY);
}

static void receive_mra(struct cm_id *id, const struct mad *mad)
{
	if (id->state != CM_REQ_SENT && id->state != CM_REP_SENT)
		return;

	id->remote_number = mad_get(mad, MAD_SENDER_ID);
	cm_start_timer(id, mad_get(mad, MRA_TIMEOUT));
}

static void receive_rej(struct cm_id *id, const struct mad *mad)
{
	int reason = (int)mad_get(mad, REJ_REASON);
	struct cm_event *event;

	if (reason == REASON_NO_LISTENER && await_listener(id))
		return;

	if (id->state == CM_DREQ_SENT) {
		finish(id, 0);
	} else if (id->state <= CM_ESTABLISHED) {
		event = fail(id, CM_EVENT_REJECTED, reason);
		if (event)
			add_private(event, mad);
	}
}

static void receive_dreq(struct cm_id *id, const struct cm_packet *packet)
{
	/* The REP was lost; both will come again. */
	if (id->state == CM_REQ_SENT)
		return;

	cm_refuse(id->dev, packet);
	cm_establish(id);
	if (id->state >= CM_REP_RECEIVED && id->state <= CM_DREQ_SENT)
		finish(id, 0);
}

void cm_receive(struct device *dev, const struct cm_packet *packet)
{
	const struct mad *mad = &packet->mad;
	u32 type = mad_get(mad, MAD_TYPE);
	struct cm_id *id;

	if (mad_is_request(mad)) {
		receive_request(dev, packet);
		return;
	}

	id = find_addressee(&dev->cm, packet);
	if (!id || cm_is_datagram(id) != (type == MAD_SIDR_REP))
		cm_refuse(dev, packet);
	else if (type == MAD_SIDR_REP)
		receive_sidr_rep(id, mad);
	else if (type == MAD_REP)
		receive_rep(id, mad);
	else if (type == MAD_RTU)
		cm_establish(id);
	else if (type == MAD_MRA)
		receive_mra(id, mad);
	else if (type == MAD_REJ)
		receive_rej(id, mad);
	else if (type == MAD_DREQ)
		receive_dreq(id, packet);
	else if (type == MAD_DREP && id->state == CM_DREQ_SENT)
		finish(id, 0);
}

/* May free @id. */
void cm_expire(struct cm_id *id)
{
	if (id->state == CM_TIMEWAIT) {
		cm_enter(id, CM_CLOSED);
		cm_post(id, CM_EVENT_TIMEWAIT_EXIT, 0);
	} else if (id->retries) {
		id->retries--;
		cm_start_timer(id, CM_RESEND_TIMEOUT);
		cm_send(id, &id->sent);
	} else if (id->state == CM_DREQ_SENT) {
		finish(id, -ETIMEDOUT);
	} else {
		cm_hang_up(id);
		fail(id, CM_EVENT_UNREACHABLE, -ETIMEDOUT);
	}
}

/* A process has gone. Its peers hear what the kernel would have told them. */
void cm_lose_slot(struct device *dev, u32 slot)
{
	struct cm_id *id, *next;

	list_for_each_entry_safe(id, next, &dev->cm.ids, list) {
		if (id->state < CM_REQ_SENT || id->state > CM_DREQ_SENT ||
		    id->remote_number >> CM_SLOT_SHIFT != slot ||
		    !port_is_local(&dev->port, id->remote.gid))
			continue;

		if (id->state >= CM_ESTABLISHED)
			finish(id, 0);
		else
			fail(id, CM_EVENT_REJECTED, REASON_CONSUMER);
	}
}
