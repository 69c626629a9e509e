// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Times what stock programs do not reach, for scripts/bench --cliffs.
 *
 * usage: hfi1tid-load MODE DEVICE [SETTING=NUMBER...] [SERVER]
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define WINDOW 128
#define BATCH 16
#define MAX_SGE 16
#define MAX_BUSY 1024
#define PAGE 4096
/* Untimed messages for each QP, which open its window. */
#define WARM_UP 4

/* For calls that return NULL, and for those that return an errno or -1. */
#define MUST(call) must(call, #call)
#define CHECK(call) check(call, #call)

#define SETTINGS(X)                                                       \
	X(port, 0)                                                        \
	X(count, 1000) /* of messages, or of whatever the mode times */   \
	X(size, 64)                                                       \
	X(span, 0) /* bytes that the messages walk through */             \
	X(skew, 0) /* from a page: the source's, and thrice the sink's */ \
	X(sges, 1)                                                        \
	X(inlined, 0)                                                     \
	X(extended, 0) /* ibv_wr_*() and ibv_start_poll() */              \
	X(threads, 1)                                                     \
	X(busy, 1) /* QPs for each thread */                              \
	X(idle, 0)

#define DEFINE(name, value) static long name = value;
SETTINGS(DEFINE)

struct address {
	union ibv_gid gid;
	uint64_t buffer;
	uint32_t rkey, qpn;
};

struct sender {
	pthread_t thread;
	struct ibv_cq_ex *cq;
	struct ibv_qp *qps[MAX_BUSY];
	long offset;
} __attribute__((aligned(64)));

static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_mr *mr;
static struct address self, peer;
static int gid_index;
static enum ibv_mtu mtu;
static const char *server;

static void *must(void *object, const char *call)
{
	if (!object)
		err(1, "%s", call);
	return object;
}

static void check(int ret, const char *call)
{
	if (ret)
		errx(1, "%s: %s", call, strerror(ret > 0 ? ret : errno));
}

static double seconds(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double now(void)
{
	return seconds(CLOCK_MONOTONIC);
}

static void print_microseconds_each(double start)
{
	printf("%f\n", (now() - start) * 1e6 / (double)count);
}

static void open_device(const char *name)
{
	struct ibv_device **list = MUST(ibv_get_device_list(NULL));
	struct ibv_port_attr attr;

	for (struct ibv_device **each = list; *each; each++)
		if (!strcmp(ibv_get_device_name(*each), name))
			context = MUST(ibv_open_device(*each));
	ibv_free_device_list(list);
	if (!context)
		errx(1, "no device is named %s", name);
	pd = MUST(ibv_alloc_pd(context));
	CHECK(ibv_query_port(context, 1, &attr));
	mtu = attr.active_mtu;

	for (; gid_index < attr.gid_tbl_len; gid_index++) {
		CHECK(ibv_query_gid(context, 1, gid_index, &self.gid));
		if (IN6_IS_ADDR_V4MAPPED((struct in6_addr *)&self.gid))
			return;
	}
	errx(1, "%s has no IPv4 address", name);
}

static void *touched_memory(long length)
{
	void *memory = mmap(NULL, length, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(memory == MAP_FAILED ? -1 : 0);
	return memset(memory, 1, length);
}

static struct ibv_mr *register_memory(void *memory, long length)
{
	return MUST(
		ibv_reg_mr(pd, memory, length,
			   IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
}

static struct ibv_cq_ex *create_cq(long depth)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = depth };

	return MUST(ibv_create_cq_ex(context, &attr));
}

static struct ibv_qp *create_qp(struct ibv_cq_ex *cq, long depth)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RC,
		.send_cq = ibv_cq_ex_to_cq(cq),
		.recv_cq = ibv_cq_ex_to_cq(cq),
		.cap = { depth, 1, sges, 1, inlined ? size : 0 },
		.sq_sig_all = 1,
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     (extended ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
		.pd = pd,
		.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE,
	};

	return MUST(ibv_create_qp_ex(context, &attr));
}

static void connect_qp(struct ibv_qp *qp, const struct address *to)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.path_mtu = mtu,
		.dest_qp_num = to->qpn,
		.ah_attr = { .grh = { to->gid, 0, gid_index, 64 },
			     .is_global = 1,
			     .port_num = 1 },
		.timeout = 18,
		.retry_cnt = 7,
	};

	CHECK(ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				    IBV_QP_ACCESS_FLAGS));
	attr.qp_state = IBV_QPS_RTR;
	CHECK(ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
				    IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				    IBV_QP_MAX_DEST_RD_ATOMIC |
				    IBV_QP_MIN_RNR_TIMER));
	attr.qp_state = IBV_QPS_RTS;
	CHECK(ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				    IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
				    IBV_QP_MAX_QP_RD_ATOMIC));
}

static int meet_peer(void)
{
	struct sockaddr_in address = { AF_INET, htons(port) };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (server) {
		address.sin_addr.s_addr = inet_addr(server);
		CHECK(connect(fd, (void *)&address, sizeof(address)));
		return fd;
	}
	CHECK(bind(fd, (void *)&address, sizeof(address)));
	CHECK(listen(fd, 1));
	return accept(fd, NULL, NULL);
}

/* Also serves as a barrier. */
static void swap_addresses(int fd)
{
	if (write(fd, &self, sizeof(self)) != sizeof(self) ||
	    recv(fd, &peer, sizeof(peer), MSG_WAITALL) != sizeof(peer))
		errx(1, "the peer has gone");
}

static struct ibv_qp *pair_up(int fd, struct ibv_cq_ex *cq, long depth)
{
	struct ibv_qp *qp = create_qp(cq, depth);

	self.qpn = qp->qp_num;
	swap_addresses(fd);
	connect_qp(qp, &peer);
	return qp;
}

static void post(struct sender *sender, uint64_t index)
{
	uint64_t from = self.buffer + sender->offset + skew;
	uint64_t to = peer.buffer + sender->offset + 3 * skew;
	struct ibv_sge list[MAX_SGE];
	struct ibv_qp_ex *qp;

	for (long i = 0, piece = size / sges; i < sges; i++)
		list[i] = (struct ibv_sge){ from + i * piece, piece, mr->lkey };
	if (span)
		sender->offset = (sender->offset + size) % span;

	if (!extended) {
		struct ibv_send_wr *bad, wr = {
			.wr_id = index,
			.sg_list = list,
			.num_sge = (int)sges,
			.opcode = IBV_WR_RDMA_WRITE,
			.send_flags = inlined ? IBV_SEND_INLINE : 0,
			.wr.rdma = { to, peer.rkey },
		};

		CHECK(ibv_post_send(sender->qps[index], &wr, &bad));
		return;
	}
	qp = ibv_qp_to_qp_ex(sender->qps[index]);
	ibv_wr_start(qp);
	qp->wr_id = index;
	qp->wr_flags = 0;
	ibv_wr_rdma_write(qp, peer.rkey, to);
	ibv_wr_set_sge_list(qp, sges, list);
	CHECK(ibv_wr_complete(qp));
}

static int poll_extended(struct ibv_cq_ex *cq, struct ibv_wc *wc)
{
	int ret = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}), n = 0;

	if (ret)
		return ret == ENOENT ? 0 : -1;
	do {
		wc[n].wr_id = cq->wr_id;
		wc[n].status = cq->status;
	} while (++n < BATCH && !ibv_next_poll(cq));
	ibv_end_poll(cq);
	return n;
}

static long qp_depth(void)
{
	return MAX(WINDOW / busy, 1);
}

static void send_writes(struct sender *sender, long share)
{
	struct ibv_wc wc[BATCH];
	long posted = 0;

	while (posted < MIN(share, busy * qp_depth()))
		post(sender, posted++ % busy);
	for (long done = 0; done < share;) {
		int n = extended ? poll_extended(sender->cq, wc) :
				   ibv_poll_cq(ibv_cq_ex_to_cq(sender->cq),
					       BATCH, wc);

		if (n < 0)
			errx(1, "cannot poll");
		for (int i = 0; i < n; i++, done++) {
			if (wc[i].status)
				errx(1, "%s", ibv_wc_status_str(wc[i].status));
			if (posted++ < share)
				post(sender, wc[i].wr_id);
		}
	}
}

static void *send_all(void *sender)
{
	send_writes(sender, count / threads);
	return NULL;
}

/* Prints MiB/s. The count must be a multiple of the threads. */
static void time_writes(void)
{
	long stride = roundup(size + 3 * skew, PAGE);
	long length = span + threads * stride;
	struct sender senders[threads];
	int fd = meet_peer();
	double start;

	mr = register_memory(touched_memory(length), length);
	self.buffer = (uintptr_t)mr->addr;
	self.rkey = mr->rkey;
	for (long t = 0; t < threads; t++) {
		senders[t] = (struct sender){
			.cq = create_cq(busy * qp_depth()),
			.offset = t * stride,
		};
		for (long i = 0; i < busy; i++)
			senders[t].qps[i] =
				pair_up(fd, senders[t].cq, qp_depth());
	}
	for (long i = 0; i < idle; i++)
		pair_up(fd, senders[0].cq, 1);

	swap_addresses(fd);
	if (server) {
		for (long t = 0; t < threads; t++)
			send_writes(&senders[t], WARM_UP * busy);
		start = now();
		for (long t = 0; t < threads; t++)
			CHECK(pthread_create(&senders[t].thread, NULL, send_all,
					     &senders[t]));
		for (long t = 0; t < threads; t++)
			pthread_join(senders[t].thread, NULL);
		printf("%f\n",
		       (double)(count * size) / (1 << 20) / (now() - start));
	}
	swap_addresses(fd);
}

static void time_registration(void)
{
	void *memory = touched_memory(size);
	double start = now();

	for (long i = 0; i < count; i++)
		CHECK(ibv_dereg_mr(register_memory(memory, size)));
	print_microseconds_each(start);
}

/* Each is connected to its own number, at the server's address if there is one. */
static void create_idle_qps(struct ibv_cq_ex *cq, long n)
{
	peer = self;
	if (server)
		inet_pton(AF_INET, server, peer.gid.raw + 12);
	while (n--) {
		struct ibv_qp *qp = create_qp(cq, 1);

		peer.qpn = qp->qp_num;
		connect_qp(qp, &peer);
	}
}

static void time_qp_creation(void)
{
	struct ibv_cq_ex *cq = create_cq(1);
	double start = now();

	create_idle_qps(cq, count);
	print_microseconds_each(start);
}

static void print_file(const char *path)
{
	FILE *file = MUST(fopen(path, "r"));

	for (int c; (c = getc(file)) != EOF;)
		putchar(c);
	fclose(file);
}

/* Prints the kernel's accounts, and malloc's, before and after. */
static void show_qp_memory(void)
{
	struct ibv_cq_ex *cq = create_cq(1);

	for (int after = 0; after <= 1; after++) {
		create_idle_qps(cq, after ? count : 1);
		print_file("/proc/self/status");
		print_file("/proc/meminfo");
		printf("Heap: %zu kB\n", mallinfo2().uordblks / 1024);
	}
}

/* Prints the process's share of a core, in percent. */
static void time_idling(void)
{
	double start;

	create_idle_qps(create_cq(1), count);
	usleep(200000);
	start = seconds(CLOCK_PROCESS_CPUTIME_ID);
	usleep(500000);
	printf("%f\n", (seconds(CLOCK_PROCESS_CPUTIME_ID) - start) / 0.5 * 100);
}

static void time_system_calls(void)
{
	double start = now();
	char byte;

	for (long i = 0; i < count; i++) {
		int fd = open("/dev/zero", O_RDWR);

		if (read(fd, &byte, 1) != 1 || write(fd, &byte, 1) != 1)
			err(1, "/dev/zero");
		close(fd);
	}
	print_microseconds_each(start);
}

static void parse_word(const char *word)
{
#define PARSE(name, value)                                     \
	if (!strncmp(word, #name "=", sizeof(#name))) {        \
		name = strtol(word + sizeof(#name), NULL, 10); \
		return;                                        \
	}
	SETTINGS(PARSE)
	if (inet_addr(word) == INADDR_NONE)
		errx(2, "'%s' is neither a setting nor an address", word);
	server = word;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
		bool needs_device;
	} modes[] = {
		{ "write", time_writes, true },
		{ "register", time_registration, true },
		{ "create", time_qp_creation, true },
		{ "memory", show_qp_memory, true },
		{ "idle", time_idling, true },
		{ "syscalls", time_system_calls, false },
	};

	if (argc < 3)
		errx(2, "usage: MODE DEVICE [SETTING=NUMBER...] [SERVER]");
	for (int i = 3; i < argc; i++)
		parse_word(argv[i]);
	if (MIN(threads, busy) < 1 || busy > MAX_BUSY || sges < 1 ||
	    sges > MAX_SGE)
		errx(2, "threads, busy or sges is out of range");

	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) != 0)
			continue;
		if (modes[i].needs_device)
			open_device(argv[2]);
		modes[i].run();
		return 0;
	}
	errx(2, "no mode is named %s", argv[1]);
}
