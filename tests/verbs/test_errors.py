"""Each error status, and that a failed request changes no memory."""

import pytest
import pyverbs.enums as e

from harness.connection import connect, exercise, expect, fail, perform, start, verify
from harness.transfer import LARGE, SMALL
from harness.work import ATOMICS, RIGHTS, Op, Receive, Status

REMOTE_RIGHT = {
    Op.WRITE: e.IBV_ACCESS_REMOTE_WRITE, Op.WRITE_IMM: e.IBV_ACCESS_REMOTE_WRITE,
    Op.READ: e.IBV_ACCESS_REMOTE_READ, **dict.fromkeys(ATOMICS, e.IBV_ACCESS_REMOTE_ATOMIC),
}


def wrong_key(side, size, access):
    span = side.buffer(size)
    return span._replace(lkey=span.lkey ^ 1, rkey=span.rkey ^ 1)


def stale_key(side, size, access):
    span = side.buffer(size)
    span.buffer.region.deregister()
    return span


def other_pd(side, size, access):
    return side.buffer(size, pd=side.endpoint.create_pd())


def no_right(side, size, access):
    return side.buffer(size, access=access)


def past_end(side, size, access):
    return side.buffer(size - 1).part(0, size)


def before_start(side, size, access):
    return side.buffer(size, skew=1).part(-1, size)


def wrapping(side, size, access):
    return side.buffer(size)._replace(addr=2**64 - 8)


FAULTS = wrong_key, stale_key, other_pd, no_right, past_end, before_start, wrapping


def requests(*ops):
    return [(op, size) for op in ops for size in ([8] if op in ATOMICS else [SMALL, LARGE])]


def with_faults(cases, faults=FAULTS):
    """Under emulation every request and every fault occurs, but not every pairing."""
    return pytest.mark.parametrize("op, size, fault", [
        pytest.param(*case, fault, marks=[pytest.mark.exhaustive] * bool(
            (row - column) % min(len(cases), len(faults))))
        for row, case in enumerate(cases) for column, fault in enumerate(faults)])


def check_responder_event(side, event):
    assert side.endpoint.take_event() == (event, side.qp.pointer())
    assert side.qp.state() == e.IBV_QPS_ERR


def check_local_failure(transfer, status):
    """The responder must not notice."""
    peer = transfer.side.peer
    peer.post_receives(transfer)
    fail(transfer, status)
    verify(peer)
    assert (peer.qp.state(), peer.recv_cq.poll()) == (e.IBV_QPS_RTS, [])


@with_faults(requests(Op.SEND, Op.WRITE), [fault for fault in FAULTS if fault is not no_right])
def test_bad_source(side, op, size, fault):
    check_local_failure(side.transfer(op, size, local=[fault(side, size, 0)]), Status.LOC_PROT_ERR)


@with_faults(requests(Op.READ, *ATOMICS))
def test_bad_destination(side, op, size, fault):
    span = fault(side, size, e.IBV_ACCESS_REMOTE_READ)
    check_local_failure(side.transfer(op, size, local=[span]), Status.LOC_PROT_ERR)


@pytest.mark.parametrize("op", [Op.SEND, Op.WRITE, Op.READ])
def test_bad_last_sge_stops_the_whole_request(side, op):
    spans = [side.buffer(LARGE), wrong_key(side, 1, 0)]
    check_local_failure(side.transfer(op, LARGE + 1, local=spans), Status.LOC_PROT_ERR)


@pytest.mark.parametrize("length", [4, 16])
def test_atomic_of_the_wrong_length(side, length):
    check_local_failure(side.transfer(Op.FETCH_ADD, local=[side.buffer(length)]),
                        Status.LOC_LEN_ERR)


def test_message_above_the_ports_limit(side):
    half = side.buffer(SMALL).part(0, side.endpoint.port("max_msg_sz") // 2 + 1)
    check_local_failure(side.transfer(Op.WRITE, local=[half, half]), Status.LOC_LEN_ERR)


@pytest.mark.parametrize("op, size", requests(Op.READ, Op.FETCH_ADD))
def test_requester_without_read_resources(sides, op, size):
    side, _ = connect(*sides(), max_rd_atomic=0)
    perform(side.transfer(Op.WRITE, size))
    check_local_failure(side.transfer(op, size), Status.LOC_QP_OP_ERR)


@with_faults(requests(Op.WRITE, Op.READ, *ATOMICS))
def test_bad_target(side, op, size, fault):
    span = fault(side.peer, size, RIGHTS & ~REMOTE_RIGHT[op])
    fail(side.transfer(op, size, remote=[span]), Status.REM_ACCESS_ERR)
    check_responder_event(side.peer, e.IBV_EVENT_QP_ACCESS_ERR)
    verify(side)


@with_faults(requests(Op.WRITE_IMM), [wrong_key, past_end])
def test_bad_target_of_a_write_with_immediate(side, link, op, size, fault):
    transfer, peer = side.transfer(op, size, remote=[fault(side.peer, size, 0)]), side.peer
    peer.post_receives(transfer)
    fail(transfer, Status.REM_ACCESS_ERR)
    if size == SMALL or link.network:
        expect(peer.recv_cq, [transfer.received(Status.LOC_ACCESS_ERR)])
    else:
        # Without TID RDMA, only the last packet would have told of the immediate.
        check_responder_event(peer, e.IBV_EVENT_QP_ACCESS_ERR)
        expect(peer.recv_cq, [transfer.received(Status.WR_FLUSH_ERR)])
    verify(side)


def check_invalid_request(transfer):
    fail(transfer, Status.REM_INV_REQ_ERR)
    check_responder_event(transfer.side.peer, e.IBV_EVENT_QP_REQ_ERR)
    verify(transfer.side)


@pytest.mark.parametrize("op, size", requests(Op.WRITE, Op.READ, Op.CMP_SWAP))
def test_operation_that_the_responders_qp_forbids(sides, op, size):
    side, _ = connect(*sides(), qp_access_flags=RIGHTS & ~REMOTE_RIGHT[op])
    check_invalid_request(side.transfer(op, size))


@pytest.mark.parametrize("op", [Op.WRITE, Op.READ])
def test_right_withdrawn_from_a_working_qp(side, op):
    perform(side.transfer(op, LARGE))
    side.peer.qp.modify(qp_access_flags=RIGHTS & ~REMOTE_RIGHT[op])
    check_invalid_request(side.transfer(op, LARGE))


@pytest.mark.parametrize("op, size", requests(Op.READ, Op.FETCH_ADD))
def test_responder_without_read_resources(sides, op, size):
    side, _ = connect(*sides(), max_dest_rd_atomic=0)
    check_invalid_request(side.transfer(op, size))


def test_misaligned_atomic(side):
    check_invalid_request(side.transfer(Op.FETCH_ADD, remote=[side.peer.buffer(16).part(4, 8)]))


def check_receive_failure(transfer, at_requester, at_responder):
    side = transfer.side
    later = side.transfer(Op.SEND)
    side.peer.post_receives(transfer, later)
    fail(transfer, at_requester)
    expect(side.peer.recv_cq,
           [transfer.received(at_responder), later.received(Status.WR_FLUSH_ERR)])
    assert side.peer.qp.state() == e.IBV_QPS_ERR


@with_faults(requests(Op.SEND))
def test_bad_receive_buffer(side, op, size, fault):
    span = fault(side.peer, size, e.IBV_ACCESS_REMOTE_READ)
    check_receive_failure(side.transfer(op, size, remote=[span]), Status.REM_OP_ERR,
                          Status.LOC_PROT_ERR)
    # Packets before the last were placed when nothing was yet known to be wrong.
    if (fault, size) == (past_end, LARGE):
        span.part(0, size - 1).accept()
    verify(side)


@pytest.mark.parametrize("size", [SMALL, LARGE])
def test_send_that_ends_before_its_receive_leaves_the_region(side, size):
    transfer = side.transfer(Op.SEND, size, remote=[side.peer.buffer(size)])
    span = transfer.remote[0]
    transfer.receive = lambda: Receive(transfer.recv_id, [span.part(0, size + 4096).sge])
    perform(transfer)


@pytest.mark.core
@pytest.mark.parametrize("size", [SMALL, LARGE])
def test_send_longer_than_its_receive(sides, extended, size):
    side, peer = connect(*sides(extended=extended))
    span = peer.buffer(size).part(0, size - 1)
    check_receive_failure(side.transfer(Op.SEND, size, remote=[span]), Status.REM_INV_REQ_ERR,
                          Status.LOC_LEN_ERR)
    # Packets before the last were placed when nothing was yet known to be wrong.
    if size == LARGE:
        span.accept()
    verify(side)


@pytest.mark.parametrize("size", [SMALL, LARGE])
@pytest.mark.parametrize("end, status", [("local", Status.LOC_PROT_ERR),
                                         ("remote", Status.REM_ACCESS_ERR)],
                         ids=["local", "remote"])
def test_requests_before_a_bad_one_succeed(side, size, end, status):
    good = side.series([(Op.WRITE, size), (Op.READ, size), (Op.WRITE, size)])
    bad = side.transfer(Op.WRITE, size,
                        **{end: [wrong_key(side if end == "local" else side.peer, size, 0)]})
    start(*good, bad)
    expect(side.send_cq, [transfer.sent() for transfer in good] + [bad.sent(status)])
    for transfer in good:
        transfer.apply()
    verify(side)


@pytest.mark.parametrize("op", [Op.WRITE, Op.READ])
def test_key_that_has_worked_is_refused_once_deregistered(side, op):
    first = side.transfer(op, LARGE)
    perform(first)
    first.remote[0].buffer.region.deregister()
    fail(side.transfer(op, LARGE, remote=first.remote), Status.REM_ACCESS_ERR)
    verify(side)


@pytest.mark.parametrize("op, size", requests(Op.SEND, Op.WRITE_IMM))
@pytest.mark.parametrize("rnr_retry", [pytest.param(0, marks=pytest.mark.exhaustive), 3])
def test_receive_that_never_comes(sides, op, size, rnr_retry):
    side, peer = connect(*sides(), rnr_retry=rnr_retry)
    transfer = side.transfer(op, size)
    fail(transfer, Status.RNR_RETRY_EXC_ERR)
    assert peer.qp.state() == e.IBV_QPS_RTS
    # Without TID RDMA, only the last packet of a WRITE needs the receive.
    if (op, size) == (Op.WRITE_IMM, LARGE):
        transfer.remote[0].accept()
    verify(side)


@pytest.mark.parametrize("op, size", [(Op.SEND, SMALL), (Op.FETCH_ADD, 8), (Op.WRITE, LARGE),
                                      (Op.READ, LARGE)])
@pytest.mark.parametrize("silence", [
    pytest.param(lambda qp: qp.close(), id="destroyed"),
    pytest.param(lambda qp: qp.modify(qp_state=e.IBV_QPS_ERR), id="failed",
                 marks=pytest.mark.exhaustive)])
def test_peer_that_never_answers(sides, op, size, silence):
    side, peer = connect(*sides(), timeout=12, retry_cnt=1)
    silence(peer.qp)
    fail(side.transfer(op, size), Status.RETRY_EXC_ERR)
    verify(side)


@pytest.mark.exhaustive
def test_peer_that_falls_silent_after_tid_transfers(sides):
    # Long enough for the good transfers on a busy machine.
    side, peer = connect(*sides(), timeout=17, retry_cnt=1)
    exercise(side, LARGE)
    peer.qp.close()
    fail(side.transfer(Op.WRITE, LARGE), Status.RETRY_EXC_ERR)
    verify(side)
