// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Joining a multicast group only yields its address handle. The device enters
 * the group when librdmacm attaches the QP.
 */
#include <stdlib.h>

#include "id.h"

int cm_join(struct cm_command *cmd)
{
	struct cm_id *id = cmd->id;
	struct ib_uverbs_ah_attr ah;
	struct cm_address group;
	struct cm_event *event;
	struct cm_join *join;
	int err;

	err = cm_parse_address(&group, &cmd->in.join.addr);
	if (err)
		return err;
	if (!cm_is_datagram(id) || !hfi1tid_is_multicast(group.gid) ||
	    (id->state != CM_BOUND && id->state != CM_ADDR_RESOLVED) ||
	    hfi1tid_is_ipv4(group.gid) != hfi1tid_is_ipv4(id->local.gid) ||
	    cm_fill_ah(id, group.gid, &ah))
		return -EINVAL;

	join = cm_reserve_events(id, 1) ? NULL : calloc(1, sizeof(*join));
	event = join ? cm_post(id, CM_EVENT_MULTICAST_JOIN, 0) : NULL;
	if (!event) {
		free(join);
		return -ENOMEM;
	}

	join->id = id;
	join->handle = ++id->dev->cm.serial;
	list_add(&join->list, &id->dev->cm.joins);
	cmd->out.handle = join->handle;

	event->join = join;
	event->resp.uid = cmd->in.join.uid;
	event->resp.id = join->handle;
	event->resp.param.ud.qp_num = HFI1TID_MULTICAST_QPN;
	event->resp.param.ud.qkey = CM_UDP_QKEY;
	event->resp.param.ud.ah_attr = ah;
	return 0;
}

static void leave(struct cm_join *join)
{
	cm_withdraw_events(join->id, join);
	list_del(&join->list);
	free(join);
}

int cm_leave(struct cm_command *cmd)
{
	struct cm_join *join;

	list_for_each_entry(join, &cmd->channel->dev->cm.joins, list) {
		if (join->handle == cmd->in.destroy_id.id &&
		    join->id->channel == cmd->channel) {
			cmd->out.events_read = join->events_read;
			leave(join);
			return 0;
		}
	}
	return -ENOENT;
}

void cm_leave_all(struct cm_id *id)
{
	struct cm_join *join, *next;

	list_for_each_entry_safe(join, next, &id->dev->cm.joins, list)
		if (join->id == id)
			leave(join);
}
