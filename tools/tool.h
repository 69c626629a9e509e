/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What all of the command's parts share. */
#ifndef HFI1TID_TOOL_H
#define HFI1TID_TOOL_H

#include <getopt.h>
#include <json.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define NSEC_PER_SEC 1000000000ULL

/* Those of `run` are as env(1) has them, apart from the program's own. */
enum {
	EXIT_USAGE = 2,
	EXIT_TOOL_FAILED = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

struct command {
	const char *name;
	const char *summary; /* NULL if only the tool itself is to use it */
	const char *help;
	int (*run)(int argc, char **argv);
};

extern const struct command doctor_command, probe_command, run_command,
	stat_command, top_command, trace_command;

/* main.c */
extern bool wants_json;

#define HELP_OPTION                            \
	{                                      \
		"help", no_argument, NULL, 'h' \
	}
#define JSON_OPTION                            \
	{                                      \
		"json", no_argument, NULL, 'j' \
	}

/* getopt_long(), but it deals with those two options and with mistakes. */
int next_option(int argc, char **argv, const char *letters,
		const struct option *options);
/* Returns the one operand, or NULL if there is none. */
const char *only_operand(int argc, char **argv);
_Noreturn void usage_error(const char *template, ...)
	__attribute__((format(printf, 1, 2)));

/* text.c. What allocates ends the program if it cannot. */
void *checked(void *allocation) __attribute__((returns_nonnull));
char *format(const char *template, ...) __attribute__((format(printf, 1, 2)));
void set_variable(const char *name, const char *value);
char *make_printable(char *text);
char *shell_quoted(const char *text);
const char *gid_text(const void *gid, char *text);
const char *parse_decimal(const char *text, double *value);
bool parse_whole(const char *text, unsigned long long *value);
unsigned long long parse_count(const char *text);

void add_number(json_object *object, const char *name,
		unsigned long long value);
void add_decimal(json_object *object, const char *name, double value);
void add_text(json_object *object, const char *name, const char *text);
json_object *add_object(json_object *object, const char *name);
json_object *add_array(json_object *object, const char *name);
json_object *append_object(json_object *array);
const char *text_of(json_object *object, const char *name);
unsigned long long number_of(json_object *object, const char *name);
void print_json(json_object *object);

/* stat.c */
extern const char *const counter_names[];

/* preload.c */
char *find_lib_dir(void);
void preload_device(void);
bool device_is_preloaded(void);
void *load_provider(void);

#endif
