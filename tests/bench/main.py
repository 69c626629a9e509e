"""Times hfi1tid beside its peers with stock perftest and ucx_perftest.

A figure is the median of interleaved runs, ± half their range. A ratio is
hfi1tid's lead over its best peer: above 1, hfi1tid is the faster. "notid"
is hfi1tid with TID RDMA off; it runs where TID RDMA applies, and is no peer.
"""

import argparse
import itertools
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable, Collection

import cliffs
import report
import table
import targets
from contenders import MIB, ROOT, BenchError, Cell
from suites import SUITES, prepare_guest, set_loss
from targets import Link

TESTS = ("write_bw", "read_bw", "send_bw", "write_lat", "read_lat", "send_lat", "atomic_lat")
CONTENDERS = ("hfi1tid", "notid", *table.PEERS)
LATENCY_SIZE = 8


def some_of(choices: Collection[str]) -> Callable[[str], list[str]]:
    """A parser of lists in which "module" stands for every module-*, and "lat" for *_lat."""
    def parse(text: str) -> list[str]:
        chosen = []
        for word in text.split(","):
            matches = [each for each in choices if word in (each, "all", *re.split("[-_]", each))]
            if not matches:
                raise argparse.ArgumentTypeError(f"{word} is none of {', '.join(choices)}")
            chosen += matches
        return list(dict.fromkeys(chosen))
    return parse


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def sizes(text: str) -> list[int]:
    units = {"K": 1024, "M": MIB}
    return [positive(word[:-1]) * units[word[-1]] if word[-1:] in units else positive(word)
            for word in text.upper().split(",")]


def percentages(text: str) -> list[float]:
    values = [float(word) for word in text.split(",")]
    if not all(0 <= value < 100 for value in values):
        raise ValueError(text)
    return values


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench", description=__doc__,
        epilog="Lists take commas. Half of a name (module, veth, write, lat) picks all that "
               "have it, and 'all' picks all.")
    add = parser.add_argument
    add("--only", type=some_of(SUITES), default="all", metavar="SUITES",
        help=f"{', '.join(SUITES)} (default: all)")
    add("--tests", type=some_of(TESTS),
        help=f"{', '.join(TESTS)} (default: write_bw,read_bw)")
    add("--sizes", type=sizes,
        help=f"for bandwidth, as in 64,4K,1M (default: 1M); latency is at {LATENCY_SIZE} bytes")
    add("--contenders", type=some_of(CONTENDERS), default="all",
        help=f"{', '.join(CONTENDERS)} (default: all)")
    add("--mtu", type=positive, help="of the veth paths (default: 1500)")
    add("--no-offload", action="store_true", help="make the veth paths cut batches into packets")
    add("--loss", type=percentages, default="0", metavar="PERCENTS",
        help="of single packets, each way on the veth paths; 0,1 also shows what is kept at 1%%")
    add("--runs", type=positive, help="per cell and contender (default: 5; 3 in --cliffs)")
    add("--seconds", type=float,
        help="rough length of one run (default: 1; 0.3 in --table; 0.2 in --cliffs)")
    add("--table", action="store_true",
        help="time every row that has a target, and save the rows; the options above narrow it")
    add("--cliffs", nargs="?", const=".", metavar="REGEX",
        help="instead, time what perftest's defaults never reach, or the items that match")
    add("--report", type=Path, metavar="SVG",
        help="instead, print the saved rows as Markdown, and plot their bandwidth in that file")
    add("--incast", action="store_true",
        help="instead, time 32 embedded senders into one receiver (needs root)")
    add("--inside", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if (options.table or options.cliffs) and any(options.loss):
        parser.error("--table and --cliffs have no rows with loss")
    if options.cliffs:
        options.contenders = ["hfi1tid"]
    options.tests = options.tests or (TESTS if options.table else ["write_bw", "read_bw"])
    options.sizes = options.sizes or (targets.SIZES if options.table else [MIB])
    options.seconds = options.seconds or (0.3 if options.table else 0.2 if options.cliffs else 1.0)
    options.runs = options.runs or (3 if options.cliffs else 5)
    return options


def links(options: argparse.Namespace) -> list[Link]:
    if options.table:
        chosen = [link for link in targets.LINKS if link.suite in options.only
                  and options.mtu in (None, link.mtu) and not (options.no_offload and link.offload)]
    else:
        # A batch would be dropped whole.
        offload = not options.no_offload and not any(options.loss)
        chosen = [Link(suite, options.mtu or 1500, offload) for suite in options.only]
    return [link for link in chosen if set(SUITES[link.suite].contenders) & set(options.contenders)]


def groups(link: Link, options: argparse.Namespace) -> list[list[Cell]]:
    """The cells, by size. Latencies come last, and those of sends first among them."""
    bandwidths = [[Cell(test, size) for test in options.tests if test.endswith("_bw")]
                  for size in options.sizes]
    latencies = [Cell(test, LATENCY_SIZE) for test in options.tests if test.endswith("_lat")]
    latencies.sort(key=lambda cell: cell.test != "send_lat")
    return [group for group in (*bandwidths, latencies)
            if group and (not options.table or link.lists(group[0]))]


def run_link(link: Link, options: argparse.Namespace, scratch: Path) -> None:
    suite = SUITES[link.suite]
    contenders = suite.lay_out(options.contenders, link.mtu, link.offload, scratch)
    names = [each.name for each in contenders]
    pilot_bytes = (8 if suite.place == "guest" else 256) * MIB
    losses = options.loss if contenders[0].on_wire else [0]
    table.print_heading(link.title, names)
    first: targets.Rows = {}
    for group, loss in itertools.product(groups(link, options), losses):
        if any(losses):
            set_loss(contenders, loss)
        rows = table.time_cells(contenders, group, options.runs, options.seconds, pilot_bytes)
        for cell, samples in rows.items():
            verdict = targets.verdict(link, cell, rows) if options.table else ""
            table.print_row(cell, names, samples, loss, first.setdefault(cell, samples), verdict)
        # A row that lacks a contender would flatter its ratio.
        if options.table and len(names) == len(suite.contenders):
            report.save(link, rows)


def script(name: str, *arguments: str) -> None:
    subprocess.run([ROOT / "scripts" / name, *arguments], stdout=sys.stderr, check=True)


def build(places: Collection[str], contenders: list[str]) -> None:
    if "hfi1tid" in contenders or "notid" in contenders:
        script("build")
        if "guest" in places:
            script("build", "--kernel", "6.12")
    if "siw" in contenders and "guest" in places:
        script("lib/build-siw")


def entry_command(place: str, options: argparse.Namespace) -> list[str]:
    """The prefix that runs a command in that place."""
    if place == "guest":
        rows = len(options.loss) * sum(len(group) for link in links(options)
                                       for group in groups(link, options))
        if options.cliffs:
            rows = 30 * len(options.only)
        runs = rows * len(CONTENDERS) * (options.runs + 1)
        return [str(ROOT / "scripts/guest"), "--bare", "--no-build", "--no-slub-debug",
                "--timeout", str(round(300 + runs * (10 + 3 * options.seconds))), "--"]
    if place == "namespace":
        return ["unshare", "--net", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    return []


def main() -> None:
    options = parse_options()
    if options.incast:
        script("build")
        os.execvp("env", ["env", f"PYTHONPATH={ROOT / 'tests'}", sys.executable, "-B",
                          str(ROOT / "tests/wire/incast.py")])
    if options.report:
        report.write(options.report)
        return
    chosen = links(options)
    if not chosen:
        raise BenchError("those options leave nothing to run")
    if not options.inside:
        # Suites of one place share it, so the guest boots once.
        places = dict.fromkeys(SUITES[link.suite].place for link in chosen)
        build(places, options.contenders)
        if options.cliffs:
            subprocess.run(["cmake", "--build", ROOT / "build", "--target", "hfi1tid-load"],
                           stdout=sys.stderr, check=True)
        for place in places:
            subprocess.run([*entry_command(place, options), sys.executable, "-B", __file__,
                            *sys.argv[1:], "--inside", place], check=True)
        return
    if options.inside == "guest":
        prepare_guest(options.contenders)
    sound = True
    with tempfile.TemporaryDirectory() as scratch:
        for link in chosen:
            if SUITES[link.suite].place != options.inside:
                continue
            if options.cliffs:
                sound &= cliffs.run_link(link, options.cliffs, options.runs,
                                         options.seconds, Path(scratch))
            else:
                run_link(link, options, Path(scratch))
    if not sound:
        raise BenchError("some items failed")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)  # the child has said why
    except (BenchError, subprocess.TimeoutExpired) as error:
        sys.exit(f"bench: {error}")
