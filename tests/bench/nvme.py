"""The kernel's NVMe-oF host and target over a contender's link, timed by fio. For the guest."""

import json
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from contenders import KIB, MIB, RUN_TIMEOUT, BenchError, Contender, End, run

TARGET = Path("/sys/kernel/config/nvmet")
# Each is an access, its size and how many are open.
LOADS = (("randread", 4 * KIB, 1), ("randread", 4 * KIB, 8), ("read", MIB, 8), ("write", MIB, 8))


@cache
def load_drivers() -> None:
    run("modprobe", "brd", "rd_nr=1", "rd_size=65536")
    run("modprobe", "-a", "configfs", "nvme-rdma", "nvmet-rdma")
    run("mount", "-t", "configfs", "config", str(TARGET.parent))


def configure(folder: Path, **settings: str) -> Path:
    folder.mkdir()
    for name, value in settings.items():
        (folder / name).write_text(value)
    return folder


def attach(stack: ExitStack, client: End, server: End) -> Path:
    """Serves a RAM disk, and returns the disk as which the client sees it."""
    load_drivers()
    name = f"nqn.2014-08.org.example:{server.device}"
    subsystem = configure(TARGET / "subsystems" / name, attr_allow_any_host="1")
    configure(subsystem / "namespaces/1", device_path="/dev/ram0", enable="1")
    port = configure(TARGET / "ports" / server.address.split(".")[-1], addr_trtype="rdma",
                     addr_adrfam="ipv4", addr_traddr=server.address, addr_trsvcid="4420")
    (port / "subsystems" / name).symlink_to(subsystem)
    stack.callback((port / "subsystems" / name).unlink)

    others = set(Path("/dev").glob("nvme*n1"))
    Path("/dev/nvme-fabrics").write_text(f"transport=rdma,nqn={name},traddr={server.address},"
                                         f"host_traddr={client.address},keep_alive_tmo=600")
    deadline = time.monotonic() + RUN_TIMEOUT
    while not (new := set(Path("/dev").glob("nvme*n1")) - others):
        if time.monotonic() > deadline:
            raise BenchError("no NVMe disk appeared")
        time.sleep(0.05)
    (disk,) = new
    for controller in Path("/sys/class/nvme").iterdir():
        stack.callback((controller / "delete_controller").write_text, "1")
    return disk


def bandwidth(disk: Path, access: str, size: int, depth: int) -> float:
    output = run("fio", "--name=bench", f"--filename={disk}", f"--rw={access}", f"--bs={size}",
                 "--direct=1", "--ioengine=libaio", f"--iodepth={depth}", "--thread",
                 "--time_based", "--runtime=1", "--output-format=json")
    return float(json.loads(output)["jobs"][0][access.removeprefix("rand")]["bw_bytes"]) / MIB


def bandwidths(contender: Contender) -> dict[tuple[str, int, int], float]:
    with ExitStack() as stack:
        disk = attach(stack, contender.client, contender.server)
        figures = {load: bandwidth(disk, *load) for load in LOADS}
    return figures
