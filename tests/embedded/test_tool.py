"""`hfi1tid run`, the demo, and loading the provider."""

import json
import os
import re
import shutil
import signal
import socket
from pathlib import Path

import pytest

from harness.embedded import hosted
from harness.endpoint import DEVICE
from harness.network import ROCE_PORT
from harness.processes import ROOT, TOOL, Process, as_builder, attempt, run, wait_until


@pytest.fixture(params=[False, True], ids=["plain", "stats"])
def prefix(request, namespace, tmp_path):
    """With --stats the tool stays, as the program's parent."""
    return hosted(namespace, *["--stats", tmp_path / "stats"] * request.param)


def test_arguments_output_and_status_pass_through(prefix):
    script = 'printf "%s|" "$@"; exit 42'
    assert attempt(*prefix, "sh", "-c", script, "sh", "a b", "", "--wire") == (42, "a b||--wire|")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_death_by_a_signal_passes_through(prefix, number):
    assert attempt(*prefix, "sh", "-c", f"kill -{number:d} $$") == (-number, "")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_signal_reaches_the_program(prefix, number):
    script = f"trap 'exit 7' {number:d}; echo ready; while :; do sleep 0.01; done"
    with Process(*prefix, "sh", "-c", script) as process:
        wait_until(lambda: process.output, "the trap to be set")
        process.child.send_signal(number)
        assert process.wait() == 7


def test_hang_up_of_the_terminal_reaches_the_program(prefix):
    terminal, line = os.openpty()
    script = "trap 'exit 7' HUP; echo ready; while :; do sleep 0.01; done"
    # A session leader that opens a terminal comes under its control.
    with Process("sh", "-c", 'exec "$@" <"$0"', os.ttyname(line),
                 *prefix, "sh", "-c", script) as process:
        os.close(line)
        wait_until(lambda: process.output, "the trap to be set")
        os.close(terminal)
        assert process.wait() == 7


def test_stats_are_written_even_if_the_program_is_killed(namespace, tmp_path):
    stats = tmp_path / "stats"
    attempt(*hosted(namespace, "--stats", stats), "sh", "-c", "kill -KILL $$")
    counters = json.loads(stats.read_text())
    assert {"tid_write_bytes", "tid_read_bytes"} <= counters.keys()
    assert set(counters.values()) == {0}


@pytest.mark.parametrize("args, status, reason", [
    (["--", "no-such-program"], 127, "no-such-program: No such file"),
    (["--", "/"], 126, "/: Permission denied"),
    (["--netdev", "absent0", "--", "echo", "ran"], 125, "interface is named 'absent0'"),
    (["--stats", "/dev/null/stats", "--", "echo", "ran"], 125, "cannot write /dev/null/stats"),
    (["--no-such-option", "--", "echo", "ran"], 2, "--no-such-option"),
    ([], 2, "no program"),
], ids=["missing", "not-executable", "interface", "stats", "option", "nothing"])
def test_mistakes_are_named(namespace, args, status, reason):
    seen, output = attempt(*namespace.enter, TOOL, "run", *args)
    assert seen == status and reason in output
    assert "ran" not in output.splitlines()


def test_taken_port_is_named(namespace, stack):
    stack.enter_context(namespace.udp_socket(socket.AF_INET)).bind(("127.0.0.1", ROCE_PORT))
    status, output = attempt(*hosted(namespace, "--wire"), "ibv_rc_pingpong", "-g", 0)
    assert status and re.search(f"port {ROCE_PORT}.*in use", output)


def test_demo_shows_tid_rdma_on_the_wire(namespace):
    output = run(*namespace.enter, *as_builder(), ROOT / "scripts/demo", timeout=180)
    assert output.count(" iters in ") == output.count("#bytes") == 2
    shares = re.findall(r"\(([\d.]+)%\) went by TID RDMA", output)
    assert float(shares[-1]) >= 95


@pytest.mark.parametrize("other_release", [False, True])
def test_provider_loads_only_into_its_own_release(namespace, tmp_path, other_release):
    library = Path(re.search(r"libibverbs.so.1 => (\S+)",
                             run("ldd", shutil.which("ibv_devices")))[1]).resolve()
    name = "libibverbs.so.1.14.999.0" if other_release else library.name
    shutil.copy(library, tmp_path / name)
    (tmp_path / "libibverbs.so.1").symlink_to(name)

    _, output = attempt(*hosted(namespace), "ibv_devices",
                        env={**os.environ, "LD_LIBRARY_PATH": str(tmp_path)})
    assert bool(re.search(rf"^\s+{DEVICE}\s", output, re.MULTILINE)) != other_release
    assert bool(re.search(f"built for rdma-core .*{name}", output)) == other_release
