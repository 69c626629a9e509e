"""Each allocation of the provider and the device fails in turn."""

from pathlib import Path

import pytest

from harness.embedded import hosted
from harness.processes import BUILD, run


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("starve") / "starve"
    run("cc", "-o", path, Path(__file__).with_name("starve.c"), f"-I{BUILD}/include",
        f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lhfi1tid", "-libverbs", "-lrdmacm")
    return path


def count_failed_allocations(prefix, program, scenario):
    return int(run(*prefix, program, scenario, timeout=120).split()[-1])


def test_verbs(namespace, link_options, program):
    assert count_failed_allocations(hosted(namespace, *link_options), program, "verbs") > 40


def test_connection_manager(namespace, program):
    assert count_failed_allocations(hosted(namespace), program, "cm") > 15
