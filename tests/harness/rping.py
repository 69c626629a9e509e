"""Stock rping, which connects by rdma_cm and checks data that it SENDs, READs and WRITEs."""

from harness.processes import Process, attempt, wait_until

PINGS = 3
# On its way out rping closes its event channel under a thread that it never stops.
EXIT_RACE = "rdma_get_cm_event: Bad file descriptor"


def local_pair(options):
    """A shell command, for tests that judge by what the two have sent."""
    return (f"rping -s {options} & "
            f"while rping -c -a 127.0.0.1 {options} 2>&1 | grep EVENT_REJECTED; do :; done; wait")


def went_well(status, output):
    return status == 0 or EXIT_RACE in output


def rping(client_prefix, server_prefix, address):
    options = "-a", address, "-C", PINGS, "-S", 5000, "-V", "-v"

    # Not every host shows from outside that the server listens.
    def not_rejected():
        assert server.child.poll() is None, str(server)
        status, output = attempt(*client_prefix, "rping", "-c", *options)
        return None if "EVENT_REJECTED" in output else (status, output)

    with Process(*server_prefix, "rping", "-s", *options) as server:
        status, output = wait_until(not_rejected, "the server to listen")
        assert went_well(status, output), f"{output}{server}"
        assert output.count("ping data: rdma-ping-") == PINGS, f"{output}{server}"
        assert went_well(server.wait(), server.output), str(server)
