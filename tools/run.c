// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* hfi1tid run: starts a program with the embedded device preloaded. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <libgen.h>
#include <net/if.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel-abi/hfi1tid-abi.h"
#include "kernel-abi/hfi1tid-environ.h"
#include "tool.h"

#define EMBEDDED_LIBRARY "libhfi1tid-embedded.so"
/* libibverbs keeps a device's sysfs path in 256 bytes. */
#define MAX_LIB_DIR_LEN 190

static const char *checked_interface(const char *name)
{
	if (!if_nametoindex(name))
		errx(EXIT_TOOL_FAILED, "no network interface is named '%s'",
		     name);
	return name;
}

static const char *checked_size(const char *text)
{
	if (!*text || text[strspn(text, "0123456789")] ||
	    strtoull(text, NULL, 10) > HFI1TID_MAX_MSG_SIZE)
		errx(EXIT_USAGE, "'%s' is not a number of bytes from 0 to %u",
		     text, HFI1TID_MAX_MSG_SIZE);
	return text;
}

/* The program's processes append to it, from whatever directory. */
static void start_trace(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
	char *dir = *path == '/' ? format("%s", "") : get_current_dir_name();
	char *absolute;

	if (fd < 0 || !dir)
		err(EXIT_TOOL_FAILED, "cannot write %s", path);
	close(fd);

	absolute = format("%s/%s", dir, path);
	set_variable(HFI1TID_ENV_TRACE, absolute);
	free(absolute);
	free(dir);
}

static void parse_options(int argc, char **argv, struct stats *stats)
{
	static const struct option options[] = {
		{ "netdev", required_argument, NULL, 'n' },
		{ "wire", no_argument, NULL, 'w' },
		{ "stats", required_argument, NULL, 's' },
		{ "trace", required_argument, NULL, 'T' },
		{ "tid-threshold", required_argument, NULL, 't' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	const char *trace = NULL;
	int option;

	/* Within another run, only its --stats and --trace still apply. */
	set_variable(HFI1TID_ENV_NETDEV, NULL);
	set_variable(HFI1TID_ENV_WIRE, NULL);
	set_variable(HFI1TID_ENV_TID_THRESHOLD, NULL);

	optind = 2;
	while ((option = getopt_long(argc, argv, "+h", options, NULL)) != -1) {
		if (option == 'n')
			set_variable(HFI1TID_ENV_NETDEV,
				     checked_interface(optarg));
		else if (option == 'w')
			set_variable(HFI1TID_ENV_WIRE, "1");
		else if (option == 't')
			set_variable(HFI1TID_ENV_TID_THRESHOLD,
				     checked_size(optarg));
		else if (option == 's')
			stats->path = optarg;
		else if (option == 'T')
			trace = optarg;
		else
			usage(option == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
	}

	if (optind == argc) {
		warnx("no program to run");
		usage(EXIT_USAGE);
	}
	if (trace)
		start_trace(trace);
}

/* Beside our own bin/, so that a build or an installation can be moved. */
static char *find_lib_dir(void)
{
	char *self = realpath("/proc/self/exe", NULL);
	char *dir;

	if (!self)
		err(EXIT_TOOL_FAILED, "/proc/self/exe");
	dir = format("%s/" HFI1TID_LIBDIR, dirname(dirname(self)));
	free(self);

	if (strpbrk(dir, ":;$") || strlen(dir) > MAX_LIB_DIR_LEN)
		errx(EXIT_TOOL_FAILED,
		     "cannot load libraries from '%s': the path must have at most %d bytes, and no ':', ';' or '$'",
		     dir, MAX_LIB_DIR_LEN);
	return dir;
}

/* Last, so that a sanitizer's runtime stays first. */
static void append_to(const char *name, const char *item)
{
	const char *old = getenv(name);
	char *value = old && *old ? format("%s:%s", old, item) :
				    format("%s", item);

	set_variable(name, value);
	free(value);
}

static void preload_device(void)
{
	char *dir = find_lib_dir();
	char *private_dir = format("%s/hfi1tid", dir);
	char *library = format("%s/" EMBEDDED_LIBRARY, private_dir);
	char *provider = format("%s/libhfi1tid", dir);
	char *sysfs = format("%s/sysfs", private_dir);

	if (access(library, R_OK))
		err(EXIT_TOOL_FAILED, "%s", library);

	/* LD_PRELOAD is split at spaces; LD_LIBRARY_PATH is not. */
	if (strchr(dir, ' '))
		append_to("LD_LIBRARY_PATH", private_dir);
	append_to("LD_PRELOAD", strchr(dir, ' ') ? EMBEDDED_LIBRARY : library);
	append_to("RDMAV_DRIVERS", provider);
	set_variable("SYSFS_PATH", sysfs);

	free(sysfs);
	free(provider);
	free(library);
	free(private_dir);
	free(dir);
}

static _Noreturn void execute(char **argv)
{
	execvp(argv[0], argv);
	err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "%s", argv[0]);
}

/* A terminal signals the child by itself, but its hang-up only a session leader. */
static bool is_for_child(const siginfo_t *info)
{
	if (info->si_code == SI_KERNEL)
		return (info->si_signo == SIGHUP ||
			info->si_signo == SIGCONT) &&
		       getsid(0) == getpid();
	return info->si_signo != SIGCHLD;
}

/* Returns the child's wait status. */
static int forward_signals(pid_t child, const sigset_t *signals)
{
	siginfo_t info;
	int status;

	while (waitpid(child, &status, WNOHANG) != child)
		if (sigwaitinfo(signals, &info) > 0 && is_for_child(&info))
			kill(child, info.si_signo);
	return status;
}

static int supervise(char **argv)
{
	sigset_t signals, original;
	sighandler_t on_child;
	pid_t child;

	/* Job control stops us along with the program, as the shell expects. */
	sigfillset(&signals);
	sigdelset(&signals, SIGTSTP);
	sigdelset(&signals, SIGTTIN);
	sigdelset(&signals, SIGTTOU);
	sigprocmask(SIG_BLOCK, &signals, &original);
	on_child = signal(SIGCHLD, SIG_DFL);

	child = fork();
	if (child < 0)
		err(EXIT_TOOL_FAILED, "fork");
	if (child)
		return forward_signals(child, &signals);

	/* The one signal that we cannot pass on. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGCHLD, on_child);
	sigprocmask(SIG_SETMASK, &original, NULL);
	execute(argv);
}

static int end_like(int status)
{
	sigset_t fatal;

	if (WIFEXITED(status))
		return WEXITSTATUS(status);

	/* Our own core would overwrite the program's. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	signal(WTERMSIG(status), SIG_DFL);
	sigemptyset(&fatal);
	sigaddset(&fatal, WTERMSIG(status));
	raise(WTERMSIG(status));
	sigprocmask(SIG_UNBLOCK, &fatal, NULL);
	return EXIT_TOOL_FAILED;
}

int run_command(int argc, char **argv)
{
	struct stats stats = {};
	int status;

	parse_options(argc, argv, &stats);
	preload_device();
	if (!stats.path)
		execute(argv + optind);

	stats_open(&stats);
	status = supervise(argv + optind);
	stats_write(&stats);
	return end_like(status);
}
