"""Another user cannot attach to the device, nor pose as one of its processes."""

import os
import re
import socket
import struct
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from harness import roce
from harness.connection import Side
from harness.embedded import hosted
from harness.endpoint import DEVICE, Endpoint
from harness.network import ADDRESSES, NETDEV
from harness.processes import PATIENCE, acting_as, attempt, run, wait_until
from harness.remote import Remote

STRANGER = 4242
SLOTS = range(1, 253)
# See embedded/peers.h.
HAVE_QP, SHARE_POOL = 1, 2


@pytest.fixture
def near(joined_namespaces):
    return joined_namespaces[0]


@pytest.fixture
def side(stack, near):
    remote = stack.enter_context(Remote(*hosted(near, "--netdev", NETDEV)))
    return Side(remote.call(Endpoint, DEVICE, 6))


def slot_name(place, slot):
    sockets = Path(f"/proc/{place.pid}/net/unix").read_text()
    return "\0" + re.search(r"@(hfi1tid/\d+/\d+/)", sockets)[1] + str(slot)


def ask(place, uid, slot, request, argument):
    """Returns the answer, and how many descriptors came with it."""
    name = slot_name(place, slot)
    with place.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as sock:
        with acting_as(uid):
            sock.connect(name)
        sock.settimeout(PATIENCE)
        try:
            sock.send(struct.pack("III", request, 1, argument))
            answer, descriptors, *_ = socket.recv_fds(sock, 1, 1)
        except ConnectionError:
            return b"", 0
    for descriptor in descriptors:
        os.close(descriptor)
    return answer, len(descriptors)


def test_only_its_user_gets_answers(near, side):
    slot, ifindex = side.qp_num >> 16, int(near.run("cat", f"/sys/class/net/{NETDEV}/ifindex"))
    for request, argument, descriptors in (HAVE_QP, side.qp_num, 0), (SHARE_POOL, ifindex, 1):
        assert ask(near, 0, slot, request, argument) == (b"\1", descriptors)
        assert ask(near, STRANGER, slot, request, argument) == (b"", 0)


@pytest.fixture
def impostor(stack, near, side):
    """Holds the name of a free slot. Returns the slot and the listening socket."""
    slot = next(slot for slot in SLOTS if slot != side.qp_num >> 16)
    sock = stack.enter_context(near.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
    sock.bind(slot_name(near, slot))
    with acting_as(STRANGER):
        sock.listen(socket.SOMAXCONN)
    sock.setblocking(False)
    return slot, sock


def calls_to(listener):
    """What each caller so far has sent."""
    said = []
    with suppress(BlockingIOError):
        while True:
            with listener.accept()[0] as caller:
                said.append(caller.recv(100))
    return said


def test_impostor_is_given_no_ring(side, impostor):
    slot, listener = impostor
    side.connect(side, dest_qp_num=slot << 16 | 5)
    assert calls_to(listener) == [b""]


def test_other_hosts_cause_few_searches_for_processes(joined_namespaces, side, impostor):
    started = time.monotonic()
    with closing(roce.MockPeer(joined_namespaces[1], ADDRESSES[1][6], side)) as peer:
        peer.send_batch([peer.withdrawal(number) for number in range(1, 65)])
        wait_until(lambda: peer.is_rejected(100, 7471), "the messages to be served")
    calls = calls_to(impostor[1])
    assert set(calls) == {b""} and len(calls) <= 1 + (time.monotonic() - started) * 10


def test_user_that_looks_like_any_other_is_refused(namespace):
    """In a user namespace that maps nobody, all have one uid."""
    status, output = attempt(*hosted(namespace, user=["unshare", "--user"]), "ibv_devinfo")
    assert status and "cannot be told from other users" in output
    assert DEVICE in run(*hosted(namespace, user=["unshare", "--user", "--net"]), "ibv_devinfo")
