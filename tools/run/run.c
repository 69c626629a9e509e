// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* hfi1tid run: starts a program with the embedded device preloaded. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel-abi/hfi1tid-abi.h"
#include "kernel-abi/hfi1tid-environ.h"
#include "run.h"

static const char *checked_interface(const char *name)
{
	if (!if_nametoindex(name))
		errx(EXIT_TOOL_FAILED, "no network interface is named '%s'",
		     name);
	return name;
}

static const char *checked_size(const char *text)
{
	unsigned long long size;

	if (!parse_whole(text, &size) || size > HFI1TID_MAX_MSG_SIZE)
		usage_error("'%s' is not a number of bytes from 0 to %u", text,
			    HFI1TID_MAX_MSG_SIZE);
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

struct settings {
	struct stats stats;
	struct capture capture;
	const char *trace;
};

static void parse_options(int argc, char **argv, struct settings *settings)
{
	static const struct option options[] = {
		{ "netdev", required_argument, NULL, 'n' },
		{ "wire", no_argument, NULL, 'w' },
		{ "explain", no_argument, NULL, 'e' },
		{ "fault", required_argument, NULL, 'f' },
		{ "pcap", required_argument, NULL, 'p' },
		{ "stats", required_argument, NULL, 's' },
		{ "trace", required_argument, NULL, 'T' },
		{ "tid-threshold", required_argument, NULL, 't' },
		HELP_OPTION,
		{},
	};
	int option;

	/* Within another run, only the options that record still apply. */
	set_variable(HFI1TID_ENV_NETDEV, NULL);
	set_variable(HFI1TID_ENV_WIRE, NULL);
	set_variable(HFI1TID_ENV_FAULT, NULL);
	set_variable(HFI1TID_ENV_TID_THRESHOLD, NULL);

	while ((option = next_option(argc, argv, "+h", options)) != -1) {
		if (option == 'n')
			set_variable(HFI1TID_ENV_NETDEV,
				     checked_interface(optarg));
		else if (option == 'w')
			set_variable(HFI1TID_ENV_WIRE, "1");
		else if (option == 'e')
			set_variable(HFI1TID_ENV_EXPLAIN, "1");
		else if (option == 'f')
			add_faults(optarg);
		else if (option == 't')
			set_variable(HFI1TID_ENV_TID_THRESHOLD,
				     checked_size(optarg));
		else if (option == 'p')
			settings->capture.path = optarg;
		else if (option == 's')
			settings->stats.path = optarg;
		else
			settings->trace = optarg;
	}

	if (optind == argc)
		usage_error("no program to run");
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

/* Leaves @signals blocked, for us to pass on. */
static pid_t start_child(char **argv, sigset_t *signals)
{
	sigset_t original;
	sighandler_t on_child;
	pid_t child;

	/* Job control stops us along with the program, as the shell expects. */
	sigfillset(signals);
	sigdelset(signals, SIGTSTP);
	sigdelset(signals, SIGTTIN);
	sigdelset(signals, SIGTTOU);
	sigprocmask(SIG_BLOCK, signals, &original);
	on_child = signal(SIGCHLD, SIG_DFL);

	child = fork();
	if (child < 0)
		err(EXIT_TOOL_FAILED, "fork");
	if (child)
		return child;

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

static int run(int argc, char **argv)
{
	struct settings settings = {};
	struct capture *capture = &settings.capture;
	struct stats *stats = &settings.stats;
	sigset_t signals;
	pid_t child;
	int status;

	parse_options(argc, argv, &settings);
	preload_device();
	if (settings.trace)
		start_trace(settings.trace);
	if (!stats->path && !capture->path)
		execute(argv + optind);

	if (stats->path)
		stats_open(stats);
	if (capture->path)
		capture_open(capture);
	child = start_child(argv + optind, &signals);
	if (capture->path)
		capture_start(capture);
	status = forward_signals(child, &signals);
	if (stats->path)
		stats_write(stats);
	if (capture->path)
		capture_finish(capture);
	return end_like(status);
}

const struct command run_command = {
	"run",
	"run a program with an embedded device",
	"Usage: hfi1tid run [OPTION...] [--] PROGRAM [ARGUMENT...]\n"
	"\n"
	"Runs PROGRAM with an embedded RDMA device, hfi1tid0.\n"
	"\n"
	"  --netdev IF            also reach other hosts, by RoCEv2 on IF\n"
	"  --wire                 send even local traffic over UDP\n"
	"  --tid-threshold BYTES  the shortest transfer to go by TID RDMA;\n"
	"                         0 turns TID RDMA off\n"
	"  --explain              say on standard error why a QP fails\n"
	"  --pcap FILE            write the packets to FILE, for Wireshark\n"
	"  --stats FILE           write the counters to FILE as JSON at exit\n"
	"  --trace FILE           write the trace events to FILE\n"
	"  --fault FAULT,...      exercise the program's error handling:\n"
	"      drop=1% reorder=1% delay=2ms seed=7   for the packets it receives\n"
	"      fail-qp=COUNT fail-port=COUNT         after so many packets\n",
	run,
};
