"""A peer that is not hfi1tid sees plain RoCEv2, and its bad responses are reported."""

from contextlib import ExitStack, closing

import pytest

from harness import links, roce
from harness.connection import Side, expect
from harness.embedded import hosted
from harness.endpoint import Endpoint
from harness.memory import noise
from harness.module import spare_device
from harness.network import ADDRESSES, NETDEV, Namespace, join
from harness.remote import Remote
from harness.transfer import LARGE, SMALL
from harness.work import Op, Status

MTU = 1024


@pytest.fixture(scope="module")
def far_namespace():
    with Namespace() as namespace:
        yield namespace


@pytest.fixture(scope="module")
def endpoint(pytestconfig, far_namespace):
    with ExitStack() as stack:
        if links.in_guest(pytestconfig):
            made = Endpoint(stack.enter_context(spare_device(far_namespace)), ip_version=6)
        else:
            near = stack.enter_context(Namespace())
            join(near, far_namespace)
            remote = stack.enter_context(Remote(*hosted(near, "--netdev", NETDEV)))
            made = remote.call(Endpoint, ip_version=6)
        yield stack.enter_context(closing(made))


@pytest.fixture
def side(endpoint, far_namespace):
    side = Side(endpoint)
    with closing(roce.MockPeer(far_namespace, ADDRESSES[1][6], side)) as peer:
        # With no timeout, no request comes twice.
        side.connect(peer, timeout=0)
        yield side
    endpoint.clear()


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
