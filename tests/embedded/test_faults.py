"""Registered memory is not pinned, so the device must survive its loss."""

import ctypes
import faulthandler
import resource
import signal
import subprocess

import pytest

from harness.connection import Side, connect, exercise, expect
from harness.embedded import connect_processes
from harness.endpoint import Endpoint
from harness.transfer import LARGE, SMALL
from harness.work import Op, Status

REQUESTS = [(Op.FETCH_ADD, 8)] + [(op, size) for op in (Op.SEND, Op.WRITE, Op.READ)
                                  for size in (SMALL, LARGE)]


def lose(transfer, span, status):
    """Unmaps one of a transfer's buffers, and then tries it."""
    side = transfer.side
    side.peer.post_receives(transfer)
    span.buffer.region.unmap()
    side.post(transfer)
    expect(side.send_cq, [transfer.sent(status)])


def check_unmapped_buffers(near, far):
    for op, size in REQUESTS:
        transfer = connect(Side(near), Side(far))[0].transfer(op, size)
        lose(transfer, transfer.local[0], Status.LOC_PROT_ERR)

        transfer = connect(Side(near), Side(far))[0].transfer(op, size)
        lose(transfer, transfer.remote[0],
             Status.REM_OP_ERR if op == Op.SEND else Status.REM_ACCESS_ERR)
        if op == Op.SEND:
            expect(transfer.side.peer.recv_cq, [transfer.received(Status.LOC_PROT_ERR)])
        transfer.side.verify()
    exercise(connect(Side(near), Side(far))[0], LARGE)


@pytest.mark.parametrize("processes", [1, 2])
def test_unmapped_buffer_is_a_protection_error(spawn, processes):
    endpoints = [spawn().call(Endpoint) for _ in range(processes)]
    check_unmapped_buffers(endpoints[0], endpoints[-1])


@pytest.mark.parametrize("link_options", [[]], ids=["shared"])
@pytest.mark.parametrize("handler", ["none", "before", "after"])
def test_programs_own_faults_reach_its_own_handler(spawn, handler):
    """The handler is set before or after the device is opened."""
    program = spawn()
    program.call(resource.setrlimit, resource.RLIMIT_CORE, (0, 0))
    if handler == "before":
        program.call(faulthandler.enable)
    side, _ = connect_processes(program, spawn())
    exercise(side, SMALL)
    if handler == "after":
        program.call(faulthandler.enable)
    # Python's child of vfork() resets the handlers, which must not reach its parent's.
    program.call(subprocess.check_call, ["true"])

    transfer = side.transfer(Op.WRITE)
    lose(transfer, transfer.local[0], Status.LOC_PROT_ERR)
    assert program.output == ""

    with pytest.raises(EOFError):
        program.call(ctypes.string_at, 8, 8)
    assert program.wait() == -signal.SIGSEGV
    assert ("Segmentation fault" in program.output) == (handler != "none")
