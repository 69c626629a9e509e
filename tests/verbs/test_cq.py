"""Resizing a CQ, and timestamps."""

import time
from errno import EINVAL, EOPNOTSUPP

import pytest
import pyverbs.enums as e

from harness.connection import Side, connect, expect, finish, perform, start
from harness.refusal import refused
from harness.transfer import SMALL
from harness.work import Op

TIMESTAMPS = (e.IBV_WC_EX_WITH_COMPLETION_TIMESTAMP
              | e.IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)


def deliver(side, count):
    """Returns the completions that then wait in the peer's CQ."""
    transfers = side.series([(Op.SEND, SMALL)] * count)
    start(*transfers)
    expect(side.send_cq, [transfer.sent() for transfer in transfers])
    return [transfer.received() for transfer in transfers]


def test_resize_keeps_the_entries_in_order(endpoints):
    near, far = endpoints
    cq = far.create_cq(8)
    side, _ = connect(Side(near), Side(far, recv_cq=cq))
    expect(cq, deliver(side, 5))
    # These lie across the end of the ring.
    waiting = deliver(side, 7)
    for depth in 0, 4, far.limit("max_cqe") + 1:
        with refused(EINVAL):
            cq.resize(depth)

    assert cq.resize(50) >= 50
    waiting += deliver(side, 43)
    assert cq.wait(47) == waiting[:47]
    assert 3 <= cq.resize(3) < 8
    expect(cq, waiting[47:])
    for _ in range(4):
        expect(cq, deliver(side, 3))


def test_resize_keeps_the_cq_armed(endpoints):
    near, far = endpoints
    channel = far.create_channel()
    cq = far.create_cq(4, channel=channel)
    side, _ = connect(Side(near), Side(far, recv_cq=cq))
    cq.arm()
    cq.resize(100)
    perform(side.transfer(Op.SEND))
    channel.take_event(cq)


def test_resize_while_completions_arrive(side):
    transfers = side.series([(Op.WRITE, 20_000)] * 60)
    side.post(*transfers)
    for depth in [1000, 64] * 10:
        side.send_cq.resize(depth)
    finish(*transfers)


def test_timestamps_lie_between_post_and_poll(endpoints):
    near, far = endpoints
    assert near.extended_limit("hca_core_clock") == 1_000_000
    assert near.extended_limit("completion_timestamp_mask") == 2**64 - 1
    cq = near.create_cq(4, extended=True, wc_flags=TIMESTAMPS)
    side, _ = connect(Side(near, send_cq=cq), Side(far))

    transfer = side.transfer(Op.WRITE)
    monotonic, before = time.monotonic_ns(), near.clock()
    side.post(transfer)
    stamp, wall = cq.take_times()
    assert monotonic <= before <= stamp <= near.clock() <= time.monotonic_ns()
    # No two clocks can be read at once, and a busy machine may stall between them.
    assert abs(wall - time.time_ns()) < 60 * 10**9


@pytest.mark.parametrize("options", [{"wc_flags": e.IBV_WC_EX_WITH_CVLAN},
                                     {"flags": e.IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN}], ids=str)
def test_unsupported_options(endpoint, options):
    with refused(EOPNOTSUPP):
        endpoint.create_cq(1, extended=True, **options)
