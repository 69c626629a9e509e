"""Stock rping, which connects by rdma_cm and checks data that it SENDs, READs and WRITEs."""

from harness.processes import Process, attempt, wait_until

PINGS = 3


def rping(client_prefix, server_prefix, address):
    options = "-a", address, "-C", PINGS, "-S", 5000, "-V", "-v"

    # Not every host shows from outside that the server listens.
    def not_rejected():
        assert server.child.poll() is None, str(server)
        status, output = attempt(*client_prefix, "rping", "-c", *options)
        return None if "EVENT_REJECTED" in output else (status, output)

    with Process(*server_prefix, "rping", "-s", *options) as server:
        status, output = wait_until(not_rejected, "the server to listen")
        assert (status, output.count("ping data: rdma-ping-")) == (0, PINGS), f"{output}{server}"
        server.succeed()
