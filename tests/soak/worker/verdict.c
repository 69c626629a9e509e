// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Telling a fault of the device from one that the supervisor caused. */
#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "soak.h"

#define PATIENCE_MS 60000

void fail(const struct session *s, const char *format, ...)
{
	va_list args;

	flockfile(stderr);
	if (s)
		fprintf(stderr,
			"%s of session %#" PRIx64
			" from worker %u to %u, %u rounds from its end: ",
			s->end == CLIENT ? "client" : "server", s->offer.seed,
			s->offer.worker[CLIENT], s->offer.worker[SERVER],
			s->rounds_left);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	_Exit(EXIT_FAILURE);
}

static const struct seat *seat_of(const struct session *s, enum end end)
{
	return &worker.board->seats[s->offer.worker[end]];
}

bool is_disturbed(const struct session *s)
{
	return seat_of(s, CLIENT)->epoch != s->offer.epoch[CLIENT] ||
	       seat_of(s, SERVER)->epoch != s->offer.epoch[SERVER];
}

/* Only the loss of its own device excuses a verb. */
bool verb_worked(const struct session *s, bool ok, const char *call)
{
	if (!ok && worker.seat->epoch == worker.epoch)
		fail(s, "%s is false: %m", call);
	return ok;
}

bool peer_was_there(const struct session *s, bool ok, const char *call)
{
	if (!ok && !is_disturbed(s))
		fail(s, "%s is false: %m", call);
	return ok;
}

uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/*
 * Returns false if the session should be dropped, with its work under way. With
 * no @what it is never dropped for its peer's sake: the device must end it.
 */
bool keep_waiting(const struct session *s, uint64_t since, const char *what)
{
	enum end peer = !s->end;

	if (worker.stopping ||
	    (what && seat_of(s, peer)->ready != s->offer.epoch[peer]))
		return false;
	if (now_ms() - since > PATIENCE_MS)
		fail(s, "waited %d ms for %s", PATIENCE_MS,
		     what ?: "any completion, even an error");
	return true;
}

bool is_readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ fd, POLLIN }, 1, timeout_ms) > 0;
}

void check_bytes(const struct session *s, const uint8_t *actual,
		 const uint8_t *expected, size_t len, const char *what)
{
	size_t first = 0, last = len - 1;

	if (!memcmp(actual, expected, len))
		return;

	while (first < last && actual[first] == expected[first])
		first++;
	while (first < last && actual[last] == expected[last])
		last--;
	fail(s, "%s is wrong from byte %zu to %zu of %zu", what, first, last,
	     len);
}
