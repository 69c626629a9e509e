// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "device.h"
#include "engine/trace.h"
#include "kernel-abi/hfi1tid-environ.h"

bool hfi1tid_tracing;

struct line {
	char text[HFI1TID_TRACE_LINE];
	size_t len;
};

static __attribute__((format(printf, 2, 0))) void
compose_from(struct line *line, const char *format, va_list args)
{
	u64 now = hfi1tid_host_now_ns();
	size_t len;

	len = snprintf(line->text, sizeof(line->text), "%llu.%09llu %d ",
		       now / NSEC_PER_SEC, now % NSEC_PER_SEC, getpid());
	len += vsnprintf(line->text + len, sizeof(line->text) - len, format,
			 args);
	line->len = min(len + 1, sizeof(line->text));
	line->text[line->len - 1] = '\n';
}

static __attribute__((format(printf, 2, 3))) void
compose(struct line *line, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	compose_from(line, format, args);
	va_end(args);
}

static void unlock(struct trace *trace)
{
	WRITE_ONCE(hfi1tid_tracing, trace->file >= 0 || trace->listener >= 0);
	hfi1tid_unlock(&trace->lock);
}

/* Processes share the file, so each line is one appending write. */
static void write_to_file(struct trace *trace, const struct line *line)
{
	if (trace->file >= 0 && write(trace->file, line->text, line->len) < 0) {
		complain(-errno, "--trace ends here");
		close_fd(&trace->file);
	}
}

static bool offer(int sock, const struct line *line)
{
	return send(sock, line->text, line->len, MSG_NOSIGNAL) >= 0;
}

/* The program never waits for a listener, who is told what it has missed. */
static void send_to_listener(struct trace *trace, const struct line *line)
{
	struct line notice;

	if (trace->lost) {
		compose(&notice, "lost: events=%u", trace->lost);
		if (offer(trace->listener, &notice))
			trace->lost = 0;
	}
	if (!trace->lost && offer(trace->listener, line))
		return;

	trace->lost++;
	if (errno != EAGAIN)
		close_fd(&trace->listener);
}

void hfi1tid_trace_line(struct hfi1tid_dev *dev, const char *format, ...)
{
	struct trace *trace = &to_device(dev)->trace;
	struct line line;
	va_list args;

	va_start(args, format);
	compose_from(&line, format, args);
	va_end(args);

	hfi1tid_lock(&trace->lock);
	write_to_file(trace, &line);
	if (trace->listener >= 0)
		send_to_listener(trace, &line);
	unlock(trace);
}

/* By a connection of its own, so that no flood of other events crowds it out. */
void trace_hfi1tid_qp_failure(struct hfi1tid_dev *dev, u32 qpn,
			      const char *reason)
{
	int sock = peers_connect(peers_name(HFI1TID_FAILURES_SOCKET),
				 SOCK_SEQPACKET | SOCK_NONBLOCK);
	struct trace *trace = &to_device(dev)->trace;
	struct line line;

	compose(&line, "qp_failure: qp=%#x %s", qpn, reason);
	if (sock >= 0) {
		offer(sock, &line);
		close(sock);
	}
	if (trace->explain)
		dprintf(STDERR_FILENO, "hfi1tid: QP %#x: %s\n", qpn, reason);

	hfi1tid_lock(&trace->lock);
	write_to_file(trace, &line);
	unlock(trace);
}

void trace_find_listener(struct trace *trace)
{
	int sock = peers_connect(peers_name(HFI1TID_EVENTS_SOCKET),
				 SOCK_SEQPACKET | SOCK_NONBLOCK);

	hfi1tid_lock(&trace->lock);
	if (sock >= 0) {
		set_option(sock, SOL_SOCKET, SO_SNDBUF, HFI1TID_SOCKET_BUFFER);
		close_fd(&trace->listener);
		trace->listener = sock;
		trace->lost = 0;
	}
	unlock(trace);
}

void trace_init(struct trace *trace)
{
	hfi1tid_lock_init(&trace->lock);
	trace->file = -1;
	trace->listener = -1;
}

/* A process that cannot reach the file still works, but is not traced. */
void trace_open(struct trace *trace)
{
	const char *path = getenv(HFI1TID_ENV_TRACE);

	trace->explain = getenv(HFI1TID_ENV_EXPLAIN);
	if (path) {
		trace->file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
		if (trace->file < 0)
			complain(-errno, "this process is left out of --trace");
	}
	trace_find_listener(trace);
}

/* Takes no lock: a forked child calls it too. */
void trace_close(struct trace *trace)
{
	close_fd(&trace->file);
	close_fd(&trace->listener);
}
