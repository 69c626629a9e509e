"""Work requests and completions as plain values, which can pass between processes."""

from enum import IntEnum
from typing import NamedTuple

import pyverbs.enums as e


class Op(IntEnum):
    SEND = e.IBV_WR_SEND
    SEND_IMM = e.IBV_WR_SEND_WITH_IMM
    WRITE = e.IBV_WR_RDMA_WRITE
    WRITE_IMM = e.IBV_WR_RDMA_WRITE_WITH_IMM
    READ = e.IBV_WR_RDMA_READ
    CMP_SWAP = e.IBV_WR_ATOMIC_CMP_AND_SWP
    FETCH_ADD = e.IBV_WR_ATOMIC_FETCH_AND_ADD

    # pytest names a parameter by this.
    def __str__(self):
        return self.name


SENDS = Op.SEND, Op.SEND_IMM
WRITES = Op.WRITE, Op.WRITE_IMM
ATOMICS = Op.CMP_SWAP, Op.FETCH_ADD
WITH_IMM = Op.SEND_IMM, Op.WRITE_IMM

_STATUSES = """SUCCESS LOC_LEN_ERR LOC_QP_OP_ERR LOC_PROT_ERR WR_FLUSH_ERR BAD_RESP_ERR
    LOC_ACCESS_ERR REM_INV_REQ_ERR REM_ACCESS_ERR REM_OP_ERR RETRY_EXC_ERR RNR_RETRY_EXC_ERR
    MW_BIND_ERR"""
Status = IntEnum("Status", {name: getattr(e, "IBV_WC_" + name) for name in _STATUSES.split()})

RIGHTS = (e.IBV_ACCESS_LOCAL_WRITE | e.IBV_ACCESS_REMOTE_WRITE | e.IBV_ACCESS_REMOTE_READ
          | e.IBV_ACCESS_REMOTE_ATOMIC)


class Sge(NamedTuple):
    addr: int
    length: int
    key: int


class Send(NamedTuple):
    wr_id: int
    op: int
    sges: list
    flags: int
    remote_addr: int
    rkey: int
    imm: int  # or the key to invalidate
    operands: tuple  # (compare, swap), (add,) or (window, Binding)
    destination: tuple | None = None  # (AH, QP number, Q_Key)


class Binding(NamedTuple):
    region: object
    addr: int
    length: int
    access: int


class Receive(NamedTuple):
    wr_id: int
    sges: list


class Completion(NamedTuple):
    """A field is None where verbs leaves it undefined."""

    wr_id: int
    qp_num: int
    status: Status
    opcode: int | None = None
    byte_len: int | None = None
    imm: int | None = None
    invalidated: int | None = None
    src_qp: int | None = None
