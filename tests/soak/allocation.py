"""
Each allocation and copy of the module fails in turn. kmemleak then judges what is left.

    scripts/guest --debug --bare -- /usr/bin/python3 -m pytest tests/soak/allocation.py
"""

import os
from contextlib import closing, contextmanager
from errno import EFAULT, ENOMEM
from ipaddress import IPv6Address
from itertools import count
from pathlib import Path

import pytest
import pyverbs.enums as e
from pyverbs.pyverbs_error import PyverbsRDMAError

from harness.connection import Side, connect, exercise
from harness.endpoint import Endpoint
from harness.module import SYSFS, counters
from harness.network import NETDEV
from harness.processes import BUILD, Process, run, wait_until
from harness.transfer import LARGE, MIB, SMALL
from harness.work import RIGHTS
from soak.hosts import MODULE, Debug

DEBUGFS = Path("/sys/kernel/debug")
FAIL_NTH = Path("/proc/thread-self/fail-nth")
# Where x86-64 loads modules. The debug kernel has none but ours.
MODULE_SPACE = 0xffffffffa0000000, 0xffffffffff000000
# How many frames from a fault the module may be. Registering a device makes
# hundreds of sysfs files, which the shorter reach leaves to the core.
ALL_FRAMES, NEAR_FRAMES = 32, 7


def configure(injectors, settings):
    for injector in injectors:
        for name, value in settings.items():
            (DEBUGFS / injector / name).write_text(str(value))


def aim_at_module(frames):
    configure(["failslab", "fail_page_alloc", "fail_usercopy"], {
        "require-start": MODULE_SPACE[0], "require-end": MODULE_SPACE[1],
        "stacktrace-depth": frames, "verbose": 0, "times": 2**32 - 1})
    configure(["failslab", "fail_page_alloc"], {"ignore-gfp-wait": "N"})
    configure(["fail_page_alloc"], {"ignore-gfp-highmem": "N", "min-order": 0})


@pytest.fixture(scope="module")
def host():
    with closing(Debug()) as host:
        host.plug()
        yield host
        assert host.leftovers() == []
    host.unload()


@pytest.fixture
def endpoints(host, stack):
    aim_at_module(ALL_FRAMES)
    return [stack.enter_context(closing(Endpoint(device))) for device in host.devices]


def in_turn(attempt, record_property, name):
    """attempt(nth) returns whether it came to an nth fault, and whether it failed."""
    refusals = 0
    for nth in count(1):
        met, failed = attempt(nth)
        refusals += failed
        if not met:
            assert refusals and not failed
            record_property(name, f"{nth - 1} faults, {refusals} refusals")
            return


# Each yields its verb, and then checks that what the verb made works.

def create_cq(near, far):
    yield lambda: near.create_cq(2000)


def resize_cq(near, far):
    side, _ = connect(Side(near), Side(near))
    yield lambda: side.send_cq.resize(2000)
    exercise(side, SMALL)


def create_srq(near, far):
    yield lambda: near.create_srq(100)


def create_qp(near, far):
    cq = near.create_cq(1)
    yield lambda: near.create_qp(cq, cq, max_send_wr=128, max_recv_wr=128, max_send_sge=16)


def connect_qp(near, far):
    side, peer = Side(near), Side(far)
    peer.connect(side)
    side.connect(peer, state=e.IBV_QPS_INIT)
    _, to_rtr, to_rts = side.steps_to(peer)
    yield lambda: side.qp.modify(**to_rtr)
    side.qp.modify(**to_rts)
    exercise(side, SMALL)


def register(near, far):
    yield lambda: near.register(bytes(MIB), 1, MIB - 1, RIGHTS)


def reregister(near, far):
    region = near.register(bytes(LARGE), 0, LARGE, RIGHTS)
    yield lambda: region.reregister(e.IBV_REREG_MR_CHANGE_ACCESS, access=RIGHTS)


def program_range(near, far):
    region = near.register(bytes(LARGE), 0, LARGE, RIGHTS)
    yield lambda: region.program(region.keys[0], LARGE)


def attach_mcast(near, far):
    qp = Side(near, qp_type=e.IBV_QPT_UD).qp
    yield lambda: near.attach(qp, IPv6Address("ff05::7d1d"))


def query_congestion(near, far):
    yield near.congestion_log


@pytest.mark.parametrize("scenario", [
    create_cq, resize_cq, create_srq, create_qp, connect_qp, register, reregister, program_range,
    attach_mcast, query_congestion])
def test_verb(endpoints, scenario, record_property):
    unused = endpoints[0].tid_use()

    def attempt(nth):
        steps = scenario(*endpoints)
        verb, error = next(steps), None
        FAIL_NTH.write_text(str(nth))
        try:
            verb()
        except PyverbsRDMAError as caught:
            error = caught.error_code
        finally:
            met = int(FAIL_NTH.read_text()) == 0
            FAIL_NTH.write_text("0")
        if error is not None:
            assert error in (ENOMEM, EFAULT)
            verb()
        next(steps, None)
        for endpoint in endpoints:
            endpoint.clear()
        assert endpoints[0].tid_use() == unused
        return met, error is not None

    in_turn(attempt, record_property, scenario.__name__)


@contextmanager
def failing_at_random(percent):
    configure(["failslab", "fail_page_alloc"], {"ignore-gfp-wait": "Y", "probability": percent})
    try:
        yield
    finally:
        configure(["failslab", "fail_page_alloc"], {"probability": 0})


def test_transfers_survive(host, endpoints):
    """Workers and softirqs allocate for these, which fail-nth does not reach."""
    side, _ = connect(*map(Side, endpoints), timeout=17)
    goal = counters(host.devices[0])["tx_errors"] + 10

    def suffered():
        exercise(side, LARGE)
        return counters(host.devices[0])["tx_errors"] >= goal

    with failing_at_random(5):
        wait_until(suffered, "allocations to fail")


def run_with_fault(nth, prefix, *command, error=os.strerror(ENOMEM)):
    """The count outlives exec, and can be read until the process is reaped."""
    with Process(*prefix, "sh", "-c", 'echo $0 >/proc/self/fail-nth && exec "$@"', nth,
                 *command) as process:
        os.waitid(os.P_PID, process.child.pid, os.WEXITED | os.WNOWAIT)
        met = int(Path(f"/proc/{process.child.pid}/fail-nth").read_text()) == 0
        failed = process.wait() != 0
        assert not failed or error in process.output, str(process)
        return met, failed


def test_open_device(host, record_property):
    aim_at_module(ALL_FRAMES)
    in_turn(lambda nth: run_with_fault(nth, (), "ibv_devinfo", "-d", host.devices[0],
                                       error="Failed"), record_property, "open")


def test_kernel_verbs(host, record_property):
    def attempt(nth):
        met, failed = run_with_fault(nth, (), "insmod", BUILD / "module/debug/kverbs/kverbs.ko",
                                     f"near={host.devices[0]}", f"far={host.devices[0]}",
                                     error="could not insert")
        if not failed:
            run("rmmod", "kverbs")
        return met, failed

    aim_at_module(ALL_FRAMES)
    in_turn(attempt, record_property, "kernel verbs")


def test_link_add(host, record_property):
    def attempt(nth):
        met, failed = run_with_fault(nth, host.prefix(0), "rdma", "link", "add", host.devices[0],
                                     "type", "hfi1tid", "netdev", NETDEV)
        assert (SYSFS / host.devices[0]).exists() != failed
        if not failed:
            host.delete_link(0)
        return met, failed

    aim_at_module(NEAR_FRAMES)
    host.delete_link(0)
    in_turn(attempt, record_property, "link add")
    host.add_link(0)


def test_insmod(host, record_property):
    def attempt(nth):
        met, failed = run_with_fault(nth, (), "insmod", MODULE)
        if not failed:
            host.unload()
        return met, failed

    aim_at_module(NEAR_FRAMES)
    host.unload()
    in_turn(attempt, record_property, "insmod")
    host.load()
