"""The table of coefficients, for `sw.fit` and for the estimators' `summary`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.inference.standard_errors import StandardErrors
from slopewise.inference.wald import critical_value, p_values
from slopewise.metrics.scores import ratio
from slopewise.results.plain import finite
from slopewise.results.result import Coefficient
from slopewise.tables.column import Label

LEVEL = 0.95


class Readings(NamedTuple):
    """Readable forms of coefficients, as `Coefficient` defines them. NaN stands for none."""

    steps: Vector
    standardised: Matrix
    marginal: Matrix


def coefficient_records(
    names: Sequence[str],
    classes: Sequence[Label],
    estimates: Matrix,
    errors: StandardErrors,
    kept: Indices,
    readings: Readings | None = None,
) -> tuple[Coefficient, ...]:
    """Return a record for each `kept` term and output, given estimates in their own units."""
    statistics = ratio(estimates, errors.values)
    reach = critical_value(LEVEL, errors.dof) * errors.values
    columns = {
        "std_error": errors.values,
        "statistic": statistics,
        "p_value": p_values(statistics, errors.dof),
        "ci_low": estimates - reach,
        "ci_high": estimates + reach,
    }
    with np.errstate(over="ignore"):
        if classes:
            columns["odds_ratio"] = np.exp(estimates)
        if readings:
            steps = np.broadcast_to(readings.steps[:, None], estimates.shape)
            columns |= {"step": steps, "standardised": readings.standardised}
            if classes:
                columns["odds_ratio_per_step"] = np.exp(estimates * steps)
                columns["marginal_effect"] = readings.marginal
    lists = {name: values.T.tolist() for name, values in columns.items()}
    return tuple(
        Coefficient(
            names[j],
            float(estimates[j, k]) + 0.0,
            class_=classes[k + 1] if len(classes) > 2 else None,
            **{name: finite(values[k][j]) for name, values in lists.items()},
        )
        for k in range(estimates.shape[1])
        for j in kept.tolist()
    )
