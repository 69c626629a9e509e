"""Registered memory, with a model of what each of its bytes should be."""

import random
from typing import NamedTuple

from harness.work import RIGHTS, Sge

PAGE = 4096
GUARD = PAGE

_random = random.Random(0)
# Its length is a prime, so that data misplaced by whole packets or segments differs.
_NOISE = _random.randbytes(1_000_003)


def noise(size):
    start = _random.randrange(len(_NOISE))
    data = _NOISE[start:start + size]
    while len(data) < size:
        data += _NOISE[:size - len(data)]
    return data


class Buffer:
    """Starts `skew` bytes into a page, and has unregistered guard bytes on both sides."""

    def __init__(self, endpoint, size, access=RIGHTS, skew=0, **options):
        self.start = GUARD + skew
        content = noise(self.start + size + GUARD)
        self.expected = bytearray(content)
        self.region = endpoint.register(content, self.start, size, access, **options)
        addr, lkey, rkey = self.region.keys
        self.whole = Span(self, 0, size, addr, lkey, rkey)

    def verify(self, actual=None):
        actual = actual or self.region.read()
        if actual == self.expected:
            return
        wrong = [index - self.start for index, (seen, due) in enumerate(zip(actual, self.expected))
                 if seen != due]
        raise AssertionError(f"{len(wrong)} bytes are wrong, from offset {wrong[0]} to "
                             f"{wrong[-1]}, in a buffer of {self.whole.length}")


class Span(NamedTuple):
    buffer: Buffer
    offset: int
    length: int
    addr: int
    lkey: int
    rkey: int

    def part(self, offset, length):
        return self._replace(offset=self.offset + offset, length=length, addr=self.addr + offset)

    def cut(self, lengths, gap=0):
        parts, offset = [], 0
        for length in lengths:
            parts.append(self.part(offset, length))
            offset += length + gap
        return parts

    @property
    def sge(self):
        return Sge(self.addr, self.length, self.lkey)

    @property
    def place(self):
        """Where it is in its mapping."""
        start = self.buffer.start + self.offset
        return slice(start, start + self.length)

    @property
    def expected(self):
        return bytes(self.buffer.expected[self.place])

    def expect(self, data):
        self.buffer.expected[self.place] = data + self.expected[len(data):]

    def store(self, data):
        self.buffer.region.write(self.place.start, data)
        self.expect(data)

    def accept(self):
        """For bytes that verbs leaves undefined."""
        self.expect(self.buffer.region.read()[self.place])


def gather(spans):
    return b"".join(span.expected for span in spans)


def scatter(spans, data):
    for span in spans:
        span.expect(data[:span.length])
        data = data[span.length:]
