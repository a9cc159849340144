"""The simulation scripts, whose tables the tests share."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest


def _script(name):
    return SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "scripts" / f"{name}.py"))


RATES = _script("finding_rates")


@pytest.fixture(scope="session")
def rates():
    return RATES


@pytest.fixture(scope="session")
def simulations():
    return _script("interval_coverage")


def pytest_generate_tests(metafunc):
    if "plant" in metafunc.fixturenames:
        names = [f"{code}-{change.__name__}-{task}" for code, _, task, change in RATES.PLANTS]
        metafunc.parametrize("plant", RATES.PLANTS, ids=names)
