// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The findings, and the checks of the module and of locked memory. */
#include <linux/capability.h>
#include <net/if.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "doctor.h"

/* What perftest's --all registers. */
#define ENOUGH_LOCKED_KIB (16 * 1024 + 64)
/* The inode of the only user namespace in which CAP_IPC_LOCK lifts the limit. */
#define INITIAL_USER_NS 0xeffffffdU

static const char *const verdicts[] = { "ok", "note", "fail" };

static void add_formatted(json_object *finding, const char *name,
			  const char *template, va_list args)
{
	char *text;

	if (vasprintf(&text, template, args) < 0)
		text = NULL;
	add_text(finding, name, checked(text));
	free(text);
}

void report(struct doctor *doctor, const char *check, enum verdict verdict,
	    const char *template, ...)
{
	json_object *finding = append_object(doctor->findings);
	va_list args;

	doctor->failed |= verdict == VERDICT_FAIL;
	add_text(finding, "check", check);
	add_text(finding, "status", verdicts[verdict]);
	va_start(args, template);
	add_formatted(finding, "finding", template, args);
	va_end(args);
}

void prescribe(struct doctor *doctor, const char *template, ...)
{
	size_t last = json_object_array_length(doctor->findings) - 1;
	va_list args;

	va_start(args, template);
	add_formatted(json_object_array_get_idx(doctor->findings, last), "fix",
		      template, args);
	va_end(args);
}

const struct instance *next_module_device(const struct instance *list)
{
	while (list && list->pid)
		list = list->next;
	return list;
}

static void check_module(struct doctor *doctor)
{
	char *netdev = shell_quoted(doctor->netdev ?: "INTERFACE");

	if (device_is_preloaded()) {
		report(doctor, "module", VERDICT_NOTE,
		       "'hfi1tid run' hides the kernel's devices");
		prescribe(doctor, "to check them, run doctor by itself");
	} else if (!module_is_visible()) {
		report(doctor, "module", VERDICT_NOTE,
		       "it is not loaded; 'hfi1tid run' does not need it");
		prescribe(
			doctor,
			"for a kernel device, install hfi1tid-dkms, then: sudo modprobe hfi1tid");
	} else if (!next_module_device(doctor->instances)) {
		report(doctor, "module", VERDICT_NOTE,
		       "it is loaded, and has no device");
		prescribe(doctor,
			  "sudo rdma link add hfi1tid0 type hfi1tid netdev %s",
			  netdev);
	} else if (access("/sys/class/misc/rdma_cm", F_OK)) {
		report(doctor, "module", VERDICT_NOTE,
		       "it is loaded; rdma_ucm is not, until librdmacm asks for it");
		prescribe(doctor, "if that fails: sudo modprobe rdma_ucm");
	} else if (access("/dev/infiniband/rdma_cm", F_OK)) {
		report(doctor, "module", VERDICT_FAIL,
		       "/dev/infiniband/rdma_cm is missing, so librdmacm cannot use its devices");
		prescribe(doctor, "a container needs --device /dev/infiniband");
	} else {
		report(doctor, "module", VERDICT_OK,
		       "it is loaded, with rdma_cm");
	}
	free(netdev);
}

/* glibc does not declare this call. */
static bool may_lock_all_memory(void)
{
	struct __user_cap_header_struct header = {
		_LINUX_CAPABILITY_VERSION_3
	};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
	struct stat user_ns;

	return !stat("/proc/self/ns/user", &user_ns) &&
	       user_ns.st_ino == INITIAL_USER_NS &&
	       !syscall(SYS_capget, &header, sets) &&
	       sets[0].effective & CAP_TO_MASK(CAP_IPC_LOCK);
}

static void check_locked_memory(struct doctor *doctor)
{
	bool needed = module_is_visible();
	struct rlimit limit = {};
	unsigned long long kib;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	kib = limit.rlim_cur / 1024;
	if (limit.rlim_cur == RLIM_INFINITY || may_lock_all_memory()) {
		report(doctor, "memlock", VERDICT_OK,
		       "locked memory has no limit");
	} else if (kib >= ENOUGH_LOCKED_KIB) {
		report(doctor, "memlock", VERDICT_OK,
		       "a program can register %llu MiB with the module",
		       kib / 1024);
	} else {
		report(doctor, "memlock", needed ? VERDICT_FAIL : VERDICT_NOTE,
		       "the locked-memory limit of %llu KiB is too low for the module; 'hfi1tid run' locks none",
		       kib);
		prescribe(
			doctor,
			"ulimit -l unlimited, once /etc/security/limits.conf has '* - memlock unlimited'; a container needs --ulimit memlock=-1");
	}
}

static void print_findings(json_object *findings)
{
	size_t i;

	for (i = 0; i < json_object_array_length(findings); i++) {
		json_object *finding = json_object_array_get_idx(findings, i);

		printf("%-5s %-9s %s\n", text_of(finding, "status"),
		       text_of(finding, "check"), text_of(finding, "finding"));
		if (*text_of(finding, "fix"))
			printf("%15s fix: %s\n", "", text_of(finding, "fix"));
	}
}

static int examine(int argc, char **argv)
{
	static const struct option options[] = {
		{ "netdev", required_argument, NULL, 'n' },
		JSON_OPTION,
		HELP_OPTION,
		{},
	};
	struct doctor doctor = {};

	while (next_option(argc, argv, "jh", options) != -1)
		doctor.netdev = optarg;
	if (optind < argc)
		usage_error("unexpected argument '%s'", argv[optind]);
	if (doctor.netdev && !if_nametoindex(doctor.netdev))
		usage_error("no network interface is named '%s'",
			    doctor.netdev);

	doctor.findings = checked(json_object_new_array());
	doctor.instances = read_instances(NULL);
	check_module(&doctor);
	check_network(&doctor);
	check_providers(&doctor);
	check_locked_memory(&doctor);
	check_buffers(&doctor);

	if (wants_json)
		print_json(doctor.findings);
	else
		print_findings(doctor.findings);
	json_object_put(doctor.findings);
	free_instances(doctor.instances);
	return doctor.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command doctor_command = {
	"doctor",
	"check the set-up, and say how to mend it",
	"Usage: hfi1tid doctor [-j] [--netdev IF]\n"
	"\n"
	"Checks the module, the interfaces, UDP port 4791, the provider and its\n"
	"versions, GIDs, locked memory and socket buffers. The status is 1 if a\n"
	"check fails. Run it as the user who runs the programs.\n"
	"\n"
	"  --netdev IF  the interface that is to reach other hosts\n"
	"  -j, --json   print JSON\n",
	examine,
};
