// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reading what users type, and making text and JSON. */
#include <arpa/inet.h>
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "tool.h"

#define DIGITS "0123456789"

void *checked(void *allocation)
{
	if (!allocation)
		errx(EXIT_TOOL_FAILED, "out of memory");
	return allocation;
}

char *format(const char *template, ...)
{
	va_list args;
	char *text;

	va_start(args, template);
	if (vasprintf(&text, template, args) < 0)
		text = NULL;
	va_end(args);
	return checked(text);
}

/* A NULL @value unsets it. */
void set_variable(const char *name, const char *value)
{
	if (value ? setenv(name, value, 1) : unsetenv(name))
		err(EXIT_TOOL_FAILED, "%s", name);
}

/* Others name processes and devices, with any bytes they like. Returns @text. */
char *make_printable(char *text)
{
	char *at;

	for (at = text; *at; at++)
		if (!isprint((unsigned char)*at))
			*at = '?';
	return text;
}

/* For a command that the user may paste. */
char *shell_quoted(const char *text)
{
	char *quoted = checked(malloc(4 * strlen(text) + 3));
	bool plain = true;
	char *end = quoted;
	const char *at;

	for (at = text; *at; at++)
		plain &= isalnum((unsigned char)*at) || strchr("+-./_", *at);
	if (!plain)
		*end++ = '\'';
	for (at = text; *at; at++)
		end = *at == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, at, 1);
	stpcpy(end, plain ? "" : "'");
	return quoted;
}

/* As an IP address. @text has room for INET6_ADDRSTRLEN. */
const char *gid_text(const void *gid, char *text)
{
	struct in6_addr address;

	memcpy(&address, gid, sizeof(address));
	if (IN6_IS_ADDR_V4MAPPED(&address))
		return inet_ntop(AF_INET, &address.s6_addr32[3], text,
				 INET6_ADDRSTRLEN);
	return inet_ntop(AF_INET6, &address, text, INET6_ADDRSTRLEN);
}

/* Returns what follows the number, or NULL if @text does not start with one. */
const char *parse_decimal(const char *text, double *value)
{
	char *end;

	*value = strtod(text, &end);
	return end > text && end == text + strspn(text, DIGITS ".") ? end :
								      NULL;
}

bool parse_whole(const char *text, unsigned long long *value)
{
	errno = 0;
	*value = strtoull(text, NULL, 10);
	return *text && !text[strspn(text, DIGITS)] && !errno;
}

unsigned long long parse_count(const char *text)
{
	unsigned long long count;

	if (!parse_whole(text, &count) || !count)
		usage_error("'%s' is not a count of 1 or more", text);
	return count;
}

static json_object *add(json_object *object, const char *name,
			json_object *value)
{
	return checked(json_object_object_add(object, name, checked(value)) ?
			       NULL :
			       value);
}

void add_number(json_object *object, const char *name, unsigned long long value)
{
	add(object, name, json_object_new_uint64(value));
}

/* To six places, where json-c would give seventeen digits. */
void add_decimal(json_object *object, const char *name, double value)
{
	char *text = format("%.6f", value);

	add(object, name, json_object_new_double_s(value, text));
	free(text);
}

void add_text(json_object *object, const char *name, const char *text)
{
	char *copy = make_printable(format("%s", text));

	add(object, name, json_object_new_string(copy));
	free(copy);
}

json_object *add_object(json_object *object, const char *name)
{
	return add(object, name, json_object_new_object());
}

json_object *add_array(json_object *object, const char *name)
{
	return add(object, name, json_object_new_array());
}

json_object *append_object(json_object *array)
{
	json_object *item = checked(json_object_new_object());

	return checked(json_object_array_add(array, item) ? NULL : item);
}

/* These two give "" and 0 for a member that is not there. */
const char *text_of(json_object *object, const char *name)
{
	return json_object_get_string(json_object_object_get(object, name)) ?:
									      "";
}

unsigned long long number_of(json_object *object, const char *name)
{
	return json_object_get_uint64(json_object_object_get(object, name));
}

/* On one line, so that a stream of them can be read line by line. */
void print_json(json_object *object)
{
	puts(json_object_to_json_string_ext(object,
					    JSON_C_TO_STRING_NOSLASHESCAPE));
}
