"""Signalling, full queues, refused posts, flushing, reset and destruction."""

from errno import EINVAL, ENOMEM

import pytest
import pyverbs.enums as e

from harness.connection import (Side, connect, exercise, expect, fail, finish, perform, start,
                                verify)
from harness.refusal import refused
from harness.transfer import LARGE, SMALL
from harness.work import Op, Status

FLUSHED = Status.WR_FLUSH_ERR


def test_unsignalled_work_frees_its_slots(sides, extended):
    side, _ = connect(*sides(depth=8, extended=extended))
    for size in SMALL, LARGE, SMALL:
        perform(*side.series([(op, size) for op in Op], signalled=False), side.transfer(Op.READ))


def test_sq_sig_all_signals_everything(sides):
    side, _ = connect(*sides(sq_sig_all=1))
    perform(*side.series([(op, SMALL) for op in Op], signalled=False))


def test_unsignalled_work_reports_its_error(side):
    fail(side.transfer(Op.WRITE, remote=[side.peer.buffer(SMALL, access=0)], signalled=False),
         Status.REM_ACCESS_ERR)


def test_full_queues_refuse_work_until_polled(sides, extended):
    side, peer = connect(*sides(depth=5, extended=extended))
    depth = side.qp.capacity("max_send_wr")
    assert depth == peer.qp.capacity("max_recv_wr") >= 5
    for _ in range(4):
        *fitting, surplus = side.series([(Op.SEND, SMALL)] * (depth + 1))
        peer.post_receives(*fitting)
        with refused(ENOMEM):
            peer.post_receives(surplus)
        side.post(*fitting)
        with refused(ENOMEM):
            side.post(surplus)
        finish(*fitting)


def test_oversized_requests_are_refused_when_posted(sides, extended):
    side, peer = connect(*sides(extended=extended, max_send_sge=2, max_recv_sge=2,
                                max_inline_data=32))
    with refused(EINVAL):
        side.post(side.transfer(Op.WRITE, local=side.buffer(99).cut(
            [1] * (side.qp.capacity("max_send_sge") + 1))))
    with refused(EINVAL):
        peer.post_receives(side.transfer(Op.SEND, remote=peer.buffer(99).cut(
            [1] * (peer.qp.capacity("max_recv_sge") + 1))))

    room = side.qp.capacity("max_inline_data")
    with refused(EINVAL):
        side.post(side.transfer(Op.WRITE, room + 1, flags=e.IBV_SEND_INLINE))
    perform(side.transfer(Op.SEND, room, flags=e.IBV_SEND_INLINE))


def test_list_is_posted_up_to_its_bad_request(side):
    good, bad, later = side.series([(Op.WRITE, SMALL)] * 3)
    with refused(EINVAL):
        side.qp.post_send([good.request(), bad.request()._replace(op=e.IBV_WR_TSO),
                           later.request()])
    finish(good)
    perform(side.transfer(Op.READ))


def test_failed_or_aborted_batch_posts_nothing(sides):
    side, _ = connect(*sides(extended=True))
    with refused(EINVAL):
        side.post(side.transfer(Op.WRITE), side.transfer(Op.READ, flags=e.IBV_SEND_INLINE))
    side.qp.post_send([side.transfer(Op.WRITE).request()], abort=True)
    perform(side.transfer(Op.READ))


def test_posting_needs_the_right_state(sides, extended):
    side, peer = sides(extended=extended)
    peer.connect(side)
    side.peer = peer
    incoming, outgoing = peer.transfer(Op.SEND), side.transfer(Op.WRITE)
    with refused(EINVAL):
        side.post_receives(incoming)

    init, rtr, rts = side.steps_to(peer)
    for step in init, rtr, rts:
        with refused(EINVAL):
            side.post(outgoing)
        side.qp.modify(**step)
        if step is init:
            side.post_receives(incoming)
    peer.post(incoming)
    finish(incoming)


def test_error_state_flushes_work_posted_before_and_after(sides, extended):
    side, peer = connect(*sides(extended=extended))
    # The SEND has no receive, and holds up the rest.
    requests = [(Op.SEND, SMALL), (Op.WRITE, LARGE), (Op.READ, LARGE), (Op.FETCH_ADD, 8)]
    for already_failed in False, True:
        outgoing = side.series(requests, signalled=False)
        incoming = peer.series([(Op.SEND, SMALL)] * 3)
        side.post(*outgoing)
        side.post_receives(*incoming)
        if not already_failed:
            side.qp.modify(qp_state=e.IBV_QPS_ERR)
        expect(side.send_cq, [transfer.sent(FLUSHED) for transfer in outgoing])
        expect(side.recv_cq, [transfer.received(FLUSHED) for transfer in incoming])
    verify(side)


def reconnect(first, second, psn):
    for side in first, second:
        side.qp.modify(qp_state=e.IBV_QPS_RESET)
    connect(first, second, sq_psn=psn, rq_psn=psn)


def test_reset_discards_work_without_completions(sides):
    side, peer = connect(*sides(depth=8))
    exercise(side, LARGE)
    side.post(*side.series([(Op.SEND, SMALL)] * 8))
    side.post_receives(*peer.series([(Op.SEND, SMALL)] * 8))
    reconnect(side, peer, psn=0x400000)
    exercise(side, LARGE)
    exercise(peer, SMALL)


@pytest.mark.parametrize("size", [SMALL, LARGE])
def test_failed_qp_works_again_after_reset(side, size):
    fail(side.transfer(Op.WRITE, size, remote=[side.peer.buffer(size, access=0)]),
         Status.REM_ACCESS_ERR)
    reconnect(side, side.peer, psn=0x400000)
    exercise(side, size)


@pytest.mark.parametrize("end", [lambda qp: qp.close(),
                                 lambda qp: qp.modify(qp_state=e.IBV_QPS_RESET)],
                         ids=["destroy", "reset"])
def test_shared_cq_loses_only_the_entries_of_a_qp_that_ends(endpoints, extended, end):
    near, far = endpoints
    shared = far.create_cq(16, extended)
    doomed, survivor = (connect(Side(near), Side(far, recv_cq=shared))[0] for _ in range(2))
    # The second round crosses the end of the ring.
    for count in 5, 6:
        transfers = [side.transfer(Op.SEND) for _ in range(count) for side in (doomed, survivor)]
        for transfer in transfers:
            start(transfer)
            expect(transfer.side.send_cq, [transfer.sent()])
        if count == 6:
            end(doomed.peer.qp)
            transfers = transfers[1::2]
        expect(shared, [transfer.received() for transfer in transfers])


@pytest.mark.parametrize("op", [Op.WRITE, Op.READ])
def test_qp_destroyed_in_mid_transfer_leaves_the_device_working(sides, op):
    for victim in 0, 1:
        pair = connect(*sides())
        transfer = pair[0].transfer(op, LARGE)
        pair[0].post(*[transfer] * 16)
        pair[victim].qp.close()
    exercise(connect(*sides())[0], LARGE)
