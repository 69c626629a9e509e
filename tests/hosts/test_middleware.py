"""Unmodified programs that use rdma_cm, UCX and libfabric."""

import json
import re

import pytest

from harness import links, module
from harness.embedded import hosted
from harness.endpoint import DEVICE
from harness.network import ADDRESSES, LISTEN, NETDEV, Namespace, join
from harness.processes import Process, wait_until
from harness.programs import NOBODY, RUN_TIMEOUT

QPERF_PORT, UCX_PORT, FABRIC_PORT = 19765, 13337, 47592
GROUP = "239.255.0.1"


class Ends:
    """Each pair of values is the client's, then the server's."""

    addresses = ADDRESSES

    def __init__(self, stack):
        self._stack = stack

    @property
    def server(self):
        return self.addresses[1][4]

    def tcp_port(self, port):
        return lambda _: port in self.places[1].ports("tcp", LISTEN)

    def run(self, server_command, client_command, *, payload, ready=None):
        """Returns both outputs. The client's device must move `payload` bytes at least."""
        ready = ready or (lambda _: self.cm_listens())
        server = self._stack.enter_context(Process(*self.prefixes[1], *server_command))
        wait_until(lambda: server.child.poll() is not None or ready(server), "the server",
                   RUN_TIMEOUT)
        assert server.child.poll() is None, str(server)

        client = self._stack.enter_context(Process(*self.prefixes[0], *client_command))
        assert client.wait(RUN_TIMEOUT) == 0 and server.wait() == 0, f"{client}\n{server}"
        assert self.moved() >= payload
        return client.output, server.output


class EmbeddedEnds(Ends):
    """As an ordinary user, who may lock no memory to speak of."""

    devices = DEVICE, DEVICE

    def __init__(self, stack, places, folder, tool, network):
        super().__init__(stack)
        self._stats, self._kind = folder / "stats", "" if network else "local_"
        if not network:
            places, self.addresses = [places[1]] * 2, [ADDRESSES[1]] * 2
        options = ["--netdev", NETDEV] * network
        self.places = places
        self.prefixes = [hosted(place, *options, *more, tool=tool, user=NOBODY)
                         for place, more in zip(places, (["--stats", self._stats], []))]

    def cm_listens(self):
        return "/cm/" in self.places[1].run("ss", "--listening", "--query", "unix_seqpacket")

    def moved(self):
        counters = json.loads(self._stats.read_text())
        return counters[f"{self._kind}tx_bytes"] + counters[f"{self._kind}rx_bytes"]


class ModuleEnds(Ends):
    devices = "client0", "server0"

    def __init__(self, stack, places):
        super().__init__(stack)
        self.places, self.prefixes = places, [place.enter for place in places]
        self._before = self._bytes()

    def _bytes(self):
        counters = module.counters(self.devices[0])
        return counters["tx_bytes"] + counters["rx_bytes"]

    def cm_listens(self):
        return "LISTEN" in self.places[1].run("rdma", "resource", "show", "cm_id")

    def moved(self):
        return self._bytes() - self._before


def pytest_generate_tests(metafunc):
    names = ["module"] if links.in_guest(metafunc.config) else ["local", "veth"]
    metafunc.parametrize("ends", names, indirect=True)


@pytest.fixture(scope="module")
def containers():
    with Namespace() as client, Namespace() as server:
        join(client, server)
        for place, device in zip((client, server), ModuleEnds.devices):
            module.add_device(place, device)
        yield client, server
    module.wait_for_removal(*ModuleEnds.devices)


@pytest.fixture
def ends(request, stack):
    fixture = request.getfixturevalue
    if request.param == "module":
        return ModuleEnds(stack, fixture("containers"))
    return EmbeddedEnds(stack, fixture("joined_namespaces"), fixture("public_folder"),
                        fixture("installed_tool"), network=request.param == "veth")


@pytest.mark.parametrize("ip_version", [4, 6])
def test_rping(ends, ip_version):
    options = "-a", ends.addresses[1][ip_version], "-C", 5, "-S", 4000, "-V", "-v"
    output, _ = ends.run(["rping", "-s", *options], ["rping", "-c", *options], payload=40000)
    assert output.count("ping data: rdma-ping-") == 5


@pytest.mark.parametrize("program, options", [("ucmatose", ["-m"]), ("udaddy", [])])
def test_several_connections(ends, program, options):
    command = program, "-c", 4, "-C", 10, "-S", 1000, *options
    for output in ends.run(command, [*command, "-s", ends.server], payload=80000):
        assert "data transfers complete" in output and "return status 0" in output


@pytest.mark.one_kernel
def test_mckey(ends):
    command = "stdbuf", "-oL", "mckey", "-m", GROUP, "-C", 10, "-S", 1000, "-b"
    for output in ends.run([*command, ends.server], [*command, ends.addresses[0][4], "-s"],
                           payload=10000, ready=lambda server: "joined" in server.output):
        assert "data transfers complete" in output and "return status 0" in output


@pytest.mark.one_kernel
def test_rstream(ends):
    command = "rstream", "-T", "verify", "-T", "blocking", "-S", 100000, "-C", 5, "-I", 1
    for output in ends.run(command, [*command, "-s", ends.server], payload=1000000):
        assert re.search(r"^custom +97k +5 +1 ", output, re.MULTILINE), output


@pytest.mark.parametrize("test", ["send_lat", "write_bw"])
@pytest.mark.one_kernel
def test_perftest(ends, test):
    command = f"ib_{test}", "-R", "-F", "-s", 65536, "-n", 10
    output, _ = ends.run([*command, "-d", ends.devices[1]],
                         [*command, "-d", ends.devices[0], ends.server], payload=655360)
    assert re.search(r"^ *65536 +10 ", output, re.MULTILINE), output


@pytest.mark.one_kernel
def test_qperf(ends):
    output, _ = ends.run(["qperf"], ["qperf", ends.server, "-cm1", "-t", 1, "-to", 30, "-m", 4096,
                                     "rc_lat", "rc_rdma_read_bw", "quit"],
                         payload=2 * 4096, ready=ends.tcp_port(QPERF_PORT))
    assert re.search(r"rc_lat:\s+latency += +[1-9].*\s+rc_rdma_read_bw:\s+bw += +[1-9]", output)


# With -d the server would take the client's device. rc_v is rc_verbs, set up over ud_verbs.
@pytest.mark.parametrize("transport", ["rc_v", "ud_verbs"])
@pytest.mark.one_kernel
def test_ucx_perftest(ends, transport):
    def command(end):
        return ["env", f"UCX_NET_DEVICES={ends.devices[end]}:1", f"UCX_TLS={transport}",
                "ucx_perftest", "-t", "tag_bw", "-s", 65536, "-n", 20, "-w", 2]

    output, _ = ends.run(command(1), [*command(0), ends.server], payload=20 * 65536,
                         ready=ends.tcp_port(UCX_PORT))
    assert re.search(r"^Final: +20 ", output, re.MULTILINE), output


@pytest.mark.parametrize("endpoint, suffix", [("msg", ""), ("dgram", "-dgram")])
@pytest.mark.one_kernel
def test_fi_pingpong(ends, endpoint, suffix):
    def command(end):
        return ["fi_pingpong", "-p", "verbs", "-e", endpoint, "-d", ends.devices[end] + suffix,
                "-c", "-I", 10, "-S", 512]

    for output in ends.run(command(1), [*command(0), ends.server], payload=10240,
                           ready=ends.tcp_port(FABRIC_PORT)):
        assert re.search(r"^512 +10 +=10 ", output, re.MULTILINE), output
