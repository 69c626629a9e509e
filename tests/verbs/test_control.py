"""Limits, attributes and addresses: what is wrong is refused at once, and changes nothing."""

from errno import EBUSY, EINVAL, EOPNOTSUPP

import pytest
import pyverbs.enums as e

from harness import native
from harness.connection import (MAX_INLINE, MAX_RD_ATOMIC, MAX_SGE, Side, connect, exercise,
                                perform)
from harness.refusal import refused
from harness.transfer import LARGE
from harness.work import Op

INIT, RTR, RTS = range(3)


@pytest.fixture
def lone(endpoint):
    """A side in RESET."""
    return Side(endpoint)


def test_port_is_an_active_ethernet_port(endpoint):
    assert endpoint.port("state") == e.IBV_PORT_ACTIVE
    assert endpoint.port("link_layer") == e.IBV_LINK_LAYER_ETHERNET
    with refused(EINVAL):
        endpoint.port("state", number=2)


def test_suite_uses_the_devices_limits(endpoint):
    assert endpoint.limit("max_sge") == endpoint.limit("max_sge_rd") == MAX_SGE
    assert endpoint.limit("max_qp_rd_atom") == MAX_RD_ATOMIC


@pytest.mark.parametrize("field, limit", [
    ("max_send_wr", "max_qp_wr"), ("max_recv_wr", "max_qp_wr"), ("max_send_sge", "max_sge"),
    ("max_recv_sge", "max_sge"), ("max_inline_data", None)])
def test_qp_capacity_ends_at_the_limit(endpoint, field, limit):
    cq, most = endpoint.create_cq(1), endpoint.limit(limit) if limit else MAX_INLINE
    assert endpoint.create_qp(cq, cq, **{field: most}).capacity(field) == most
    with refused(EINVAL):
        endpoint.create_qp(cq, cq, **{field: most + 1})


def test_cq_attributes_out_of_range(endpoint):
    for depth in 0, endpoint.limit("max_cqe") + 1:
        for extended in False, True:
            with refused(EINVAL):
                endpoint.create_cq(depth, extended)
    with refused(EINVAL):
        endpoint.create_cq(1, vector=endpoint.comp_vectors())


def test_unsupported_qp_type(endpoint):
    with refused(EOPNOTSUPP):
        Side(endpoint, qp_type=e.IBV_QPT_RAW_PACKET)


@pytest.mark.parametrize("options, error", [
    ({"access": e.IBV_ACCESS_REMOTE_WRITE}, EINVAL),
    ({"access": e.IBV_ACCESS_REMOTE_ATOMIC}, EINVAL),
    ({"access": 1 << 15}, EINVAL),
    ({"iova": 1}, EINVAL),
    ({"iova": 2**64 - 4096}, EINVAL),
], ids=["write", "atomic", "unknown-flag", "iova-offset", "iova-wraps"])
def test_bad_registration(lone, options, error):
    with refused(error):
        lone.buffer(8192, **options)


def test_objects_in_use_cannot_be_destroyed(side):
    assert native.destroy_alone("ibv_dealloc_pd", side.endpoint.pd.raw) == EBUSY
    assert native.destroy_alone("ibv_destroy_cq", side.send_cq.raw) == EBUSY
    perform(side.transfer(Op.SEND))


@pytest.mark.parametrize("stage, field, value", [
    (INIT, "port_num", 2), (INIT, "pkey_index", 1), (INIT, "qkey", 1), (INIT, "sq_psn", 1),
    (INIT, "qp_state", e.IBV_QPS_RTS), (RTR, "path_mtu", 0), (RTR, "path_mtu", 6),
    (RTR, "max_dest_rd_atomic", MAX_RD_ATOMIC + 1), (RTR, "min_rnr_timer", 32),
    (RTR, "dest_qp_num", 2**24), (RTS, "max_rd_atomic", MAX_RD_ATOMIC + 1), (RTS, "timeout", 32),
    (RTS, "retry_cnt", 8), (RTS, "rnr_retry", 8), (RTS, "cur_qp_state", e.IBV_QPS_INIT)])
def test_bad_attribute(lone, stage, field, value):
    for index, step in enumerate(lone.steps_to(lone)):
        if index == stage:
            before = lone.qp.query(*step.keys() - {"ah_attr"})
            with refused(EINVAL):
                lone.qp.modify(**{**step, field: value})
            assert lone.qp.query(*before) == before
        lone.qp.modify(**step)


def test_missing_attribute(lone):
    for step in lone.steps_to(lone):
        for missing in step.keys() - {"qp_state"}:
            with refused(EINVAL):
                lone.qp.modify(**{name: step[name] for name in step if name != missing})
        lone.qp.modify(**step)


def test_query_returns_what_was_set(lone):
    for step in lone.steps_to(lone, rq_psn=7, sq_psn=9, max_rd_atomic=3, retry_cnt=2, rnr_retry=5,
                              qp_access_flags=e.IBV_ACCESS_REMOTE_READ, path_mtu=e.IBV_MTU_512):
        lone.qp.modify(**step)
        step.pop("ah_attr", None)
        assert lone.qp.query(*step) == step


def test_qp_connected_to_itself(lone):
    lone.connect(lone)
    exercise(lone, LARGE)


def test_address_handle_needs_a_grh(endpoint):
    with refused(EINVAL):
        endpoint.create_ah(None)


def test_path_without_a_grh_reaches_only_the_same_device(sides, link, capfd):
    side, peer = sides()
    if len(set(link.devices)) == 1:
        exercise(connect(side, peer, path=None)[0], LARGE)
        side, peer = Side(side.endpoint), Side(side.endpoint)
        peer.qp.close()
    assert capfd.readouterr().err == ""

    with refused(EINVAL):
        side.connect(peer, path=None)
    assert "GID" in capfd.readouterr().err
    assert side.qp.state() == e.IBV_QPS_INIT
