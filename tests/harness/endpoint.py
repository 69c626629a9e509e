"""An open device and what is made on it."""

import ctypes
import mmap
import time
from ipaddress import IPv6Address

from pyverbs import mem_alloc
from pyverbs.addr import AH
from pyverbs.device import Context
from pyverbs.mr import MR, MW
from pyverbs.pd import PD, ParentDomain, ParentDomainInitAttr

from harness import dv, native, queues
from harness.processes import PATIENCE, wait_until
from harness.remote import Resident

DEVICE = "hfi1tid0"


class Pd(queues.Handle):
    def __init__(self, context):
        self.raw = PD(context)


class Parent(queues.Handle):
    def __init__(self, context, pd, thread_domain):
        attr = ParentDomainInitAttr(pd)
        if thread_domain:
            thread_domain.add_to(attr)
        self.raw = ParentDomain(context, attr)


class Ah(queues.Handle):
    def __init__(self, pd, path, **route):
        self.raw = AH(pd, attr=queues.address(path, **route))


class Window(queues.Handle):
    def __init__(self, pd, kind):
        self.raw = MW(pd, kind)

    def key(self):
        """Only a bind of type 1 changes it."""
        return self.raw.rkey


class Membership(Resident):
    def __init__(self, qp, group):
        self._qp, self._group = qp, group

    def close(self):
        qp, self._qp = self._qp, None
        if qp:
            qp.detach(self._group)


class Region(Resident):
    """A mapping filled with `content`, of which `length` bytes from `start` are registered."""

    def __init__(self, pd, content, start, length, access, iova):
        self._size = len(content)
        self._base = mem_alloc.mmap(length=self._size,
                                    flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        self.write(0, content)
        address = self._base + start
        if iova is None:
            self.mr = MR(pd, length, access, address)
        else:
            self.mr = native.IovaMr(pd, length, access, address, iova)
        self.keys = address if iova is None else iova, self.mr.lkey, self.mr.rkey

    def read(self):
        return ctypes.string_at(self._base, self._size)

    def write(self, offset, data):
        ctypes.memmove(self._base + offset, data, len(data))

    def read_once(self, offset, value):
        """Spins until a byte has the value, and then reads all."""
        byte, deadline = ctypes.c_uint8.from_address(self._base + offset), time.time() + PATIENCE
        while byte.value != value:
            if time.time() > deadline:
                raise TimeoutError(f"byte {offset} did not arrive")
        return self.read()

    def read_after(self, cq):
        """Spins until the CQ has a completion, and returns that and all bytes."""
        deadline = time.time() + PATIENCE
        while not (found := cq.poll()):
            if time.time() > deadline:
                raise TimeoutError("no completion")
        return found[0], self.read()

    def reregister(self, flags, pd=None, **changes):
        """Returns the lkey and the rkey."""
        self.mr.rereg(flags, pd and pd.raw, **changes)
        return self.mr.lkey, self.mr.rkey

    def program(self, addr, length):
        return dv.program_range(self.mr, addr, length)

    def free(self, addr):
        dv.free_range(self.mr, addr)

    def deregister(self):
        self.mr.close()

    def unmap(self):
        if self._base:
            mem_alloc.munmap(self._base, self._size)
        self._base = None

    def close(self):
        self.deregister()
        self.unmap()


class Endpoint(Resident):
    def __init__(self, device=DEVICE, ip_version=4):
        self._context = Context(name=device)
        self._made = []
        self.pd = Pd(self._context)
        self.gid_index, self.gid = self._find_gid(ip_version)
        self.mtu = self.port("active_mtu")

    def _find_gid(self, ip_version):
        for index in range(self.port("gid_tbl_len")):
            gid = IPv6Address(self._context.query_gid(1, index).gid)
            if not (gid.is_unspecified or gid.is_link_local) \
                    and ip_version == (4 if gid.ipv4_mapped else 6):
                return index, gid
        raise LookupError(f"no IPv{ip_version} GID")

    def _keep(self, made):
        self._made.append(made)
        return made

    def limit(self, name):
        return getattr(self._context.query_device(), name)

    def port(self, name, number=1):
        return getattr(self._context.query_port(number), name)

    def extended_limit(self, name):
        return getattr(self._context.query_device_ex(), name)

    def clock(self):
        return native.raw_clock(self._context)

    def tid_use(self):
        return dv.query_device(self._context)

    def congestion_log(self):
        return dv.query_congestion(self._context)

    def comp_vectors(self):
        return self._context.num_comp_vectors

    def create_pd(self):
        return self._keep(Pd(self._context))

    def create_thread_domain(self):
        return self._keep(native.ThreadDomain(self._context))

    def create_parent_domain(self, pd=None, thread_domain=None):
        return self._keep(Parent(self._context, (pd or self.pd).raw, thread_domain))

    def create_channel(self):
        return self._keep(queues.Channel(self._context))

    def create_cq(self, depth, extended=False, **options):
        kind = queues.ExtendedCq if extended else queues.Cq
        return self._keep(kind(self._context, depth, **options))

    def create_qp(self, send_cq, recv_cq, extended=False, pd=None, **options):
        kind = queues.ExtendedQp if extended else queues.Qp
        return self._keep(kind(self._context, (pd or self.pd).raw, send_cq, recv_cq, **options))

    def create_srq(self, max_wr, max_sge=1, pd=None):
        return self._keep(queues.Srq((pd or self.pd).raw, max_wr=max_wr, max_sge=max_sge))

    def create_ah(self, path, **route):
        return self._keep(Ah(self.pd.raw, path, **route))

    def create_window(self, kind, pd=None):
        return self._keep(Window((pd or self.pd).raw, kind))

    def attach(self, qp, group):
        """A QP that is attached cannot be destroyed."""
        qp.attach(group)
        return self._keep(Membership(qp, group))

    def register(self, content, start, length, access, pd=None, iova=None):
        return self._keep(Region((pd or self.pd).raw, content, start, length, access, iova))

    def has_event(self):
        return queues.readable(native.async_fd(self._context))

    def take_event(self):
        """Returns its type and the pointer() of its object."""
        wait_until(self.has_event, "an asynchronous event")
        return native.take_async_event(self._context)

    def clear(self):
        """Destroys all that was made: windows, which hold their regions, then newest first."""
        self._made.sort(key=lambda made: isinstance(made, Window))
        while self._made:
            self._made.pop().close()

    def close(self):
        self.clear()
        self._context.close()
