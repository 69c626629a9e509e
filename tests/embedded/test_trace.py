"""`hfi1tid run --trace`."""

import os
import re

from harness.connection import exercise
from harness.embedded import connect_processes, hosted
from harness.processes import attempt
from harness.remote import Remote
from harness.transfer import MIB

LINE = re.compile(r"(\d+\.\d{9}) (\d+) (\w+): qp=(0x[0-9a-f]+)( \w+=\d+){4}")


def test_processes_share_the_file(namespace, stack, tmp_path):
    trace = tmp_path / "trace"
    prefix = hosted(namespace, "--wire", "--trace", trace)
    remotes = [stack.enter_context(Remote(*prefix)) for _ in range(2)]
    pids = [remote.call(os.getpid) for remote in remotes]
    sides = connect_processes(*remotes)
    owners = {(pid, side.qp_num) for pid, side in zip(pids, sides)}
    for _ in range(2):
        exercise(sides[0], MIB)
    assert [remote.finish() for remote in remotes] == [0, 0]

    lines = [LINE.fullmatch(line) for line in trace.read_text().splitlines()]
    assert all(lines)
    assert {(int(line[2]), int(line[4], 16)) for line in lines} == owners
    assert {"tid_flow_alloc", "tid_build", "tid_receive", "rc_ack"} <= {line[3] for line in lines}


def test_file_that_cannot_be_written_is_named(namespace):
    status, output = attempt(*hosted(namespace, "--trace", "/dev/null/trace"), "echo", "ran")
    assert (status, output) == (125, "hfi1tid: cannot write /dev/null/trace: Not a directory\n")
