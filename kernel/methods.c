// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The driver's own uverbs methods; see kernel-abi/hfi1tid-ioctl.h. */
#define UVERBS_MODULE_NAME hfi1tid
#include <rdma/uverbs_named_ioctl.h>

#include "engine/dv.h"
#include "kernel/verbs.h"

HFI1TID_SAME(HFI1TID_DRIVER_NS, 1U << UVERBS_ID_NS_SHIFT);

#define HANDLER(name)                                     \
	static int UVERBS_HANDLER(HFI1TID_METHOD_##name)( \
		struct uverbs_attr_bundle * attrs)
#define METHOD(name, ...) \
	DECLARE_UVERBS_NAMED_METHOD(HFI1TID_METHOD_##name, __VA_ARGS__)

#define OBJECT(name)                                               \
	UVERBS_ATTR_IDR(HFI1TID_ATTR_##name, UVERBS_OBJECT_##name, \
			UVERBS_ACCESS_READ, UA_MANDATORY)
#define INPUT(name, type)                                               \
	UVERBS_ATTR_PTR_IN(HFI1TID_ATTR_##name, UVERBS_ATTR_TYPE(type), \
			   UA_MANDATORY)
#define OUTPUT(name, type)                                               \
	UVERBS_ATTR_PTR_OUT(HFI1TID_ATTR_##name, UVERBS_ATTR_TYPE(type), \
			    UA_MANDATORY)

static struct hfi1tid_mr *mr_of(struct uverbs_attr_bundle *attrs)
{
	return &to_hmr(uverbs_attr_get_obj(attrs, HFI1TID_ATTR_MR))->engine;
}

static struct hfi1tid_qp *qp_of(struct uverbs_attr_bundle *attrs)
{
	return &to_hqp(uverbs_attr_get_obj(attrs, HFI1TID_ATTR_QP))->engine;
}

static struct hfi1tid_dev *dev_of(struct uverbs_attr_bundle *attrs)
{
	struct ib_ucontext *context = ib_uverbs_get_ucontext(attrs);

	if (IS_ERR(context))
		return ERR_CAST(context);
	return &to_hdev(context->device)->engine;
}

HANDLER(PROGRAM)
{
	u64 addr, length;
	u32 entries;
	int err;

	if (uverbs_copy_from(&addr, attrs, HFI1TID_ATTR_ADDR) ||
	    uverbs_copy_from(&length, attrs, HFI1TID_ATTR_LENGTH))
		return -EFAULT;

	err = hfi1tid_dv_program(mr_of(attrs), addr, length, &entries);
	if (err)
		return err;

	err = uverbs_copy_to(attrs, HFI1TID_ATTR_ENTRIES, &entries,
			     sizeof(entries));
	if (err)
		hfi1tid_dv_free(mr_of(attrs), addr);
	return err;
}

HANDLER(FREE)
{
	u64 addr;

	if (uverbs_copy_from(&addr, attrs, HFI1TID_ATTR_ADDR))
		return -EFAULT;
	return hfi1tid_dv_free(mr_of(attrs), addr);
}

HANDLER(QUERY_QP)
{
	struct hfi1tid_qp_info info = {};

	hfi1tid_dv_query_qp(qp_of(attrs), &info);
	return uverbs_copy_to(attrs, HFI1TID_ATTR_INFO, &info, sizeof(info));
}

HANDLER(SET_THRESHOLD)
{
	u32 threshold;

	if (uverbs_copy_from(&threshold, attrs, HFI1TID_ATTR_THRESHOLD))
		return -EFAULT;

	hfi1tid_dv_set_threshold(qp_of(attrs), threshold);
	return 0;
}

HANDLER(QUERY_DEVICE)
{
	struct hfi1tid_dev *dev = dev_of(attrs);
	struct hfi1tid_device_info info = {};

	if (IS_ERR(dev))
		return PTR_ERR(dev);

	hfi1tid_dv_query_device(dev, task_tgid_nr(current), &info);
	return uverbs_copy_to(attrs, HFI1TID_ATTR_INFO, &info, sizeof(info));
}

HANDLER(QUERY_CONGESTION)
{
	struct hfi1tid_dev *dev = dev_of(attrs);
	struct hfi1tid_congestion_log *log;

	if (IS_ERR(dev))
		return PTR_ERR(dev);

	log = uverbs_zalloc(attrs, sizeof(*log));
	if (IS_ERR(log))
		return PTR_ERR(log);

	hfi1tid_dv_query_congestion(dev, log);
	return uverbs_copy_to(attrs, HFI1TID_ATTR_INFO, log, sizeof(*log));
}

HANDLER(DOORBELL)
{
	hfi1tid_ring_doorbell(qp_of(attrs));
	return 0;
}

METHOD(PROGRAM, OBJECT(MR), INPUT(ADDR, u64), INPUT(LENGTH, u64),
       OUTPUT(ENTRIES, u32));
METHOD(FREE, OBJECT(MR), INPUT(ADDR, u64));
METHOD(QUERY_QP, OBJECT(QP), OUTPUT(INFO, struct hfi1tid_qp_info));
METHOD(SET_THRESHOLD, OBJECT(QP), INPUT(THRESHOLD, u32));
METHOD(QUERY_DEVICE, OUTPUT(INFO, struct hfi1tid_device_info));
METHOD(QUERY_CONGESTION, OUTPUT(INFO, struct hfi1tid_congestion_log));
METHOD(DOORBELL, OBJECT(QP));

DECLARE_UVERBS_GLOBAL_METHODS(HFI1TID_OBJECT_TID,
			      &UVERBS_METHOD(HFI1TID_METHOD_PROGRAM),
			      &UVERBS_METHOD(HFI1TID_METHOD_FREE),
			      &UVERBS_METHOD(HFI1TID_METHOD_QUERY_QP),
			      &UVERBS_METHOD(HFI1TID_METHOD_SET_THRESHOLD),
			      &UVERBS_METHOD(HFI1TID_METHOD_QUERY_DEVICE),
			      &UVERBS_METHOD(HFI1TID_METHOD_QUERY_CONGESTION),
			      &UVERBS_METHOD(HFI1TID_METHOD_DOORBELL));

const struct uapi_definition hfi1tid_methods[] = {
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(HFI1TID_OBJECT_TID),
	{},
};
