"""Bursts of unwanted packets take no memory for good, and the device works amid them."""

import os
import re
import struct
from concurrent.futures import ThreadPoolExecutor
from operator import le
from pathlib import Path

import pytest

from harness import cm, links, roce
from harness.connection import PSN, Side, connect, perform
from harness.network import ADDRESSES
from harness.processes import wait_until
from harness.transfer import SMALL
from harness.work import Op

pytestmark = pytest.mark.one_kernel

BATCH = 64
PORT = 7471
BACKLOG = 8
# A process that passes CM messages to itself keeps both ends of a link.
SLACK = 2048, 2, 2


@pytest.fixture
def in_guest(pytestconfig):
    return links.in_guest(pytestconfig)


@pytest.fixture
def flood(call, side, in_guest):
    """Returns a function that calls another, which floods, while a connection is in use."""
    pid = call(os.getpid)

    def footprint():
        """KiB, descriptors, and Unix sockets, among which are calls not yet taken."""
        path, field = ("meminfo", "SUnreclaim") if in_guest else (f"{pid}/status", "RssAnon")
        return (int(re.search(rf"{field}:\s*(\d+)", Path("/proc", path).read_text())[1]),
                len(os.listdir(f"/proc/{pid}/fd")),
                Path(f"/proc/{pid}/net/unix").read_text().count("\n"))

    def run(send):
        bystander, _ = connect(Side(side.endpoint), Side(side.endpoint))
        transfer = bystander.transfer(Op.SEND)
        most = [before + slack for before, slack in zip(footprint(), SLACK)]
        with ThreadPoolExecutor() as threads:
            sending = threads.submit(send)
            perform(transfer)
            sending.result()
        wait_until(lambda: all(map(le, footprint(), most)), f"a footprint within {most}")
    return run


def answers_a_read(peer, target):
    peer.send_batch([peer.packet(roce.READ_REQUEST, PSN - 1,
                                 struct.pack("!QII", target.addr, target.rkey, target.length))])
    return any(target.expected in packet for packet in peer.arrivals())


def test_packets(side, flood, in_guest):
    peer, target = side.peer, side.buffer(SMALL)
    read = struct.pack("!QII", target.addr, target.rkey, SMALL)
    packets = [
        bytes(100),
        roce.damage(peer.packet(roce.SEND_ONLY, PSN, bytes(1024))),
        peer.packet(roce.SEND_ONLY, PSN, b"for another QP", side.qp_num ^ 1),
        peer.packet(roce.SEND_ONLY, PSN | roce.ACK_REQUEST, b"with no receive"),
        peer.packet(roce.SEND_ONLY, PSN + 5 | roce.ACK_REQUEST, b"early"),
        peer.packet(roce.SEND_ONLY, PSN - 5 | roce.ACK_REQUEST, b"late"),
        peer.packet(roce.READ_REQUEST, PSN - 5, read),
        peer.packet(roce.ACKNOWLEDGE, PSN, bytes(4)),
    ]
    marker = side.buffer(SMALL)

    def send():
        for packet in packets * (64 if in_guest else 512):
            peer.send_batch([packet] * (BATCH // 2))
        wait_until(lambda: answers_a_read(peer, marker), "the QP to answer")
    flood(send)
    side.verify()


def test_connection_requests(call, side, flood, in_guest):
    channel, peer = call(cm.Channel), side.peer
    listener = channel.listener(ADDRESSES[0][6], PORT, backlog=BACKLOG)

    def send():
        # In rounds that the socket can hold, so that the CM sees them all.
        for first in range(BATCH, BATCH * (2 if in_guest else 129), BATCH):
            numbers = range(first, first + BATCH)
            peer.send_batch([peer.connection_request(number, PORT) for number in numbers])
            peer.send_batch([peer.withdrawal(number + 2**16) for number in numbers])
            wait_until(lambda: peer.is_rejected(first + 2**17, PORT + 1), "the CM to answer")
    flood(send)
    channel.expect("CONNECT_REQUEST").id.destroy()
    listener.destroy()
    channel.close()
