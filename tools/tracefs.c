// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "instance.h"
#include "tracefs.h"

#define PREFIX "/sys/kernel/tracing/instances/hfi1tid-"
/* A line starts with a task's name, which may hold anything. */
#define TASK_WIDTH 16
#define EVENT_MARK ": hfi1tid_"

static char *instance;
static int pipe_fd = -1;

static int open_file(const char *name, int flags)
{
	char *path = format("%s/%s", instance, name);
	int fd = open(path, flags | O_CLOEXEC);

	free(path);
	return fd;
}

static bool set(const char *name, const char *value)
{
	int fd = open_file(name, O_WRONLY);
	bool done = fd >= 0 && write(fd, value, strlen(value)) >= 0;

	if (fd >= 0)
		close(fd);
	return done;
}

/* Those of tracers that were killed. The kernel keeps any that is being read. */
static void remove_leftovers(void)
{
	unsigned long long pid;
	glob_t found;
	size_t i;

	if (glob(PREFIX "*", 0, NULL, &found))
		return;
	for (i = 0; i < found.gl_pathc; i++)
		if (parse_whole(found.gl_pathv[i] + strlen(PREFIX), &pid) &&
		    (pid == (unsigned int)getpid() || kill((pid_t)pid, 0)))
			rmdir(found.gl_pathv[i]);
	globfree(&found);
}

static void remove_instance(void)
{
	if (pipe_fd >= 0)
		close(pipe_fd);
	rmdir(instance);
}

int tracefs_open(bool only_failures)
{
	remove_leftovers();
	instance = format(PREFIX "%d", getpid());
	if (mkdir(instance, 0700)) {
		warn("the module is left out: tracing it takes root, and tracefs on /sys/kernel/tracing");
		return -1;
	}

	atexit(remove_instance);
	pipe_fd = open_file("trace_pipe", O_RDONLY | O_NONBLOCK);
	/* An instance inherits the options, some of which change the lines. */
	if (pipe_fd < 0 || !set("trace_clock", "mono") ||
	    !set("buffer_percent", "0") || !set("options/context-info", "1") ||
	    !set("options/latency-format", "0") ||
	    !set(only_failures ? "events/hfi1tid/hfi1tid_qp_failure/enable" :
				 "events/hfi1tid/enable",
		 "1"))
		err(EXIT_FAILURE, "cannot set up %s", instance);
	return pipe_fd;
}

void tracefs_stop(void)
{
	set("tracing_on", "0");
}

/* From "TASK-PID [CPU] FLAGS TIME: hfi1tid_EVENT: DEVICE qp=DECIMAL REST". */
static char *convert_event(char *line)
{
	char *event = strlen(line) > TASK_WIDTH ?
			      strstr(line + TASK_WIDTH, EVENT_MARK) :
			      NULL;
	char *device, *rest;
	unsigned long qp;

	device = event ? strchr(event + strlen(EVENT_MARK), ' ') : NULL;
	rest = device ? strstr(device + 1, " qp=") : NULL;
	if (!rest)
		return NULL;

	*event = *device++ = *rest = '\0';
	qp = strtoul(rest + strlen(" qp="), &rest, 10);
	return format("%s %s %s qp=%#lx%s", (strrchr(line, ' ') ?: line) + 1,
		      device, event + strlen(EVENT_MARK), qp, rest);
}

/* From "CPU:NUMBER [LOST COUNT EVENTS]". */
static char *convert_loss(const char *line)
{
	const char *count = strstr(line, "[LOST ");

	if (!count)
		return NULL;
	return format("%.6f module lost: events=%lu", now_seconds(),
		      strtoul(count + strlen("[LOST "), NULL, 10));
}

/* The kernel gives a page of whole lines at most, if that much is asked for. */
bool tracefs_read(void (*show)(char *line))
{
	static char text[(64 << 10) + 1];
	ssize_t len = read(pipe_fd, text, sizeof(text) - 1);
	char *rest = text;

	if (len < 0 && errno != EAGAIN && errno != EINTR)
		err(EXIT_FAILURE, "cannot read %s", instance);
	if (len <= 0)
		return false;

	text[len] = '\0';
	while (rest) {
		char *raw = strsep(&rest, "\n");
		char *line = convert_event(raw) ?: convert_loss(raw);

		if (line)
			show(line);
		free(line);
	}
	return true;
}
