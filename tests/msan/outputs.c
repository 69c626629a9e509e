// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Has MemorySanitizer look at each byte that leaves the engine in a packet or a
 * CQE. scripts/msan links these in front of the functions that they wrap.
 */
#include <sanitizer/msan_interface.h>

#include "engine/cq.h"
#include "engine/link.h"

#define WRAP(name) typeof(name) __real_##name, __wrap_##name

WRAP(hfi1tid_host_open_batch);
WRAP(hfi1tid_host_send_batch);
WRAP(hfi1tid_cq_push);

/* The module lends memory that still holds other users' packets. */
int __wrap_hfi1tid_host_open_batch(struct hfi1tid_qp *qp,
				   struct hfi1tid_batch *batch)
{
	int err = __real_hfi1tid_host_open_batch(qp, batch);

	if (!err)
		__msan_poison(batch->data, batch->room);
	return err;
}

void __wrap_hfi1tid_host_send_batch(struct hfi1tid_qp *qp,
				    struct hfi1tid_batch *batch)
{
	__msan_check_mem_is_initialized(batch->data, batch->len);
	__real_hfi1tid_host_send_batch(qp, batch);
}

u32 __wrap_hfi1tid_cq_push(struct hfi1tid_cq *cq, struct hfi1tid_cqe *cqe,
			   bool solicited)
{
	__msan_check_mem_is_initialized(cqe, sizeof(*cqe));
	return __real_hfi1tid_cq_push(cq, cqe, solicited);
}
