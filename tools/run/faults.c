// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* --fault: checking the list, and passing it on as numbers. */
#include <ctype.h>
#include <string.h>

#include "kernel-abi/hfi1tid-environ.h"
#include "run.h"

#define MAX_DELAY_NS (60 * NSEC_PER_SEC)

struct unit {
	const char *name;
	double size;
};

static const struct unit percent[] = { { "%", HFI1TID_CERTAIN / 100. }, {} };
static const struct unit times[] = {
	{ "ns", 1 },   { "us", 1e3 }, { "µs", 1e3 },
	{ "ms", 1e6 }, { "s", 1e9 },  {},
};

static struct hfi1tid_faults wanted;

#define A_CHANCE "a percentage from 0% to 100%, such as 0.5%"
#define A_COUNT "a count of packets, of 1 or more"

static struct fault {
	const char *name;
	unsigned long long *value;
	const char *expects;
	const struct unit *units; /* NULL for a whole number */
	unsigned long long least, greatest;
	bool given;
} faults[] = {
	{ "drop", &wanted.drop, A_CHANCE, percent, 0, HFI1TID_CERTAIN },
	{ "reorder", &wanted.reorder, A_CHANCE, percent, 0, HFI1TID_CERTAIN },
	{ "delay", &wanted.delay_ns,
	  "a time in ns, us, ms or s, up to 60s, such as 2ms", times, 0,
	  MAX_DELAY_NS },
	{ "seed", &wanted.seed, "a whole number", NULL, 0, ~0ULL },
	{ "fail-qp", &wanted.fail_qp, A_COUNT, NULL, 1, ~0ULL },
	{ "fail-port", &wanted.fail_port, A_COUNT, NULL, 1, ~0ULL },
};

static char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	return text + strspn(text, " \t\r\n");
}

/* Only zero goes without a unit: 0.5 could mean a half, or half a percent. */
static bool parse_quantity(const char *text, const struct fault *fault)
{
	const struct unit *unit = fault->units;
	double number;

	text = parse_decimal(text, &number);
	if (!text)
		return false;

	text += strspn(text, " ");
	while (unit->name && strcasecmp(text, unit->name) != 0)
		unit++;
	if (!unit->name)
		return !*text && !number;
	if (number * unit->size > (double)fault->greatest)
		return false;

	/* What is too small to count is refused, not taken for zero. */
	*fault->value = (unsigned long long)(2 * number * unit->size + 1) / 2;
	return *fault->value || !number;
}

static struct fault *find_fault(const char *name)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(faults); i++)
		if (!strcasecmp(name, faults[i].name))
			return &faults[i];
	usage_error(
		"--fault: '%s' is none of drop, reorder, delay, seed, fail-qp and fail-port",
		name);
}

static void add_fault(char *item)
{
	struct fault *fault = find_fault(trim(strsep(&item, "=")));
	const char *text = item ? trim(item) : "";

	if (fault->given)
		usage_error("--fault: %s is given twice", fault->name);
	fault->given = true;

	if (!(fault->units ? parse_quantity(text, fault) :
			     parse_whole(text, fault->value)) ||
	    *fault->value < fault->least)
		usage_error("--fault: %s takes %s, not '%s'", fault->name,
			    fault->expects, text);
}

/* The option may be repeated. */
void add_faults(const char *list)
{
	char *copy = format("%s", list), *rest = copy;
	char *numbers;

	while (rest)
		add_fault(strsep(&rest, ","));

	numbers =
		format(HFI1TID_FAULTS_FORMAT, HFI1TID_FAULTS_FIELDS((&wanted)));
	set_variable(HFI1TID_ENV_FAULT, numbers);
	free(numbers);
	free(copy);
}
