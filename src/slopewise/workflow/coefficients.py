"""The table of coefficients, for `sw.fit` and for the estimators' `summary`."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any, NamedTuple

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
    fields: dict[str, list[Any]] = {
        name: list(map(finite, values[kept].T.ravel().tolist())) for name, values in columns.items()
    }
    fields["term"] = [names[j] for j in kept.tolist()] * estimates.shape[1]
    fields["estimate"] = (estimates[kept].T.ravel() + 0.0).tolist()
    if len(classes) > 2:
        fields["class_"] = [label for label in classes[1:] for _ in range(len(kept))]
    in_order = (fields.get(name, repeat(None)) for name in Coefficient.__struct_fields__)
    return tuple(map(Coefficient, *in_order))
