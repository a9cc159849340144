"""Every check, in the order in which its findings are told."""

from collections.abc import Callable, Iterable

from slopewise.diagnostics.evidence import Evidence
from slopewise.results.result import Finding

Check = Callable[[Evidence], Iterable[Finding]]

CHECKS: tuple[Check, ...] = ()


def run_checks(evidence: Evidence) -> tuple[Finding, ...]:
    """Return the findings of every check, warnings first."""
    findings = [finding for check in CHECKS for finding in check(evidence)]
    return tuple(sorted(findings, key=lambda finding: finding.severity != "warning"))
