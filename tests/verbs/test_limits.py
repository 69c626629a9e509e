"""The limits can be reached, and what is refused is refused quietly or with its reason."""

import re
from errno import ENOMEM, EOPNOTSUPP
from ipaddress import IPv6Address

import pytest
import pyverbs.enums as e

from harness.connection import MAX_RD_ATOMIC, Side, exercise, perform
from harness.endpoint import Endpoint
from harness.probe import REASONS, provoke_refusals
from harness.refusal import refused
from harness.remote import Remote
from harness.transfer import SMALL
from harness.work import Op

PROMISED = 16384


@pytest.mark.exhaustive
def test_most_qps(endpoint):
    most, cq = endpoint.limit("max_qp"), endpoint.create_cq(1)
    assert most >= PROMISED
    numbers = {endpoint.create_qp(cq, cq).num for _ in range(most - 1)}
    last = Side(endpoint)
    assert len(numbers | {last.qp_num}) == most
    with refused(ENOMEM):
        endpoint.create_qp(cq, cq)
    last.connect(last)
    exercise(last, SMALL)


@pytest.mark.one_kernel
def test_deep_queues(endpoint):
    side = Side(endpoint, depth=PROMISED, max_send_sge=1, max_recv_sge=1, max_inline_data=0)
    side.connect(side)
    perform(*side.series([(Op.SEND, 8)] * PROMISED))


def test_most_outstanding_reads(side):
    perform(*side.series([(Op.READ, 5000)] * MAX_RD_ATOMIC * 2))


def test_most_members_of_a_group(endpoint):
    cq, group = endpoint.create_cq(1), IPv6Address("::ffff:239.125.29.2")
    *members, surplus = (endpoint.create_qp(cq, cq, qp_type=e.IBV_QPT_UD)
                         for _ in range(endpoint.limit("max_mcast_qp_attach") + 1))
    for qp in members:
        endpoint.attach(qp, group)
    with refused(ENOMEM):
        surplus.attach(group)


def test_what_is_unsupported_is_not_advertised(endpoint):
    flags = endpoint.limit("device_cap_flags")
    assert not flags & (e.IBV_DEVICE_XRC | e.IBV_DEVICE_SRQ_RESIZE | e.IBV_DEVICE_AUTO_PATH_MIG
                        | e.IBV_DEVICE_RESIZE_MAX_WR)
    for flag in (e.IBV_DEVICE_MEM_WINDOW, e.IBV_DEVICE_MEM_WINDOW_TYPE_2B,
                 e.IBV_DEVICE_MEM_MGT_EXTENSIONS):
        assert flags & flag
    assert endpoint.extended_limit("max_dm_size") == 0
    assert endpoint.extended_limit("odp_caps").general_caps == 0

    side = Side(endpoint)
    with refused(EOPNOTSUPP):
        side.buffer(SMALL, access=e.IBV_ACCESS_ON_DEMAND)
    with refused(EOPNOTSUPP):
        Side(endpoint, qp_type=e.IBV_QPT_XRC_SEND)
    assert not side.qp.raw.query_data_in_order(e.IBV_WR_RDMA_WRITE)


def test_probing_is_quiet(endpoint, capfd):
    provoke_refusals(endpoint)
    assert capfd.readouterr() == ("", "")


@pytest.mark.exhaustive
def test_refusals_explain_themselves_on_request(link_of_endpoint):
    with Remote("env", "VERBS_LOG_LEVEL=1") as remote:
        endpoint = remote.call(Endpoint, link_of_endpoint.devices[0], link_of_endpoint.ip_version)
        remote.call(provoke_refusals, endpoint)
        lines = remote.output.splitlines()
    assert len(lines) == len(REASONS), lines
    for line, reason in zip(lines, REASONS):
        assert re.search(reason, line)
