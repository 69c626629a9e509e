"""Devices of the module, beyond the two that scripts/guest makes."""

from contextlib import contextmanager
from pathlib import Path

from harness.network import NETDEV, Place, join
from harness.processes import run, wait_until

SYSFS = Path("/sys/class/infiniband")
SPARE = "spare0"


@contextmanager
def spare_device(far_namespace):
    """Its interface leads to the namespace. The device must go when that interface does."""
    join(Place(), far_namespace)
    try:
        run("rdma", "link", "add", SPARE, "type", "hfi1tid", "netdev", NETDEV)
        yield SPARE
    finally:
        run("ip", "link", "delete", NETDEV)
    wait_until(lambda: not (SYSFS / SPARE).exists(), "the device to follow its interface")
