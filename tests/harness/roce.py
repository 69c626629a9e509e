"""A RoCEv2 peer over IPv6 that knows nothing of TID RDMA, and answers as a test tells it."""

import socket
import struct
import zlib
from ipaddress import IPv6Address
from typing import NamedTuple

from harness.network import ROCE_PORT
from harness.processes import PATIENCE

READ_REQUEST = 0x0c
READ_FIRST, READ_MIDDLE, READ_LAST, READ_ONLY = range(0x0d, 0x11)
ACKNOWLEDGE, ATOMIC_ACKNOWLEDGE = 0x11, 0x12
FETCH_ADD = 0x14

ACK = 0x1f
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

    def answer(self, opcode, psn, payload=b"", syndrome=ACK, damaged=False):
        pad = -len(payload) % 4
        aeth = b"" if opcode == READ_MIDDLE else struct.pack("!I", syndrome << 24)
        packet = _BTH.pack(opcode, pad << 4, 0xffff, self._side_qp, psn) + aeth + payload
        packet += bytes(pad)
        icrc = _icrc(self.gid, ROCE_PORT, self._side_gid, packet)
        if damaged:
            icrc = bytes([icrc[0] ^ 1]) + icrc[1:]
        self._socket.sendto(packet + icrc, (str(self._side_gid), ROCE_PORT))
