"""The classical diagnostic figures, as R's car and lmtest packages define them."""

import numpy as np
from scipy.special import chdtrc, fdtrc

from slopewise.diagnostics.evidence import Evidence
from slopewise.diagnostics.residuals import Residuals, standardised
from slopewise.results.plain import finite
from slopewise.results.result import Diagnostics
from slopewise.solvers.cholesky import cholesky


def figures(evidence: Evidence) -> Diagnostics:
    """Return each figure that applies to the fit. The two tests belong to plain least squares."""
    result, residuals, inflation = evidence.result, evidence.residuals, evidence.inflation
    pulls = evidence.extremes.influence.pull
    pulls = pulls[np.isfinite(pulls)]
    defined = len(pulls) and not evidence.is_exact
    plain = not (result.classes or evidence.shrunk or evidence.is_exact) and result.solver.converged
    terms = round(evidence.spent)
    tested = plain and len(residuals) > terms + 2 > 3 and residuals.can_refit
    return Diagnostics(
        vif=inflation.factors if inflation else {},
        max_leverage=finite(evidence.extremes.most_leverage),
        max_cooks_distance=finite(pulls.max() / evidence.cook_divisor) if defined else None,
        breusch_pagan_p=_breusch_pagan(residuals, terms) if tested else None,
        reset_p=_reset(residuals, terms) if tested else None,
        tested_rows=len(residuals) if tested else None,
    )


def _breusch_pagan(residuals: Residuals, terms: int) -> float | None:
    """Test whether the terms explain the squared residuals, in Koenker's studentised form."""
    if residuals.rows.weights is not None:
        return None
    squares = standardised(standardised(residuals.pearson[:, 0]) ** 2)
    rest = residuals.beyond_terms(squares[:, None])
    return finite(chdtrc(terms - 1, max(squares @ squares - np.vdot(rest, rest), 0.0)))


def _reset(residuals: Residuals, terms: int) -> float | None:
    """Test whether the squares and cubes of the fitted values add to the fit, after Ramsey."""
    z, weights = standardised(residuals.margins[:, 0]), residuals.curvatures
    rest = residuals.beyond_terms(np.column_stack([z * z, z * z * z, residuals.scores / weights]))
    gram = rest.T @ (rest * weights)
    # Powers that the terms already span, as those of one category do, leave nothing to test.
    if gram.diagonal()[:2].min() < 1e-12 * weights.sum():
        return None
    factor = cholesky(gram[:2, :2])
    gain, spare = gram[2, :2] @ factor.solve(gram[:2, 2:])[:, 0], len(z) - terms - factor.rank
    if gain >= gram[2, 2]:
        return 0.0
    return finite(fdtrc(factor.rank, spare, gain / factor.rank / (gram[2, 2] - gain) * spare))
