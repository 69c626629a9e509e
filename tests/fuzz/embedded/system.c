// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the linker puts in place of time, chance, memory and the thread. */
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "embedded.h"

#define MAX_ROUNDS_FOR_ANSWER 1000

#define WRAP(type, name, ...)            \
	type __real_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__)

void (*preemption)(void);
static u64 current_time;
static u32 until_failure;
static int mappings;

u64 now(void)
{
	return current_time;
}

void pass_time(u64 ns)
{
	current_time += ns;
}

void alloc_fail(u32 nth)
{
	until_failure = nth;
}

int count_mappings(void)
{
	return mappings;
}

void clock_reset(void)
{
	current_time = 0;
}

static bool out_of_memory(void)
{
	if (!until_failure || --until_failure)
		return false;
	errno = ENOMEM;
	return true;
}

WRAP(void *, malloc, size_t size)
{
	return out_of_memory() ? NULL : __real_malloc(size);
}

WRAP(void *, calloc, size_t count, size_t size)
{
	return out_of_memory() ? NULL : __real_calloc(count, size);
}

WRAP(void *, reallocarray, void *old, size_t count, size_t size)
{
	return out_of_memory() ? NULL : __real_reallocarray(old, count, size);
}

void *heap_zalloc(size_t size)
{
	void *mem = __real_calloc(1, size);

	require(mem, "out of memory");
	return mem;
}

WRAP(void *, mmap, void *at, size_t len, int protection, int flags, int fd,
     off_t offset)
{
	at = out_of_memory() ?
		     MAP_FAILED :
		     __real_mmap(at, len, protection, flags, fd, offset);
	mappings += at != MAP_FAILED;
	return at;
}

WRAP(int, munmap, void *at, size_t len)
{
	mappings--;
	return __real_munmap(at, len);
}

WRAP(u32, arc4random, void)
{
	return random_u64();
}

WRAP(u32, arc4random_uniform, u32 bound)
{
	return random_range(0, bound - 1);
}

WRAP(u64, hfi1tid_host_now_ns, void)
{
	return SEC + current_time;
}

WRAP(void, hfi1tid_host_relax, void)
{
}

WRAP(void *, hfi1tid_host_map, struct hfi1tid_mr *mr, u64 offset, u32 *len)
{
	require(offset < mr->length && *len <= mr->length - offset,
		"a mapping exceeds its MR");
	return __real_hfi1tid_host_map(mr, offset, len);
}

WRAP(struct cm_event *, cm_post, struct cm_id *id, enum cm_event_type type,
     int status)
{
	require(!id->channel || !id->uid || !list_empty(&id->spare_events),
		"event %d was not reserved", type);
	return __real_cm_post(id, type, status);
}

/* The CM's timer ticks when it is written to. */
WRAP(int, timerfd_create, int clock, int flags)
{
	return eventfd(0, EFD_NONBLOCK);
}

WRAP(int, progress_start, struct device *dev)
{
	return 0;
}

WRAP(void, progress_stop, struct device *dev)
{
}

WRAP(int, message_receive, int sock, void *data, size_t len, int flags,
     unsigned int index, int *fd)
{
	struct pollfd answer = { sock, POLLIN };
	u32 rounds = 0;

	while (!(flags & MSG_DONTWAIT) && !poll(&answer, 1, 0)) {
		require(++rounds < MAX_ROUNDS_FOR_ANSWER,
			"a call gets no answer");
		serve(1);
	}
	return __real_message_receive(sock, data, len, flags, index, fd);
}
