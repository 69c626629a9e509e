// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Registration with libibverbs, and device contexts. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "hfi1tid.h"

static bool is_in_process(struct ibv_context *ibctx)
{
	return to_context(ibctx)->doorbell;
}

/* Returns NULL and sets errno on failure. */
void *hfi1tid_map(struct ibv_context *ibctx,
		  const struct hfi1tid_mapping *mapping)
{
	void *addr;

	if (is_in_process(ibctx))
		return (void *)(uintptr_t)mapping->offset;

	addr = mmap(NULL, mapping->size, PROT_READ | PROT_WRITE, MAP_SHARED,
		    ibctx->cmd_fd, (off_t)mapping->offset);
	return addr == MAP_FAILED ? NULL : addr;
}

void hfi1tid_unmap(struct ibv_context *ibctx, void *addr,
		   const struct hfi1tid_mapping *mapping)
{
	if (!is_in_process(ibctx))
		munmap(addr, mapping->size);
}

static void free_context(struct ibv_context *ibctx)
{
	struct hfi1tid_context *ctx = to_context(ibctx);

	verbs_uninit_context(&ctx->vctx);
	free(ctx);
}

static const struct verbs_context_ops context_ops = {
	.alloc_mw = hfi1tid_alloc_mw,
	.alloc_parent_domain = hfi1tid_alloc_parent_domain,
	.alloc_pd = hfi1tid_alloc_pd,
	.alloc_td = hfi1tid_alloc_td,
	.attach_mcast = hfi1tid_attach_mcast,
	.bind_mw = hfi1tid_bind_mw,
	.create_ah = hfi1tid_create_ah,
	.create_cq = hfi1tid_create_cq,
	.create_cq_ex = hfi1tid_create_cq_ex,
	.create_qp = hfi1tid_create_qp,
	.create_qp_ex = hfi1tid_create_qp_ex,
	.create_srq = hfi1tid_create_srq,
	.dealloc_mw = hfi1tid_dealloc_mw,
	.dealloc_pd = hfi1tid_dealloc_pd,
	.dealloc_td = hfi1tid_dealloc_td,
	.dereg_mr = hfi1tid_dereg_mr,
	.destroy_ah = hfi1tid_destroy_ah,
	.destroy_cq = hfi1tid_destroy_cq,
	.destroy_qp = hfi1tid_destroy_qp,
	.destroy_srq = hfi1tid_destroy_srq,
	.detach_mcast = hfi1tid_detach_mcast,
	.free_context = free_context,
	.modify_qp = hfi1tid_modify_qp,
	.modify_srq = hfi1tid_modify_srq,
	.poll_cq = hfi1tid_poll_cq,
	.post_recv = hfi1tid_post_recv,
	.post_send = hfi1tid_post_send,
	.post_srq_recv = hfi1tid_post_srq_recv,
	.query_device_ex = hfi1tid_query_device,
	.query_port = hfi1tid_query_port,
	.query_qp = hfi1tid_query_qp,
	.query_rt_values = hfi1tid_query_rt_values,
	.query_srq = hfi1tid_query_srq,
	.reg_mr = hfi1tid_reg_mr,
	.req_notify_cq = hfi1tid_req_notify_cq,
	.rereg_mr = hfi1tid_rereg_mr,
	.resize_cq = hfi1tid_resize_cq,
};

static struct verbs_context *alloc_context(struct ibv_device *ibdev, int cmd_fd,
					   void *private_data)
{
	struct ibv_get_context cmd = {};
	struct {
		struct ib_uverbs_get_context_resp core;
		struct hfi1tid_context_resp dev;
	} resp = {};
	struct hfi1tid_context *ctx;
	int err;

	ctx = verbs_init_and_alloc_context(ibdev, cmd_fd, ctx, vctx,
					   HFI1TID_DRIVER_ID);
	if (!ctx)
		return NULL;

	err = ibv_cmd_get_context(&ctx->vctx, &cmd, sizeof(cmd), &resp.core,
				  sizeof(resp));
	if (err) {
		free_context(&ctx->vctx.context);
		return hfi1tid_fail(err);
	}

	ctx->doorbell = (hfi1tid_hook)(uintptr_t)resp.dev.doorbell_fn;
	ctx->idle_poll = (hfi1tid_hook)(uintptr_t)resp.dev.idle_poll_fn;
	ctx->arm = (hfi1tid_hook)(uintptr_t)resp.dev.arm_fn;
	verbs_set_ops(&ctx->vctx, &context_ops);
	return &ctx->vctx;
}

static struct verbs_device *alloc_device(struct verbs_sysfs_dev *sysfs_dev)
{
	return calloc(1, sizeof(struct verbs_device));
}

static void uninit_device(struct verbs_device *device)
{
	free(device);
}

/* The embedded device is found without netlink, and so without a driver id. */
static const struct verbs_match_ent match_table[] = {
	VERBS_DRIVER_ID(HFI1TID_DRIVER_ID),
	VERBS_MODALIAS_MATCH("hfi1tid:embedded", NULL),
	{},
};

static const struct verbs_device_ops device_ops = {
	.name = "hfi1tid",
	.match_min_abi_version = HFI1TID_ABI_VERSION,
	.match_max_abi_version = HFI1TID_ABI_VERSION,
	.match_table = match_table,
	.alloc_device = alloc_device,
	.uninit_device = uninit_device,
	.alloc_context = alloc_context,
};

bool hfi1tid_owns(struct ibv_device *ibdev)
{
	return verbs_get_device(ibdev)->ops == &device_ops;
}

/*
 * rdma-core's private structures change between releases that share a symbol
 * version. Only the library's file name, libibverbs.so.1.14.44.0, tells them
 * apart.
 */
static __attribute__((constructor)) void register_provider(void)
{
	static const char suffix[] = "." RDMA_CORE_RELEASE;
	char path[PATH_MAX] = "an unknown file";
	Dl_info library;
	size_t len;

	if (dladdr(verbs_register_driver, &library) &&
	    realpath(library.dli_fname, path)) {
		len = strlen(path);
		if (len > strlen(suffix) &&
		    !strcmp(path + len - strlen(suffix), suffix)) {
			verbs_register_driver(&device_ops);
			return;
		}
	}

	fprintf(stderr,
		"hfi1tid: not loading: this provider was built for rdma-core %s, but libibverbs is %s; rebuild it for the installed release\n",
		RDMA_CORE_RELEASE, path);
}
