// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <string.h>
#include <time.h>

#include "instance.h"

#define COMMAND_LEN 64

double now_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / NSEC_PER_SEC;
}

bool is_selected(const char *selector, const char *device, pid_t pid)
{
	unsigned long long number;

	return !selector || !strcmp(selector, device) ||
	       (pid && parse_whole(selector, &number) &&
		number == (unsigned int)pid);
}

/* The list is kept in the order of process ids. */
struct instance *add_instance(struct instance **list, const char *device,
			      pid_t pid)
{
	struct instance *instance = checked(calloc(1, sizeof(*instance)));

	snprintf(instance->device, sizeof(instance->device), "%s", device);
	instance->pid = pid;
	while (*list && (*list)->pid <= pid)
		list = &(*list)->next;
	instance->next = *list;
	*list = instance;
	return instance;
}

struct qp_entry *add_qp(struct instance *instance)
{
	size_t count = instance->num_qps++;

	/* The room doubles whenever the count is a power of two. */
	if (!(count & (count - 1)))
		instance->qps =
			checked(reallocarray(instance->qps, 2 * count ?: 1,
					     sizeof(struct qp_entry)));
	return memset(&instance->qps[count], 0, sizeof(struct qp_entry));
}

struct instance *read_instances(const char *selector)
{
	struct instance *list = NULL;

	read_module(&list, selector);
	read_processes(&list, selector);
	return list;
}

void warn_of_no_instance(const char *selector)
{
	if (selector)
		warnx("'%s' is no hfi1tid device, nor a process of yours that has the embedded one open",
		      selector);
	else
		warnx("the module has no device, and no process of yours has the embedded one open");
}

void free_instances(struct instance *list)
{
	while (list) {
		struct instance *next = list->next;

		free(list->qps);
		free(list);
		list = next;
	}
}

/* Names @device, and the process @pid unless that is 0. */
void add_identity(json_object *object, const char *device, pid_t pid)
{
	char command[COMMAND_LEN] = "";
	FILE *file;
	char *path;

	add_text(object, "device", device);
	if (!pid)
		return;

	path = format("/proc/%d/comm", pid);
	file = fopen(path, "re");
	if (file && fgets(command, sizeof(command), file))
		command[strcspn(command, "\n")] = '\0';
	if (file)
		fclose(file);
	free(path);
	add_number(object, "pid", pid);
	add_text(object, "command", command);
}
