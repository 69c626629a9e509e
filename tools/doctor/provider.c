// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Does a program find each device, and if not, why? */
#include <dlfcn.h>
#include <string.h>

#include "doctor.h"

/* The words in which the provider, the dynamic linker and libibverbs refuse. */
#define OTHER_RELEASE "hfi1tid: not loading: "
#define OTHER_SYMBOLS "IBVERBS_PRIVATE_"
#define OTHER_ABI "Driver hfi1tid does not support the kernel ABI"
#define OUR_COMPLAINT "hfi1tid: "

#define REBUILD \
	"install the libhfi1tid1 that was built for this libibverbs, or build hfi1tid again"

struct subject {
	const char *device;
	bool embedded;
	char *title;
};

/* Returns the length of the rest of the line from @words on, or 0. */
static int find_line(const char *messages, const char *words, const char **line)
{
	*line = strstr(messages, words);
	return *line ? (int)strcspn(*line, "\n") : 0;
}

/* libibverbs does not even look at a provider of another private ABI. */
static const char *other_private_abi(void)
{
	const char *error = load_provider() ? NULL : dlerror();

	return error && strstr(error, OTHER_SYMBOLS) ? error : NULL;
}

static bool report_versions(struct doctor *doctor,
			    const struct subject *subject, const char *messages)
{
	const char *line;
	int len;

	if ((len = find_line(messages, OTHER_ABI, &line))) {
		report(doctor, "versions", VERDICT_FAIL,
		       "%s and the provider differ in their ABI: %.*s",
		       subject->title, len, line);
		prescribe(
			doctor, "%s",
			subject->embedded ?
				"install one release of hfi1tid and libhfi1tid1" :
				"install one release of hfi1tid-dkms and libhfi1tid1, then: sudo rmmod hfi1tid && sudo modprobe hfi1tid");
		return true;
	}

	if (find_line(messages, OTHER_RELEASE, &line)) {
		line += strlen(OTHER_RELEASE);
		len = (int)strcspn(line, ";\n");
	} else if ((line = other_private_abi())) {
		len = (int)strlen(line);
	} else {
		return false;
	}
	report(doctor, "versions", VERDICT_FAIL,
	       "the provider for %s was built for another rdma-core: %.*s",
	       subject->title, len, line);
	prescribe(doctor, REBUILD);
	return true;
}

static void report_missing(struct doctor *doctor, const struct subject *subject,
			   const char *messages)
{
	char *dir = find_lib_dir(), *quoted = shell_quoted(dir);
	const char *line;
	int len = find_line(messages, OUR_COMPLAINT, &line);

	if (len) {
		report(doctor, "provider", VERDICT_FAIL,
		       "%s is not found: %.*s", subject->title, len, line);
		prescribe(doctor, "install hfi1tid again, all of one build");
	} else if (subject->embedded || !load_provider()) {
		report(doctor, "provider", VERDICT_FAIL,
		       "the provider for %s is missing from %s", subject->title,
		       dir);
		prescribe(doctor,
			  "install libhfi1tid1, or run cmake --install again");
	} else {
		report(doctor, "provider", VERDICT_FAIL,
		       "the provider for %s is missing from libibverbs' list, or its node from /dev/infiniband",
		       subject->title);
		prescribe(
			doctor,
			"install libhfi1tid1, or: export RDMAV_DRIVERS=%s/libhfi1tid; a container needs --device /dev/infiniband",
			quoted);
	}
	free(quoted);
	free(dir);
}

static void report_closed(struct doctor *doctor, const struct subject *subject,
			  const char *messages, int error)
{
	const char *line;
	int len = find_line(messages, OUR_COMPLAINT, &line);

	report(doctor, "provider", VERDICT_FAIL, "%s does not open: %.*s",
	       subject->title, len ?: -1, len ? line : strerror(error));
	prescribe(
		doctor, "%s",
		subject->embedded ?
			"it needs Unix and netlink sockets, memfd_create and a thread; look for a limit or a seccomp filter" :
			"install rdma-core for its udev rules, or: sudo chmod 666 /dev/infiniband/uverbs* /dev/infiniband/rdma_cm");
}

static void report_gid(struct doctor *doctor, const struct subject *subject,
		       json_object *device)
{
	if (*text_of(device, "gid")) {
		report(doctor, "gids", VERDICT_OK,
		       "on %s, use GID index %llu, which is %s", subject->title,
		       number_of(device, "gid_index"), text_of(device, "gid"));
		return;
	}

	report(doctor, "gids", VERDICT_FAIL, "%s has no GID that can be routed",
	       subject->title);
	prescribe(doctor, "bring its interface up, with an IP address");
}

static void check_device(struct doctor *doctor, const struct probe *probe,
			 const struct subject *subject)
{
	json_object *device =
		json_object_object_get(probe->devices, subject->device);

	if (!device) {
		if (!report_versions(doctor, subject, probe->messages))
			report_missing(doctor, subject, probe->messages);
	} else if (number_of(device, "error")) {
		report_closed(doctor, subject, probe->messages,
			      (int)number_of(device, "error"));
	} else {
		report(doctor, "provider", VERDICT_OK, "programs can open %s",
		       subject->title);
		report(doctor, "versions", VERDICT_OK,
		       "%s, the provider and libibverbs agree", subject->title);
		report_gid(doctor, subject, device);
	}
}

static void check_embedded(struct doctor *doctor)
{
	char title[] = "the embedded device";
	struct probe probe =
		probe_run(true, doctor->netdev_is_free ? doctor->netdev : NULL);

	check_device(doctor, &probe,
		     &(struct subject){ EMBEDDED_DEVICE, true, title });
	probe_free(&probe);
}

void check_providers(struct doctor *doctor)
{
	const struct instance *device = next_module_device(doctor->instances);
	struct probe probe;

	check_embedded(doctor);
	if (!device)
		return;

	probe = probe_run(false, NULL);
	for (; device; device = next_module_device(device->next)) {
		struct subject subject = { device->device, false,
					   format("the module's %s",
						  device->device) };

		check_device(doctor, &probe, &subject);
		free(subject.title);
	}
	probe_free(&probe);
}
