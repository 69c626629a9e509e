"""Two endpoints for each link that --link names."""

from contextlib import ExitStack, closing

import pytest

from harness import connection, links
from harness.endpoint import Endpoint
from harness.remote import Remote


def pytest_generate_tests(metafunc):
    if "link" in metafunc.fixturenames:
        core = metafunc.definition.get_closest_marker("core")
        names = [name for name, link in links.chosen(metafunc.config).items()
                 if core or not link.sampled]
        metafunc.parametrize("link", names, indirect=True)


@pytest.fixture
def link(request):
    return links.LINKS[request.param]


@pytest.fixture(scope="session")
def open_endpoints(pytestconfig):
    """Opened once, since that is slow under emulation."""
    with ExitStack() as stack:
        opened = {}
        for link in links.chosen(pytestconfig).values():
            near, far = ((device, link.ip_version) for device in link.devices)
            ends = Endpoint(*near), (stack.enter_context(Remote()).call(Endpoint, *far)
                                     if link.two_processes else Endpoint(*far))
            opened[link] = [stack.enter_context(closing(end)) for end in ends]
        yield opened


@pytest.fixture
def endpoints(link, open_endpoints):
    """The first is always in this process."""
    yield open_endpoints[link]
    for end in open_endpoints[link]:
        end.clear()


@pytest.fixture
def link_of_endpoint(open_endpoints):
    return next(iter(open_endpoints))


@pytest.fixture
def endpoint(open_endpoints, link_of_endpoint):
    """For tests in which the link plays no part."""
    first = open_endpoints[link_of_endpoint][0]
    yield first
    first.clear()


@pytest.fixture
def sides(endpoints):
    """Makes two sides that are not yet connected."""
    return lambda **options: [connection.Side(end, **options) for end in endpoints]


@pytest.fixture
def pair(sides):
    return connection.connect(*sides())


@pytest.fixture
def side(pair):
    """The requester of a connection."""
    return pair[0]


@pytest.fixture(params=[False, True], ids=["classic", "extended"])
def extended(request):
    """Whether to use ibv_wr_*() and ibv_start_poll()."""
    return request.param
