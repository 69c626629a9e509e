"""What perftest's defaults never reach, each beside its plain case."""

import os
import re
import subprocess
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Callable, Iterator

import nvme
import table
from contenders import (KIB, MIB, ROOT, TOOL, BenchError, Cell, Contender, Embedded, End,
                        free_port, run, serving)
from suites import SUITES
from targets import Link

LOAD = str(ROOT / "build/bin/hfi1tid-load")
GIB = 1 << 30

Probe = Callable[[], float]


@dataclass(frozen=True)
class Item:
    name: str
    unit: str
    probe: Probe
    plain: Probe | None = None
    target: str = ""
    meets: Callable[[float, float], bool] = lambda figure, plain: True
    slow: bool = False  # runs only once


class Rig:
    """Makes the probes of one link. A plain case is timed once, for all the items that share it."""

    def __init__(self, ours: Contender, seconds: float) -> None:
        self.ours = ours
        self.seconds = seconds
        self.in_guest = not isinstance(ours, Embedded)
        self.probes: dict[object, Probe] = {}
        self.latest: dict[tuple[bool, int], float] = {}

    def host(self, end: End) -> list[str]:
        return self.ours.host(end) if isinstance(self.ours, Embedded) else []

    def paced(self, cell: Cell, measure: Callable[[int], float]) -> Probe:
        """The length of a run follows from the last one of that size, or from a pilot."""
        def probe() -> float:
            key = cell.is_latency, cell.size
            if key not in self.latest:
                self.latest[key] = measure(table.pilot_iterations(cell, 8 * MIB))
            self.latest[key] = measure(table.iterations_for(cell, self.latest[key], self.seconds))
            return self.latest[key]
        return self.probes.setdefault(cell, probe)

    def perftest(self, cell: Cell) -> Probe:
        return self.paced(cell, lambda count: table.sample(self.ours, cell, count).value)

    def writes(self, size: int, **settings: int) -> Probe:
        words = tuple(f"{name}={value}" for name, value in settings.items())
        # Every QP takes part, and every page of the span.
        least = max(4 * settings.get("busy", 1), settings.get("span", 0) // size)

        def measure(count: int) -> float:
            port, count = free_port(), max(count, least)
            count += -count % settings.get("threads", 1)
            server, client = ([*self.host(end), LOAD, "write", end.device, f"port={port}",
                               f"size={size}", f"count={count}", *words]
                              for end in (self.ours.server, self.ours.client))
            with serving(self.ours.server, server, port), self.ours.client.entered():
                return float(run(*client, self.ours.server.address))
        return self.paced(Cell("load", size, words), measure)

    def output(self, mode: str, **settings: int) -> str:
        end = self.ours.client
        with end.entered():
            return run(*self.host(end), LOAD, mode, end.device,
                       *(f"{name}={value}" for name, value in settings.items()),
                       self.ours.server.address)

    def alone(self, mode: str, **settings: int) -> Probe:
        return lambda: float(self.output(mode, **settings))

    def qp_memory(self, rings: bool, count: int = 2000) -> float:
        """KiB for each QP. Rings are mapped: shared with the module, or private if embedded."""
        accounts = self.output("memory", count=count)

        def growth(name: str) -> float:
            before, after = map(int, re.findall(rf"^{name}:\s*(\d+)", accounts, re.MULTILINE))
            return (after - before) / count
        if not self.in_guest:
            return growth("RssAnon") - growth("Heap") if rings else growth("Heap")
        shared = growth("RssShmem") + growth("RssFile")
        if rings:
            return shared
        # MemFree would also move with the lists of free pages that each CPU keeps.
        kernel = sum(map(growth, ("Slab", "PageTables", "VmallocUsed"))) - shared
        return growth("RssAnon") + kernel

    def idle_cpu(self) -> float:
        """The module's threads are not the process's, so in the guest all time counts."""
        if not self.in_guest:
            return self.alone("idle", count=100)()
        before = Path("/proc/uptime").read_text().split()
        time.sleep(1)
        after = Path("/proc/uptime").read_text().split()
        passed, idle = (float(new) - float(old) for new, old in zip(after, before))
        return max(0, 100 * ((os.cpu_count() or 1) - idle / passed))

    def connections(self, count: int = 100) -> float:
        near, far, port = self.ours.client, self.ours.server, str(free_port())
        with far.entered():
            server = subprocess.Popen([*self.host(far), "cmtime", "-b", far.address, "-p", port],
                                      stdout=subprocess.DEVNULL)
        try:
            time.sleep(2 if self.in_guest else 0.3)  # it gives no sign that it listens
            with near.entered():
                output = run(*self.host(near), "cmtime", "-s", far.address, "-p", port,
                             "-c", str(count))
        finally:
            server.kill()
            server.wait()
        steps = re.findall(r"^(?:create|resolve|connect).*?: *([\d.]+)", output, re.MULTILINE)
        if not steps or "error" in output:
            raise BenchError(f"cmtime:\n{output}")
        return count * 1000 / sum(map(float, steps))


def at_least(share: float) -> tuple[str, Callable[[float, float], bool]]:
    return f"{share:.0%}", lambda figure, plain: figure >= share * plain


def perftest_items(rig: Rig) -> Iterator[Item]:
    def item(name: str, plain: Cell, *options: str, size: int = 0) -> Item:
        cell = replace(plain, options=options, size=size or plain.size)
        return Item(name, "us" if cell.is_latency else "MiB/s", rig.perftest(cell),
                    rig.perftest(plain))

    write, send = Cell("write_bw", 64 * KIB), Cell("send_bw", KIB)
    yield item("odd size, 65,521 B", write, size=65521)
    yield item("both directions, 64 KiB", write, "-b")
    yield item("events, send 1 KiB", send, "-e")
    yield item("events, send latency", Cell("send_lat", 8), "-e")
    yield item("SRQ, send 1 KiB", send, "--use-srq")
    # The bandwidth test never ends if a datagram is dropped.
    yield item("UD, send latency", Cell("send_lat", 8), "-c", "UD")
    for cell in (send, write, Cell("read_bw", 64 * KIB)):
        yield Item(f"one core, {cell.test} {table.format_size(cell.size)}", "MiB/s",
                   rig.perftest(replace(cell, one_core=True)), rig.perftest(cell), *at_least(0.25))


def load_items(rig: Rig) -> Iterator[Item]:
    def item(name: str, size: int, **settings: int) -> Item:
        return Item(f"{name}, {table.format_size(size)}", "MiB/s", rig.writes(size, **settings),
                    rig.writes(size))

    large = 64 * KIB
    # The guest has 2 GiB for both ends.
    huge = 256 * MIB if rig.in_guest else GIB
    # On one device of the module, both ends count.
    idle = 5000 if rig.in_guest and not rig.ours.on_wire else 10000
    yield item("inline", 64, inlined=1)
    yield item("ibv_wr_* and extended CQ", 64, extended=1)
    yield item("unaligned", large, skew=1)
    for size in (KIB, large):
        yield item("16 SGEs", size, sges=16)
    for size in (64, large):
        yield item("4 threads", size, threads=4)
    yield replace(item(f"working set of {huge // MIB} MiB", large, span=huge), slow=True)
    for each, share in ((item("1,000 busy QPs", large, busy=1000), 0.8),
                        (item("10,000 idle QPs", 4 * KIB, idle=idle), 0.9)):
        target, meets = at_least(share)
        yield replace(each, target=target, meets=meets, slow=rig.in_guest)
    if not rig.in_guest:
        yield Item("1 GiB messages, beside 1 MiB", "MiB/s",
                   lambda: table.sample(rig.ours, Cell("write_bw", GIB), 5).value,
                   rig.perftest(Cell("write_bw", MIB)), slow=True)


def start_time(*prefix: str) -> float:
    start = time.perf_counter()
    for _ in range(20):
        subprocess.run([*prefix, "/bin/true"], check=True)
    return (time.perf_counter() - start) * 1000 / 20


def control_items(rig: Rig) -> Iterator[Item]:
    for size in (4 * KIB, MIB, 256 * MIB, *([] if rig.in_guest else [4 * GIB])):
        yield Item(f"register and release {table.format_size(size)}", "us",
                   rig.alone("register", size=size, count=max(1, min(200, 64 * MIB // size))),
                   slow=size > MIB)
    yield Item("create and connect a QP", "us", rig.alone("create", count=500))
    # The guest counts in ticks, and has the rest of a kernel to run.
    limit = 3 if rig.in_guest else 0.1
    yield Item("idle device", "% CPU", rig.idle_cpu, None, f"under {limit}%",
               lambda figure, _: figure < limit, slow=True)
    if not rig.in_guest:
        yield Item("start under hfi1tid run", "ms", partial(start_time, TOOL, "run", "--"),
                   start_time, "+20 ms", lambda figure, plain: figure < plain + 20)
        yield Item("open, read, write and close", "us", rig.alone("syscalls", count=100000),
                   lambda: float(run(LOAD, "syscalls", "none", "count=100000")),
                   "+2%", lambda figure, plain: figure < 1.02 * plain)


def items(rig: Rig) -> Iterator[Item]:
    yield from perftest_items(rig)
    yield from load_items(rig)
    yield Item("rdma_cm connections", "1/s", rig.connections, slow=rig.in_guest)
    yield Item("idle QP, beside its rings", "KiB", partial(rig.qp_memory, False),
               partial(rig.qp_memory, True), "8 KiB", lambda figure, _: figure <= 8, slow=True)
    if not rig.ours.on_wire:
        yield from control_items(rig)


def time_item(item: Item, runs: int, known: dict[Probe, float]) -> str:
    fresh = [probe for probe in (item.plain, item.probe) if probe and probe not in known]
    rounds = [[probe() for probe in fresh] for _ in range(1 if item.slow else runs)]
    known.update(zip(fresh, map(median, zip(*rounds))))
    figure, plain = known[item.probe], known[item.plain] if item.plain else 0
    verdict = "" if item.meets(figure, plain) else ": short"
    return f"{columns(figure, plain)}  {item.target}{verdict}"


def columns(figure: float, plain: float) -> str:
    rest = (table.format_number(plain), f"{figure / plain:.2f}x") if plain else ("-", "-")
    return "".join(f"{column:>10}" for column in (table.format_number(figure), *rest))


def run_link(link: Link, pattern: str, runs: int, seconds: float, scratch: Path) -> bool:
    """Goes on after an item fails, and returns whether none did."""
    def lay_out(name: str) -> Contender:
        # NVMe-oF works only in the initial namespace.
        return SUITES[link.suite].lay_out([name], link.mtu, link.offload, scratch, False)[0]

    rig = Rig(lay_out("hfi1tid"), seconds)
    known: dict[Probe, float] = {}
    sound = True
    print(f"\n{link.title.split(';')[0]}\n{'':46}{'figure':>10}{'plain':>10}{'ratio':>10}  target")
    for item in items(rig):
        if re.search(pattern, item.name):
            try:
                result = time_item(item, runs, known)
            except (BenchError, subprocess.TimeoutExpired) as error:
                result, sound = f"failed: {error}", False
            print(f"{item.name:<40}{item.unit:<6}{result}".rstrip(), flush=True)
    if rig.in_guest and re.search(pattern, "NVMe-oF"):
        compare_nvme(rig.ours, lay_out)
    elif rig.in_guest:
        remove_devices(rig.ours)
    return sound


def remove_devices(contender: Contender) -> None:
    for end in {contender.client, contender.server}:
        run("rdma", "link", "delete", end.device)


def compare_nvme(contender: Contender, lay_out: Callable[[str], Contender]) -> None:
    """One after the other, since both need UDP port 4791."""
    ours = nvme.bandwidths(contender)
    remove_devices(contender)
    run("modprobe", "rdma_rxe")
    rxe = lay_out("rxe")
    theirs = nvme.bandwidths(rxe)
    remove_devices(rxe)
    run("rmmod", "rdma_rxe")
    for load, figure in ours.items():
        access, size, depth = load
        name = f"NVMe-oF {access} {depth} x {table.format_size(size)}, beside rxe"
        print(f"{name:<40}{'MiB/s':<6}{columns(figure, theirs[load])}", flush=True)
