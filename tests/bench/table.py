"""Interleaved runs, their medians, and the table that shows them."""

from statistics import median

from contenders import MIB, Cell, Contender, NoFigure, Sample

Samples = dict[str, list[Sample]]

ATTEMPTS = 5
MIN_ITERATIONS = 8
MAX_ITERATIONS = 5_000_000


def sample(contender: Contender, cell: Cell, iterations: int) -> Sample:
    for _ in range(ATTEMPTS - 1):
        try:
            return contender.measure(cell, iterations)
        except NoFigure:
            continue
    return contender.measure(cell, iterations)


def calibrate(contender: Contender, cell: Cell, seconds: float, pilot_bytes: int) -> int:
    """The iterations that take about that long, judged by a short run that also warms up."""
    value = sample(contender, cell, max(MIN_ITERATIONS, min(1000, pilot_bytes // cell.size))).value
    # Most latencies are half of a round trip.
    rate = 1e6 / (2 * value) if cell.is_latency else value * MIB / cell.size
    return max(MIN_ITERATIONS, min(MAX_ITERATIONS, round(rate * seconds)))


def time_cell(contenders: list[Contender], cell: Cell, runs: int, seconds: float,
              pilot_bytes: int) -> dict[str, list[Sample]]:
    """The contenders take turns, so that a slow spell of the machine falls on all."""
    iterations = {each: calibrate(each, cell, seconds, pilot_bytes) for each in contenders}
    samples: dict[str, list[Sample]] = {each.name: [] for each in contenders}
    for _ in range(runs):
        for each in contenders:
            samples[each.name].append(sample(each, cell, iterations[each]))
    return samples


def format_size(size: int) -> str:
    for unit, name in ((MIB, "MiB"), (1024, "KiB")):
        if size % unit == 0:
            return f"{size // unit} {name}"
    return f"{size} B"


def format_figure(samples: list[Sample]) -> str:
    values = [each.value for each in samples]
    middle = median(values)
    digits = 0 if middle >= 100 else 1 if middle >= 10 else 2
    return f"{middle:.{digits}f} ±{(max(values) - min(values)) / 2 / middle:.0%}"


def format_ratio(cell: Cell, samples: dict[str, list[Sample]]) -> str:
    peers = {name: median(each.value for each in runs) for name, runs in samples.items()}
    ours = peers.pop("hfi1tid", None)
    if ours is None or not peers:
        return "-"
    return f"{min(peers.values()) / ours if cell.is_latency else ours / max(peers.values()):.2f}x"


def print_line(label: str, unit: str, figures: list[str], ratio: str, share: str) -> None:
    columns = "".join(f"{figure:>14}" for figure in figures)
    print(f"{label:<24}{unit:<6}{columns}{ratio:>9}{share:>8}", flush=True)


def print_heading(title: str, names: list[str]) -> None:
    print(f"\n{title}")
    print_line("", "", names, "ratio", "by TID")


def print_row(cell: Cell, names: list[str], samples: Samples, loss: float,
              baseline: Samples) -> None:
    ours = samples.get("hfi1tid", [])
    shares = [each.tid_share for each in ours if each.tid_share is not None]
    remark = f"{median(shares):.1%}" if shares else "-"
    if ours and samples is not baseline and not cell.is_latency:
        kept = median(each.value for each in ours) / median(
            each.value for each in baseline["hfi1tid"])
        remark = f"{remark:>8}  keeps {kept:.0%}"
    print_line(f"{cell.test} {format_size(cell.size)}" + (f", -{loss:g}%" if loss else ""),
               "us" if cell.is_latency else "MiB/s",
               [format_figure(samples[name]) if name in samples else "-" for name in names],
               format_ratio(cell, samples), remark)
