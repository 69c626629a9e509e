"""`hfi1tid run --pcap` and `--fault`."""

import os
import time
from contextlib import closing

import pytest
import pyverbs.enums as e
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP
from scapy.utils import RawPcapReader

from harness.connection import PSN, Side, connect, expect, fail, finish, perform, start
from harness.embedded import hosted
from harness.endpoint import Endpoint
from harness.processes import TOOL, attempt, run, wait_until
from harness.remote import Remote
from harness.requests import Datagram
from harness.rping import local_pair
from harness.tool import ask
from harness.transfer import BURST, LARGE, SMALL
from harness.work import Op, Status

MTU = 4096
SEND_ONLY, WRITE_FIRST, WRITE_MIDDLE, WRITE_LAST, READ = 0x04, 0x06, 0x07, 0x08, 0x0c
READ_FIRST, READ_LAST, ACK, UD_SEND = 0x0d, 0x0f, 0x11, 0x64


@pytest.fixture(params=["loop", "shared", "wire"])
def link(request):
    return request.param


@pytest.fixture
def open_ends(namespace, stack, link):
    """Returns the process that has the options, its endpoint, and that of a peer."""
    def make(*options, peer_options=(), ip_version=4):
        wire = ["--wire"] * (link == "wire")
        near = far = stack.enter_context(Remote(*hosted(namespace, *wire, *options)))
        if link != "loop":
            far = stack.enter_context(Remote(*hosted(namespace, *wire, *peer_options)))
        return near, *(remote.call(Endpoint, ip_version=ip_version) for remote in (near, far))
    return make


def decode(path, *fields):
    output = run("tshark", "-n", "-r", path, "--disable-protocol", "rpcordma", "-Tfields",
                 "-e_ws.malformed", *(f"-e{field}" for field in fields))
    rows = [line.split("\t") for line in output.splitlines() if "\t" in line]
    assert not any(row[0] for row in rows)
    return [row[1:] for row in rows]


def packets_in(path):
    with closing(RawPcapReader(str(path))) as reader:
        return [packet for packet, _ in reader]


def test_capture_has_each_packet_once_and_in_order(open_ends, link, tmp_path):
    path, ip_version = tmp_path / "it.pcap", 6 if link == "loop" else 4
    near, *ends = open_ends("--pcap", path, ip_version=ip_version)
    side, peer = connect(*map(Side, ends))
    write, read = side.transfer(Op.WRITE, 2 * MTU + 1), side.transfer(Op.READ, MTU + 2)
    perform(write)
    perform(read)
    perform(peer.transfer(Op.SEND))
    here, there = connect(*(Side(end, qp_type=e.IBV_QPT_UD) for end in ends))
    datagram = Datagram(there)
    perform(datagram)
    assert near.finish() == 0

    rows = decode(path, "infiniband.bth.opcode", "infiniband.bth.destqp", "infiniband.bth.psn",
                  "infiniband.reth.r_key", "_ws.col.Source", "udp.payload")
    seen = [(int(opcode), int(qp, 0), int(psn) - PSN) for opcode, qp, psn, *_ in rows]
    to_peer, to_side = peer.qp_num, side.qp_num
    due = [(WRITE_FIRST, to_peer, 0), (WRITE_MIDDLE, to_peer, 1), (WRITE_LAST, to_peer, 2),
           (ACK, to_side, 2), (READ, to_peer, 3), (READ_FIRST, to_side, 3), (READ_LAST, to_side, 4),
           (SEND_ONLY, to_side, 0), (ACK, to_peer, 0), (UD_SEND, here.qp_num, 0)]
    # On the wire, a stall of the machine brings probes.
    assert (list(dict.fromkeys(seen)) if link == "wire" else seen) == due
    assert int(rows[0][3], 0) == write.remote[0].rkey
    assert {row[4] for row in rows} == {"127.0.0.1" if ip_version == 4 else "::1"}
    payloads = b"".join(bytes.fromhex(row[5]) for row in rows)
    for span in write.local[0].part(MTU, MTU), read.local[0].part(0, MTU), datagram.local[0]:
        assert span.expected in payloads

    for packet in packets_in(path) if ip_version == 4 else []:
        frame = IP(packet)
        frame[BTH].icrc = None
        assert bytes(frame) == packet


def test_capture_of_two_processes_has_their_connection(namespace, tmp_path):
    path = tmp_path / "it.pcap"
    run(*hosted(namespace, "--pcap", path), "sh", "-c", local_pair("-C 2"))
    names = [info for info, in decode(path, "_ws.col.Info")]
    names = names[names.index("CM: ConnectReply") - 1:]
    assert names[:3] == ["CM: ConnectRequest", "CM: ConnectReply", "CM: ReadyToUse"]
    assert sum("RDMA Read Request" in name for name in names) == 2


def test_capture_that_cannot_be_written_is_named(namespace, tmp_path):
    assert attempt(*hosted(namespace, "--pcap", "/dev/full"), "echo", "ran") \
        == (125, "hfi1tid: cannot write /dev/full: No space left on device\n")

    namespace.run("mount", "-t", "tmpfs", "-o", "size=8k", "small", tmp_path)
    status, output = attempt(*hosted(namespace, "--pcap", tmp_path / "file"), "sh", "-c",
                             local_pair("-C 9 -S 9000") + "; echo ran")
    assert status == 125 and "ran\n" in output and "file: No space left" in output


def test_data_survives_the_faults(open_ends, namespace):
    faults = "--fault", "drop=2%,reorder=2%,delay=100us,seed=7"
    _, *ends = open_ends(*faults, peer_options=faults)
    sides = connect(*map(Side, ends), timeout=14)
    requests = [(op, size) for op in Op for size in (SMALL, BURST, LARGE)]
    perform(*(transfer for side in sides for transfer in side.series(requests)))
    assert all(end["counters"]["rx_drops"] for end in ask(*namespace.enter, TOOL, "stat"))
    rows = ask(*namespace.enter, TOOL, "top", "-n1", "-i.01")
    assert len(rows) == 2 and all(row["totals"]["resent_packets"] for row in rows)


@pytest.mark.parametrize("link", ["shared"])
def test_seed_decides_which_packets_are_struck(open_ends, namespace, tmp_path):
    def accounted(remote):
        counters = ask(*namespace.enter, TOOL, "stat", remote.call(os.getpid))[0]["counters"]
        return counters["local_rx_bytes"] // MTU + counters["rx_drops"]

    def arrivals(faults):
        path = tmp_path / "it.pcap"
        near, *ends = open_ends("--fault", faults, "--pcap", path)
        _, peer = connect(*(Side(end, qp_type=e.IBV_QPT_UC) for end in ends))
        peer.post(peer.transfer(Op.WRITE, 400 * MTU))
        peer.send_cq.wait(1)
        wait_until(lambda: accounted(near) == 400, "every packet to meet its fate")
        assert near.finish() == 0
        return [int.from_bytes(packet[37:40], "big") - PSN for packet in packets_in(path)]

    first = arrivals("drop=25%,seed=7")
    assert 260 < len(first) < 340 and first == sorted(first)
    assert arrivals(" Seed = 7, DROP = 25.0 %") == first
    shuffled = arrivals("drop=25%,reorder=25%,seed=8")
    assert shuffled != sorted(shuffled) and sorted(shuffled) != first


@pytest.mark.parametrize("link", ["shared"])
def test_delay_holds_packets_back(open_ends):
    _, *ends = open_ends("--fault", "delay=0.2s")
    side, _ = connect(*map(Side, ends))
    transfer, began = side.transfer(Op.READ), time.monotonic()
    start(transfer)
    finish(transfer)
    assert time.monotonic() - began >= 0.2


@pytest.mark.parametrize("link", ["shared", "wire"])
@pytest.mark.parametrize("sends", [True, False], ids=["sending", "receiving"])
def test_qp_fails_at_its_count(open_ends, link, sends):
    # A probe would count too, and a timeout of 0 sends none.
    near, *ends = open_ends("--explain", "--fault", "fail-qp=3")
    side, peer = connect(*map(Side, ends), timeout=0)
    sender = side if sends else peer
    for _ in range(2):
        perform(sender.transfer(Op.WRITE))
    assert side.qp.state() == e.IBV_QPS_RTS

    transfer = sender.transfer(Op.WRITE)
    sender.post(transfer)
    assert side.endpoint.take_event() == (e.IBV_EVENT_QP_FATAL, side.qp.pointer())
    expect(side.send_cq, [transfer.sent(Status.WR_FLUSH_ERR)] * sends)
    assert near.output == (f"hfi1tid: QP {side.qp_num:#x}: fatal error on the connection to QP "
                           f"{peer.qp_num:#x} on 127.0.0.1: "
                           "--fault fail-qp has reached its count\n")

    side, _ = connect(*map(Side, ends))
    perform(*side.series([(Op.WRITE, SMALL)] * 4))


@pytest.mark.parametrize("link", ["shared", "wire"])
def test_port_fails_at_its_count(open_ends):
    _, *ends = open_ends("--fault", "fail-port=2")
    side, _ = connect(*map(Side, ends), timeout=0)
    assert side.endpoint.port("state") == e.IBV_PORT_ACTIVE
    perform(side.transfer(Op.READ))
    assert side.endpoint.take_event()[0] == e.IBV_EVENT_PORT_ERR
    assert side.endpoint.port("state") == e.IBV_PORT_DOWN

    for end in range(2):
        side = connect(*map(Side, ends), timeout=12, retry_cnt=0)[end]
        fail(side.transfer(Op.WRITE), Status.RETRY_EXC_ERR)
        side.peer.verify()


@pytest.mark.parametrize("faults, reason", [
    ("drop=0.5", "drop takes a percentage"),
    ("drop=0,5%", "'5%' is none of"),
    ("drop=101%", "not '101%'"),
    ("drop=-1%", "not '-1%'"),
    ("drop=1e1%", "not '1e1%'"),
    ("reorder=0.00000000001%", "reorder takes"),
    ("delay=2", "delay takes a time"),
    ("delay=61s", "up to 60s"),
    ("seed=18446744073709551616", "seed takes a whole number"),
    ("fail-qp=0", "of 1 or more"),
    ("fail-port", "not ''"),
    ("loss=1%", "'loss' is none of"),
    ("drop=1%;delay=2ms", "not '1%;delay=2ms'"),
    ("drop=1%,drop=2%", "given twice"),
    ("", "'' is none of"),
])
def test_bad_faults_are_named(faults, reason):
    status, output = attempt(TOOL, "run", "--fault", faults, "echo", "ran")
    assert status == 2 and reason in output and "ran" not in output.splitlines()
