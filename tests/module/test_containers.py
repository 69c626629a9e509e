"""Devices in two network namespaces of their own, whose interfaces change under traffic."""

from errno import EADDRNOTAVAIL
from ipaddress import IPv6Address

import pytest
import pyverbs.enums as e

from harness.connection import Side, connect, exercise, expect, fail, perform
from harness.memory import noise
from harness.module import SYSFS, add_device, counters, wait_for_removal
from harness.network import ADDRESSES, NETDEV, Namespace, join
from harness.processes import Process, wait_until
from harness.refusal import refused
from harness.requests import Datagram
from harness.rping import rping
from harness.transfer import LARGE
from harness.work import Op, Status

DEVICES = "near0", "far0"
REQUESTS = [(Op.WRITE, LARGE), (Op.READ, LARGE), (Op.SEND, LARGE)]
# For a connection that is meant to fail.
IMPATIENT = {"timeout": 12, "retry_cnt": 1}


@pytest.fixture
def containers(stack):
    stack.callback(wait_for_removal, *DEVICES)
    places = [stack.enter_context(Namespace()) for _ in DEVICES]
    join(*places)
    for place, device in zip(places, DEVICES):
        add_device(place, device)
    return places


@pytest.fixture
def endpoints(containers, open_device):
    return [open_device(device) for device in DEVICES]


def connection(endpoints, **changes):
    return connect(*map(Side, endpoints), **changes)[0]


def under_traffic(side, place, script):
    """Checked transfers run before, during and after the script."""
    transfers = side.series(REQUESTS)

    def transfer_fresh_data():
        for transfer in transfers:
            transfer.local[0].store(noise(LARGE))
        perform(*transfers)

    transfer_fresh_data()
    with Process(*place.enter, "sh", "-ec", script) as change:
        while change.child.poll() is None:
            transfer_fresh_data()
        change.succeed()
    transfer_fresh_data()


def events_until(endpoint, last):
    events = []
    while last not in events:
        events.append(endpoint.take_event()[0])
    return events


def first_gid(device):
    return IPv6Address((SYSFS / device / "ports/1/gids/0").read_text().strip())


def test_rdma_cm(containers):
    for ip_version in 4, 6:
        before = counters(DEVICES[0])["tx_bytes"]
        rping(containers[0].enter, containers[1].enter, ADDRESSES[1][ip_version])
        assert counters(DEVICES[0])["tx_bytes"] > before


def test_gid_0_needs_its_link_local_address(containers, endpoints):
    for endpoint, device in zip(endpoints, DEVICES):
        endpoint.gid_index, endpoint.gid = 0, first_gid(device)
    exercise(connection(endpoints), LARGE)

    containers[0].run("ip", "address", "delete", f"{first_gid(DEVICES[0])}/64", "dev", NETDEV)
    containers[0].run("ip", "route", "replace", "fe80::/64", "dev", NETDEV)
    with refused(EADDRNOTAVAIL):
        connection(endpoints)


def test_connection_outlives_a_link_flap(containers, endpoints):
    under_traffic(connection(endpoints, timeout=19), containers[0],
                  f"ip link set {NETDEV} down; sleep 0.2; ip link set {NETDEV} up")
    assert e.IBV_EVENT_PORT_ERR in events_until(endpoints[0], e.IBV_EVENT_PORT_ACTIVE)
    assert endpoints[0].port("state") == e.IBV_PORT_ACTIVE


def test_mtu_change(containers, endpoints):
    side = connection(endpoints)
    for place in containers:
        under_traffic(side, place, f"ip link set {NETDEV} mtu 9000")
    assert endpoints[0].port("active_mtu") == e.IBV_MTU_4096
    exercise(connection(endpoints, path_mtu=e.IBV_MTU_4096), LARGE)

    too_wide = connection(endpoints, path_mtu=e.IBV_MTU_4096, **IMPATIENT)
    under_traffic(side, containers[0], f"ip link set {NETDEV} mtu 1500")
    assert endpoints[0].port("active_mtu") == e.IBV_MTU_1024
    fail(too_wide.transfer(Op.WRITE, 4096), Status.RETRY_EXC_ERR)


@pytest.mark.one_kernel
def test_groups_outlive_an_mtu_too_small_for_ipv6(containers, endpoints):
    def groups():
        return containers[0].run("ip", "maddress", "show", NETDEV).split()

    qp = Side(endpoints[0], qp_type=e.IBV_QPT_UD).qp
    names = {"ff0e::7d1d": "ff0e::7d1d", "239.125.29.4": "::ffff:239.125.29.4"}
    members = [endpoints[0].attach(qp, IPv6Address(gid)) for gid in names.values()]
    containers[0].run("sh", "-ec", f"ip link set {NETDEV} mtu 1200; ip link set {NETDEV} mtu 1500")
    assert names.keys() <= set(groups())
    for member in members:
        member.close()
    assert names.keys().isdisjoint(groups())


@pytest.mark.one_kernel
def test_silent_neighbour_holds_up_no_other_qp(containers, endpoints):
    address, side = "198.51.100.77", connection(endpoints)
    sender = Side(endpoints[0], qp_type=e.IBV_QPT_UD, depth=2048, max_inline_data=0)
    sender.connect(sender)
    # It is known just long enough for an address handle, and then sought for ten minutes.
    containers[0].run("sh", "-ec", f"""
        ip link set {NETDEV} mtu 9000
        ip ntable change name arp_cache dev {NETDEV} queue 100000 retrans 200000
        ip neighbour add {address} dev {NETDEV} lladdr 02:00:00:00:00:77""")
    silent = endpoints[0].create_ah((endpoints[0].gid_index, IPv6Address(f"::ffff:{address}")))
    containers[0].run("ip", "neighbour", "delete", address, "dev", NETDEV)

    # More than the device's socket can hold.
    datagram = Datagram(sender, 4096, ah=silent, signalled=False)
    sender.qp.post_send([datagram.request()] * 1100)
    last = Datagram(sender, ah=silent)
    sender.post(last)
    expect(sender.send_cq, [last.sent()])
    assert counters(DEVICES[0])["tx_errors"]
    perform(side.transfer(Op.SEND))


def test_address_change(containers, open_device):
    old, new = ADDRESSES[0][4], "198.51.100.9"
    endpoints = [open_device(device) for device in DEVICES]
    orphan = connection(endpoints, **IMPATIENT)
    rping(containers[0].enter, containers[1].enter, ADDRESSES[1][4])

    under_traffic(connection([open_device(device, 6) for device in DEVICES]), containers[0],
                  f"ip address delete {old}/24 dev {NETDEV}; ip address add {new}/24 dev {NETDEV}")
    events_until(endpoints[0], e.IBV_EVENT_GID_CHANGE)
    fail(orphan.transfer(Op.WRITE), Status.RETRY_EXC_ERR)

    gids = SYSFS / DEVICES[0] / "ports/1/gids"
    wait_until(lambda: IPv6Address(f"::ffff:{new}").exploded + "\n"
               in [entry.read_text() for entry in gids.iterdir()], "the new GID")
    rping(containers[0].enter, containers[1].enter, ADDRESSES[1][4])


@pytest.mark.parametrize("way", ["namespace ends", "interface moves"])
def test_device_goes_with_its_interface(containers, endpoints, way):
    side = connection(endpoints)
    exercise(side, LARGE)
    # For want of receives, both SENDs are sent again and again.
    for end in side, side.peer:
        end.post(*end.series(REQUESTS))

    if way == "namespace ends":
        containers[0].__exit__()
    else:
        containers[0].run("ip", "link", "set", NETDEV, "netns", containers[1].pid, "name", "moved")
    wait_for_removal(DEVICES[0])
    events_until(endpoints[0], e.IBV_EVENT_DEVICE_FATAL)
