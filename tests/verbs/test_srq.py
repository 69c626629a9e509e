"""Shared receive queues."""

from errno import EBUSY, EINVAL, ENOMEM, EOPNOTSUPP

import pytest
import pyverbs.enums as e

from harness import native
from harness.connection import Side, connect, expect, finish, perform
from harness.refusal import refused
from harness.requests import Datagram
from harness.transfer import LARGE, SMALL
from harness.work import Op

DEPTH = 6


@pytest.fixture
def srq(endpoints):
    return endpoints[1].create_srq(DEPTH, max_sge=2)


@pytest.fixture
def sender(endpoints, srq):
    """Makes a side whose peer receives from the SRQ."""
    near, far = endpoints
    return lambda **options: connect(Side(near, **options), Side(far, srq=srq, **options))[0]


@pytest.mark.core
def test_qps_of_each_type_take_receives_in_turn(sender, extended):
    rc, uc, ud = (sender(qp_type=kind, extended=extended)
                  for kind in (e.IBV_QPT_RC, e.IBV_QPT_UC, e.IBV_QPT_UD))
    # Twice, to pass the end of the ring.
    for _ in range(2):
        transfers = [rc.transfer(Op.SEND, LARGE), Datagram(ud), uc.transfer(Op.SEND_IMM),
                     rc.transfer(Op.WRITE_IMM, LARGE), uc.transfer(Op.WRITE_IMM)]
        rc.peer.post_receives(*transfers)
        for transfer in transfers:
            transfer.side.post(transfer)
            finish(transfer)


def test_send_waits_for_an_empty_srq(sender):
    side = sender()
    transfer = side.transfer(Op.SEND)
    side.post(transfer)
    assert side.send_cq.poll() == []
    side.peer.post_receives(transfer)
    finish(transfer)


def test_full_srq_refuses_until_a_message_comes(sender, srq):
    side = sender()
    first, *rest, surplus = side.series([(Op.SEND, SMALL)] * (srq.query("max_wr") + 1))
    side.peer.post_receives(first, *rest)
    with refused(ENOMEM):
        side.peer.post_receives(surplus)
    side.post(first)
    finish(first)
    side.peer.post_receives(surplus)
    side.post(*rest, surplus)
    finish(*rest, surplus)


def test_limit_gives_one_event_each_arming(sender, srq):
    side = sender()
    far = side.peer.endpoint
    for _ in range(2):
        transfers = side.series([(Op.SEND, SMALL)] * 4)
        side.peer.post_receives(*transfers)
        srq.modify(e.IBV_SRQ_LIMIT, srq_limit=3)
        for left, transfer in zip((3, 2, 1, 0), transfers):
            side.post(transfer)
            finish(transfer)
            if left == 2:
                assert far.take_event() == (e.IBV_EVENT_SRQ_LIMIT_REACHED, srq.pointer())
            assert not far.has_event()
            assert srq.query("srq_limit") == (3 if left == 3 else 0)


def test_failed_qp_reports_its_last_wqe_and_leaves_the_rest(sender):
    doomed, survivor = sender(), sender()
    transfer = survivor.transfer(Op.SEND)
    survivor.peer.post_receives(transfer)
    doomed.peer.qp.modify(qp_state=e.IBV_QPS_ERR)
    assert doomed.peer.endpoint.take_event() == (e.IBV_EVENT_QP_LAST_WQE_REACHED,
                                                 doomed.peer.qp.pointer())
    expect(doomed.peer.recv_cq, [])
    survivor.post(transfer)
    finish(transfer)


def test_buffers_are_in_the_srqs_domain(endpoints):
    near, far = endpoints
    pd = far.create_pd()
    side, peer = connect(Side(near), Side(far, srq=far.create_srq(1, pd=pd)))
    perform(side.transfer(Op.SEND, remote=[peer.buffer(SMALL, pd=pd)]))


def test_bad_requests(endpoint):
    most, sges = endpoint.limit("max_srq_wr"), endpoint.limit("max_srq_sge")
    for size in (0, 1), (most + 1, 1), (1, sges + 1):
        with refused(EINVAL):
            endpoint.create_srq(*size)

    srq = endpoint.create_srq(most, sges)
    side = Side(endpoint, srq=srq)
    side.connect(side)
    with refused(EINVAL):
        srq.modify(e.IBV_SRQ_LIMIT, srq_limit=most + 1)
    with refused(EOPNOTSUPP):
        srq.modify(e.IBV_SRQ_MAX_WR, max_wr=1)
    with refused(EINVAL):
        side.qp.post_recv([side.transfer(Op.SEND).receive()])
    with refused(EINVAL):
        side.post_receives(side.transfer(Op.SEND, remote=side.buffer(99).cut([1] * (sges + 1))))
    assert native.destroy_alone("ibv_destroy_srq", srq.raw) == EBUSY
    perform(side.transfer(Op.SEND))
