// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* --pcap: writing the packets that the program's processes send us. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pcap/pcap.h>
#include <search.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "kernel-abi/hfi1tid-environ.h"
#include "kernel-abi/hfi1tid-inspect.h"
#include "run.h"

#define MAX_PACKET 65535

struct record {
	struct hfi1tid_capture head;
	unsigned char packet[MAX_PACKET];
};

/* Packets that one of our processes has sent, and none has yet received. */
struct flow {
	__u64 id;
	__u64 packets;
};

static int compare_flows(const void *first, const void *second)
{
	const struct flow *a = first, *b = second;

	return (a->id > b->id) - (a->id < b->id);
}

/* A packet between two of our processes is written once, as it is sent. */
static bool is_new(struct capture *capture, const struct hfi1tid_capture *head)
{
	struct flow key = { head->flow };
	struct flow **node = tfind(&key, &capture->in_flight, compare_flows);
	struct flow *flow = node ? *node : NULL;

	if (head->received) {
		if (!flow)
			return true;
		if (!--flow->packets) {
			tdelete(flow, &capture->in_flight, compare_flows);
			free(flow);
		}
		return false;
	}

	if (!flow) {
		flow = checked(malloc(sizeof(*flow)));
		*flow = key;
		checked(tsearch(flow, &capture->in_flight, compare_flows));
	}
	flow->packets++;
	return true;
}

static void write_record(struct capture *capture, const struct record *record,
			 size_t len)
{
	struct pcap_pkthdr header = {
		.ts = { record->head.time_ns / NSEC_PER_SEC,
			record->head.time_ns % NSEC_PER_SEC },
		.caplen = len,
		.len = len,
	};

	if (capture->error || !is_new(capture, &record->head))
		return;

	pcap_dump((u_char *)capture->dumper, &header, record->packet);
	if (ferror(pcap_dump_file(capture->dumper)))
		capture->error = errno;
}

static void flush(struct capture *capture)
{
	if (!capture->error && pcap_dump_flush(capture->dumper))
		capture->error = errno;
}

/* It reads on after a failure to write, so as not to hold the program up. */
static void *collect(void *arg)
{
	struct capture *capture = arg;
	struct record record;
	ssize_t len;

	do {
		len = recv(capture->sock, &record, sizeof(record),
			   MSG_DONTWAIT);
		if (len < 0) {
			flush(capture);
			len = recv(capture->sock, &record, sizeof(record), 0);
		}
		if (len > (ssize_t)sizeof(record.head))
			write_record(capture, &record,
				     len - sizeof(record.head));
	} while (len);
	return NULL;
}

/*
 * Its file goes at once, and is reached through our descriptor for it. So no
 * other user can reach it, every namespace can, and nothing is left behind.
 */
static void open_socket(struct capture *capture)
{
	char *dir = format("%s/hfi1tid.XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int dir_fd, fd = -1;
	char *path;

	capture->sock = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (capture->sock < 0 || !mkdtemp(dir))
		err(EXIT_TOOL_FAILED, "--pcap needs a socket in %s", dir);

	/* The folder's own path may be too long for an address. */
	dir_fd = open(dir, O_PATH | O_CLOEXEC);
	snprintf(address.sun_path, sizeof(address.sun_path),
		 "/proc/self/fd/%d/pcap", dir_fd);
	if (!bind(capture->sock, (struct sockaddr *)&address, sizeof(address)))
		fd = open(address.sun_path, O_PATH | O_CLOEXEC);
	if (fd < 0)
		warn("--pcap needs a socket in %s", dir);
	unlink(address.sun_path);
	close(dir_fd);
	rmdir(dir);
	if (fd < 0)
		exit(EXIT_TOOL_FAILED);

	path = format("/proc/%d/fd/%d", getpid(), fd);
	set_variable(HFI1TID_ENV_PCAP, path);
	free(path);
	free(dir);
}

void capture_open(struct capture *capture)
{
	pcap_t *link = checked(pcap_open_dead_with_tstamp_precision(
		DLT_RAW, MAX_PACKET, PCAP_TSTAMP_PRECISION_NANO));
	FILE *file;

	open_socket(capture);
	file = fopen(capture->path, "we");
	capture->dumper = file ? pcap_dump_fopen(link, file) : NULL;
	if (!capture->dumper || pcap_dump_flush(capture->dumper))
		err(EXIT_TOOL_FAILED, "cannot write %s", capture->path);
	pcap_close(link);
}

void capture_start(struct capture *capture)
{
	errno = pthread_create(&capture->thread, NULL, collect, capture);
	if (errno)
		err(EXIT_TOOL_FAILED, "cannot start a thread");
}

/* What is queued can still be read, and is followed by an end of file. */
void capture_finish(struct capture *capture)
{
	shutdown(capture->sock, SHUT_RD);
	pthread_join(capture->thread, NULL);
	tdestroy(capture->in_flight, free);
	flush(capture);
	errno = capture->error;
	if (errno)
		err(EXIT_TOOL_FAILED, "cannot write %s", capture->path);
	pcap_dump_close(capture->dumper);
}
