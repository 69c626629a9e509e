"""What pyverbs 44 leaves out, reached through the C structures behind its objects."""

import ctypes
from ctypes import (CFUNCTYPE, POINTER, byref, c_int, c_long, c_size_t, c_uint32, c_uint64,
                    c_void_p)

from pyverbs.base import PyverbsCM, PyverbsObject
from pyverbs.mr import MR
from pyverbs.pyverbs_error import PyverbsRDMAError


def structure(**fields):
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


_Context = structure(device=c_void_p, ops=c_void_p * 32, cmd_fd=c_int, async_fd=c_int)
_Channel = structure(context=c_void_p, fd=c_int)
_Event = structure(element=c_void_p, type=c_int)
_Mr = structure(context=c_void_p, pd=c_void_p, addr=c_void_p, length=c_size_t,
                handle=c_uint32, lkey=c_uint32, rkey=c_uint32)
_Values = structure(comp_mask=c_uint32, tv_sec=c_long, tv_nsec=c_long)
_ParentDomainAttr = structure(pd=c_void_p, td=c_void_p)
# Inline verbs call these, which lie so many pointers before the context.
_EXTENDED_OPS = {"query_rt_values": 16, "alloc_td": 24, "dealloc_td": 25}

_verbs = ctypes.CDLL("libibverbs.so.1", use_errno=True)
_verbs.ibv_reg_mr_iova2.argtypes = c_void_p, c_void_p, c_size_t, c_uint64, c_uint32
_verbs.ibv_reg_mr_iova2.restype = POINTER(_Mr)


def pointer(wrapper):
    """The pointer that a pyverbs class wraps is its first own field, or in MR its third."""
    skipped = 2 * ctypes.sizeof(c_void_p) if isinstance(wrapper, MR) else 0
    return c_void_p.from_address(id(wrapper) + PyverbsCM.__basicsize__ + skipped).value


def async_fd(context):
    fields = _Context.from_address(pointer(context))
    assert fields.cmd_fd == context.cmd_fd
    return fields.async_fd


def channel_fd(channel):
    return _Channel.from_address(pointer(channel)).fd


def take_async_event(context):
    """Returns its type and the pointer to its object."""
    event = _Event()
    if _verbs.ibv_get_async_event(c_void_p(pointer(context)), byref(event)):
        raise PyverbsRDMAError("ibv_get_async_event", ctypes.get_errno())
    _verbs.ibv_ack_async_event(byref(event))
    return event.type, event.element


def destroy_alone(verb, wrapper):
    """Returns the errno. pyverbs would first destroy all that depends on the object."""
    return _verbs[verb](c_void_p(pointer(wrapper)))


def _call_extended(context, name, result, *args):
    slot = pointer(context) - _EXTENDED_OPS[name] * ctypes.sizeof(c_void_p)
    prototype = CFUNCTYPE(result, *[c_void_p] * len(args), use_errno=True)
    return prototype(c_void_p.from_address(slot).value)(*args)


def check(verb, error):
    if error:
        raise PyverbsRDMAError(verb, error)


def raw_clock(context):
    values = _Values(comp_mask=1)
    check("ibv_query_rt_values_ex",
          _call_extended(context, "query_rt_values", c_int, pointer(context), byref(values)))
    return values.tv_sec * 10**9 + values.tv_nsec


def multicast(verb, qp, group):
    check(verb, _verbs[verb](c_void_p(pointer(qp)), group.packed, 0))


def close_range(first):
    assert ctypes.CDLL(None).close_range(first, c_uint32(-1), 0) == 0


def closefrom(first):
    ctypes.CDLL(None).closefrom(first)


class ThreadDomain:
    def __init__(self, context):
        self._context = context
        self._td = _call_extended(context, "alloc_td", c_void_p, pointer(context),
                                  byref(c_uint32()))
        assert self._td

    def add_to(self, parent_domain_attr):
        fields = id(parent_domain_attr) + PyverbsObject.__basicsize__
        _ParentDomainAttr.from_address(fields).td = self._td

    def close(self):
        if self._td:
            check("ibv_dealloc_td", _call_extended(self._context, "dealloc_td", c_int, self._td))
        self._td = None


class IovaMr:
    def __init__(self, pd, length, access, address, iova):
        self._mr = _verbs.ibv_reg_mr_iova2(pointer(pd), address, length, iova, access)
        if not self._mr:
            raise PyverbsRDMAError("ibv_reg_mr_iova2", ctypes.get_errno())
        self.lkey, self.rkey = self._mr.contents.lkey, self._mr.contents.rkey

    def close(self):
        mr, self._mr = self._mr, None
        if mr:
            check("ibv_dereg_mr", _verbs.ibv_dereg_mr(mr))
