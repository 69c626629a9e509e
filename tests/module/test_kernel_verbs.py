"""Atomics, immediates and inline data, as a kernel user posts them; see kverbs/."""

import platform

import pytest

from harness.links import GUEST_DEVICES
from harness.processes import BUILD, attempt, run


@pytest.mark.parametrize("far", GUEST_DEVICES, ids=["loop", "veth"])
def test_kernel_verbs(far):
    kernel, = (path.parent.name for path in BUILD.glob("kernels/*/release")
               if path.read_text().strip() == platform.release())
    status, output = attempt("insmod", BUILD / "module" / kernel / "kverbs/kverbs.ko",
                             f"near={GUEST_DEVICES[0]}", f"far={far}")
    assert not status, output + run("dmesg", "--level=err")
    run("rmmod", "kverbs")
