"""A peer that is not hfi1tid sees plain RoCEv2, and its bad responses are reported."""

import pytest

from harness import roce
from harness.connection import expect
from harness.memory import noise
from harness.transfer import LARGE, SMALL
from harness.work import Op, Status

MTU = 1024


def ask(side, op, size):
    """Returns the transfer and the PSN of its request."""
    local = side.buffer(size)
    transfer = side.transfer(op, local=[local], remote=[local._replace(addr=0x1000)])
    side.post(transfer)
    request = side.peer.next_request()
    if op == Op.READ:
        assert (request.opcode, request.read_length) == (roce.READ_REQUEST, size)
    else:
        assert request.opcode == roce.FETCH_ADD
    return transfer, request.psn


def test_read_takes_only_the_response_with_a_good_icrc(side):
    size = MTU + 5
    (transfer, psn), data = ask(side, Op.READ, size), noise(size)
    side.peer.answer(roce.READ_FIRST, psn, noise(MTU), damaged=True)
    side.peer.answer(roce.READ_FIRST, psn, data[:MTU])
    side.peer.answer(roce.READ_LAST, psn + 1, data[MTU:])
    expect(side.send_cq, [transfer.sent()])
    transfer.local[0].expect(data)
    side.verify()


@pytest.mark.parametrize("op, size, opcode, length, syndrome", [
    pytest.param(Op.READ, SMALL, roce.READ_ONLY, SMALL - 1, roce.ACK, id="short"),
    pytest.param(Op.READ, SMALL, roce.READ_ONLY, SMALL + 1, roce.ACK, id="long"),
    pytest.param(Op.READ, LARGE, roce.READ_ONLY, MTU, roce.ACK, id="large-ends-early"),
    pytest.param(Op.READ, LARGE, roce.READ_FIRST, MTU - 4, roce.ACK, id="large-part-packet"),
    pytest.param(Op.READ, 8, roce.ATOMIC_ACKNOWLEDGE, 8, roce.ACK, id="atomic-for-read"),
    pytest.param(Op.FETCH_ADD, 8, roce.READ_ONLY, 8, roce.ACK, id="read-for-atomic"),
    pytest.param(Op.READ, SMALL, roce.ACKNOWLEDGE, 0, 0x7f, id="reserved-nak"),
])
def test_bad_response(side, op, size, opcode, length, syndrome):
    transfer, psn = ask(side, op, size)
    side.peer.answer(opcode, psn, noise(length), syndrome)
    expect(side.send_cq, [transfer.sent(Status.BAD_RESP_ERR)])
    side.verify()
