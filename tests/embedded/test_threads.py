"""Threads are cancelled, and exit, while others use the device."""

from pathlib import Path

import pytest

from harness.embedded import hosted
from harness.processes import run


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("threads") / "threads"
    run("cc", "-pthread", "-o", path, Path(__file__).with_name("threads.c"), "-libverbs")
    return path


def test_cancellation_waits_for_post_and_poll(namespace, link_options, program):
    run(*hosted(namespace, *link_options), program, "cancel")


def test_exit_while_another_thread_closes_the_device(namespace, program):
    run(*hosted(namespace), "sh", "-ec", f"for i in $(seq 50); do {program} exit; done")
