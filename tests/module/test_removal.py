"""Devices go away under programs that still use them. scripts/guest judges the kernel's log."""

from errno import EIO
from pathlib import Path

import pytest
import pyverbs.enums as e

from harness.connection import Side, connect, exercise
from harness.links import GUEST_DEVICES
from harness.module import SYSFS, spare_device
from harness.processes import run
from harness.refusal import refused
from harness.transfer import LARGE
from harness.work import Op


@pytest.fixture
def busy_sides(open_device):
    """Connects two devices, and leaves a SEND retrying for want of a receive."""
    def make(*devices):
        sides = connect(*(Side(open_device(device)) for device in devices))
        exercise(sides[0], LARGE)
        for side in sides:
            side.post(*side.series([(Op.WRITE, LARGE), (Op.READ, LARGE), (Op.SEND, LARGE)]))
        return sides
    return make


def check_orphan(side):
    assert side.endpoint.take_event()[0] == e.IBV_EVENT_DEVICE_FATAL
    with refused(EIO):
        side.endpoint.create_pd()
    # The rings are still mapped, and hold nothing made up.
    assert side.recv_cq.poll() == []


def test_link_delete_with_a_context_open(namespace, busy_sides):
    with spare_device(namespace) as device:
        sides = busy_sides(device, device)
        run("rdma", "link", "delete", device)
        assert not (SYSFS / device).exists()
        for side in sides:
            check_orphan(side)


# Nothing can follow this one.
def test_rmmod_with_a_context_open(busy_sides):
    sides = busy_sides(*GUEST_DEVICES)
    run("rmmod", "hfi1tid")
    assert not Path("/sys/module/hfi1tid").exists() and not list(SYSFS.iterdir())
    for side in sides:
        check_orphan(side)
