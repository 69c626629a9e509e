"""Memory windows, invalidation, re-registration and ATOMIC WRITE."""

from errno import EBUSY, EFAULT, EINVAL

import pytest
import pyverbs.enums as e

from harness.connection import Side, connect, expect, fail, finish, perform, start, verify
from harness.memory import PAGE
from harness.refusal import refused
from harness.requests import AtomicWrite, Bind, Invalidate, SendWithInvalidate
from harness.transfer import LARGE, SMALL
from harness.work import RIGHTS, Op, Status

TYPE_1, TYPE_2 = e.IBV_MW_TYPE_1, e.IBV_MW_TYPE_2
BINDABLE = e.IBV_ACCESS_LOCAL_WRITE | e.IBV_ACCESS_MW_BIND
DENIED = Status.REM_ACCESS_ERR

each_type = pytest.mark.parametrize("kind", [1, 2], ids=["type1", "type2"])


def post_bind(request, kind):
    if kind == TYPE_1:
        request.side.qp.bind_type_1(request.request())
    else:
        request.side.post(request)


def bind(side, window, kind, span, access=RIGHTS):
    request = Bind(side, window, span, access)
    post_bind(request, kind)
    finish(request)
    return request.view


def open_window(side, kind, size=SMALL, access=RIGHTS):
    """Onto the middle of a new region that gives a peer no rights itself."""
    window = side.endpoint.create_window(kind)
    span = side.buffer(size + 16, access=BINDABLE).part(8, size)
    return window, bind(side, window, kind, span, access)


def use(side, view, op=Op.WRITE):
    return side.transfer(op, view.length, remote=[view])


@pytest.mark.core
@each_type
def test_window_gives_access(sides, extended, kind):
    side, peer = connect(*sides(extended=extended))
    _, view = open_window(peer, kind, LARGE)
    perform(use(side, view), use(side, view, Op.READ))
    perform(use(side, view.part(8, 8), Op.FETCH_ADD))


@each_type
@pytest.mark.parametrize("fault", ["before", "after", "rights", "closed"])
def test_window_has_its_own_bounds_and_rights(side, kind, fault):
    access = e.IBV_ACCESS_REMOTE_READ if fault == "rights" else RIGHTS
    window, view = open_window(side.peer, kind, access=access)
    perform(use(side, view, Op.READ))
    if fault == "closed":
        window.close()
    fail(use(side, view.part({"before": -1, "after": 1}.get(fault, 0), SMALL)), DENIED)
    verify(side)


@pytest.mark.parametrize("length", [0, SMALL])
def test_rebinding_type_1_ends_the_old_key(side, length):
    window, old = open_window(side.peer, TYPE_1)
    new = bind(side.peer, window, TYPE_1, side.peer.buffer(SMALL, access=BINDABLE).part(0, length))
    assert window.key() == new.rkey
    old.buffer.region.deregister()
    if length:
        perform(use(side, new))
        old = new._replace(rkey=old.rkey)
    fail(use(side, old), DENIED)
    verify(side)


@each_type
def test_only_type_1_serves_other_qps(side, kind):
    _, view = open_window(side.peer, kind)
    other, _ = connect(Side(side.endpoint), Side(side.peer.endpoint))
    if kind == TYPE_1:
        perform(use(other, view))
    else:
        fail(use(other, view), DENIED)
    verify(side)


@each_type
def test_only_type_1_serves_the_next_peer_of_its_qp(side, kind):
    owner, successor = side.peer, Side(side.endpoint)
    _, view = open_window(owner, kind)
    owner.qp.modify(qp_state=e.IBV_QPS_RESET)
    connect(successor, owner)
    if kind == TYPE_1:
        perform(use(successor, view))
    else:
        fail(use(successor, view), DENIED)
    verify(successor)


def test_zero_based_window(side):
    _, view = open_window(side.peer, TYPE_2, access=RIGHTS | e.IBV_ACCESS_ZERO_BASED)
    perform(use(side, view.part(16, 100)))


@pytest.mark.parametrize("how", ["local", "small", "large"])
def test_invalidated_window_is_shut_and_can_be_bound_again(sides, extended, how):
    side, peer = connect(*sides(extended=extended))
    window, view = open_window(peer, TYPE_2)
    for again in True, False:
        perform(use(side, view))
        perform(Invalidate(peer, view.rkey) if how == "local"
                else SendWithInvalidate(side, view.rkey, LARGE if how == "large" else SMALL))
        if again:
            view = bind(peer, window, TYPE_2, peer.buffer(SMALL, access=BINDABLE))
    fail(use(side, view), DENIED)
    verify(side)


def test_bind_is_ordered_among_sends(side):
    request = Bind(side, side.endpoint.create_window(TYPE_2), side.buffer(SMALL, access=BINDABLE))
    perform(side.transfer(Op.WRITE, LARGE), request, side.transfer(Op.SEND))
    perform(use(side.peer, request.view))


def test_windows_on_uc(sides, extended):
    side, peer = connect(*sides(qp_type=e.IBV_QPT_UC, extended=extended))
    _, view = open_window(peer, TYPE_2)
    # A WRITE completes before it arrives; the SEND behind it tells when it has.
    perform(use(side, view), side.transfer(Op.SEND))
    perform(Invalidate(peer, view.rkey))
    dropped = use(side, view)
    side.post(dropped)
    expect(side.send_cq, [dropped.sent()])
    perform(side.transfer(Op.SEND))


def test_a_regions_key_cannot_be_invalidated(side):
    span = side.peer.buffer(SMALL)
    request = SendWithInvalidate(side, span.rkey)
    start(request)
    expect(side.send_cq, [request.sent(DENIED)])
    expect(side.peer.recv_cq, [request.received(Status.LOC_ACCESS_ERR)])

    other, peer = connect(Side(side.endpoint), Side(side.peer.endpoint))
    perform(use(other, span))
    span.buffer.verify()
    fail(Invalidate(peer, span.rkey), Status.MW_BIND_ERR)


@each_type
@pytest.mark.parametrize("fault", ["not-bindable", "read-only", "bounds"])
def test_bad_bind(side, kind, fault):
    access = {"not-bindable": RIGHTS, "read-only": e.IBV_ACCESS_MW_BIND}.get(fault, BINDABLE)
    span = side.buffer(SMALL, access=access).part(0, SMALL + (fault == "bounds"))
    request = Bind(side, side.endpoint.create_window(kind), span)
    post_bind(request, kind)
    expect(side.send_cq, [request.sent(Status.MW_BIND_ERR)])
    assert side.qp.state() == e.IBV_QPS_ERR


def test_type_2_must_be_invalid_to_be_bound(side):
    window, view = open_window(side, TYPE_2)
    fail(Bind(side, window, view), Status.MW_BIND_ERR)


@each_type
def test_each_type_has_its_own_verb(side, kind):
    request = Bind(side, side.endpoint.create_window(kind), side.buffer(SMALL, access=BINDABLE))
    with refused(EINVAL):
        post_bind(request, TYPE_1 + TYPE_2 - kind)


@each_type
def test_region_stays_while_a_window_is_bound(side, kind):
    window, view = open_window(side.peer, kind)
    region = view.buffer.region
    with refused(EBUSY):
        region.deregister()
    with refused(EBUSY):
        region.reregister(e.IBV_REREG_MR_CHANGE_ACCESS, access=BINDABLE)
    perform(use(side, view))
    window.close()
    region.reregister(e.IBV_REREG_MR_CHANGE_ACCESS, access=BINDABLE)


def test_reregistration_changes_rights_and_keeps_the_keys(side):
    span = side.peer.buffer(LARGE, access=0)
    region = span.buffer.region
    assert region.reregister(e.IBV_REREG_MR_CHANGE_ACCESS, access=RIGHTS) == (span.lkey, span.rkey)
    perform(use(side, span))
    region.reregister(e.IBV_REREG_MR_CHANGE_ACCESS, access=e.IBV_ACCESS_REMOTE_READ)
    perform(use(side, span, Op.READ))
    fail(use(side, span), DENIED)
    verify(side)


def test_reregistration_moves_a_region(side):
    new, old = side.peer.buffer(LARGE, access=0, skew=3), side.peer.buffer(SMALL)
    old.buffer.region.reregister(e.IBV_REREG_MR_CHANGE_TRANSLATION, addr=new.addr, length=LARGE)
    perform(use(side, new._replace(rkey=old.rkey)))
    fail(use(side, old), DENIED)
    verify(side)


def test_reregistration_changes_the_domain(side):
    far = side.peer.endpoint
    pd = far.create_pd()
    span = side.peer.buffer(SMALL, pd=pd)
    span.buffer.region.reregister(e.IBV_REREG_MR_CHANGE_PD, pd=far.pd)
    pd.close()
    perform(use(side, span))


def test_failed_reregistration_loses_nothing(side):
    span = side.peer.buffer(SMALL)
    with refused(EINVAL):
        span.buffer.region.reregister(e.IBV_REREG_MR_CHANGE_ACCESS,
                                      access=e.IBV_ACCESS_REMOTE_WRITE)
    with refused(EFAULT):
        span.buffer.region.reregister(e.IBV_REREG_MR_CHANGE_TRANSLATION, addr=PAGE, length=PAGE)
    perform(use(side, span))


@pytest.mark.core
def test_atomic_write_lands_after_earlier_data(sides, extended):
    side, peer = connect(*sides(extended=extended))
    span = peer.buffer(LARGE, access=e.IBV_ACCESS_LOCAL_WRITE | e.IBV_ACCESS_REMOTE_WRITE)
    perform(use(side, span), AtomicWrite(side, span.part(PAGE, 8)))


@pytest.mark.parametrize("offset, access, status", [
    (4, RIGHTS, Status.REM_INV_REQ_ERR), (16, RIGHTS, DENIED),
    (0, RIGHTS & ~e.IBV_ACCESS_REMOTE_WRITE, DENIED)], ids=["alignment", "bounds", "rights"])
def test_bad_atomic_write(side, offset, access, status):
    fail(AtomicWrite(side, side.peer.buffer(16, access=access).part(offset, 8)), status)
    verify(side)


def test_atomic_write_takes_eight_inline_bytes(side):
    request = AtomicWrite(side, side.peer.buffer(8)).request()
    for bad in request._replace(flags=0), request._replace(sges=[side.buffer(4).sge]):
        with refused(EINVAL):
            side.qp.post_send([bad])
