"""
usage: run_suite.py RDMA_CORE_SOURCE RESULTS DEVICE [MODULE...]

Runs rdma-core's own pyverbs tests, but for those of single vendors, and writes each one's
outcome and its reason to RESULTS as JSON.
"""

import importlib
import json
import sys
import unittest
from pathlib import Path

VENDORS = "test_mlx5", "test_efa"


class Outcomes(unittest.TextTestResult):
    passed = []

    def addSuccess(self, test):
        super().addSuccess(test)
        self.passed.append((test, ""))


def main(source, results, device, *modules):
    folder = Path(source, "tests")
    # First, or the unbuilt one in the source would be found.
    importlib.import_module("pyverbs")
    sys.path[:0] = source, str(folder)
    sys.argv[1:] = "--dev", device
    importlib.import_module("args_parser").parser.parse_args()

    names = modules or sorted(path.stem for path in folder.glob("test_*.py")
                              if not path.name.startswith(VENDORS))
    suite = unittest.defaultTestLoader.loadTestsFromNames(f"tests.{name}" for name in names)
    result = unittest.TextTestRunner(resultclass=Outcomes, verbosity=2).run(suite)
    groups = {"passed": result.passed, "skipped": result.skipped,
              "failed": result.failures + result.errors}
    Path(results).write_text(json.dumps({
        outcome: {test.id().removeprefix("tests."): reason for test, reason in group}
        for outcome, group in groups.items()}, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
