// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Address handles, and the multicast groups of each QP. */
#include <netinet/in.h>
#include <stdlib.h>

#include "engine/mcast.h"
#include "uverbs.h"

/* The provider keeps the route itself. */
struct ah {
	struct object object;
	struct pd *pd;
};

struct membership {
	struct list_head list;
	u8 gid[GID_LEN];
};

static bool is_ipv4(const u8 *gid)
{
	struct in6_addr address;

	memcpy(&address, gid, sizeof(address));
	return IN6_IS_ADDR_V4MAPPED(&address);
}

static int check_route(struct port *port, const struct ib_uverbs_ah_attr *attr)
{
	struct port_gid source;

	if (!attr->is_global || attr->port_num != 1)
		return -EINVAL;
	if (!port_query_gid(port, attr->grh.sgid_index, &source))
		return -ENODATA;
	return is_ipv4(source.gid) == is_ipv4(attr->grh.dgid) ? 0 : -EINVAL;
}

int cmd_create_ah(struct command *cmd)
{
	const struct ib_uverbs_create_ah *in = &cmd->in.create_ah;
	struct context *context = cmd->context;
	struct pd *pd = object_find(context, OBJECT_PD, in->pd_handle);
	int err = pd ? check_route(&context->dev->port, &in->attr) : -EINVAL;
	struct ah *ah;

	if (err)
		return err;
	if (context->num_ahs == HFI1TID_MAX_AH)
		return -ENOMEM;
	ah = object_create(context, OBJECT_AH, sizeof(*ah));
	if (!ah)
		return -ENOMEM;

	ah->pd = pd;
	pd->object.users++;
	context->num_ahs++;
	cmd->out.create_ah.ah_handle = ah->object.handle;
	return 0;
}

int ah_destroy(struct object *object)
{
	container_of(object, struct ah, object)->pd->object.users--;
	object->context->num_ahs--;
	return 0;
}

int cmd_destroy_ah(struct command *cmd)
{
	return object_destroy(cmd->context, OBJECT_AH,
			      cmd->in.destroy_ah.ah_handle, NULL);
}

static struct membership *find_membership(struct qp *qp, const u8 *gid)
{
	struct membership *member;

	list_for_each_entry(member, &qp->groups, list)
		if (gid_equal(member->gid, gid))
			return member;
	return NULL;
}

static int join(struct qp *qp, const u8 *gid)
{
	int gained = hfi1tid_mcast_attach(&qp->base.engine, gid);
	int err;

	if (gained <= 0)
		return gained;

	err = device_join(qp->object.context->dev, gid);
	if (err)
		hfi1tid_mcast_detach(&qp->base.engine, gid);
	return err;
}

static void leave(struct qp *qp, struct membership *member)
{
	if (hfi1tid_mcast_detach(&qp->base.engine, member->gid) > 0)
		device_leave(qp->object.context->dev, member->gid);
	list_del(&member->list);
	free(member);
}

int cmd_attach_mcast(struct command *cmd)
{
	const struct ib_uverbs_attach_mcast *in = &cmd->in.attach_mcast;
	struct qp *qp = object_find(cmd->context, OBJECT_QP, in->qp_handle);
	struct membership *member;
	int err;

	if (!qp)
		return -EINVAL;
	if (find_membership(qp, in->gid))
		return 0;
	member = malloc(sizeof(*member));
	if (!member)
		return -ENOMEM;

	err = join(qp, in->gid);
	if (err) {
		free(member);
		return err;
	}

	memcpy(member->gid, in->gid, sizeof(member->gid));
	list_add(&member->list, &qp->groups);
	return 0;
}

int cmd_detach_mcast(struct command *cmd)
{
	const struct ib_uverbs_detach_mcast *in = &cmd->in.detach_mcast;
	struct qp *qp = object_find(cmd->context, OBJECT_QP, in->qp_handle);
	struct membership *member = qp ? find_membership(qp, in->gid) : NULL;

	if (!member)
		return -EINVAL;

	leave(qp, member);
	return 0;
}

void qp_leave_groups(struct qp *qp)
{
	struct membership *member, *next;

	list_for_each_entry_safe(member, next, &qp->groups, list)
		leave(qp, member);
}
