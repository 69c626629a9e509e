// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* This user's processes on the embedded device, found by their sockets. */
#include <err.h>
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "instance.h"

#define ANSWER_TIMEOUT_S 3

static socklen_t make_address(struct sockaddr_un *address, const char *name)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1,
			HFI1TID_SOCKET_PREFIX "%s", geteuid(), name);
}

static int new_socket(int flags)
{
	int sock = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0);

	if (sock < 0)
		err(EXIT_FAILURE, "socket");
	return sock;
}

/* Anyone can bind or connect to an abstract name. */
static bool is_our_user(int sock, struct ucred *peer)
{
	socklen_t len = sizeof(*peer);

	return !getsockopt(sock, SOL_SOCKET, SO_PEERCRED, peer, &len) &&
	       peer->uid == geteuid();
}

/* Returns -1 unless a process of ours holds @slot. */
static int call(unsigned int slot, pid_t *pid)
{
	struct timeval timeout = { .tv_sec = ANSWER_TIMEOUT_S };
	char *name = format("%u", slot);
	struct sockaddr_un address;
	socklen_t len = make_address(&address, name);
	int sock = new_socket(0);
	struct ucred peer;

	free(name);
	setsockopt(sock, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	setsockopt(sock, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	if (!connect(sock, (struct sockaddr *)&address, len) &&
	    is_our_user(sock, &peer)) {
		*pid = peer.pid;
		return sock;
	}

	close(sock);
	return -1;
}

/*
 * Closes @sock. Returns the descriptor that came with the answer, -ENODATA if
 * none did, -EAGAIN after a timeout, or -ESRCH if the process has closed the
 * device.
 */
static int ask(int sock, enum hfi1tid_tool_request request)
{
	struct hfi1tid_hello hello = { .request = request };
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(int))];
	} rights = {};
	char answer;
	struct iovec iov = { &answer, sizeof(answer) };
	struct msghdr msg = {
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = sizeof(rights),
	};
	int result = -ENODATA;
	ssize_t len;

	len = send(sock, &hello, sizeof(hello), MSG_NOSIGNAL);
	if (len > 0)
		len = TEMP_FAILURE_RETRY(recvmsg(sock, &msg, MSG_CMSG_CLOEXEC));
	if (len <= 0)
		result = len && errno == EAGAIN ? -EAGAIN : -ESRCH;
	else if (rights.header.cmsg_len >= CMSG_LEN(sizeof(int)))
		memcpy(&result, CMSG_DATA(&rights.header), sizeof(result));
	close(sock);
	return result;
}

static void warn_of_silence(pid_t pid)
{
	warnx("process %d does not answer; is it stopped?", pid);
}

/* Closes @fd. */
static bool read_report(struct instance *instance, int fd)
{
	FILE *file = checked(fdopen(fd, "r"));
	struct hfi1tid_qp_figures figures;
	struct hfi1tid_report report;
	bool whole;

	rewind(file);
	whole = fread(&report, sizeof(report), 1, file) == 1 &&
		report.congestion.count <= HFI1TID_CONGESTION_EVENTS;
	while (whole && fread(&figures, sizeof(figures), 1, file) == 1) {
		figures.peer[sizeof(figures.peer) - 1] = '\0';
		figures.link[sizeof(figures.link) - 1] = '\0';
		*add_qp(instance) = (struct qp_entry){ figures, instance->pid };
	}
	fclose(file);
	if (!whole)
		return false;

	memcpy(instance->counter, report.counter, sizeof(report.counter));
	instance->tid = report.tid;
	instance->congestion = report.congestion;
	instance->ifindex = report.ifindex;
	return true;
}

static void read_process(struct instance **list, int sock, pid_t pid)
{
	int fd = ask(sock, HFI1TID_ASK_REPORT);
	struct instance *instance;

	if (fd == -ESRCH)
		return;

	instance = add_instance(list, EMBEDDED_DEVICE, pid);
	instance->read_at = now_seconds();
	instance->silent = fd < 0 || !read_report(instance, fd);
	if (fd == -EAGAIN)
		warn_of_silence(pid);
	else if (instance->silent)
		warnx("process %d could not make its report", pid);
}

void read_processes(struct instance **list, const char *selector)
{
	unsigned int slot;
	pid_t pid;

	for (slot = 1; slot < HFI1TID_SLOTS; slot++) {
		int sock = call(slot, &pid);

		if (sock < 0)
			continue;
		/* One outside our namespace of process ids has none. */
		if (pid && is_selected(selector, EMBEDDED_DEVICE, pid))
			read_process(list, sock, pid);
		else
			close(sock);
	}
}

void ask_processes_for_events(void)
{
	unsigned int slot;
	pid_t pid;

	for (slot = 1; slot < HFI1TID_SLOTS; slot++) {
		int sock = call(slot, &pid);

		if (sock >= 0 && ask(sock, HFI1TID_ASK_EVENTS) == -EAGAIN)
			warn_of_silence(pid);
	}
}

int listen_to_processes(const char *name)
{
	struct sockaddr_un address;
	socklen_t len = make_address(&address, name);
	int sock = new_socket(SOCK_NONBLOCK);

	if (!bind(sock, (struct sockaddr *)&address, len) &&
	    !listen(sock, SOMAXCONN))
		return sock;
	if (errno == EADDRINUSE)
		errx(EXIT_FAILURE,
		     "another 'hfi1tid trace' of yours is running");
	err(EXIT_FAILURE, "cannot listen for the embedded device");
}

/* Returns -1 if no process of ours is calling. */
int accept_process(int listener)
{
	int sock = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct ucred peer;

	if (sock < 0 && errno != EAGAIN && errno != ECONNABORTED)
		err(EXIT_FAILURE, "accept");
	if (sock < 0 || is_our_user(sock, &peer))
		return sock;

	close(sock);
	return -1;
}
