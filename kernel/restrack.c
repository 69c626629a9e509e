// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The driver's part of a QP's entry in "rdma resource", and in "hfi1tid top". */
#include <rdma/rdma_netlink.h>

#include "engine/dv.h"
#include "kernel/verbs.h"

#define PUT_TOTAL(name, bits) \
	|| rdma_nl_put_driver_u##bits(msg, #name, figures.totals.name)

/* The core may still list a QP that is destroyed, though not yet freed. */
static int fill_qp(struct sk_buff *msg, struct ib_qp *ibqp)
{
	struct nlattr *table = nla_nest_start(msg, RDMA_NLDEV_ATTR_DRIVER);
	struct hfi1tid_qp_figures figures;

	if (!table)
		return -EMSGSIZE;

	hfi1tid_dv_query_figures(&to_hqp(ibqp)->engine, &figures);
	if (rdma_nl_put_driver_string(msg, "peer", figures.peer) ||
	    rdma_nl_put_driver_string(msg, "via", figures.link)
		    HFI1TID_QP_TOTALS(PUT_TOTAL)) {
		nla_nest_cancel(msg, table);
		return -EMSGSIZE;
	}

	nla_nest_end(msg, table);
	return 0;
}

const struct ib_device_ops hfi1tid_restrack_ops = {
	.fill_res_qp_entry = fill_qp,
};
