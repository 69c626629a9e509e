// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The engine's plainer needs: memory, time, chance, counters and the CRC. */
#include <isa-l/crc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "device.h"

#define RELAX_US 20

void *hfi1tid_host_alloc(size_t size)
{
	return calloc(1, size);
}

void *hfi1tid_host_alloc_atomic(struct hfi1tid_qp *qp, size_t size)
{
	return hfi1tid_host_alloc(size);
}

void hfi1tid_host_free(void *mem)
{
	free(mem);
}

void *hfi1tid_host_alloc_ring(size_t size)
{
	void *ring = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return ring == MAP_FAILED ? NULL : ring;
}

void hfi1tid_host_free_ring(void *ring, size_t size)
{
	munmap(ring, size);
}

void hfi1tid_host_relax(void)
{
	usleep(RELAX_US);
}

u64 hfi1tid_host_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

u32 hfi1tid_host_random(void)
{
	return arc4random();
}

void hfi1tid_host_count(struct hfi1tid_dev *dev, enum hfi1tid_counter counter,
			u64 amount)
{
	__atomic_fetch_add(&to_device(dev)->stats->counter[counter], amount,
			   __ATOMIC_RELAXED);
}

u32 hfi1tid_host_crc32(u32 crc, const void *data, size_t len)
{
	return ~crc32_gzip_refl(~crc, data, len);
}

/* Nothing is pinned: an access reaches whatever is mapped there now. */
void *hfi1tid_host_map(struct hfi1tid_mr *mr, u64 offset, u32 *len)
{
	return (void *)(uintptr_t)(mr->start + offset);
}
