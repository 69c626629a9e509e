"""The two sides of a connection, and checked transfers between them."""

import pyverbs.enums as e

from harness.memory import Buffer
from harness.transfer import SMALL, Transfer
from harness.work import ATOMICS, RIGHTS, Op, Status

MAX_SGE = 16
MAX_INLINE = 512
MAX_RD_ATOMIC = 32
PSN = 0x123456
QKEY = 0x11223344

# The attributes that a type of QP lacks.
_NOT_UC = {"max_dest_rd_atomic", "min_rnr_timer", "timeout", "retry_cnt", "rnr_retry",
           "max_rd_atomic"}
_LACKS = {e.IBV_QPT_RC: {"qkey"}, e.IBV_QPT_UC: _NOT_UC | {"qkey"},
          e.IBV_QPT_UD: _NOT_UC | {"qp_access_flags", "ah_attr", "dest_qp_num", "path_mtu",
                                   "rq_psn"}}


def steps(path, dest_qp_num, path_mtu, qp_type=e.IBV_QPT_RC, **changes):
    """The attributes that take a QP to INIT, RTR and RTS."""
    return [{name: changes.get(name, value) for name, value in step.items()
             if name not in _LACKS[qp_type]} for step in (
        dict(qp_state=e.IBV_QPS_INIT, pkey_index=0, port_num=1, qp_access_flags=RIGHTS, qkey=QKEY),
        dict(qp_state=e.IBV_QPS_RTR, ah_attr=path, dest_qp_num=dest_qp_num, path_mtu=path_mtu,
             rq_psn=PSN, max_dest_rd_atomic=MAX_RD_ATOMIC, min_rnr_timer=14),
        # A second for each try, which outlasts the stalls of a busy machine.
        dict(qp_state=e.IBV_QPS_RTS, sq_psn=PSN, timeout=18, retry_cnt=7, rnr_retry=7,
             max_rd_atomic=MAX_RD_ATOMIC))]


class Side:
    """A QP, its CQs and its buffers."""

    def __init__(self, endpoint, depth=64, extended=False, send_cq=None, recv_cq=None, **options):
        self.endpoint = endpoint
        self.send_cq = send_cq or endpoint.create_cq(depth, extended)
        self.recv_cq = recv_cq or endpoint.create_cq(depth, extended)
        self.qp = endpoint.create_qp(self.send_cq, self.recv_cq, extended, **{
            "max_send_wr": depth, "max_recv_wr": depth, "max_send_sge": MAX_SGE,
            "max_recv_sge": MAX_SGE, "max_inline_data": MAX_INLINE, **options})
        self.qp_num = self.qp.num
        self.qp_type = options.get("qp_type", e.IBV_QPT_RC)
        self.receiver = options.get("srq") or self.qp
        self.signals_all = options.get("sq_sig_all")
        self.buffers = []
        self.peer = None

    def steps_to(self, peer, **changes):
        here, there = self.endpoint, peer.endpoint
        return steps(**{"path": (here.gid_index, there.gid), "dest_qp_num": peer.qp_num,
                        "path_mtu": here.mtu, "qp_type": self.qp_type, **changes})

    def connect(self, peer, state=e.IBV_QPS_RTS, **changes):
        self.peer = peer
        for step in self.steps_to(peer, **changes)[:state]:
            self.qp.modify(**step)

    def buffer(self, size, **options):
        self.buffers.append(Buffer(self.endpoint, size, **options))
        return self.buffers[-1].whole

    def transfer(self, op, size=SMALL, local=None, remote=None, **options):
        """Makes a new buffer for each end that is not given as a list of spans."""
        size = 8 if op in ATOMICS else size
        return Transfer(self, op, [self.buffer(size)] if local is None else local,
                        [self.peer.buffer(size)] if remote is None else remote, **options)

    def series(self, requests, **options):
        """A transfer for each (op, size), all within one buffer at either end."""
        sizes = [8 if op in ATOMICS else size for op, size in requests]
        slots = [size + 16 - size % 8 for size in sizes]
        here, there = (side.buffer(sum(slots)).cut(slots) for side in (self, self.peer))
        return [Transfer(self, op, [local.part(0, size)], [remote.part(0, size)], **options)
                for (op, _), size, local, remote in zip(requests, sizes, here, there)]

    def post(self, *transfers):
        self.qp.post_send([transfer.request() for transfer in transfers])

    def post_receives(self, *transfers):
        """For those of the peer's transfers that need one."""
        if receives := [transfer.receive() for transfer in transfers if transfer.needs_receive]:
            self.receiver.post_recv(receives)

    def verify(self):
        for buffer in self.buffers:
            buffer.verify()


def connect(first, second, **changes):
    first.connect(second, **changes)
    second.connect(first, **changes)
    return first, second


def expect(cq, completions):
    """The CQ gives exactly these."""
    assert cq.wait(len(completions)) == completions
    assert cq.poll() == []


def verify(*sides):
    for side in dict.fromkeys(end for side in sides for end in (side, side.peer)):
        side.verify()


def _by_side(transfers):
    groups = {}
    for transfer in transfers:
        groups.setdefault(transfer.side, []).append(transfer)
    return groups


def start(*transfers):
    groups = _by_side(transfers)
    for side, group in groups.items():
        side.peer.post_receives(*group)
    for side, group in groups.items():
        side.post(*group)


def finish(*transfers):
    """Checks every completion and every byte, as if the transfers had run in order."""
    groups = _by_side(transfers)
    for side, group in groups.items():
        expect(side.send_cq, [transfer.sent() for transfer in group if transfer.signalled])
    for side, group in groups.items():
        expect(side.peer.recv_cq,
               [transfer.received() for transfer in group if transfer.needs_receive])
    for transfer in transfers:
        transfer.apply()
    verify(*groups)


def perform(*transfers):
    start(*transfers)
    finish(*transfers)


def exercise(side, size):
    """Each operation once."""
    perform(*side.series([(op, size) for op in Op]))


def fail(transfer, status):
    """Posts a transfer that must fail, and a good one behind it that must have no effect."""
    side = transfer.side
    follower = side.transfer(Op.WRITE)
    side.post(transfer, follower)
    expect(side.send_cq, [transfer.sent(status), follower.sent(Status.WR_FLUSH_ERR)])
    assert side.qp.state() == e.IBV_QPS_ERR
