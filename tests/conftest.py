"""
`pytest tests` runs everything:

    test_environments.py  runs pytest again, with --link, under `hfi1tid run` or in a guest
    verbs/                the pyverbs suite, on each link that --link names
    hosts/                stock programs and a foreign peer: embedded, and again in each guest
    upstream/             rdma-core's own suite: embedded, and again in a guest
    test_library.py       building a program against the installed libhfi1tid
    test_fuzz.py          replaying the fuzzers' corpora
    packages/             the .debs and the README's commands, on a clean system
    embedded/             what only the embedded host does
    module/               what only the module does, in each guest
    soak/                 short forms of scripts/soak, with its worker built: embedded, and a guest
    interop/              both hosts against rxe and each other, in a guest of its own
    wire/                 our packets as tshark and scapy read them, and an overflowing link

One link by hand: hfi1tid run -- /usr/bin/python3 -m pytest tests/verbs --link shared
"""

import os
import platform
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import links, network
from harness.processes import BUILD, as_builder, run

TESTS = Path(__file__).parent


def pytest_addoption(parser):
    parser.addoption("--link", action="append", default=[], choices=list(links.LINKS),
                     help="a link that this process can reach, for tests/verbs")


def pytest_cmdline_main(config):
    """Making namespaces takes root."""
    if os.geteuid() and not (config.option.link or config.option.help):
        # Made now, these stay the user's to remove.
        for folder in {source.parent for source in TESTS.rglob("*.py")}:
            (folder / "__pycache__").mkdir(exist_ok=True)
        os.execvp("sudo", ["sudo", sys.executable, "-m", "pytest", *config.invocation_params.args])


def pytest_ignore_collect(collection_path, config):
    if collection_path.is_relative_to(TESTS / "verbs") and not config.option.link:
        return True
    if collection_path.is_relative_to(TESTS / "module") and not links.in_guest(config):
        return True
    return None


def pytest_collection_modifyitems(config, items):
    if links.in_guest(config):
        left_out = {"exhaustive"} if platform.release().startswith("6.12.") \
            else {"exhaustive", "one_kernel"}
        items[:] = [item for item in items
                    if left_out.isdisjoint(mark.name for mark in item.iter_markers())]


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.getreports("passed"):
        for name, value in report.user_properties:
            terminalreporter.line(f"{name}: {value}")


@pytest.fixture
def stack():
    with ExitStack() as contexts:
        yield contexts


@pytest.fixture
def namespace(stack):
    return stack.enter_context(network.Namespace())


@pytest.fixture
def joined_namespaces(stack):
    pair = [stack.enter_context(network.Namespace()) for _ in range(2)]
    network.join(*pair)
    return pair


@pytest.fixture(scope="session")
def installed_tool():
    """A copy that any user can reach, outside the folders that tests mount over."""
    prefix = Path(run(*as_builder(), "mktemp", "-d", "/var/tmp/hfi1tid-test.XXXXXX").strip())
    try:
        prefix.chmod(0o755)
        run(*as_builder(), "cmake", "--install", BUILD, "--prefix", prefix, umask=0o022)
        yield prefix / "bin" / "hfi1tid"
    finally:
        shutil.rmtree(prefix)


@pytest.fixture
def public_folder(stack):
    """Unlike tmp_path, any user can write to it."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
    folder.chmod(0o1777)
    return folder
