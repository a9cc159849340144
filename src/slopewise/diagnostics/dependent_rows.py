"""Are rows copies of each other, of the same entity, or alike because they are neighbours?"""

from collections.abc import Iterator

import numpy as np

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.diagnostics import names
from slopewise.diagnostics.evidence import Evidence
from slopewise.diagnostics.phrases import named, option, percent
from slopewise.diagnostics.residuals import Residuals, tamed
from slopewise.results.result import Finding
from slopewise.tables.batch import Role
from slopewise.tables.column import Column

FEWEST_ROWS = 20

# The correlation of errors between related rows. At 0.2, that of neighbours makes the variance of
# a mean half as large again. It must also be this many standard errors from zero.
NOTABLE, COSTLY, SURE = 0.12, 0.2, 4.0

# The share of rows that are copies, which must be this many times what chance would give.
SOME_COPIES, MANY_COPIES, TIMES_CHANCE = 0.03, 0.1, 20
# In a small table, fewer repeats than this come of rounding.
FEWEST_COPIES = 5
COMPARED_COLUMNS = 24

# Clustered errors need about this many entities, and fewer are better kept as a category.
FEWEST_ENTITIES = 15
MOST_TRIED = 6

# A table is taken to be sorted by a value that moves the same way in this share of its steps.
SORTED_SHARE = 0.85
TREND_DEGREE = 8

_HARM = "Standard errors are too small, and shuffled folds flatter the model."


def dependent_rows(evidence: Evidence) -> Iterator[Finding]:
    """Tell of the most definite kind of dependence that is found."""
    # Counts stand for cases whose order and identity are lost.
    if len(evidence.residuals) < FEWEST_ROWS or evidence.result.rows.cases:
        return
    if Role.CLUSTER in evidence.roles or evidence.is_exact:
        return
    copies = _copies(evidence)
    if copies and copies.severity == "warning":
        yield copies
    elif found := _entities(evidence) or _neighbours(evidence) or copies:
        yield found


def _copies(evidence: Evidence) -> Finding | None:
    """Count repeated rows, beside how many there are once each column is shuffled on its own."""
    batch = evidence.residuals.batch
    keys = [Role.TARGET, *evidence.layout.columns[:COMPARED_COLUMNS]]
    columns = [batch[key].values for key in keys]
    if (share := _repeated_share(columns)) < max(SOME_COPIES, FEWEST_COPIES / len(batch)):
        return None
    rng = np.random.default_rng(0)
    if share < TIMES_CHANCE * _repeated_share([rng.permutation(each) for each in columns]):
        return None
    if len(evidence.layout.columns) > COMPARED_COLUMNS:
        keys = [Role.TARGET, *evidence.layout.columns]
        if (share := _repeated_share([batch[key].values for key in keys])) < SOME_COPIES:
            return None
    about = "" if len(batch) == evidence.result.rows.used else "At least "
    message = (
        f"{about}{percent(share)} of the rows repeat an earlier row in every column that is used. "
        "If they are copies, remove them: they shrink the standard errors, and validation scores "
        "rows it has seen."
    )
    return Finding("dependent_rows", Finding.grade(share >= MANY_COPIES), (), message)


def _repeated_share(columns: list[Vector]) -> float:
    key = np.zeros(len(columns[0]), np.uint64)
    for values in columns:
        key = (key ^ values.astype(np.float64).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        key ^= key >> np.uint64(32)
    return float(np.mean(np.diff(np.sort(key)) == 0))


def _entities(evidence: Evidence) -> Finding | None:
    """Look for a column that says whose row each is."""
    residuals, group = evidence.residuals, evidence.roles.get(Role.GROUP)
    batch = residuals.batch
    if group is not None:
        if (alike := _alike_within(residuals, batch[Role.GROUP].values)) < NOTABLE:
            return None
        message = (
            f"Rows of the same {named([group])} have similar errors (correlation {alike:.2f}). "
            "The folds allow for that, but standard errors do not."
        )
        fix = option("--cluster", group) if evidence.result.uncertainty.kind else None
        return Finding("dependent_rows", "note", (group,), message, fix)
    if len(evidence.layout.columns) < 2:
        return None
    numbers = [name for name in residuals.whole_numbers if batch[name].kind == "number"]
    called = [name for name in (*residuals.categories, *numbers) if names.ENTITY.search(name)]
    for name in list(dict.fromkeys([*called, *numbers]))[:MOST_TRIED]:
        values = batch[name].values
        distinct = len(np.unique(values))
        if distinct < FEWEST_ENTITIES or distinct > len(values) - FEWEST_ROWS:
            continue
        if name in residuals.categories:
            message = (
                f"Each {named([name])} has several rows, which fall in different folds. The scores "
                "hold for more rows of the same ones, but flatter the model for new ones."
            )
            if evidence.result.validation:
                return Finding(
                    "dependent_rows", "warning", (name,), message, option("--group", name)
                )
        elif (alike := _alike_within(residuals, values)) >= COSTLY:
            message = (
                f"Rows with the same {named([name])} have similar errors (correlation "
                f"{alike:.2f}), as if it named a person, place or thing. {_HARM}"
            )
            return Finding("dependent_rows", "warning", (name,), message, option("--cluster", name))
    return None


def _alike_within(residuals: Residuals, values: Vector) -> float:
    """Return how much more alike errors are at one value of a column than at neighbouring values.

    A curve in the column makes both alike, and an entity only the first. Rows are shuffled within
    each value, so that their order in the table plays no part.
    """
    order = np.random.default_rng(0).permutation(len(values))
    order = order[np.argsort(values[order], kind="stable")]
    errors, same = tamed(residuals.pearson[order].T), np.diff(values[order]) == 0
    within = _correlation(errors, np.flatnonzero(same))
    if within < NOTABLE:
        return 0.0
    starts = np.flatnonzero(np.append(True, ~same))
    means = np.add.reduceat(errors, starts, axis=1) / np.diff(starts, append=len(values))
    across = float(np.mean(means[:, 1:] * means[:, :-1])) if len(starts) > 1 else within
    return within if across < within / 2 else 0.0


def _correlation(errors: Matrix, firsts: Indices) -> float:
    """Return the correlation of some rows' errors with the next rows', or 0 if it may be chance."""
    if len(firsts) < FEWEST_ROWS - 1:
        return 0.0
    products = errors[:, firsts] * errors[:, firsts + 1]
    own = products[np.abs(products.sum(axis=1)).argmax()]
    # Judged by the products' own spread too, a few large ones cannot make the case.
    sure = abs(own.sum()) > SURE * np.sqrt(max(own.var(), 1.0) * len(own))
    return float(own.mean().clip(-1, 1)) if sure else 0.0


def _neighbours(evidence: Evidence) -> Finding | None:
    """Correlate each row's error with the next row's, unless sorting alone would explain that."""
    residuals, time = evidence.residuals, evidence.roles.get(Role.TIME)
    batch, errors = residuals.batch, tamed(residuals.pearson.T)
    firsts = np.flatnonzero(np.diff(batch.positions) <= 2)
    if abs(_correlation(errors, firsts)) < NOTABLE or _is_sorted_by_target(evidence, firsts):
        return None
    steps = np.diff(residuals.screened, axis=1)
    ordered = ~(steps < 0).any(axis=1) | ~(steps > 0).any(axis=1)
    keys = [residuals.numbers[k] for k in np.flatnonzero(ordered & (np.abs(steps) > 0).any(axis=1))]
    if keys:
        # A curve in the column that the table is sorted by would pass for a drift in the errors.
        degree = min(TREND_DEGREE, len(batch) // FEWEST_ROWS + 1)
        trends = np.cos(np.outer(np.arange(1, degree + 1), np.linspace(0, np.pi, len(batch))))
        errors = tamed(errors - np.linalg.solve(trends @ trends.T, trends @ errors.T).T @ trends)
    if abs(alike := _correlation(errors, firsts)) < NOTABLE:
        return None
    fact = f"Each row's error follows the one before (correlation {alike:.2f})"
    target = evidence.result.target
    if alike < 0:
        message = f"{fact}, so rows are not independent and standard errors may be off."
        return Finding("dependent_rows", Finding.grade(alike <= -2 * COSTLY), (target,), message)
    if time or Role.GROUP in evidence.roles:
        message = f"{fact}. The folds allow for that, but standard errors are too small."
        return Finding("dependent_rows", "note", (time or target,), message)
    clock = next((name for name in keys if _is_clock(batch[name])), None)
    message = f"{fact}, as in a series or in groups. {_HARM}"
    if not clock:
        message += " Name the order with --time, or the groups with --cluster."
    fix = option("--time", clock) if clock else None
    severity = Finding.grade(alike >= COSTLY)
    return Finding("dependent_rows", severity, (clock or target,), message, fix)


def _is_clock(column: Column) -> bool:
    """Say whether a sorted column holds dates, whole numbers or even steps, as 1990.25 does."""
    steps = np.diff(np.unique(column.values[~column.gaps]))
    if len(steps) + 1 < FEWEST_ENTITIES:
        return False
    is_even = np.mean(np.isclose(steps, np.median(steps), rtol=0.01, atol=0)) >= SORTED_SHARE
    return bool(column.kind == "date" or is_even or not (steps % 1).any())


def _is_sorted_by_target(evidence: Evidence, firsts: Indices) -> bool:
    """Say whether the target is in order, in the whole table or within long stretches of it."""
    y = evidence.residuals.batch[Role.TARGET].values
    steps = y[firsts + 1] - y[firsts]
    moves = np.count_nonzero(steps)
    if evidence.result.classes:
        by_chance = 1 - ((np.bincount(y) / len(y)) ** 2).sum()
        return bool(moves <= (1 - SORTED_SHARE) * by_chance * len(steps))
    return bool(max(np.sum(steps > 0), np.sum(steps < 0)) >= SORTED_SHARE * moves)
