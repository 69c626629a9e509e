// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A channel's queue of events. Its pipe holds a byte while there are any. */
#include <stdlib.h>
#include <unistd.h>

#include "id.h"

static void update_pipe(struct cm_channel *channel)
{
	char token = 0;

	while (read(channel->file.private_fd, &token, 1) > 0)
		;
	if (!list_empty(&channel->events) &&
	    write(channel->file.private_fd, &token, 1) < 0)
		complain(-errno, "cannot signal a CM event");
}

/*
 * A program would wait for ever for an event that was lost. So the step that
 * leads to one allocates it, while that step can still be refused.
 */
int cm_reserve_events(struct cm_id *id, u32 count)
{
	struct cm_event *event;

	list_for_each_entry(event, &id->spare_events, list)
		count -= !!count;
	while (count--) {
		event = calloc(1, sizeof(*event));
		if (!event)
			return -ENOMEM;
		list_add(&event->list, &id->spare_events);
	}
	return 0;
}

void cm_free_spare_events(struct cm_id *id)
{
	struct cm_event *event, *next;

	list_for_each_entry_safe(event, next, &id->spare_events, list)
		free(event);
}

/*
 * Returns a reserved event, for the caller to complete, or NULL. As in the
 * kernel, a request that has not been accepted gets none: accepting it fails.
 */
struct cm_event *cm_post(struct cm_id *id, enum cm_event_type type, int status)
{
	struct cm_event *event;

	if (!id->channel || !id->uid)
		return NULL;

	event = list_first_entry(&id->spare_events, struct cm_event, list);
	event->id = id;
	event->resp.uid = id->uid;
	event->resp.id = id->handle;
	event->resp.event = type;
	event->resp.status = status;
	list_move_tail(&event->list, &id->channel->events);
	update_pipe(id->channel);
	return event;
}

static void move_events(struct list_head *from, struct list_head *to,
			const struct cm_id *id, const struct cm_join *join)
{
	struct cm_event *event, *next;

	list_for_each_entry_safe(event, next, from, list) {
		if ((event->id == id || event->request == id) &&
		    (!join || event->join == join)) {
			list_move_tail(&event->list, to);
		}
	}
}

/* Drops the unread events of @id, or only those of its @join. */
void cm_withdraw_events(struct cm_id *id, const struct cm_join *join)
{
	struct cm_event *event, *next;
	struct list_head unread;

	INIT_LIST_HEAD(&unread);
	move_events(&id->channel->events, &unread, id, join);
	update_pipe(id->channel);

	list_for_each_entry_safe(event, next, &unread, list) {
		if (event->request && event->request != id) {
			cm_hang_up(event->request);
			cm_id_free(event->request);
		}
		free(event);
	}
}

int cm_get_event(struct cm_command *cmd)
{
	struct list_head *events = &cmd->channel->events;
	struct cm_event *event;

	if (list_empty(events))
		return -ENOMSG;

	event = list_first_entry(events, struct cm_event, list);
	cmd->out.event = event->resp;
	event->id->events_read++;
	if (event->join)
		event->join->events_read++;
	if (event->request) {
		event->request->hidden = false;
		event->id->backlog++;
	}

	list_del(&event->list);
	free(event);
	update_pipe(cmd->channel);
	return 0;
}

int cm_migrate_id(struct cm_command *cmd)
{
	struct cm_channel *old = cm_channel_find((int)cmd->in.migrate.fd);
	struct cm_channel *new = cmd->channel;
	struct cm_event *event;
	struct cm_id *id;

	id = old && old->dev == new->dev ? cm_id_find(old, cmd->in.migrate.id) :
					   NULL;
	if (!id)
		return -ENOENT;

	cmd->out.events_read = id->events_read;
	if (old == new)
		return 0;

	id->channel = new;
	move_events(&old->events, &new->events, id, NULL);
	list_for_each_entry(event, &new->events, list)
		if (event->request)
			event->request->channel = new;
	update_pipe(old);
	update_pipe(new);
	return 0;
}
