"""How rdma_cm behaves between two processes, on one host and across a network."""

import errno
import os
import signal
from contextlib import contextmanager
from typing import NamedTuple

import pytest
import pyverbs.enums as e

from harness import cm
from harness.embedded import hosted
from harness.network import ADDRESSES, NETDEV
from harness.processes import wait_until
from harness.remote import Remote

PORT = 7471
SERVER = ADDRESSES[1][4]
# Reasons for a rejection; then the statuses that refuse a datagram service.
NO_LISTENER, CONSUMER = 8, 28
NO_SERVICE, SERVICE_REJECTED = 1, 2

local_only = pytest.mark.parametrize("hosts", ["local"], indirect=True)
network_only = pytest.mark.parametrize("hosts", ["veth"], indirect=True)


class End(NamedTuple):
    process: Remote
    channel: cm.Channel

    def kill(self):
        os.kill(self.process.call(os.getpid), signal.SIGKILL)
        self.process.wait()


@pytest.fixture(params=["local", "veth"])
def hosts(request, stack, joined_namespaces):
    """Returns a function that starts a process on the client's host (0) or the server's (1)."""
    def start(index, network=request.param == "veth"):
        place = joined_namespaces[index if request.param == "veth" else 1]
        process = stack.enter_context(Remote(*hosted(place, *["--netdev", NETDEV] * network)))
        return End(process, process.call(cm.Channel))
    return start


@pytest.fixture
def client(hosts):
    return hosts(0)


@pytest.fixture
def server(hosts):
    return hosts(1)


@contextmanager
def fails(number):
    with pytest.raises(OSError) as raised:
        yield
    assert raised.value.errno == number


def request(client, host=SERVER, port_space=cm.TCP, data=b""):
    active = client.channel.requester(host, PORT, port_space)
    active.connect(data)
    return active


def complete(client, server, active):
    passive = server.channel.expect("CONNECT_REQUEST").id
    passive.accept()
    client.channel.expect("CONNECT_RESPONSE")
    active.establish()
    server.channel.expect("ESTABLISHED")
    return active, passive


def connect(client, server):
    server.channel.listener("0.0.0.0", PORT)
    return complete(client, server, request(client))


@contextmanager
def dropping(place, match):
    """Of the RoCE packets that arrive."""
    place.run("nft", f"""table inet loss {{ chain input {{
        type filter hook input priority 0; udp dport 4791 {match} counter drop; }}; }}""")
    yield
    assert "packets 0" not in place.run("nft", "list", "table", "inet", "loss")


@pytest.mark.parametrize("ip_version", [4, 6])
def test_parameters_reach_the_other_end(client, server, ip_version):
    host = ADDRESSES[1][ip_version]
    server.channel.listener("::", PORT)
    active = client.channel.requester(host, PORT)
    active.set_option(cm.TOS, 0x20)
    active.set_option(cm.ACK_TIMEOUT, 19)
    with fails(errno.EINVAL):
        active.connect(bytes(57))
    active.connect(bytes(range(56)), qp_num=0x123456, responder_resources=2, initiator_depth=3,
                   retry_count=15, rnr_retry_count=4, srq=1)

    event = server.channel.expect("CONNECT_REQUEST")
    assert event.data == bytes(range(56))
    assert event.param == dict(qp_num=0x123456, responder_resources=3, initiator_depth=2,
                               retry_count=7, rnr_retry_count=4, srq=1, flow_control=0)
    passive = event.id
    assert passive.addresses() == active.addresses()[::-1]
    assert passive.addresses()[0] == (host, PORT)
    passive.accept(bytes(range(196)), qp_num=0x654321, responder_resources=1, initiator_depth=2,
                   rnr_retry_count=5)

    event = client.channel.expect("CONNECT_RESPONSE")
    assert event.data == bytes(range(196))
    assert [event.param[name] for name in cm.DEPTHS] == [2, 1]
    for one, other, qpn, rnr_retry in [(active, passive, 0x654321, 5),
                                       (passive, active, 0x123456, 4)]:
        rtr, rts = one.qp_attr(e.IBV_QPS_RTR), one.qp_attr(e.IBV_QPS_RTS)
        assert (rtr["dest_qp_num"], rtr["traffic_class"]) == (qpn, 0x20)
        assert (rts["timeout"], rts["retry_cnt"], rts["rnr_retry"]) == (19, 7, rnr_retry)
        assert rts["sq_psn"] == other.qp_attr(e.IBV_QPS_RTR)["rq_psn"]


@local_only
@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.1.1", "::1", SERVER, ADDRESSES[1][6]])
def test_every_local_address_works(client, server, host):
    server.channel.listener("::", PORT)
    _, passive = complete(client, server, request(client, host))
    assert passive.addresses()[0] == (host, PORT)


@pytest.mark.parametrize("port_space, name, status", [
    (cm.TCP, "REJECTED", CONSUMER), (cm.UDP, "UNREACHABLE", SERVICE_REJECTED)])
def test_rejection_carries_data(client, server, port_space, name, status):
    server.channel.listener(SERVER, PORT, port_space)
    request(client, port_space=port_space, data=b"may I")
    event = server.channel.expect("CONNECT_REQUEST")
    assert event.data.rstrip(b"\0") == b"may I"
    event.id.reject(b"not today")
    assert client.channel.expect(name, status).data.rstrip(b"\0") == b"not today"


@pytest.mark.parametrize("port_space, other, name, status", [
    (cm.TCP, cm.UDP, "REJECTED", NO_LISTENER), (cm.UDP, cm.TCP, "UNREACHABLE", NO_SERVICE)])
def test_no_listener(client, server, port_space, other, name, status):
    server.channel.listener("0.0.0.0", PORT, other)
    server.channel.listener("0.0.0.0", PORT + 1, port_space)
    server.channel.listener("127.0.0.1", PORT, port_space)
    request(client, port_space=port_space)
    client.channel.expect(name, status)
    assert not server.channel.readable()


@local_only
def test_other_hosts_need_a_netdev(client):
    client.channel.make_id().resolve(ADDRESSES[0][4], PORT)
    client.channel.expect("ADDR_ERROR", -errno.ENETUNREACH)
    with fails(errno.EADDRNOTAVAIL):
        client.channel.make_id().bind(ADDRESSES[0][4], PORT)


@network_only
def test_listener_without_a_netdev_is_unreachable(client, server, hosts):
    private = hosts(1, network=False)
    private.channel.listener("0.0.0.0", PORT)
    request(client)
    client.channel.expect("UNREACHABLE", -errno.ETIMEDOUT)
    assert not private.channel.readable()


@local_only
def test_ports_are_exclusive_across_processes(client, server):
    for port, (first, second, clash) in enumerate([
            (SERVER, SERVER, True), (SERVER, "0.0.0.0", True), ("0.0.0.0", SERVER, True),
            ("::", "0.0.0.0", True), (SERVER, "::", True), (SERVER, "127.0.0.1", False),
            ("0.0.0.0", "::1", False)], PORT):
        holder, rival = server.channel.listener(first, port), client.channel.make_id()
        if clash:
            with fails(errno.EADDRINUSE):
                rival.bind(second, port)
            holder.destroy()
        rival.bind(second, port)


@local_only
def test_options_let_ids_share_a_port(client, server):
    only_ipv6 = server.channel.make_id()
    only_ipv6.set_option(cm.AFONLY, 1)
    only_ipv6.bind("::", PORT)
    sharers = [end.channel.make_id() for end in (client, server)]
    for sharer in sharers:
        sharer.set_option(cm.REUSEADDR, 1)
        sharer.bind(SERVER, PORT)
    sharers[0].listen()
    with fails(errno.EADDRINUSE):
        sharers[1].listen()


@local_only
def test_requests_beyond_the_backlog_come_again(client, server):
    server.channel.listener(SERVER, PORT, backlog=1)
    requesters = [client.channel.requester(SERVER, PORT) for _ in range(2)]
    for number, active in enumerate(requesters):
        active.connect(bytes([number]))
    assert {server.channel.expect("CONNECT_REQUEST").data[0] for _ in requesters} == {0, 1}


@local_only
def test_listener_that_takes_no_calls_holds_nobody_up(client, server, joined_namespaces):
    joined_namespaces[1].run("sh", "-c", "echo 4 > /proc/sys/net/core/somaxconn")
    server.channel.listener(SERVER, PORT)
    requesters = [client.channel.requester(SERVER, PORT) for _ in range(100)]
    pid = server.process.call(os.getpid)
    os.kill(pid, signal.SIGSTOP)
    try:
        os.waitid(os.P_PID, pid, os.WSTOPPED)
        client.process.call(cm.connect_all, requesters)
    finally:
        os.kill(pid, signal.SIGCONT)
    server.channel.expect("CONNECT_REQUEST")


@local_only
def test_descriptor_is_readable_only_with_an_event(client):
    first, second = client.channel, client.process.call(cm.Channel)
    with fails(errno.EAGAIN):
        first.take()

    moving, staying = first.make_id(), first.make_id()
    for made in moving, staying:
        made.resolve(SERVER, PORT)
    moving.migrate(second)
    assert first.readable() and second.readable()
    staying.destroy()
    assert not first.readable()
    second.expect("ADDR_RESOLVED")
    assert not second.readable()


def test_both_ends_hear_of_a_disconnection(client, server):
    connect(client, server)[1].disconnect()
    for name in "DISCONNECTED", "TIMEWAIT_EXIT":
        for end in client, server:
            end.channel.expect(name)


@pytest.mark.parametrize("way", ["destroy", "close", "exit"])
def test_leaving_disconnects(client, server, way):
    active, _ = connect(client, server)
    {"destroy": active.destroy, "close": client.channel.close, "exit": client.process.finish}[way]()
    server.channel.expect("DISCONNECTED")


def test_destroyed_listener_rejects_what_it_had_queued(client, server):
    listener = server.channel.listener(SERVER, PORT)
    request(client)
    wait_until(server.channel.readable, "the request")
    listener.destroy()
    client.channel.expect("REJECTED", CONSUMER)
    assert not server.channel.readable()


def test_abandoned_request_cannot_be_accepted(client, server):
    server.channel.listener(SERVER, PORT)
    active = request(client)
    passive = server.channel.expect("CONNECT_REQUEST").id
    active.destroy()

    def withdrawn():
        try:
            passive.qp_attr(e.IBV_QPS_RTR)
        except OSError:
            return True
    wait_until(withdrawn, "the rejection")
    with fails(errno.EINVAL):
        passive.accept()


@local_only
def test_death_disconnects_and_frees_the_port(client, server, hosts):
    connect(client, server)
    server.kill()
    client.channel.expect("DISCONNECTED")
    client.channel.expect("TIMEWAIT_EXIT")
    connect(client, hosts(1))


@local_only
def test_link_to_a_dead_process_is_closed(client, server, hosts):
    descriptors = f"/proc/{client.process.call(os.getpid)}/fd"
    bystander = hosts(1)
    server.channel.listener("0.0.0.0", PORT)
    # Every process hears that a request is taken back, and none answers.
    request(client).destroy()
    before = set(os.listdir(descriptors))
    for process in server, bystander:
        process.kill()
    wait_until(lambda: len(before - set(os.listdir(descriptors))) >= 2, "both links to close")


@network_only
def test_qp_1_outlives_the_process_that_opened_it(client, hosts):
    first, second, bystander = hosts(1), hosts(1), hosts(1)
    first.kill()
    connect(client, second)
    assert not bystander.channel.readable()


@network_only
def test_lost_messages_are_repeated(client, server, joined_namespaces):
    # Each end loses its first message, and the server two later ones as well.
    with dropping(joined_namespaces[0], "numgen inc mod 100 0"), \
            dropping(joined_namespaces[1], "numgen inc mod 100 { 0, 2, 3 }"):
        active, _ = connect(client, server)
    active.disconnect()
    server.channel.expect("DISCONNECTED")
