import pytest

from harness.endpoint import Endpoint


@pytest.fixture
def open_device(stack):
    def make(*args):
        endpoint = Endpoint(*args)
        stack.callback(endpoint.close)
        return endpoint
    return make
