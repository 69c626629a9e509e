"""
The embedded device, the module and stock rxe, each in a namespace of its own, on one bridge.

By hand: scripts/guest --bare -- /usr/bin/python3 -m pytest tests/interop/peers.py
"""

import json
from contextlib import ExitStack, closing
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import pytest

from harness.connection import Side, connect, perform
from harness.embedded import hosted
from harness.endpoint import Endpoint
from harness.module import add_device, counters
from harness.network import NETDEV, Namespace, Place
from harness.processes import run
from harness.remote import Remote
from harness.rping import rping
from harness.transfer import LARGE, MIB
from harness.work import Op

ADDRESSES = {name: {4: f"198.51.100.{number}", 6: f"2001:db8:1::{number}"}
             for number, name in enumerate(["rxe", "module", "embedded"], 1)}
MESSAGES = Op.SEND, Op.SEND_IMM, Op.WRITE, Op.WRITE_IMM, Op.READ
# Every pad, a whole packet, and several packets.
SIZES = 1, 2, 3, 4, 1024, 5001, LARGE
RXE_ERRORS = """duplicate_request out_of_seq_request rcvd_rnr_err send_rnr_err rcvd_seq_err
    retry_exceeded_err retry_rnr_exceeded_err completer_retry_err send_err""".split()


class Network(NamedTuple):
    prefixes: dict
    embedded: Namespace


def bring_up(place, netdev, addresses):
    place.run("sh", "-ec", f"""
        echo 0 >/proc/sys/net/ipv6/conf/{netdev}/accept_dad
        ip link set {netdev} up
        ip address add {addresses[4]}/24 dev {netdev}
        ip address add {addresses[6]}/64 dev {netdev} nodad""")


def keep_order(place, veth):
    """Otherwise it receives on the sender's CPU, and a sender that moves can overtake itself."""
    place.run("sh", "-ec", f"echo 1 >/sys/class/net/{veth}/queues/rx-0/rps_cpus")


@pytest.fixture(scope="session")
def network():
    run("modprobe", "-a", "rdma_ucm", "crc32_generic", "rdma_rxe", "veth", "bridge",
        *run("modinfo", "-F", "depends", "/run/guest/hfi1tid.ko").strip().split(","))
    run("insmod", "/run/guest/hfi1tid.ko")
    # rxe answers a READ all at once, and the embedded device's socket must hold that.
    Path("/proc/sys/net/core/rmem_max").write_text(str(4 * MIB))
    run("ip", "link", "add", "switch", "address", "02:00:00:00:00:01", "type", "bridge",
        "mcast_snooping", 0)
    with ExitStack() as stack:
        places = {name: stack.enter_context(Namespace()) for name in ("module", "embedded")}
        for name, place in places.items():
            run("ip", "link", "add", name, "up", "master", "switch", "type", "veth",
                "peer", "name", NETDEV, "netns", place.pid)
            keep_order(Place(), name)
            keep_order(place, NETDEV)
            bring_up(place, NETDEV, ADDRESSES[name])
        bring_up(Place(), "switch", ADDRESSES["rxe"])
        add_device(Place(), "rxe0", "switch", "rxe")
        add_device(places["module"], "module0")
        yield Network({"rxe": (), "module": places["module"].enter,
                       "embedded": hosted(places["embedded"], "--netdev", NETDEV)},
                      places["embedded"])
    run("rmmod", "hfi1tid")


@pytest.fixture(scope="session")
def embedded(network):
    with Remote(*network.prefixes["embedded"]) as remote:
        yield remote


@pytest.fixture
def open_peer(embedded, stack):
    def make(name, ip_version):
        return stack.enter_context(closing(
            embedded.call(Endpoint, ip_version=ip_version) if name == "embedded"
            else Endpoint(f"{name}0", ip_version)))
    return make


def overlook(cq, field):
    poll = cq.poll
    cq.poll = lambda *limit: [completion._replace(**{field: None}) for completion in poll(*limit)]


def transfer_all(side):
    perform(*side.series([(op, size) for size in SIZES for op in MESSAGES]
                         + [(Op.CMP_SWAP, 8), (Op.FETCH_ADD, 8)]))


@pytest.mark.parametrize("ip_version", [4, 6])
@pytest.mark.parametrize("host", ["module", "embedded"])
def test_rxe_in_both_roles(open_peer, host, ip_version):
    # With no timeout nothing is sent twice, however slow the machine; nor may anything be lost.
    sides = connect(*(Side(open_peer(name, ip_version)) for name in (host, "rxe")), timeout=0)
    # rxe fills in these where verbs gives them no meaning.
    overlook(sides[1].send_cq, "imm")
    overlook(sides[1].recv_cq, "src_qp")
    # Packets that wait for a neighbour's address can be overtaken by later ones.
    for side in sides:
        perform(side.transfer(Op.SEND, 1))
    before = counters("rxe0")
    for side in sides:
        transfer_all(side)

    after = counters("rxe0")
    assert after["rcvd_pkts"] > before["rcvd_pkts"]
    assert {name: after[name] - before[name] for name in RXE_ERRORS} == dict.fromkeys(RXE_ERRORS, 0)


def test_hosts_agree_on_tid_rdma(network, stack, tmp_path):
    stats = tmp_path / "stats"
    remote = stack.enter_context(
        Remote(*hosted(network.embedded, "--netdev", NETDEV, "--stats", stats)))
    module = stack.enter_context(closing(Endpoint("module0")))
    before = counters("module0")
    sides = connect(Side(module), Side(remote.call(Endpoint)))
    # The ends agree during the first exchange.
    perform(sides[0].transfer(Op.READ))
    for side in sides:
        transfer_all(side)

    assert remote.finish() == 0
    for name in "tid_write_bytes", "tid_read_bytes":
        assert json.loads(stats.read_text())[name] >= LARGE
        assert counters("module0")[name] - before[name] >= LARGE


@pytest.mark.parametrize("client, server", permutations(ADDRESSES, 2))
def test_rping(network, client, server):
    rping(network.prefixes[client], network.prefixes[server], ADDRESSES[server][4])
