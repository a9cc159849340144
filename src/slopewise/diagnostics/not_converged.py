"""Did the solver stop short of the optimum?"""

from collections.abc import Iterator

from slopewise.diagnostics.evidence import Evidence
from slopewise.results.result import Finding


def not_converged(evidence: Evidence) -> Iterator[Finding]:
    """Warn that the coefficients are not the best ones."""
    solver = evidence.result.solver
    if solver.converged and not evidence.shortfall:
        return
    cause = (evidence.shortfall or "The solver stopped short of the optimum").rstrip(".")
    message = f"{cause}. The coefficients and scores are those of an unfinished fit."
    fix = None if evidence.shrunk else "--penalty ridge"
    if solver.learning_rate and not evidence.separation.in_table:
        fix = f"--steps {10 * max(solver.steps, 1_000)}"
    yield Finding("not_converged", "warning", (), message, fix)
