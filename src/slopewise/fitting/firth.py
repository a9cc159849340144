"""Firth's logistic fit, which stays finite when classes separate.

It adds −½ log det(information) to the loss (Firth, "Bias reduction of maximum likelihood
estimates", 1993). For a level that stands alone, that is half a case more of each class.
"""

import math
from functools import partial

import numpy as np

from slopewise.blocks.block import Matrix, Vector, weighted
from slopewise.blocks.bordered import Gram
from slopewise.fitting.compact import compact
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.likelihood import Likelihood
from slopewise.fitting.logistic import on_independent_columns
from slopewise.fitting.logistic_path import head_start
from slopewise.fitting.penalty import Penalty
from slopewise.fitting.solution import Solution
from slopewise.fitting.steering import Steering
from slopewise.losses.logistic import LogLoss
from slopewise.solvers.cholesky import damped_solver, inverted
from slopewise.solvers.factor import EPS
from slopewise.solvers.newton import Descent, Point, minimise, run, search
from slopewise.solvers.quasi_newton import QuasiNewton
from slopewise.solvers.shrinkage import Shrinkage
from slopewise.sources.source import Rows, merge
from slopewise.sources.threads import own_threads

# A new curvature costs only its factorisation, and repays it if this many steps are to come.
WORTH_A_HESSIAN = 2

# Rows of less leverage than this get so few extra cases that the curvature can do without them.
SLIGHT_LEVERAGE = 0.005

# The curvature changes over a longer step than this, so the step teaches nothing about it.
LONG_STEP = 0.5

# Over a shorter move than this it changes too little to be worth measuring again.
SHORT_MOVE = 0.1

# The log determinant is noisy sooner than the loss is, so correlated columns are rotated sooner.
ROTATED_CONDITION = 1e3

# A class this far behind, in log odds, is not in a tail that some early step has strayed into.
OUT_OF_THE_RUNNING = 120.0

# A fit under a ridge worth this many rows is a start that takes only plain gradients to find.
START_ROWS, START_TOLERANCE = 0.25, 0.1

# A start may be so sure of some rows that the log determinant is lost in rounding. It is then
# pulled back, to each of these shares in turn.
MOST_NOISE, RETREATS = 0.01, (0.5, 0.2, 0.05, 0.0)

# A given tolerance is also met by steps of this many times as much in standard errors, on average.
# A sketch therefore stops at a twentieth of one.
ERRORS_PER_TOLERANCE, SKETCH_TOLERANCE = 10, 0.005


@own_threads()
def fit_firth(
    data: Dataset, loss: LogLoss, start: Matrix | None = None, tolerance: float | None = None
) -> Solution:
    """Minimise Firth's penalised log loss, leaving out columns that depend on earlier ones."""
    solve = partial(_descend, _Firth, loss, tolerance)
    data = compact(data)
    # Rotating would fill in the zeros of indicators, so those are first tried as they are.
    if data.source.stored < data.width - 1:
        solution = on_independent_columns(data, solve, start, "firth")
        if solution.converged or data.coupled < data.width:
            return solution
        start = solution.coefficients
    return on_independent_columns(data, solve, start, "firth", ROTATED_CONDITION)


@own_threads()
def sketch_firth(data: Dataset, loss: LogLoss, start: Matrix | None = None) -> Solution:
    """Go only near enough to Firth's fit to tell how well it predicts. The rest comes slowly."""
    solve = partial(_descend, _Sketch, loss, SKETCH_TOLERANCE)
    return on_independent_columns(data, solve, start, "firth")


@own_threads()
def foresee_loss(data: Dataset, loss: LogLoss) -> float:
    """Return about the log loss that Firth's fit leaves in its own rows, without making it."""
    return _faint_ridge(Likelihood.of(compact(data), loss)).last.value


def _descend(
    kind: "type[_Firth]",
    loss: LogLoss,
    tolerance: float | None,
    data: Dataset,
    start: Matrix | None,
) -> Descent:
    firth = kind(Likelihood.of(data, loss), tolerance)
    start = _start(firth.plain) if start is None else start
    point, null = firth.evaluate(start), firth.plain.null_coefficients(extra=0.5)
    for share in RETREATS:
        if point.noise < MOST_NOISE:
            break
        point = firth.evaluate(null + share * (start - null))
    return run(search(firth, point, tolerance or firth.plain.tolerance), firth.evaluate)


def _start(plain: Likelihood) -> Matrix:
    if not plain.totals.all():
        return plain.null_coefficients(extra=0.5)
    return _faint_ridge(plain).coefficients


def _faint_ridge(plain: Likelihood) -> Descent:
    ridge = Shrinkage(START_ROWS * plain.scale**2 * plain.data.penalised[:, None], None)
    steering = Steering(plain, ridge)
    return minimise(steering, plain.evaluate, head_start(steering), START_TOLERANCE)


class _Firth:
    """The penalised loss as a `Problem`."""

    rough = exact = False

    def __init__(self, plain: Likelihood, tolerance: float | None) -> None:
        self._tolerance = tolerance or 0.0
        self.plain, self.shrinkage = plain, plain.shrinkage(Penalty())
        # The Hessian of the plain loss with the penalty's extra cases, until a model takes it.
        self._curvature: Gram | None = None
        self._measured_at: Matrix | float = math.inf
        self._model: QuasiNewton | None = None
        self.fresh = False

    def evaluate(self, coefficients: Matrix) -> Point:
        loss, information = self.plain.loss, self.plain.hessian(coefficients)
        if (found := inverted(information)) is None:
            # A step that leaves no information has gone too far.
            return Point(coefficients, math.inf, coefficients, math.inf)
        inverse, log_determinant = found
        is_stale = self._model is None or self._moved(coefficients - self._measured_at) > SHORT_MOVE

        def summarise(rows: Rows) -> tuple[float, Matrix, Gram | None]:
            margins = rows.X.times(coefficients)
            value, slopes = loss.evaluate(margins, rows.y, rows.weights)
            leverage, rise = loss.leverage(rows.X, margins, inverse)
            gradient = rows.X.transposed_times(slopes - weighted(rise, rows.weights) / 2)
            return value, gradient, self._extra(rows, margins, leverage) if is_stale else None

        value, gradient, extra = self.plain.data.source.reduce(summarise)
        if is_stale:
            self._curvature, self._measured_at = merge(information, extra), coefficients
        # Each entry's rounding is magnified as far as the rows that still count are correlated.
        noise = EPS * float(information.diagonal() @ inverse.variances)
        return Point(coefficients, value - log_determinant / 2, gradient, noise)

    def step(self, point: Point) -> Matrix:
        return (self._model or self._measure()).step(point)

    def size(self, point: Point, step: Matrix) -> float:
        # A fit that is only scored is near enough once its steps are lost in its standard errors.
        errors = math.sqrt(abs(np.vdot(point.gradient, step)) / step.size) / ERRORS_PER_TOLERANCE
        if self._tolerance and errors <= self._tolerance:
            return errors
        return self.plain.size(point, step, self.shrinkage)

    def learn(self, moved: Matrix, bent: Matrix) -> None:
        self.fresh = False
        if self._moved(moved) > LONG_STEP:
            self._model = None
        elif self._model:
            self._model.learn(moved, bent)

    def renew(self, point: Point, passes_left: float) -> None:
        if passes_left > WORTH_A_HESSIAN:
            self._measure()

    def restart(self, point: Point) -> None:
        self._model = None
        self.evaluate(point.coefficients)

    def escape(self, coefficients: Matrix, step: Matrix) -> None:
        return None

    def _where_to_bend(self, margins: Matrix) -> Matrix:
        """Return the margins at which to take the curvature of the penalty's extra cases."""
        return margins

    def _extra(self, rows: Rows, margins: Matrix, leverage: Vector) -> Gram | None:
        """Return the Hessian of the cases that the penalty adds to some rows."""
        loss, heavy = self.plain.loss, np.flatnonzero(leverage > SLIGHT_LEVERAGE)
        if not len(heavy):
            return None
        if 2 * len(heavy) <= len(rows):
            rows, margins, leverage = rows.take(heavy), margins[heavy], leverage[heavy]
        cases = np.abs(leverage) * rows.each_weight * loss.classes / (2 * loss.outputs)
        return loss.hessian(rows.X, self._where_to_bend(margins), cases)

    def _moved(self, move: Matrix) -> float:
        return float(np.abs(move * self.plain.scale).max())

    def _measure(self) -> QuasiNewton:
        earlier, curvature, self._curvature = self._model, self._curvature, None
        self.fresh = True
        if earlier and curvature is None:
            return earlier
        size = self.plain.data.width * self.plain.loss.outputs
        solve = damped_solver(np.eye(size) if curvature is None else curvature)
        self._model = QuasiNewton(solve, self.shrinkage, rough=False)
        if earlier:
            self._model.inherit(earlier)
        return self._model


class _Sketch(_Firth):
    """The same problem, for a search that starts far from its optimum."""

    def _where_to_bend(self, margins: Matrix) -> Matrix:
        # Far out in a tail the extra cases' loss is straight. Taken nearer in, their curvature is
        # that of a parabola about zero, so that no early step shoots into the other tail.
        logs = self.plain.loss.log_probabilities(margins).T
        gaps = logs.max(axis=0) - logs
        bent = np.where(gaps < OUT_OF_THE_RUNNING, np.arcsinh(gaps), OUT_OF_THE_RUNNING)
        return self.plain.loss.margins_of(np.exp(-bent)).T
