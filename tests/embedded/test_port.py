"""The GID table, changes to the interface, multicast, and what sysfs says of them."""

import os
from ipaddress import IPv6Address
from pathlib import Path

import pytest
import pyverbs.enums as e

from harness.connection import Side, connect, exercise, expect
from harness.embedded import hosted
from harness.endpoint import DEVICE, Endpoint
from harness.native import close_range, closefrom
from harness.network import ADDRESSES, NETDEV
from harness.processes import run, wait_until
from harness.remote import Remote
from harness.requests import Datagram
from harness.transfer import SMALL

SYSFS = Path("/sys/class/infiniband") / DEVICE
PORT = SYSFS / "ports/1"
OWN = IPv6Address(f"::ffff:{ADDRESSES[0][4]}"), IPv6Address(ADDRESSES[0][6])
LOOPBACKS = IPv6Address("::ffff:127.0.0.1"), IPv6Address("::1")
EMPTY = IPv6Address(0)
WITH_NETDEV = "--netdev", NETDEV


@pytest.fixture
def start(stack, joined_namespaces):
    return lambda *options, host=0: stack.enter_context(
        Remote(*hosted(joined_namespaces[host], *options)))


def gids(remote):
    return [IPv6Address(remote.call(Path.read_text, PORT / f"gids/{index}").strip())
            for index in range(7)]


def test_own_addresses_follow_the_loopbacks(start):
    assert gids(start())[:4] == [*LOOPBACKS, *OWN]


def test_netdev_comes_first(start):
    table = gids(start(*WITH_NETDEV))
    assert table[2].is_link_local and table[:2] + table[3:5] == [*OWN, *LOOPBACKS]


def test_addresses_keep_their_indexes(start, joined_namespaces):
    remote, place = start(*WITH_NETDEV), joined_namespaces[0]
    endpoint, table = remote.call(Endpoint), gids(remote)

    for verb, address, index, gid in [("add", "203.0.113.7/24", 5, "::ffff:203.0.113.7"),
                                      ("delete", f"{OWN[1]}/64", 1, EMPTY),
                                      ("add", "203.0.113.8/24", 1, "::ffff:203.0.113.8")]:
        place.run("ip", "address", verb, address, "dev", NETDEV)
        assert endpoint.take_event()[0] == e.IBV_EVENT_GID_CHANGE
        table[index] = IPv6Address(gid)
        assert gids(remote) == table


def test_port_follows_the_link_and_its_mtu(start, joined_namespaces):
    near, far = joined_namespaces
    ends = [start(*WITH_NETDEV, host=host).call(Endpoint) for host in range(2)]
    side, _ = connect(*map(Side, ends))

    for change, event, state in [("down", e.IBV_EVENT_PORT_ERR, e.IBV_PORT_DOWN),
                                 ("up", e.IBV_EVENT_PORT_ACTIVE, e.IBV_PORT_ACTIVE)]:
        far.run("ip", "link", "set", NETDEV, change)
        assert (ends[0].take_event()[0], ends[0].port("state")) == (event, state)
    exercise(side, SMALL)

    assert ends[0].port("active_mtu") == e.IBV_MTU_1024
    near.run("ip", "link", "set", NETDEV, "mtu", 9000)
    wait_until(lambda: ends[0].port("active_mtu") == e.IBV_MTU_4096, "the new MTU")


@pytest.mark.parametrize("ip_version, group", [(4, "::ffff:239.255.0.1"), (6, "ff05::7d1d")])
def test_multicast_reaches_every_process_once(start, ip_version, group):
    remotes = [start(*WITH_NETDEV), start(*WITH_NETDEV), start(), start(*WITH_NETDEV, host=1)]
    sides = [Side(remote.call(Endpoint, ip_version=ip_version), qp_type=e.IBV_QPT_UD)
             for remote in remotes]
    sender, group, members = sides[0], IPv6Address(group), []
    for side in sides:
        side.connect(side)
    ah = sender.endpoint.create_ah((sender.endpoint.gid_index, group))

    def send():
        datagram = Datagram(sender, ah=ah, qp_num=0xffffff)
        copies = [Datagram(sender) for sender.peer in members]
        for sender.peer, copy in zip(members, copies):
            sender.peer.post_receives(copy)
        sender.post(datagram)
        expect(sender.send_cq, [datagram.sent()])
        for sender.peer, copy in zip(members, copies):
            expect(sender.peer.recv_cq, [copy.received()])
            copy.local = datagram.local
            copy.apply()
            sender.peer.verify()

    # Each joins after the sender has already looked for members.
    for side in sides:
        side.endpoint.attach(side.qp, group)
        members.append(side)
        send()
    remotes[1].child.kill()
    remotes[1].wait()
    del members[1]
    send()


@pytest.mark.parametrize("options, netdev", [((), "lo"), (WITH_NETDEV, NETDEV)])
def test_sysfs_from_a_child_process(joined_namespaces, options, netdev):
    output = run(*hosted(joined_namespaces[0], *options), "sh", "-ec", f"""
        ls /sys/class/infiniband; ls {SYSFS}/device/net/; ls /dev/infiniband
        cat {PORT}/gid_attrs/types/0 {PORT}/gid_attrs/ndevs/0
        cmp {SYSFS}/device/net/{netdev}/ifindex /sys/class/net/{netdev}/ifindex
        for node in /dev/infiniband/uverbs0 /dev/infiniband/rdma_cm; do
            test -c $node; test -r $node; test -w $node
        done
        if cat {PORT}/gid_attrs/types/31 2>/dev/null; then exit 1; fi""")
    assert output.splitlines() == [DEVICE, netdev, "rdma_cm", "uverbs0", "RoCE v2", netdev]


def test_descriptor_put_in_the_place_of_a_channel_is_the_programs(start, tmp_path):
    remote, path = start(), tmp_path / "file"
    channel = remote.call(os.open, "/dev/infiniband/rdma_cm", os.O_RDWR)
    remote.call(os.dup2, remote.call(os.open, path, os.O_WRONLY | os.O_CREAT), channel)
    remote.call(os.write, channel, b"plain")
    assert path.read_bytes() == b"plain"


@pytest.mark.parametrize("close", [close_range, closefrom])
def test_closing_descriptors_in_bulk_closes_the_device(start, tmp_path, close):
    remote, path = start(), tmp_path / "file"
    channel = remote.call(os.open, "/dev/infiniband/rdma_cm", os.O_RDWR)
    threads = Path(f"/proc/{remote.call(os.getpid)}/task")
    assert len(os.listdir(threads)) == 2
    remote.call(close, 3)
    wait_until(lambda: len(os.listdir(threads)) == 1, "the device's thread to end")

    while remote.call(os.open, path, os.O_WRONLY | os.O_CREAT) < channel:
        pass
    remote.call(os.write, channel, b"plain")
    assert path.read_bytes() == b"plain"
    endpoint = remote.call(Endpoint)
    exercise(connect(Side(endpoint), Side(endpoint))[0], SMALL)
