"""Every check, in the order in which its findings are told."""

from collections.abc import Callable, Iterable

from slopewise.diagnostics.aliased import aliased
from slopewise.diagnostics.collinear import collinear
from slopewise.diagnostics.constant import constant
from slopewise.diagnostics.curvature import curvature
from slopewise.diagnostics.dependent_rows import dependent_rows
from slopewise.diagnostics.evidence import Evidence
from slopewise.diagnostics.few_rows import few_rows
from slopewise.diagnostics.identifier import identifier
from slopewise.diagnostics.imbalance import imbalance
from slopewise.diagnostics.influential_rows import influential_rows
from slopewise.diagnostics.leakage import leakage
from slopewise.diagnostics.miscalibrated import miscalibrated
from slopewise.diagnostics.missing import missing
from slopewise.diagnostics.no_better_than_baseline import no_better_than_baseline
from slopewise.diagnostics.not_converged import not_converged
from slopewise.diagnostics.overfit import overfit
from slopewise.diagnostics.rare_levels import rare_levels
from slopewise.diagnostics.separation import separation
from slopewise.diagnostics.skewed_target import skewed_target
from slopewise.diagnostics.uneven_spread import uneven_spread
from slopewise.results.result import Finding

Check = Callable[[Evidence], Iterable[Finding]]

CHECKS: tuple[Check, ...] = (
    not_converged,
    leakage,
    separation,
    no_better_than_baseline,
    skewed_target,
    curvature,
    influential_rows,
    dependent_rows,
    uneven_spread,
    imbalance,
    miscalibrated,
    overfit,
    few_rows,
    collinear,
    aliased,
    missing,
    rare_levels,
    identifier,
    constant,
)


def run_checks(evidence: Evidence) -> tuple[Finding, ...]:
    """Return the findings of every check, warnings first."""
    findings = [finding for check in CHECKS for finding in check(evidence)]
    return tuple(sorted(findings, key=lambda finding: finding.severity != "warning"))
