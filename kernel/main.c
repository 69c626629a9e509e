// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Loading and unloading the module. */
#include <linux/module.h>

#include "kernel/module.h"

struct workqueue_struct *hfi1tid_run_wq;
struct workqueue_struct *hfi1tid_rx_wq;

/*
 * Programs spin while they wait for this work, so it must be free to take an
 * idle CPU, and to come first where there is none.
 */
#define WQ_FLAGS (WQ_UNBOUND | WQ_HIGHPRI | WQ_MEM_RECLAIM)

static int __init hfi1tid_init(void)
{
	int err = -ENOMEM;

	/* Runs never sleep, so more threads than CPUs would gain nothing. */
	hfi1tid_run_wq = alloc_workqueue("hfi1tid_run", WQ_FLAGS,
					 min_t(int, nr_cpu_ids, WQ_MAX_ACTIVE));
	if (!hfi1tid_run_wq)
		return err;

	hfi1tid_rx_wq = alloc_workqueue("hfi1tid_rx", WQ_FLAGS, 0);
	if (!hfi1tid_rx_wq)
		goto destroy_run_wq;

	hfi1tid_crc_init();
	err = hfi1tid_netdev_init();
	if (err)
		goto exit_crc;
	return 0;

exit_crc:
	hfi1tid_crc_exit();
	destroy_workqueue(hfi1tid_rx_wq);
destroy_run_wq:
	destroy_workqueue(hfi1tid_run_wq);
	return err;
}

static void __exit hfi1tid_exit(void)
{
	hfi1tid_netdev_exit();
	hfi1tid_tx_exit();
	hfi1tid_crc_exit();
	destroy_workqueue(hfi1tid_rx_wq);
	destroy_workqueue(hfi1tid_run_wq);
}

module_init(hfi1tid_init);
module_exit(hfi1tid_exit);

MODULE_DESCRIPTION("Software RoCEv2 device with TID RDMA");
MODULE_LICENSE("Dual BSD/GPL");
