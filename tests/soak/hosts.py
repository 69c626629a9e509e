"""Two network namespaces on a veth pair, with a device in each."""

import json
from pathlib import Path

from harness.module import add_device, wait_for_removal
from harness.network import NETDEV, Namespace, join
from harness.processes import BUILD, run, wait_until

MODULE = "/run/guest/hfi1tid.ko"


class Host:
    build = BUILD
    # Whether a device that loses its interface tells its programs to stop.
    evicts = False
    # How far each holding may grow, for a reason that is bounded. None means any amount.
    slack = {}

    def __init__(self):
        self.places = [Namespace(), Namespace()]
        self.worker = self.build / "bin/hfi1tid-soak"

    def plug(self):
        join(*self.places)

    def unplug(self):
        self.places[0].run("ip", "link", "delete", NETDEV)

    def replace_namespace(self, place):
        """The far end of the veth pair goes too, a little later."""
        self.places[place].__exit__()
        self.places[place] = Namespace()
        wait_until(lambda: not self.places[1 - place].file(f"/sys/class/net/{NETDEV}").exists(),
                   "the namespace to end")

    def holdings(self):
        return {}

    def close(self):
        for place in self.places:
            place.__exit__()


class Embedded(Host):
    # Each of two processes makes a CM link and a multicast ring to itself when it needs them.
    slack = {"descriptors": 8, "mapped KiB": 16384}

    def prefix(self, place):
        return [*self.places[place].enter, self.build / "bin/hfi1tid", "run", "--netdev", NETDEV,
                "--"]

    def leftovers(self):
        """Processes and sockets."""
        return [item for place in self.places for item in (
            *place.inhabitants(), *place.ports("udp"),
            *Path(f"/proc/{place.pid}/net/unix").read_text().splitlines()[1:])]


class Tsan(Embedded):
    build = BUILD / "tsan"
    slack = {**Embedded.slack, "mapped KiB": None}


class Module(Host):
    devices = "soak0", "soak1"
    evicts = True
    # The rest of the kernel is at work too, and its allocators keep reserves.
    slack = {"kmalloc KiB": 1024, "vmalloc KiB": 512, "other kernel KiB": 65536}

    def __init__(self):
        super().__init__()
        if not Path("/sys/module/hfi1tid").exists():
            self.load()
        self._pinned = _pinned_pages()

    def prefix(self, place):
        return self.places[place].enter

    def load(self):
        run("insmod", MODULE)

    def unload(self):
        run("rmmod", "hfi1tid")

    def add_link(self, place):
        add_device(self.places[place], self.devices[place])

    def delete_link(self, place):
        run("rdma", "link", "delete", self.devices[place])

    def plug(self):
        wait_for_removal(*self.devices)
        super().plug()
        for place in 0, 1:
            self.add_link(place)

    def _resources(self):
        return [row for row in json.loads(run("rdma", "-j", "resource", "show"))
                if row["ifname"] in self.devices]

    def holdings(self):
        return {"pinned pages": _pinned_pages(), **_kernel_memory(), "verbs objects": sum(
            row[kind] for row in self._resources()
            for kind in ("ctx", "pd", "cq", "qp", "srq", "mr", "cm_id"))}

    def leftovers(self):
        """Contexts, which hold all other objects, rdma_cm ids and pinned pages."""
        return [row for row in self._resources() if row["ctx"] or row["cm_id"]] \
            + ["a pinned page"] * (_pinned_pages() - self._pinned)

    def close(self):
        super().close()
        wait_for_removal(*self.devices)


class Debug(Module):
    # KASAN holds back what is freed. kmemleak judges in place of these.
    slack = dict.fromkeys(Module.slack)


def _figures(path):
    rows = (line.replace(":", " ").split() for line in Path(path).read_text().splitlines())
    return {row[0]: int(row[1]) for row in rows}


def _pinned_pages():
    Path("/proc/sys/vm/stat_refresh").write_text("1")
    counts = _figures("/proc/vmstat")
    return counts["nr_foll_pin_acquired"] - counts["nr_foll_pin_released"]


def _kernel_memory():
    memory = _figures("/proc/meminfo")
    caches = (line.split() for line in Path("/proc/slabinfo").read_text().splitlines()
              if line.startswith("kmalloc"))
    known = "MemFree", "Cached", "AnonPages", "Slab", "PageTables", "VmallocUsed"
    return {
        "kmalloc KiB": sum(int(cache[1]) * int(cache[3]) for cache in caches) // 1024,
        "vmalloc KiB": memory["VmallocUsed"] - memory["KernelStack"],
        "other kernel KiB": memory["MemTotal"] - sum(memory[name] for name in known),
    }


HOSTS = {"embedded": Embedded, "tsan": Tsan, "module": Module, "debug": Debug}
