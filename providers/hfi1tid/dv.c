// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The calls of hfi1tid_dv.h: each is one of the driver's ioctl methods. */
#include <inttypes.h>
#include <string.h>

#include <infiniband/cmd_ioctl.h>

#include "hfi1tid.h"
#include "hfi1tid_dv.h"

#define DECLARE_METHOD(name, method, num_attrs)          \
	DECLARE_COMMAND_BUFFER(name, HFI1TID_OBJECT_TID, \
			       HFI1TID_METHOD_##method, num_attrs)

bool hfi1tid_dv_is_supported(struct ibv_device *device)
{
	return hfi1tid_owns(device);
}

static int execute(struct ibv_context *ibctx, struct ibv_command_buffer *cmd)
{
	return hfi1tid_owns(ibctx->device) ? execute_ioctl(ibctx, cmd) :
					     EOPNOTSUPP;
}

/* The device fills @full, of which the caller gets as much as it knows of. */
static int query(struct ibv_context *ibctx, struct ibv_command_buffer *cmd,
		 void *full, size_t full_size, void *info, size_t size)
{
	int err;

	fill_attr_out(cmd, HFI1TID_ATTR_INFO, full, full_size);
	err = execute(ibctx, cmd);
	if (err)
		return err;

	memset(info, 0, size);
	memcpy(info, full, size < full_size ? size : full_size);
	return 0;
}

static const char *why_not_programmed(int err)
{
	switch (err) {
	case EINVAL:
		return "not within a writable MR";
	case EEXIST:
		return "it overlaps a programmed range";
	case EDQUOT:
		return "past this process's quota";
	case ENOSPC:
		return "past what the device lets be programmed";
	case EAGAIN:
		return "transfers hold the entries";
	default:
		return strerror(err);
	}
}

int hfi1tid_dv_program_range(struct ibv_mr *mr, uint64_t addr, uint64_t length,
			     uint32_t *entries)
{
	DECLARE_METHOD(cmd, PROGRAM, 4);
	struct hfi1tid_device_info info = {};
	uint32_t unwanted;
	int err;

	fill_attr_in_obj(cmd, HFI1TID_ATTR_MR, mr->handle);
	fill_attr_in_uint64(cmd, HFI1TID_ATTR_ADDR, addr);
	fill_attr_in_uint64(cmd, HFI1TID_ATTR_LENGTH, length);
	fill_attr_out(cmd, HFI1TID_ATTR_ENTRIES, entries ?: &unwanted,
		      sizeof(*entries));
	err = execute(mr->context, cmd);
	if (!err)
		return 0;

	hfi1tid_dv_query_device(mr->context, &info, sizeof(info));
	return hfi1tid_refuse(mr->context, err,
			      "addr %#" PRIx64 ", length %" PRIu64
			      ": %s; own_entries is %u, the quota %u",
			      addr, length, why_not_programmed(err),
			      info.own_entries, info.quota);
}

int hfi1tid_dv_free_range(struct ibv_mr *mr, uint64_t addr)
{
	DECLARE_METHOD(cmd, FREE, 2);
	int err;

	fill_attr_in_obj(cmd, HFI1TID_ATTR_MR, mr->handle);
	fill_attr_in_uint64(cmd, HFI1TID_ATTR_ADDR, addr);
	err = execute(mr->context, cmd);
	if (err == ENOENT)
		return hfi1tid_refuse(
			mr->context, err,
			"no programmed range starts at addr %#" PRIx64, addr);
	return err;
}

int hfi1tid_dv_set_threshold(struct ibv_qp *qp, uint32_t threshold)
{
	DECLARE_METHOD(cmd, SET_THRESHOLD, 2);

	fill_attr_in_obj(cmd, HFI1TID_ATTR_QP, qp->handle);
	fill_attr_in_uint32(cmd, HFI1TID_ATTR_THRESHOLD, threshold);
	return execute(qp->context, cmd);
}

int hfi1tid_dv_query_qp(struct ibv_qp *qp, struct hfi1tid_qp_info *info,
			size_t size)
{
	DECLARE_METHOD(cmd, QUERY_QP, 2);
	struct hfi1tid_qp_info full;

	fill_attr_in_obj(cmd, HFI1TID_ATTR_QP, qp->handle);
	return query(qp->context, cmd, &full, sizeof(full), info, size);
}

int hfi1tid_dv_query_device(struct ibv_context *context,
			    struct hfi1tid_device_info *info, size_t size)
{
	DECLARE_METHOD(cmd, QUERY_DEVICE, 1);
	struct hfi1tid_device_info full;

	return query(context, cmd, &full, sizeof(full), info, size);
}

int hfi1tid_dv_query_congestion(struct ibv_context *context,
				struct hfi1tid_congestion_log *log, size_t size)
{
	DECLARE_METHOD(cmd, QUERY_CONGESTION, 1);
	struct hfi1tid_congestion_log full;

	return query(context, cmd, &full, sizeof(full), log, size);
}
