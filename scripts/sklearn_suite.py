"""Run the tests that scikit-learn ships for its estimators against ours.

    python scripts/sklearn_suite.py [linear] [logistic] [transformers] [PYTEST OPTIONS]

Our classes are swapped in while scikit-learn's test modules are imported, and the tests that use
them are run. The exit status is 0 only if every failure is listed, with its reason, in
`differences/FAMILY.toml`. A pattern there is a test's name, with or without its `[parameters]`,
in which `*` stands for any text.
"""

import functools
import inspect
import os
import re
import subprocess
import sys
import tomllib
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import pytest
import sklearn
from sklearn.utils import all_estimators

import slopewise


class Family(NamedTuple):
    """Some classes, and the test files within scikit-learn that cover them."""

    classes: str
    files: tuple[str, ...]


def _linear_model(*names):
    return tuple(f"linear_model/tests/test_{name}.py" for name in (*names, "sag", "common"))


FAMILIES = {
    "linear": Family(
        "LinearRegression Ridge RidgeCV Lasso LassoCV ElasticNet ElasticNetCV",
        _linear_model("base", "ridge", "coordinate_descent", "sparse_coordinate_descent"),
    ),
    "logistic": Family("LogisticRegression LogisticRegressionCV", _linear_model("logistic")),
    "transformers": Family(
        "PCA StandardScaler",
        (
            "decomposition/tests/test_pca.py",
            "preprocessing/tests/test_data.py",
            "preprocessing/tests/test_common.py",
        ),
    ),
}


class Swap:
    """A pytest plugin that collects tests with our classes in place, and judges the failures."""

    def __init__(self, family):
        self.ours = {name: getattr(slopewise, name) for name in FAMILIES[family].classes.split()}
        self.listing = Path(__file__).parent / "differences" / f"{family}.toml"
        differences = tomllib.loads(self.listing.read_text("utf-8")).get("difference", [])
        self.reasons = {test: entry["reason"] for entry in differences for test in entry["tests"]}
        self.excused = Counter()

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self):
        # The swap ends with collection, so that scikit-learn's other estimators stay its own.
        theirs = dict(all_estimators())
        with ExitStack() as stack:
            for name, ours in self.ours.items():
                home = theirs[name].__module__
                for module in (home, home.rpartition(".")[0]):
                    stack.enter_context(patch(f"{module}.{name}", ours))
            return (yield)

    def pytest_collection_modifyitems(self, items):
        def uses_ours(item):
            given = item.callspec.params if hasattr(item, "callspec") else {}
            return self._reaches([item.function, *given.values()], item.module, set())

        items[:] = filter(uses_ours, items)

    def _reaches(self, value, module, seen):
        """Say whether a value is one of our classes, or holds or names one."""
        if any(value is ours or type(value) is ours for ours in self.ours.values()):
            return True
        parts = []
        if isinstance(value, list | tuple):
            parts = value
        elif isinstance(value, functools.partial):
            parts = [value.func]
        elif inspect.isfunction(value) and value.__module__ == module.__name__:
            parts = [inspect.unwrap(value).__code__]
        elif inspect.iscode(value) and value not in seen:
            seen.add(value)
            parts = [*value.co_consts, *map(vars(module).get, value.co_names)]
        return any(self._reaches(part, module, seen) for part in parts)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item):
        report = yield
        if report.failed:
            for pattern, reason in self.reasons.items():
                expression = ".*".join(map(re.escape, pattern.split("*"))) + r"(\[.*)?"
                if re.fullmatch(expression, item.name, re.DOTALL):
                    report.outcome, report.wasxfail = "skipped", reason
                    self.excused[pattern] += 1
                    break
        return report

    def pytest_terminal_summary(self, terminalreporter):
        terminalreporter.section(f"deliberate differences, from {self.listing.name}")
        for reason in dict.fromkeys(self.reasons.values()):
            count = sum(n for test, n in self.excused.items() if self.reasons[test] == reason)
            terminalreporter.line(f"{count:5}  {reason}")
        if unused := [test for test in self.reasons if not self.excused[test]]:
            terminalreporter.line(f"Listed, but did not fail in this run: {', '.join(unused)}")


def run(family, options):
    """Run one family's tests in this process, and return pytest's exit status."""
    root = Path(sklearn.__file__).parent
    files = [str(root / file) for file in FAMILIES[family].files]
    settings = ["-c", os.devnull, f"--rootdir={root}", f"--confcutdir={root}"]
    quiet = ["-p", "no:cacheprovider", "-p", "no:xdist", "-q", "--tb=line", "--disable-warnings"]
    return pytest.main([*files, *settings, *quiet, *options], plugins=[Swap(family)])


def main(arguments):
    """Run the families that the arguments name, or all, and pass the other arguments to pytest."""
    if {"-h", "--help"} & set(arguments):
        print(__doc__)
        return 0
    families = [word for word in arguments if word in FAMILIES] or list(FAMILIES)
    options = [word for word in arguments if word not in FAMILIES]
    if len(families) == 1:
        return run(families[0], options)
    # A test module is imported once in a process, and some serve two families.
    return max(subprocess.call([sys.executable, __file__, name, *options]) for name in families)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
