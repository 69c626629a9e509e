"""A device of either host, whose interface leads to a mock peer."""

from contextlib import ExitStack, closing

import pytest

from harness import links, roce
from harness.connection import Side
from harness.embedded import hosted
from harness.endpoint import DEVICE, Endpoint
from harness.module import SPARE, spare_device
from harness.network import ADDRESSES, NETDEV, Namespace, join
from harness.remote import Remote


@pytest.fixture(scope="module")
def far_namespace():
    with Namespace() as namespace:
        yield namespace


@pytest.fixture(scope="module")
def call(pytestconfig, far_namespace):
    """Calls a function in the process that has the device."""
    with ExitStack() as stack:
        if links.in_guest(pytestconfig):
            stack.enter_context(spare_device(far_namespace))
            yield lambda function, *args: function(*args)
        else:
            near = stack.enter_context(Namespace())
            join(near, far_namespace)
            yield stack.enter_context(Remote(*hosted(near, "--netdev", NETDEV))).call


@pytest.fixture(scope="module")
def endpoint(pytestconfig, call):
    with closing(call(Endpoint, SPARE if links.in_guest(pytestconfig) else DEVICE, 6)) as made:
        yield made


@pytest.fixture
def side(endpoint, far_namespace):
    side = Side(endpoint)
    with closing(roce.MockPeer(far_namespace, ADDRESSES[1][6], side)) as peer:
        # With no timeout, no request comes twice.
        side.connect(peer, timeout=0)
        yield side
    endpoint.clear()
