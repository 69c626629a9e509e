"""librdmacm, with QPs left to the caller. pyverbs hides statuses and descriptors."""

import ctypes
import os
import select
import socket
import struct
from ctypes import POINTER, byref, c_int, c_size_t, c_uint8, c_uint32, c_void_p
from typing import NamedTuple

from harness.processes import PATIENCE
from harness.remote import Resident

TCP, UDP = 0x106, 0x111
TOS, REUSEADDR, AFONLY, ACK_TIMEOUT = range(4)
DEPTHS = "responder_resources", "initiator_depth"

_cm = ctypes.CDLL("librdmacm.so.1", use_errno=True)
_cm.rdma_create_event_channel.restype = POINTER(c_int)
_cm.rdma_event_str.restype = ctypes.c_char_p


class _Param(ctypes.Structure):
    _fields_ = [("data", c_void_p),
                *((name, c_uint8) for name in ("length", *DEPTHS, "flow_control", "retry_count",
                                               "rnr_retry_count", "srq")),
                ("qp_num", c_uint32)]


class _Event(ctypes.Structure):
    _fields_ = [("id", c_void_p), ("listen_id", c_void_p), ("type", c_int), ("status", c_int),
                ("param", _Param)]


class _Id(ctypes.Structure):
    _fields_ = [("pointers", c_void_p * 4), ("local", c_uint8 * 128), ("remote", c_uint8 * 128)]


def _call(name, *args):
    if getattr(_cm, f"rdma_{name}")(*args):
        raise OSError(ctypes.get_errno(), name)


def _sockaddr(host, port):
    if ":" in host:
        return (struct.pack("H", socket.AF_INET6) + struct.pack("!HI", port, 0)
                + socket.inet_pton(socket.AF_INET6, host) + bytes(4))
    return (struct.pack("H", socket.AF_INET) + struct.pack("!H", port) + socket.inet_aton(host)
            + bytes(8))


def _address(sockaddr):
    raw = bytes(sockaddr)
    family, = struct.unpack_from("H", raw)
    return (socket.inet_ntop(family, raw[4:8] if family == socket.AF_INET else raw[8:24]),
            int.from_bytes(raw[2:4], "big"))


class Event(NamedTuple):
    name: str
    status: int
    id: "Id"
    data: bytes
    param: dict


class Channel(Resident):
    def __init__(self):
        self.raw = _cm.rdma_create_event_channel()
        os.set_blocking(self.raw[0], False)

    def make_id(self, port_space=TCP):
        raw = c_void_p()
        _call("create_id", self.raw, byref(raw), None, port_space)
        return Id(raw)

    def listener(self, host, port, port_space=TCP, backlog=0):
        made = self.make_id(port_space)
        made.bind(host, port)
        made.listen(backlog)
        return made

    def requester(self, host, port, port_space=TCP):
        """Returns an id whose route is resolved."""
        made = self.make_id(port_space)
        made.resolve(host, port)
        self.expect("ADDR_RESOLVED")
        _call("resolve_route", made.raw, 1000)
        self.expect("ROUTE_RESOLVED")
        return made

    def readable(self, timeout=0):
        return bool(select.select([self.raw[0]], [], [], timeout)[0])

    def take(self):
        raw = POINTER(_Event)()
        _call("get_cm_event", self.raw, byref(raw))
        event, param = raw.contents, raw.contents.param
        taken = Event(_cm.rdma_event_str(event.type).decode().removeprefix("RDMA_CM_EVENT_"),
                      event.status, Id(c_void_p(event.id)),
                      ctypes.string_at(param.data, param.length),
                      {name: getattr(param, name) for name, _ in _Param._fields_[2:]})
        _call("ack_cm_event", raw)
        return taken

    def expect(self, name, status=0):
        assert self.readable(PATIENCE), f"no {name}"
        event = self.take()
        assert (event.name, event.status) == (name, status)
        return event

    def close(self):
        _cm.rdma_destroy_event_channel(self.raw)


class Id(Resident):
    def __init__(self, raw):
        self.raw = raw

    def addresses(self):
        fields = _Id.from_address(self.raw.value)
        return _address(fields.local), _address(fields.remote)

    def set_option(self, name, value):
        value = c_int(value) if name in (REUSEADDR, AFONLY) else c_uint8(value)
        _call("set_option", self.raw, 0, name, byref(value), c_size_t(ctypes.sizeof(value)))

    def bind(self, host, port):
        _call("bind_addr", self.raw, _sockaddr(host, port))

    def listen(self, backlog=0):
        _call("listen", self.raw, backlog)

    def resolve(self, host, port):
        _call("resolve_addr", self.raw, None, _sockaddr(host, port), 1000)

    def _offer(self, verb, data, param):
        _call(verb, self.raw, byref(_Param(ctypes.cast(data, c_void_p), len(data), **param)))

    def connect(self, data=b"", **param):
        self._offer("connect", data, param)

    def accept(self, data=b"", **param):
        self._offer("accept", data, param)

    def reject(self, data=b""):
        _call("reject", self.raw, data, len(data))

    def establish(self):
        _call("establish", self.raw)

    def disconnect(self):
        _call("disconnect", self.raw)

    def migrate(self, channel):
        _call("migrate_id", self.raw, channel.raw)

    def destroy(self):
        _call("destroy_id", self.raw)

    def qp_attr(self, state):
        """Returns what librdmacm would give a QP that enters the state."""
        attr = (c_uint8 * 144)(state)
        _call("init_qp_attr", self.raw, attr, byref(c_int()))
        names = "path_mtu rq_psn sq_psn dest_qp_num traffic_class timeout retry_cnt rnr_retry"
        return dict(zip(names.split(), struct.unpack_from("8xI8x3I46xB51x3B", bytes(attr))))


def connect_all(requesters):
    for requester in requesters:
        requester.connect(b"")
