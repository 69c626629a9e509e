// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What one thread of a program may do to another that is inside the device. */
#include <assert.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define QKEY 1

static struct ibv_context *context;
static struct ibv_qp *qp;
static struct ibv_ah *ah;
static atomic_bool ready;

static void open_device(void)
{
	context = ibv_open_device(*ibv_get_device_list(NULL));
	assert(context);
}

static void create_qp(void)
{
	struct ibv_cq *cq = ibv_create_cq(context, 1, NULL, NULL, 0);
	struct ibv_qp_init_attr init = { .send_cq = cq,
					 .recv_cq = cq,
					 .cap.max_send_wr = 1,
					 .qp_type = IBV_QPT_UD };
	struct ibv_ah_attr route = { .is_global = 1, .port_num = 1 };
	struct ibv_qp_attr attr = { .port_num = 1, .qkey = QKEY };
	struct ibv_pd *pd = ibv_alloc_pd(context);

	qp = ibv_create_qp(pd, &init);
	assert(qp && !ibv_query_gid(context, 1, 0, &route.grh.dgid));
	ah = ibv_create_ah(pd, &route);
	assert(ah);

	attr.qp_state = IBV_QPS_INIT;
	assert(!ibv_modify_qp(qp, &attr,
			      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				      IBV_QP_QKEY));
	attr.qp_state = IBV_QPS_RTR;
	assert(!ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	attr.qp_state = IBV_QPS_RTS;
	assert(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN));
}

static void *post_and_poll(void *unused)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND,
				  .wr.ud = { ah, qp->qp_num, QKEY } };
	struct ibv_send_wr *bad;
	struct ibv_wc wc;
	int polls;

	pthread_cancel(pthread_self());
	assert(!ibv_post_send(qp, &wr, &bad));
	for (polls = 0; polls < 100000; polls++)
		assert(!ibv_poll_cq(qp->send_cq, 1, &wc));
	ready = true;
	pthread_testcancel();
	return NULL;
}

/* As with an adapter, posting and polling are not cancellation points. */
static int cancel(void)
{
	pthread_t thread;
	void *result;

	create_qp();
	assert(!pthread_create(&thread, NULL, post_and_poll, NULL));
	assert(!pthread_join(thread, &result));
	assert(ready && result == PTHREAD_CANCELED);
	return ibv_destroy_qp(qp) ?: ibv_close_device(context);
}

static void *close_device(void *unused)
{
	ready = true;
	ibv_close_device(context);
	return NULL;
}

static int exit_while_closing(void)
{
	pthread_t thread;

	assert(!pthread_create(&thread, NULL, close_device, NULL));
	while (!ready)
		;
	_exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
	assert(argc == 2);
	open_device();
	return strcmp(argv[1], "cancel") ? exit_while_closing() : cancel();
}
