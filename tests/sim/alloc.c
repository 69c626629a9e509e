// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory for the engine, and for what lasts as long as a run. */
#include <stdlib.h>
#include <sys/mman.h>

#include "sim.h"

#define REGION_SIZE (16ULL << 30)
#define PAGE 4096
/* Blocks this large are sparse tables, too dear to clear for every run. */
#define SPARSE_BLOCK (256 * KIB)

struct region {
	u8 *base;
	size_t used;
};

static struct region arena, sparse;
static u32 engine_blocks;
static u32 until_failure;

static void *take(struct region *region, size_t size, size_t alignment)
{
	size_t start = ALIGN(region->used, alignment);

	if (!region->base)
		region->base = mmap(NULL, REGION_SIZE, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
				    -1, 0);
	require(region->base != MAP_FAILED && start + size <= REGION_SIZE,
		"out of address space");
	region->used = start + size;
	return region->base + start;
}

/* Page-aligned, and holding whatever an earlier run left. */
void *arena_reserve(size_t size)
{
	return take(&arena, size, PAGE);
}

void *arena_zalloc(size_t size)
{
	return memset(take(&arena, size, sizeof(u64)), 0, size);
}

/* For what ASan should guard. */
void *heap_zalloc(size_t size)
{
	void *mem = calloc(1, size);

	require(mem, "out of memory");
	return mem;
}

void alloc_reset(void)
{
	require(!engine_blocks, "the engine leaks %u blocks", engine_blocks);
	if (sparse.used)
		expect(!madvise(sparse.base, sparse.used, MADV_DONTNEED));
	sparse.used = 0;
	arena.used = 0;
}

void alloc_fail(u32 nth)
{
	until_failure = nth;
}

u32 alloc_blocks(void)
{
	return engine_blocks;
}

void *hfi1tid_host_alloc_atomic(struct hfi1tid_qp *qp, size_t size)
{
	if (until_failure && !--until_failure)
		return NULL;
	engine_blocks++;
	return size >= SPARSE_BLOCK ? take(&sparse, size, PAGE) :
				      heap_zalloc(size);
}

void *hfi1tid_host_alloc(size_t size)
{
	require_unlocked(__func__);
	return hfi1tid_host_alloc_atomic(NULL, size);
}

void hfi1tid_host_free(void *mem)
{
	require_unlocked(__func__);
	if (!mem)
		return;

	engine_blocks--;
	if ((size_t)mem - (size_t)sparse.base >= sparse.used)
		free(mem);
}

void *hfi1tid_host_alloc_ring(size_t size)
{
	return hfi1tid_host_alloc(size);
}

void hfi1tid_host_free_ring(void *ring, size_t size)
{
	hfi1tid_host_free(ring);
}
