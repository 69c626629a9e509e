"""Parent and thread domains."""

from errno import EBUSY, EINVAL

import pytest
import pyverbs.enums as e

from harness import native
from harness.connection import Side, connect, exercise, perform
from harness.refusal import refused
from harness.transfer import LARGE, SMALL
from harness.work import Op


@pytest.mark.parametrize("one_thread", [False, True])
def test_parent_domain_stands_for_its_pd(endpoints, one_thread):
    near, far = endpoints
    parent = near.create_parent_domain(
        thread_domain=near.create_thread_domain() if one_thread else None)
    send_cq = near.create_cq(64, extended=True, parent_domain=parent)
    recv_cq = near.create_cq(64, extended=True, flags=e.IBV_CREATE_CQ_ATTR_SINGLE_THREADED)
    side, peer = connect(Side(near, pd=parent, send_cq=send_cq, recv_cq=recv_cq,
                              srq=near.create_srq(8, pd=parent)), Side(far))
    exercise(side, LARGE)
    exercise(peer, SMALL)
    perform(peer.transfer(Op.WRITE, remote=[side.buffer(SMALL, pd=parent)]))


def test_domains_in_use_cannot_be_destroyed(endpoint):
    pd, thread_domain = endpoint.create_pd(), endpoint.create_thread_domain()
    parent, cq = endpoint.create_parent_domain(pd, thread_domain), endpoint.create_cq(1)
    assert native.destroy_alone("ibv_dealloc_pd", pd.raw) == EBUSY
    with refused(EBUSY):
        thread_domain.close()

    for create in (lambda: endpoint.create_cq(1, extended=True, parent_domain=parent),
                   lambda: endpoint.create_qp(cq, cq, pd=parent),
                   lambda: endpoint.create_srq(1, pd=parent),
                   lambda: endpoint.create_window(e.IBV_MW_TYPE_2, pd=parent),
                   lambda: endpoint.register(b"x", 0, 1, 0, pd=parent)):
        user = create()
        assert native.destroy_alone("ibv_dealloc_pd", parent.raw) == EBUSY
        user.close()


def test_parent_domains_do_not_nest(endpoint):
    with refused(EINVAL):
        endpoint.create_parent_domain(endpoint.create_parent_domain())
