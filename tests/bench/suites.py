"""The paths that are timed. Each suite lays out its network and returns its contenders.

Nothing is torn down: a suite that changes anything runs in a guest or in
namespaces of its own, which vanish with it.
"""

import itertools
import os
import re
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator

from contenders import ROOT, Contender, Embedded, End, Module, Perftest, Siw, Tcp, Ucx, run

MODULE = ROOT / "build/module/6.12/kernel/hfi1tid.ko"
SIW = ROOT / "build/siw/siw.ko"
TID_THRESHOLD = Path("/sys/module/hfi1tid/parameters/tid_threshold")
JUMBO_MTU = 9000

veth_numbers = itertools.count()


@dataclass(frozen=True)
class Setup:
    contenders: list[str]
    mtu: int
    offload: bool
    scratch: Path
    isolated: bool  # whether the module's ends have namespaces of their own


def add_veth(driver: str, mtu: int, *, isolated: bool, offload: bool = True) -> tuple[End, End]:
    """Makes a veth pair; if it is isolated, each end is in a new namespace."""
    number = next(veth_numbers)
    client, server = (
        End(f"192.0.2.{4 * number + host}", f"veth{number}{side}",
            f"bench{number}{side}" if isolated else "", f"{driver}{number}{side}")
        for host, side in ((1, "a"), (2, "b")))
    run("ip", "link", "add", client.netdev, "type", "veth", "peer", "name", server.netdev)
    for end in (client, server):
        if isolated:
            run("ip", "netns", "add", end.namespace)
            run("ip", "link", "set", end.netdev, "netns", end.namespace)
            run("ip", "-n", end.namespace, "link", "set", "lo", "up")
        run(*end.enter(), "ip", "address", "add", f"{end.address}/30", "dev", end.netdev)
        run(*end.enter(), "ip", "link", "set", end.netdev, "mtu", str(mtu), "up")
        if not offload:
            run(*end.enter(), "ethtool", "-K", end.netdev,
                "tso", "off", "gso", "off", "tx-udp-segmentation", "off")
    return client, server


def set_loss(contenders: list[Contender], percent: float) -> None:
    """Each end drops that share of what it receives. The rule is there even for none."""
    for end in {end for each in contenders for end in (each.client, each.server)}:
        table = f"table netdev loss_{end.netdev}"
        run(*end.enter(), "nft", f"""
            add {table}
            flush {table}
            {table} {{
                chain ingress {{
                    type filter hook ingress device {end.netdev} priority 0
                    meta protocol ip numgen random mod 10000 < {round(100 * percent)} drop
                }}
            }}""")


def force_onto_wire(client: End, server: End) -> None:
    """Routes two addresses of one namespace over their veth, ahead of the local table."""
    for near, far in ((client, server), (server, client)):
        run("ip", "route", "add", far.address, "dev", near.netdev, "src", near.address,
            "table", "100")


def insert_module(path: Path) -> None:
    depends = run("modinfo", "-F", "depends", str(path)).replace(",", " ").split()
    run("modprobe", "-a", "ib_core", *depends)
    run("insmod", str(path))


def speed_up_starts() -> None:
    """Touching a file copies it from 9p to the tmpfs that overlays the guest's root."""
    programs = [str(each) for each in Path("/usr/bin").glob("ib_*_[bl][wa]*")]
    libraries = re.findall(r"(/\S+) \(0x", run("ldd", programs[0]))
    for path in (*programs, *libraries, "/etc/ld.so.cache", *ROOT.glob("build/lib/libhfi1tid-r*"),
                 *Path("/usr/lib").glob("*/libibverbs/lib[rs][xi][ew]-*.so")):
        os.utime(path)
    # libibverbs loads every provider that is listed.
    for listing in Path("/etc/libibverbs.d").iterdir():
        if listing.stem not in ("rxe", "siw"):
            listing.unlink()


def prepare_guest(contenders: list[str]) -> None:
    speed_up_starts()
    run("modprobe", "-a", "ib_uverbs", "rdma_ucm", "veth", "crc32_generic")
    if "pclmulqdq" in Path("/proc/cpuinfo").read_text():
        run("modprobe", "crc32-pclmul")
    if "rxe" in contenders:
        run("modprobe", "rdma_rxe")
    if "siw" in contenders:
        insert_module(SIW)
    if "hfi1tid" in contenders or "notid" in contenders:
        insert_module(MODULE)
    for conf in ("all", "default"):
        Path(f"/proc/sys/net/ipv4/conf/{conf}/accept_local").write_text("1")
        Path(f"/proc/sys/net/ipv4/conf/{conf}/rp_filter").write_text("0")
    run("ip", "rule", "add", "priority", "10", "iif", "lo", "table", "100")
    run("ip", "rule", "add", "priority", "20", "table", "local")
    run("ip", "rule", "delete", "priority", "0")


@contextmanager
def tid_rdma_off() -> Iterator[None]:
    """For the devices that are added meanwhile."""
    usual = TID_THRESHOLD.read_text()
    TID_THRESHOLD.write_text("0")
    yield
    TID_THRESHOLD.write_text(usual)


def kernel_contenders(setup: Setup, on_wire: bool) -> list[Contender]:
    contenders: list[Contender] = []
    for name, driver, kind in (("hfi1tid", "hfi1tid", Module), ("notid", "hfi1tid", Module),
                               ("rxe", "rxe", Perftest), ("siw", "siw", Siw)):
        if name not in setup.contenders:
            continue
        # rxe works only in the initial namespace, and holds UDP 4791 there.
        isolated = setup.isolated and driver == "hfi1tid"
        # On one device the MTU only sets the packet size, so all get the best.
        client, server = add_veth(name, setup.mtu if on_wire else JUMBO_MTU,
                                  isolated=isolated, offload=setup.offload)
        if not on_wire:
            server = client
        elif not isolated:
            force_onto_wire(client, server)
        with tid_rdma_off() if name == "notid" else nullcontext():
            for end in {client, server}:
                run(*end.enter(), "rdma", "link", "add", end.device, "type", driver,
                    "netdev", end.netdev)
        contenders.append(kind(name, client, server))
    return contenders


def embedded_local(setup: Setup) -> list[Contender]:
    here = End("127.0.0.1")
    return [Embedded("hfi1tid", here, here, setup.scratch),
            Ucx("ucx", here, here, "UCX_TLS=sm,self")]


def embedded_veth(setup: Setup) -> list[Contender]:
    # A private /run keeps the names of the namespaces off the machine.
    run("mount", "-t", "tmpfs", "run", "/run")
    client, server = (End(end.address, end.netdev, end.namespace)
                      for end in add_veth("", setup.mtu, isolated=True, offload=setup.offload))
    return [Embedded("hfi1tid", client, server, setup.scratch),
            Embedded("notid", client, server, setup.scratch, "--tid-threshold", "0"),
            Ucx("ucx", client, server, "UCX_TLS=tcp"), Tcp("tcp", client, server)]


@dataclass(frozen=True)
class Suite:
    title: str
    place: str  # guest, host or namespace
    contenders: tuple[str, ...]
    set_up: Callable[[Setup], list[Contender]]

    def lay_out(self, wanted: list[str], mtu: int, offload: bool, scratch: Path,
                isolated: bool = True) -> list[Contender]:
        names = [name for name in self.contenders if name in wanted]
        return [each for each in self.set_up(Setup(names, mtu, offload, scratch, isolated))
                if each.name in names]

    def heading(self, mtu: int, offload: bool) -> str:
        return self.title.format(veth=f"veth at MTU {mtu}{'' if offload else ' without offload'}")


SUITES = {
    "module-local": Suite("Module, one device, in a guest", "guest", ("hfi1tid", "rxe", "siw"),
                          lambda setup: kernel_contenders(setup, on_wire=False)),
    "module-veth": Suite("Module, {veth}, in a guest", "guest",
                         ("hfi1tid", "notid", "rxe", "siw"),
                         lambda setup: kernel_contenders(setup, on_wire=True)),
    "embedded-local": Suite("Embedded, one host; UCX over shared memory", "host",
                            ("hfi1tid", "ucx"), embedded_local),
    "embedded-veth": Suite("Embedded, {veth}; UCX over TCP", "namespace",
                           ("hfi1tid", "notid", "ucx", "tcp"), embedded_veth),
}
