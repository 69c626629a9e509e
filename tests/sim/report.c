// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* However a run dies, its last words say how to replay it. */
#include <sanitizer/asan_interface.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "sim.h"

/* For a loop within the engine, which the virtual clock cannot see. */
#define WATCHDOG_SECONDS 120

#define EXPORTED __attribute__((visibility("default")))

bool verbose;
static const char *program_name;
static char replay[512];

/* A short quarantine keeps the heap in the cache, and outlasts a run. */
EXPORTED const char *__asan_default_options(void)
{
	return "abort_on_error=1:quarantine_size_mb=8:malloc_context_size=4";
}

const char *__ubsan_default_options(void);
EXPORTED const char *__ubsan_default_options(void)
{
	return "abort_on_error=1:print_stacktrace=1";
}

static void die(int signal_number)
{
	ssize_t written = write(STDERR_FILENO, replay, strlen(replay));

	(void)written;
	_exit(EXIT_FAILURE);
}

void report_init(const char *program)
{
	program_name = program;
	setlinebuf(stdout);
	signal(SIGABRT, die);
	signal(SIGALRM, die);
}

void report_begin(const char *test, u64 seed)
{
	snprintf(
		replay, sizeof(replay),
		"FAILED with seed %llu; to replay: %s --verbose --seed %llu %s\n",
		seed, program_name, seed, test);
	alarm(WATCHDOG_SECONDS);
}

void report_input(const char *path, u32 line)
{
	snprintf(replay, sizeof(replay), "FAILED on the input at %s:%u\n", path,
		 line);
	alarm(WATCHDOG_SECONDS);
}

static void print_line(FILE *stream, const char *format, va_list args)
{
	fprintf(stream, "%12.3f us  ", (double)now() / USEC);
	vfprintf(stream, format, args);
	fputc('\n', stream);
}

void report_line(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_line(stdout, format, args);
	va_end(args);
}

void fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_line(stderr, format, args);
	va_end(args);
	abort();
}
