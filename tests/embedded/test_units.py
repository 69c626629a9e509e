"""Parts of the embedded host that stand alone. Each has a C test of the same name."""

from pathlib import Path

import pytest

from harness.processes import run

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("source", ["copy.c", "timers.c"])
def test_unit(tmp_path, source):
    program = tmp_path / "unit"
    run("cc", "-O2", "-D_GNU_SOURCE", "-I", ROOT, "-I", ROOT / "embedded/env", "-o", program,
        Path(__file__).with_name(source), ROOT / "embedded" / source)
    run(program)
