"""Do a few rows decide an estimate?"""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace
from scipy.linalg import block_diag

from slopewise.blocks.block import Indices, Vector
from slopewise.design.rule import NumberRule
from slopewise.diagnostics.evidence import Evidence
from slopewise.diagnostics.phrases import by_number, figure, joined, located, named, percent
from slopewise.results.result import Finding

# A row is suspect if it is this many standard deviations off, and alone moves some combination of
# the estimates by this many squared standard errors; or if its Cook's distance passes 1. Rows that
# drag a logistic fit soon look unsurprising to it, so for those a chance under 1 in 5 is far off.
FAR_OFF, FAR_OFF_CLASS = 3.0, 2.0
STRONG_PULL = 0.5
# Suspects with less than this share of the strongest one's drag are left out.
MINOR_PART, MOST_ROWS = 0.1, 20
FEWEST_SPARE_ROWS = 5

# Together the suspects must move an estimate by this many standard errors, by this share of
# itself, and by this much of the noise (or of a unit of log odds) in a typical row.
MOVED_ERRORS, MOVED_SHARE, MOVED_SIZE = 2.0, 0.1, 0.04
# Or they must hold this share of the squared error, at this many times their due.
ERROR_SHARE, TIMES_DUE = 0.15, 20
# A held-out row is named if it holds this share of the validated error.
MISSED_SHARE = 0.05

# A term is judged if this share of the rows differ from its median.
COMMON_SHARE, MOST_TERMS = 0.1, 100


def influential_rows(evidence: Evidence) -> Iterator[Finding]:
    """Name the rows that drag the fit, and those that only show when they are held out."""
    dragging, missed = next(_dragging(evidence), None), _missed(evidence)
    if dragging:
        yield replace(dragging, message=f"{dragging.message} {missed}".rstrip())
    elif missed:
        yield Finding("influential_rows", "note", (evidence.result.target,), missed)


def _missed(evidence: Evidence) -> str:
    """Tell of rows that decide the validated score. The fit may bend to them, leaving no trace."""
    misses = evidence.misses
    if misses is None or evidence.is_exact:
        return ""
    large = misses.squares > misses.total * max(MISSED_SHARE, TIMES_DUE / evidence.cases)
    share = misses.squares[large].sum() / (misses.total or 1.0)
    if share < 2 * ERROR_SHARE:
        return ""
    places = located([evidence.locate(int(row)) for row in misses.positions[large]])
    verb = by_number(int(large.sum()), "makes", "make")
    return f"{places} alone {verb} {percent(share)} of the squared error in validation."


def _dragging(evidence: Evidence) -> Iterator[Finding]:
    """Take out the suspect rows together, as they may mask each other, and see what moves."""
    spare = evidence.cases - evidence.spent
    if evidence.is_exact or spare < FEWEST_SPARE_ROWS or evidence.result.fit.auc == 1:
        return
    linear, influence = not evidence.result.classes, evidence.extremes.influence
    noise = evidence.loss / spare if linear else 1.0
    pull = influence.pull / noise
    off = FAR_OFF if linear else FAR_OFF_CLASS
    far = influence.residuals**2 > off**2 * noise * (1 - influence.leverage)
    strong = pull > STRONG_PULL
    # Much of a lonely row's pull is on its own prediction, which harms no other.
    drag = np.where(far & strong | (pull > evidence.spent), pull * (1 - influence.leverage), 0.0)
    count = min(np.sum(drag > MINOR_PART * drag.max()), MOST_ROWS, spare // FEWEST_SPARE_ROWS)
    if not count:
        return
    suspects = np.argsort(-drag, kind="stable")[: int(count)]
    moved, saved = _move(evidence, suspects)
    share = min(saved / evidence.loss, 1.0) if linear else 0.0
    noise *= max(1 - share, 1e-12) * spare / (spare - len(suspects))
    own = evidence.predictor.coefficients.T.ravel()
    clear = moved**2 > MOVED_ERRORS**2 * noise * evidence.inverse.variances
    clear &= np.abs(moved) > MOVED_SHARE * np.abs(own)
    size = np.abs(moved) * _typical_sizes(evidence, clear)
    if size.max() > MOVED_SIZE * noise**0.5:
        place = int(size.argmax())
        term, after = place % len(evidence.owners), own[place] - moved[place]
        change = f"go from {figure(own[place])} to about {figure(after)}"
        if not linear:
            change = f"be {'higher' if after > own[place] else 'lower'} than {figure(own[place])}"
        effect = (
            f"{by_number(count, 'drags the fit: without it', 'drag the fit: without them')}, the "
            f"estimate of {named([evidence.layout.term_names[term]])} would {change}"
        )
        columns = evidence.columns_of([term])
    elif share > max(ERROR_SHARE, TIMES_DUE * count / evidence.cases):
        hold = by_number(count, "drags the fit, and holds", "drag the fit, and hold")
        effect, columns = f"{hold} {percent(share)} of its squared error", ()
    else:
        return
    places = located([evidence.locate(int(row)) for row in influence.positions[suspects]])
    odd, portrait = _portrait(evidence, suspects[0])
    message = (
        f"{places} {effect}. {by_number(count, 'It', 'The first')} has {portrait}. Check "
        f"{by_number(count, 'that row', 'those rows')} for mistakes."
    )
    columns = tuple(dict.fromkeys([*columns, *odd])) or (evidence.result.target,)
    yield Finding("influential_rows", "warning", columns, message)


def _portrait(evidence: Evidence, row: int) -> tuple[tuple[str, ...], str]:
    """Return the far-out columns that most shape an extreme row's prediction, and what it holds."""
    extremes, layout, moments = evidence.extremes, evidence.layout, evidence.moments
    offsets, rule = extremes.terms[row] - moments.mean, evidence.predictor.rule
    parts = np.abs(offsets) * np.abs(evidence.predictor.coefficients).max(axis=1)
    far = np.flatnonzero(offsets**2 > FAR_OFF**2 * moments.variance)
    numbers = {name for name in evidence.residuals.numbers if evidence.sample[name].kind != "date"}
    terms = [t for t in far[np.argsort(-parts[far])] if layout.term_names[t] in numbers][:2]
    facts = [
        f"{named([layout.term_names[t]])} {figure(extremes.terms[row, t] + layout.shift[t], 6)}"
        for t in terms
    ]
    y, margins = extremes.influence.y[row], extremes.influence.margins[row]
    if isinstance(rule, NumberRule):
        actual, fitted = rule.from_margins(np.array([y, margins]))
        outcome = f"{figure(actual, 6)} where {figure(fitted)} is predicted"
    else:
        outcome = named([rule.classes[y]])
    facts.append(f"{named([evidence.result.target])} {outcome}")
    return evidence.columns_of(terms), joined(facts)


def _move(evidence: Evidence, chosen: Indices) -> tuple[Vector, float]:
    """Return how far some extreme rows move the coefficients, together.

    The move is A Xᵀ (I − V X A Xᵀ)⁻¹ u, for their scores u and variances V and the inverse
    information A. That is exact for least squares, where the second result is the squared error
    that goes with the rows, and one step of Newton's method otherwise.
    """
    extremes, loss = evidence.extremes, evidence.predictor.rule.loss
    rows = extremes.influence.take(chosen)
    outputs = rows.margins.shape[1]
    if loss is None:
        errors = (rows.y - rows.margins)[:, 0]
        scores, variance = extremes.weights[chosen] * errors, np.diag(extremes.weights[chosen])
    else:
        p = loss.probabilities(rows.margins)[:, 1:]
        errors = scores = ((rows.y[:, None] == np.arange(1, outputs + 1)) - p).ravel()
        variance = block_diag(*(np.diag(each) - np.outer(each, each) for each in p))
    X = np.vstack([np.kron(np.eye(outputs), terms) for terms in extremes.terms[chosen]])
    pushes = evidence.inverse.times(X.T)
    freed = np.linalg.lstsq(np.eye(len(X)) - variance @ (X @ pushes), scores, rcond=1e-10)[0]
    return pushes @ freed, float(errors @ freed)


def _typical_sizes(evidence: Evidence, wanted: Vector) -> Vector:
    """Return how far the terms of some coefficients are from their medians, on average.

    Unlike a standard deviation, that is small for a term that only a few rows have, such as a rare
    level. That those rows decide its estimate is no news.
    """
    sizes, X = np.zeros(len(wanted)), evidence.residuals.rows.X
    places = np.flatnonzero(wanted)[:MOST_TERMS]
    if len(places) and X.shape[0]:
        chosen = np.arange(X.shape[1])[:, None] == places % X.shape[1]
        values = np.sort(X.times(chosen.astype(np.float64)), axis=0)
        distances = np.abs(values - values[len(values) // 2])
        common = np.count_nonzero(distances, axis=0) >= COMMON_SHARE * len(values)
        sizes[places] = distances.mean(axis=0) * common
    return sizes
