"""Transfers beyond those that Op names: datagrams, ATOMIC WRITE, and requests about keys."""

import pyverbs.enums as e

from harness.connection import QKEY
from harness.memory import gather, scatter
from harness.transfer import SMALL, Transfer
from harness.work import RIGHTS, Binding, Op, Status

GRH = 40


class Datagram(Transfer):
    """The receive buffer has room for the GRH in front."""

    def __init__(self, side, size=SMALL, op=Op.SEND, receiver=None, qkey=QKEY, ah=None,
                 qp_num=None, **options):
        here, self.receiver = side.endpoint, receiver or side.peer
        self.grh, body = self.receiver.buffer(GRH + size).cut([GRH, size])
        super().__init__(side, op, [side.buffer(size)], [self.grh, body], **options)
        self.destination = (ah or here.create_ah((here.gid_index, self.receiver.endpoint.gid)),
                            qp_num or self.receiver.qp_num, qkey)

    def request(self):
        return super().request()._replace(destination=self.destination)

    def apply(self):
        self.grh.accept()
        scatter(self.remote[1:], gather(self.local))

    def received(self, status=Status.SUCCESS):
        completion = super().received(status)._replace(qp_num=self.receiver.qp_num)
        return completion if status else completion._replace(byte_len=GRH + self.length,
                                                             src_qp=self.side.qp_num)


class Variant(Transfer):
    """Does to memory what its `op` does, but has opcodes of its own."""

    def request(self):
        return super().request()._replace(op=self.wr_opcode, **self.fields)

    def sent(self, status=Status.SUCCESS):
        completion = super().sent(status)
        return completion if status else completion._replace(opcode=self.wc_opcode)


class AtomicWrite(Variant):
    wr_opcode, wc_opcode, fields = e.IBV_WR_ATOMIC_WRITE, e.IBV_WC_ATOMIC_WRITE, {}

    def __init__(self, side, target):
        super().__init__(side, Op.WRITE, [side.buffer(8)], [target], flags=e.IBV_SEND_INLINE)


class SendWithInvalidate(Variant):
    wr_opcode, wc_opcode = e.IBV_WR_SEND_WITH_INV, e.IBV_WC_SEND

    def __init__(self, side, key, size=SMALL):
        super().__init__(side, Op.SEND, [side.buffer(size)], [side.peer.buffer(size)])
        self.fields = {"imm": key}

    def received(self, status=Status.SUCCESS):
        completion = super().received(status)
        return completion if status else completion._replace(invalidated=self.fields["imm"])


class Invalidate(Variant):
    wr_opcode, wc_opcode = e.IBV_WR_LOCAL_INV, e.IBV_WC_LOCAL_INV

    def __init__(self, side, key):
        super().__init__(side, Op.WRITE, [], [])
        self.fields = {"imm": key}


class Bind(Variant):
    """`view` is the span as the peer is to address it."""

    wr_opcode, wc_opcode = e.IBV_WR_BIND_MW, e.IBV_WC_BIND_MW

    def __init__(self, side, window, span, access=RIGHTS):
        super().__init__(side, Op.WRITE, [], [],
                         operands=(window, Binding(span.buffer.region, span.addr, span.length,
                                                   access)))
        old = window.key()
        key = old & ~0xff | (old + 1) & 0xff
        self.fields = {"rkey": key}
        self.view = span._replace(rkey=key,
                                  addr=0 if access & e.IBV_ACCESS_ZERO_BASED else span.addr)
