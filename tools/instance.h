/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An instance is a device of the module's, or one process's embedded device. */
#ifndef HFI1TID_TOOL_INSTANCE_H
#define HFI1TID_TOOL_INSTANCE_H

#include <infiniband/verbs.h>

#include "kernel-abi/hfi1tid-inspect.h"
#include "tool.h"

#define EMBEDDED_DEVICE "hfi1tid0"

struct qp_entry {
	struct hfi1tid_qp_figures figures;
	pid_t pid; /* 0 for a kernel user's */
};

struct instance {
	struct instance *next;
	char device[IBV_SYSFS_NAME_MAX];
	pid_t pid; /* 0 for the module's */
	/* What follows could not be read, and the user has been told. */
	bool silent;

	unsigned int ifindex; /* where it has the UDP port in this namespace */
	__u64 counter[HFI1TID_NUM_COUNTERS];
	struct qp_entry *qps;
	size_t num_qps;
	double read_at; /* in seconds of CLOCK_MONOTONIC */

	/* Netlink has no place for these, so only a process brings them. */
	struct hfi1tid_device_info tid;
	struct hfi1tid_congestion_log congestion;
};

/* instance.c. @selector is a device's name, a process id, or NULL for all. */
struct instance *read_instances(const char *selector);
void warn_of_no_instance(const char *selector);
void free_instances(struct instance *list);
bool is_selected(const char *selector, const char *device, pid_t pid);
struct instance *add_instance(struct instance **list, const char *device,
			      pid_t pid);
struct qp_entry *add_qp(struct instance *instance);
void add_identity(json_object *object, const char *device, pid_t pid);
double now_seconds(void);

/* processes.c */
void read_processes(struct instance **list, const char *selector);
void ask_processes_for_events(void);
int listen_to_processes(const char *name);
int accept_process(int listener);

/* nldev.c */
bool module_is_visible(void);
void read_module(struct instance **list, const char *selector);

#endif
