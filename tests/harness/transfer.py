"""One request, and the completions and changes to memory that verbs prescribes for it."""

import itertools
import sys

import pyverbs.enums as e

from harness.memory import gather, scatter
from harness.work import ATOMICS, SENDS, WITH_IMM, WRITES, Completion, Op, Receive, Send, Status

KIB = 1 << 10
MIB = 1 << 20
BURST = 64 * KIB
# The shortest request to go by TID RDMA, and also the longest segment.
SEGMENT = 256 * KIB
SMALL = 200
LARGE = SEGMENT + 12345

_OPCODES = {
    **dict.fromkeys(SENDS, e.IBV_WC_SEND), **dict.fromkeys(WRITES, e.IBV_WC_RDMA_WRITE),
    Op.READ: e.IBV_WC_RDMA_READ, Op.CMP_SWAP: e.IBV_WC_COMP_SWAP,
    Op.FETCH_ADD: e.IBV_WC_FETCH_ADD,
}
# Wide enough to show a field that is cut short or swapped.
_ids = itertools.count(0xfedcba98_76540000)


def word(value):
    return (value % 2**64).to_bytes(8, sys.byteorder)


class Transfer:
    """`remote` is a SEND's receive list, or holds the one target of another request."""

    def __init__(self, side, op, local, remote, flags=0, signalled=True, operands=None):
        self.side, self.op, self.local, self.remote = side, op, local, remote
        self.flags = flags | (e.IBV_SEND_SIGNALED if signalled else 0)
        self.signalled = signalled or side.signals_all
        self.wr_id, self.recv_id = next(_ids), next(_ids)
        self.imm = self.wr_id % 2**32 if op in WITH_IMM else None
        self.needs_receive = op in SENDS or op == Op.WRITE_IMM
        self.length = sum(span.length for span in local)
        self.operands = operands or (self._effective_operands() if op in ATOMICS else ())

    def _effective_operands(self):
        if self.op == Op.FETCH_ADD:
            return (self.wr_id,)
        return int.from_bytes(self.remote[0].expected, sys.byteorder), self.wr_id

    def request(self):
        target = (0, 0)
        if self.remote and self.op not in SENDS:
            target = self.remote[0].addr, self.remote[0].rkey
        return Send(self.wr_id, self.op, [span.sge for span in self.local], self.flags, *target,
                    self.imm or 0, self.operands)

    def receive(self):
        return Receive(self.recv_id, [span.sge for span in self.remote if self.op in SENDS])

    def apply(self):
        """Makes its changes to the model of memory."""
        if self.op in SENDS + WRITES:
            scatter(self.remote, gather(self.local))
            return
        data = gather(self.remote)
        scatter(self.local, data)
        if self.op == Op.FETCH_ADD:
            scatter(self.remote, word(int.from_bytes(data, sys.byteorder) + self.operands[0]))
        elif self.op == Op.CMP_SWAP and data == word(self.operands[0]):
            scatter(self.remote, word(self.operands[1]))

    def sent(self, status=Status.SUCCESS):
        """The requester's completion."""
        if status:
            return Completion(self.wr_id, self.side.qp_num, status)
        return Completion(self.wr_id, self.side.qp_num, status, _OPCODES[self.op],
                          None if self.op in SENDS + WRITES else self.length)

    def received(self, status=Status.SUCCESS):
        """The responder's completion."""
        qp_num = self.side.peer.qp_num
        if status:
            return Completion(self.recv_id, qp_num, status)
        opcode = e.IBV_WC_RECV if self.op in SENDS else e.IBV_WC_RECV_RDMA_WITH_IMM
        return Completion(self.recv_id, qp_num, status, opcode, self.length, self.imm)
