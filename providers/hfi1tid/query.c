// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the device and its port report. */
#include <stdio.h>

#include "hfi1tid.h"

int hfi1tid_query_device(struct ibv_context *ibctx,
			 const struct ibv_query_device_ex_input *input,
			 struct ibv_device_attr_ex *attr, size_t attr_size)
{
	int err = ibv_cmd_query_device_any(ibctx, input, attr, attr_size, NULL,
					   NULL);

	if (!err)
		snprintf(attr->orig_attr.fw_ver, sizeof(attr->orig_attr.fw_ver),
			 "%s", HFI1TID_VERSION);
	return err;
}

int hfi1tid_query_port(struct ibv_context *ibctx, uint8_t port,
		       struct ibv_port_attr *attr)
{
	struct ibv_query_port cmd = {};

	return hfi1tid_check_range(ibctx, "port_num", port, 1, 1) ?:
		       ibv_cmd_query_port(ibctx, port, attr, &cmd, sizeof(cmd));
}

/* Verbs has the whole count of ticks in tv_nsec. */
int hfi1tid_query_rt_values(struct ibv_context *ibctx,
			    struct ibv_values_ex *values)
{
	int err = hfi1tid_check_flags(ibctx, "comp_mask", values->comp_mask,
				      IBV_VALUES_MASK_RAW_CLOCK);

	if (!err && values->comp_mask)
		values->raw_clock = (struct timespec){
			.tv_nsec = (long)hfi1tid_clock_ns(CLOCK_MONOTONIC),
		};
	return err;
}
