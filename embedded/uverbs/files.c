// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <unistd.h>

#include "embedded/process.h"
#include "pipe.h"

/* The kernel's default ceiling. Only the pages in use take memory. */
#define MAX_FDS (1 << 20)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int cancel_state;
static struct list_head all_files = { &all_files, &all_files };
/* Read without the lock, by each close() of the program. */
static struct file *files[MAX_FDS];

void control_lock(void)
{
	pthread_mutex_lock(&lock);
	cancel_state = cancellation_hold();
}

void control_unlock(void)
{
	int state = cancel_state;

	pthread_mutex_unlock(&lock);
	cancellation_restore(state);
}

static void before_fork(void)
{
	control_lock();
	device_before_fork();
}

static void after_fork_in_parent(void)
{
	device_after_fork(false);
	control_unlock();
}

/* The child's copies become plain descriptors, on which commands fail. */
static void after_fork_in_child(void)
{
	struct file *file;

	list_for_each_entry(file, &all_files, list) {
		files[file->fd] = NULL;
		close_fd(&file->private_fd);
	}
	INIT_LIST_HEAD(&all_files);
	process_take_ownership();
	exit_forget_threads();
	device_after_fork(true);
	control_unlock();
}

/* Early, so that handlers which use verbs run outside of ours. */
static __attribute__((constructor)) void watch_forks(void)
{
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

int file_install(struct file *file, int fd, void (*release)(struct file *file))
{
	if (fd >= MAX_FDS)
		return -EMFILE;

	file->fd = fd;
	file->release = release;
	list_add(&file->list, &all_files);
	process_take_ownership();
	WRITE_ONCE(files[fd], file);
	return 0;
}

/*
 * Gives the program the reading end of a pipe. Ours is a second opening of it,
 * for both reading and writing, which never blocks and never raises SIGPIPE.
 */
int file_open_pipe(struct file *file, void (*release)(struct file *file))
{
	char path[32];
	int ends[2];
	int err;

	if (pipe2(ends, O_CLOEXEC))
		return -errno;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", ends[1]);
	file->private_fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	err = file->private_fd < 0 ? -errno :
				     file_install(file, ends[0], release);
	close(ends[1]);
	if (err) {
		close_fd(&file->private_fd);
		close(ends[0]);
	}
	return err;
}

bool file_is_ours(int fd)
{
	return fd >= 0 && fd < MAX_FDS && READ_ONCE(files[fd]) &&
	       process_is_owner();
}

/* A file's kind is told by how it is released. */
struct file *file_find(int fd, void (*release)(struct file *file))
{
	return file_is_ours(fd) && files[fd]->release == release ? files[fd] :
								   NULL;
}

static void uninstall(struct file *file)
{
	WRITE_ONCE(files[file->fd], NULL);
	list_del(&file->list);
	file->release(file);
}

void file_close(int fd)
{
	control_lock();
	if (files[fd])
		uninstall(files[fd]);
	control_unlock();
}

void files_close_range(unsigned int first, unsigned int last)
{
	struct file *file, *next;

	if (!process_is_owner())
		return;

	control_lock();
	list_for_each_entry_safe(file, next, &all_files, list)
		if ((unsigned int)file->fd >= first &&
		    (unsigned int)file->fd <= last)
			uninstall(file);
	control_unlock();
}
