// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The simulator's command line. */
#include <getopt.h>
#include <stdlib.h>

#include "named/named.h"

#define EXIT_USAGE 2

static const struct named_test random_test = { "random", random_scenario };

static const struct named_test *const tables[] = { wire_tests,
						   stale_tests,
						   loss_tests,
						   resource_tests,
						   congestion_tests,
						   hold_tests,
						   isolation_tests,
						   memory_tests,
						   rare_tests,
						   flight_tests,
						   NULL };

#define for_each_named_test(test, table)      \
	for (table = tables; *table; table++) \
		for (test = *table; test->name; test++)

__attribute__((noreturn)) static void usage(FILE *stream, int status)
{
	const struct named_test *test, *const *table;

	fputs("usage: hfi1tid-sim [--verbose] [--seed FIRST] [--count N] TEST...\n"
	      "Runs each test with N seeds from FIRST on; both are 1 by default.\n"
	      "  random  a scenario drawn from the seed\n"
	      "  named   all of the following\n",
	      stream);
	for_each_named_test(test, table)
		fprintf(stream, "  %s\n", test->name);
	exit(status);
}

static u64 parse_number(const char *text)
{
	char *end;
	u64 number = strtoull(text, &end, 0);

	if (end == text || *end)
		usage(stderr, EXIT_USAGE);
	return number;
}

static void run_once(const struct named_test *test, u64 seed)
{
	report_begin(test->name, seed);
	random_seed(seed);
	network_reset();
	test->run();
	/* A filter's context was on the test's stack. */
	network_set_filter(NULL, NULL);
	run_until_idle();

	/* Destroying the QPs would give back what they had leaked. */
	require_devices_idle();
	programs_finish();
	host_reset();
	clock_reset();
	alloc_reset();
}

static bool run_if(bool chosen, const struct named_test *test, u64 first_seed,
		   u64 count)
{
	u64 i;

	if (!chosen)
		return false;

	for (i = 0; i < count; i++)
		run_once(test, first_seed + i);
	printf("%s: %llu passed\n", test->name, count);
	return true;
}

static bool run_by_name(const char *name, u64 first_seed, u64 count)
{
	bool all = !strcmp(name, "named");
	const struct named_test *test, *const *table;
	bool found;

	found = run_if(!strcmp(name, random_test.name), &random_test,
		       first_seed, count);
	for_each_named_test(test, table)
		found |= run_if(all || !strcmp(name, test->name), test,
				first_seed, count);
	return found;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "seed", required_argument, NULL, 's' },
		{ "count", required_argument, NULL, 'n' },
		{ "verbose", no_argument, NULL, 'v' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	u64 seed = 1, count = 1;
	int option;

	while ((option = getopt_long(argc, argv, "s:n:vh", options, NULL)) >
	       0) {
		if (option == 's')
			seed = parse_number(optarg);
		else if (option == 'n')
			count = parse_number(optarg);
		else if (option == 'v')
			verbose = true;
		else if (option == 'h')
			usage(stdout, EXIT_SUCCESS);
		else
			usage(stderr, EXIT_USAGE);
	}
	if (optind == argc || !count)
		usage(stderr, EXIT_USAGE);

	report_init(argv[0]);
	host_reset();
	for (; optind < argc; optind++)
		if (!run_by_name(argv[optind], seed, count))
			usage(stderr, EXIT_USAGE);
	return EXIT_SUCCESS;
}
