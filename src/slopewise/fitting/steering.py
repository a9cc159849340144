"""Which approximation of the Hessian steers a logistic fit, and when a better one pays."""

import math
from collections.abc import Callable
from copy import deepcopy
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from slopewise.blocks.block import Indices, Matrix
from slopewise.blocks.single import suits_single
from slopewise.fitting.costs import Cost, by_class_cost, hessian_cost
from slopewise.fitting.curvature import ByClass, Curvature, Diagonal, Whole
from slopewise.fitting.likelihood import STRIDES, TOLERANCE, Likelihood
from slopewise.fitting.separation import separating, separating_the_certain
from slopewise.solvers.newton import PATIENCE, Point
from slopewise.solvers.proximal_newton import Proximal
from slopewise.solvers.quasi_newton import QuasiNewton
from slopewise.solvers.shrinkage import Shrinkage

# The most coefficients whose Hessian is ever formed: it then takes 290 MB.
LARGEST_HESSIAN = 6_000

# In single precision a Gram matrix costs this share, which repays converting from this size.
SINGLE_SHARE, SINGLE_WIDTH, SINGLE_NUMBERS = 0.4, 40, 150_000

# A Hessian that takes under these many gradients to form and to factorise is not worth deciding on.
NEGLIGIBLE, NEGLIGIBLE_FACTOR = 1.4, 0.7
# A fit starts with the best approximation that costs no more gradients than this.
AFFORDABLE = 15
# A path factorises it again for every penalty, so there that part may cost only this many.
AFFORDABLE_AGAIN = 1.5
# However many rows it is from, a Hessian measured at the start gains no more than this in a step.
BEST_SAMPLED_RATE = 0.04
# The most gradients that a search still needs once it has an exact Hessian.
FINISH = 12
# An approximation is worth measuring again once a scaled coefficient has moved this far.
STALE = 0.2

# Under an L1 penalty, a Hessian of more coefficients than this is formed only in the columns that
# are in the fit, and those nearest to entering it: as many again, or at least `CANDIDATES`.
WORKING_SET = 400
CANDIDATES = 50


class Grade(IntEnum):
    """Approximations, from the cheapest to the best."""

    DIAGONAL = 0
    POOLED = 1
    BY_CLASS = 2
    SAMPLED = 3
    EXACT = 4


MEASURES: dict[Grade, Callable[[Likelihood, Matrix], Curvature]] = {
    Grade.DIAGONAL: Diagonal.of,
    Grade.POOLED: ByClass.pooled,
    Grade.BY_CLASS: ByClass.of,
}


class Measured(NamedTuple):
    """An approximation, and the coefficients at which it was measured."""

    curvature: Curvature
    grade: Grade
    at: Matrix


class Steering:
    """A penalised log loss as a `Problem`. What it knows of the loss outlasts each penalty."""

    def __init__(self, plain: Likelihood, shrinkage: Shrinkage, penalties: int = 1) -> None:
        self.plain, self.shrinkage = plain, shrinkage
        self._most_to_factorise = (
            AFFORDABLE_AGAIN if penalties > 1 and shrinkage.l1 is None else AFFORDABLE
        )
        self.measured: Measured | None = None
        self._model: QuasiNewton | Proximal | None = None
        # Steps taken since the last measurement, and under the present penalty.
        self._age, self._steps = 0.0, 0
        cost = hessian_cost(plain, plain.data.width)
        self._eager = cost.form < NEGLIGIBLE and cost.factorise < NEGLIGIBLE_FACTOR
        data = plain.data
        is_large = data.width >= SINGLE_WIDTH and data.source.rows * data.width > SINGLE_NUMBERS
        self._single = is_large and data.is_array and suits_single(plain.scale)
        self._stride = min(self._strides(), key=self._total_cost, default=None)

    def penalise(self, shrinkage: Shrinkage, point: Point, lent: Measured | None) -> None:
        """Change the penalty, and steer by what a fit to similar rows has `lent`, if anything."""
        before, model = self.shrinkage, self._model
        self.shrinkage, self._steps = shrinkage, 0
        if self._eager:
            self._model = None
            if self.measured and self.measured.at is point.coefficients and shrinkage.l1 is None:
                self._build(self.measured, inherit=False)
        elif lent:
            # Those rows may have lacked a level that these have, and so any curvature in it.
            borrowed = lent._replace(curvature=deepcopy(lent.curvature))
            self._restrain(borrowed.curvature, point)
            self._build(borrowed, inherit=False)
            self._age = math.inf
        elif shrinkage.l1 is None and before.l1 is not None:
            self.measured = self._model = None
        elif isinstance(model, Proximal) and np.array_equal(before.l2, shrinkage.l2):
            model.shrinkage = shrinkage
        elif self.measured:
            self._build(self.measured, inherit=True)

    @property
    def rough(self) -> bool:
        return self.measured is not None and self.measured.grade < Grade.SAMPLED

    @property
    def diagonal(self) -> bool:
        return self.measured is not None and self.measured.grade == Grade.DIAGONAL

    @property
    def exact(self) -> bool:
        return self.measured is not None and self.measured.grade == Grade.EXACT

    @property
    def fresh(self) -> bool:
        return not self._age

    def step(self, point: Point) -> Matrix:
        if self._eager and (self._age or self._model is None):
            return self._measure(point, Grade.EXACT).step(point)
        if self._model is None or self._lacks_columns(point):
            costs = self._costs(point)
            # An exact Hessian far from the optimum steers no better than a sample's.
            grades = [
                grade
                for grade, cost in costs.items()
                if cost.total <= AFFORDABLE and cost.factorise <= self._most_to_factorise
            ]
            best = Grade.SAMPLED if Grade.SAMPLED in grades else max(grades, default=min(costs))
            return self._measure(point, best).step(point)
        return self._model.step(point)

    def size(self, point: Point, step: Matrix) -> float:
        return self.plain.size(point, step, self.shrinkage)

    def learn(self, moved: Matrix, bent: Matrix) -> None:
        self._age, self._steps = self._age + 1, self._steps + 1
        if isinstance(self._model, QuasiNewton) and not self._eager:
            self._model.learn(moved, bent)

    def renew(self, point: Point, passes_left: float) -> None:
        if self.measured is None or passes_left < 4:
            return
        present, costs = self.measured.grade, self._costs(point)

        def pays(grade: Grade, evidence: float) -> bool:
            # A slow step or two may be chance, so a dear Hessian waits for more evidence.
            cost = costs[grade].total
            return passes_left > cost + self._finish(grade, cost) and evidence >= cost // 4

        again = present in costs and pays(present, self._age)
        again = again and (present == Grade.EXACT or self._is_stale(point))
        # A sample that misses the rows which matter misses them each time that it is measured.
        evidence = self._steps if present == Grade.SAMPLED else self._age
        # Every later penalty will pay to factorise a better one too, so this one must need it.
        better = [
            grade
            for grade, cost in costs.items()
            if grade > present and pays(grade, evidence) and self._steps >= 2 * cost.factorise
        ]
        if better and not (again and self._steps <= PATIENCE):
            self._measure(point, max(better))
        elif again:
            self._measure(point, present)

    def restart(self, point: Point) -> None:
        self._model = None
        self._measure(point, max(self._costs(point)))

    def escape(self, coefficients: Matrix, step: Matrix) -> Matrix | None:
        if self.shrinkage.binds:
            return None
        data, loss, scale = self.plain.data, self.plain.loss, self.plain.scale
        found = separating(data, loss, [coefficients, step], scale)
        if found is None and not self.rough:
            return separating_the_certain(data, loss, coefficients, scale)
        return found

    def _finish(self, grade: Grade, cost: float) -> float:
        """Return how many passes a search is likely to need even after a new measurement."""
        passes = min(cost + 2, FINISH)
        if grade != Grade.SAMPLED or not self._stride:
            return passes
        return max(passes, self._passes_after(self._stride))

    def _strides(self) -> list[int]:
        """Return the samples that a Hessian may come from. In memory they can be of any size."""
        widest = self.plain.stride
        if self._single:
            return [stride for stride in (*STRIDES, 3, 2, 1) if stride <= (widest or 1)]
        return [widest] if widest else []

    def _passes_after(self, stride: int) -> float:
        # A sample's error, and so the rate, is about the root of its coefficients per row.
        data = self.plain.data
        rate = math.sqrt(data.width * self.plain.loss.outputs * stride / data.source.rows)
        return math.log(TOLERANCE) / math.log(min(max(rate, BEST_SAMPLED_RATE), 0.5))

    def _sample_cost(self, stride: int) -> Cost:
        share = SINGLE_SHARE if self._single else 1.0
        return hessian_cost(self.plain, self.plain.data.width, stride, share)

    def _total_cost(self, stride: int) -> float:
        return self._sample_cost(stride).total + self._passes_after(stride)

    def _is_stale(self, point: Point) -> bool:
        if self.measured is None or (self.rough and self._age < self._steps / 3):
            return False
        moved = (point.coefficients - self.measured.at) * self.plain.scale
        return bool(np.abs(moved).max() > STALE)

    def _costs(self, point: Point) -> dict[Grade, Cost]:
        """Return the approximations that there is room for, and how many gradients each costs."""
        plain, loss, width = self.plain, self.plain.loss, self.plain.data.width
        costs = {Grade.DIAGONAL: Cost(2.0 + loss.outputs**0.5)}
        smooth = self.shrinkage.l1 is None
        if loss.outputs > 1 and smooth and loss.classes * width**2 <= LARGEST_HESSIAN**2:
            costs[Grade.POOLED] = by_class_cost(plain, 1, 1)
            costs[Grade.BY_CLASS] = by_class_cost(plain, loss.classes, plain.stride or 1)
        if self._stride and width * loss.outputs <= LARGEST_HESSIAN:
            costs[Grade.SAMPLED] = self._sample_cost(self._stride)
        working = self._working_width(point)
        if min(plain.coupled, working) * loss.outputs <= LARGEST_HESSIAN:
            costs[Grade.EXACT] = hessian_cost(plain, working)
        return costs

    def _working_width(self, point: Point) -> int:
        width = self.plain.data.width
        if self.shrinkage.l1 is None or self.plain.coupled * self.plain.loss.outputs <= WORKING_SET:
            return width
        active = int(np.count_nonzero(point.coefficients.any(axis=1)))
        return min(width, active + max(active, CANDIDATES))

    def _working_columns(self, point: Point) -> Indices:
        count = self._working_width(point)
        if self.shrinkage.l1 is None or count == self.plain.data.width:
            return np.arange(count)
        urge = ((np.abs(point.gradient) - self.shrinkage.l1) / self.plain.scale).max(axis=1)
        urge[point.coefficients.any(axis=1) | (self.shrinkage.l1[:, 0] == 0)] = np.inf
        return np.sort(np.argpartition(-urge, count)[:count])

    def _lacks_columns(self, point: Point) -> bool:
        """Say whether a column that the Hessian left out is in the fit, or should be."""
        whole = self.measured and self.measured.curvature
        if not isinstance(whole, Whole) or len(whole.columns) == self.plain.data.width:
            return False
        slope = self.shrinkage.slope(point.coefficients, point.gradient)
        wanted = (slope != 0) | (point.coefficients != 0)
        wanted[whole.columns] = False
        return bool(wanted.any())

    def _measure(self, point: Point, grade: Grade) -> QuasiNewton | Proximal:
        plain, at = self.plain, point.coefficients
        curvature: Curvature
        if grade == Grade.EXACT:
            curvature = Whole.of(plain, at, self._working_columns(point))
        elif grade == Grade.SAMPLED:
            curvature = self._sampled(at, self._stride or 1)
        else:
            curvature = MEASURES[grade](plain, at)
        self._restrain(curvature, point)
        self._age = 0
        return self._build(Measured(curvature, grade, at), inherit=grade < Grade.SAMPLED)

    def _sampled(self, at: Matrix, stride: int) -> Whole:
        whole = Whole.in_single(self.plain, at, stride, self.shrinkage.l2) if self._single else None
        self._single = whole is not None
        return whole or Whole.sampled(self.plain, at, stride)

    def _restrain(self, curvature: Curvature, point: Point) -> None:
        at = point.coefficients
        slope = self.shrinkage.slope(at, point.gradient)
        if self.shrinkage.l1 is not None:
            # A coefficient that the penalty holds at zero may be let go by the next step.
            slope = np.where(at, slope, point.gradient)
        curvature.restrain(self.plain, at, slope)

    def _build(self, measured: Measured, inherit: bool) -> QuasiNewton | Proximal:
        self.measured, earlier = measured, self._model
        curvature, ridge = measured.curvature, self.shrinkage.l2
        if isinstance(curvature, Whole) and self.shrinkage.l1 is not None:
            hessian = curvature.penalised(self.plain, ridge)
            self._model = Proximal(hessian, curvature.columns, self.shrinkage)
            return self._model
        self._model = QuasiNewton(curvature.solver(self.plain, ridge), self.shrinkage, self.rough)
        if inherit and isinstance(earlier, QuasiNewton):
            self._model.inherit(earlier)
        return self._model
