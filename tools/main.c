// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The hfi1tid command. */
#include <err.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "tool.h"

void usage(int status)
{
	fputs("Usage: hfi1tid run [OPTIONS] [--] PROGRAM [ARGUMENT...]\n"
	      "       hfi1tid --help | --version\n"
	      "\n"
	      "Runs PROGRAM with an embedded RDMA device, hfi1tid0.\n"
	      "\n"
	      "  --netdev IF            also reach other hosts, by RoCEv2 on IF\n"
	      "  --wire                 send even local traffic over UDP\n"
	      "  --stats FILE           write the counters to FILE as JSON at exit\n"
	      "  --trace FILE           write the trace events to FILE\n"
	      "  --tid-threshold BYTES  the shortest transfer to go by TID RDMA;\n"
	      "                         0 turns TID RDMA off\n",
	      status ? stderr : stdout);
	exit(status);
}

char *format(const char *template, ...)
{
	va_list args;
	char *text;

	va_start(args, template);
	if (vasprintf(&text, template, args) < 0)
		err(EXIT_TOOL_FAILED, NULL);
	va_end(args);
	return text;
}

/* A NULL @value unsets it. */
void set_variable(const char *name, const char *value)
{
	if (value ? setenv(name, value, 1) : unsetenv(name))
		err(EXIT_TOOL_FAILED, "%s", name);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		usage(EXIT_USAGE);
	if (!strcmp(argv[1], "run"))
		return run_command(argc, argv);
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))
		usage(EXIT_SUCCESS);
	if (!strcmp(argv[1], "--version")) {
		puts("hfi1tid " HFI1TID_VERSION);
		return EXIT_SUCCESS;
	}

	warnx("unknown command '%s'", argv[1]);
	usage(EXIT_USAGE);
}
