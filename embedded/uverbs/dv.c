// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The driver's own methods, of kernel-abi/hfi1tid-ioctl.h. */
#include "engine/dv.h"
#include "uverbs.h"

typedef int (*method_fn)(struct context *context,
			 struct ib_uverbs_ioctl_hdr *hdr);

static struct mr *find_mr(struct context *context,
			  struct ib_uverbs_ioctl_hdr *hdr)
{
	return object_find(context, OBJECT_MR,
			   attr_number(hdr, HFI1TID_ATTR_MR));
}

static struct qp *find_qp(struct context *context,
			  struct ib_uverbs_ioctl_hdr *hdr)
{
	return object_find(context, OBJECT_QP,
			   attr_number(hdr, HFI1TID_ATTR_QP));
}

static int program_range(struct context *context,
			 struct ib_uverbs_ioctl_hdr *hdr)
{
	struct mr *mr = find_mr(context, hdr);
	u32 entries;
	int err;

	if (!mr)
		return -EINVAL;

	err = hfi1tid_dv_program(mr->engine,
				 attr_number(hdr, HFI1TID_ATTR_ADDR),
				 attr_number(hdr, HFI1TID_ATTR_LENGTH),
				 &entries);
	if (!err)
		attr_write(hdr, HFI1TID_ATTR_ENTRIES, &entries,
			   sizeof(entries));
	return err;
}

static int free_range(struct context *context, struct ib_uverbs_ioctl_hdr *hdr)
{
	struct mr *mr = find_mr(context, hdr);

	if (!mr)
		return -EINVAL;
	return hfi1tid_dv_free(mr->engine, attr_number(hdr, HFI1TID_ATTR_ADDR));
}

static int query_qp(struct context *context, struct ib_uverbs_ioctl_hdr *hdr)
{
	struct qp *qp = find_qp(context, hdr);
	struct hfi1tid_qp_info info = {};

	if (!qp)
		return -EINVAL;

	hfi1tid_dv_query_qp(&qp->base.engine, &info);
	attr_write(hdr, HFI1TID_ATTR_INFO, &info, sizeof(info));
	return 0;
}

static int set_threshold(struct context *context,
			 struct ib_uverbs_ioctl_hdr *hdr)
{
	struct qp *qp = find_qp(context, hdr);

	if (!qp)
		return -EINVAL;

	hfi1tid_dv_set_threshold(&qp->base.engine,
				 attr_number(hdr, HFI1TID_ATTR_THRESHOLD));
	return 0;
}

/* Each process has an engine of its own, in which it is number 0. */
static int query_device(struct context *context,
			struct ib_uverbs_ioctl_hdr *hdr)
{
	struct hfi1tid_device_info info = {};

	hfi1tid_dv_query_device(&context->dev->engine, 0, &info);
	attr_write(hdr, HFI1TID_ATTR_INFO, &info, sizeof(info));
	return 0;
}

static int query_congestion(struct context *context,
			    struct ib_uverbs_ioctl_hdr *hdr)
{
	struct hfi1tid_congestion_log log = {};

	hfi1tid_dv_query_congestion(&context->dev->engine, &log);
	attr_write(hdr, HFI1TID_ATTR_INFO, &log, sizeof(log));
	return 0;
}

#define METHOD(name) (HFI1TID_METHOD_##name - HFI1TID_DRIVER_NS)
#define ATTR(name) BIT(HFI1TID_ATTR_##name - HFI1TID_DRIVER_NS)

static const struct {
	method_fn handler;
	u32 attrs;
} methods[] = {
	[METHOD(PROGRAM)] = { program_range, ATTR(MR) | ATTR(ADDR) |
						     ATTR(LENGTH) |
						     ATTR(ENTRIES) },
	[METHOD(FREE)] = { free_range, ATTR(MR) | ATTR(ADDR) },
	[METHOD(QUERY_QP)] = { query_qp, ATTR(QP) | ATTR(INFO) },
	[METHOD(SET_THRESHOLD)] = { set_threshold, ATTR(QP) | ATTR(THRESHOLD) },
	[METHOD(QUERY_DEVICE)] = { query_device, ATTR(INFO) },
	[METHOD(QUERY_CONGESTION)] = { query_congestion, ATTR(INFO) },
};

int dv_method(struct context *context, struct ib_uverbs_ioctl_hdr *hdr)
{
	u32 index = hdr->method_id - HFI1TID_DRIVER_NS;
	u32 attrs;

	if (index >= ARRAY_SIZE(methods))
		return -EPROTONOSUPPORT;

	for (attrs = methods[index].attrs; attrs; attrs &= attrs - 1)
		if (!attr_find(hdr, HFI1TID_DRIVER_NS + __builtin_ctz(attrs)))
			return -EINVAL;
	return methods[index].handler(context, hdr);
}
