"""What the module tells the kernel's log and its tracer."""

import re
from errno import EINVAL
from pathlib import Path

import pytest

from harness.connection import Side, connect, exercise, fail
from harness.links import GUEST_DEVICES
from harness.processes import ROOT, run
from harness.refusal import refused
from harness.transfer import LARGE
from harness.work import Op, Status

TRACING = Path("/sys/kernel/tracing")
EVENTS = TRACING / "events/hfi1tid"


def kernel_log():
    """At every level, but for the complaints of an emulated clock."""
    return [line for line in run("dmesg").splitlines() if not re.search("hrtimer|clock", line)]


def test_probing_for_limits_is_quiet(open_device):
    endpoint = open_device(GUEST_DEVICES[0])
    before = kernel_log()
    side = Side(endpoint)
    with refused(EINVAL):
        endpoint.create_cq(endpoint.limit("max_cqe") + 1)
    for name in "max_send_wr", "max_recv_wr", "max_send_sge", "max_recv_sge", "max_inline_data":
        with refused(EINVAL):
            Side(endpoint, **{name: 1 << 20})
    for changes in {"max_dest_rd_atomic": 255}, {"path_mtu": endpoint.mtu + 1}:
        with refused(EINVAL):
            Side(endpoint).connect(side, **changes)
    assert kernel_log() == before


@pytest.fixture
def trace():
    (TRACING / "trace").write_text("")
    (EVENTS / "enable").write_text("1")
    yield (TRACING / "trace").read_text
    (EVENTS / "enable").write_text("0")


def test_every_event_is_a_tracepoint():
    declared = re.findall(r"^\tX\((\w+),", (ROOT / "engine/trace_events.h").read_text(), re.M)
    assert {folder.name for folder in EVENTS.glob("hfi1tid_*")} \
        == {f"hfi1tid_{event}" for event in [*declared, "qp_failure"]}


def test_tracepoints_fire(open_device, trace):
    side, peer = connect(*(Side(open_device(device)) for device in GUEST_DEVICES))
    exercise(side, LARGE)
    fail(side.transfer(Op.WRITE, local=[side.buffer(8)._replace(lkey=0)]), Status.LOC_PROT_ERR)

    fired = set(re.findall(r"hfi1tid_(\w+): (\w+) qp=(\d+)(?: \w+=\d+){4}$", trace(), re.M))
    for device, end, events in zip(GUEST_DEVICES, (side, peer), ({"rc_ack", "wqe_error"}, set())):
        assert {event for event, *source in fired if source == [device, str(end.qp_num)]} \
            >= {"tid_flow_alloc", "tid_build", "tid_receive", *events}
