"""The worker processes. Those with even numbers are in one place, and the odd in the other."""

import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from harness.network import ADDRESSES
from harness.processes import Process, wait_until
from soak.board import WORKERS, Board

# Longer than a worker's own, so that it can say what it was waiting for.
PATIENCE = 90
ENVIRONMENT = {
    **os.environ,
    # Otherwise memory that has been freed still counts as held.
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1",
    "TSAN_OPTIONS": f"halt_on_error=1 suppressions='{Path(__file__).with_name('tsan.supp')}'",
}


class Crew:
    def __init__(self, host, dice, mode):
        self._host, self._dice, self._mode = host, dice, mode
        self._file = tempfile.NamedTemporaryFile(dir="/dev/shm")
        self.board = Board.create(self._file, dice)
        self.workers = {}
        self.ip_version = dice.choice((4, 6))

    def close(self):
        for worker in self.workers.values():
            worker.child.kill()
            worker.__exit__()
        self._file.close()

    def until(self, condition, what):
        """Meanwhile no worker may end."""
        def checked():
            for worker in self.workers.values():
                assert worker.child.poll() is None, "\n".join(map(str, self.workers.values()))
            return condition()
        return wait_until(checked, what, PATIENCE)

    def watch(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() >= end, "time to pass")

    def await_traffic(self, *numbers):
        """Until each has had its own data checked by a round that ended from now on."""
        seats = [self.board.seats[number] for number in numbers or self.workers]
        before = [seat.bytes for seat in seats]
        self.until(lambda: all(seat.bytes > old for seat, old in zip(seats, before)), "traffic")

    def start(self, *numbers):
        for number in numbers:
            self.excuse(number)
            self.workers[number] = Process(
                *self._host.prefix(number % 2), self._host.worker, self._file.name, number,
                self.board.seats[number].epoch, self._dice.getrandbits(64), self._mode,
                *(ADDRESSES[other % 2][self.ip_version] for other in range(WORKERS)),
                stdin=subprocess.PIPE, env=ENVIRONMENT)

    def excuse(self, *numbers):
        """From now on their connections may fail."""
        for number in numbers:
            self.board.seats[number].epoch += 1

    def reap(self, *numbers, status=0):
        for number in numbers:
            with self.workers.pop(number) as worker:
                assert (worker.wait(PATIENCE), worker.output) == (status, ""), str(worker)
            self.board.seats[number].ready = 0

    def signal(self, number, signal_number):
        self.workers[number].child.send_signal(signal_number)

    def kill(self, *numbers):
        self.excuse(*numbers)
        for number in numbers:
            self.signal(number, signal.SIGKILL)
        self.reap(*numbers, status=-signal.SIGKILL)

    def dismiss(self, *numbers):
        """They destroy all that they have, with work under way."""
        self.excuse(*numbers)
        for number in numbers:
            self.workers[number].child.stdin.close()
        self.reap(*numbers)

    def rest(self):
        """Until resume(), no session runs."""
        self.board.rest = token = time.monotonic_ns()
        self.until(lambda: all(self.board.seats[number].rested == token
                               for number in self.workers), "the sessions to end")

    def resume(self):
        self.board.rest = 0

    def holdings(self):
        """Of the workers together, which must be resting."""
        seats = [self.board.seats[number] for number in self.workers]
        folders = [Path(f"/proc/{worker.child.pid}") for worker in self.workers.values()]
        return {
            "descriptors": sum(len(os.listdir(folder / "fd")) for folder in folders),
            "threads": sum(len(os.listdir(folder / "task")) for folder in folders),
            "mapped KiB": sum(map(_mapped_bytes, folders)) // 1024,
            "heap KiB": sum(seat.heap_bytes for seat in seats) // 1024,
            "TID resources": sum(seat.tids for seat in seats),
        }


def _mapped_bytes(folder):
    ranges = (line.split()[0].split("-") for line in (folder / "maps").read_text().splitlines()
              if not line.endswith(("[heap]", "[stack]")))
    return sum(int(end, 16) - int(start, 16) for start, end in ranges)
