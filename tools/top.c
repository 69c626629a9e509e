// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* hfi1tid top: each QP's rates, from two readings of its totals. */
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "instance.h"

#define MIN_INTERVAL 0.01
#define MAX_INTERVAL 86400
#define CLEAR_SCREEN "\033[H\033[J"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"
/* The heading, the count of QPs left out, and the cursor's line. */
#define OTHER_LINES 3
#define IDENTITY "%-9s %7s %-13.13s %8s %-4s %-5s"
#define RATE " %7s"

/* In the order of HFI1TID_QP_TOTALS. */
static const char *const headings[] = {
	"TX-B/s", "RX-B/s", "REQ/s",   "RETX/s", "TMO/s",
	"RNR/s",  "TIDW/s", "LINKW/s", "CNP/s",
};

#define ONE(name, bits) +1
_Static_assert(ARRAY_SIZE(headings) == 0 HFI1TID_QP_TOTALS(ONE),
	       "each total has a heading");

static const char *const types[] = { "?", "GSI", "RC", "UC", "UD" };
static const char *const states[] = {
	"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR",
};

#define NAME_IN(names, value) ((value) < ARRAY_SIZE(names) ? names[value] : "?")

struct row {
	const struct instance *instance;
	const struct qp_entry *qp;
	struct hfi1tid_qp_totals growth;
	double seconds;
};

static int by_number(const void *first, const void *second)
{
	const struct qp_entry *a = first, *b = second;

	return (int)a->figures.qpn - (int)b->figures.qpn;
}

static struct instance *take_reading(const char *selector)
{
	struct instance *list = read_instances(selector), *instance;

	for (instance = list; instance; instance = instance->next)
		if (instance->num_qps)
			qsort(instance->qps, instance->num_qps,
			      sizeof(*instance->qps), by_number);
	return list;
}

static const struct instance *find_same(const struct instance *list,
					const struct instance *instance)
{
	while (list && (list->pid != instance->pid ||
			strcmp(list->device, instance->device) != 0))
		list = list->next;
	return list;
}

#define SUBTRACT(name, bits) row.growth.name -= old->figures.totals.name;

/* A QP or a process that is new since @before has started from zero. */
static struct row make_row(const struct instance *instance,
			   const struct qp_entry *qp,
			   const struct instance *before, double since)
{
	struct row row = { instance, qp, qp->figures.totals };
	const struct qp_entry *old = NULL;

	row.seconds = instance->read_at - (before ? before->read_at : since);
	if (before && before->silent)
		old = qp;
	else if (before && before->num_qps)
		old = bsearch(qp, before->qps, before->num_qps, sizeof(*qp),
			      by_number);
	if (old) {
		HFI1TID_QP_TOTALS(SUBTRACT)
	}
	return row;
}

/* The busiest first, and then those in trouble. */
static int by_activity(const void *first, const void *second)
{
	const struct row *a = first, *b = second;
	__u64 bytes_a = a->growth.tx_bytes + a->growth.rx_bytes;
	__u64 bytes_b = b->growth.tx_bytes + b->growth.rx_bytes;

	if (bytes_a != bytes_b)
		return bytes_a < bytes_b ? 1 : -1;
	if (a->growth.timeouts != b->growth.timeouts)
		return a->growth.timeouts < b->growth.timeouts ? 1 : -1;
	return by_number(a->qp, b->qp);
}

#define ADD_FIGURE(name, bits)                           \
	add_number(totals, #name, figures->totals.name); \
	add_decimal(rates, #name, (double)row->growth.name / row->seconds);

static void describe(json_object *object, const struct row *row)
{
	const struct hfi1tid_qp_figures *figures = &row->qp->figures;
	json_object *totals, *rates;

	add_identity(object, row->instance->device, row->qp->pid);
	add_number(object, "qp", figures->qpn);
	add_text(object, "type", NAME_IN(types, figures->type));
	add_text(object, "state", NAME_IN(states, figures->state));
	if (*figures->peer) {
		add_text(object, "peer", figures->peer);
		add_number(object, "peer_qp", figures->peer_qpn);
		add_text(object, "via", figures->link);
	}
	totals = add_object(object, "totals");
	rates = add_object(object, "rates");
	HFI1TID_QP_TOTALS(ADD_FIGURE)
}

/* Three digits and an SI prefix. */
static void print_rate(double rate)
{
	const char *prefix = " kMGT";
	char *text;

	for (; rate >= 999.5 && prefix[1]; prefix++)
		rate /= 1000;
	text = format("%.3g%.*s", rate, *prefix != ' ', prefix);
	printf(RATE, text);
	free(text);
}

static void print_row(json_object *object)
{
	char *qp = format("%#llx", number_of(object, "qp"));

	printf(IDENTITY, text_of(object, "device"), text_of(object, "pid"),
	       number_of(object, "pid") ? text_of(object, "command") :
					  "[kernel]",
	       qp, text_of(object, "type"), text_of(object, "state"));
	json_object_object_foreach(json_object_object_get(object, "rates"),
				   name, rate) {
		(void)name;
		print_rate(json_object_get_double(rate));
	}
	if (*text_of(object, "peer"))
		printf("  %s QP %#llx (%s)", text_of(object, "peer"),
		       number_of(object, "peer_qp"), text_of(object, "via"));
	putchar('\n');
	free(qp);
}

static void print_table(json_object *rows, size_t left_out)
{
	size_t i;

	printf(IDENTITY, "DEVICE", "PID", "COMMAND", "QP", "TYPE", "STATE");
	for (i = 0; i < ARRAY_SIZE(headings); i++)
		printf(RATE, headings[i]);
	puts("  PEER");
	for (i = 0; i < json_object_array_length(rows); i++)
		print_row(json_object_array_get_idx(rows, i));
	if (left_out)
		printf("and %zu more\n", left_out);
}

/* On a terminal each table replaces the last, and is cut to fit. */
static void show(const struct row *rows, size_t count)
{
	json_object *all = checked(json_object_new_array());
	bool redraw = !wants_json && isatty(STDOUT_FILENO);
	struct winsize window;
	size_t shown = count, i;

	if (redraw && !ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) &&
	    window.ws_row > OTHER_LINES && count + OTHER_LINES > window.ws_row)
		shown = window.ws_row - OTHER_LINES;
	for (i = 0; i < shown; i++)
		describe(append_object(all), &rows[i]);

	if (redraw)
		fputs(CLEAR_SCREEN WRAP_OFF, stdout);
	if (wants_json)
		print_json(all);
	else
		print_table(all, count - shown);
	if (redraw)
		fputs(WRAP_ON, stdout);
	json_object_put(all);
}

static void compare(const struct instance *before, const struct instance *after,
		    double since)
{
	const struct instance *instance;
	size_t count = 0, i;
	struct row *rows;

	for (instance = after; instance; instance = instance->next)
		count += instance->num_qps;
	rows = checked(calloc(count + 1, sizeof(*rows)));

	count = 0;
	for (instance = after; instance; instance = instance->next)
		for (i = 0; i < instance->num_qps; i++)
			rows[count++] = make_row(instance, &instance->qps[i],
						 find_same(before, instance),
						 since);
	qsort(rows, count, sizeof(*rows), by_activity);
	show(rows, count);
	free(rows);
}

static struct timespec parse_interval(const char *text)
{
	double seconds;
	const char *rest = parse_decimal(text, &seconds);

	if (!rest || *rest || seconds < MIN_INTERVAL || seconds > MAX_INTERVAL)
		usage_error("'%s' is not a number of seconds from %g to %d",
			    text, MIN_INTERVAL, MAX_INTERVAL);
	return (struct timespec){ (time_t)seconds,
				  (long long)(seconds * NSEC_PER_SEC) %
					  NSEC_PER_SEC };
}

static int show_top(int argc, char **argv)
{
	static const struct option options[] = {
		{ "interval", required_argument, NULL, 'i' },
		{ "count", required_argument, NULL, 'n' },
		JSON_OPTION,
		HELP_OPTION,
		{},
	};
	struct timespec interval = { .tv_sec = 1 };
	unsigned long long count = ~0ULL;
	struct instance *before, *after;
	const char *selector;
	int option;

	while ((option = next_option(argc, argv, "i:n:jh", options)) != -1) {
		if (option == 'i')
			interval = parse_interval(optarg);
		else
			count = parse_count(optarg);
	}
	selector = only_operand(argc, argv);

	before = take_reading(selector);
	if (!before && selector) {
		warn_of_no_instance(selector);
		return EXIT_FAILURE;
	}
	while (count-- && !fflush(stdout)) {
		double since = now_seconds();

		nanosleep(&interval, NULL);
		after = take_reading(selector);
		compare(before, after, since);
		free_instances(before);
		before = after;
	}
	free_instances(before);
	return EXIT_SUCCESS;
}

const struct command top_command = {
	"top",
	"show each QP's rates, retransmissions and waits",
	"Usage: hfi1tid top [-j] [-i SECONDS] [-n COUNT] [DEVICE | PID]\n"
	"\n"
	"Shows each QP of the module's devices and of your processes on the\n"
	"embedded device, the busiest first. The columns are, per second: bytes\n"
	"sent and received, requests completed, packets sent again, timeouts, waits\n"
	"for a receive, for TIDs and for a full link, and congestion notifications.\n"
	"\n"
	"  -i, --interval SECONDS  between two tables; the default is 1\n"
	"  -n, --count COUNT       stop after so many tables\n"
	"  -j, --json              print a line of JSON for each table\n",
	show_top,
};
