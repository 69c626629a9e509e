"""Runs peers.py in a guest of its own, since rxe takes the initial namespace's UDP port."""

import re
import sys

import pytest

from harness.processes import ROOT, Process, as_builder

GUEST_TIMEOUT = 420
GUEST_SET_UP_TIMEOUT = 600


def test_interop(record_property):
    with Process(*as_builder(), ROOT / "scripts/guest", "--bare", "--timeout", GUEST_TIMEOUT, "--",
                 "env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", sys.executable, "-m", "pytest", "-q",
                 "--color=no", "--maxfail=5", "tests/interop/peers.py", cwd=ROOT) as guest:
        status = guest.wait(GUEST_TIMEOUT + GUEST_SET_UP_TIMEOUT)
        summary = re.search(r"^\d+ passed in .*", guest.output, re.MULTILINE)
        if status or not summary:
            pytest.fail(str(guest), pytrace=False)
    record_property("embedded, module and rxe", summary[0])
