"""Asking for too much, as middleware does to find a device's limits."""

import pytest
import pyverbs.enums as e
from pyverbs.pyverbs_error import PyverbsRDMAError

from harness.connection import Side
from harness.work import Op

# What the provider logs, and how to make it do so on a side in RTS.
REASONS = {
    "max_inline_data is 513, .* 512": lambda side: Side(side.endpoint, max_inline_data=513),
    "max_send_sge is 17, .* 16": lambda side: Side(side.endpoint, max_send_sge=17),
    "max_recv_wr is 32769, .* 32768": lambda side: Side(side.endpoint, max_recv_wr=32769),
    "qp_type is 8; only RC": lambda side: Side(side.endpoint, qp_type=e.IBV_QPT_RAW_PACKET),
    "cqe is 2000000, .* 1048576": lambda side: side.endpoint.create_cq(2_000_000),
    "cqe is 0, .* 1048576": lambda side: side.send_cq.resize(0),
    "max_wr is 32769, .* 32768": lambda side: side.endpoint.create_srq(32769),
    "type is 3, .* 1 to 2": lambda side: side.endpoint.create_window(3),
    "is_global is 0, .* 1": lambda side: side.endpoint.create_ah(None),
    "sgid_index is 99, .* 31": lambda side: side.endpoint.create_ah((99, side.endpoint.gid)),
    "access is 0x2, .* local write": lambda side: side.buffer(1, access=2),
    "min_rnr_timer is 32, .* 31": lambda side: side.qp.modify(min_rnr_timer=32),
    "inline length is 600, .* 512":
        lambda side: side.post(side.transfer(Op.SEND, 600, flags=e.IBV_SEND_INLINE)),
    "num_sge is 17, .* 16":
        lambda side: side.post(side.transfer(Op.SEND, local=side.buffer(17).cut([1] * 17))),
}


def provoke_refusals(endpoint):
    side = Side(endpoint)
    side.connect(side)
    for provoke in REASONS.values():
        with pytest.raises(PyverbsRDMAError):
            provoke(side)
