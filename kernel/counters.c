// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The counters: kept per CPU, and summed for "rdma statistic" and sysfs. */
#include "kernel/module.h"

#define DESCRIPTION(id, text) [HFI1TID_CNT_##id].name = #text,

static const struct rdma_stat_desc descriptions[] = { HFI1TID_COUNTERS(
	DESCRIPTION) };

void hfi1tid_host_count(struct hfi1tid_dev *dev, enum hfi1tid_counter counter,
			u64 amount)
{
	this_cpu_add(hdev_of(dev)->counters->value[counter], amount);
}

struct rdma_hw_stats *hfi1tid_alloc_port_stats(struct ib_device *ibdev,
					       u32 port)
{
	return rdma_alloc_hw_stats_struct(descriptions, HFI1TID_NUM_COUNTERS,
					  RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

static u64 sum(struct hfi1tid_ib_dev *hdev, enum hfi1tid_counter counter)
{
	u64 total = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		total += READ_ONCE(
			per_cpu_ptr(hdev->counters, cpu)->value[counter]);
	return total;
}

int hfi1tid_get_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats,
		      u32 port, int index)
{
	int counter;

	for (counter = 0; counter < HFI1TID_NUM_COUNTERS; counter++)
		stats->value[counter] = sum(to_hdev(ibdev), counter);
	return HFI1TID_NUM_COUNTERS;
}
