"""The kernel's NVMe-oF host and target, as users of the module's kernel verbs."""

import mmap
import os
import random
import re
from pathlib import Path

import pytest

from harness.links import GUEST_DEVICES
from harness.module import counters
from harness.processes import run, wait_until
from harness.transfer import KIB, MIB

NQN = "nqn.2014-08.org.example:hfi1tid"
TARGET = "192.0.2.2"
CONFIG = Path("/sys/kernel/config")
RAM_DISK = "/dev/ram0"
DISK_SIZE = 64 * MIB


@pytest.fixture(scope="module")
def drivers():
    run("modprobe", "brd", "rd_nr=1", f"rd_size={DISK_SIZE // KIB}")
    run("modprobe", "-a", "nvme-rdma", "configfs")
    run("mount", "-t", "configfs", "config", CONFIG)
    yield
    run("umount", CONFIG)
    run("rmmod", "nvme-rdma", "brd")


def configure(stack, folder, **settings):
    folder.mkdir()
    stack.callback(folder.rmdir)
    for name, value in settings.items():
        (folder / name).write_text(str(value))
    return folder


def serve(stack, use_srq):
    run("modprobe", "nvmet-rdma", f"use_srq={use_srq:d}")
    stack.callback(run, "rmmod", "nvmet-rdma")
    subsystem = configure(stack, CONFIG / "nvmet/subsystems" / NQN, attr_allow_any_host=1)
    configure(stack, subsystem / "namespaces/1", device_path=RAM_DISK, enable=1)
    port = configure(stack, CONFIG / "nvmet/ports/1", addr_trtype="rdma", addr_adrfam="ipv4",
                     addr_traddr=TARGET, addr_trsvcid=4420)
    (port / "subsystems" / NQN).symlink_to(subsystem)
    stack.callback((port / "subsystems" / NQN).unlink)


def attach(stack, host):
    """Returns the path of the disk."""
    with open("/dev/nvme-fabrics", "r+b", buffering=0) as fabrics:
        fabrics.write(f"transport=rdma,nqn={NQN},traddr={TARGET},host_traddr={host},"
                      "keep_alive_tmo=60".encode())
        instance = re.match(r"instance=(\d+)", fabrics.read(100).decode())[1]
    stack.callback(Path(f"/sys/class/nvme/nvme{instance}/delete_controller").write_text, "1")
    return wait_until(lambda: list(Path("/dev").glob("nvme*n1")), "the disk")[0]


def move(operation, path, memory, sizes):
    """Passes by the page cache, in requests of the given sizes."""
    disk, offset = os.open(path, os.O_RDWR | os.O_DIRECT), 0
    try:
        for size in sizes:
            assert operation(disk, [memoryview(memory)[offset:offset + size]], offset) == size
            offset += size
    finally:
        os.close(disk)


@pytest.mark.parametrize("host, counter, total, use_srq", [
    pytest.param("192.0.2.1", "tx_bytes", DISK_SIZE, False, id="veth"),
    pytest.param(TARGET, "local_tx_bytes", 8 * MIB, True, id="one-device-srq")])
def test_write_and_read_back(drivers, stack, host, counter, total, use_srq):
    serve(stack, use_srq)
    disk = attach(stack, host)
    before = counters(GUEST_DEVICES[1])[counter]

    # The shortest travel within their command, and the longest make several commands.
    sizes = [512, 3584, 4 * KIB, 56 * KIB, 4 * MIB - 64 * KIB] * (total // (4 * MIB))
    written = mmap.mmap(-1, total)
    written.write(random.Random(total).randbytes(total))
    move(os.pwritev, disk, written, sizes)

    for path in disk, RAM_DISK:
        read = mmap.mmap(-1, total)
        move(os.preadv, path, read, sizes[::-1])
        same = read[:] == written[:]
        assert same, f"{path} has other data"
    assert counters(GUEST_DEVICES[1])[counter] - before >= total
