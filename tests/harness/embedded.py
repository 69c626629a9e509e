"""Starting processes on the embedded device."""

from harness.connection import Side, connect
from harness.endpoint import Endpoint
from harness.processes import TOOL


def hosted(namespace, *options, tool=TOOL, user=()):
    """The prefix of a command that is to have the device."""
    return [*namespace.enter, *user, tool, "run", *options, "--"]


def connect_processes(first, second, **changes):
    """Opens the device in each Remote, and returns the two sides."""
    return connect(*(Side(remote.call(Endpoint)) for remote in (first, second)), **changes)
