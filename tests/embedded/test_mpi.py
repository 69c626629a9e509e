"""Open MPI over UCX, with two ranks in each of two network namespaces."""

import json
import re
from pathlib import Path

from harness.network import ADDRESSES, NETDEV
from harness.processes import TOOL, run
from harness.transfer import MIB

RANKS = 4


def test_collectives(joined_namespaces, tmp_path):
    near, far = joined_namespaces
    program, agent = tmp_path / "collectives", tmp_path / "agent"
    run("mpicc", "-O2", "-o", program, Path(__file__).with_name("collectives.c"))
    # In the place of ssh. Open MPI tells hosts apart by name.
    agent.write_text(f"""#!/bin/sh
        shift
        exec {" ".join(far.enter)} unshare --uts sh -c "hostname far; $*"
        """)
    agent.chmod(0o755)

    output = run(
        *near.enter, "mpirun", "--allow-run-as-root", "--bind-to", "none",
        "--host", ",".join(f"{addresses[4]}:2" for addresses in ADDRESSES),
        "--mca", "plm_rsh_agent", agent, "--mca", "orte_tmpdir_base", tmp_path,
        "--mca", "mpi_yield_when_idle", 1, "--mca", "pml", "ucx", "--mca", "btl", "self",
        "--mca", "opal_common_ucx_devices", "any", "-x", "UCX_TLS=rc_verbs,ud_verbs,self",
        "sh", "-c", f"exec {TOOL} run --netdev {NETDEV} "
                    f"--stats {tmp_path}/stats$OMPI_COMM_WORLD_RANK -- {program}", timeout=120)
    assert sorted(re.findall(r"rank (\d): 0 mistakes", output)) == list("0123"), output

    # The largest all-to-all alone moves a MiB between each two ranks, in each direction.
    for rank in range(RANKS):
        counters = json.loads((tmp_path / f"stats{rank}").read_text())
        assert min(counters["tx_bytes"], counters["rx_bytes"]) >= 2 * MIB
        assert min(counters["local_tx_bytes"], counters["local_rx_bytes"]) >= MIB
