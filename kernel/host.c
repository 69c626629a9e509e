// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The engine's memory, clock and randomness. */
#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/vmalloc.h>

#include "kernel/verbs.h"

/* Programs choose the sizes, so they pay for them, and a failure is quiet. */
#define GFP_PROGRAM (GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN)

void *hfi1tid_host_alloc(size_t size)
{
	return kvmalloc(size, GFP_PROGRAM);
}

/* A packet may be the cause, so the current task is nobody in particular. */
void *hfi1tid_host_alloc_atomic(struct hfi1tid_qp *qp, size_t size)
{
	struct mem_cgroup *former = set_active_memcg(hqp_of(qp)->memcg);
	void *mem = kzalloc(size, GFP_NOWAIT | __GFP_ACCOUNT | __GFP_NOWARN);

	set_active_memcg(former);
	return mem;
}

void hfi1tid_host_free(void *mem)
{
	kvfree(mem);
}

/* Whole pages, as from vmalloc_user(), which would charge no cgroup. */
void *hfi1tid_host_alloc_ring(size_t size)
{
	return __vmalloc(PAGE_ALIGN(size), GFP_PROGRAM);
}

/* A program's mapping has its own references to the pages. */
void hfi1tid_host_free_ring(void *ring, size_t size)
{
	vfree(ring);
}

void hfi1tid_host_relax(void)
{
	usleep_range(10, 100);
}

u64 hfi1tid_host_now_ns(void)
{
	return ktime_get_ns();
}

u32 hfi1tid_host_random(void)
{
	return get_random_u32();
}
