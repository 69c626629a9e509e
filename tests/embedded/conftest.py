import pytest

from harness.embedded import hosted
from harness.remote import Remote


@pytest.fixture(params=[[], ["--wire"]], ids=["shared", "wire"])
def link_options(request):
    return request.param


@pytest.fixture
def spawn(stack, namespace, link_options):
    """Starts one more process on the namespace's device."""
    return lambda: stack.enter_context(Remote(*hosted(namespace, *link_options)))
