"""One timed run of a stock benchmark program, between a server and a client."""

import json
import math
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
MIB = 1 << 20
RUN_TIMEOUT = 120


class BenchError(Exception):
    """A run failed, or did not measure what it was meant to."""


class NoFigure(BenchError):
    """perftest failed to calibrate its clock, and printed 0.00 or inf."""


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

    @property
    def is_latency(self) -> bool:
        return self.test.endswith("_lat")


@dataclass(frozen=True)
class Sample:
    value: float  # MiB/s, or the median latency in microseconds
    tid_share: float | None


@dataclass(frozen=True)
class End:
    """Where a server or a client runs."""

    address: str
    netdev: str = ""
    namespace: str = ""
    device: str = "hfi1tid0"

    def enter(self) -> list[str]:
        return ["ip", "netns", "exec", self.namespace] if self.namespace else []

    def netdev_bytes(self) -> int:
        where = ["-n", self.namespace] if self.namespace else []
        stats = json.loads(run("ip", *where, "-j", "-s", "link", "show", self.netdev))[0]["stats64"]
        return int(stats["rx"]["bytes"] + stats["tx"]["bytes"])


def free_port() -> int:
    with socket.create_server(("", 0)) as probe:
        return int(probe.getsockname()[1])


def listens(pid: int, port: int) -> bool:
    """Only looks, since a trial connection would be taken for the client."""
    rows = (line.split() for table in Path(f"/proc/{pid}/net").glob("tcp*")
            for line in table.read_text().splitlines())
    return any(row[1].endswith(f":{port:04X}") and row[3] == "0A" for row in rows)


@contextmanager
def serving(command: list[str], port: int) -> Iterator[None]:
    """Runs a server, which listens on entry and must succeed by the exit."""
    with tempfile.TemporaryFile("w+") as log, \
            subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            deadline = time.monotonic() + RUN_TIMEOUT
            while not listens(server.pid, port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise BenchError("the server did not start")
                time.sleep(0.05)
            yield
            if server.wait(RUN_TIMEOUT):
                raise BenchError(f"the server ended with status {server.returncode}")
        except (BenchError, subprocess.TimeoutExpired) as error:
            log.seek(0)
            raise BenchError(f"{error}\n{' '.join(command)}:\n{log.read()}") from error
        finally:
            server.terminate()


def tid_bytes(counters: dict[str, int]) -> int:
    return counters["tid_write_bytes"] + counters["tid_read_bytes"]


class Contender(ABC):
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

    def take_tid_bytes(self) -> int | None:
        """What the client's end moved by TID RDMA in the run that just ended."""
        return None

    def measure(self, cell: Cell, iterations: int) -> Sample:
        port = free_port()
        payload = cell.size * iterations
        server, client = (end.enter() + self.command(end, cell, iterations, port)
                          for end in (self.server, self.client))
        before = self.client.netdev_bytes() if self.on_wire else 0
        with serving(server, port):
            output = run(*client, self.server.address)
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
        return Sample(value, None if tid is None or cell.is_latency else tid / payload)


class Perftest(Contender):
    def command(self, end: End, cell: Cell, iterations: int, port: int) -> list[str]:
        command = [f"ib_{cell.test}", "-d", end.device, "-F", "-p", str(port),
                   "-n", str(iterations)]
        if not cell.test.startswith("atomic"):  # these refuse any size option
            command += ["-s", str(cell.size)]
        if not cell.is_latency:  # the search for the peak takes quadratic time
            command.append("--noPeak")
        return command

    def parse(self, output: str, cell: Cell) -> float:
        for row in map(str.split, output.splitlines()):
            if row[:1] == [str(cell.size)]:
                # t_typical, or BW average, whose "MB/sec" is MiB/s.
                return float(row[4 if cell.is_latency else 3])
        raise BenchError(f"{self.name} printed no result:\n{output}")


class Siw(Perftest):
    def command(self, end: End, cell: Cell, iterations: int, port: int) -> list[str]:
        # iWARP connects only through rdma_cm.
        return super().command(end, cell, iterations, port) + ["-R"]


class Module(Perftest):
    counted = 0

    def take_tid_bytes(self) -> int:
        shown = run("rdma", "-j", "statistic", "show", "link", f"{self.client.device}/1")
        before, self.counted = self.counted, tid_bytes(json.loads(shown)[0])
        return self.counted - before


class Embedded(Perftest):
    def __init__(self, client: End, server: End, scratch: Path) -> None:
        super().__init__("hfi1tid", client, server)
        self.stats = scratch / "stats.json"

    def command(self, end: End, cell: Cell, iterations: int, port: int) -> list[str]:
        wrapper = [str(ROOT / "build/bin/hfi1tid"), "run"]
        if self.on_wire:
            wrapper += ["--netdev", end.netdev]
            if end == self.client:
                wrapper += ["--stats", str(self.stats)]
        return wrapper + ["--"] + super().command(end, cell, iterations, port)

    def take_tid_bytes(self) -> int:
        counters = json.loads(self.stats.read_text())
        self.stats.unlink()
        return tid_bytes(counters)


class Ucx(Contender):
    """Tagged messages, which stand in for every verb."""

    def __init__(self, name: str, client: End, server: End, *settings: str) -> None:
        super().__init__(name, client, server)
        self.settings = settings

    def command(self, end: End, cell: Cell, iterations: int, port: int) -> list[str]:
        netdev = [f"UCX_NET_DEVICES={end.netdev}"] if self.on_wire else []
        return ["env", *self.settings, *netdev, "ucx_perftest", "-f", "-p", str(port),
                "-t", "tag_lat" if cell.is_latency else "tag_bw", "-s", str(cell.size),
                "-n", str(iterations), "-w", str(iterations // 10 + 1)]

    def parse(self, output: str, cell: Cell) -> float:
        for row in map(str.split, output.splitlines()):
            if len(row) == 8 and row[0].isdigit():
                # The median latency, or the overall bandwidth, whose "MB/s" is MiB/s.
                return float(row[1 if cell.is_latency else 5])
        raise BenchError(f"{self.name} printed no result:\n{output}")
