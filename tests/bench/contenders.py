"""One timed run of a stock benchmark program, between a server and a client."""

import ctypes
import json
import math
import os
import select
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

ROOT = Path(__file__).resolve().parents[2]
TOOL = str(ROOT / "build/bin/hfi1tid")
KIB = 1 << 10
MIB = 1 << 20
CLONE_NEWNET = 0x40000000
RUN_TIMEOUT = 120


class BenchError(Exception):
    """A run failed, or did not measure what it was meant to."""


class NoFigure(BenchError):
    """A run that is worth repeating, as when perftest fails to calibrate its clock."""


def run(*command: str) -> str:
    """Returns the output of a command that must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=RUN_TIMEOUT)
    if done.returncode:
        raise BenchError(f"{' '.join(command)}: status {done.returncode}\n"
                         f"{done.stdout}{done.stderr}")
    return done.stdout


@dataclass(frozen=True)
class Cell:
    test: str  # as perftest names it: write_bw, send_lat, ...
    size: int
    options: tuple[str, ...] = ()  # for perftest
    one_core: bool = False

    @property
    def is_latency(self) -> bool:
        return self.test.endswith("_lat")


@dataclass(frozen=True)
class Sample:
    value: float  # MiB/s, or the median latency in microseconds
    tid_share: float | None
    tail: float | None  # the 99th percentile of a latency


def set_namespace(file: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(file, CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "setns")


@dataclass(frozen=True)
class End:
    """Where a server or a client runs."""

    address: str
    netdev: str = ""
    namespace: str = ""
    device: str = "hfi1tid0"

    def enter(self) -> list[str]:
        return ["ip", "netns", "exec", self.namespace] if self.namespace else []

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Under emulation this is far cheaper than enter(), but it leaves /sys as it is."""
        if not self.namespace:
            yield
            return
        with open("/proc/self/ns/net") as home, open(f"/run/netns/{self.namespace}") as there:
            set_namespace(there.fileno())
            try:
                yield
            finally:
                set_namespace(home.fileno())

    def netdev_bytes(self) -> int:
        with self.entered():
            counts = Path("/proc/self/net/dev").read_text().split(f"{self.netdev}:")[1].split()
        return int(counts[0]) + int(counts[8])


def free_port() -> int:
    with socket.create_server(("", 0)) as probe:
        return int(probe.getsockname()[1])


def listens(pid: int, port: int) -> bool:
    """Only looks, since a trial connection would be taken for the client."""
    return any(f":{port:04X} {anyone}:0000 0A " in Path(f"/proc/{pid}/net/{table}").read_text()
               for table, anyone in (("tcp", "0" * 8), ("tcp6", "0" * 32)))


def wait_for(child: "subprocess.Popen[bytes]") -> int:
    """Popen.wait() would poll."""
    with open(os.pidfd_open(child.pid)) as ended:
        select.select([ended], [], [], RUN_TIMEOUT)
    return child.wait(0)


@contextmanager
def serving(end: End, command: list[str], port: int) -> Iterator[None]:
    """Runs a server, which listens on entry and must succeed by the exit."""
    with tempfile.TemporaryFile("w+") as log:
        with end.entered():
            server = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + RUN_TIMEOUT
            while server.poll() is None and not listens(server.pid, port):
                if time.monotonic() > deadline:
                    raise BenchError("the server did not start")
                time.sleep(0.005)
            if server.returncode is not None:
                raise BenchError("the server ended before it listened")
            yield
            if wait_for(server):
                raise BenchError(f"the server ended with status {server.returncode}")
        except (BenchError, subprocess.TimeoutExpired) as error:
            log.seek(0)
            raise BenchError(f"{error}\n{' '.join(command)}:\n{log.read()}") from error
        finally:
            server.kill()
            server.wait()


def tid_bytes(counters: dict[str, int]) -> int:
    return counters["tid_write_bytes"] + counters["tid_read_bytes"]


class Contender(ABC):
    has_verbs = True  # if not, one run stands for every verb

    def __init__(self, name: str, client: End, server: End) -> None:
        self.name = name
        self.client = client
        self.server = server
        self.on_wire = client != server

    @abstractmethod
    def command(self, end: End, cell: Cell, iterations: int, port: int) -> list[str]:
        """The command for one end; the client's gets the server's address appended."""

    @abstractmethod
    def parse(self, output: str, cell: Cell) -> float:
        """The figure in the client's output, in the unit of Sample.value."""

    def can_run(self, cell: Cell) -> bool:
        return True

    def parse_tail(self, output: str, cell: Cell) -> float | None:
        return None

    def delivered(self, output: str, sent: int) -> int:
        return sent

    def take_tid_bytes(self) -> int | None:
        """What the client's end moved by TID RDMA in the run that just ended."""
        return None

    def measure(self, cell: Cell, iterations: int) -> Sample:
        port = free_port()
        pin = ["taskset", "-c", str(min(os.sched_getaffinity(0)))] if cell.one_core else []
        server, client = (pin + self.command(end, cell, iterations, port)
                          for end in (self.server, self.client))
        before = self.client.netdev_bytes() if self.on_wire else 0
        with serving(self.server, server, port), self.client.entered():
            output = run(*client, self.server.address)
        payload = self.delivered(output, cell.size * iterations)
        tid = None
        if self.on_wire:
            tid = self.take_tid_bytes()
            crossed = self.client.netdev_bytes() - before
            if crossed < payload:
                raise BenchError(f"{self.name}: only {crossed} of {payload} bytes crossed the veth")
        value = self.parse(output, cell)
        if not 0 < value < math.inf:
            raise NoFigure(f"{self.name} reported {value}:\n{output}")
        # Latency tests send in both directions, so the share is of bandwidth tests only.
        return Sample(value, None if tid is None or cell.is_latency else tid / payload,
                      self.parse_tail(output, cell))


class Perftest(Contender):
    def command(self, end: End, cell: Cell, iterations: int, port: int) -> list[str]:
        command = [f"ib_{cell.test}", "-d", end.device, "-F", "-p", str(port),
                   "-n", str(iterations), *cell.options]
        if not cell.test.startswith("atomic"):  # these refuse any size option
            command += ["-s", str(cell.size)]
        if not cell.is_latency:  # the search for the peak takes quadratic time
            command.append("--noPeak")
        return command

    def result(self, output: str, cell: Cell) -> list[str]:
        for row in map(str.split, output.splitlines()):
            if row[:1] == [str(cell.size)]:
                return row
        raise BenchError(f"{self.name} printed no result:\n{output}")

    def parse(self, output: str, cell: Cell) -> float:
        # t_typical, or BW average, whose "MB/sec" is MiB/s.
        return float(self.result(output, cell)[4 if cell.is_latency else 3])

    def parse_tail(self, output: str, cell: Cell) -> float | None:
        return float(self.result(output, cell)[7]) if cell.is_latency else None


class Siw(Perftest):
    def can_run(self, cell: Cell) -> bool:
        return not cell.test.startswith("atomic")

    def command(self, end: End, cell: Cell, iterations: int, port: int) -> list[str]:
        # iWARP connects only through rdma_cm.
        return super().command(end, cell, iterations, port) + ["-R"]

    def measure(self, cell: Cell, iterations: int) -> Sample:
        try:
            return super().measure(cell, iterations)
        except BenchError as error:
            # perftest's server listens a second time, and its client does not wait for that.
            if "Connection refused" in str(error):
                raise NoFigure(str(error)) from error
            raise


class Module(Perftest):
    counted = 0

    def take_tid_bytes(self) -> int:
        folder = Path(f"/sys/class/infiniband/{self.client.device}/ports/1/hw_counters")
        counters = {each.name: int(each.read_text()) for each in folder.glob("tid_*_bytes")}
        before, self.counted = self.counted, tid_bytes(counters)
        return self.counted - before


class Embedded(Perftest):
    def __init__(self, name: str, client: End, server: End, scratch: Path, *options: str) -> None:
        super().__init__(name, client, server)
        self.stats = scratch / "stats.json"
        self.options = options

    def host(self, end: End, *options: str) -> list[str]:
        netdev = ["--netdev", end.netdev] if self.on_wire else []
        return [*end.enter(), TOOL, "run", *self.options, *netdev, *options, "--"]

    def command(self, end: End, cell: Cell, iterations: int, port: int) -> list[str]:
        stats = ["--stats", str(self.stats)] if self.on_wire and end == self.client else []
        return self.host(end, *stats) + super().command(end, cell, iterations, port)

    def take_tid_bytes(self) -> int:
        counters = json.loads(self.stats.read_text())
        self.stats.unlink()
        return tid_bytes(counters)


class Ucx(Contender):
    """Tagged messages, which stand in for every verb."""

    has_verbs = False

    def __init__(self, name: str, client: End, server: End, *settings: str) -> None:
        super().__init__(name, client, server)
        self.settings = settings

    def command(self, end: End, cell: Cell, iterations: int, port: int) -> list[str]:
        netdev = [f"UCX_NET_DEVICES={end.netdev}"] if self.on_wire else []
        return [*end.enter(), "env", *self.settings, *netdev, "ucx_perftest", "-f", "-p", str(port),
                "-t", "tag_lat" if cell.is_latency else "tag_bw", "-s", str(cell.size),
                "-n", str(iterations), "-w", str(iterations // 10 + 1)]

    def parse(self, output: str, cell: Cell) -> float:
        for row in map(str.split, output.splitlines()):
            if len(row) == 8 and row[0].isdigit():
                # The median latency, or the overall bandwidth, whose "MB/s" is MiB/s.
                return float(row[1 if cell.is_latency else 5])
        raise BenchError(f"{self.name} printed no result:\n{output}")


class Tcp(Contender):
    """One stream, sent by sendfile(), which saves the sender's copy."""

    has_verbs = False

    def can_run(self, cell: Cell) -> bool:
        # A stream has no message rate to compare.
        return cell.size >= 64 * KIB

    def command(self, end: End, cell: Cell, iterations: int, port: int) -> list[str]:
        if end == self.server:
            return ["iperf3", "-p", str(port), "--server", "--one-off"]
        return ["iperf3", "-p", str(port), "--json", "--zerocopy", "-l", str(min(cell.size, MIB)),
                "-n", str(cell.size * iterations), "--client"]

    def delivered(self, output: str, sent: int) -> int:
        # iperf3 does not wait for what is still in the socket.
        return int(json.loads(output)["end"]["sum_received"]["bytes"])

    def parse(self, output: str, cell: Cell) -> float:
        return float(json.loads(output)["end"]["sum_received"]["bits_per_second"]) / 8 / MIB
