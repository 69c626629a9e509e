"""Interleaved runs, their medians, and the table that shows them."""

from statistics import median
from typing import Collection

from contenders import MIB, Cell, Contender, NoFigure, Sample

Samples = dict[str, list[Sample]]

PEERS = ("rxe", "siw", "ucx", "tcp")
ATTEMPTS = 5
MIN_ITERATIONS = 8
MAX_ITERATIONS = 5_000_000
MAX_LATENCY_ITERATIONS = 100_000  # perftest sorts them


def sample(contender: Contender, cell: Cell, iterations: int) -> Sample:
    for _ in range(ATTEMPTS - 1):
        try:
            return contender.measure(cell, iterations)
        except NoFigure:
            continue
    return contender.measure(cell, iterations)


def iterations_for(cell: Cell, value: float, seconds: float) -> int:
    # Most latencies are half of a round trip.
    rate = 1e6 / (2 * value) if cell.is_latency else value * MIB / cell.size
    most = MAX_LATENCY_ITERATIONS if cell.is_latency else MAX_ITERATIONS
    return max(MIN_ITERATIONS, min(most, round(rate * seconds)))


def pilot_iterations(cell: Cell, pilot_bytes: int) -> int:
    """For a short run, which also warms up."""
    return max(MIN_ITERATIONS, min(1000, pilot_bytes // cell.size))


def time_cells(contenders: list[Contender], cells: list[Cell], runs: int, seconds: float,
               pilot_bytes: int) -> dict[Cell, Samples]:
    """Times cells that differ only in their verb.

    The contenders take turns, so that a slow spell of the machine falls on all.
    A run's length follows from the cell's last run, or else from the one pilot.
    """
    rows: dict[Cell, Samples] = {cell: {} for cell in cells}
    pilots: dict[str, float] = {}
    for turn in range(runs):
        for cell, samples in rows.items():
            for each in contenders:
                if not each.can_run(cell) or each.name == "notid" and not uses_tid(cell, samples):
                    continue
                if each.name not in pilots:
                    pilot = sample(each, cell, pilot_iterations(cell, pilot_bytes))
                    pilots[each.name] = pilot.value
                taken = samples.setdefault(each.name, [])
                if not each.has_verbs and cell != cells[0]:
                    taken.append(rows[cells[0]][each.name][turn])
                    continue
                expected = taken[-1].value if taken else pilots[each.name]
                taken.append(sample(each, cell, iterations_for(cell, expected, seconds)))
    return rows


def uses_tid(cell: Cell, samples: Samples) -> bool:
    return cell.test in ("write_bw", "read_bw") and (
        "hfi1tid" not in samples or bool(samples["hfi1tid"][0].tid_share))


def middle(samples: list[Sample]) -> float:
    return median(each.value for each in samples)


def lead(cell: Cell, samples: Samples, peers: Collection[str] = PEERS) -> float | None:
    """Over the best of those peers that ran. Above 1, hfi1tid is the faster."""
    theirs = [middle(samples[name]) for name in peers if name in samples]
    if "hfi1tid" not in samples or not theirs:
        return None
    ours = middle(samples["hfi1tid"])
    return min(theirs) / ours if cell.is_latency else ours / max(theirs)


def format_size(size: int) -> str:
    for unit, name in ((MIB, "MiB"), (1024, "KiB")):
        if size % unit == 0:
            return f"{size // unit} {name}"
    return f"{size} B"


def format_number(value: float) -> str:
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def format_figure(samples: list[Sample]) -> str:
    values = [each.value for each in samples]
    spread = (max(values) - min(values)) / 2 / middle(samples)
    return f"{format_number(middle(samples))} ±{spread:.0%}"


def format_ratio(cell: Cell, samples: Samples) -> str:
    ratio = lead(cell, samples)
    return "-" if ratio is None else f"{ratio:.2f}x"


def print_line(label: str, unit: str, figures: list[str], ratio: str, share: str) -> None:
    columns = "".join(f"{figure:>14}" for figure in figures)
    print(f"{label:<24}{unit:<6}{columns}{ratio:>9}{share:>8}", flush=True)


def print_heading(title: str, names: list[str]) -> None:
    print(f"\n{title}")
    print_line("", "", names, "ratio", "by TID")


def print_row(cell: Cell, names: list[str], samples: Samples, loss: float,
              baseline: Samples, verdict: str) -> None:
    ours = samples.get("hfi1tid", [])
    shares = [each.tid_share for each in ours if each.tid_share is not None]
    remark = f"{median(shares):.1%}" if shares else "-"
    if ours and samples is not baseline and not cell.is_latency:
        kept = middle(ours) / middle(baseline["hfi1tid"])
        remark = f"{remark:>8}  keeps {kept:.0%}"
    print_line(f"{cell.test} {format_size(cell.size)}" + (f", -{loss:g}%" if loss else ""),
               "us" if cell.is_latency else "MiB/s",
               [format_figure(samples[name]) if name in samples else "-" for name in names],
               format_ratio(cell, samples), f"{remark:>8}  {verdict}".rstrip())
