// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "embedded.h"

#define MAX_FDS 1000
#define MAX_READY 32
#define PAGE (4 * KIB)

struct process *current;
u8 *memory;
static struct process processes[NUM_PROCESSES];

void enter(u32 index)
{
	current->dev = running_device;
	current = &processes[index];
	running_device = current->dev;
}

u32 current_index(void)
{
	return current - processes;
}

static void serve_device(struct device *dev)
{
	struct epoll_event events[MAX_READY];
	int count = epoll_wait(dev->progress.epoll_fd, events, MAX_READY, 0);
	int i;

	hfi1tid_lock(&dev->progress.receive_lock);
	for (i = 0; i < count; i++) {
		struct watch *watch = events[i].data.ptr;

		watch->ready(dev, watch);
	}
	hfi1tid_unlock(&dev->progress.receive_lock);
	work_expire_timers(dev, hfi1tid_host_now_ns());
	progress_poll(dev);
}

void serve(u32 rounds)
{
	u32 caller = current_index(), i;

	for (i = 0; i < rounds * NUM_PROCESSES; i++) {
		enter(i % NUM_PROCESSES);
		if (running_device)
			serve_device(running_device);
	}
	enter(caller);
}

void run_some(void)
{
	serve(draw_from(4, 0, 1, 2, 12));
}

static void wait_a_while(void)
{
	u32 ticks = draw_from(1, 2, 18);
	u64 tick = draw_from(1200, 5, 100, 70000) * MSEC;

	while (running_device && ticks--) {
		shm_request_wakeups(running_device);
		pass_time(tick);
		eventfd_write(running_device->cm.timer.fd, 1);
		serve(2);
	}
}

void close_file(int *fd)
{
	if (file_is_ours(*fd))
		file_close(*fd);
	close_fd(fd);
}

static void close_all(void)
{
	u32 i;

	close_file(&current->context_fd);
	for (i = 0; i < NUM_CM_CHANNELS; i++)
		close_file(&current->cm_fd[i]);
	expect(!running_device);
}

static void close_some(void)
{
	u32 which = draw(NUM_CM_CHANNELS + 2);

	if (which < NUM_CM_CHANNELS) {
		close_file(&current->cm_fd[which]);
		return;
	}
	if (which == NUM_CM_CHANNELS)
		close_file(&current->context_fd);
	else
		close_all();
	if (!draw(2))
		open_context();
}

static void switch_process(void)
{
	enter(!current_index());
}

static void send_work(void)
{
	struct hfi1tid_qp *qp = draw_qp();

	if (!qp)
		return;
	post_send(qp, peer_of(qp));
	qp_doorbell((size_t)qp);
	run_some();
}

static void recv_work(void)
{
	struct hfi1tid_qp *qp = draw_qp();

	if (!qp)
		return;
	post_recvs(qp);
	consume_cqes(qp->init.recv_cq);
	cq_arm((size_t)container_of(qp->init.recv_cq, struct cq, engine));
	qp_doorbell((size_t)qp);
}

/* Takes enough turns, one message each way, for ACKs to be held. */
static void converse(void)
{
	struct hfi1tid_qp *qp = draw_qp();
	u32 turns = draw_from(20, 21, 2);

	for (; qp && turns--; qp = peer_of(qp)) {
		post_turn(qp);
		hfi1tid_host_schedule(qp);
		serve(2);
	}
}

static void run_short_of_memory(void)
{
	alloc_fail(1 + draw(12));
}

static void set_up(void)
{
	u32 i;

	for (i = NUM_PROCESSES; i--;) {
		processes[i] = (struct process){ NULL, -1, { -1, -1 } };
		enter(i);
		open_context();
	}
	connect_pair();
}

static int count_descriptors(void)
{
	static struct pollfd fds[MAX_FDS];
	int fd, count = 0;

	for (fd = 0; fd < MAX_FDS; fd++)
		fds[fd].fd = fd;
	expect(poll(fds, MAX_FDS, 0) >= 0);
	for (fd = 0; fd < MAX_FDS; fd++)
		count += !(fds[fd].revents & POLLNVAL);
	return count;
}

/* Whatever an input names, it finds no other device and no network. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	require(!unshare(CLONE_NEWNET | (geteuid() ? CLONE_NEWUSER : 0)),
		"cannot make a network namespace: %m");
	memory = mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	expect(memory != MAP_FAILED &&
	       !mprotect(memory + FAULTING_PAGE, PAGE, PROT_NONE));
	current = processes;
	return 0;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static action_fn *const actions[] = {
		uverbs_command,
		uverbs_command,
		uverbs_command,
		uverbs_method,
		ucma_command,
		ucma_command,
		ucma_command,
		cm_converse,
		forge_mad,
		forge_mad,
		forge_record,
		forge_record,
		rewrite_link,
		forge_hello,
		connect_pair,
		send_work,
		send_work,
		recv_work,
		converse,
		run_some,
		wait_a_while,
		close_some,
		switch_process,
		switch_process,
		run_short_of_memory,
	};
	int descriptors = count_descriptors(), mappings = count_mappings(), fd;
	u32 i;

	memset(memory, 0, FAULTING_PAGE);
	clock_reset();
	play(data, size, set_up, actions, ARRAY_SIZE(actions));
	for (i = 0; i < NUM_PROCESSES; i++) {
		serve(3);
		enter(i);
		close_all();
	}
	alloc_fail(0);
	/* The channels of completions and events. */
	for (fd = 0; fd < MAX_FDS; fd++)
		if (file_is_ours(fd))
			close_file(&(int){ fd });
	expect(count_descriptors() == descriptors);
	expect(count_mappings() == mappings);
	return 0;
}
