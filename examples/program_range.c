// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Gives a buffer RcvArray entries of its own, and shows what that took. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <infiniband/hfi1tid_dv.h>

#define BUFFER_SIZE (8 << 20)

/* The hfi1tid_dv calls return an errno. */
static void check(const char *call, int error)
{
	errno = error;
	if (error)
		err(EXIT_FAILURE, "%s", call);
}

static struct ibv_context *open_hfi1tid(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL), **device;
	struct ibv_context *context = NULL;

	if (!devices)
		return NULL;
	for (device = devices; *device && !context; device++)
		if (hfi1tid_dv_is_supported(*device))
			context = ibv_open_device(*device);
	ibv_free_device_list(devices);
	return context;
}

int main(void)
{
	static char buffer[BUFFER_SIZE];
	struct ibv_context *context = open_hfi1tid();
	uint64_t addr = (uintptr_t)buffer;
	struct hfi1tid_device_info info;
	struct ibv_pd *pd;
	struct ibv_mr *mr;

	if (!context)
		errx(EXIT_FAILURE, "no hfi1tid device can be opened");
	pd = ibv_alloc_pd(context);
	if (!pd)
		err(EXIT_FAILURE, "ibv_alloc_pd");
	mr = ibv_reg_mr(pd, buffer, BUFFER_SIZE,
			IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	if (!mr)
		err(EXIT_FAILURE, "ibv_reg_mr");

	check("hfi1tid_dv_program_range",
	      hfi1tid_dv_program_range(mr, addr, BUFFER_SIZE, NULL));
	check("hfi1tid_dv_query_device",
	      hfi1tid_dv_query_device(context, &info, sizeof(info)));
	printf("%u of %u entries\n", info.own_entries, info.quota);
	check("hfi1tid_dv_free_range", hfi1tid_dv_free_range(mr, addr));

	ibv_dereg_mr(mr);
	ibv_dealloc_pd(pd);
	return ibv_close_device(context);
}
