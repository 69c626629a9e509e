"""Saved rows, and the Markdown tables and the plot that are made of them."""

import json
import subprocess
from dataclasses import asdict
from pathlib import Path

from contenders import ROOT, BenchError, Cell, Sample
from suites import SUITES
from table import format_number, format_ratio, format_size, middle
from targets import LINKS, Link, Rows, verdict

COLOURS = {"hfi1tid": "#d55e00", "rxe": "#0072b2", "siw": "#009e73", "ucx": "#cc79a7",
           "tcp": "#555555"}


def path_of(link: Link) -> Path:
    folder = "guest-out/bench" if SUITES[link.suite].place == "guest" else "bench"
    return ROOT / "build" / folder / f"{link.suite}-{link.mtu}{'' if link.offload else '-cut'}.json"


def load(link: Link) -> Rows:
    saved = json.loads(path_of(link).read_text()) if path_of(link).exists() else []
    return {Cell(row["test"], row["size"]): {name: [Sample(**each) for each in runs]
                                             for name, runs in row["samples"].items()}
            for row in saved}


def save(link: Link, rows: Rows) -> None:
    """Replaces those rows, and keeps the others."""
    saved = [{"test": cell.test, "size": cell.size,
              "samples": {name: [asdict(each) for each in runs] for name, runs in samples.items()}}
             for cell, samples in (load(link) | rows).items()]
    path_of(link).parent.mkdir(parents=True, exist_ok=True)
    path_of(link).write_text(json.dumps(saved))


def print_markdown(link: Link, rows: Rows) -> None:
    names = SUITES[link.suite].contenders
    runs = min(len(samples["hfi1tid"]) for samples in rows.values())
    lines = [[f"Median of {runs}", *names, "Lead", "Target"],
             ["---", *["--:"] * (len(names) + 1), "---"]]
    for cell in sorted(rows, key=lambda cell: (cell.is_latency, cell.test, cell.size)):
        samples = rows[cell]
        what = "latency, µs" if cell.is_latency else f"{format_size(cell.size)}, MiB/s"
        lines.append([f"{cell.test.split('_')[0]} {what}",
                      *(format_number(middle(samples[name])) if name in samples else ""
                        for name in names),
                      format_ratio(cell, samples), verdict(link, cell, rows, "**short**")])
    print(f"### {link.title}\n", *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n")


def panel(link: Link, rows: Rows) -> str:
    cells = sorted((cell for cell in rows if cell.test == "write_bw"), key=lambda cell: cell.size)
    curves = {name: points for name in COLOURS
              if (points := "".join(f"{cell.size} {middle(rows[cell][name])}\n"
                                    for cell in cells if name in rows[cell]))}
    styles = (f"'-' with linespoints pt 7 ps 0.5 lw 2 lc '{COLOURS[name]}' title '{name}'"
              for name in curves)
    return (f"set title '{link.title.split(';')[0]}'\nplot {', '.join(styles)}\n"
            + "".join(f"{points}e\n" for points in curves.values()))


def plot(saved: dict[Link, Rows], svg: Path) -> None:
    panels = [panel(link, rows) for link, rows in saved.items()
              if link.offload and any(cell.test == "write_bw" for cell in rows)]
    if not panels:
        raise BenchError("no write bandwidth is saved, so there is nothing to plot")
    height = (len(panels) + 2) // 3
    script = f"""
        set terminal svg size 1020,{300 * height} font 'sans-serif,12' background 'white'
        set multiplot layout {height},3
        set logscale xy
        set xrange [40:1600000]
        set xtics ('64 B' 64, '4 KiB' 4096, '64 KiB' 65536, '1 MiB' 1048576) nomirror
        set ytics nomirror
        unset mytics
        set border 3
        set ylabel 'write, MiB/s'
        set key bottom right
        """ + "".join(panels) + "unset multiplot\n"
    svg.write_text(subprocess.run(["gnuplot"], input=script, stdout=subprocess.PIPE, text=True,
                                  check=True).stdout)


def write(svg: Path) -> None:
    saved = {link: rows for link in LINKS if (rows := load(link))}
    if not saved:
        raise BenchError("no rows are saved; run scripts/bench --table first")
    for link, rows in saved.items():
        print_markdown(link, rows)
    plot(saved, svg)
