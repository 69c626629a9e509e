"""The module sends packets that a router may mark, and sees the marks."""

import pytest

from harness.connection import Side, connect, perform
from harness.links import GUEST_DEVICES
from harness.module import counters
from harness.processes import run, wait_until
from harness.work import Op


@pytest.mark.parametrize("ip_version", [4, 6])
def test_marks_bring_cnps(open_device, stack, ip_version):
    side, _ = connect(*(Side(open_device(device, ip_version)) for device in GUEST_DEVICES))
    perform(side.transfer(Op.WRITE))
    sender, receiver = map(counters, GUEST_DEVICES)

    # This drops each packet that it cannot mark.
    run("tc", "qdisc", "add", "dev", "veth0", "root", "netem", "loss", "100%", "ecn")
    stack.callback(run, "tc", "qdisc", "delete", "dev", "veth0", "root")
    perform(side.transfer(Op.WRITE))
    assert counters(GUEST_DEVICES[1])["ecn_marks"] > receiver["ecn_marks"]
    wait_until(lambda: counters(GUEST_DEVICES[0])["cnps_received"] > sender["cnps_received"],
               "a CNP")
