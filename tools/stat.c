// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* hfi1tid stat: counters, TID use and the congestion log. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <string.h>

#include "instance.h"

#define COUNTER_NAME(id, name) #name,
const char *const counter_names[] = { HFI1TID_COUNTERS(COUNTER_NAME) };

typedef int (*query_fn)(struct ibv_context *context, void *info, size_t size);

static struct ibv_context *open_device(const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL), **device = list;
	struct ibv_context *context = NULL;
	int error = ENODEV;

	while (device && *device &&
	       strcmp(ibv_get_device_name(*device), name) != 0)
		device++;
	if (device && *device) {
		context = ibv_open_device(*device);
		error = errno;
	}
	if (list)
		ibv_free_device_list(list);
	errno = error;
	return context;
}

/* Returns NULL, or why the provider could not tell. */
static const char *ask_provider(struct instance *instance)
{
	void *provider = load_provider();
	query_fn query_tid, query_log;
	struct ibv_context *context;
	int error;

	if (!provider)
		return dlerror();
	query_tid = (query_fn)dlsym(provider, "hfi1tid_dv_query_device");
	query_log = (query_fn)dlsym(provider, "hfi1tid_dv_query_congestion");
	if (!query_tid || !query_log)
		return "the provider lacks the calls";
	context = open_device(instance->device);
	if (!context)
		return strerror(errno);

	error = query_tid(context, &instance->tid, sizeof(instance->tid)) ?:
			query_log(context, &instance->congestion,
				  sizeof(instance->congestion));
	ibv_close_device(context);
	return error ? strerror(error) : NULL;
}

static void describe_tid(json_object *tid,
			 const struct hfi1tid_device_info *info)
{
	add_number(tid, "threshold", info->threshold);
	add_number(tid, "entries", info->entries);
	add_number(tid, "free_entries", info->free_entries);
	add_number(tid, "programmed_entries", info->programmed_entries);
	add_number(tid, "flows", info->flows);
	add_number(tid, "free_flows", info->free_flows);
	add_number(tid, "grant_budget", info->grant_budget);
	add_number(tid, "granted_bytes", info->granted_bytes);
	add_number(tid, "waiters", info->waiters);
}

static void describe_event(json_object *object,
			   const struct hfi1tid_congestion_event *event)
{
	char peer[INET6_ADDRSTRLEN];

	add_decimal(object, "time", (double)event->time_ns / NSEC_PER_SEC);
	add_number(object, "qp", event->local_qp);
	add_text(object, "peer", gid_text(event->remote_gid, peer));
	add_number(object, "peer_qp", event->remote_qp);
	add_number(object, "sl", event->sl);
	add_number(object, "ccti", event->ccti);
}

static void describe_congestion(json_object *object,
				const struct hfi1tid_congestion_log *log)
{
	json_object *events;
	unsigned int i;

	add_number(object, "total", log->total);
	add_number(object, "threshold", log->threshold);
	events = add_array(object, "events");
	for (i = 0; i < log->count; i++)
		describe_event(append_object(events), &log->events[i]);
}

/* Returns false if some of it could not be read. */
static bool describe(json_object *object, struct instance *instance)
{
	const char *failure = instance->pid ? NULL : ask_provider(instance);
	json_object *counters;
	int i;

	add_identity(object, instance->device, instance->pid);
	add_text(object, "host", instance->pid ? "embedded" : "module");
	add_number(object, "qps", instance->num_qps);
	counters = add_object(object, "counters");
	for (i = 0; i < HFI1TID_NUM_COUNTERS; i++)
		add_number(counters, counter_names[i], instance->counter[i]);

	if (failure) {
		warnx("cannot read the TID use of %s: %s; try 'hfi1tid doctor'",
		      text_of(object, "device"), failure);
		return false;
	}
	describe_tid(add_object(object, "tid"), &instance->tid);
	describe_congestion(add_object(object, "congestion"),
			    &instance->congestion);
	return true;
}

static void print_numbers(json_object *numbers, bool with_zeros)
{
	json_object_object_foreach(numbers, name, value) {
		if (with_zeros || json_object_get_uint64(value))
			printf("    %-20s %15s\n", name,
			       json_object_get_string(value));
	}
}

static void print_congestion(json_object *log)
{
	json_object *events = json_object_object_get(log, "events");
	size_t i, count = json_object_array_length(events);
	double now = now_seconds();

	printf("  congestion log: %llu events at a CCTI of %llu or more\n",
	       number_of(log, "total"), number_of(log, "threshold"));
	for (i = 0; i < count; i++) {
		json_object *event = json_object_array_get_idx(events, i);

		printf("    %.3f s ago: QP %#llx to QP %#llx on %s, CCTI %llu\n",
		       now - json_object_get_double(
				     json_object_object_get(event, "time")),
		       number_of(event, "qp"), number_of(event, "peer_qp"),
		       text_of(event, "peer"), number_of(event, "ccti"));
	}
}

static void print_instance(json_object *object)
{
	json_object *tid = json_object_object_get(object, "tid");

	printf("%s: %s", text_of(object, "device"), text_of(object, "host"));
	if (number_of(object, "pid"))
		printf(" in process %s (%s)", text_of(object, "pid"),
		       text_of(object, "command"));
	printf(", QPs: %llu\n", number_of(object, "qps"));

	puts("  counters, other than 0:");
	print_numbers(json_object_object_get(object, "counters"), false);
	if (!tid)
		return;

	puts("  TID use:");
	print_numbers(tid, true);
	print_congestion(json_object_object_get(object, "congestion"));
}

static int show_stat(int argc, char **argv)
{
	static const struct option options[] = { JSON_OPTION, HELP_OPTION, {} };
	json_object *all = checked(json_object_new_array());
	struct instance *list, *instance;
	const char *selector;
	bool complete;
	size_t i;

	next_option(argc, argv, "jh", options);
	selector = only_operand(argc, argv);
	list = read_instances(selector);
	complete = list;
	if (!list)
		warn_of_no_instance(selector);
	for (instance = list; instance; instance = instance->next)
		complete &= !instance->silent &&
			    describe(append_object(all), instance);

	if (wants_json)
		print_json(all);
	else
		for (i = 0; i < json_object_array_length(all); i++)
			print_instance(json_object_array_get_idx(all, i));
	json_object_put(all);
	free_instances(list);
	return complete ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command stat_command = {
	"stat",
	"show counters, TID use and the congestion log",
	"Usage: hfi1tid stat [-j] [DEVICE | PID]\n"
	"\n"
	"Shows the counters, TID use and congestion log of each of the module's\n"
	"devices, and of each of your processes that has the embedded device open.\n"
	"\n"
	"  -j, --json  print JSON\n",
	show_stat,
};
