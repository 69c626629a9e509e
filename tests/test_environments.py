"""Runs the inner suites in each environment."""

import json
import re
import sys

import pytest

from harness.embedded import hosted
from harness.links import LINKS
from harness.processes import ROOT, Process, as_builder

# The guest's bound leaves room for fetching a kernel and building the module.
EMBEDDED_TIMEOUT = 180
GUEST_TIMEOUT = 780
GUEST_SET_UP_TIMEOUT = 600


def run_suites(prefix, suites, links, timeout):
    """Returns pytest's summary, in which nothing may be skipped."""
    with Process(*prefix, "env", "-C", ROOT, "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1",
                 sys.executable, "-m", "pytest", "-q", "--color=no", "--maxfail=5",
                 "-o", "faulthandler_timeout=300", *(f"--link={link}" for link in links),
                 *(f"tests/{suite}" for suite in suites), cwd=ROOT) as inner:
        status = inner.wait(timeout)
        summary = re.search(r"^\d+ passed in .*", inner.output, re.MULTILINE)
        if status or not summary:
            pytest.fail(str(inner), pytrace=False)
        return summary[0]


@pytest.mark.parametrize("name", [name for name, link in LINKS.items() if not link.module])
def test_embedded(name, namespace, tmp_path, record_property):
    network, stats = LINKS[name].network, tmp_path / "stats"
    prefix = hosted(namespace, *["--wire"] * network, "--stats", stats)
    record_property(f"embedded, {name}", run_suites(prefix, ["verbs"], [name], EMBEDDED_TIMEOUT))

    counters = json.loads(stats.read_text())
    for name in "tx_bytes", "tid_write_bytes", "tid_read_bytes":
        assert bool(counters[name]) == network
    # Only multicast stays off the wire.
    assert (counters["local_tx_bytes"] < counters["tx_bytes"] / 1000) == network


@pytest.mark.parametrize("kernel", ["6.1", "6.12"])
def test_module(kernel, record_property):
    prefix = [*as_builder(), ROOT / "scripts/guest", "--kernel", kernel, "--nic",
              "--timeout", GUEST_TIMEOUT, "--"]
    links = [name for name, link in LINKS.items() if link.module]
    # The last two suites unload the module.
    suites = ["verbs", "hosts", "upstream", "module", "soak"]
    record_property(f"module, Linux {kernel}", run_suites(
        prefix, suites, links, GUEST_TIMEOUT + GUEST_SET_UP_TIMEOUT))
