// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The program reads events from a real pipe, so that it can block, poll and set
 * O_NONBLOCK as it likes. Our end is a second opening of that pipe, for both
 * reading and writing, which never blocks and never raises SIGPIPE.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "pipe.h"
#include "uverbs.h"

void channel_put(struct channel *channel)
{
	if (--channel->users)
		return;

	close_fd(&channel->file.private_fd);
	free(channel);
}

static void release(struct file *file)
{
	channel_put(container_of(file, struct channel, file));
}

/* Its one user is the program's descriptor. */
int channel_create(size_t event_size, struct channel **channel)
{
	struct channel *new = calloc(1, sizeof(*new));
	int err;

	if (!new)
		return -ENOMEM;

	hfi1tid_lock_init(&new->lock);
	new->event_size = event_size;
	new->users = 1;
	err = file_open_pipe(&new->file, release);
	if (err)
		free(new);
	else
		*channel = new;
	return err;
}

struct channel *channel_find(int fd, size_t event_size)
{
	struct file *file = file_find(fd, release);
	struct channel *channel;

	if (!file)
		return NULL;
	channel = container_of(file, struct channel, file);
	return channel->event_size == event_size ? channel : NULL;
}

static bool put(struct channel *channel, const void *event)
{
	int fd = channel->file.private_fd;

	if (write(fd, event, channel->event_size) > 0)
		return true;

	fcntl(fd, F_SETPIPE_SZ, 2 * fcntl(fd, F_GETPIPE_SZ));
	return write(fd, event, channel->event_size) > 0;
}

void channel_post(struct channel *channel, const void *event, u32 *posted)
{
	hfi1tid_lock(&channel->lock);
	*posted += put(channel, event);
	hfi1tid_unlock(&channel->lock);
}

/*
 * Removes an object's unread events. Returns how many of the @posted the
 * program has read, which libibverbs waits for it to acknowledge.
 */
u32 channel_withdraw(struct channel *channel, u64 user_handle, u32 posted)
{
	int fd = channel->file.private_fd;
	u64 event[2]; /* each kind starts with the handle */
	int queued = 0;
	ssize_t len;

	if (!posted)
		return 0;

	hfi1tid_lock(&channel->lock);
	ioctl(fd, FIONREAD, &queued);
	for (; queued > 0; queued -= (int)len) {
		len = read(fd, event, channel->event_size);
		if (len <= 0)
			break;
		if (event[0] == user_handle)
			posted--;
		else
			put(channel, event);
	}
	hfi1tid_unlock(&channel->lock);
	return posted;
}
