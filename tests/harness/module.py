"""Devices of the module, beyond the two that scripts/guest makes."""

import json
from contextlib import contextmanager
from pathlib import Path

from harness.network import NETDEV, Place, join
from harness.processes import run, wait_until

SYSFS = Path("/sys/class/infiniband")
SPARE = "spare0"


def add_device(place, name, netdev=NETDEV, driver="hfi1tid"):
    place.run("rdma", "link", "add", name, "type", driver, "netdev", netdev)
    return name


def wait_for_removal(*devices):
    wait_until(lambda: not any((SYSFS / device).exists() for device in devices),
               "the device to follow its interface")


def counters(device):
    return json.loads(run("rdma", "-j", "statistic", "show", "link", f"{device}/1"))[0]


@contextmanager
def spare_device(far_namespace):
    """Its interface leads to the namespace. The device must go when that interface does."""
    join(Place(), far_namespace)
    try:
        yield add_device(Place(), SPARE)
    finally:
        run("ip", "link", "delete", NETDEV)
    wait_for_removal(SPARE)
