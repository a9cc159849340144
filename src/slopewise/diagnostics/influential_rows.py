"""Do a few rows decide an estimate?"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import block_diag

from slopewise.blocks.block import Indices, Matrix
from slopewise.design.factors import Number
from slopewise.diagnostics.evidence import Evidence
from slopewise.diagnostics.phrases import by_number, figure, joined, named, percent
from slopewise.results.result import Finding

# A row is suspect if it is this many standard deviations off, and alone moves some combination of
# the estimates by this many squared standard errors; or if its Cook's distance passes 1. Sound
# logistic fits always have some surprising cases, so more is asked of those.
FAR_OFF = 3.0
LINEAR_PULL, LOGISTIC_PULL = 0.4, 1.0
MOST_ROWS = 20
FEWEST_SPARE_ROWS = 5

# Together the suspects must move an estimate by this many standard errors, by this share of
# itself, and by this much of the noise (or of a unit of log odds) per standard deviation.
MOVED_ERRORS, MOVED_SHARE, MOVED_SIZE = 2.0, 0.1, 0.05
# Or they must hold this share of the squared error, at this many times their due.
ERROR_SHARE, TIMES_DUE = 0.25, 20

# That a level's few rows decide its estimate is no news.
FEWEST_IN_LEVEL = 30


def influential_rows(evidence: Evidence) -> Iterator[Finding]:
    """Take out the suspect rows together, as they may mask each other, and see what moves."""
    spare = evidence.cases - evidence.spent
    if evidence.is_exact or spare < FEWEST_SPARE_ROWS or evidence.result.fit.auc == 1:
        return
    linear, influence = not evidence.result.classes, evidence.extremes.influence
    noise = evidence.loss / spare if linear else 1.0
    pull = influence.pull / noise
    far = influence.residuals**2 > FAR_OFF**2 * noise * (1 - influence.leverage)
    strong = pull > (LINEAR_PULL if linear else LOGISTIC_PULL)
    suspects = np.flatnonzero(far & strong | (pull > evidence.spent))
    suspects = suspects[: min(MOST_ROWS, int(spare // FEWEST_SPARE_ROWS))]
    if not len(suspects):
        return
    moves, saved = _moves(evidence, suspects)
    share = min(saved / evidence.loss, 1.0) if linear else 0.0
    noise *= max(1 - share, 1e-12) * spare / (spare - len(suspects))
    moved, own = moves.sum(axis=0), evidence.predictor.coefficients.T.ravel()
    outputs, root = evidence.predictor.coefficients.shape[1], evidence.inverse.root
    size = np.abs(moved) * np.tile(evidence.moments.variance**0.5 * _common(evidence), outputs)
    clear = moved**2 > MOVED_ERRORS**2 * noise * np.vecdot(root, root)
    size *= clear & (np.abs(moved) > MOVED_SHARE * np.abs(own))
    if size.max() > MOVED_SIZE * noise**0.5:
        place = int(size.argmax())
        term, parts = place % len(evidence.owners), moves[:, place] / moved[place]
        order = np.argsort(-parts)
        # Only rows with a real part in the move are blamed, and the figures are theirs alone.
        suspects = suspects[order[parts[order] > 0.1 * parts.max()]]
        after = own[place] - _moves(evidence, suspects)[0][:, place].sum()
        drag = by_number(len(suspects), "drags the fit: without it", "drag the fit: without them")
        change = f"would go from {figure(own[place])} to about {figure(after)}"
        if not linear:
            change = f"would {'rise' if after > own[place] else 'fall'} from {figure(own[place])}"
        effect = f"{drag}, the estimate of {named([evidence.layout.term_names[term]])} {change}"
        columns = evidence.columns_of([term])
    elif share > max(ERROR_SHARE, TIMES_DUE * len(suspects) / evidence.cases):
        hold = by_number(len(suspects), "holds", "hold")
        effect = f"{hold} {percent(share)} of the squared error, which widens every interval"
        columns = (evidence.result.target,)
    else:
        return
    places = joined([evidence.locate(int(row)) for row in influence.positions[suspects]])
    check = by_number(len(suspects), "that row", "those rows")
    message = f"{places[0].upper()}{places[1:]} {effect}. Check {check} for mistakes."
    yield Finding("influential_rows", "warning", columns, message)


def _moves(evidence: Evidence, chosen: Indices) -> tuple[Matrix, float]:
    """Return each row's part in how far some extreme rows move the coefficients, together.

    The move is A Xᵀ (I − V X A Xᵀ)⁻¹ u, for their scores u and variances V and the inverse
    information A. That is exact for least squares, where the second result is the squared error
    that goes with the rows, and one step of Newton's method otherwise.
    """
    extremes, loss = evidence.extremes, evidence.predictor.rule.loss
    rows, root = extremes.influence.take(chosen), evidence.inverse.root
    outputs = rows.margins.shape[1]
    if loss is None:
        errors = (rows.y - rows.margins)[:, 0]
        scores, variance = extremes.weights[chosen] * errors, np.diag(extremes.weights[chosen])
    else:
        p = loss.probabilities(rows.margins)[:, 1:]
        errors = scores = ((rows.y[:, None] == np.arange(1, outputs + 1)) - p).ravel()
        variance = block_diag(*(np.diag(each) - np.outer(each, each) for each in p))
    whitened = np.stack([extremes.terms[chosen] @ part for part in np.split(root, outputs)], axis=1)
    flat = whitened.reshape(len(scores), -1)
    freed = np.linalg.lstsq(np.eye(len(flat)) - variance @ flat @ flat.T, scores, rcond=1e-10)[0]
    each = (whitened * freed.reshape(-1, outputs, 1)).sum(axis=1)
    return each @ root.T, float(errors @ freed)


def _common(evidence: Evidence) -> Matrix:
    """Say which terms rest on more than a few rows."""
    layout, moments = evidence.layout, evidence.moments
    common = moments.variance * evidence.cases >= FEWEST_IN_LEVEL
    for effect, span in zip(layout.effects, layout.term_spans, strict=True):
        numbers = [isinstance(f, Number) and f.shape != "gap" for f in effect.factors]
        if any(numbers):
            common[span] = all(numbers)
    return common
