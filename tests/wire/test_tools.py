"""tshark and scapy read our packets as we meant them."""

import socket
import struct
from contextlib import suppress

import pytest
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP

from harness.connection import perform
from harness.embedded import connect_processes, hosted
from harness.network import NETDEV, ROCE_PORT
from harness.processes import run
from harness.remote import Remote
from harness.transfer import SEGMENT
from harness.work import Op

ETH_P_ALL, ETH_P_IP = 3, 0x800
SO_RCVBUFFORCE = 33
LINKTYPE_IPV4, LINKTYPE_ERF = 228, 197
ERF_OMNI_PATH = 29

SEND_ONLY, CNP = 0x04, 0x81
WRITE_REQ, WRITE_RESP, WRITE_DATA, WRITE_LAST, READ_REQ, READ_RESP, RESYNC, ACK = range(0xe0, 0xe8)

# The first loses a WRITE's last packet, which calls for a RESYNC; the second draws CNPs.
RULES = f"""
table ip trouble {{
    chain input {{
        type filter hook input priority 0
        @th,64,8 {WRITE_LAST} numgen inc mod 1000 0 drop
        @th,64,8 {WRITE_DATA} ip ecn ect0 numgen inc mod 1000 0 ip ecn set ce
    }}
}}"""


class Traffic:
    """Sends of each pad, a TID WRITE and a TID READ, as the requester's interface saw them."""

    def __init__(self, side, tap):
        self.side = side
        self.write, self.read = side.series([(Op.WRITE, SEGMENT + 1), (Op.READ, SEGMENT + 2)])
        self.sizes = range(100, 104)
        perform(*side.series([(Op.SEND, size) for size in self.sizes]))
        perform(self.write, self.read)

        self.frames = []
        with suppress(BlockingIOError):
            while True:
                data, (_, protocol, *_) = tap.recvfrom(2048, socket.MSG_DONTWAIT)
                frame = protocol == ETH_P_IP and IP(data)
                if frame and UDP in frame and frame[UDP].dport == ROCE_PORT:
                    self.frames.append(frame)

    def packets(self):
        return [frame.original[-(frame[UDP].len - 8):] for frame in self.frames]


@pytest.fixture
def traffic(joined_namespaces, stack, tmp_path):
    near, far = joined_namespaces
    remotes = []
    for number, namespace in enumerate(joined_namespaces):
        # The tap is to see packets, not batches.
        namespace.run("ethtool", "-K", NETDEV, "tx-udp-segmentation", "off", "gso", "off")
        remotes.append(stack.enter_context(Remote(*hosted(
            namespace, "--netdev", NETDEV, "--trace", tmp_path / f"trace{number}"))))
    far.run("nft", RULES)
    tap = stack.enter_context(near.udp_socket(socket.AF_PACKET))
    tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 32 << 20)
    tap.bind((NETDEV, ETH_P_ALL))
    return Traffic(connect_processes(*remotes)[0], tap)


def decode(path, linktype, records, fields):
    """Returns tshark's values of the fields that each record has."""
    path.write_bytes(struct.pack("<IHHIIII", 0xa1b2c3d4, 2, 4, 0, 0, 65535, linktype) + b"".join(
        struct.pack("<IIII", 0, 0, len(record), len(record)) + record for record in records))
    fields = ["_ws.malformed", *fields]
    output = run("tshark", "-n", "-r", path, "--disable-protocol", "rpcordma", "-Tfields",
                 *(f"-e{field}" for field in fields))
    rows = [dict(zip(fields, line.split("\t"))) for line in output.splitlines() if "\t" in line]
    assert len(rows) == len(records) and not any(row["_ws.malformed"] for row in rows)
    return [{name.split(".", 1)[1]: int(value, 0) for name, value in row.items() if value}
            for row in rows]


def test_scapy_recomputes_every_icrc(traffic):
    for frame in traffic.frames:
        rebuilt = IP(frame.original)
        rebuilt[BTH].icrc = None
        assert bytes(rebuilt) == frame.original
    assert {frame[BTH].padcount for frame in traffic.frames} == {0, 1, 2, 3}
    assert {frame[BTH].opcode for frame in traffic.frames} >= {CNP, *range(WRITE_REQ, ACK + 1)}
    # The ICRC covers the ID, which segmentation counts up.
    assert any(frame[IP].id for frame in traffic.frames)


def test_tshark_decodes_the_bth(traffic, tmp_path):
    rows = decode(tmp_path / "pcap", LINKTYPE_IPV4, [each.original for each in traffic.frames],
                  [f"infiniband.bth.{name}" for name in ("opcode", "padcnt", "destqp", "psn")])
    sends = {row["bth.psn"]: row for row in rows if row["bth.opcode"] == SEND_ONLY}
    first = min(sends)
    assert [(psn - first, row["bth.padcnt"], row["bth.destqp"]) for psn, row in sends.items()] \
        == [(index, -size % 4, traffic.side.peer.qp_num)
            for index, size in enumerate(traffic.sizes)]
    assert {row["bth.destqp"] for row in rows if row["bth.opcode"] == CNP} == {traffic.side.qp_num}


def as_omni_path(packet):
    """tshark knows the TID headers only behind Omni-Path's link header."""
    frame = struct.pack("!HHHH", 2, 1, (8 + len(packet)) // 4, 2) + packet
    return struct.pack("!QBBHHH", 0, ERF_OMNI_PATH, 4, 16 + len(frame), 0, len(frame)) + frame


TID_FIELDS = """bth.opcode bth.destqp bth.psn kdeth.kver kdeth.tid kdeth.tidctrl kdeth.offset
    reth.va reth.r_key reth.dmalen aeth.syndrome tidrdma.tidflowpsn tidrdma.tidflowqp
    tidrdma.verbspsn tidrdma.verbsqp"""


def test_tshark_decodes_all_tid_headers(traffic, tmp_path):
    rows = decode(tmp_path / "pcap", LINKTYPE_ERF,
                  [as_omni_path(packet) for packet in traffic.packets() if packet[0] >= WRITE_REQ],
                  [f"opa.{name}" for name in TID_FIELDS.split()])
    of = {opcode: [row for row in rows if row["bth.opcode"] == opcode]
          for opcode in range(WRITE_REQ, ACK + 1)}
    for opcode, found in of.items():
        side = traffic.side if opcode in (WRITE_RESP, READ_RESP, ACK) else traffic.side.peer
        assert {(row["kdeth.kver"], row["tidrdma.verbsqp"]) for row in found} == {(1, side.qp_num)}

    for opcode, transfer, length in ((WRITE_REQ, traffic.write, SEGMENT + 1),
                                     (READ_REQ, traffic.read, SEGMENT)):
        request, target = of[opcode][0], transfer.remote[0]
        assert (request["reth.va"], request["reth.r_key"], request["reth.dmalen"]) \
            == (target.addr, target.rkey, length)

    # Data goes to the flow that its grant named, at offsets in units of 64 bytes.
    for grant, data in (of[WRITE_RESP][0], of[WRITE_DATA]), (of[READ_REQ][0], of[READ_RESP]):
        assert [(row["bth.destqp"], row["bth.psn"], row["kdeth.offset"]) for row in data[:3]] == [
            (grant["tidrdma.tidflowqp"], grant["tidrdma.tidflowpsn"] + index, index * 16)
            for index in range(3)]

    first_psn = of[WRITE_REQ][0]["bth.psn"]
    assert of[WRITE_RESP][0]["bth.psn"] == first_psn
    assert (of[ACK][-1]["tidrdma.verbspsn"], of[ACK][-1]["aeth.syndrome"]) == (first_psn + 1, 0x1f)
    assert of[READ_RESP][0]["tidrdma.verbspsn"] == of[READ_REQ][0]["bth.psn"]
    assert of[RESYNC][0]["bth.psn"] % 2048 == 2047
    assert of[WRITE_LAST][-1]["bth.psn"] >> 11 != of[WRITE_LAST][0]["bth.psn"] >> 11


def test_trace_tells_the_same_story(traffic, tmp_path):
    requester, responder = ((tmp_path / f"trace{number}").read_text() for number in range(2))
    for event in "rc_sender", "rc_ack", "rc_probe", "tid_sender", "cnp_receive":
        assert f"{event}: qp={traffic.side.qp_num:#x} " in requester
    for event in "tid_flow_alloc", "tid_flow_free", "cnp_send":
        assert f"{event}: qp={traffic.side.peer.qp_num:#x} " in responder
    built = sum(packet[0] == WRITE_DATA for packet in traffic.packets())
    assert requester.count(f"tid_build: qp={traffic.side.qp_num:#x} opcode={WRITE_DATA} ") == built
