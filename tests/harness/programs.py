"""Stock programs, run as a server and a client on either host."""

import json
from collections import Counter
from contextlib import closing

from harness.embedded import hosted
from harness.endpoint import DEVICE, Endpoint
from harness.network import ADDRESSES, LISTEN, NETDEV, Place
from harness.processes import Process, as_user, run, wait_until

# The default of both perftest and ibv_rc_pingpong.
TCP_PORT = 18515
RUN_TIMEOUT = 90
NOBODY = [*as_user(65534, 65534), "prlimit", "--memlock=65536"]


class Setup:
    """Each pair of values is the client's, then the server's."""

    devices = DEVICE, DEVICE
    prefixes = (), ()
    server_address = "127.0.0.1"
    # The client's interface, if the traffic must cross one.
    netdev = None

    def command(self, end, program, *args):
        """An argument that is a pair differs between the ends."""
        return [*self.prefixes[end], program, "-d", self.devices[end],
                *(arg[end] if isinstance(arg, tuple) else arg for arg in args)]

    def start(self, stack, *command):
        """Returns the client and the server."""
        server = stack.enter_context(Process(*self.command(1, *command)))
        wait_until(lambda: server.child.poll() is not None
                   or TCP_PORT in self.places[1].ports("tcp", LISTEN), "the server to listen")
        assert server.child.poll() is None, str(server)
        return stack.enter_context(Process(*self.command(0, *command), self.server_address)), server

    def run(self, stack, *command, payload):
        """Returns the outputs of both. `payload` is the least that they must move."""
        before = self.netdev and self.places[0].traffic(self.netdev)
        client, server = self.start(stack, *command)
        assert client.wait(RUN_TIMEOUT) == 0 and server.wait() == 0, f"{client}\n{server}"
        if self.netdev:
            assert self.places[0].traffic(self.netdev) - before >= payload
        return client.output, server.output


class Embedded(Setup):
    def __init__(self, places, folder, *options, **how):
        self.places, self._stats = places, folder / "stats"
        self.prefixes = (hosted(places[0], *options, "--stats", self._stats, **how),
                         hosted(places[1], *options, **how))
        if "--netdev" in options:
            self.netdev, self.server_address = NETDEV, ADDRESSES[1][4]
        elif "--wire" in options:
            self.netdev = "lo"

    def gid_indexes(self, ip_version):
        return 0 if ip_version == 4 else 1

    def counters(self):
        """Those of the last client."""
        return Counter(json.loads(self._stats.read_text()) if self._stats.exists() else {})


class Module(Setup):
    places = Place(), Place()

    def __init__(self, link):
        self.devices = link.devices
        self.netdev = "veth0" if link.network else None

    def gid_indexes(self, ip_version):
        def index(device):
            with closing(Endpoint(device, ip_version)) as endpoint:
                return endpoint.gid_index
        return tuple(map(index, self.devices))

    def counters(self):
        """Those of the client's device."""
        return json.loads(run("rdma", "-j", "statistic", "show", "link", f"{DEVICE}/1"))[0]
