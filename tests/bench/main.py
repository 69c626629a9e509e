"""Times hfi1tid beside its peers with stock perftest and ucx_perftest.

A figure is the median of interleaved runs, ± half their range. A ratio is
hfi1tid's lead over its best peer: above 1, hfi1tid is the faster.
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

import table
from contenders import MIB, ROOT, BenchError, Cell
from suites import SUITES, Setup, Suite, prepare_guest, set_loss

TESTS = ("write_bw", "read_bw", "send_bw", "write_lat", "read_lat", "send_lat", "atomic_lat")
CONTENDERS = ("hfi1tid", "rxe", "siw", "ucx")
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
    add("--tests", type=some_of(TESTS), default="write_bw,read_bw",
        help=f"{', '.join(TESTS)} (default: %(default)s)")
    add("--sizes", type=sizes, default="1M",
        help=f"for bandwidth, as in 64,4K,1M (default: 1M); latency is at {LATENCY_SIZE} bytes")
    add("--contenders", type=some_of(CONTENDERS), default="all",
        help=f"{', '.join(CONTENDERS)} (default: all)")
    add("--mtu", type=positive, default=1500, help="of the veth paths (default: 1500)")
    add("--no-offload", action="store_true", help="make the veth paths cut batches into packets")
    add("--loss", type=percentages, default="0", metavar="PERCENTS",
        help="of single packets, each way on the veth paths; 0,1 also shows what is kept at 1%%")
    add("--runs", type=positive, default=5, help="per cell and contender (default: 5)")
    add("--seconds", type=float, default=1.0, help="rough length of one run (default: 1)")
    add("--incast", action="store_true",
        help="instead, time 32 embedded senders into one receiver (needs root)")
    add("--inside", help=argparse.SUPPRESS)
    return parser.parse_args()


def cells(options: argparse.Namespace) -> list[Cell]:
    return [Cell(test, size) for test in options.tests
            for size in ([LATENCY_SIZE] if test.endswith("_lat") else options.sizes)]


def run_suite(suite: Suite, options: argparse.Namespace, scratch: Path) -> None:
    # A batch would be dropped whole.
    offload = not options.no_offload and not any(options.loss)
    setup = Setup(options.contenders, options.mtu, offload, scratch)
    contenders = [each for each in suite.set_up(setup) if each.name in options.contenders]
    names = [each.name for each in contenders]
    veth = f"veth at MTU {setup.mtu}" + ("" if setup.offload else " without offload")
    pilot_bytes = (16 if suite.place == "guest" else 256) * MIB
    losses = options.loss if contenders[0].on_wire else [0]
    table.print_heading(suite.title.format(veth=veth), names)
    first: dict[Cell, table.Samples] = {}
    for cell, loss in itertools.product(cells(options), losses):
        if any(losses):
            set_loss(contenders, loss)
        # iWARP has no atomics.
        able = [each for each in contenders if (each.name, cell.test) != ("siw", "atomic_lat")]
        samples = table.time_cell(able, cell, options.runs, options.seconds, pilot_bytes)
        table.print_row(cell, names, samples, loss, first.setdefault(cell, samples))


def script(name: str, *arguments: str) -> None:
    subprocess.run([ROOT / "scripts" / name, *arguments], stdout=sys.stderr, check=True)


def build(places: Collection[str], contenders: list[str]) -> None:
    if "hfi1tid" in contenders:
        script("build")
        if "guest" in places:
            script("build", "--kernel", "6.12")
    if "siw" in contenders and "guest" in places:
        script("lib/build-siw")


def entry_command(place: str, options: argparse.Namespace) -> list[str]:
    """The prefix that runs a command in that place."""
    if place == "guest":
        rows = len(options.only) * len(cells(options)) * len(options.loss)
        runs = rows * len(CONTENDERS) * (options.runs + 1)
        return [str(ROOT / "scripts/guest"), "--bare", "--no-build", "--no-debug",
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
    suites = [SUITES[name] for name in options.only
              if set(SUITES[name].contenders) & set(options.contenders)]
    if not suites:
        raise BenchError("none of those contenders runs in those suites")
    if not options.inside:
        # Suites of one place share it, so the guest boots once.
        places = dict.fromkeys(suite.place for suite in suites)
        build(places, options.contenders)
        for place in places:
            subprocess.run([*entry_command(place, options), sys.executable, "-B", __file__,
                            *sys.argv[1:], "--inside", place], check=True)
        return
    if options.inside == "guest":
        prepare_guest(options.contenders)
    with tempfile.TemporaryDirectory() as scratch:
        for suite in suites:
            if suite.place == options.inside:
                run_suite(suite, options, Path(scratch))


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)  # the child has said why
    except (BenchError, subprocess.TimeoutExpired) as error:
        sys.exit(f"bench: {error}")
