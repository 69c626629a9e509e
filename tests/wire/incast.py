"""Many senders, each a process, write to one receiver through a router's slow link."""

import time
from contextlib import ExitStack

from harness.connection import Side, connect
from harness.embedded import hosted
from harness.endpoint import Endpoint
from harness.network import NETDEV, Namespace
from harness.processes import run
from harness.remote import Remote
from harness.transfer import KIB, MIB, SEGMENT
from harness.work import Op, Status

# What tbf counts for 1 KiB of TID data: Ethernet, IPv4, UDP, the header and the ICRC.
FRAME = 14 + 20 + 8 + 48 + KIB + 4


def lay_out(stack, mbit, queue):
    """Returns the namespaces of the senders, the router and the receiver."""
    senders, router, receiver = (stack.enter_context(Namespace()) for _ in range(3))
    for place, port, net in (senders, "in", "198.51.100"), (receiver, "out", "203.0.113"):
        run("ip", "link", "add", "name", port, "netns", router.pid, "type", "veth",
            "peer", "name", NETDEV, "netns", place.pid)
        router.run("sh", "-ec", f"ip address add {net}.1/24 dev {port}; ip link set dev {port} up")
        place.run("sh", "-ec", f"""
            ip address add {net}.2/24 dev {NETDEV}
            ip link set {NETDEV} up
            ip route add default via {net}.1
            ethtool -K {NETDEV} tx-udp-segmentation off gso off""")
    router.run("sh", "-ec", f"""
        echo 1 >/proc/sys/net/ipv4/ip_forward
        tc qdisc add dev out root tbf rate {mbit}mbit burst 32k limit {queue}""")
    return senders, router, receiver


def connect_senders(stack, senders, receiver, count, depth):
    hub = stack.enter_context(Remote(*hosted(receiver, "--netdev", NETDEV))).call(Endpoint)
    remotes = [stack.enter_context(Remote(*hosted(senders, "--netdev", NETDEV)))
               for _ in range(count)]
    # perftest's timeout.
    return [connect(Side(remote.call(Endpoint), depth), Side(hub), timeout=14)[0]
            for remote in remotes]


def dropped(router):
    return int(router.run("tc", "-s", "qdisc", "show", "dev", "out").split("dropped ")[1]
               .split(",")[0])


def count_done(sides, limit):
    counts = []
    for side in sides:
        completions = side.send_cq.poll(limit)
        assert all(each.status == Status.SUCCESS for each in completions), completions
        counts.append(len(completions))
    return counts


def main(count=32, mbit=500, queue=64 * KIB, seconds=10, depth=256):
    with ExitStack() as stack:
        senders, router, receiver = lay_out(stack, mbit, queue)
        sides = connect_senders(stack, senders, receiver, count, depth)
        slots = [side.series([(Op.WRITE, SEGMENT)] * 4) for side in sides]
        for side, transfers in zip(sides, slots):
            side.post(*transfers * (depth // 4))

        count_done(sides, depth)
        start = time.monotonic()
        time.sleep(seconds)
        elapsed = time.monotonic() - start
        done = count_done(sides, depth)
        rate, link = sum(done) * SEGMENT / elapsed, mbit * 1e6 / 8 * KIB / FRAME
        print(f"{count} senders, {mbit} Mb/s, a queue of {queue // KIB} KiB: "
              f"{rate / MIB:.1f} MiB/s, {rate / link:.0%} of the payload that the link can carry; "
              f"the least gets {min(done) * count / sum(done):.0%} of its share; "
              f"{dropped(router) * KIB / sum(done) / SEGMENT:.0%} sent again; no QP failed")


if __name__ == "__main__":
    main()
