"""Replays the fuzzers' corpora under ASan and UBSan."""

import pytest

from harness.processes import BUILD, ROOT, as_builder, run


@pytest.mark.parametrize("target", ["engine", "embedded"])
def test_corpus(target):
    program = f"hfi1tid-fuzz-{target}"
    run(*as_builder(), "cmake", "--build", BUILD, "--target", program, timeout=600)
    run(BUILD / "bin" / program, *(ROOT / "tests/fuzz/corpus").glob(f"{target}*.hex"), timeout=300)
