"""A program pays for the memory that the module holds for it."""

import re
import resource
from errno import ENOMEM
from pathlib import Path

import pytest

from harness.connection import Side, connect, perform
from harness.links import GUEST_DEVICES
from harness.memory import PAGE
from harness.processes import acting_as, wait_until
from harness.refusal import refused
from harness.transfer import KIB, MIB
from harness.work import Op

CGROUPS = Path("/sys/fs/cgroup")


def pinned():
    return int(re.search(r"VmPin:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * KIB


def test_pinned_pages_count_against_the_limit(open_device, stack):
    side, before = Side(open_device(GUEST_DEVICES[0])), pinned()
    limits = resource.getrlimit(resource.RLIMIT_MEMLOCK)
    stack.callback(resource.setrlimit, resource.RLIMIT_MEMLOCK, limits)
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (before + 16 * PAGE, limits[1]))
    with acting_as(65534):
        first = side.buffer(15 * PAGE)
        # One byte less than a page, but on two.
        with refused(ENOMEM):
            side.buffer(PAGE - 1, skew=2)
        side.buffer(PAGE)
        assert pinned() == before + 16 * PAGE
        first.buffer.region.deregister()
        assert pinned() == before + PAGE
        side.buffer(15 * PAGE)


@pytest.fixture(scope="module")
def charged():
    """Returns a function that reads the kernel memory of this process's cgroup."""
    group = CGROUPS / Path("/proc/self/cgroup").read_text().strip().removeprefix("0::/")
    (CGROUPS / "cgroup.subtree_control").write_text("+memory")
    yield lambda: int(re.search(r"^kernel (\d+)", (group / "memory.stat").read_text(), re.M)[1])
    (CGROUPS / "cgroup.subtree_control").write_text("-memory")


@pytest.mark.parametrize("kind", ["cq", "qp", "srq"])
def test_queues_are_charged_to_the_cgroup(open_device, charged, kind):
    endpoint = open_device(GUEST_DEVICES[0])
    cq, before = endpoint.create_cq(1), charged()
    # Each takes 4 MiB or a little more.
    queue = {"cq": lambda: endpoint.create_cq(65536),
             "qp": lambda: endpoint.create_qp(cq, cq, max_recv_wr=16384, max_recv_sge=16),
             "srq": lambda: endpoint.create_srq(16384, 16)}[kind]()
    wait_until(lambda: charged() > before + 3 * MIB, "the charge")
    queue.close()
    wait_until(lambda: charged() < before + MIB, "the refund")


def test_tid_state_is_charged_when_it_is_first_needed(open_device, charged):
    near, far = map(open_device, GUEST_DEVICES)
    sides = [connect(Side(near), Side(far))[0] for _ in range(64)]
    transfers = [side.series([(Op.WRITE, 256 * KIB)]) for side in sides]
    before = charged()
    for transfer in transfers:
        perform(*transfer)
    # Each end takes 8 KiB, in a worker or a softirq.
    wait_until(lambda: charged() > before + len(sides) * 10 * KIB, "the charge")
