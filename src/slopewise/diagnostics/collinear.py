"""Do some columns carry nearly the same information?"""

from collections.abc import Iterator

from slopewise.diagnostics.evidence import Evidence
from slopewise.diagnostics.phrases import figure, ignoring, named
from slopewise.results.result import Finding

# The other columns explain 90% of a column with this variance inflation factor.
INFLATED = 10
# Enough rows make up for any inflation. It matters while the effect of one standard deviation of
# a column is unsure by this share of the noise.
COSTLY_ERROR = 0.1
# Leaving one column out frees the others only if they are so few. One with a smaller p-value than
# this would be missed.
FEW, NEEDED = 3, 0.01


def collinear(evidence: Evidence) -> Iterator[Finding]:
    """Name the columns whose effects are hard to tell apart."""
    inflation, cases = evidence.inflation, evidence.cases
    if inflation is None:
        return
    # Among many terms and few rows, chance alone explains much of each column.
    chance = cases / max(cases - inflation.inverse.rank + 1, 1)
    factors = inflation.factors
    inflated = [name for name in reversed(factors) if factors[name] >= INFLATED * chance]
    if not inflated:
        return
    inflated.sort(key=lambda name: -factors[name])
    worst = inflated[0]
    columns = tuple(dict.fromkeys([*inflated, inflation.partner(worst)]))
    message = (
        f"{named(columns)} overlap so much that their effects are hard to tell apart: that of "
        f"{named([worst])} is {figure(factors[worst] ** 0.5, 2)} times less sure than it would be "
        f"alone (VIF {figure(factors[worst], 2)}). "
    )
    if evidence.shrunk:
        yield Finding("collinear", "note", columns, f"{message}This fit shares them out.")
        return
    costly = evidence.result.uncertainty.kind and factors[worst] / cases >= COSTLY_ERROR**2
    message += "Predictions do not suffer."
    fix = (_sparing(evidence, columns) or "--penalty ridge") if costly else None
    yield Finding("collinear", Finding.grade(costly), columns, message, fix)


def _sparing(evidence: Evidence, columns: tuple[str, ...]) -> str | None:
    """Return the option that leaves out the least needed of a few columns, if it adds nothing."""
    result = evidence.result
    chances = {each.term: each.p_value for each in result.coefficients}
    chances |= {each.effect: each.p_value for each in result.joint_tests}
    weakest = max(columns, key=lambda name: chances.get(name) or 0.0)
    is_spare = len(columns) <= FEW and (chances.get(weakest) or 0.0) > NEEDED
    return ignoring(evidence, [weakest]) if is_spare else None
