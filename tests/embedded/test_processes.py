"""Many processes share one device, and come and go."""

import os
import signal

import pyverbs.enums as e

from harness.connection import Side, connect, exercise, expect, perform
from harness.embedded import connect_processes
from harness.endpoint import Endpoint
from harness.fork import use_device_in_child
from harness.transfer import LARGE, MIB, SMALL
from harness.work import Op, Status


def test_sixteen_processes_at_once(spawn):
    remotes = [spawn() for _ in range(16)]
    endpoints = [remote.call(Endpoint) for remote in remotes]
    assert len({endpoint.limit("node_guid") for endpoint in endpoints}) == 1

    ring = zip(endpoints, endpoints[1:] + endpoints[:1])
    star = ((endpoint, endpoints[0]) for endpoint in endpoints[2:-1])
    pairs = [connect(Side(first), Side(second)) for first, second in (*ring, *star)]
    assert len({side.qp_num for pair in pairs for side in pair}) == 2 * len(pairs)
    perform(*(transfer for side, _ in pairs for transfer in side.series(
        [(Op.SEND, SMALL), (Op.WRITE, LARGE), (Op.READ, LARGE)])))


def test_killed_process_fails_only_its_own_connections(spawn):
    # The victim comes first, so that whatever is shared was made by it.
    victim = spawn()
    doomed, survivor, bystander = (remote.call(Endpoint) for remote in (victim, spawn(), spawn()))
    _, bereaved = connect(Side(doomed), Side(survivor), timeout=17, retry_cnt=1)
    unharmed, _ = connect(Side(survivor), Side(bystander))
    exercise(bereaved, LARGE)
    exercise(unharmed, LARGE)

    # Stopped first, it dies with data on its way in.
    flood = bereaved.series([(Op.WRITE, MIB)] * 16)
    pid = victim.call(os.getpid)
    os.kill(pid, signal.SIGSTOP)
    os.waitid(os.P_PID, pid, os.WSTOPPED)
    bereaved.post(*flood)
    os.kill(pid, signal.SIGKILL)
    assert victim.wait() == -signal.SIGKILL

    expect(bereaved.send_cq, [flood[0].sent(Status.RETRY_EXC_ERR)]
           + [transfer.sent(Status.WR_FLUSH_ERR) for transfer in flood[1:]])
    assert bereaved.qp.state() == e.IBV_QPS_ERR
    exercise(unharmed, LARGE)
    exercise(connect(Side(survivor), Side(spawn().call(Endpoint)))[0], LARGE)


def test_target_that_calls_no_verbs_is_served(spawn):
    side, _ = connect_processes(spawn(), spawn())
    transfers = side.series([(Op.WRITE, SMALL), (Op.READ, SMALL), (Op.FETCH_ADD, 8),
                             (Op.WRITE, 8 * MIB), (Op.READ, 8 * MIB)])
    # All the while, the target sleeps in a read of its pipe.
    for transfer in transfers:
        side.post(transfer)
        expect(side.send_cq, [transfer.sent()])
        transfer.apply()
    side.verify()
    side.peer.verify()


def test_forked_child_opens_the_device_anew(spawn):
    parent = spawn()
    pair = connect_processes(parent, spawn())
    exercise(pair[0], LARGE)
    assert parent.call(use_device_in_child) == 0, parent.output
    for side in pair:
        exercise(side, LARGE)
