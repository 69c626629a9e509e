// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/device.h"
#include "engine/congestion.h"
#include "engine/rc/rc.h"
#include "engine/tid/rcvarray.h"
#include "engine/wire/wire.h"

int hfi1tid_dev_init(struct hfi1tid_dev *dev,
		     const struct hfi1tid_dev_config *config)
{
	int err;

	dev->config = *config;
	hfi1tid_lock_init(&dev->mcast_lock);
	INIT_LIST_HEAD(&dev->mcast_groups);
	hfi1tid_flights_init(dev);
	dev->congestion = hfi1tid_host_alloc(sizeof(*dev->congestion));
	if (!dev->congestion)
		return -ENOMEM;
	hfi1tid_lock_init(&dev->congestion->lock);

	dev->rcvarray = hfi1tid_rcvarray_create(config);
	if (!dev->rcvarray) {
		err = -ENOMEM;
		goto free_congestion;
	}

	err = hfi1tid_table_init(&dev->qps, HFI1TID_MAX_QP, 0);
	if (err)
		goto free_rcvarray;

	err = hfi1tid_table_init(&dev->mrs, HFI1TID_MAX_MR,
				 HFI1TID_KEY_TAG_BITS);
	if (err)
		goto free_qps;
	return 0;

free_qps:
	hfi1tid_table_cleanup(&dev->qps);
free_rcvarray:
	hfi1tid_host_free(dev->rcvarray);
free_congestion:
	hfi1tid_host_free(dev->congestion);
	return err;
}

void hfi1tid_dev_cleanup(struct hfi1tid_dev *dev)
{
	hfi1tid_table_cleanup(&dev->mrs);
	hfi1tid_table_cleanup(&dev->qps);
	hfi1tid_host_free(dev->rcvarray);
	hfi1tid_host_free(dev->congestion);
}

int hfi1tid_pd_create(struct hfi1tid_pd *pd, struct hfi1tid_dev *dev)
{
	if (!hfi1tid_take_one(&dev->num_pds, HFI1TID_MAX_PD))
		return -ENOMEM;

	pd->dev = dev;
	return 0;
}

void hfi1tid_pd_destroy(struct hfi1tid_pd *pd)
{
	atomic_dec_return(&pd->dev->num_pds);
}

/* The largest path MTU whose every packet fits the netdev's. */
u32 hfi1tid_port_mtu(u32 netdev_mtu_bytes)
{
	u32 mtu = HFI1TID_MTU_4096;

	while (mtu > HFI1TID_MTU_256 &&
	       hfi1tid_mtu_bytes(mtu) + HFI1TID_MAX_OVERHEAD > netdev_mtu_bytes)
		mtu--;
	return mtu;
}
