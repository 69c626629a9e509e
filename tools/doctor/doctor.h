/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* hfi1tid doctor: its checks, and what they share. */
#ifndef HFI1TID_TOOL_DOCTOR_H
#define HFI1TID_TOOL_DOCTOR_H

#include "tools/instance.h"

enum verdict {
	VERDICT_OK,
	VERDICT_NOTE, /* works, but could work better */
	VERDICT_FAIL,
};

struct doctor {
	const char *netdev; /* that the user asks about, or NULL */
	struct instance *instances;
	json_object *findings;
	bool failed;
	/* The embedded device can be tried on @netdev. */
	bool netdev_is_free;
};

/* doctor.c */
void report(struct doctor *doctor, const char *check, enum verdict verdict,
	    const char *template, ...) __attribute__((format(printf, 4, 5)));
/* For the last finding. */
void prescribe(struct doctor *doctor, const char *template, ...)
	__attribute__((format(printf, 2, 3)));
const struct instance *next_module_device(const struct instance *list);

/* network.c */
void check_network(struct doctor *doctor);
void check_buffers(struct doctor *doctor);

/* provider.c */
void check_providers(struct doctor *doctor);

/* probe.c: what a program finds, and what the libraries tell it meanwhile. */
struct probe {
	json_object *devices; /* by name */
	char *messages;
};

struct probe probe_run(bool embedded, const char *netdev);
void probe_free(struct probe *probe);

#endif
