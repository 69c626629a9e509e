"""Completion channels and asynchronous events. Those of remote errors are in test_errors.py."""

import pytest
import pyverbs.enums as e

from harness.connection import Side, connect, exercise, expect, finish, perform
from harness.transfer import LARGE, SMALL
from harness.work import Op, Status


@pytest.fixture
def channel(endpoints):
    return endpoints[1].create_channel()


@pytest.fixture
def watched(endpoints, channel):
    """The far side of a connection, both of whose CQs report to the channel."""
    near, far = endpoints
    send_cq, recv_cq = (far.create_cq(16, channel=channel) for _ in range(2))
    return connect(Side(near), Side(far, send_cq=send_cq, recv_cq=recv_cq))[1]


@pytest.mark.core
def test_each_arming_gives_one_event(watched, channel):
    for _ in range(3):
        watched.recv_cq.arm()
        assert not channel.has_event()
        perform(watched.peer.transfer(Op.SEND))
        channel.take_event(watched.recv_cq)
    for _ in range(2):
        perform(watched.peer.transfer(Op.SEND))
    assert not channel.has_event()


@pytest.mark.parametrize("op, size", [(Op.SEND, SMALL), (Op.WRITE, LARGE), (Op.READ, LARGE)])
def test_event_comes_without_polling(watched, channel, op, size):
    transfer = watched.transfer(op, size)
    watched.peer.post_receives(transfer)
    watched.recv_cq.arm()
    watched.send_cq.arm()
    watched.post(transfer)
    channel.take_event(watched.send_cq)
    assert watched.send_cq.poll() == [transfer.sent()]


@pytest.mark.parametrize("op, size", [(Op.SEND, SMALL), (Op.SEND_IMM, LARGE),
                                      (Op.WRITE_IMM, SMALL), (Op.WRITE_IMM, LARGE)])
def test_solicited_only_ignores_other_messages(watched, channel, op, size):
    watched.recv_cq.arm(solicited_only=True)
    for _ in range(2):
        perform(watched.peer.transfer(op, size))
    assert not channel.has_event()
    perform(watched.peer.transfer(op, size, flags=e.IBV_SEND_SOLICITED))
    channel.take_event(watched.recv_cq)


def test_solicited_only_reports_errors(watched, channel):
    transfer = watched.peer.transfer(Op.SEND)
    watched.post_receives(transfer)
    watched.recv_cq.arm(solicited_only=True)
    watched.qp.modify(qp_state=e.IBV_QPS_ERR)
    channel.take_event(watched.recv_cq)
    expect(watched.recv_cq, [transfer.received(Status.WR_FLUSH_ERR)])


def test_destroyed_cq_takes_its_unread_events_along(watched, channel):
    watched.recv_cq.arm()
    perform(watched.peer.transfer(Op.SEND))
    watched.qp.close()
    watched.recv_cq.close()
    assert not channel.has_event()


def test_first_request_in_rtr_establishes_communication(sides):
    side, peer = sides()
    side.connect(peer)
    peer.connect(side, state=e.IBV_QPS_RTR)
    perform(side.transfer(Op.SEND), side.transfer(Op.WRITE, LARGE), side.transfer(Op.READ, LARGE))
    assert peer.endpoint.take_event() == (e.IBV_EVENT_COMM_EST, peer.qp.pointer())
    assert not peer.endpoint.has_event()


def test_cq_overrun_fails_the_cq_and_its_qp(endpoints):
    near, far = endpoints
    cq = near.create_cq(4)
    side, _ = connect(Side(near, send_cq=cq), Side(far))
    transfers = side.series([(Op.WRITE, SMALL)] * (cq.depth + 1))
    side.post(*transfers)
    assert {near.take_event(), near.take_event()} == {(e.IBV_EVENT_CQ_ERR, cq.pointer()),
                                                      (e.IBV_EVENT_QP_FATAL, side.qp.pointer())}
    assert side.qp.state() == e.IBV_QPS_ERR
    expect(cq, [transfer.sent() for transfer in transfers[:-1]])


def test_sqd_finishes_what_has_begun_and_holds_the_rest(side):
    # The SEND cannot end until it has a receive; the WRITE shows that it has begun.
    first, begun, held = side.transfer(Op.WRITE), side.transfer(Op.SEND), side.transfer(Op.WRITE)
    side.post(first, begun)
    finish(first)
    side.qp.modify(qp_state=e.IBV_QPS_SQD, en_sqd_async_notify=1)
    side.post(held)
    assert side.qp.query("qp_state", "sq_draining") == {"qp_state": e.IBV_QPS_SQD, "sq_draining": 1}
    assert not side.endpoint.has_event()

    side.peer.post_receives(begun)
    assert side.endpoint.take_event() == (e.IBV_EVENT_SQ_DRAINED, side.qp.pointer())
    finish(begun)
    assert side.qp.query("sq_draining") == {"sq_draining": 0}
    side.qp.modify(qp_state=e.IBV_QPS_SQD, retry_cnt=5)
    exercise(side.peer, LARGE)
    assert side.send_cq.poll() == []

    side.qp.modify(qp_state=e.IBV_QPS_RTS)
    finish(held)


@pytest.mark.parametrize("notify", [0, 1])
def test_idle_qp_drains_at_once(side, notify):
    side.qp.modify(qp_state=e.IBV_QPS_SQD, en_sqd_async_notify=notify)
    if notify:
        assert side.endpoint.take_event() == (e.IBV_EVENT_SQ_DRAINED, side.qp.pointer())
    perform(side.peer.transfer(Op.SEND))
    assert not side.endpoint.has_event()
