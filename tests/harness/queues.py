"""CQs and QPs, each in its classic and its extended form behind one interface, and SRQs."""

import ctypes
import select
import socket

import pyverbs.enums as e
from pyverbs.addr import GID, AHAttr, GlobalRoute
from pyverbs.cq import CQ, CQEX, CompChannel, CqInitAttrEx, PollCqAttr
from pyverbs.mr import MWBind, MWBindInfo
from pyverbs.qp import QP, DataBuffer, QPAttr, QPCap, QPEx, QPInitAttr, QPInitAttrEx
from pyverbs.srq import SRQ, SrqAttr, SrqInitAttr
from pyverbs.wr import SGE, RecvWR, SendWR

from harness import dv, native
from harness.processes import wait_until
from harness.remote import Resident
from harness.work import ATOMICS, Completion, Op, Status

MASKS = {
    "qp_state": e.IBV_QP_STATE, "cur_qp_state": e.IBV_QP_CUR_STATE, "qkey": e.IBV_QP_QKEY,
    "pkey_index": e.IBV_QP_PKEY_INDEX, "port_num": e.IBV_QP_PORT, "ah_attr": e.IBV_QP_AV,
    "qp_access_flags": e.IBV_QP_ACCESS_FLAGS, "path_mtu": e.IBV_QP_PATH_MTU,
    "dest_qp_num": e.IBV_QP_DEST_QPN, "rq_psn": e.IBV_QP_RQ_PSN, "sq_psn": e.IBV_QP_SQ_PSN,
    "max_dest_rd_atomic": e.IBV_QP_MAX_DEST_RD_ATOMIC, "timeout": e.IBV_QP_TIMEOUT,
    "min_rnr_timer": e.IBV_QP_MIN_RNR_TIMER, "retry_cnt": e.IBV_QP_RETRY_CNT,
    "rnr_retry": e.IBV_QP_RNR_RETRY, "max_rd_atomic": e.IBV_QP_MAX_QP_RD_ATOMIC,
    "en_sqd_async_notify": e.IBV_QP_EN_SQD_ASYNC_NOTIFY, "sq_draining": e.IBV_QP_STATE,
}
_UD_OPS = e.IBV_QP_EX_WITH_SEND | e.IBV_QP_EX_WITH_SEND_WITH_IMM
_UC_OPS = (_UD_OPS | e.IBV_QP_EX_WITH_RDMA_WRITE | e.IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM
           | e.IBV_QP_EX_WITH_LOCAL_INV | e.IBV_QP_EX_WITH_BIND_MW)
_RC_OPS = (_UC_OPS | e.IBV_QP_EX_WITH_RDMA_READ | e.IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP
           | e.IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | e.IBV_QP_EX_WITH_SEND_WITH_INV
           | e.IBV_QP_EX_WITH_ATOMIC_WRITE)
SEND_OPS = {e.IBV_QPT_UD: _UD_OPS, e.IBV_QPT_UC: _UC_OPS, e.IBV_QPT_RC: _RC_OPS}
_INVALIDATING = e.IBV_WR_LOCAL_INV, e.IBV_WR_SEND_WITH_INV


def readable(fd):
    return bool(select.select([fd], [], [], 0)[0])


def _completion(wr_id, qp_num, status, opcode, byte_len, flags, imm, src_qp):
    if status:
        return Completion(wr_id, qp_num, Status(status))
    has_length = opcode & e.IBV_WC_RECV or opcode in (e.IBV_WC_RDMA_READ, e.IBV_WC_COMP_SWAP,
                                                      e.IBV_WC_FETCH_ADD)
    return Completion(wr_id, qp_num, Status.SUCCESS, opcode, byte_len if has_length else None,
                      socket.ntohl(imm) if flags & e.IBV_WC_WITH_IMM else None,
                      imm if flags & e.IBV_WC_WITH_INV else None,
                      src_qp if flags & e.IBV_WC_GRH else None)


class Handle(Resident):
    """Holds a pyverbs object as `raw`."""

    def pointer(self):
        return native.pointer(self.raw)

    def close(self):
        self.raw.close()


class Channel(Handle):
    def __init__(self, context):
        self.raw = CompChannel(context)

    def has_event(self):
        return readable(native.channel_fd(self.raw))

    def take_event(self, cq):
        """Fails if the next event is another CQ's."""
        wait_until(self.has_event, "a completion event")
        self.raw.get_cq_event(cq.raw)


class Cq(Handle):
    def __init__(self, context, depth, channel=None, vector=0):
        self.raw = CQ(context, depth, None, channel and channel.raw, vector)
        self.depth = self.raw.cqe

    def resize(self, depth):
        self.raw.resize(depth)
        self.depth = self.raw.cqe
        return self.depth

    def arm(self, solicited_only=False):
        self.raw.req_notify(solicited_only)

    def poll(self, limit=1):
        return [_completion(wc.wr_id, wc.qp_num, wc.status, wc.opcode, wc.byte_len, wc.wc_flags,
                            wc.imm_data, wc.src_qp) for wc in self.raw.poll(limit)[1]]

    def wait(self, count):
        """Returns exactly that many completions."""
        found = []
        while len(found) < count:
            try:
                found += wait_until(lambda: self.poll(count - len(found)),
                                    f"completion {len(found) + 1} of {count}")
            except TimeoutError as error:
                raise TimeoutError(f"{error}, after {found[-3:]}") from None
        return found


class ExtendedCq(Cq):
    def __init__(self, context, depth, wc_flags=0, flags=0, parent_domain=None):
        mask = e.IBV_CQ_INIT_ATTR_MASK_FLAGS | e.IBV_CQ_INIT_ATTR_MASK_PD * bool(parent_domain)
        self.raw = CQEX(context, CqInitAttrEx(
            depth, wc_flags=e.IBV_WC_STANDARD_FLAGS | wc_flags, comp_mask=mask, flags=flags,
            parent_domain=parent_domain and parent_domain.raw))

    def take_times(self):
        """Those of the next completion, by the device's clock and by the wall clock."""
        wait_until(lambda: not self.raw.start_poll(PollCqAttr()), "a completion")
        times = self.raw.read_timestamp(), self.raw.read_completion_wallclock_ns()
        self.raw.end_poll()
        return times

    def poll(self, limit=1):
        cq, found = self.raw, []
        if cq.start_poll(PollCqAttr()):
            return found
        while not found or len(found) < limit and not cq.poll_next():
            found.append(_completion(cq.wr_id, cq.read_qp_num(), cq.status, cq.read_opcode(),
                                     cq.read_byte_len(), cq.read_wc_flags(), cq.read_imm_data(),
                                     cq.read_src_qp()))
        cq.end_poll()
        return found


def address(path, hop_limit=64, **route):
    """path is (source GID index, destination GID), or None for one without a GRH."""
    if path is None:
        return AHAttr(port_num=1)
    gid = GID(path[1].packed.hex(":", 2))
    grh = GlobalRoute(gid, sgid_index=path[0], hop_limit=hop_limit, **route)
    return AHAttr(port_num=1, is_global=1, gr=grh)


def _with_sges(kind, sges, **fields):
    """pyverbs refuses to construct a request without an SGE."""
    listed = [SGE(*sge) for sge in sges or [(0, 0, 0)]]
    wr = kind(num_sge=len(listed), sg=listed, **fields)
    wr.num_sge = len(sges)
    return wr


def _chain(wrs):
    for wr, following in zip(wrs, wrs[1:]):
        wr.next_wr = following
    return wrs[0]


def _bind_info(binding):
    return MWBindInfo(binding.region.mr, *binding[1:])


class Receiver(Handle):
    def post_recv(self, receives):
        wrs = [_with_sges(RecvWR, receive.sges, wr_id=receive.wr_id) for receive in receives]
        self.raw.post_recv(_chain(wrs))


class Srq(Receiver):
    def __init__(self, pd, **attributes):
        self.raw = SRQ(pd, SrqInitAttr(SrqAttr(**attributes)))

    def modify(self, mask, **attributes):
        self.raw.modify(SrqAttr(**attributes), mask)

    def query(self, name):
        return getattr(self.raw.query(), name)


class Qp(Receiver):
    def __init__(self, context, pd, send_cq, recv_cq, qp_type=e.IBV_QPT_RC, sq_sig_all=0,
                 srq=None, **cap):
        self.raw = self._create(context, pd, qp_type=qp_type, scq=send_cq.raw, rcq=recv_cq.raw,
                                srq=srq and srq.raw, cap=QPCap(**cap), sq_sig_all=sq_sig_all)
        self.num = self.raw.qp_num

    def _create(self, context, pd, **fields):
        return QP(pd, QPInitAttr(**fields))

    def modify(self, **fields):
        attr = QPAttr()
        for name, value in fields.items():
            setattr(attr, name, address(value) if name == "ah_attr" else value)
        self.raw.modify(attr, sum(MASKS[name] for name in fields))

    def query(self, *names):
        attr, _ = self.raw.query(sum({MASKS[name] for name in names}))
        return {name: getattr(attr, name) for name in names}

    def state(self):
        return self.query("qp_state")["qp_state"]

    def capacity(self, name):
        return getattr(self.raw.query(e.IBV_QP_CAP)[1].cap, name)

    def attach(self, group):
        native.multicast("ibv_attach_mcast", self.raw, group)

    def detach(self, group):
        native.multicast("ibv_detach_mcast", self.raw, group)

    def tid_state(self):
        return dv.query_qp(self.raw)

    def set_threshold(self, threshold):
        dv.set_threshold(self.raw, threshold)

    def bind_type_1(self, send):
        window, binding = send.operands
        self.raw.bind_mw(window.raw, MWBind(_bind_info(binding), send.flags, send.wr_id))

    def post_send(self, sends):
        wrs = [_with_sges(SendWR, send.sges, wr_id=send.wr_id, opcode=send.op,
                          send_flags=send.flags,
                          imm_data=send.imm if send.op in _INVALIDATING else socket.htonl(send.imm))
               for send in sends]
        for wr, send in zip(wrs, sends):
            if send.destination:
                wr.set_wr_ud(send.destination[0].raw, *send.destination[1:])
            elif send.op == e.IBV_WR_BIND_MW:
                wr.set_bind_wr(send.operands[0].raw, _bind_info(send.operands[1]))
            elif send.op in ATOMICS:
                wr.set_wr_atomic(send.rkey, send.remote_addr, *send.operands)
            else:
                wr.set_wr_rdma(send.rkey, send.remote_addr)
        self.raw.post_send(_chain(wrs))


class ExtendedQp(Qp):
    def _create(self, context, pd, **fields):
        return QPEx(context, QPInitAttrEx(
            comp_mask=e.IBV_QP_INIT_ATTR_PD | e.IBV_QP_INIT_ATTR_SEND_OPS_FLAGS, pd=pd,
            send_ops_flags=SEND_OPS[fields["qp_type"]], **fields))

    def post_send(self, sends, abort=False):
        self.raw.wr_start()
        for send in sends:
            self.raw.wr_id = send.wr_id
            self.raw.wr_flags = send.flags & ~e.IBV_SEND_INLINE
            self._begin(send)
            if send.destination:
                self.raw.wr_set_ud_addr(send.destination[0].raw, *send.destination[1:])
            if send.op not in (e.IBV_WR_ATOMIC_WRITE, e.IBV_WR_BIND_MW, e.IBV_WR_LOCAL_INV):
                self._set_data(send.sges, send.flags & e.IBV_SEND_INLINE)
        if abort:
            self.raw.wr_abort()
        else:
            self.raw.wr_complete()

    def _begin(self, send):
        qp, target = self.raw, (send.rkey, send.remote_addr)
        call, *args = {
            Op.SEND: (qp.wr_send,),
            Op.SEND_IMM: (qp.wr_send_imm, send.imm),
            Op.WRITE: (qp.wr_rdma_write, *target),
            Op.WRITE_IMM: (qp.wr_rdma_write_imm, *target, send.imm),
            Op.READ: (qp.wr_rdma_read, *target),
            Op.CMP_SWAP: (qp.wr_atomic_cmp_swp, *target, *send.operands),
            Op.FETCH_ADD: (qp.wr_atomic_fetch_add, *target, *send.operands),
            e.IBV_WR_SEND_WITH_INV: (qp.wr_send_inv, send.imm),
            e.IBV_WR_LOCAL_INV: (qp.wr_local_inv, send.imm),
            e.IBV_WR_BIND_MW: (self._bind, send.rkey, *send.operands),
            e.IBV_WR_ATOMIC_WRITE: (self._atomic_write, *target, *send.sges),
        }[send.op]
        call(*args)

    def _bind(self, key, window, binding):
        self.raw.wr_bind_mw(window.raw, key, _bind_info(binding))

    def _atomic_write(self, rkey, addr, sge):
        self.raw.wr_atomic_write(rkey, addr, ctypes.string_at(sge.addr, 8))

    def _set_data(self, sges, inline):
        if inline and len(sges) == 1:
            self.raw.wr_set_inline_data(sges[0].addr, sges[0].length)
        elif inline:
            self.raw.wr_set_inline_data_list(len(sges), [DataBuffer(*sge[:2]) for sge in sges])
        elif len(sges) == 1:
            self.raw.wr_set_sge(SGE(*sges[0]))
        else:
            self.raw.wr_set_sge_list(len(sges), [SGE(*sge) for sge in sges])
