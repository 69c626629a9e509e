"""The .debs on a clean system. `scripts/package check` has the checks that take longer."""

import platform

from harness.processes import BUILD, ROOT, as_builder, run

# Both steps may have to download.
TIMEOUT = 600


def test_readme_commands_run_from_the_packages():
    run(*as_builder(), ROOT / "scripts/package", timeout=TIMEOUT)
    output = run(ROOT / "tests/packages/clean-install",
                 platform.freedesktop_os_release()["VERSION_CODENAME"], BUILD / "deb",
                 timeout=TIMEOUT)
    assert output.count(" iters in ") == 2
