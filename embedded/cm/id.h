/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the parts of the connection manager share. */
#ifndef HFI1TID_EMBEDDED_CM_ID_H
#define HFI1TID_EMBEDDED_CM_ID_H

/* First, or the kernel's headers define its structures a second time. */
#include <netinet/in.h>

#include <infiniband/verbs.h>
#include <rdma/rdma_user_cm.h>

#include "embedded/uverbs/uverbs.h"
#include "mad.h"

/* An id's number on the wire starts with its slot, and ends with a serial. */
#define CM_SLOT_SHIFT 24
#define CM_HOP_LIMIT 64
#define CM_UDP_QKEY 0x01234567

/* Timeouts are exponents, as in verbs: 1.07 s, then 0.54 s and 69 s. */
#define CM_RESEND_TIMEOUT 18
#define CM_ACK_TIMEOUT 17
#define CM_PROGRAM_TIMEOUT 24
#define CM_RETRIES 15

/* An answer or ESTABLISHED, then an end, and TIMEWAIT_EXIT. */
#define CM_CONNECTION_EVENTS 3

/* The values are librdmacm's, whose header clashes with the kernel's. */
enum cm_event_type {
	CM_EVENT_ADDR_RESOLVED,
	CM_EVENT_ADDR_ERROR,
	CM_EVENT_ROUTE_RESOLVED,
	CM_EVENT_CONNECT_REQUEST = 4,
	CM_EVENT_CONNECT_RESPONSE,
	CM_EVENT_UNREACHABLE = 7,
	CM_EVENT_REJECTED,
	CM_EVENT_ESTABLISHED,
	CM_EVENT_DISCONNECTED,
	CM_EVENT_MULTICAST_JOIN = 12,
	CM_EVENT_TIMEWAIT_EXIT = 15,
};

enum cm_state {
	CM_IDLE,
	CM_BOUND,
	CM_LISTENING,
	CM_ADDR_RESOLVED,
	CM_ROUTE_RESOLVED,
	CM_REQ_SENT,
	CM_REQ_RECEIVED,
	CM_REP_SENT,
	CM_REP_RECEIVED,
	CM_ESTABLISHED,
	CM_DREQ_SENT,
	CM_TIMEWAIT,
	CM_CLOSED,
};

struct cm_address {
	sa_family_t family; /* as the program gave it; 0 if there is none yet */
	u16 port;
	u8 gid[GID_LEN];
};

struct cm_packet {
	struct hfi1tid_endpoints ends;
	u8 traffic_class;
	struct mad mad;
};

struct cm_channel {
	struct file file;
	struct device *dev;
	struct list_head events;
};

struct cm_id {
	struct list_head list;
	struct device *dev;
	u32 handle;
	/* NULL once the program has destroyed it, while its DREQ is repeated. */
	struct cm_channel *channel;
	u64 uid; /* 0 until a request is accepted */
	bool hidden; /* a request whose event has not been read */
	u32 events_read;
	struct list_head spare_events;
	u32 number;
	u16 port_space;
	u8 qp_type;
	enum cm_state state;

	struct cm_address local;
	struct cm_address remote;
	bool reuse_address;
	bool one_family;
	int claim; /* of the local port */
	struct watch listener;
	u32 backlog; /* room for more unread requests */

	/* What the QP is to be given. */
	u32 remote_qpn;
	u32 send_psn;
	u32 receive_psn;
	u8 mtu;
	u8 traffic_class;
	u8 ack_timeout;
	u8 retry_count;
	u8 rnr_retry_count;
	u8 responder_resources;
	u8 initiator_depth;

	u32 remote_number;
	u64 transaction;
	struct mad sent; /* the last message, for repeating */
	u64 deadline; /* 0 if nothing is awaited */
	u32 retries;
};

struct cm_join {
	struct list_head list;
	struct cm_id *id;
	u32 handle;
	u32 events_read;
};

struct cm_event {
	struct list_head list;
	struct cm_id *id;
	struct cm_id *request; /* which is the event's until that is read */
	struct cm_join *join;
	struct rdma_ucm_event_resp resp;
};

/* Private copies, zeroed beyond what was given. */
struct cm_command {
	struct cm_channel *channel;
	struct cm_id *id;
	union {
		struct rdma_ucm_create_id create_id;
		struct rdma_ucm_destroy_id destroy_id;
		struct rdma_ucm_bind_ip bind;
		struct rdma_ucm_resolve_ip resolve;
		struct rdma_ucm_connect connect;
		struct rdma_ucm_listen listen;
		struct rdma_ucm_accept accept;
		struct rdma_ucm_reject reject;
		struct rdma_ucm_init_qp_attr init_qp_attr;
		struct rdma_ucm_set_option set_option;
		struct rdma_ucm_notify notify;
		struct rdma_ucm_join_ip_mcast join;
		struct rdma_ucm_migrate_id migrate;
	} in;
	union {
		u32 handle;
		u32 events_read;
		struct rdma_ucm_query_route_resp route;
		struct ib_uverbs_qp_attr qp_attr;
		struct rdma_ucm_event_resp event;
	} out;
};

static inline struct cm_id **cm_place_of(struct cm *cm, u32 number)
{
	return &cm->by_number[number % CM_MAX_IDS];
}

static inline bool cm_is_datagram(const struct cm_id *id)
{
	return id->qp_type == IBV_QPT_UD;
}

static inline u64 cm_service(u16 port_space, u16 port)
{
	return (u64)port_space << 16 | port;
}

/* ucma.c */
struct cm_channel *cm_channel_find(int fd);

/* event.c */
int cm_reserve_events(struct cm_id *id, u32 count);
void cm_free_spare_events(struct cm_id *id);
struct cm_event *cm_post(struct cm_id *id, enum cm_event_type type, int status);
void cm_withdraw_events(struct cm_id *id, const struct cm_join *join);
int cm_get_event(struct cm_command *cmd);
int cm_migrate_id(struct cm_command *cmd);

/* id.c */
struct cm_id *cm_id_create(struct cm_channel *channel, u16 port_space,
			   u8 qp_type);
struct cm_id *cm_id_find(struct cm_channel *channel, u32 handle);
void cm_id_destroy(struct cm_id *id);
void cm_id_free(struct cm_id *id);
void cm_start_timer(struct cm_id *id, u32 timeout);
int cm_create_id(struct cm_command *cmd);
int cm_destroy_id(struct cm_command *cmd);
int cm_set_option(struct cm_command *cmd);

/* bind.c */
int cm_parse_address(struct cm_address *address,
		     const struct sockaddr_in6 *from);
bool cm_is_wildcard(const struct cm_address *address);
u16 cm_ephemeral_port(void);
int cm_bind_to(struct cm_id *id, const struct cm_address *address);
int cm_call_listener(struct device *dev, u64 service, const u8 *gid);
struct cm_id *cm_find_listener(struct cm *cm, u64 service, const u8 *gid);
int cm_bind(struct cm_command *cmd);
int cm_listen(struct cm_command *cmd);

/* route.c */
int cm_gid_index(struct device *dev, const u8 *gid);
int cm_fill_ah(const struct cm_id *id, const u8 *dgid,
	       struct ib_uverbs_ah_attr *ah);
int cm_resolve_address(struct cm_command *cmd);
int cm_resolve_route(struct cm_command *cmd);
int cm_query_route(struct cm_command *cmd);
int cm_init_qp_attr(struct cm_command *cmd);

/* join.c */
void cm_leave_all(struct cm_id *id);
int cm_join(struct cm_command *cmd);
int cm_leave(struct cm_command *cmd);

/* connect.c */
void cm_start_message(const struct cm_id *id, struct mad *mad,
		      enum mad_type type);
void cm_send(struct cm_id *id, const struct mad *mad);
void cm_enter(struct cm_id *id, enum cm_state state);
void cm_establish(struct cm_id *id);
void cm_hang_up(struct cm_id *id);
int cm_connect(struct cm_command *cmd);
int cm_accept(struct cm_command *cmd);
int cm_reject(struct cm_command *cmd);
int cm_disconnect(struct cm_command *cmd);
int cm_notify(struct cm_command *cmd);

/* receive.c */
void cm_receive(struct device *dev, const struct cm_packet *packet);
bool cm_default_answer(const struct cm_packet *packet,
		       struct cm_packet *answer);
void cm_expire(struct cm_id *id);
void cm_lose_slot(struct device *dev, u32 slot);

/* transport.c */
void cm_transport_init(struct cm *cm);
void cm_transport_close(struct cm *cm);
void cm_transmit(struct device *dev, const struct cm_packet *packet);
void cm_refuse(struct device *dev, const struct cm_packet *packet);

#endif
