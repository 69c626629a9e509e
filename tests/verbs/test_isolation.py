"""Numbers cannot be guessed, and memory that has been deregistered is left alone."""

import pytest

from harness.memory import noise
from harness.transfer import MIB
from harness.work import RIGHTS, Op, Status

DRAWS = 64
REQUESTS = 8


def region_key(endpoint):
    region = endpoint.register(b"\0", 0, 1, RIGHTS)
    return region.keys[2], region


def window_key(endpoint):
    window = endpoint.create_window(2)
    return window.key() >> 8, window


def qp_number(endpoint):
    cq = endpoint.create_cq(1)
    qp = endpoint.create_qp(cq, cq)
    return qp.num, qp


@pytest.mark.one_kernel
@pytest.mark.parametrize("draw, bits", [(region_key, 32), (window_key, 24), (qp_number, 24)])
def test_numbers_do_not_follow_from_earlier_ones(endpoint, link_of_endpoint, draw, bits):
    """Random ones fail this less than once in a billion runs."""
    numbers = []
    for _ in range(DRAWS):
        number, made = draw(endpoint)
        numbers.append(number)
        made.close()
    if draw is qp_number and not link_of_endpoint.module:
        bits = 16

    assert len({(new - old) % 2**bits for old, new in zip(numbers, numbers[1:])}) > DRAWS - 8
    for bit in range(bits):
        changes = sum((old ^ new) >> bit & 1 for old, new in zip(numbers, numbers[1:]))
        assert 4 <= changes <= DRAWS - 5, bit


def start_stream(side, op):
    """Returns the source and the destination, once the first request is done."""
    transfer = side.transfer(op, MIB)
    side.post(*[transfer] * REQUESTS)
    assert side.send_cq.wait(1) == [transfer.sent()]
    ends = transfer.local[0], transfer.remote[0]
    return ends if op == Op.WRITE else ends[::-1]


def end_stream(side):
    statuses = {completion.status for completion in side.send_cq.wait(REQUESTS - 1)}
    assert statuses <= {Status.SUCCESS, Status.LOC_PROT_ERR, Status.REM_ACCESS_ERR,
                        Status.WR_FLUSH_ERR}


@pytest.mark.one_kernel
@pytest.mark.parametrize("op", [Op.WRITE, Op.READ])
def test_destination_is_not_written_after_deregistration(side, op):
    _, destination = start_stream(side, op)
    destination.buffer.region.deregister()
    destination.store(noise(MIB))
    end_stream(side)
    destination.buffer.verify()


@pytest.mark.one_kernel
@pytest.mark.parametrize("op", [Op.WRITE, Op.READ])
def test_source_is_not_read_after_deregistration(side, op):
    source, destination = start_stream(side, op)
    destination.expect(source.expected)
    source.buffer.region.deregister()
    source.store(noise(MIB))
    end_stream(side)
    destination.buffer.verify()
