"""Logistic fits under a run of penalties, each of which starts where the last one ended."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import asdict, replace

from slopewise.blocks.block import Matrix
from slopewise.blocks.single import suits_single
from slopewise.errors import NotFiniteError
from slopewise.fitting.compact import compact
from slopewise.fitting.curvature import Whole
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.likelihood import Likelihood
from slopewise.fitting.penalty import Penalty
from slopewise.fitting.row_space import row_space
from slopewise.fitting.solution import Solution
from slopewise.fitting.steering import Measured, Steering
from slopewise.losses.logistic import LogLoss
from slopewise.solvers.cholesky import is_independent
from slopewise.solvers.newton import Descent, Search, minimise, run, search
from slopewise.solvers.shrinkage import Shrinkage
from slopewise.sources.threads import own_threads

# A sample's optimum is further than this from the true one, so nearer would be no use.
SAMPLE_TOLERANCE = 3e-2
# Nearer than this, a step's gain is lost in the rounding of single precision.
SINGLE_TOLERANCE = 3e-5
# With fewer rows of its second largest class for each column, a sample's fit is mostly noise.
SAMPLE_CASES_PER_COLUMN = 2

# Over a shorter scaled move than this, a Newton step lands as near as a guide's move does.
WORTH_A_JUMP = 1e-2
# A path's own next move is guessed if it is this many tolerances long, and at most doubled.
WORTH_A_GUESS, MOST_GROWTH = 3, 2.0
# With fewer rows for each coefficient, two folds' paths differ too much to help.
ALIKE_ROWS = 20
# Hessians of more coefficients than this take too much room to keep one for every penalty.
LARGEST_KEPT = 1_500
# More columns than this take longer to check for dependences than a guide would save.
WIDEST_CHECKED = 1_500


class Waypoint(Solution, frozen=True):
    """A solution on a path, with the Hessian that steered it, for a path on similar rows."""

    measured: Measured | None = None


@own_threads()
def logistic_path(
    data: Dataset,
    loss: LogLoss,
    penalties: Sequence[Penalty],
    *,
    tolerance: float | None = None,
    guide: Sequence[Solution] | None = None,
    start: Matrix | None = None,
) -> list[Solution]:
    """Minimise Σ w loss plus each penalty in turn, which is quickest from strong to weak.

    An L1 penalty applies to the loss's own margins, so for many classes pass
    `Multinomial.per_class`. `tolerance` is in log odds per typical value of a column: 1e-4 is
    ample for comparing penalties. `guide` is the path of similar rows, such as another fold's,
    with the same columns and penalties. It lends starting points and Hessians, which changes only
    how soon the optimum is reached. `start` is for the first penalty.
    """
    if not any(penalty.l1 for penalty in penalties) and (space := row_space(data)):
        path = logistic_path(space.data, loss, penalties, tolerance=tolerance)
        return [space.restore(solution) for solution in path]
    plain = Likelihood.of(compact(data), loss)
    return run(follow(plain, penalties, tolerance or plain.tolerance, guide, start), plain.evaluate)


@own_threads()
def largest_l1(data: Dataset, loss: LogLoss) -> float:
    """Return the weakest L1 penalty under which every penalised coefficient is zero."""
    plain = Likelihood.of(data, loss)
    pull = plain.evaluate(plain.null_coefficients()).gradient
    # A hair more, so that rounding lets no column in.
    return float(np.abs(pull * data.penalised[:, None]).max()) * (1 + 1e-10)


def follow(
    plain: Likelihood,
    penalties: Sequence[Penalty],
    tolerance: float,
    guide: Sequence[Solution] | None = None,
    start: Matrix | None = None,
) -> Search[list[Solution]]:
    """Search for each solution of `logistic_path`."""
    steering = Steering(plain, plain.shrinkage(penalties[0]), len(penalties))
    passes, lent = plain.data.source.passes, None
    if guide and not _suits_a_guide(plain, penalties):
        guide = None
    if start is None:
        start = guide[0].coefficients if guide else head_start(steering)
    point = yield start
    path: list[Solution] = []
    for k, penalty in enumerate(penalties):
        if guide and k:
            # Two paths differ by much the same from one penalty to the next.
            ahead = guide[k].coefficients
            move = ahead - guide[k - 1].coefficients
            if np.abs(move * plain.scale).max() > WORTH_A_JUMP:
                guess = path[-1].coefficients + move
                point = yield np.where(guess * ahead > 0, guess, 0.0) if penalty.l1 else guess
        elif k > 2 and steering.diagonal and not penalty.l1:
            # A whole Hessian's first step would find the path's direction by itself.
            move = _next_move(path, plain.scale)
            if np.abs(move * plain.scale).max() > WORTH_A_GUESS * tolerance:
                point = yield path[-1].coefficients + move
        offered = getattr(guide[k], "measured", None) if guide else None
        steering.penalise(plain.shrinkage(penalty), point, offered if offered is not lent else None)
        lent = offered
        descent = yield from search(steering, point, tolerance)
        point, before, passes = descent.last, passes, plain.data.source.passes
        route = "proximal newton" if penalty.l1 else "newton"
        solution = solution_of(descent, "l-bfgs" if steering.rough else route, passes - before)
        path.append(Waypoint(**asdict(solution), measured=_worth_keeping(steering.measured)))
    return path


def _suits_a_guide(plain: Likelihood, penalties: Sequence[Penalty]) -> bool:
    """Say whether another path, which may have seen held-out rows, saves time and does no more."""
    data = plain.data
    if data.source.rows < ALIKE_ROWS * data.width * plain.loss.outputs:
        return False
    if all(penalty.l2 or not penalty.l1 for penalty in penalties):
        return True
    # Among dependent columns a lasso has many optima, and would keep to the guide's.
    return bool(data.known or data.width <= WIDEST_CHECKED) and is_independent(data.moments().xx)


def _next_move(path: Sequence[Solution], scale: Matrix) -> Matrix:
    """Return a path's last move, grown or shrunk as it was from the one before."""
    before, last = np.diff([each.coefficients for each in path[-3:]], axis=0)
    growth = np.vdot(before * scale, last * scale) / (
        np.vdot(before * scale, before * scale) or 1.0
    )
    return last * np.clip(growth, 0.0, MOST_GROWTH)


def head_start(steering: Steering) -> Matrix:
    """Return where to start. Rows that came as float32 take their first steps as they are."""
    plain, start = steering.plain, _from_sample(steering.plain, steering.shrinkage)
    if not (plain.data.is_float32 and plain.data.is_array and suits_single(plain.scale)):
        return start
    rough = replace(plain, data=plain.data.in_single())
    try:
        return minimise(steering, rough.evaluate, start, SINGLE_TOLERANCE).coefficients
    except NotFiniteError:
        return start


def _from_sample(plain: Likelihood, shrinkage: Shrinkage) -> Matrix:
    """Return a sample's optimum, if there are rows enough for one."""
    if not plain.stride or not plain.sample.totals.all():
        return plain.null_coefficients()
    sample = plain.sample
    cases = sample.data.source.reduce(
        lambda rows: np.bincount(rows.y, rows.each_weight > 0, plain.loss.classes)
    )
    if np.sort(cases)[-2] < SAMPLE_CASES_PER_COLUMN * plain.data.width:
        return plain.null_coefficients()
    # A ridge worth one row keeps the fit modest where only the sample's classes separate.
    share, one_row = sample.weight / plain.weight, plain.scale**2 * sample.weight / cases.sum()
    l1 = None if shrinkage.l1 is None else shrinkage.l1 * share
    smaller = Shrinkage(shrinkage.l2 * share + one_row * plain.data.penalised[:, None], l1)
    start = _from_sample(sample, smaller)
    descent = minimise(Steering(sample, smaller), sample.evaluate, start, SAMPLE_TOLERANCE)
    return descent.coefficients


def solution_of(descent: Descent, route: str, passes: int) -> Solution:
    """Return where a solver stopped as a solution."""
    status = descent.distance, descent.converged, descent.steps
    return Solution(descent.coefficients, route, passes, *status, separation=descent.escape)


def _worth_keeping(measured: Measured | None) -> Measured | None:
    whole = measured and measured.curvature
    return measured if isinstance(whole, Whole) and len(whole.matrix) <= LARGEST_KEPT else None
