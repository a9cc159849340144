"""Planted faults are found, their fixes work, clean tables pass, and intervals cover."""

import shlex

import numpy as np
import pytest

import slopewise as sw

ALARM = {None: 0, "note": 1, "warning": 2}


def pasted(fix):
    """Return a fix as keywords of `sw.fit`."""
    options, words = {}, iter(shlex.split(fix))
    for word in words:
        name = word.removeprefix("--").replace("-", "_")
        if name in ("terms", "ignore", "reference"):
            options.setdefault(name, []).append(next(words))
        else:
            value = name == "log_target" or next(words)
            options[name] = int(value) if name == "steps" else value
    return options


def test_a_planted_fault_is_found_and_its_fix_clears_or_calms_it(rates, plant):
    code, _, task, change = plant
    table = rates.planted(change, task, 0)
    (before,) = [each for each in table.fit().findings if each.code == code]
    assert set(before.columns) <= set(table.columns())
    if before.fix:
        table.options |= pasted(before.fix)
        after = next((each.severity for each in table.fit().findings if each.code == code), None)
        assert ALARM[after] < ALARM[before.severity] or (after, code) == ("note", "missing")


@pytest.mark.parametrize("task", ["linear", "logistic"])
@pytest.mark.parametrize(("rows", "tables"), [(300, 10), (3_000, 10), (100_000, 1)])
def test_clean_tables_get_no_warning(rates, task, rows, tables):
    assert not any(rates.clean_warnings(task, rows, tables))


def test_a_slight_curve_in_a_long_table_is_significant_but_no_finding(rates):
    table = rates.Table("linear", 0, 100_000)
    table.signal += 0.07 * table["a"] ** 2
    model = table.fit()
    assert model.result.diagnostics.reset_p < 0.05
    assert not model.findings


@pytest.mark.parametrize("task", ["linear", "logistic"])
@pytest.mark.parametrize("keys", [["y"], ["y", "kind"], ["a"]], ids=" in ".join)
def test_sorting_a_table_does_not_make_its_rows_dependent(rates, task, keys):
    table = rates.Table(task, 0)
    table.signal += table["a"] ** 2 - 1
    table.take(np.lexsort([table.columns()[key] for key in keys]))
    assert "dependent_rows" not in [each.code for each in table.fit().findings]


def test_a_fix_quotes_an_awkward_name(rates):
    columns = rates.planted(rates.a_square, "linear", 0).columns()
    columns["it's (a: $x)"] = columns.pop("a")
    (finding,) = sw.fit(columns, target="y").findings
    assert not sw.fit(columns, target="y", **pasted(finding.fix)).findings


@pytest.mark.parametrize("which", range(4))
def test_intervals_cover_about_95_in_100(simulations, which):
    make, options = list(simulations.SIMULATIONS.values())[which]
    # 450 intervals give a standard error of about one point.
    assert simulations.covered(make, options, 150).mean() == pytest.approx(0.95, abs=0.03)
