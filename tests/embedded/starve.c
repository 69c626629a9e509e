// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: starve verbs|cm
 *
 * Runs a scenario once for each allocation that the provider and the device
 * make in it, with that one failing. A call may then fail with ENOMEM, but must
 * work when it is repeated, and no block, mapping or descriptor may be left.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/hfi1tid_dv.h>
#include <rdma/rdma_cma.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_S 60
#define MAX_FDS 512
#define QKEY 0x11
#define GRH_LEN 40

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void __libc_free(void *block);

static atomic_int allocations, doomed, held;
static bool refused;
static char memory[4096];

#define check(condition)                                                    \
	do {                                                                \
		if (!(condition)) {                                         \
			fprintf(stderr, "allocation %d: line %d: %s: %m\n", \
				doomed, __LINE__, #condition);              \
			_Exit(1);                                           \
		}                                                           \
	} while (0)

/* Only one call in a run has cause to fail. */
#define insist(succeeds)                                               \
	do {                                                           \
		for (errno = 0; !(succeeds); refused = true)           \
			check(errno == ENOMEM && !refused && doomed && \
			      allocations >= doomed);                  \
	} while (0)

/* For the calls that return an errno. */
#define insist_zero(call) insist(!(errno = (call)))

static bool must_fail(void *caller)
{
	Dl_info library;

	if (!dladdr(caller, &library) ||
	    !strstr(library.dli_fname, "libhfi1tid") || ++allocations != doomed)
		return false;
	errno = ENOMEM;
	return true;
}

#define ALLOCATE(call, is_new)                                                 \
	({                                                                     \
		void *block = must_fail(__builtin_return_address(0)) ? NULL :  \
								       (call); \
                                                                               \
		held += block && (is_new);                                     \
		block;                                                         \
	})

void *malloc(size_t size)
{
	return ALLOCATE(__libc_malloc(size), true);
}

void *calloc(size_t count, size_t size)
{
	return ALLOCATE(__libc_calloc(count, size), true);
}

void *realloc(void *old, size_t size)
{
	return ALLOCATE(__libc_realloc(old, size), !old);
}

void *reallocarray(void *old, size_t count, size_t size)
{
	return ALLOCATE(__libc_realloc(old, count * size), !old);
}

void free(void *block)
{
	held -= !!block;
	__libc_free(block);
}

void *mmap(void *at, size_t len, int protection, int flags, int fd,
	   off_t offset)
{
	return ALLOCATE((void *)syscall(SYS_mmap, at, len, protection, flags, fd, offset), true) ?:
		       MAP_FAILED;
}

int munmap(void *at, size_t len)
{
	held--;
	return (int)syscall(SYS_munmap, at, len);
}

static int count_descriptors(void)
{
	int fd, count = 0;

	for (fd = 0; fd < MAX_FDS; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

static struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_cq *cq,
				struct ibv_srq *srq, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.srq = srq,
		.cap = { 1, 1, 1, 1 },
		.qp_type = type,
		.sq_sig_all = true,
	};
	struct ibv_qp_attr attr = { IBV_QPS_INIT, .qkey = QKEY, .port_num = 1 };
	struct ibv_qp *qp;

	insist(qp = ibv_create_qp(pd, &init));
	insist_zero(ibv_modify_qp(
		qp, &attr,
		IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			(type == IBV_QPT_UD ? IBV_QP_QKEY :
					      IBV_QP_ACCESS_FLAGS)));
	return qp;
}

/* To another process, for which the device makes a ring or TID state. */
static void connect_qp(struct ibv_pd *pd, struct ibv_cq *cq)
{
	struct ibv_qp *qp = create_qp(pd, cq, NULL, IBV_QPT_RC);
	struct ibv_qp_attr attr = {
		IBV_QPS_RTR,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = qp->qp_num | 0xff0000,
		.ah_attr = { .is_global = true, .port_num = 1 },
	};

	check(!ibv_query_gid(pd->context, 1, 0, &attr.ah_attr.grh.dgid));
	insist_zero(ibv_modify_qp(qp, &attr,
				  IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
					  IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
					  IBV_QP_MAX_DEST_RD_ATOMIC |
					  IBV_QP_MIN_RNR_TIMER));
	check(!ibv_destroy_qp(qp));
}

/* A datagram may be lost for want of memory, but a later one must arrive. */
static void send_until_received(struct ibv_qp *qp, struct ibv_ah *ah,
				struct ibv_mr *mr)
{
	struct ibv_sge sge = { (uintptr_t)memory, GRH_LEN, mr->lkey };
	struct ibv_recv_wr recv = { .sg_list = &sge, .num_sge = 1 }, *bad_recv;
	struct ibv_send_wr *bad_send,
		send = { .opcode = IBV_WR_SEND,
			 .wr.ud = { ah, 0xffffff, QKEY } };
	struct ibv_wc wc = { .opcode = IBV_WC_SEND };

	check(!ibv_post_srq_recv(qp->srq, &recv, &bad_recv));
	while (wc.opcode == IBV_WC_SEND) {
		check(!ibv_post_send(qp, &send, &bad_send));
		usleep(1000);
		while (!ibv_poll_cq(qp->send_cq, 1, &wc))
			;
		check(wc.status == IBV_WC_SUCCESS);
		if (wc.opcode == IBV_WC_SEND &&
		    ibv_poll_cq(qp->send_cq, 1, &wc))
			check(wc.status == IBV_WC_SUCCESS);
	}
}

static void multicast(struct ibv_mr *mr, struct ibv_cq *cq)
{
	struct ibv_ah_attr group = {
		.grh.dgid.raw = { [10] = 0xff, 0xff, 239, 0, 0, 1 },
		.is_global = true,
		.port_num = 1,
	};
	struct ibv_srq_init_attr init = { .attr = { 1, 1 } };
	struct ibv_qp_attr attr = { IBV_QPS_RTR };
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct ibv_ah *ah;

	insist(srq = ibv_create_srq(mr->pd, &init));
	insist(ah = ibv_create_ah(mr->pd, &group));
	qp = create_qp(mr->pd, cq, srq, IBV_QPT_UD);
	check(!ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	attr.qp_state = IBV_QPS_RTS;
	check(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN));
	insist_zero(ibv_attach_mcast(qp, &group.grh.dgid, 0));
	send_until_received(qp, ah, mr);
	check(!ibv_detach_mcast(qp, &group.grh.dgid, 0));
	check(!ibv_destroy_qp(qp) && !ibv_destroy_ah(ah) &&
	      !ibv_destroy_srq(srq));
}

static void use_domains(struct ibv_pd *pd)
{
	struct ibv_parent_domain_init_attr init = { pd };
	struct ibv_td_init_attr td_init = {};
	struct ibv_pd *parent;

	insist(init.td = ibv_alloc_td(pd->context, &td_init));
	insist(parent = ibv_alloc_parent_domain(pd->context, &init));
	check(!ibv_dealloc_pd(parent) && !ibv_dealloc_td(init.td));
}

static void use_keys(struct ibv_mr *mr)
{
	struct ibv_mw *mw;

	insist(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
			     IBV_ACCESS_LOCAL_WRITE));
	insist_zero(hfi1tid_dv_program_range(mr, (uintptr_t)memory,
					     sizeof(memory), NULL));
	insist(mw = ibv_alloc_mw(mr->pd, IBV_MW_TYPE_2));
	check(!ibv_dealloc_mw(mw));
}

static void use_verbs(void)
{
	static struct ibv_device **devices;
	struct ibv_cq_init_attr_ex cq_init = { 1 };
	struct ibv_comp_channel *channel;
	struct ibv_context *context;
	struct ibv_cq_ex *cq_ex;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_cq *cq;

	devices = devices ?: ibv_get_device_list(NULL);
	check(devices && *devices);
	insist(context = ibv_open_device(*devices));
	insist(pd = ibv_alloc_pd(context));
	insist(mr = ibv_reg_mr(pd, memory, sizeof(memory), 0));
	insist(channel = ibv_create_comp_channel(context));
	insist(cq = ibv_create_cq(context, 1, NULL, channel, 0));
	insist(cq_ex = ibv_create_cq_ex(context, &cq_init));
	insist_zero(ibv_resize_cq(cq, 64));
	use_domains(pd);
	use_keys(mr);
	connect_qp(pd, cq);
	multicast(mr, cq);
	check(!ibv_destroy_cq(ibv_cq_ex_to_cq(cq_ex)) && !ibv_destroy_cq(cq));
	check(!ibv_destroy_comp_channel(channel) && !ibv_dereg_mr(mr));
	check(!ibv_dealloc_pd(pd) && !ibv_close_device(context));
}

/* Returns the id that the event is for. */
static struct rdma_cm_id *await(struct rdma_event_channel *channel,
				enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	check(!rdma_get_cm_event(channel, &event) && event->event == type);
	id = event->id;
	check(!rdma_ack_cm_event(event));
	return id;
}

static struct rdma_cm_id *create_id(enum rdma_port_space port_space)
{
	struct rdma_event_channel *channel;
	struct rdma_cm_id *id;

	insist(channel = rdma_create_event_channel());
	insist(!rdma_create_id(channel, &id, NULL, port_space));
	return id;
}

static void destroy_id(struct rdma_cm_id *id)
{
	struct rdma_event_channel *channel = id->channel;

	check(!rdma_destroy_id(id));
	rdma_destroy_event_channel(channel);
}

static void join_group(struct sockaddr_in local)
{
	struct sockaddr_in group = { AF_INET, 0, { inet_addr("239.0.0.1") } };
	struct rdma_cm_id *id = create_id(RDMA_PS_UDP);

	insist(!rdma_bind_addr(id, (struct sockaddr *)&local));
	insist(!rdma_join_multicast(id, (struct sockaddr *)&group, NULL));
	await(id->channel, RDMA_CM_EVENT_MULTICAST_JOIN);
	check(!rdma_leave_multicast(id, (struct sockaddr *)&group));
	destroy_id(id);
}

static void use_cm(void)
{
	struct sockaddr_in local = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	static struct rdma_cm_id *keeper;
	struct rdma_cm_id *listener = create_id(RDMA_PS_TCP);
	struct rdma_cm_id *client = create_id(RDMA_PS_TCP), *server;
	struct rdma_conn_param param = {};

	/* Else librdmacm opens the device amid a bind, which it cannot undo. */
	if (!keeper) {
		keeper = create_id(RDMA_PS_TCP);
		check(!rdma_bind_addr(keeper, (struct sockaddr *)&local));
	}
	join_group(local);
	insist(!rdma_bind_addr(listener, (struct sockaddr *)&local));
	insist(!rdma_listen(listener, 1));
	insist(!rdma_resolve_addr(client, NULL, rdma_get_local_addr(listener),
				  1));
	await(client->channel, RDMA_CM_EVENT_ADDR_RESOLVED);
	insist(!rdma_resolve_route(client, 1));
	await(client->channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
	insist(!rdma_connect(client, &param));
	server = await(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST);
	insist(!rdma_accept(server, &param));
	await(client->channel, RDMA_CM_EVENT_CONNECT_RESPONSE);
	insist(!rdma_establish(client));
	await(server->channel, RDMA_CM_EVENT_ESTABLISHED);
	insist(!rdma_disconnect(client));
	await(server->channel, RDMA_CM_EVENT_DISCONNECTED);
	await(client->channel, RDMA_CM_EVENT_DISCONNECTED);
	check(!rdma_destroy_id(server));
	destroy_id(client);
	destroy_id(listener);
}

/* The first run is for what libraries set up once. Returns the allocations. */
static int run(void (*scenario)(void), int failing)
{
	int blocks, descriptors, tries;

	alarm(PATIENCE_S);
	scenario();
	blocks = held;
	descriptors = count_descriptors();
	allocations = 0;
	doomed = failing;
	scenario();
	check(allocations >= doomed);
	/* The device's thread may be amid some work. */
	for (tries = 0; held > blocks || count_descriptors() > descriptors;
	     tries++) {
		check(tries < PATIENCE_S * 10);
		usleep(10000);
	}
	return allocations;
}

/* In a child, since a lost CM message takes a second to come again. */
static void start_run(void (*scenario)(void), int failing)
{
	pid_t child = fork();

	check(child >= 0);
	if (!child)
		_Exit(run(scenario, failing));
}

static int finish_run(void)
{
	int status;

	check(wait(&status) > 0 && WIFEXITED(status) &&
	      WEXITSTATUS(status) > 1);
	return WEXITSTATUS(status);
}

int main(int argc, char **argv)
{
	void (*scenario)(void);
	int count, i;

	check(argc == 2);
	scenario = strcmp(argv[1], "cm") ? use_verbs : use_cm;
	start_run(scenario, 0);
	count = finish_run();
	/* Those in one group would hear each other, and so take turns. */
	for (i = 1; i <= count; i++) {
		start_run(scenario, i);
		if (scenario == use_verbs)
			finish_run();
	}
	while (scenario == use_cm && --i)
		finish_run();
	printf("%d\n", count);
	return 0;
}
