/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Memory regions, and the checks that every access to one goes through. */
#ifndef HFI1TID_MR_H
#define HFI1TID_MR_H

#include "engine/device.h"
#include "kernel-abi/hfi1tid-rings.h"

/* As in verbs. */
enum hfi1tid_access {
	HFI1TID_ACCESS_LOCAL_READ = 0,
	HFI1TID_ACCESS_LOCAL_WRITE = 1 << 0,
	HFI1TID_ACCESS_REMOTE_WRITE = 1 << 1,
	HFI1TID_ACCESS_REMOTE_READ = 1 << 2,
	HFI1TID_ACCESS_REMOTE_ATOMIC = 1 << 3,
	HFI1TID_ACCESS_RIGHTS = 0xf,
};

struct hfi1tid_mr {
	struct hfi1tid_pd *pd;
	u64 start; /* in the program's address space */
	u64 iova;
	u64 length;
	u32 access;
	u32 key; /* both lkey and rkey */
};

/* A host checks the request, makes the memory reachable, then publishes it. */
int hfi1tid_mr_init(struct hfi1tid_mr *mr, struct hfi1tid_pd *pd, u64 start,
		    u64 length, u64 iova, u32 access);
int hfi1tid_mr_publish(struct hfi1tid_mr *mr);
void hfi1tid_mr_destroy(struct hfi1tid_mr *mr);

enum hfi1tid_cause hfi1tid_mr_get(struct hfi1tid_pd *pd,
				  const struct hfi1tid_sge *range, u32 access,
				  struct hfi1tid_mr **mr);

static inline void hfi1tid_mr_put(struct hfi1tid_mr *mr)
{
	hfi1tid_table_put(&mr->pd->dev->mrs, mr->key);
}

enum hfi1tid_cause hfi1tid_check_ranges(struct hfi1tid_pd *pd,
					const struct hfi1tid_sge *ranges,
					u32 count, u32 access);
u64 hfi1tid_ranges_length(const struct hfi1tid_sge *ranges, u32 count);

#endif
