"""What the device opens, and that it leaves nothing behind."""

import os

import pytest

from harness.connection import exercise
from harness.embedded import connect_processes
from harness.network import ROCE_PORT, TIME_WAIT
from harness.processes import wait_until
from harness.programs import Embedded
from harness.transfer import LARGE

SCRATCH_FOLDERS = "/tmp", "/dev/shm", "/run"


def test_network_port_is_open_only_when_asked_for(spawn, namespace, link_options):
    exercise(connect_processes(spawn(), spawn())[0], LARGE)
    assert not namespace.ports("tcp")
    if link_options:
        assert ROCE_PORT in namespace.ports("udp")
    else:
        assert not namespace.ports("udp") and namespace.traffic("lo") == 0


def holdings(remote):
    """Its descriptors, threads and shared mappings."""
    process = f"/proc/{remote.call(os.getpid)}"
    with open(f"{process}/maps") as maps:
        shared = [line for line in maps if line.split()[1].endswith("s")]
    return sorted(os.listdir(f"{process}/fd")), os.listdir(f"{process}/task"), shared


def test_closing_the_device_frees_descriptors_threads_and_mappings(spawn):
    remotes = spawn(), spawn()
    before = [holdings(remote) for remote in remotes]
    for _ in range(2):
        pair = connect_processes(*remotes)
        exercise(pair[0], LARGE)
        for side, remote, held in zip(pair, remotes, before):
            assert holdings(remote) != held
            side.endpoint.close()
            # A thread that has been joined stays in /proc for a moment.
            wait_until(lambda: holdings(remote)[1] == held[1], "the device's threads to end")
            assert holdings(remote) == held


@pytest.mark.parametrize("killed", [False, True], ids=["exit", "killed"])
def test_programs_leave_no_file_port_or_process(namespace, stack, installed_tool, public_folder,
                                                link_options, killed):
    for folder in SCRATCH_FOLDERS:
        namespace.run("mount", "-t", "tmpfs", "scratch", folder)
    setup = Embedded([namespace] * 2, public_folder, *link_options, tool=installed_tool)
    if killed:
        ends = setup.start(stack, "ibv_rc_pingpong", "-g", 0, "-n", 10**7)
        # The programs have connected when their TCP session has come and gone.
        wait_until(lambda: namespace.ports("tcp", TIME_WAIT), "the programs to connect")
        for end in ends:
            end.child.kill()
    else:
        setup.run(stack, "ibv_rc_pingpong", "-g", 0, "-n", 10, payload=1)

    wait_until(lambda: not namespace.inhabitants(), "every process to end")
    wait_until(lambda: not namespace.ports("udp"), "the UDP port to close")
    assert [path for folder in SCRATCH_FOLDERS for path in namespace.file(folder).iterdir()] == []
