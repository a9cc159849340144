"""The diagnostic figures are R's."""

import json
from pathlib import Path

import numpy as np
import pytest
from real import table

import slopewise as sw

PATHS = sorted((Path(__file__).parents[1] / "reference").glob("*_*.json"))
CASES = {p.stem: case for p in PATHS if "diagnostics" in (case := json.loads(p.read_text()))}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_figures_are_rs(case):
    options = {key: case.get(key) for key in ("positive", "features", "categorical", "weights")}
    terms = [":".join(pair) for pair in case.get("interactions", [])]
    model = sw.fit(table("/".join(case["data"])), case["target"], terms=terms, **options)
    found = model.to_dict()["diagnostics"]
    for name, wanted in case["diagnostics"].items():
        assert found[name] == pytest.approx(wanted, rel=1e-6, abs=0), name


def test_a_categorys_inflation_is_the_ratio_of_determinants_that_defines_it():
    staff = table("carData/Salaries")
    X = [staff["rank"] == "Prof", staff["rank"] == "AsstProf", staff["yrs.service"]]
    R = np.corrcoef(np.array(X, dtype=float))
    generalised = np.linalg.det(R[:2, :2]) / np.linalg.det(R)
    model = sw.fit(staff, target="salary", features=["rank", "yrs.service"])
    wanted = {"rank": generalised**0.5, "yrs.service": generalised}
    assert model.result.diagnostics.vif == pytest.approx(wanted)
