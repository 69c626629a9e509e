"""Unmodified ibverbs-utils and perftest."""

import re

import pytest

from harness import links
from harness.network import NETDEV
from harness.processes import run
from harness.programs import NOBODY, Embedded, Module
from harness.transfer import KIB, MIB

ITERATIONS = 5
PINGPONGS = 50
ALL_SIZES = [2 << shift for shift in range(23)]
GUEST_SIZES = {"bw": [2, 64 * KIB, MIB], "lat": [2, 256 * KIB]}


def setups(embedded, module):
    """Names a test's set-ups outside a guest and in one."""
    def decorate(test):
        test.setups = {False: embedded, True: module}
        return test
    return decorate


everywhere = setups(["user", "veth"], ["module-loop", "module-veth4"])


def pytest_generate_tests(metafunc):
    names = metafunc.function.setups[links.in_guest(metafunc.config)]
    metafunc.parametrize("setup", names, indirect=True)


@pytest.fixture
def setup(request):
    name, fixture = request.param, request.getfixturevalue
    if name in links.LINKS:
        return Module(links.LINKS[name])
    if name == "veth":
        return Embedded(fixture("joined_namespaces"), fixture("public_folder"), "--netdev", NETDEV)
    return Embedded([fixture("namespace")] * 2, fixture("public_folder"),
                    *["--wire"] * (name == "user-wire"), tool=fixture("installed_tool"),
                    user=NOBODY)


@everywhere
def test_devinfo(setup):
    output = run(*setup.command(1, "ibv_devinfo", "-v"))
    for line in (rf"hca_id:\s+{setup.devices[1]}", r"vendor_id:\s+0x27d1d", r"state:\s+PORT_ACTIVE",
                 r"link_layer:\s+Ethernet", r"GID\[ *\d+\]:\s+::ffff:[\d.]+, RoCE v2"):
        assert re.search(line, output)


def pingpong(setup, stack, *options):
    payload = 2 * PINGPONGS * 4096
    for output in setup.run(stack, "ibv_rc_pingpong", "-c", "-n", PINGPONGS, *options,
                            payload=payload):
        assert f"{payload} bytes in" in output
        # The program only prints what -c finds.
        assert "invalid data" not in output


@everywhere
@pytest.mark.parametrize("options", [[], ["-e"], ["-N"]], ids=["polling", "events", "wr-api"])
def test_pingpong(setup, stack, options):
    pingpong(setup, stack, "-g", 0, *options)


@everywhere
@pytest.mark.one_kernel
@pytest.mark.parametrize("kind", ["uc", "ud", "srq"])
def test_other_pingpongs(setup, stack, kind):
    size = 1000
    payload = 2 * PINGPONGS * size
    for output in setup.run(stack, f"ibv_{kind}_pingpong", "-g", 0, "-n", PINGPONGS, "-s", size,
                            "-c", payload=payload):
        assert f"{payload} bytes in" in output
        assert "invalid data" not in output


@setups(["user-wire", "veth"], ["module-veth4"])
@pytest.mark.parametrize("ip_version", [4, 6])
def test_pingpong_over_each_ip_version(setup, stack, ip_version):
    pingpong(setup, stack, "-g", setup.gid_indexes(ip_version))


@setups(["user"], ["module-loop"])
def test_pingpong_without_a_gid(setup, stack):
    pingpong(setup, stack)


@setups(["veth"], ["module-veth4"])
def test_pingpong_between_devices_asks_for_a_gid(setup, stack):
    client, server = setup.start(stack, "ibv_rc_pingpong")
    assert (server.wait(), client.wait()) == (1, 1)
    assert "has no GID" in server.output


def perftest(setup, stack, program, sizes, *options, iterations=ITERATIONS):
    output, _ = setup.run(stack, program, "-F", "-n", iterations, *options,
                          payload=sum(sizes) * iterations)
    reported = re.findall(rf"^ *(\d+) +{iterations} ", output, re.MULTILINE)
    assert list(map(int, reported)) == sizes, output


@everywhere
@pytest.mark.parametrize("measure", ["bw", "lat"])
@pytest.mark.parametrize("op", ["send", "write", "read", "atomic"])
def test_perftest(setup, stack, op, measure):
    program = f"ib_{op}_{measure}"
    if op == "atomic":
        perftest(setup, stack, program, [8])
    elif isinstance(setup, Embedded):
        perftest(setup, stack, program, ALL_SIZES, "-a")
    else:
        for size in GUEST_SIZES[measure]:
            perftest(setup, stack, program, [size], "-s", size)


@setups(["user", "veth"], ["module-veth4"])
@pytest.mark.one_kernel
@pytest.mark.parametrize("command", [
    "ib_send_bw -c UD", "ib_send_lat -c UD", "ib_send_bw -c UC", "ib_write_bw -c UC",
    "ib_send_bw --use-srq", "ib_write_bw -b", "ib_send_lat -e", "ib_write_bw -q 64"])
def test_perftest_options(setup, stack, command):
    program, *options = command.split()
    # Few enough that a socket holds them all: UD and UC do not wait for the receiver.
    size, iterations = 1000, 300 if "lat" in program else 20
    output, _ = setup.run(stack, program, "-F", "-n", iterations, "-s", size, *options,
                          payload=size * iterations)
    total = iterations * (64 if "-q" in options else 1)
    assert re.search(rf"^ *{size} +{total} ", output, re.MULTILINE), output


@setups(["user-wire", "veth"], ["module-veth4"])
@pytest.mark.parametrize("op", ["write", "read"])
def test_large_transfers_go_by_tid_rdma(setup, stack, op):
    iterations, before = 20, setup.counters()
    perftest(setup, stack, f"ib_{op}_bw", [MIB], "-s", MIB, iterations=iterations)
    moved = setup.counters()[f"tid_{op}_bytes"] - before[f"tid_{op}_bytes"]
    assert 0.95 <= moved / (iterations * MIB) <= 1
