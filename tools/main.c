// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The hfi1tid command: its options, and the choice among its subcommands. */
#include <err.h>
#include <stdarg.h>
#include <string.h>

#include "tool.h"

static const struct command *const commands[] = {
	&run_command, &doctor_command, &stat_command,
	&top_command, &trace_command,  &probe_command,
};

static const struct command *chosen;
bool wants_json;

static void print_help(FILE *file)
{
	size_t i;

	if (chosen) {
		fputs(chosen->help, file);
		return;
	}

	fputs("Usage: hfi1tid [-j | --json] COMMAND [ARGUMENT...]\n"
	      "       hfi1tid [COMMAND] -h | --help\n"
	      "       hfi1tid -V | --version\n"
	      "\n"
	      "Runs and examines hfi1tid, an RDMA device in software.\n"
	      "\n",
	      file);
	for (i = 0; i < ARRAY_SIZE(commands); i++)
		if (commands[i]->summary)
			fprintf(file, "  %-8s%s\n", commands[i]->name,
				commands[i]->summary);
}

static _Noreturn void point_to_help(void)
{
	fprintf(stderr, "Try 'hfi1tid %s%s--help'.\n",
		chosen ? chosen->name : "", chosen ? " " : "");
	exit(EXIT_USAGE);
}

void usage_error(const char *template, ...)
{
	va_list args;

	va_start(args, template);
	vwarnx(template, args);
	va_end(args);
	point_to_help();
}

static _Noreturn void finish(int status)
{
	if (fflush(stdout) || ferror(stdout))
		errx(EXIT_FAILURE, "cannot write the output");
	exit(status);
}

int next_option(int argc, char **argv, const char *letters,
		const struct option *options)
{
	int option;

	while ((option = getopt_long(argc, argv, letters, options, NULL)) ==
	       'j')
		wants_json = true;
	if (option == '?')
		point_to_help();
	if (option == 'h') {
		print_help(stdout);
		finish(EXIT_SUCCESS);
	}
	return option;
}

const char *only_operand(int argc, char **argv)
{
	if (argc - optind > 1)
		usage_error("unexpected argument '%s'", argv[optind + 1]);
	return argv[optind];
}

static const struct command *find_command(const char *name)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i]->name))
			return commands[i];
	usage_error("unknown command '%s'", name);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "version", no_argument, NULL, 'V' },
		JSON_OPTION,
		HELP_OPTION,
		{},
	};
	static char name[] = "hfi1tid";

	argv[0] = name; /* for getopt's messages */
	if (next_option(argc, argv, "+Vjh", options) == 'V') {
		puts("hfi1tid " HFI1TID_VERSION);
		finish(EXIT_SUCCESS);
	}
	if (optind >= argc) {
		print_help(stderr);
		return EXIT_USAGE;
	}

	argc -= optind;
	argv += optind;
	if (!strcmp(argv[0], "help")) {
		chosen = argv[1] ? find_command(argv[1]) : NULL;
		print_help(stdout);
		finish(EXIT_SUCCESS);
	}

	chosen = find_command(argv[0]);
	argv[0] = name;
	optind = 0; /* getopt starts afresh */
	finish(chosen->run(argc, argv));
}
