"""Requests in flight together take effect in the order that verbs promises."""

import random

import pytest
import pyverbs.enums as e

from harness.connection import MAX_RD_ATOMIC, connect, expect, finish, perform, start
from harness.transfer import BURST, LARGE, MIB, SMALL
from harness.work import Op

both_sizes = pytest.mark.parametrize("size", [SMALL, LARGE])


def mixture(count, seed):
    """Every eighth request is large."""
    dice = random.Random(seed)
    return [(dice.choice(list(Op)), dice.randrange(1, 5000) if index % 8 else LARGE)
            for index in range(count)]


@pytest.mark.core
@pytest.mark.parametrize("count", [40, pytest.param(600, marks=pytest.mark.exhaustive)])
def test_many_requests_in_both_directions(sides, count):
    first, second = connect(*sides(depth=count))
    perform(*first.series(mixture(count, 1)), *second.series(mixture(count, 2)))


@pytest.mark.parametrize("count", [4, pytest.param(48, marks=pytest.mark.exhaustive)])
def test_several_qps_at_once(sides, count):
    requesters = [connect(*sides())[index % 2] for index in range(count)]
    requests = [(Op.WRITE, LARGE), (Op.SEND, SMALL), (Op.READ, LARGE), (Op.FETCH_ADD, 8)]
    perform(*(transfer for side in requesters for transfer in side.series(requests)))


@pytest.mark.parametrize("limit", [1, MAX_RD_ATOMIC])
def test_reads_and_atomics_beyond_the_limit_wait_their_turn(sides, limit):
    side, _ = connect(*sides(), max_rd_atomic=limit, max_dest_rd_atomic=limit)
    perform(*side.series([(Op.READ, LARGE)] * 2 + [(Op.READ, 3000), (Op.FETCH_ADD, 8)] * 20))


@pytest.mark.parametrize("op", [Op.SEND, Op.WRITE, Op.READ])
@pytest.mark.parametrize("size", [BURST, LARGE])
def test_psn_wraps_within_a_message(sides, op, size):
    # A TID request has a PSN for each segment, after two for negotiation.
    side, _ = connect(*sides(), sq_psn=2**24 - 3, rq_psn=2**24 - 3)
    perform(*side.series([(op, size), (Op.FETCH_ADD, 8), (op, SMALL)]))
    assert side.peer.qp.query("rq_psn")["rq_psn"] < 1000


@both_sizes
@pytest.mark.parametrize("op", [Op.SEND, Op.WRITE])
def test_fence_waits_for_the_data_of_a_read(side, op, size):
    read = side.transfer(Op.READ, size)
    perform(read, side.transfer(op, size, local=read.local, flags=e.IBV_SEND_FENCE))


def test_fence_waits_for_the_result_of_an_atomic(side):
    add = side.transfer(Op.FETCH_ADD)
    perform(add, side.transfer(Op.SEND, 8, local=add.local, flags=e.IBV_SEND_FENCE))


@both_sizes
def test_fenced_write_does_not_overtake_a_read(side, size):
    read = side.transfer(Op.READ, size)
    perform(read, side.transfer(Op.WRITE, size, remote=read.remote, flags=e.IBV_SEND_FENCE))


@both_sizes
def test_read_and_atomic_see_an_earlier_write(side, size):
    write = side.transfer(Op.WRITE, size)
    last_word = write.remote[0].part(size // 8 * 8 - 8, 8)
    perform(write, side.transfer(Op.FETCH_ADD, remote=[last_word]),
            side.transfer(Op.READ, size, remote=write.remote))


def test_overlapping_writes_land_in_order(side):
    target = side.peer.buffer(2 * LARGE)
    extents = [(0, 2 * LARGE), (LARGE - 1, LARGE), (2 * LARGE - 9, 9), (100, LARGE), (5000, BURST),
               (BURST, LARGE), (LARGE, 1)]
    perform(*(side.transfer(Op.WRITE, size, remote=[target.part(offset, size)])
              for offset, size in extents))


@pytest.mark.parametrize("op", [Op.SEND, Op.WRITE_IMM])
def test_receive_completion_follows_the_data_of_an_earlier_write(side, op):
    write, notice = side.transfer(Op.WRITE, MIB), side.transfer(op, local=[], remote=[])
    target = write.remote[0].buffer
    write.apply()
    start(write, notice)
    completion, content = target.region.read_after(side.peer.recv_cq)
    assert completion == notice.received()
    target.verify(content)
    expect(side.send_cq, [write.sent(), notice.sent()])


@pytest.mark.parametrize("size", [BURST, MIB])
def test_last_byte_of_a_write_lands_last(side, size):
    write = side.transfer(Op.WRITE, size)
    last, value = write.remote[0].part(size - 1, 1), write.local[0].expected[-1]
    last.store(bytes([value ^ 1]))
    write.apply()
    start(write)
    last.buffer.verify(last.buffer.region.read_once(last.place.start, value))
    finish(write)


@both_sizes
@pytest.mark.parametrize("op", [Op.SEND, Op.WRITE_IMM])
def test_request_waits_for_a_late_receive(sides, op, size):
    (side, peer), (bystander, _) = connect(*sides()), connect(*sides())
    waiting = side.transfer(op, size), side.transfer(Op.WRITE)
    side.post(*waiting)
    # Round trips on the same link give the first try time to be turned away.
    for _ in range(4):
        perform(bystander.transfer(Op.READ))
    assert side.send_cq.poll() == []
    waiting[1].remote[0].buffer.verify()

    peer.post_receives(*waiting)
    finish(*waiting)
