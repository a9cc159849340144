"""Do some levels or columns tell the classes apart without error?"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from slopewise.blocks.block import Matrix
from slopewise.blocks.dense import Dense
from slopewise.design.factors import Category
from slopewise.diagnostics.evidence import Evidence
from slopewise.diagnostics.phrases import amount, by_number, ignoring, joined, named
from slopewise.diagnostics.related import most_related
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.logistic import fit_logistic
from slopewise.results.result import Finding
from slopewise.sources.memory import Memory
from slopewise.sources.source import Rows
from slopewise.tables.column import spell
from slopewise.tables.wording import shown

# How many columns a message names, and how many levels among them.
MOST_COLUMNS, MOST_LEVELS = 3, 12

# Each try at a smaller set of columns is a fit, so only small sets are tried.
MOST_TRIED, MOST_TERMS_TRIED = 6, 40
# A lead below this share of the largest is a tie.
TIE = 1e-9


class _Level(NamedTuple):
    """A level, with the class that it has fewest cases of."""

    column: str
    label: str
    cases: float
    scarcest: int
    fewest: float


def separation(evidence: Evidence) -> Iterator[Finding]:
    """Trace separation to its levels or columns, and say which fit took the plain one's place."""
    if not evidence.result.classes:
        return
    found, levels = evidence.separation, _levels(evidence)
    pure = [level for level in levels if level.fewest == 0]
    if pure or found.in_table:
        yield _in_table(evidence, pure)
    elif found.folds and not evidence.shrunk:
        close = [level for level in levels if level.fewest <= 1]
        columns = tuple(dict.fromkeys(level.column for level in close))
        columns = columns or _by_size(evidence, evidence.predictor.coefficients)[:MOST_COLUMNS]
        cause = f"The largest effects are those of {named(columns)}"
        if close:
            cause = _told(evidence, close, "only one case of")
        message = (
            f"The classes separate in {amount(found.folds, 'training fold')}, though not in the "
            f"whole table. {cause}. Firth's fit was used in "
            f"{by_number(found.folds, 'that fold', 'those folds')}."
        )
        yield Finding("separation", "note", columns, message)


def _in_table(evidence: Evidence, pure: list[_Level]) -> Finding:
    sentences, columns = [], tuple(dict.fromkeys(level.column for level in pure))
    if pure:
        sentences.append(f"{_told(evidence, pure, 'no case of')}.")
    direction, own = evidence.separation.direction, evidence.predictor.coefficients
    if direction is None and evidence.separation.in_table and _is_complete(evidence, own):
        direction = own
    # A column whose every level lacks a class leaves nothing else to trace or to pool with.
    held = max((sum(each.cases for each in pure if each.column == c) for c in columns), default=0)
    is_whole = held >= (1 - TIE) * evidence.cases
    if not pure or (direction is not None and not is_whole):
        direction = own if direction is None else direction
        traced, direction = _fewest_columns(evidence, direction)
        if not set(traced) <= set(columns):
            complete = _is_complete(evidence, direction)
            extent = "completely" if complete else "in part of the table"
            verb = by_number(len(traced), "separates", "together separate")
            sentences.append(f"{named(traced)} {verb} the classes {extent}.")
            columns = tuple(dict.fromkeys([*traced, *columns]))
    sentences.append(f"The plain estimates would be infinite, {_instead(evidence)}.")
    if pure and not is_whole:
        sentences.append("Pooling such levels with others would avoid that.")
    accepted = evidence.asked_penalty not in ("auto", "none")
    fix = ignoring(evidence, columns) if set(columns) == {level.column for level in pure} else None
    if fix is None and not evidence.shrunk:
        fix = "--penalty ridge"
    message = " ".join(sentences)
    return Finding(
        "separation", Finding.grade(not accepted), columns, message, None if accepted else fix
    )


def _instead(evidence: Evidence) -> str:
    result = evidence.result
    if result.penalty.kind == "firth":
        return "so Firth's fit was used; trust their signs more than their sizes"
    if result.penalty.alpha:
        return f"and only the {result.penalty.kind} penalty keeps these finite"
    if result.solver.learning_rate:
        return "and gradient descent only stopped on its way there"
    return "and only the principal components keep these finite"


def _levels(evidence: Evidence) -> list[_Level]:
    """Return the levels with at most one case of some class, the largest first."""
    layout, levels = evidence.layout, []
    for effect, span in zip(layout.effects, layout.slot_spans, strict=False):
        category, *others = effect.factors
        if isinstance(category, Category) and not others:
            counts = evidence.by_class[span][:-1]
            labels = [*map(spell, category.labels), "(missing)"]
            for k in np.flatnonzero(counts.any(axis=1) & (counts.min(axis=1) <= 1)):
                own = counts[k]
                levels.append(
                    _Level(category.column, labels[k], own.sum(), int(own.argmin()), own.min())
                )
    return sorted(levels, key=lambda level: -level.cases)


def _told(evidence: Evidence, levels: list[_Level], lack: str) -> str:
    """Say which levels of each column are short of which class."""
    groups: dict[tuple[str, int], list[_Level]] = {}
    for level in levels:
        groups.setdefault((level.column, level.scarcest), []).append(level)
    most = MOST_LEVELS // min(len(groups), MOST_COLUMNS)
    clauses = [
        f"{named([column])} = {joined([shown(level.label) for level in own], most)} "
        f"{by_number(len(own), 'has', 'have')} {lack} {named([evidence.result.classes[scarce]])} "
        f"in {amount(sum(level.cases for level in own), 'row')}"
        for (column, scarce), own in list(groups.items())[:MOST_COLUMNS]
    ]
    if rest := sum(map(len, list(groups.values())[MOST_COLUMNS:])):
        clauses.append(f"likewise {amount(rest, 'more level')}")
    return "; ".join(clauses)


def _by_size(evidence: Evidence, direction: Matrix) -> tuple[str, ...]:
    """Return the columns that have a part in a direction, the largest part first."""
    size = np.abs(direction).max(axis=1) * np.sqrt(evidence.moments.variance)
    return evidence.columns_of(np.argsort(-size, kind="stable")[: np.count_nonzero(size)])


def _is_complete(evidence: Evidence, direction: Matrix) -> bool:
    """Say whether a direction puts every sampled row on its own class's side."""
    rows, loss = evidence.residuals.rows, evidence.predictor.rule.loss
    assert loss is not None
    if not len(rows):
        return False
    lead = loss.lead(rows.X.times(direction), rows.y)
    tied = rows.y[lead <= TIE * lead.max()]
    # Of two classes, one alone on the boundary is put right by a nudge to the intercept.
    nudged = loss.outputs == 1 and lead.min() >= -TIE * lead.max() and len(set(tied)) == 1
    return not len(tied) or nudged


def _fewest_columns(evidence: Evidence, direction: Matrix) -> tuple[tuple[str, ...], Matrix]:
    """Return separating columns of which none can be spared, and their direction."""
    columns = _by_size(evidence, direction)
    tries = [columns[:count] for count in range(1, min(len(columns), MOST_TRIED + 1))]
    if len(columns) > MOST_TRIED + 1:
        # Overlapping columns have large parts that cancel, and may crowd out the real cause.
        tries += [(factor.column,) for factor in most_related(evidence)]
    for tried in tries:
        if (found := _separating(evidence, tried)) is not None:
            columns, direction = tried, found
            break
    # The last column is known to be needed: the others did not separate without it.
    for spare in columns[-2::-1] if len(columns) <= MOST_TRIED + 1 else ():
        rest = tuple(name for name in columns if name != spare)
        if (found := _separating(evidence, rest)) is not None:
            columns, direction = rest, found
    return columns, direction


def _separating(evidence: Evidence, columns: Sequence[str]) -> Matrix | None:
    """Return a direction in which some columns alone separate the sampled rows, if any."""
    layout, rows, loss = evidence.layout, evidence.residuals.rows, evidence.predictor.rule.loss
    assert loss is not None
    terms = [0]
    for effect, span in zip(layout.effects, layout.term_spans, strict=True):
        terms += range(span.start, span.stop) if set(effect.columns) <= set(columns) else ()
    if len(terms) > MOST_TERMS_TRIED or not np.bincount(rows.y, None, loss.outputs + 1).all():
        return None
    chosen = np.zeros((rows.X.shape[1], len(terms)))
    chosen[terms, np.arange(len(terms))] = 1.0
    source = Memory([Rows(Dense(rows.X.times(chosen)), rows.y)])
    found = fit_logistic(Dataset(source, True, np.zeros(len(terms))), loss).separation
    return None if found is None else chosen @ found
