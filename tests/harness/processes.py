"""Running commands and waiting, always within a bound."""

import os
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
TOOL = BUILD / "bin" / "hfi1tid"

# Only a failing test waits this long.
PATIENCE = 30


def wait_until(condition, what, timeout=PATIENCE):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout
    pause = 0.0001
    while True:
        late = time.monotonic() > deadline
        if value := condition():
            return value
        if late:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.02)


class Process:
    """A command in the background, whose process group ends with the context."""

    def __init__(self, *command, **options):
        self.command = [str(word) for word in command]
        self._log = tempfile.TemporaryFile("a+b")
        options = {"stdin": subprocess.DEVNULL, "stdout": self._log, **options}
        self.child = subprocess.Popen(self.command, stderr=self._log, start_new_session=True,
                                      **options)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        # A gentle signal first, so that scripts can remove their files.
        for number in signal.SIGTERM, signal.SIGKILL:
            if self.child.poll() is None:
                os.killpg(self.child.pid, number)
                with suppress(subprocess.TimeoutExpired):
                    self.child.wait(5)
        for file in self.child.stdin, self.child.stdout, self._log:
            with suppress(BrokenPipeError):
                if file:
                    file.close()

    @property
    def output(self):
        self._log.seek(0)
        return self._log.read().decode(errors="replace")

    def __str__(self):
        return f"$ {' '.join(self.command)}\n{self.output}[status {self.child.poll()}]"

    def wait(self, timeout=PATIENCE):
        with suppress(subprocess.TimeoutExpired):
            return self.child.wait(timeout)
        raise TimeoutError(f"still running after {timeout} s:\n{self}")

    def succeed(self, timeout=PATIENCE):
        """Returns the output."""
        if self.wait(timeout):
            raise AssertionError(str(self))
        return self.output


def run(*command, timeout=PATIENCE, **options):
    """Returns the output of a command that must succeed."""
    with Process(*command, **options) as process:
        return process.succeed(timeout)


def attempt(*command, **options):
    """Returns the status and the output of a command that may fail."""
    with Process(*command, **options) as process:
        return process.wait(), process.output


def as_user(uid, gid):
    return ["setpriv", f"--reuid={uid}", f"--regid={gid}", "--clear-groups"]


@contextmanager
def acting_as(uid):
    """This process is that user, without root's capabilities."""
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)


def as_builder():
    """The prefix for commands that write to build/, which must keep its owner."""
    owner = BUILD.stat()
    return as_user(owner.st_uid, owner.st_gid)
