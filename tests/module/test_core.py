"""Where the module must allow for the ways of the RDMA core."""

import ctypes
from errno import EOPNOTSUPP
from ipaddress import IPv6Address

import pyverbs.enums as e

from harness import native
from harness.connection import Side
from harness.links import GUEST_DEVICES
from harness.processes import attempt, run

GROUP = IPv6Address("::ffff:239.125.29.3")


def test_group_joined_under_two_lids(open_device):
    """The provider always passes LID 0, so this issues the commands itself."""
    verbs = ctypes.CDLL("libibverbs.so.1")
    qp = Side(open_device(GUEST_DEVICES[0]), qp_type=e.IBV_QPT_UD).qp.raw
    for command in verbs.ibv_cmd_attach_mcast, verbs.ibv_cmd_detach_mcast:
        for lid in 0xc001, 0xc002:
            assert command(ctypes.c_void_p(native.pointer(qp)), GROUP.packed, lid) == 0
    assert str(GROUP.ipv4_mapped) not in run("ip", "maddress")
    qp.close()


def test_name_is_taken():
    status, output = attempt("rdma", "link", "add", GUEST_DEVICES[0], "type", "hfi1tid",
                             "netdev", "lo")
    assert status and "File exists" in output


def test_kernel_verbs_are_closed_to_programs(open_device):
    """They trust the rings, which a program can write to."""
    verbs, side = ctypes.CDLL("libibverbs.so.1"), Side(open_device(GUEST_DEVICES[0]))
    side.connect(side)
    cq, qp, srq = (ctypes.c_void_p(made.pointer())
                   for made in (side.send_cq, side.qp, side.endpoint.create_srq(1)))
    # All zeros is a work request with no SGEs.
    request, bad = ctypes.create_string_buffer(256), ctypes.byref(ctypes.c_void_p())
    assert verbs.ibv_cmd_poll_cq(cq, 1, request) == -1
    assert verbs.ibv_cmd_req_notify_cq(cq, 0) == EOPNOTSUPP
    assert verbs.ibv_cmd_post_send(qp, request, bad) == EOPNOTSUPP
    assert verbs.ibv_cmd_post_recv(qp, request, bad) == EOPNOTSUPP
    assert verbs.ibv_cmd_post_srq_recv(srq, request, bad) == EOPNOTSUPP
