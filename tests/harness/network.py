"""Network namespaces that vanish with the test run, and veth pairs between them."""

import ctypes
import os
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from harness.processes import Process, run, wait_until

CLONE_NEWNET = 0x40000000
ROCE_PORT = 4791
# TCP states, as /proc gives them.
TIME_WAIT, LISTEN = "06", "0A"
NETDEV = "test0"
# From the ranges kept for documentation, and apart from those of scripts/guest.
ADDRESSES = ({4: "198.51.100.1", 6: "2001:db8:1::1"}, {4: "198.51.100.2", 6: "2001:db8:1::2"})


class Place:
    """The namespace in which the tests themselves run."""

    enter = ()

    @property
    def pid(self):
        return os.getpid()

    def run(self, *command):
        return run(*self.enter, *command)

    def traffic(self, netdev):
        """Bytes sent and received."""
        for line in Path(f"/proc/{self.pid}/net/dev").read_text().splitlines():
            name, *counts = line.replace(":", " ").split()
            if name == netdev:
                return int(counts[0]) + int(counts[8])
        raise LookupError(netdev)

    def ports(self, protocol, state=None):
        """The local ports of its "tcp" or "udp" sockets."""
        rows = [line.split() for table in (protocol, protocol + "6")
                for line in Path(f"/proc/{self.pid}/net/{table}").read_text().splitlines()[1:]]
        return {int(row[1].split(":")[1], 16) for row in rows if state in (None, row[3])}


class Namespace(Place):
    """Has mounts of its own too, so that /sys shows its interfaces."""

    def __init__(self):
        script = "mount -t sysfs sys /sys && ip link set lo up && echo ready && exec cat"
        self._holder = Process("unshare", "--net", "--mount", "sh", "-c", script,
                               stdin=subprocess.PIPE)
        self.enter = ("nsenter", f"--target={self.pid}", "--net", "--mount")
        wait_until(lambda: self._holder.output, "a new namespace")
        assert self._holder.output == "ready\n"

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._holder.__exit__()

    @property
    def pid(self):
        return self._holder.child.pid

    def file(self, path):
        return Path(f"/proc/{self.pid}/root{path}")

    def inhabitants(self):
        """The ids of the processes in it."""
        own, found = os.readlink(f"/proc/{self.pid}/ns/net"), set()
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.readlink(entry / "ns/net") == own:
                    found.add(int(entry.name))
        return found - {self.pid}

    def udp_socket(self, family):
        return self.socket(family, socket.SOCK_DGRAM)

    def socket(self, family, kind):
        with open("/proc/thread-self/ns/net") as home, open(f"/proc/{self.pid}/ns/net") as there:
            _set_namespace(there)
            try:
                return socket.socket(family, kind)
            finally:
                _set_namespace(home)


def _set_namespace(file):
    if ctypes.CDLL(None, use_errno=True).setns(file.fileno(), CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "setns")


def join(first, second):
    """Gives each of two places a NETDEV with its ADDRESSES."""
    run("ip", "link", "add", NETDEV, "netns", first.pid, "type", "veth",
        "peer", "name", NETDEV, "netns", second.pid)
    for place, addresses in zip((first, second), ADDRESSES):
        place.run("sh", "-ec", f"""
            echo 0 >/proc/sys/net/ipv6/conf/{NETDEV}/accept_dad
            ip address add {addresses[4]}/24 dev {NETDEV}
            ip address add {addresses[6]}/64 dev {NETDEV} nodad
            ip link set {NETDEV} up""")
    # A link-local address that came later would renumber the GIDs.
    for place in first, second:
        wait_until(lambda: place.run("ip", "-6", "address", "show", "dev", NETDEV,
                                     "scope", "link", "-tentative"), "the carrier")
