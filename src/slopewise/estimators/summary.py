"""The coefficient table of an unpenalised estimator."""

from typing import Any

import numpy as np
from msgspec import Struct

from slopewise.blocks.block import Matrix
from slopewise.errors import InputError
from slopewise.estimators.base import one_of
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.least_squares import least_squares, residual_squares
from slopewise.fitting.logistic import fit_logistic
from slopewise.fitting.penalty import Penalty
from slopewise.fitting.solution import Solution
from slopewise.inference.information import inverse_information
from slopewise.inference.sandwich import INFLATION, Sandwich
from slopewise.inference.standard_errors import StandardErrors, standard_errors
from slopewise.losses.logistic import LogLoss
from slopewise.report import text
from slopewise.report.coefficients import coefficient_table
from slopewise.results.plain import plain
from slopewise.results.result import Coefficient
from slopewise.sources.threads import own_threads
from slopewise.workflow.coefficients import coefficient_records

# Fitted values further than this share from the optimum's belong to another fit.
SAME_FIT = 1e-3


class Summary(Struct, frozen=True):
    """Estimates with their standard errors, tests and 95% intervals. Print it to read them."""

    records: tuple[Coefficient, ...]
    notes: tuple[str, ...]

    @property
    def coefficients(self) -> list[dict[str, Any]]:
        """A record for each term, as in `Model.to_dict()["coefficients"]`."""
        return [plain(record) for record in self.records]

    def __repr__(self) -> str:
        notes = [line for note in self.notes for line in text.paragraph(note)]
        return text.page([[*coefficient_table(self.records), *notes]])


@own_threads()
def summarise(
    estimator: Any, data: Dataset, fitted: Matrix, loss: LogLoss | None, robust: str | None
) -> Summary:
    """Return the table for some rows, given the estimator's coefficients, the intercept's first."""
    if not one_of(None, *INFLATION).allows(robust):
        raise InputError(f"robust must be None, 'HC0', 'HC1', 'HC2' or 'HC3', not {robust!r}.")
    data, fitted = data.summarised(), data.shifted(fitted)
    solution = fit_logistic(data, loss, start=fitted) if loss else least_squares(data)
    if solution.separation is not None:
        reason = "The classes show separation, so these estimates have no standard errors."
        errors = StandardErrors.undefined(solution.coefficients, reason)
    else:
        _require_same_fit(data, fitted, solution)
        inverse = inverse_information(data, solution, loss, Penalty())
        squares = 0.0 if loss else float(residual_squares(data, solution)[0])
        sandwich = Sandwich(data, solution.coefficients, loss, inverse)
        errors = standard_errors(sandwich, squares, robust)

    numbered = (f"x{j}" for j in range(estimator.n_features_in_))
    names = ["Intercept"] * data.intercept + [*getattr(estimator, "feature_names_in_", numbered)]
    classes = estimator.classes_.tolist() if loss else []
    estimates = data.own_units(solution.coefficients)
    notes = [errors.reason] if errors.reason else []
    if aliased := [names[j] for j in np.setdiff1d(np.arange(data.width), solution.kept)]:
        notes.append(f"Left out, as they depend on earlier terms: {', '.join(aliased)}.")
    records = coefficient_records(names, classes, estimates, errors, solution.kept)
    return Summary(records, tuple(notes))


def _require_same_fit(data: Dataset, fitted: Matrix, solution: Solution) -> None:
    gram, gap = data.moments().xx, fitted - solution.coefficients
    size = np.vdot(fitted, gram @ fitted) + data.moments().yy.sum()
    if np.vdot(gap, gram @ gap) > SAME_FIT**2 * (size or 1.0):
        raise InputError(
            "The model is not the unpenalised optimum of these rows, so standard errors do not "
            "apply. Pass the X, y and sample_weight that it was fitted to, and let it converge."
        )
