"""The file that the workers share with their supervisor; worker/board.h says what it holds."""

import ctypes
import mmap

WORKERS = 4
MAX_ARENA = 4 << 20
TALLIES = "cycles", "bytes", "datagrams", "teardowns", "error_completions"


class Seat(ctypes.Structure):
    _fields_ = [(name, ctypes.c_uint64)
                for name in ("epoch", "ready", "rested", "heap_bytes", "tids", *TALLIES)]


class Board(ctypes.Structure):
    _fields_ = [("rest", ctypes.c_uint64), ("seats", Seat * WORKERS)]

    @classmethod
    def create(cls, file, dice):
        file.write(bytes(cls()) + dice.randbytes(2 * MAX_ARENA))
        file.flush()
        return cls.from_buffer(mmap.mmap(file.fileno(), 0))

    def total(self, tally):
        return sum(getattr(seat, tally) for seat in self.seats)
