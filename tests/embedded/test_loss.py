"""Every byte arrives, once, over a link that drops packets."""

import re

import pytest

from harness.connection import perform
from harness.embedded import connect_processes, hosted
from harness.network import NETDEV, ROCE_PORT
from harness.remote import Remote
from harness.transfer import BURST, LARGE, SMALL
from harness.work import Op

# Every run has losses in both directions, since the first ones are not left to chance.
RULES = f"""
table inet loss {{
    chain input {{
        type filter hook input priority 0
        udp dport != {ROCE_PORT} accept
        numgen inc mod 1000000 {{ 1, 5 }} counter drop
        numgen random mod 100 < 2 counter drop
    }}
}}"""


@pytest.fixture
def lossy_pair(joined_namespaces, stack):
    for namespace in joined_namespaces:
        # A batch would otherwise cross whole, and be dropped whole.
        namespace.run("ethtool", "-K", NETDEV, "tx-udp-segmentation", "off", "gso", "off")
        namespace.run("nft", RULES)
    remotes = [stack.enter_context(Remote(*hosted(namespace, "--netdev", NETDEV)))
               for namespace in joined_namespaces]
    return connect_processes(*remotes, timeout=15)


@pytest.mark.parametrize("requests", [
    pytest.param([(op, size) for size in (SMALL, 3000, BURST) for op in Op] * 3, id="plain"),
    pytest.param([(Op.WRITE, LARGE), (Op.WRITE_IMM, 2 * LARGE)], id="tid-write"),
    pytest.param([(Op.READ, LARGE), (Op.READ, 2 * LARGE)], id="tid-read"),
    pytest.param([(op, size) for op in Op for size in (LARGE, SMALL)], id="mixed"),
])
def test_data_survives_loss(lossy_pair, joined_namespaces, requests):
    perform(*(transfer for side in lossy_pair for transfer in side.series(requests)))
    for namespace in joined_namespaces:
        dropped = re.findall(r"counter packets (\d+)", namespace.run("nft", "list", "ruleset"))
        assert sum(map(int, dropped)) >= 2
