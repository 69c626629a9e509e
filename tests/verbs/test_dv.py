"""The hfi1tid_dv calls."""

import os
import signal
from errno import EDQUOT, EEXIST, EINVAL, ENOENT

import pytest
import pyverbs.enums as e

from harness.connection import Side, connect, exercise, finish, perform
from harness.dv import State
from harness.endpoint import Endpoint
from harness.processes import wait_until
from harness.refusal import refused
from harness.transfer import LARGE, MIB, SEGMENT, SMALL
from harness.work import Op

# Entries go to a range in groups; this many bytes take one.
GROUP, GROUP_BYTES = 8, 2 * MIB


def program(span):
    return span.buffer.region.program(span.addr, span.length)


def free(span):
    span.buffer.region.free(span.addr)


def use_up_quota(endpoint):
    """Returns the ranges, and one more."""
    groups = endpoint.tid_use().quota // GROUP
    *ranges, surplus = Side(endpoint).buffer(groups + 1).cut([1] * (groups + 1))
    assert [program(span) for span in ranges] == [GROUP] * groups
    return ranges, surplus


def goes_by_tid(side, op, size):
    """Whether the transfer moves the flow of the end that receives its data."""
    def position():
        state = (side if op == Op.READ else side.peer).qp.tid_state()
        flow = state.read_flow if op == Op.READ else state.write_flow
        return flow.index, flow.generation, flow.sequence

    before = position()
    perform(side.transfer(op, size))
    return position() != before


@pytest.fixture
def agreed(side):
    """Over a network, its ends have negotiated."""
    exercise(side, LARGE)
    return side


def test_programming_is_accounted_for(endpoint):
    before = endpoint.tid_use()
    assert before.free_entries == before.entries
    assert (before.programmed_entries, before.own_entries, before.waiters) == (0, 0, 0)
    assert (before.threshold, before.free_flows, before.granted_bytes) == (SEGMENT, before.flows, 0)

    ranges = Side(endpoint).buffer(2 * GROUP_BYTES + 1).cut([GROUP_BYTES, GROUP_BYTES + 1])
    assert [program(span) for span in ranges] == [GROUP, 2 * GROUP]
    during = endpoint.tid_use()
    assert (during.own_entries == during.programmed_entries
            == before.free_entries - during.free_entries == 3 * GROUP)
    for span in ranges:
        free(span)
    assert endpoint.tid_use() == before


def test_bad_ranges(endpoint):
    side = Side(endpoint)
    span = side.buffer(SMALL)
    for bad in span.part(0, 0), span.part(1, SMALL), span.part(-1, 2), side.buffer(1, access=0):
        with refused(EINVAL):
            program(bad)

    program(span.part(10, 10))
    for overlapping in span, span.part(0, 11), span.part(19, 1):
        with refused(EEXIST):
            program(overlapping)
    with refused(ENOENT):
        free(span.part(11, 1))
    assert endpoint.tid_use().own_entries == GROUP


def test_quota_is_the_processes(endpoint, link_of_endpoint, stack):
    ranges, surplus = use_up_quota(endpoint)
    second = Endpoint(link_of_endpoint.devices[0], link_of_endpoint.ip_version)
    stack.callback(second.close)
    for span in surplus, Side(second).buffer(1):
        with refused(EDQUOT):
            program(span)
    free(ranges[0])
    assert program(surplus) == GROUP


@pytest.mark.parametrize("end", [
    lambda region: region.deregister(),
    lambda region: region.reregister(e.IBV_REREG_MR_CHANGE_ACCESS, access=0)],
    ids=["deregister", "reregister"])
def test_entries_come_back_with_their_region(endpoint, end):
    before = endpoint.tid_use()
    end(use_up_quota(endpoint)[1].buffer.region)
    assert endpoint.tid_use() == before


def test_entries_come_back_when_their_process_dies(endpoint, link_of_endpoint):
    before = endpoint.tid_use()
    child = os.fork()
    if not child:
        try:
            own = Endpoint(link_of_endpoint.devices[0], link_of_endpoint.ip_version)
            use_up_quota(own)
            os.kill(os.getpid(), signal.SIGSTOP)
        finally:
            os._exit(1)

    assert os.WIFSTOPPED(os.waitpid(child, os.WUNTRACED)[1])
    try:
        use_up_quota(endpoint)
        # On the embedded device each process has an RcvArray of its own.
        assert endpoint.tid_use().programmed_entries == before.quota * (1 + link_of_endpoint.module)
        endpoint.clear()
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    wait_until(lambda: endpoint.tid_use() == before, "the entries to come back")


@pytest.mark.parametrize("op", [Op.WRITE, Op.READ])
def test_transfers_into_a_programmed_range(agreed, op):
    receiver = agreed if op == Op.READ else agreed.peer
    span = receiver.buffer(3 * LARGE, skew=5)
    target = span.part(LARGE, LARGE)
    program(target)

    def into(part):
        return agreed.transfer(op, part.length, **{"local" if op == Op.READ else "remote": [part]})

    perform(into(target))
    perform(into(span))
    last = into(span)
    agreed.post(last)
    free(target)
    finish(last)

    def all_is_free():
        use = receiver.endpoint.tid_use()
        return use.free_entries == use.entries
    wait_until(all_is_free, "the entries to come back")


def test_negotiated_parameters(agreed, link):
    for end in agreed, agreed.peer:
        state = end.qp.tid_state()
        assert state.state == (State.AGREED if link.network else State.OFF)
        assert state.threshold == SEGMENT
        for value in state.segment_size, state.read_segments, state.write_segments:
            assert bool(value) == link.network


@pytest.mark.parametrize("op", [Op.WRITE, Op.READ])
def test_threshold_belongs_to_one_qp(agreed, link, op):
    other, _ = connect(Side(agreed.endpoint), Side(agreed.peer.endpoint))
    exercise(other, LARGE)

    agreed.qp.set_threshold(5000)
    assert agreed.qp.tid_state().threshold == 5000
    assert goes_by_tid(agreed, op, 5000) == link.network
    assert not goes_by_tid(agreed, op, 4999)
    assert not goes_by_tid(other, op, 5000)

    agreed.qp.set_threshold(0)
    assert not goes_by_tid(agreed, op, LARGE)
    assert goes_by_tid(other, op, LARGE) == link.network


def test_qp_that_is_off_from_the_start_refuses_its_peer(sides, link):
    side, peer = sides()
    peer.qp.set_threshold(0)
    exercise(connect(side, peer)[0], LARGE)
    assert not goes_by_tid(side, Op.WRITE, LARGE)
    assert side.qp.tid_state().state == (State.REFUSED if link.network else State.OFF)


def test_congestion_log_is_empty_on_a_quiet_device(endpoint):
    log = endpoint.congestion_log()
    assert log.threshold > 0
    assert (log.total, log.count) == (0, 0)
