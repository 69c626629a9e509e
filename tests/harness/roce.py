"""A RoCEv2 peer over IPv6 that knows nothing of TID RDMA, and answers as a test tells it."""

import select
import socket
import struct
import zlib
from ipaddress import IPv6Address
from typing import NamedTuple

from harness.network import ROCE_PORT
from harness.processes import PATIENCE

SEND_ONLY, READ_REQUEST = 0x04, 0x0c
READ_FIRST, READ_MIDDLE, READ_LAST, READ_ONLY = range(0x0d, 0x11)
ACKNOWLEDGE, ATOMIC_ACKNOWLEDGE = 0x11, 0x12
FETCH_ADD = 0x14
UD_SEND = 0x64

ACK = 0x1f
ACK_REQUEST = 1 << 31
_REQ, _REJ = 0x10, 0x12
_UDP_SEGMENT = 103
_BTH = struct.Struct("!BBHII")
_ICRC_LEN = 4


def _icrc(source, source_port, destination, packet):
    """Fields that may change on the way count as all ones, and so does an absent LRH."""
    length = 8 + len(packet) + _ICRC_LEN
    ip = struct.pack("!IHBB", 0x6fffffff, length, socket.IPPROTO_UDP, 0xff)
    udp = struct.pack("!HHHH", source_port, ROCE_PORT, length, 0xffff)
    masked = b"".join([b"\xff" * 8, ip, source.packed, destination.packed, udp,
                       packet[:4], b"\xff", packet[5:]])
    return struct.pack("<I", zlib.crc32(masked))


def damage(packet):
    return packet[:-1] + bytes([packet[-1] ^ 1])


class Request(NamedTuple):
    opcode: int
    psn: int
    body: bytes

    @property
    def read_length(self):
        return struct.unpack("!QII", self.body)[2]


class MockPeer:
    """Has the attributes by which a Side connects to another."""

    qp_num = 0x123

    def __init__(self, namespace, address, side):
        self.endpoint, self.gid = self, IPv6Address(address)
        self._side_gid, self._side_qp = side.endpoint.gid, side.qp_num
        self._socket = namespace.udp_socket(socket.AF_INET6)
        self._socket.bind((address, ROCE_PORT))
        self._socket.settimeout(PATIENCE)

    def close(self):
        self._socket.close()

    def next_request(self):
        """Answers by itself the empty READs with which the device probes its peer."""
        while True:
            packet, (_, port, *_) = self._socket.recvfrom(8192)
            packet, icrc = packet[:-_ICRC_LEN], packet[-_ICRC_LEN:]
            assert icrc == _icrc(self._side_gid, port, self.gid, packet)
            opcode, _, pkey, qp_num, psn = _BTH.unpack_from(packet)
            assert (pkey, qp_num % 2**24) == (0xffff, self.qp_num)
            request = Request(opcode, psn % 2**24, packet[_BTH.size:])
            if opcode != READ_REQUEST or request.read_length:
                return request
            self.answer(READ_ONLY, request.psn)

    def packet(self, opcode, psn, body, qp_num=None):
        pad = -len(body) % 4
        packet = _BTH.pack(opcode, pad << 4, 0xffff, qp_num or self._side_qp, psn) + body
        packet += bytes(pad)
        return packet + _icrc(self.gid, ROCE_PORT, self._side_gid, packet)

    def answer(self, opcode, psn, payload=b"", syndrome=ACK, damaged=False):
        aeth = b"" if opcode == READ_MIDDLE else struct.pack("!I", syndrome << 24)
        packet = self.packet(opcode, psn, aeth + payload)
        self._socket.sendto(damage(packet) if damaged else packet, (str(self._side_gid), ROCE_PORT))

    def send_batch(self, packets):
        """Up to 64, all of one length."""
        size = socket.SOL_UDP, _UDP_SEGMENT, struct.pack("H", len(packets[0]))
        self._socket.sendmsg(packets, [size], 0, (str(self._side_gid), ROCE_PORT))

    def arrivals(self):
        """The packets that come until there is a short silence."""
        while select.select([self._socket], [], [], 0.05)[0]:
            yield self._socket.recv(8192)

    def _cm_message(self, kind, sender, body):
        mad = struct.pack("!I4xQH6xI", 0x01070203, sender, kind, sender) + body
        return self.packet(UD_SEND, 0, struct.pack("!II", 0x80010000, 1) + mad.ljust(256, b"\0"), 1)

    def connection_request(self, number, port):
        """As rdma_cm sends it, for an RC QP with a path MTU of 1024."""
        gids = self.gid.packed + self._side_gid.packed
        request = struct.pack("!4xQQ8xI11xBHBBI32s4xxBxB44x", 0x106 << 16 | port, number,
                              number << 8, 20 << 3, 0xffff, 3 << 4, 0, 0xffffffff, gids, 64, 0)
        return self._cm_message(_REQ, number, request + struct.pack("!BBH", 0, 0x60, 1) + gids)

    def withdrawal(self, number):
        """The REJ that takes back a request which has had no answer."""
        return self._cm_message(_REJ, number, struct.pack("!4xBBHQ", 2 << 6, 8 << 1, 4, number))

    def is_rejected(self, number, port):
        """Makes a request, and looks for a REJ of it among what has come."""
        self.send_batch([self.connection_request(number, port)])
        return (UD_SEND, _REJ, number) in (struct.unpack_from("!B35xH10xI", packet.ljust(52))
                                           for packet in self.arrivals())
