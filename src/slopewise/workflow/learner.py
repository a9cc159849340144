"""Fitting settings to training sets, each only once."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from slopewise.blocks.block import Matrix
from slopewise.blocks.mapped import Mapping
from slopewise.errors import InputError
from slopewise.fitting import linear_path, logistic_path
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.descent import Descended, fit_by_descent
from slopewise.fitting.firth import fit_firth, sketch_firth
from slopewise.fitting.least_squares import least_squares
from slopewise.fitting.logistic import fit_logistic
from slopewise.fitting.pca import Components, count_holding, principal_components, suits_rows
from slopewise.fitting.penalty import Penalty
from slopewise.fitting.separation import separates
from slopewise.fitting.solution import Solution
from slopewise.losses.logistic import LogLoss, Multinomial
from slopewise.results.result import PenaltyKind
from slopewise.workflow.folds import Cells
from slopewise.workflow.settings import Setting
from slopewise.workflow.training import Training, Trainings

DEFAULT_STEPS = 1_000

# With more terms than this, only a few more components are found than were asked for.
EVERY_COMPONENT, SPARE_COMPONENTS = 500, 5

# How near their optimum the folds' logistic fits stop, in log odds. Their scores move by far less.
FOLD_TOLERANCE = 1e-4
# One case that this puts on the other side of the threshold moves precision and recall by over
# 1e-4 unless its class has many. The folds that are reported keep that to about this chance.
FLIP_CHANCE, MANY_CASES = 0.01, 30_000
# A fit that only helps to choose a setting may stop sooner.
INNER_TOLERANCE = 1e-3
# Ridges that must clearly beat the plain fit may stop sooner still: at this over the root of the
# rows, which is a tenth of the least error that sampling leaves, but never beyond the second mark.
SAMPLING_TOLERANCE, LOOSEST_TOLERANCE = 0.2, 1e-2


class Fit(Struct, frozen=True):
    """A setting fitted to a training set.

    The solver saw the terms through `mapping`, if any, under `loss`. `kind` differs from the
    setting's where the classes were `separated`, along `direction` if a fit found that out. A
    sketch is only near enough to the optimum to compare settings by.
    """

    training: Training
    setting: Setting
    solution: Solution
    loss: LogLoss | None
    mapping: Mapping | None = None
    kind: PenaltyKind = "none"
    alpha: float | None = None
    penalty: Penalty = field(default_factory=Penalty)
    separated: bool = False
    direction: Matrix | None = None
    descent: Descended | None = None
    is_sketch: bool = False

    @property
    def data(self) -> Dataset:
        """The rows as the solver saw them."""
        return self.training.mapped(self.mapping) if self.mapping else self.training.data

    @property
    def contrasts(self) -> Matrix:
        """The matrix that turns the solver's margins into log odds against the first class."""
        if not isinstance(self.loss, Multinomial):
            return np.ones((1, 1))
        return np.asarray(self.loss.coding[1:] - self.loss.coding[0]).T

    @property
    def coefficients(self) -> Matrix:
        """The coefficients of the training set's terms."""
        own = self.solution.coefficients @ self.contrasts
        return self.mapping.spread(own) if self.mapping else own

    @property
    def slot_coefficients(self) -> Matrix:
        """The coefficients of the layout's slots, which score rows of any cell."""
        return self.training.design.spread(self.coefficients)


class Attempt(NamedTuple):
    """A plain logistic fit, or None as the classes separate, along `direction` if that is known."""

    solution: Solution | None
    direction: Matrix | None = None

    @property
    def separated(self) -> bool:
        return self.solution is None


class _Problem(NamedTuple):
    """What a solver is given for some settings. `alphas` are on scikit-learn's scales."""

    mapping: Mapping
    data: Dataset
    loss: LogLoss | None
    alphas: list[float]
    penalties: list[Penalty]


def _families(settings: Sequence[Setting]) -> list[list[Setting]]:
    """Return the runs of settings that differ only in their penalty's strength."""
    runs = groupby(settings, lambda setting: setting._replace(alpha=None, strength=None))
    return [list(run) for _, run in runs]


class Learner:
    """Fits settings on demand. Earlier fits lend later ones a start, where that only saves time."""

    def __init__(self, trainings: Trainings) -> None:
        self.trainings = trainings
        self._options, self._loss = trainings.study.options, trainings.study.rule.loss
        self._fits: dict[tuple[Cells, Setting], Fit | InputError] = {}
        self._attempts: dict[tuple[Cells, Setting], Attempt] = {}
        self._components: dict[Cells, Components] = {}
        self._paths: dict[tuple[Setting, ...], list[Solution]] = {}

    def fit(self, cells: Cells, setting: Setting) -> Fit:
        """Return one finished fit, or raise the reason why there is none."""
        fit = self.sketch(cells, setting)
        if not (fit.is_sketch and fit.loss):
            return fit
        start, tolerance = fit.solution.coefficients, self._tolerance(fit.training)
        if fit.kind == "firth":
            solution = fit_firth(fit.data, fit.loss, start, tolerance)
        else:
            (solution,) = logistic_path.logistic_path(
                fit.data, fit.loss, [fit.penalty], tolerance=tolerance, start=start
            )
        passes, steps = fit.solution.passes + solution.passes, fit.solution.steps + solution.steps
        return replace(fit, solution=replace(solution, passes=passes, steps=steps), is_sketch=False)

    def sketch(self, cells: Cells, setting: Setting) -> Fit:
        """Return one fit or sketch, or raise the reason why there is none."""
        (fit,) = self.fits(cells, [setting])
        if isinstance(fit, InputError):
            raise fit
        return fit

    def attempt(self, cells: Cells, setting: Setting) -> Attempt:
        """Return what comes of the plain logistic fit, which is far sooner known than Firth's."""
        assert self._loss is not None
        if (cells, setting) not in self._attempts:
            training = self.trainings.of(cells)
            self._attempts[cells, setting] = self._attempt(training, setting, self._loss)
        return self._attempts[cells, setting]

    def fits(self, cells: Cells, settings: Sequence[Setting]) -> list[Fit | InputError]:
        """Return each setting's fit or sketch, or the error if its descent diverged."""
        training = self.trainings.of(cells)
        new = [setting for setting in settings if (cells, setting) not in self._fits]
        for family in _families(new):
            for setting, fit in zip(family, self._fit_family(training, family), strict=True):
                self._fits[cells, setting] = fit
        return [self._fits[cells, setting] for setting in settings]

    def components(self, training: Training) -> Components:
        """Return the principal components of a training set's standardised terms."""
        if training.cells not in self._components:
            data, asked = training.mapped(training.standardiser), self._options.pca
            count = None
            if data.width > EVERY_COMPONENT and isinstance(asked, int | float) and asked >= 1:
                count = int(asked) + SPARE_COMPONENTS
            data = replace(data, known=None) if suits_rows(data, count) else data
            self._components[training.cells] = principal_components(data, count)
        return self._components[training.cells]

    def alphas(self, training: Training, settings: Sequence[Setting]) -> list[float]:
        """Return what each setting's strength comes to on a training set, without fitting it."""
        return [a for each in _families(settings) for a in self._problem(training, each).alphas]

    def _fit_family(self, training: Training, family: list[Setting]) -> Sequence[Fit | InputError]:
        first = family[0]
        if first.is_unpenalised:
            return [self._unpenalised(training, first)]
        mapping, data, loss, alphas, penalties = self._problem(training, family)

        def built(k: int, solution: Solution) -> Fit:
            kind, alpha = first.penalty, alphas[k] or None
            return Fit(training, family[k], solution, loss, mapping, kind, alpha, penalties[k])

        if first.learning_rate is None:
            solutions = self._path(training, data, loss, family, penalties)
            is_sketch = loss is not None and len(family) > 1
            return [replace(built(*each), is_sketch=is_sketch) for each in enumerate(solutions)]
        fits: list[Fit | InputError] = []
        steps = self._options.steps or DEFAULT_STEPS
        for k, penalty in enumerate(penalties):
            try:
                descent = fit_by_descent(
                    data,
                    loss,
                    penalty.l2,
                    learning_rate=first.learning_rate,
                    steps=steps,
                    scale=False,
                )
            except InputError as diverged:
                fits.append(diverged)
            else:
                separated = descent.solution.separation is not None
                fits.append(
                    replace(built(k, descent.solution), descent=descent, separated=separated)
                )
        return fits

    def _mapping(self, training: Training, setting: Setting) -> Mapping:
        """Return the map to standardised terms, or on to their principal components."""
        if setting.components is None:
            return training.standardiser
        found = self.components(training)
        wanted = setting.components
        axes = found.axes[: count_holding(found, wanted) if wanted < 1 else int(wanted)]
        # An axis along which nothing varies would be fitted to rounding.
        axes = axes[found.shares[: len(axes)] > 1e-14]
        rotation = np.zeros((training.data.width, 1 + len(axes)))
        rotation[0, 0], rotation[1:, 1:] = 1.0, axes.T
        return training.standardiser.then(Mapping(rotation))

    def _unpenalised(self, training: Training, setting: Setting) -> Fit:
        """Return the plain fit, or Firth's where the plain one has no finite answer."""
        (mapping, data), loss = self._terms(training, setting), self._loss
        if loss is None:
            return Fit(training, setting, least_squares(data), None, mapping)
        solution, direction = self.attempt(training.cells, setting)
        if solution and setting.penalty != "firth":
            return Fit(training, setting, solution, loss, mapping)
        # Firth's loss often has several minima. A start from the whole table would pick one that
        # suits the held-out rows, and the final fit must not depend on what else was tried.
        is_afresh = mapping is None or training is self.trainings.whole
        sketch = sketch_firth(
            data, loss, None if is_afresh else self._start(data, training, setting)
        )
        fit = Fit(training, setting, sketch, loss, mapping, "firth")
        return replace(fit, separated=solution is None, direction=direction, is_sketch=True)

    def _attempt(self, training: Training, setting: Setting, loss: LogLoss) -> Attempt:
        mapping, data = self._terms(training, setting)
        forerunner = self._forerunner(training, setting)
        earlier = self._attempts.get(forerunner) if forerunner else None
        if mapping is None and training.has_pure_level:
            return Attempt(None)
        if earlier and earlier.separated:
            # Classes that fewer components separate stay separated under more.
            if mapping:
                return Attempt(None)
            if earlier.direction is not None and separates(data, loss, earlier.direction):
                return earlier
        start = self._start(data, training, setting)
        solution = fit_logistic(data, loss, 0.0, start, self._tolerance(training))
        if (direction := solution.separation) is None:
            return Attempt(solution)
        return Attempt(None, mapping.spread(direction) if mapping else direction)

    def _terms(self, training: Training, setting: Setting) -> tuple[Mapping | None, Dataset]:
        """Return the rows as an unpenalised fit sees them, after any map to components."""
        if setting.components is None:
            return None, training.data
        mapping = self._mapping(training, setting)
        return mapping, training.mapped(mapping)

    def _forerunner(self, training: Training, setting: Setting) -> tuple[Cells, Setting] | None:
        """Return what is most like an unpenalised fit: the whole table's, or one of fewer axes."""
        if setting.components is None:
            return self.trainings.whole.cells, setting
        counts = range(int(setting.components) - 1, 0, -1)
        fewer = ((training.cells, setting._replace(components=k)) for k in counts)
        return next((each for each in fewer if each in self._fits), None)

    def _start(self, data: Dataset, training: Training, setting: Setting) -> Matrix | None:
        forerunner = self._forerunner(training, setting)
        earlier = self._fits.get(forerunner) if forerunner else None
        if not isinstance(earlier, Fit):
            return None
        known = earlier.solution.coefficients
        return np.pad(known, [(0, data.width - len(known)), (0, 0)])

    def _tolerance(self, training: Training) -> float | None:
        if training is self.trainings.whole:
            return None
        if all(training.cells != split.training for split in self.trainings.study.folds.outer()):
            return INNER_TOLERANCE
        cases = training.data.moments().rows * float(training.average.min())
        return min(FLIP_CHANCE / cases, FOLD_TOLERANCE) if cases < MANY_CASES else FOLD_TOLERANCE

    def _problem(self, training: Training, family: list[Setting]) -> _Problem:
        mapping, loss = self._mapping(training, family[0]), self._loss
        weight, kind = training.data.moments().weight, family[0].penalty
        if loss is None and 2 * training.data.source.rows < mapping.matrix.shape[1]:
            # With fewer rows than terms, the rows are the smaller summary.
            training = replace(training, data=replace(training.data, known=None))
        data = training.mapped(mapping)
        ratio = {"lasso": 1.0, "elasticnet": self._options.l1_ratio}.get(kind)
        if isinstance(loss, Multinomial):
            loss = (Multinomial.per_class if ratio else Multinomial.symmetric)(loss.classes)
        if family[0].strength is None:
            unit = 0.0
        elif ratio is None:
            unit = weight * (float(training.average @ (1 - training.average)) / 2 if loss else 1.0)
        else:
            largest = logistic_path.largest_l1(data, loss) if loss else linear_path.largest_l1(data)
            unit = (largest or 1.0) / (weight * ratio)
        alphas = [float(each.alpha or (each.strength or 0.0) * unit) for each in family]
        per_alpha = Penalty(weight * ratio, weight * (1 - ratio)) if ratio else Penalty(l2=1.0)
        penalties = [Penalty(alpha * per_alpha.l1, alpha * per_alpha.l2) for alpha in alphas]
        return _Problem(mapping, data, loss, alphas, penalties)

    def _path(
        self,
        training: Training,
        data: Dataset,
        loss: LogLoss | None,
        family: list[Setting],
        penalties: list[Penalty],
    ) -> list[Solution]:
        if loss is None:
            return linear_path.linear_path(data, penalties)
        # Each training set has components of its own.
        guide = self._paths.get(tuple(family)) if family[0].components is None else None
        tolerance = INNER_TOLERANCE if len(family) > 1 else self._tolerance(training)
        if len(family) > 1 and self._options.penalty == "auto" and not self._options.alpha:
            sampled = SAMPLING_TOLERANCE / data.moments().weight ** 0.5
            tolerance = min(max(sampled, INNER_TOLERANCE), LOOSEST_TOLERANCE)
        path = logistic_path.logistic_path(data, loss, penalties, tolerance=tolerance, guide=guide)
        self._paths.setdefault(tuple(family), path)
        return path
