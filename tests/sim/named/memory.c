// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each allocation of each verb fails in turn. */

#include "engine/dv.h"
#include "engine/mcast.h"
#include "engine/srq.h"
#include "named.h"

/*
 * Each failure must be -ENOMEM and leave no block, and the call must succeed
 * once it gets all of its @allocations.
 */
#define starve(allocations, call)                                              \
	do {                                                                   \
		u32 blocks = alloc_blocks(), nth;                              \
                                                                               \
		for (nth = 1; nth <= (allocations); nth++) {                   \
			alloc_fail(nth);                                       \
			expect((call) == -ENOMEM && alloc_blocks() == blocks); \
		}                                                              \
		alloc_fail(nth);                                               \
		expect((call) >= 0);                                           \
		alloc_fail(0);                                                 \
	} while (0)

static void starved_device(void)
{
	const struct hfi1tid_dev_config config = {};
	struct hfi1tid_dev dev = {};

	starve(4, hfi1tid_dev_init(&dev, &config));
	hfi1tid_dev_cleanup(&dev);
}

static void starved_queues(void)
{
	struct endpoint *end = connect_tid_pair();
	struct hfi1tid_spare_ring spare;
	struct hfi1tid_srq srq = {};
	struct hfi1tid_cq cq = {};

	starve(1, hfi1tid_cq_create(&cq, end->pd.dev, 1));
	starve(1, hfi1tid_cq_alloc_ring(&spare, 2));
	starve(1, hfi1tid_srq_create(&srq, &end->pd, 1, 1));
	hfi1tid_srq_destroy(&srq);
	hfi1tid_host_free_ring(spare.ring, spare.size);
	hfi1tid_cq_destroy(&cq);
}

static struct host_qp *starve_qp(struct endpoint *end,
				 enum hfi1tid_qp_type type)
{
	const struct hfi1tid_qp_init init = { type, &end->pd, &end->cq,
					      &end->cq };
	struct host_qp *qp = NULL;

	starve(2, (qp = host_qp_create(&init, end)) ? 0 : -ENOMEM);
	return qp;
}

/* Only a QP that is still in INIT can try again. */
static void starved_connection(void)
{
	struct endpoint *end = connect_tid_pair();
	struct host_qp *qp = starve_qp(end, HFI1TID_QPT_RC);
	struct hfi1tid_qp_attr attr = end->qp->engine.attr;

	attr.qp_state = HFI1TID_QPS_INIT;
	expect(!hfi1tid_qp_modify(&qp->engine, &attr,
				  HFI1TID_QP_STATE | HFI1TID_QP_PKEY_INDEX |
					  HFI1TID_QP_PORT |
					  HFI1TID_QP_ACCESS_FLAGS,
				  0));
	attr.qp_state = HFI1TID_QPS_RTR;
	starve(1, (expect(!qp->dest),
		   hfi1tid_qp_modify(&qp->engine, &attr,
				     HFI1TID_QP_STATE | HFI1TID_QP_AV |
					     HFI1TID_QP_PATH_MTU |
					     HFI1TID_QP_DEST_QPN |
					     HFI1TID_QP_RQ_PSN |
					     HFI1TID_QP_MAX_DEST_RD_ATOMIC |
					     HFI1TID_QP_MIN_RNR_TIMER,
				     0)));
	host_qp_destroy(qp);
}

/* The responder allocates first, then the requester. Either may stay plain. */
static void starved_negotiation(u32 nth)
{
	struct device *from = device_create(&tid_device);
	struct endpoint *end = connect_devices(from, device_create(&tid_device),
					       &(struct connection_options){});
	u32 blocks = alloc_blocks();

	post(end, SEND, .length = MIB);
	run_until_done(end, 1);
	expect(alloc_blocks() == blocks);

	alloc_fail(nth);
	post(end, WRITE, .length = MIB);
	post(end, READ, .length = MIB);
	run_until_done(end, 3);
	expect(alloc_blocks() == blocks + nth - 1);
	expect(!counted(end, TID_WRITE_BYTES) && !counted(end, TID_READ_BYTES));

	post(end->peer, WRITE, .length = MIB);
	run_until_done(end->peer, 1);
	expect(counted(end, TID_WRITE_BYTES) == MIB);
}

static void starved_group(void)
{
	static const u8 gid[16] = { 0xff, 0x0e };
	struct host_qp *qp = starve_qp(connect_tid_pair(), HFI1TID_QPT_UD);

	starve(1, hfi1tid_mcast_attach(&qp->engine, gid));
	expect(hfi1tid_mcast_detach(&qp->engine, gid) == 1);
	expect(!qp->engine.dev->num_mcast_groups);
	host_qp_destroy(qp);
}

static void starved_range(void)
{
	struct endpoint *end = connect_tid_pair();
	u32 entries;

	starve(1, hfi1tid_dv_program(end->mr[MR_WINDOW], end->iova, MIB,
				     &entries));
}

static void each_allocation_fails(void)
{
	starved_device();
	starved_queues();
	starved_connection();
	starved_negotiation(1);
	starved_negotiation(2);
	starved_group();
	starved_range();
}

const struct named_test memory_tests[] = {
	{ "each-allocation-fails", each_allocation_fails },
	{},
};
