"""What pyverbs 44 leaves out, reached through the C structures behind its objects."""

import ctypes
from ctypes import POINTER, c_int, c_size_t, c_uint32, c_uint64, c_void_p

from pyverbs.base import PyverbsCM
from pyverbs.pyverbs_error import PyverbsRDMAError


def _structure(**fields):
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


_Context = _structure(device=c_void_p, ops=c_void_p * 32, cmd_fd=c_int, async_fd=c_int)
_Channel = _structure(context=c_void_p, fd=c_int)
_Event = _structure(element=c_void_p, type=c_int)
_Mr = _structure(context=c_void_p, pd=c_void_p, addr=c_void_p, length=c_size_t,
                 handle=c_uint32, lkey=c_uint32, rkey=c_uint32)

_verbs = ctypes.CDLL("libibverbs.so.1", use_errno=True)
_verbs.ibv_reg_mr_iova2.argtypes = c_void_p, c_void_p, c_size_t, c_uint64, c_uint32
_verbs.ibv_reg_mr_iova2.restype = POINTER(_Mr)


def pointer(wrapper):
    """Each pyverbs class starts its own fields with the pointer that it wraps."""
    return c_void_p.from_address(id(wrapper) + PyverbsCM.__basicsize__).value


def async_fd(context):
    fields = _Context.from_address(pointer(context))
    assert fields.cmd_fd == context.cmd_fd
    return fields.async_fd


def channel_fd(channel):
    return _Channel.from_address(pointer(channel)).fd


def take_async_event(context):
    """Returns its type and the pointer to its object."""
    event = _Event()
    if _verbs.ibv_get_async_event(c_void_p(pointer(context)), ctypes.byref(event)):
        raise PyverbsRDMAError("ibv_get_async_event", ctypes.get_errno())
    _verbs.ibv_ack_async_event(ctypes.byref(event))
    return event.type, event.element


def destroy_alone(verb, wrapper):
    """Returns the errno. pyverbs would first destroy all that depends on the object."""
    return _verbs[verb](c_void_p(pointer(wrapper)))


class IovaMr:
    def __init__(self, pd, length, access, address, iova):
        self._mr = _verbs.ibv_reg_mr_iova2(pointer(pd), address, length, iova, access)
        if not self._mr:
            raise PyverbsRDMAError("ibv_reg_mr_iova2", ctypes.get_errno())
        self.lkey, self.rkey = self._mr.contents.lkey, self._mr.contents.rkey

    def close(self):
        mr, self._mr = self._mr, None
        if mr and (error := _verbs.ibv_dereg_mr(mr)):
            raise PyverbsRDMAError("ibv_dereg_mr", error)
