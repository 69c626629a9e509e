// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A kernel user, for the verbs that NVMe-oF and the CM leave out. Loading it
 * runs the checks between two devices, and fails if one does.
 */
#include <linux/module.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_verbs.h>

#define PORT 1
#define IPV4_GID_INDEX 1
#define DEPTH 8
#define MAX_INLINE 512
#define QKEY 0x1234
#define IMM cpu_to_be32(0x01020304)
#define PATIENCE (30 * HZ)
#define RIGHTS                                            \
	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | \
	 IB_ACCESS_REMOTE_ATOMIC)

#define require(condition)                                               \
	do {                                                             \
		if (!(condition)) {                                      \
			pr_err("kverbs: %s:%d: expected %s\n", __func__, \
			       __LINE__, #condition);                    \
			return -EINVAL;                                  \
		}                                                        \
	} while (0)

static char *near_name, *far_name;
module_param_named(near, near_name, charp, 0);
module_param_named(far, far_name, charp, 0);

struct end {
	struct ib_device *device;
	union ib_gid gid;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct ib_mr *mr;
	struct ib_ah *ah;
	u64 *page;
	struct scatterlist sg;
};

/* What verbs gives as an error pointer is kept as NULL, for close_end(). */
#define made(field, value) (!IS_ERR((field) = (value)) || ((field) = NULL))

static int open_end(struct end *end, const char *name, enum ib_qp_type type)
{
	struct ib_cq_init_attr cq_attr = { .cqe = 2 * DEPTH };
	struct ib_qp_init_attr attr = {
		.qp_type = type,
		.cap = { DEPTH, DEPTH, 2, 1, MAX_INLINE },
		.sq_sig_type = IB_SIGNAL_ALL_WR,
	};

	end->device = ib_device_get_by_name(name, RDMA_DRIVER_UNKNOWN);
	end->page = (u64 *)get_zeroed_page(GFP_KERNEL);
	require(end->device && end->page);
	require(!rdma_query_gid(end->device, PORT, IPV4_GID_INDEX, &end->gid));
	sg_init_one(&end->sg, end->page, PAGE_SIZE);
	/* With no DMA device there is nothing to unmap. */
	require(ib_dma_map_sg(end->device, &end->sg, 1, DMA_BIDIRECTIONAL));

	require(made(end->pd, ib_alloc_pd(end->device, 0)));
	require(made(end->mr, ib_alloc_mr(end->pd, IB_MR_TYPE_MEM_REG, 1)));
	require(made(end->cq,
		     ib_create_cq(end->device, NULL, NULL, NULL, &cq_attr)));
	attr.send_cq = end->cq;
	attr.recv_cq = end->cq;
	require(made(end->qp, ib_create_qp(end->pd, &attr)));
	return 0;
}

static void close_end(struct end *end)
{
	if (end->qp)
		ib_destroy_qp(end->qp);
	if (end->ah)
		rdma_destroy_ah(end->ah, RDMA_DESTROY_AH_SLEEPABLE);
	if (end->cq)
		ib_destroy_cq(end->cq);
	if (end->mr)
		ib_dereg_mr(end->mr);
	if (end->pd)
		ib_dealloc_pd(end->pd);
	if (end->device)
		ib_device_put(end->device);
	free_page((unsigned long)end->page);
}

static int connect_end(struct end *end, struct end *peer)
{
	static const struct {
		int common, rc, ud;
	} masks[] = {
		[IB_QPS_INIT] = { IB_QP_PKEY_INDEX | IB_QP_PORT,
				  IB_QP_ACCESS_FLAGS, IB_QP_QKEY },
		[IB_QPS_RTR] = { 0, IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN |
					    IB_QP_RQ_PSN | IB_QP_MIN_RNR_TIMER |
					    IB_QP_MAX_DEST_RD_ATOMIC },
		[IB_QPS_RTS] = { IB_QP_SQ_PSN, IB_QP_TIMEOUT | IB_QP_RETRY_CNT |
						       IB_QP_RNR_RETRY |
						       IB_QP_MAX_QP_RD_ATOMIC },
	};
	struct ib_qp_attr attr = {
		.port_num = PORT,
		.qp_access_flags = RIGHTS,
		.qkey = QKEY,
		.ah_attr.type = RDMA_AH_ATTR_TYPE_ROCE,
		.ah_attr.port_num = PORT,
		.path_mtu = IB_MTU_256,
		.dest_qp_num = peer->qp->qp_num,
		.max_dest_rd_atomic = 1,
		.max_rd_atomic = 1,
		.timeout = 18,
		.retry_cnt = 7,
	};
	bool datagrams = end->qp->qp_type == IB_QPT_UD;
	int state;

	rdma_ah_set_grh(&attr.ah_attr, &peer->gid, 0, IPV4_GID_INDEX, 64, 0);
	for (state = IB_QPS_INIT; state <= IB_QPS_RTS; state++) {
		int mask = datagrams ? masks[state].ud : masks[state].rc;

		attr.qp_state = state;
		require(!ib_modify_qp(end->qp, &attr,
				      IB_QP_STATE | masks[state].common |
					      mask));
	}
	require(made(end->ah, rdma_create_ah(end->pd, &attr.ah_attr,
					     RDMA_CREATE_AH_SLEEPABLE)));
	return 0;
}

static int await(struct end *end, enum ib_wc_opcode opcode, struct ib_wc *wc)
{
	unsigned long deadline = jiffies + PATIENCE;

	while (!ib_poll_cq(end->cq, 1, wc)) {
		require(time_before(jiffies, deadline));
		usleep_range(100, 200);
	}
	require(wc->status == IB_WC_SUCCESS);
	require(wc->opcode == opcode && wc->qp == end->qp);
	return 0;
}

static struct ib_sge page_sge(struct end *end, u32 offset, u32 length)
{
	return (struct ib_sge){ sg_dma_address(&end->sg) + offset, length,
				end->pd->local_dma_lkey };
}

static int register_page(struct end *end)
{
	struct ib_reg_wr wr = { .wr.opcode = IB_WR_REG_MR,
				.mr = end->mr,
				.key = end->mr->rkey,
				.access = RIGHTS };
	struct ib_wc wc;

	require(ib_map_mr_sg(end->mr, &end->sg, 1, NULL, PAGE_SIZE) == 1);
	require(!ib_post_send(end->qp, &wr.wr, NULL));
	return await(end, IB_WC_REG_MR, &wc);
}

/*
 * With interrupts off the post only enqueues. So if inline data were not copied
 * at once, it would most likely be gone before it is sent.
 */
static int post_message(struct end *from, struct ib_send_wr *wr, u32 length)
{
	struct ib_sge sges[] = { page_sge(from, 0, 5),
				 page_sge(from, 5, length - 5) };
	int err;

	if (wr->send_flags & IB_SEND_INLINE) {
		sges[0].lkey = 0;
		sges[1].lkey = 0;
	}
	wr->sg_list = sges;
	wr->num_sge = ARRAY_SIZE(sges);
	wr->ex.imm_data = IMM;

	local_irq_disable();
	err = ib_post_send(from->qp, wr, NULL);
	if (wr->send_flags & IB_SEND_INLINE)
		memset(from->page, 0, length);
	local_irq_enable();
	return err;
}

/* @at is where in @to's page the data is to land. */
static int check_message(struct end *from, struct end *to,
			 struct ib_send_wr *wr, u32 at)
{
	bool writes = wr->opcode == IB_WR_RDMA_WRITE_WITH_IMM;
	struct ib_sge sge = page_sge(to, 0, PAGE_SIZE);
	struct ib_recv_wr receive = { .sg_list = &sge, .num_sge = 1 };
	u8 data[MAX_INLINE];
	struct ib_wc wc;

	get_random_bytes(data, sizeof(data));
	memcpy(from->page, data, sizeof(data));
	require(!ib_post_recv(to->qp, &receive, NULL));
	require(!post_message(from, wr, sizeof(data)));
	require(!await(from, writes ? IB_WC_RDMA_WRITE : IB_WC_SEND, &wc));
	require(!await(to, writes ? IB_WC_RECV_RDMA_WITH_IMM : IB_WC_RECV,
		       &wc));

	require(wc.byte_len == (writes ? 0 : at) + sizeof(data));
	require(!memcmp((u8 *)to->page + at, data, sizeof(data)));
	if (wr->opcode == IB_WR_SEND)
		require(!(wc.wc_flags & IB_WC_WITH_IMM));
	else
		require(wc.wc_flags & IB_WC_WITH_IMM && wc.ex.imm_data == IMM);
	return 0;
}

static int check_each_way(struct end *from, struct end *to,
			  struct ib_send_wr *wr, enum ib_wr_opcode opcode,
			  u32 at)
{
	wr->opcode = opcode;
	wr->send_flags = 0;
	require(!check_message(from, to, wr, at));
	wr->send_flags = IB_SEND_INLINE;
	require(!check_message(from, to, wr, at));
	require(post_message(from, wr, MAX_INLINE + 1) == -EINVAL);
	return 0;
}

static int check_atomic(struct end *from, struct end *to,
			enum ib_wr_opcode opcode, u64 compare_add, u64 swap,
			u64 after)
{
	struct ib_sge sge = page_sge(from, 0, sizeof(u64));
	struct ib_atomic_wr wr = {
		.wr = { .opcode = opcode, .sg_list = &sge, .num_sge = 1 },
		.remote_addr = to->mr->iova + sizeof(u64),
		.rkey = to->mr->rkey,
		.compare_add = compare_add,
		.swap = swap,
	};
	bool adds = opcode == IB_WR_ATOMIC_FETCH_AND_ADD;
	u64 before = to->page[1];
	struct ib_wc wc;

	require(!ib_post_send(from->qp, &wr.wr, NULL));
	require(!await(from, adds ? IB_WC_FETCH_ADD : IB_WC_COMP_SWAP, &wc));
	require(wc.byte_len == sizeof(u64));
	require(from->page[0] == before && to->page[1] == after);
	return 0;
}

static int check_connection(struct end *from, struct end *to)
{
	const u64 first = 0x0102030405060708, second = 0xf1f2f3f4f5f6f7f8;
	struct ib_rdma_wr wr = { .rkey = to->mr->rkey };

	require(!register_page(to));
	wr.remote_addr = to->mr->iova + 3;
	require(!check_each_way(from, to, &wr.wr, IB_WR_SEND, 0));
	require(!check_each_way(from, to, &wr.wr, IB_WR_SEND_WITH_IMM, 0));
	require(!check_each_way(from, to, &wr.wr, IB_WR_RDMA_WRITE_WITH_IMM,
				3));

	to->page[1] = first;
	require(!check_atomic(from, to, IB_WR_ATOMIC_CMP_AND_SWP, second, 0,
			      first));
	require(!check_atomic(from, to, IB_WR_ATOMIC_CMP_AND_SWP, first, second,
			      second));
	require(!check_atomic(from, to, IB_WR_ATOMIC_FETCH_AND_ADD, first, 0,
			      first + second));
	return 0;
}

static int check_datagrams(struct end *from, struct end *to)
{
	struct ib_ud_wr wr = { .ah = from->ah,
			       .remote_qpn = to->qp->qp_num,
			       .remote_qkey = QKEY };

	require(!check_each_way(from, to, &wr.wr, IB_WR_SEND,
				sizeof(struct ib_grh)));
	require(!check_each_way(from, to, &wr.wr, IB_WR_SEND_WITH_IMM,
				sizeof(struct ib_grh)));
	return 0;
}

static int run(enum ib_qp_type type,
	       int (*check)(struct end *from, struct end *to))
{
	struct end near = {}, far = {};
	int err;

	err = open_end(&near, near_name, type);
	if (!err)
		err = open_end(&far, far_name, type);
	if (!err)
		err = connect_end(&near, &far);
	if (!err)
		err = connect_end(&far, &near);
	if (!err)
		err = check(&near, &far);
	close_end(&near);
	close_end(&far);
	return err;
}

static int __init kverbs_init(void)
{
	require(near_name && far_name);
	return run(IB_QPT_RC, check_connection) ?:
						  run(IB_QPT_UD, check_datagrams);
}

static void __exit kverbs_exit(void)
{
}

module_init(kverbs_init);
module_exit(kverbs_exit);
MODULE_DESCRIPTION("Checks of hfi1tid's kernel verbs");
MODULE_LICENSE("Dual BSD/GPL");
