"""UD, with address handles and multicast, and UC."""

import struct
from errno import EBUSY, EINVAL
from ipaddress import IPv6Address

import pytest
import pyverbs.enums as e

from harness import native
from harness.connection import QKEY, Side, connect, expect, finish, perform, start
from harness.refusal import refused
from harness.requests import Datagram
from harness.transfer import BURST, SMALL
from harness.work import SENDS, WRITES, Op, Status

UD, UC = e.IBV_QPT_UD, e.IBV_QPT_UC
GROUPS = {4: IPv6Address("::ffff:239.125.29.1"), 6: IPv6Address("ff05::7d1d")}
MULTICAST_QPN = 0xffffff


@pytest.fixture
def ud(sides):
    return connect(*sides(qp_type=UD))[0]


@pytest.fixture
def uc(sides):
    return connect(*sides(qp_type=UC))[0]


def mtu_bytes(side):
    return 128 << side.endpoint.mtu


def send(*transfers):
    """They complete whether or not they arrive."""
    side = transfers[0].side
    side.post(*transfers)
    expect(side.send_cq, [transfer.sent() for transfer in transfers])


def parse_grh(grh):
    """Returns the source, the destination, the traffic class and the hop limit."""
    if grh[0] >> 4 == 6:
        return (IPv6Address(grh[8:24]), IPv6Address(grh[24:]),
                int.from_bytes(grh[:2], "big") >> 4 & 0xff, grh[7])
    assert grh[:21] == bytes(20) + b"\x45"
    assert sum(struct.unpack("!10H", grh[20:])) % 0xffff == 0
    mapped = bytes(10) + b"\xff\xff"
    return IPv6Address(mapped + grh[32:36]), IPv6Address(mapped + grh[36:]), grh[21], grh[28]


@pytest.mark.core
def test_datagrams(sides, extended):
    side, _ = connect(*sides(qp_type=UD, extended=extended))
    perform(*(Datagram(side, size, op) for op in SENDS for size in (0, 1, SMALL, mtu_bytes(side))),
            Datagram(side, flags=e.IBV_SEND_INLINE))


@pytest.mark.core
def test_grh_shows_the_route(ud):
    here, there = ud.endpoint, ud.peer.endpoint
    datagram = Datagram(ud, ah=here.create_ah((here.gid_index, there.gid), hop_limit=33,
                                              traffic_class=0x68))
    perform(datagram)
    source, destination, traffic_class, hop_limit = parse_grh(datagram.grh.expected)
    # The lowest two bits are ECN's.
    assert (source, destination, traffic_class & ~3, hop_limit) == (here.gid, there.gid, 0x68, 33)


def more_receivers(ud):
    """Its peer, another QP beside that, and one beside itself."""
    others = [Side(end.endpoint, qp_type=UD) for end in (ud.peer, ud)]
    for other in others:
        other.connect(ud)
    return [ud.peer, *others]


def expect_arrival(*datagrams):
    receiver = datagrams[0].receiver
    expect(receiver.recv_cq, [datagram.received() for datagram in datagrams])
    for datagram in datagrams:
        datagram.apply()
    receiver.verify()


def test_one_qp_sends_to_several(ud):
    receivers = more_receivers(ud)
    datagrams = [Datagram(ud, receiver=receiver) for receiver in receivers * 2]
    for datagram in datagrams:
        datagram.receiver.post_receives(datagram)
    send(*datagrams)
    for index in range(len(receivers)):
        expect_arrival(*datagrams[index::len(receivers)])


def test_datagram_outlives_its_address_handle(ud):
    datagram = Datagram(ud)
    ud.qp.modify(qp_state=e.IBV_QPS_SQD)
    start(datagram)
    datagram.destination[0].close()
    ud.qp.modify(qp_state=e.IBV_QPS_RTS)
    finish(datagram)


@pytest.mark.parametrize("fault", [{"qkey": QKEY ^ 1}, {"size": SMALL + 1}], ids=["qkey", "length"])
def test_unfit_datagram_is_dropped_and_takes_no_receive(ud, fault):
    good = Datagram(ud)
    ud.peer.post_receives(good)
    send(Datagram(ud, **fault))
    ud.post(good)
    finish(good)


def test_qkey_with_the_top_bit_means_the_qps_own(ud):
    perform(Datagram(ud, qkey=1 << 31))


def test_send_error_stops_only_the_send_queue(ud):
    long, follower = Datagram(ud, mtu_bytes(ud) + 1), Datagram(ud)
    ud.post(long, follower)
    expect(ud.send_cq, [long.sent(Status.LOC_LEN_ERR), follower.sent(Status.WR_FLUSH_ERR)])
    assert ud.qp.state() == e.IBV_QPS_SQE

    late = Datagram(ud)
    ud.post(late)
    expect(ud.send_cq, [late.sent(Status.WR_FLUSH_ERR)])
    perform(Datagram(ud.peer))
    ud.qp.modify(qp_state=e.IBV_QPS_RTS)
    perform(Datagram(ud))


@pytest.mark.parametrize("kind", [UD, UC], ids=["UD", "UC"])
def test_work_posted_in_error_is_flushed(sides, kind):
    side, peer = connect(*sides(qp_type=kind))
    outgoing, incoming = (Datagram(end) if kind == UD else end.transfer(Op.SEND)
                          for end in (side, peer))
    side.qp.modify(qp_state=e.IBV_QPS_ERR)
    side.post(outgoing)
    side.post_receives(incoming)
    expect(side.send_cq, [outgoing.sent(Status.WR_FLUSH_ERR)])
    expect(side.recv_cq, [incoming.received(Status.WR_FLUSH_ERR)])


def test_each_type_refuses_the_operations_it_lacks(ud, uc, extended):
    for side, op in (ud, Op.WRITE), (ud, Op.READ), (uc, Op.READ), (uc, Op.FETCH_ADD):
        side = Side(side.endpoint, qp_type=side.qp_type, extended=extended)
        side.connect(side)
        with refused(EINVAL):
            side.post(side.transfer(op))


@pytest.mark.core
def test_multicast_reaches_each_member_once(ud, link):
    here, group, members = ud.endpoint, GROUPS[link.ip_version], more_receivers(ud)
    memberships = [member.endpoint.attach(member.qp, group) for member in members]
    members[0].qp.attach(group)
    ah = here.create_ah((here.gid_index, group))

    for leaver in None, members[1]:
        datagram = Datagram(ud, ah=ah, qp_num=MULTICAST_QPN)
        copies = [Datagram(ud, receiver=member) for member in members]
        for copy in copies:
            copy.receiver.post_receives(copy)
        if leaver:
            memberships[1].close()
        send(datagram)
        for copy in copies:
            if copy.receiver is leaver:
                # Its receive is still there for a datagram of its own.
                send(copy)
                expect_arrival(copy)
            else:
                copy.local = datagram.local
                expect_arrival(copy)
                assert parse_grh(copy.grh.expected)[:2] == (here.gid, group)


def test_bad_multicast_requests(endpoint):
    qp, group = Side(endpoint, qp_type=UD).qp, GROUPS[4]
    with refused(EINVAL):
        qp.attach(endpoint.gid)
    with refused(EINVAL):
        qp.detach(group)
    with refused(EINVAL):
        Side(endpoint).qp.attach(group)
    endpoint.attach(qp, group)
    assert native.destroy_alone("ibv_destroy_qp", qp.raw) == EBUSY


@pytest.mark.core
def test_uc_messages(sides, extended):
    side, _ = connect(*sides(qp_type=UC, extended=extended))
    for size in 0, SMALL, BURST + 1:
        for op in SENDS + WRITES:
            # A WRITE completes before it arrives; the SEND behind it tells when it has.
            perform(side.transfer(op, size), side.transfer(Op.SEND))


def test_uc_drops_a_bad_write_and_goes_on(uc):
    send(uc.transfer(Op.WRITE, BURST, remote=[uc.peer.buffer(BURST, access=0)]))
    perform(uc.transfer(Op.SEND))
    assert uc.peer.qp.state() == e.IBV_QPS_RTS


def test_uc_goes_on_after_a_send_error(uc):
    bad = uc.transfer(Op.WRITE, local=[uc.buffer(SMALL)._replace(lkey=0)])
    uc.post(bad)
    expect(uc.send_cq, [bad.sent(Status.LOC_PROT_ERR)])
    assert uc.qp.state() == e.IBV_QPS_SQE
    uc.qp.modify(qp_state=e.IBV_QPS_RTS)
    perform(uc.transfer(Op.SEND))
