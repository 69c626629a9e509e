"""The calls of <infiniband/hfi1tid_dv.h>. Structures come back as plain values."""

import ctypes
from ctypes import byref, c_size_t, c_uint8, c_uint32, c_uint64, c_void_p
from enum import IntEnum
from functools import cache
from types import SimpleNamespace

from harness import native
from harness.processes import BUILD

State = IntEnum("State", "OFF UNASKED AGREED REFUSED", start=0)


def _words(names):
    return dict.fromkeys(names.split(), c_uint32)


_Flow = native.structure(**_words("active index generation sequence open_segments waiting"))
_Qp = native.structure(**_words("""state threshold segment_size read_segments write_segments
    window round_trip_us ccti"""), read_flow=_Flow, write_flow=_Flow)
_Device = native.structure(**_words("""threshold entries free_entries programmed_entries
    own_entries quota flows free_flows grant_budget granted_bytes waiters"""))
# The library gives a caller only as much as it has room for: here, no events.
_Log = native.structure(total=c_uint64, **_words("threshold count"))


@cache
def _library():
    return ctypes.CDLL(BUILD / "lib" / "libhfi1tid.so.1")


def _call(name, wrapper, *args):
    native.check(name, _library()[f"hfi1tid_dv_{name}"](c_void_p(native.pointer(wrapper)), *args))


def _plain(value):
    if isinstance(value, int):
        return value
    return SimpleNamespace(**{name: _plain(getattr(value, name)) for name, _ in value._fields_})


def _query(name, wrapper, kind):
    room = native.structure(info=kind, guard=c_uint8)(guard=0xa5)
    _call(name, wrapper, byref(room), c_size_t(ctypes.sizeof(kind)))
    assert room.guard == 0xa5
    return _plain(room.info)


def query_qp(qp):
    return _query("query_qp", qp, _Qp)


def query_device(context):
    return _query("query_device", context, _Device)


def query_congestion(context):
    return _query("query_congestion", context, _Log)


def set_threshold(qp, threshold):
    _call("set_threshold", qp, c_uint32(threshold))


def program_range(mr, addr, length):
    """Returns how many entries it took."""
    entries = c_uint32()
    _call("program_range", mr, c_uint64(addr), c_uint64(length), byref(entries))
    return entries.value


def free_range(mr, addr):
    _call("free_range", mr, c_uint64(addr))
