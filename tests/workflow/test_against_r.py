"""Fits of real tables give R's answers."""

import json
from pathlib import Path

import numpy as np
import pytest
from real import table

import slopewise as sw

FOLDER = Path(__file__).parents[1] / "reference"
CASES = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*_*.json"))}
every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def fit(case, **options):
    names = ("target", "positive", "features", "categorical", "weights")
    terms = [":".join(pair) for pair in case.get("interactions", [])]
    given = {name: case.get(name) for name in names}
    return sw.fit(table("/".join(case["data"])), terms=terms, **given, **options)


def in_rs_order(result, case, field):
    found = {(each["term"], each["class"]): each[field] for each in result["coefficients"]}
    assert len(found) == len(case["coefficients"])
    return [found[each["term"], each.get("class")] for each in case["coefficients"]]


@every_case
def test_default_settings_give_rs_coefficients_and_fit(case):
    result = fit(case).to_dict()
    assert result["rows"]["used"] == case["rows_used"]
    assert result["penalty"]["kind"] == ("firth" if case.get("firth") else "none")
    for field in ("estimate", "std_error", "p_value", "ci_low", "ci_high"):
        wanted = [each[field] for each in case["coefficients"]]
        np.testing.assert_allclose(in_rs_order(result, case, field), wanted, 1e-6, 1e-300)
    for name, wanted in case["fit"].items():
        assert result["fit"][name] == pytest.approx(wanted, rel=1e-6), name


@pytest.mark.parametrize(
    ("case", "kind"),
    [
        pytest.param(case, kind, id=f"{name}-{kind}")
        for name, case in CASES.items()
        for kind in case.get("robust_std_errors", {})
    ],
)
def test_robust_errors_are_the_sandwich_packages(case, kind):
    options = {"cluster": case["cluster"]} if kind == "cluster" else {"robust": kind}
    found = in_rs_order(fit(case, **options).to_dict(), case, "std_error")
    np.testing.assert_allclose(found, case["robust_std_errors"][kind], 1e-6)
