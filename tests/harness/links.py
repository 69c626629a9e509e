"""The links on which the verbs suite runs."""

from typing import NamedTuple

from harness.endpoint import DEVICE

GUEST_DEVICES = DEVICE, "hfi1tid1"


class Link(NamedTuple):
    network: bool = False
    ip_version: int = 4
    two_processes: bool = False
    module: bool = False
    # Runs only the tests marked "core".
    sampled: bool = False

    @property
    def devices(self):
        return GUEST_DEVICES if self.module and self.network else (DEVICE, DEVICE)


LINKS = {
    "loop": Link(),
    "shared": Link(two_processes=True),
    "wire4": Link(network=True, two_processes=True),
    "wire6": Link(network=True, ip_version=6),
    "module-loop": Link(module=True),
    "module-veth4": Link(module=True, network=True),
    "module-veth6": Link(module=True, network=True, ip_version=6, sampled=True),
}


def chosen(config):
    """The links named by --link."""
    return {name: LINKS[name] for name in config.getoption("link")}


def in_guest(config):
    return any(link.module for link in chosen(config).values())
