// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: hfi1tid-soak BOARD INDEX EPOCH SEED brief|mixed ADDRESS...
 *
 * One worker of the soak test. It runs sessions with the workers at the
 * addresses, itself among them, until its input ends or its device goes.
 */
#include <fcntl.h>
#include <infiniband/hfi1tid_dv.h>
#include <malloc.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "soak.h"

#define THREADS 6
#define CALLERS 2
#define FIRST_PORT 7000
#define BACKLOG 64

#define REQUIRE(condition)                                         \
	do {                                                       \
		if (!(condition))                                  \
			fail(NULL, "%s is false: %m", #condition); \
	} while (0)

struct request {
	struct offer offer;
	struct rdma_cm_id *id;
};

struct worker worker;
static int requests[2];

static bool choose_server(struct offer *offer, uint64_t *dice)
{
	uint32_t index = below(dice, WORKERS);
	struct seat *seat = &worker.board->seats[index];

	*offer = (struct offer){
		.seed = roll(dice),
		.worker = { worker.index, index },
		.epoch = { worker.epoch, seat->ready },
	};
	return offer->epoch[SERVER] && offer->epoch[SERVER] == seat->epoch &&
	       !worker.board->rest && worker.epoch == worker.seat->epoch;
}

static void *keep_calling(void *dice)
{
	struct offer offer;
	bool chosen;

	while (!worker.stopping) {
		worker.sessions++;
		chosen = choose_server(&offer, dice);
		if (chosen)
			session_call(&offer);
		worker.sessions--;
		if (!chosen)
			usleep(TICK_MS * 1000);
	}
	return NULL;
}

static void *keep_answering(void *unused)
{
	struct request request;

	while (read(requests[0], &request, sizeof(request)) > 0) {
		session_answer(&request.offer, request.id);
		worker.sessions--;
	}
	return NULL;
}

static void queue_request(const struct rdma_cm_event *event)
{
	struct request request = { .id = event->id };

	memcpy(&request.offer, event->param.conn.private_data,
	       sizeof(request.offer));
	worker.sessions++;
	REQUIRE(write(requests[1], &request, sizeof(request)) > 0);
}

/*
 * An id's later events may come here too, until its thread has moved it. They
 * all say that the caller has given up, and its thread finds that out anyway.
 */
static void hear_listener(struct rdma_cm_id *listener)
{
	struct rdma_cm_event *event;

	if (rdma_get_cm_event(listener->channel, &event)) {
		REQUIRE(errno == EAGAIN);
		return;
	}
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		queue_request(event);
	rdma_ack_cm_event(event);
}

static void hear_device(struct ibv_context *context)
{
	struct ibv_async_event event;

	/* The event goes with its object. */
	if (ibv_get_async_event(context, &event)) {
		REQUIRE(errno == EAGAIN);
		return;
	}
	REQUIRE(event.event_type != IBV_EVENT_CQ_ERR);
	if (event.event_type == IBV_EVENT_DEVICE_FATAL) {
		REQUIRE(worker.seat->epoch != worker.epoch);
		worker.stopping = true;
	}
	ibv_ack_async_event(&event);
}

static void report_holdings(struct ibv_context *context)
{
	uint64_t rest = worker.board->rest;
	struct hfi1tid_device_info tid;
	struct mallinfo2 heap;

	if (!rest || worker.sessions ||
	    !MUST(NULL, !hfi1tid_dv_query_device(context, &tid, sizeof(tid))))
		return;

	heap = mallinfo2();
	worker.seat->heap_bytes = heap.uordblks + heap.hblkhd;
	worker.seat->tids = tid.entries - tid.free_entries + tid.flows -
			    tid.free_flows + tid.granted_bytes + tid.waiters;
	worker.seat->rested = rest;
}

static void serve(struct rdma_cm_id *listener)
{
	struct pollfd fds[] = {
		{ listener->channel->fd, POLLIN },
		{ listener->verbs->async_fd, POLLIN },
		{ STDIN_FILENO, POLLIN },
	};

	REQUIRE(!fcntl(fds[0].fd, F_SETFL, O_NONBLOCK));
	REQUIRE(!fcntl(fds[1].fd, F_SETFL, O_NONBLOCK));
	while (!worker.stopping) {
		REQUIRE(poll(fds, ARRAY_SIZE(fds), 5 * TICK_MS) >= 0);
		if (fds[0].revents)
			hear_listener(listener);
		if (fds[1].revents)
			hear_device(listener->verbs);
		if (fds[2].revents)
			worker.stopping = true;
		report_holdings(listener->verbs);
	}
}

static void set_address(int index, const char *text)
{
	struct sockaddr_in *address = (void *)&worker.addresses[index];
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST }, *found;

	REQUIRE(!getaddrinfo(text, NULL, &hints, &found));
	memcpy(address, found->ai_addr, found->ai_addrlen);
	/* The port has the same place in both families. */
	address->sin_port = htons(FIRST_PORT + index);
	freeaddrinfo(found);
}

static void take_seat(const char *path, uint32_t index)
{
	int fd = open(path, O_RDWR);

	REQUIRE(fd >= 0 && index < WORKERS);
	REQUIRE(lseek(fd, 0, SEEK_END) == sizeof(*worker.board));
	worker.board = mmap(NULL, sizeof(*worker.board), PROT_READ | PROT_WRITE,
			    MAP_SHARED, fd, 0);
	REQUIRE(worker.board != MAP_FAILED);
	close(fd);

	worker.index = index;
	worker.seat = &worker.board->seats[index];
}

static struct rdma_cm_id *start_listening(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	void *address = &worker.addresses[worker.index];
	struct rdma_cm_id *listener;

	REQUIRE(channel);
	REQUIRE(!rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP));
	REQUIRE(!rdma_bind_addr(listener, address));
	REQUIRE(!rdma_listen(listener, BACKLOG));
	return listener;
}

int main(int argc, char **argv)
{
	struct rdma_cm_id *listener;
	pthread_t threads[THREADS];
	uint64_t seed, dice[THREADS];
	int i;

	REQUIRE(argc == 6 + WORKERS);
	take_seat(argv[1], strtoul(argv[2], NULL, 10));
	worker.epoch = strtoull(argv[3], NULL, 10);
	seed = strtoull(argv[4], NULL, 10);
	worker.brief = !strcmp(argv[5], "brief");
	for (i = 0; i < WORKERS; i++)
		set_address(i, argv[6 + i]);

	REQUIRE(!pipe(requests));
	listener = start_listening();
	worker.seat->ready = worker.epoch;
	for (i = 0; i < THREADS; i++) {
		dice[i] = roll(&seed);
		REQUIRE(!pthread_create(
			&threads[i], NULL,
			i < CALLERS ? keep_calling : keep_answering, &dice[i]));
	}
	serve(listener);

	close(requests[1]);
	for (i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	MUST(NULL, !rdma_destroy_id(listener));
	return EXIT_SUCCESS;
}
