"""Where the module must allow for the ways of the RDMA core."""

import ctypes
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
