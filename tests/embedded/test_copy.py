"""The copy that the embedded device uses in place of memmove()."""

from pathlib import Path

from harness.processes import run

ROOT = Path(__file__).resolve().parents[2]


def test_any_length_alignment_and_overlap(tmp_path):
    program = tmp_path / "copy"
    run("cc", "-O2", "-D_GNU_SOURCE", "-I", ROOT, "-I", ROOT / "embedded/env", "-o", program,
        Path(__file__).with_name("copy.c"), ROOT / "embedded/copy.c")
    run(program)
