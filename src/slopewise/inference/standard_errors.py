"""Standard errors of the kind that was asked for, or the reason that there are none."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from slopewise.blocks.block import Matrix
from slopewise.blocks.covariance import Covariance
from slopewise.inference.sandwich import Sandwich

# A row that is fitted exactly has a part in a coefficient if it gives it this share of its error.
SMALLEST_PART = 1e-5


class StandardErrors(Struct, frozen=True):
    """Errors in the columns' own units, which are NaN where `reason` says they are undefined.

    `dof` is the degrees of freedom for Student's t, or None for the normal distribution.
    """

    values: Matrix
    kind: str | None = None
    covariance: Covariance | None = None
    dof: int | None = None
    reason: str | None = None

    @classmethod
    def undefined(cls, coefficients: Matrix, reason: str) -> "StandardErrors":
        """Return no errors, for a reason."""
        return cls(np.full(coefficients.shape, np.nan), reason=reason)


def standard_errors(
    fit: Sandwich, squares: float, robust: str | None = None, clustered: bool = False
) -> StandardErrors:
    """Return an unpenalised fit's errors. `squares` is Σ w r², which only least squares needs."""
    moments, inverse, shift = fit.data.moments(), fit.inverse, fit.data.shift
    cases = moments.weight if fit.loss else moments.rows
    spare = cases - inverse.rank
    dof = None if fit.loss else int(spare)
    if spare <= 0 and (fit.loss is None or robust or clustered):
        return StandardErrors.undefined(
            fit.coefficients,
            "There are as many coefficients as rows, so no residual degrees of freedom are left "
            "to measure the noise with.",
        )
    if (robust or clustered) and inverse.ill_conditioned:
        # The rows will be whitened, which takes a column for every level.
        fit = replace(fit, inverse=inverse.in_full())
    if clustered:
        covariance, clusters = fit.clustered(robust, cases)
        if clusters < 2:
            reason = "Clustered errors need at least two clusters, and there is only one."
            return StandardErrors.undefined(fit.coefficients, reason)
        dof = None if fit.loss else clusters - 1
        return StandardErrors(covariance.std_errors(shift), "clustered", covariance, dof)
    if robust is None:
        noise = 1.0 if fit.loss else squares / spare
        covariance = inverse.scaled(noise)
        return StandardErrors(covariance.std_errors(shift), "classical", covariance, dof)
    covariance, lone = fit.robust(robust, cases)
    errors = StandardErrors(covariance.std_errors(shift), robust, covariance, dof)
    if lone is None:
        return errors
    affected = lone.std_errors(shift) > SMALLEST_PART * inverse.std_errors(shift)
    return replace(
        errors,
        values=np.where(affected, np.nan, errors.values),
        reason=f"{robust} is undefined for terms that rest on a row which is fitted exactly, "
        "such as a level with one row.",
    )
