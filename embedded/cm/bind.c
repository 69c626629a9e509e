// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Ports. A bound id claims an abstract name made of its service and its scope,
 * which is an address or one of three wildcards. A listener also takes calls
 * under that name, which is how a request finds its process.
 */
#include <arpa/inet.h>
#include <stdlib.h>

#include "id.h"

#define FIRST_EPHEMERAL_PORT 32768
#define EPHEMERAL_PORTS 28232
#define BIND_TRIES 1000
#define MAX_BACKLOG 1024

static const u8 any_ipv4[GID_LEN] = { [10] = 0xff, 0xff };
static const u8 any_ipv6[GID_LEN];
/* A multicast address, which is never bound. */
static const u8 any_family[GID_LEN] = { 0xff };

int cm_parse_address(struct cm_address *address,
		     const struct sockaddr_in6 *from)
{
	if (!gid_from_sockaddr(address->gid, (const struct sockaddr *)from))
		return -EAFNOSUPPORT;

	/* Both families have the port in the same place. */
	address->family = from->sin6_family;
	address->port = ntohs(from->sin6_port);
	return 0;
}

static const u8 *wildcard_for(const u8 *gid)
{
	return hfi1tid_is_ipv4(gid) ? any_ipv4 : any_ipv6;
}

bool cm_is_wildcard(const struct cm_address *address)
{
	return gid_equal(address->gid, wildcard_for(address->gid));
}

static const u8 *scope_of(const struct cm_id *id)
{
	return gid_equal(id->local.gid, any_ipv6) && !id->one_family ?
		       any_family :
		       id->local.gid;
}

static bool covers(const u8 *scope, const u8 *gid)
{
	return gid_equal(scope, gid) || gid_equal(scope, any_family) ||
	       (!gid_equal(gid, any_family) &&
		gid_equal(scope, wildcard_for(gid)));
}

static u64 local_service(const struct cm_id *id)
{
	return cm_service(id->port_space, id->local.port);
}

static struct peer_name port_name(u64 service, const u8 *scope)
{
	char text[INET6_ADDRSTRLEN];

	return peers_name("cm/%llx/%s", service,
			  inet_ntop(AF_INET6, scope, text, sizeof(text)));
}

static bool clashes_with(const struct cm_id *id, const u8 *other)
{
	const u8 *scope = scope_of(id);

	if (gid_equal(scope, other) && id->claim >= 0)
		return false;
	return (covers(scope, other) || covers(other, scope)) &&
	       peers_is_claimed(port_name(local_service(id), other));
}

static bool clashes(const struct cm_id *id)
{
	struct port_gid entry;
	u32 index;

	for (index = 0; index < HFI1TID_GID_TABLE_LEN; index++)
		if (port_query_gid(&id->dev->port, index, &entry) &&
		    clashes_with(id, entry.gid))
			return true;
	return clashes_with(id, any_ipv4) || clashes_with(id, any_ipv6) ||
	       clashes_with(id, any_family);
}

/* Claims and then looks, so that of two rivals at least one sees the other. */
static int claim_port(struct cm_id *id)
{
	int claim = peers_claim(port_name(local_service(id), scope_of(id)));

	if (claim < 0)
		return claim;

	id->claim = claim;
	if (!clashes(id))
		return 0;

	close_fd(&id->claim);
	return -EADDRINUSE;
}

u16 cm_ephemeral_port(void)
{
	return FIRST_EPHEMERAL_PORT + arc4random_uniform(EPHEMERAL_PORTS);
}

static int claim_any_port(struct cm_id *id)
{
	int tries, err = -EADDRINUSE;

	for (tries = 0; tries < BIND_TRIES && err == -EADDRINUSE; tries++) {
		id->local.port = cm_ephemeral_port();
		err = claim_port(id);
	}
	return err;
}

/* Ids that reuse an address claim it only if they listen. */
int cm_bind_to(struct cm_id *id, const struct cm_address *address)
{
	int err;

	if (id->state != CM_IDLE)
		return -EINVAL;
	if (!cm_is_wildcard(address) && cm_gid_index(id->dev, address->gid) < 0)
		return -EADDRNOTAVAIL;

	id->local = *address;
	if (!address->port)
		err = claim_any_port(id);
	else if (id->reuse_address)
		err = clashes(id) ? -EADDRINUSE : 0;
	else
		err = claim_port(id);

	if (err)
		id->local = (struct cm_address){};
	else
		id->state = CM_BOUND;
	return err;
}

int cm_bind(struct cm_command *cmd)
{
	struct cm_address address;

	return cm_parse_address(&address, &cmd->in.bind.addr) ?:
		       cm_bind_to(cmd->id, &address);
}

int cm_listen(struct cm_command *cmd)
{
	struct cm_address any = { .family = AF_INET };
	u32 backlog = cmd->in.listen.backlog;
	struct cm_id *id = cmd->id;
	int err = 0;

	memcpy(any.gid, any_ipv4, GID_LEN);
	if (id->state == CM_IDLE)
		err = cm_bind_to(id, &any);
	else if (id->state != CM_BOUND)
		err = -EINVAL;

	if (!err && id->claim < 0)
		err = claim_port(id);
	if (!err)
		err = peers_listen(id->dev, &id->listener,
				   port_name(local_service(id), scope_of(id)));
	if (err)
		return err;

	id->backlog = backlog && backlog < MAX_BACKLOG ? backlog : MAX_BACKLOG;
	id->state = CM_LISTENING;
	return 0;
}

/* Returns a link to the process that listens for @service at @gid. */
int cm_call_listener(struct device *dev, u64 service, const u8 *gid)
{
	const u8 *scopes[] = { gid, wildcard_for(gid), any_family };
	int sock = -ECONNREFUSED;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(scopes) && sock == -ECONNREFUSED; i++)
		sock = peers_call_name(dev, port_name(service, scopes[i]),
				       PEER_CM_REQUEST, 0, -1);
	return sock;
}

struct cm_id *cm_find_listener(struct cm *cm, u64 service, const u8 *gid)
{
	struct cm_id *id;

	list_for_each_entry(id, &cm->ids, list)
		if (id->state == CM_LISTENING && local_service(id) == service &&
		    covers(scope_of(id), gid))
			return id;
	return NULL;
}
