"""The rows of the full table, and what hfi1tid is to reach in each."""

from dataclasses import dataclass
from statistics import median
from typing import Iterator

from contenders import KIB, MIB, Cell
from suites import JUMBO_MTU, SUITES
from table import PEERS, Samples, lead, middle

Rows = dict[Cell, Samples]

LARGE = 64 * KIB
SIZES = (64, 4 * KIB, LARGE, MIB)


@dataclass(frozen=True)
class Link:
    suite: str
    mtu: int = 1500
    offload: bool = True

    @property
    def title(self) -> str:
        return SUITES[self.suite].heading(self.mtu, self.offload)

    def lists(self, cell: Cell) -> bool:
        return self.offload or cell.size >= LARGE


LINKS = [link for host in ("module", "embedded")
         for link in (Link(f"{host}-local"), Link(f"{host}-veth"), Link(f"{host}-veth", JUMBO_MTU),
                      Link(f"{host}-veth", offload=False))]


def least_leads(link: Link, cell: Cell) -> dict[str, float]:
    """By peer, where "best" is the best of them."""
    large = cell.size >= LARGE
    if not link.offload:
        return {}
    if link.suite == "module-local":
        return {"best": 3 if cell.size >= MIB else 2}
    if link.suite == "module-veth":
        if large and link.mtu != JUMBO_MTU:
            return {"best": 4}
        return {"rxe": 2} if cell.test == "atomic_lat" else {"rxe": 2, "siw": 1.5 if large else 1}
    local = link.suite == "embedded-local"
    if cell.is_latency:
        return {"ucx": 1 / 3 if local else 1} if cell.test == "send_lat" else {}
    if large:
        return {"best": 2}
    if cell.size == 64:
        return {"ucx": 0.5 if local else 2}
    return {"ucx": 1} if local and cell.size == 4 * KIB else {}


def checks(link: Link, cell: Cell, rows: Rows) -> Iterator[tuple[str, bool | None]]:
    """Each target and whether it is met, or None if a figure is missing."""
    samples = rows[cell]
    for peer, least in least_leads(link, cell).items():
        ratio = lead(cell, samples, PEERS if peer == "best" else [peer])
        yield (f"{least:.2g}x" + ("" if peer == "best" else f" {peer}"),
               None if ratio is None else ratio >= least)
    ours = samples.get("hfi1tid")
    if ours and "notid" in samples:
        # Two equals would each lose half the time, so the median need only reach the other's runs.
        yield "notid's range", middle(ours) >= min(each.value for each in samples["notid"])
    if ours and link.suite == "embedded-local" and cell.is_latency:
        if cell.test != "send_lat":
            send = rows.get(Cell("send_lat", cell.size))
            yield "under 10x send", middle(ours) < 10 * middle(send["hfi1tid"]) if send else None
        tail = median(each.tail / each.value for each in ours if each.tail is not None)
        yield f"p99 within 5x (is {tail:.1f}x)", tail <= 5


def verdict(link: Link, cell: Cell, rows: Rows, short: str = "short") -> str:
    marks = {True: "", False: f": {short}", None: ": not measured"}
    return "; ".join(target + marks[met] for target, met in checks(link, cell, rows))
