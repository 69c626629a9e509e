// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Looking for devices as any program does. That takes a new process for each
 * host, which also keeps a provider that crashes from taking the doctor along.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "doctor.h"
#include "kernel-abi/hfi1tid-environ.h"

#define PORT 1
#define MAX_MESSAGES 4096

/* The first GID that is not link-local, if any. */
static void describe_gid(json_object *object, struct ibv_context *context,
			 int table_len)
{
	char text[INET6_ADDRSTRLEN];
	struct in6_addr address;
	union ibv_gid gid;
	int i;

	for (i = 0; i < table_len; i++) {
		if (ibv_query_gid(context, PORT, i, &gid))
			continue;
		memcpy(&address, &gid, sizeof(address));
		if (IN6_IS_ADDR_UNSPECIFIED(&address) ||
		    IN6_IS_ADDR_LINKLOCAL(&address))
			continue;

		add_number(object, "gid_index", i);
		add_text(object, "gid", gid_text(&gid, text));
		return;
	}
}

static void describe_device(json_object *object, struct ibv_device *device)
{
	struct ibv_context *context = ibv_open_device(device);
	struct ibv_port_attr port;
	int error = context ? ibv_query_port(context, PORT, &port) :
		    errno   ?:
			      ENODEV;

	add_number(object, "error", error);
	if (!error)
		describe_gid(object, context, port.gid_tbl_len);
	if (context)
		ibv_close_device(context);
}

static int probe(int argc, char **argv)
{
	struct ibv_device **list = ibv_get_device_list(NULL), **device;
	json_object *devices = checked(json_object_new_object());

	for (device = list; device && *device; device++)
		describe_device(add_object(devices,
					   ibv_get_device_name(*device)),
				*device);
	print_json(devices);
	json_object_put(devices);
	if (list)
		ibv_free_device_list(list);
	return EXIT_SUCCESS;
}

const struct command probe_command = {
	.name = "probe",
	.help = "This is a part of 'hfi1tid doctor'.\n",
	.run = probe,
};

static _Noreturn void become_probe(bool embedded, const char *netdev)
{
	if (embedded) {
		set_variable(HFI1TID_ENV_NETDEV, netdev);
		set_variable(HFI1TID_ENV_WIRE, NULL);
		preload_device();
	}
	execl("/proc/self/exe", "hfi1tid", probe_command.name, NULL);
	err(EXIT_FAILURE, "/proc/self/exe");
}

struct probe probe_run(bool embedded, const char *netdev)
{
	int out = memfd_create("devices", MFD_CLOEXEC);
	int messages = memfd_create("messages", MFD_CLOEXEC);
	struct probe result;
	int status = 0;
	pid_t child;

	child = out < 0 || messages < 0 ? -1 : fork();
	if (child < 0)
		err(EXIT_FAILURE, "cannot start a process");
	if (!child) {
		dup2(out, STDOUT_FILENO);
		dup2(messages, STDERR_FILENO);
		become_probe(embedded, netdev);
	}

	waitpid(child, &status, 0);
	if (WIFSIGNALED(status))
		dprintf(messages, "hfi1tid: looking for devices ended in %s\n",
			strsignal(WTERMSIG(status)));
	lseek(out, 0, SEEK_SET);
	result.devices = json_object_from_fd(out);
	result.messages = checked(calloc(1, MAX_MESSAGES + 1));
	if (pread(messages, result.messages, MAX_MESSAGES, 0) < 0)
		err(EXIT_FAILURE, "cannot read the libraries' messages");
	close(messages);
	close(out);
	return result;
}

void probe_free(struct probe *probe)
{
	json_object_put(probe->devices);
	free(probe->messages);
}
