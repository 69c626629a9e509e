// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* hfi1tid trace: both hosts' events, as lines of "TIME SOURCE EVENT: VALUES". */
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "instance.h"
#include "tracefs.h"

/* Lines from one process before the others get a turn. */
#define TURN 256
/* Every process may be connected for its events, and for one failure. */
#define MAX_SOURCES (FIRST_PROCESS + 2 * HFI1TID_SLOTS)

enum source {
	STOP,
	MODULE,
	EVENTS_LISTENER,
	FAILURES_LISTENER,
	FIRST_PROCESS,
};

static struct pollfd sources[MAX_SOURCES];
static size_t num_sources = FIRST_PROCESS;
static unsigned long long lines_left = ~0ULL;
static const char *selector;

static void describe_values(json_object *object, char *values)
{
	while (values) {
		char *value = strsep(&values, " ");
		const char *name = strsep(&value, "=");

		add_number(object, name, strtoull(value ?: "", NULL, 0));
		if (values && !strcmp(text_of(object, "event"), "qp_failure")) {
			add_text(object, "reason", values);
			return;
		}
	}
}

static void show_line(char *line)
{
	char *copy = format("%s", make_printable(line)), *rest = copy;
	const char *time = strsep(&rest, " ");
	const char *source = strsep(&rest, " ") ?: "";
	const char *event = strsep(&rest, ":");
	unsigned long long pid = 0;
	const char *device = parse_whole(source, &pid) ? EMBEDDED_DEVICE :
							 source;
	json_object *object;

	if (!rest || !*rest || !lines_left ||
	    (!is_selected(selector, device, (pid_t)pid) &&
	     strcmp(event, "lost") != 0)) {
		free(copy);
		return;
	}

	lines_left--;
	if (wants_json) {
		object = checked(json_object_new_object());
		add_decimal(object, "time", strtod(time, NULL));
		add_text(object, "device", device);
		if (device != source)
			add_number(object, "pid", pid);
		add_text(object, "event", event);
		describe_values(object, rest + 1);
		print_json(object);
		json_object_put(object);
	} else {
		puts(line);
	}
	free(copy);
}

/* Returns false once the process has closed the connection. */
static bool hear_process(int sock)
{
	char line[HFI1TID_TRACE_LINE];
	int turn;

	for (turn = 0; turn < TURN; turn++) {
		ssize_t len = recv(sock, line, sizeof(line), 0);

		if (len <= 0)
			return len && errno == EAGAIN;
		line[len - 1] = '\0';
		show_line(line);
	}
	return true;
}

static void add_process(const struct pollfd *listener, bool stopping)
{
	int sock;

	if (!listener->revents || num_sources == MAX_SOURCES)
		return;
	sock = accept_process(listener->fd);
	if (sock < 0)
		return;

	if (stopping)
		shutdown(sock, SHUT_RD);
	sources[num_sources++] = (struct pollfd){ sock, POLLIN };
}

/* Returns false if nothing had come. */
static bool hear_sources(bool stopping)
{
	size_t i, kept = FIRST_PROCESS;
	bool busy = false;

	if (poll(sources, num_sources, stopping ? 0 : -1) < 0)
		return true;

	if (sources[MODULE].revents)
		busy = tracefs_read(show_line);
	for (i = FIRST_PROCESS; i < num_sources; i++) {
		busy |= !!sources[i].revents;
		if (sources[i].revents && !hear_process(sources[i].fd))
			close(sources[i].fd);
		else
			sources[kept++] = sources[i];
	}
	num_sources = kept;
	add_process(&sources[EVENTS_LISTENER], stopping);
	add_process(&sources[FAILURES_LISTENER], stopping);
	return busy || num_sources > kept;
}

/* Nothing more can come, so what has come can be read to its end. */
static void stop_sources(void)
{
	size_t i;

	sources[STOP].fd = -1;
	if (sources[MODULE].fd >= 0)
		tracefs_stop();
	for (i = EVENTS_LISTENER; i < num_sources; i++)
		shutdown(sources[i].fd, SHUT_RD);
}

static void ask_to_stop(int signal_number)
{
	int saved = errno;

	eventfd_write(sources[STOP].fd, 1);
	errno = saved;
}

/* We must not die of these with the module's events turned on. */
static void catch_signals(void)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE };
	struct sigaction action = { .sa_handler = ask_to_stop };
	size_t i;

	sources[STOP].fd = eventfd(0, EFD_CLOEXEC);
	if (sources[STOP].fd < 0)
		err(EXIT_FAILURE, "eventfd");
	for (i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &action, NULL);
}

static void open_sources(bool only_failures)
{
	size_t i;

	for (i = 0; i < FIRST_PROCESS; i++)
		sources[i] = (struct pollfd){ -1, POLLIN };
	catch_signals();
	sources[FAILURES_LISTENER].fd =
		listen_to_processes(HFI1TID_FAILURES_SOCKET);
	if (module_is_visible())
		sources[MODULE].fd = tracefs_open(only_failures);
	if (only_failures)
		return;

	sources[EVENTS_LISTENER].fd =
		listen_to_processes(HFI1TID_EVENTS_SOCKET);
	ask_processes_for_events();
}

/* The embedded device and its processes may be yet to come. */
static bool selector_can_match(void)
{
	struct instance *devices = NULL;
	unsigned long long pid;
	bool found;

	if (!selector || !strcmp(selector, EMBEDDED_DEVICE) ||
	    parse_whole(selector, &pid))
		return true;

	read_module(&devices, selector);
	found = devices;
	free_instances(devices);
	return found;
}

static int show_trace(int argc, char **argv)
{
	static const struct option options[] = {
		{ "failures", no_argument, NULL, 'f' },
		{ "count", required_argument, NULL, 'n' },
		JSON_OPTION,
		HELP_OPTION,
		{},
	};
	bool only_failures = false, stopping = false;
	int option;

	while ((option = next_option(argc, argv, "fn:jh", options)) != -1) {
		if (option == 'f')
			only_failures = true;
		else
			lines_left = parse_count(optarg);
	}
	selector = only_operand(argc, argv);
	if (!selector_can_match()) {
		warn_of_no_instance(selector);
		return EXIT_FAILURE;
	}

	open_sources(only_failures);
	warnx("tracing; Ctrl-C stops it");
	while (lines_left && !fflush(stdout) &&
	       (hear_sources(stopping) || !stopping)) {
		if (sources[STOP].revents && !stopping) {
			stop_sources();
			stopping = true;
		}
	}
	/* A reader such as head has had all that it wanted. */
	if (ferror(stdout) && errno == EPIPE)
		clearerr(stdout);
	return EXIT_SUCCESS;
}

const struct command trace_command = {
	"trace",
	"show events as they happen, and why QPs fail",
	"Usage: hfi1tid trace [-j] [-f] [-n COUNT] [DEVICE | PID]\n"
	"\n"
	"Shows the trace events of your processes on the embedded device, present\n"
	"and to come, and as root those of the module.\n"
	"\n"
	"  -f, --failures     show only the line that says why a QP fails,\n"
	"                     which slows nothing down\n"
	"  -n, --count COUNT  stop after so many lines\n"
	"  -j, --json         print each line as JSON\n",
	show_trace,
};
