"""The hfi1tid command on the module's devices."""

import os
import re
from pathlib import Path

import pytest

from harness.connection import Side, connect, fail, perform
from harness.links import GUEST_DEVICES
from harness.module import counters
from harness.processes import BUILD, TOOL
from harness.tool import Tracer, ask, failures, provider_of_another_abi
from harness.transfer import LARGE, SMALL
from harness.work import Op, Status

pytestmark = pytest.mark.one_kernel

SMALL_LOCK_LIMIT = "prlimit", "--memlock=65536", "setpriv", "--bounding-set=-ipc_lock"


@pytest.fixture
def pair(open_device):
    return connect(*(Side(open_device(device)) for device in GUEST_DEVICES))


def test_stat_and_top(pair):
    side, peer = pair
    perform(*side.series([(Op.SEND, SMALL)] * 3))
    target = side.buffer(LARGE)
    entries = target.buffer.region.program(target.addr, LARGE)

    (device,) = ask(TOOL, "stat", GUEST_DEVICES[0])
    assert device["counters"].items() <= counters(GUEST_DEVICES[0]).items()
    assert (device["host"], device["tid"]["programmed_entries"]) == ("module", entries)
    assert device["congestion"]["total"] == side.endpoint.congestion_log().total

    rows = {row["qp"]: row for row in ask(TOOL, "top", "-n1", "-i.01")}
    row = rows[side.qp_num]
    assert [row[name] for name in ("device", "pid", "state", "peer", "peer_qp", "via")] \
        == [GUEST_DEVICES[0], os.getpid(), "RTS", "192.0.2.2", peer.qp_num, "udp"]
    assert row["totals"]["requests"] == 3 and rows[peer.qp_num]["totals"]["rx_bytes"] >= 3 * SMALL
    assert rows[1]["type"] == "GSI" and "pid" not in rows[1]


def test_trace_says_why_each_end_fails(pair):
    side, peer = pair
    span = peer.buffer(SMALL - 1).part(0, SMALL)
    with Tracer() as tracer:
        fail(side.transfer(Op.WRITE, remote=[span]), Status.REM_ACCESS_ERR)
        events = {(event["device"], event["qp"], event["event"]): event for event in tracer.stop()}

    assert events[GUEST_DEVICES[0], side.qp_num, "rc_ack"]["syndrome"] == 0x62
    here, there = (events[device, end.qp_num, "qp_failure"]["reason"]
                   for device, end in zip(GUEST_DEVICES, pair))
    named = f"{SMALL} bytes at {span.addr:#x}, rkey {span.rkey:#x})"
    assert f"{named} to QP {peer.qp_num:#x} on 192.0.2.2 ended in IBV_WC_REM_ACCESS_ERR" in here
    assert f"{named} from QP {side.qp_num:#x} on 192.0.2.1: the range is not within" in there
    assert not list(Path("/sys/kernel/tracing/instances").iterdir())


def test_doctor_names_a_low_limit_on_locked_memory_and_nothing_else():
    ((check, text),) = failures(*SMALL_LOCK_LIMIT, TOOL, "doctor").items()
    assert check == "memlock" and re.search("64 KiB is too low.*; ulimit -l unlimited", text)


@pytest.mark.parametrize("hide_module, status, verdict",
                         [("true", 1, "fail"), ("mount -t tmpfs empty /sys/class/misc", 0, "note")],
                         ids=["loaded", "not-yet-loaded"])
def test_doctor_misses_the_node_of_rdma_ucm_only_once_that_is_loaded(hide_module, status, verdict):
    script = f"""cd /dev/infiniband; mount -t tmpfs nodes "$PWD"; cp -a uverbs* "$PWD"
        {hide_module}; exec "$0" "$@" """
    findings = ask("unshare", "--mount", "sh", "-ec", script, TOOL, "doctor", status=status)
    assert [found["status"] for found in findings if found["check"] == "module"] == [verdict]


def test_doctor_names_a_provider_that_libibverbs_does_not_know_of():
    ((check, text),) = failures("env", "-u", "RDMAV_DRIVERS", TOOL, "doctor").items()
    assert check == "provider" and f"module's {GUEST_DEVICES[0]} is missing" in text
    assert f"export RDMAV_DRIVERS={os.environ['RDMAV_DRIVERS']};" in text


def test_doctor_names_a_provider_of_another_abi(tmp_path):
    (provider,) = (BUILD / "lib").glob("libhfi1tid-rdmav*.so")
    (tmp_path / provider.name).write_bytes(provider_of_another_abi(provider))
    found = failures("env", f"RDMAV_DRIVERS={tmp_path}/libhfi1tid", TOOL, "doctor")
    assert found.keys() == {"versions"}
    assert re.search(f"module's {GUEST_DEVICES[0]} and the provider differ in their ABI.*; "
                     "install one release of hfi1tid-dkms", found["versions"])
