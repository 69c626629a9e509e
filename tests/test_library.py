"""Building a program against the installed libhfi1tid, and its manual."""

import os
import re

from harness.embedded import hosted
from harness.processes import ROOT, run


def test_example_builds_and_runs(installed_tool, namespace, public_folder):
    lib, program = installed_tool.parents[1] / "lib", public_folder / "example"
    flags = run("pkg-config", "--cflags", "--libs", "libhfi1tid",
                env={**os.environ, "PKG_CONFIG_PATH": str(lib / "pkgconfig")})
    run("cc", "-Wall", "-Wextra", "-Werror", "-o", program, ROOT / "examples/program_range.c",
        *flags.split(), f"-Wl,-rpath,{lib}")
    assert run(*hosted(namespace, tool=installed_tool), program) == "32 of 256 entries\n"


def test_only_the_dv_calls_are_exported_and_each_has_a_page(installed_tool):
    prefix = installed_tool.parents[1]
    declared = re.findall(r"\bhfi1tid_dv_\w+(?=\()",
                          (prefix / "include/infiniband/hfi1tid_dv.h").read_text())
    exported = run("nm", "-D", "--defined-only", "-j", prefix / "lib/libhfi1tid.so").split()
    assert set(exported) == {"HFI1TID_1.0", *(f"{name}@@HFI1TID_1.0" for name in declared)}
    assert {page.stem for page in prefix.glob("share/man/man3/*")} == set(declared)
