"""rdma-core's own pyverbs suite, unmodified: on the embedded device, and again in a guest."""

import json
import re
import sys
from pathlib import Path

import pytest

from harness import links
from harness.embedded import hosted
from harness.endpoint import DEVICE
from harness.network import NETDEV
from harness.processes import BUILD, run

HERE = Path(__file__).parent
LEAST = 105
TIMEOUT = 300
# The one that scripts/guest --nic makes, whose interface sysfs shows.
NIC_DEVICE = "hfi1tid2"
# docs/features.md gives the reason for each.
MAY_SKIP = re.compile(r"""xrc | raw_qp | dmabuf | huge_page | test_odp | test_flow | test_rss
    | test_tag_matching | test_shared_pd | DMTest | DeviceMemory""", re.VERBOSE)


@pytest.mark.one_kernel
def test_rdma_core_suite(request, tmp_path):
    if links.in_guest(request.config):
        prefix, device = [], NIC_DEVICE
    else:
        namespace = request.getfixturevalue("joined_namespaces")[0]
        prefix, device = hosted(namespace, "--netdev", NETDEV), DEVICE
    run(*prefix, sys.executable, "-B", HERE / "run_suite.py", BUILD / "rdma-core",
        tmp_path / "results", device, timeout=TIMEOUT)

    results = json.loads((tmp_path / "results").read_text())
    assert not results["failed"], "\n".join(map("\n".join, results["failed"].items()))
    assert {name: why for name, why in results["skipped"].items()
            if not MAY_SKIP.search(name)} == {}
    by_rxe = set(re.findall(r"^test_.*", (HERE / "rxe-passes.txt").read_text(), re.MULTILINE))
    assert len(by_rxe) == 96 and by_rxe <= results["passed"].keys()
    assert len(results["passed"]) >= LEAST
