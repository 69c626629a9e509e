"""Objects that live in another process, behind the interface they have in this one."""

import os
import pickle
import select
import subprocess
import sys
from contextlib import suppress
from enum import Enum
from functools import partial

from harness.processes import PATIENCE, ROOT, Process


class Resident:
    """Stays in the process that made it; the other one gets a Proxy."""


class Proxy:
    def __init__(self, remote, key, kind):
        self._remote, self._key, self._kind = remote, key, kind

    def __getattr__(self, name):
        method = getattr(self._kind, name, None)
        if callable(method):
            return partial(self._remote.call, method, self)
        return self._remote.call(getattr, self, name)


class _Pickler(pickle.Pickler):
    def reducer_override(self, item):
        # pyverbs makes its enums in a way that leaves them nameless.
        if isinstance(item, Enum) and not type(item).__module__.startswith("harness."):
            return int, (item.value,)
        return NotImplemented


def _send(file, message, name_of):
    pickler = _Pickler(file)
    pickler.persistent_id = name_of
    pickler.dump(message)
    file.flush()


def _receive(file, object_named):
    unpickler = pickle.Unpickler(file)
    unpickler.persistent_load = object_named
    return unpickler.load()


class Remote(Process):
    """A Python process, started by the given command prefix, that runs what it is sent."""

    def __init__(self, *prefix):
        super().__init__(*prefix, sys.executable, "-c", f"import {__name__} as m; m.serve()",
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                         env={**os.environ, "PYTHONPATH": str(ROOT / "tests")})

    def __exit__(self, *exception):
        with suppress(BrokenPipeError, TimeoutError):
            self.finish()
        super().__exit__()

    def finish(self):
        """Lets it exit, and returns its status."""
        self.child.stdin.close()
        return self.wait()

    def call(self, function, /, *args, **options):
        _send(self.child.stdin, (function, args, options),
              lambda item: item._key if isinstance(item, Proxy) else None)
        # The call's own wait, which says more, runs out first.
        if not select.select([self.child.stdout], [], [], PATIENCE + 5)[0]:
            raise TimeoutError(f"no answer to {function.__name__}:\n{self}")
        try:
            result, error = _receive(self.child.stdout, lambda name: Proxy(self, *name))
        except EOFError:
            raise EOFError(f"the process ended in {function.__name__}:\n{self}") from None
        if error:
            raise error
        return result


def serve():
    residents = {}

    def name_of(item):
        if not isinstance(item, Resident):
            return None
        residents[id(item)] = item
        return id(item), type(item)

    while sys.stdin.buffer.peek(1):
        function, args, options = _receive(sys.stdin.buffer, residents.__getitem__)
        try:
            answer = function(*args, **options), None
        except Exception as error:
            answer = None, error
        _send(sys.stdout.buffer, answer, name_of)
