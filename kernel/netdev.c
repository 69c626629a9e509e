// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A device's ties to its netdev and to that netdev's network namespace. */
#include <linux/if_arp.h>
#include <linux/module.h>
#include <linux/rtnetlink.h>
#include <linux/wait_bit.h>
#include <net/netns/generic.h>
#include <rdma/rdma_netlink.h>

#include "kernel/module.h"

static unsigned int net_id __read_mostly;

static atomic_t *devices_in(struct net *net)
{
	return net_generic(net, net_id);
}

/*
 * A device's socket and routes point into a namespace without holding it.
 * When one dies its netdevs go first, which starts the removal of their
 * devices; wait_for_devices() then holds up the rest until that is complete.
 */
void hfi1tid_net_enter(struct net *net)
{
	atomic_inc(devices_in(net));
}

void hfi1tid_net_leave(struct net *net)
{
	atomic_t *devices = devices_in(net);

	/* The wake-up uses only the address, so the count may be gone. */
	if (atomic_dec_and_test(devices))
		wake_up_var(devices);
}

static void __net_exit wait_for_devices(struct net *net)
{
	atomic_t *devices = devices_in(net);

	wait_var_event(devices, !atomic_read(devices));
}

static struct pernet_operations pernet_ops = {
	.exit = wait_for_devices,
	.id = &net_id,
	.size = sizeof(atomic_t),
};

bool hfi1tid_netdev_active(const struct net_device *netdev)
{
	return netif_running(netdev) && netif_carrier_ok(netdev);
}

static void announce_port_state(struct hfi1tid_ib_dev *hdev)
{
	bool active = hfi1tid_netdev_active(hdev->netdev);
	struct ib_event event = {
		.device = &hdev->ibdev,
		.element.port_num = HFI1TID_PORT,
		.event = active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR,
	};

	if (active == hdev->port_active)
		return;

	hdev->port_active = active;
	ib_dispatch_event(&event);
}

/* Removal takes the RTNL, which the caller holds, so it is only queued. */
static void follow_netdev(struct net_device *netdev, bool gone)
{
	struct ib_device *ibdev;

	ibdev = ib_device_get_by_netdev(netdev, HFI1TID_RDMA_DRIVER);
	if (!ibdev)
		return;

	if (gone) {
		ib_unregister_device_queued(ibdev);
	} else {
		hfi1tid_dev_port_changed(&to_hdev(ibdev)->engine);
		hfi1tid_mcast_follow_netdev(to_hdev(ibdev));
		announce_port_state(to_hdev(ibdev));
	}
	ib_device_put(ibdev);
}

static int netdev_event(struct notifier_block *block, unsigned long event,
			void *info)
{
	struct net_device *netdev = netdev_notifier_info_to_dev(info);

	switch (event) {
	case NETDEV_UNREGISTER: /* also on the way to another namespace */
		follow_netdev(netdev, true);
		break;
	case NETDEV_UP:
	case NETDEV_DOWN:
	case NETDEV_CHANGE:
	case NETDEV_CHANGEMTU:
		follow_netdev(netdev, false);
		break;
	}
	return NOTIFY_DONE;
}

static struct notifier_block netdev_notifier = {
	.notifier_call = netdev_event,
};

/* Returns the namespace, held, of a netdev that is still in service. */
static struct net *get_net_of(struct net_device *netdev)
{
	struct net *net = NULL;

	rtnl_lock();
	if (netdev->reg_state == NETREG_REGISTERED)
		net = maybe_get_net(dev_net(netdev));
	rtnl_unlock();
	return net;
}

static int newlink(const char *name, struct net_device *netdev)
{
	struct ib_device *existing;
	struct net *net;
	int err;

	/* The core makes GIDs of the addresses of no other kind. */
	if (netdev->type != ARPHRD_ETHER && netdev->type != ARPHRD_LOOPBACK)
		return -EOPNOTSUPP;

	existing = ib_device_get_by_netdev(netdev, HFI1TID_RDMA_DRIVER);
	if (existing) {
		ib_device_put(existing);
		return -EEXIST;
	}

	net = get_net_of(netdev);
	if (!net)
		return -ENODEV;

	err = hfi1tid_device_add(name, netdev, net);
	if (!err) {
		/* Until now the notifier could not find the device. */
		rtnl_lock();
		follow_netdev(netdev, netdev->reg_state != NETREG_REGISTERED ||
					      !net_eq(dev_net(netdev), net));
		rtnl_unlock();
	}
	put_net(net);
	return err;
}

static struct rdma_link_ops link_ops = {
	.type = "hfi1tid",
	.newlink = newlink,
};
MODULE_ALIAS_RDMA_LINK("hfi1tid");

int hfi1tid_netdev_init(void)
{
	int err;

	err = register_pernet_subsys(&pernet_ops);
	if (err)
		return err;

	err = register_netdevice_notifier(&netdev_notifier);
	if (err) {
		unregister_pernet_subsys(&pernet_ops);
		return err;
	}

	rdma_link_register(&link_ops);
	return 0;
}

/* Removes every device, and waits for removals that were under way. */
void hfi1tid_netdev_exit(void)
{
	rdma_link_unregister(&link_ops);
	ib_unregister_driver(HFI1TID_RDMA_DRIVER);
	unregister_netdevice_notifier(&netdev_notifier);
	unregister_pernet_subsys(&pernet_ops);
}
