"""Training sets, each assembled from its cells' summaries rather than from their rows."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from scipy.sparse import csr_array
from scipy.special import entr

from slopewise.blocks.block import Matrix, Vector
from slopewise.blocks.bordered import Bordered
from slopewise.blocks.mapped import Mapping
from slopewise.design.design import Design
from slopewise.design.factors import Category, Number
from slopewise.design.layout import Layout
from slopewise.design.rule import NumberRule, Rule
from slopewise.errors import InputError
from slopewise.fitting.dataset import Dataset
from slopewise.sources.source import Place, Rows, Source, merge
from slopewise.summaries.moments import Moments
from slopewise.tables.batch import Batch, Role
from slopewise.tables.wording import shown
from slopewise.workflow.effects import with_knots
from slopewise.workflow.folds import Cells, Split
from slopewise.workflow.study import Study

# Knots are placed from at most about this many rows.
KNOT_ROWS = 200_000


class Totals(NamedTuple):
    """What is known of some fitted rows without looking at them again.

    `by_class` has the weighted sum of each slot within each class; for a numeric target it has
    one entry, the target's weighted sum. `weight_sums` has Σ log w and Σ 1/w.
    """

    moments: Moments
    by_class: Matrix
    weight_sums: Vector

    @classmethod
    def of(cls, rows: Rows, rule: Rule) -> "Totals":
        """Summarise a block of slots."""
        weights = rows.each_weight
        if isinstance(rule, NumberRule):
            by_class = np.array([[weights @ rule.from_margins(rows.y)]])
        else:
            members = rows.y[:, None] == np.arange(len(rule.classes))
            by_class = rows.X.transposed_times(members * weights[:, None])
        weight_sums = np.array([0.0, len(rows)])
        if rows.weights is not None:
            weight_sums = np.array([np.log(weights).sum(), (1 / weights).sum()])
        return cls(Moments.of(rows), by_class, weight_sums)


class Training(Struct, frozen=True, dict=True):
    """Some cells' fitted rows, as the terms of a design that was learnt from them alone."""

    cells: Cells
    design: Design
    data: Dataset
    by_class: Matrix
    weight_sums: Vector

    @property
    def average(self) -> Vector:
        """The mean of a numeric target, or each class's share."""
        average: Vector = self.by_class[0] / self.data.moments().weight
        return average

    @cached_property
    def standardiser(self) -> Mapping:
        """The map to terms of mean 0 and variance 1. One that does not vary becomes zero.

        The levels of a very large category are only scaled, which keeps them apart.
        """
        moments, width = self.data.moments(), self.data.width
        spread = np.sqrt(moments.variance)
        scale = np.divide(1.0, spread, out=np.zeros(width), where=spread > 0)
        scale[0], terms = 1.0, np.arange(width)
        centred = (moments.xx.coupled if isinstance(moments.xx, Bordered) else terms)[1:]
        entries = np.concatenate([scale, (-moments.mean * scale)[centred]])
        places = np.concatenate([terms, 0 * centred]), np.concatenate([terms, centred])
        return Mapping(csr_array((entries, places), shape=(width, width)))

    def mapped(self, mapping: Mapping) -> Dataset:
        """Return the rows under a map that centres the terms, which leaves them no shift."""
        data = self.data.mapped(mapping)
        return replace(data, shift=np.zeros(data.width))

    @property
    def has_pure_level(self) -> bool:
        """Whether some level lacks a class, which is separation that takes no fit to find."""
        return any((each.any(axis=1) & ~each.all(axis=1)).any() for each in self._cross_tables())

    @property
    def coefficients(self) -> int:
        """How many coefficients a logistic fit has, for the terms that vary."""
        terms = 1 + np.count_nonzero(self.data.moments().variance[1:])
        return int(terms * (len(self.average) - 1))

    @property
    def most_log_loss(self) -> float:
        """A bound on the plain fit's log loss: that of the best category alone, or of none."""
        tables = [self.by_class[:1], *self._cross_tables()]
        return min(float(entr(each).sum() - entr(each.sum(axis=1)).sum()) for each in tables)

    def _cross_tables(self) -> Iterator[Matrix]:
        """Yield for each category the weight of each level (a row) in each class."""
        layout = self.design.layout
        for effect, span in zip(layout.effects, layout.slot_spans, strict=False):
            if len(effect.factors) == 1 and isinstance(effect.factors[0], Category):
                yield self.by_class[span]


class Job(NamedTuple):
    """A summary to take of the slots of `training`'s layout, in the places that are `wanted`."""

    training: Training
    wanted: Callable[[Place], bool]
    summarise: Callable[[Rows], Any]

    @classmethod
    def scoring(cls, training: Training, cells: Cells, summarise: Callable[[Rows], Any]) -> "Job":
        """Return a job on the rows of some cells that are scored."""
        return cls(training, lambda place: place.scored and place.cell in cells, summarise)

    @classmethod
    def own(cls, training: Training, summarise: Callable[[Rows], Any]) -> "Job":
        """Return a job on the rows that a training set is fitted to."""
        return cls(training, _fitted_in(training.cells), summarise)


class _Encoded(NamedTuple):
    source: Source
    totals: dict[int, Totals]
    scored: dict[int, int]


class Trainings:
    """The training sets of a study. The rows are encoded once, or once for each set of knots."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._encoded: dict[Layout, _Encoded] = {}
        self._trainings: dict[Cells, Training] = {}
        self.whole = self.of(study.folds.everything)

    def of(self, cells: Cells) -> Training:
        """Return the training set that some cells make."""
        if cells not in self._trainings:
            layout = self._layout(cells)
            source, totals, _ = self._encode(layout)
            moments, *rest = reduce(merge, [totals[cell] for cell in cells if cell in totals])
            design = Design.learn(layout, moments.sums)
            fitted, rule = source.where(_fitted_in(cells)), self.study.rule
            shift = rule.shift if isinstance(rule, NumberRule) else 0.0
            slots = Dataset(fitted, True, np.zeros(layout.width), shift, moments, self.study.remote)
            data = replace(slots.mapped(design.fitted_mapping), shift=layout.shift)
            self._trainings[cells] = Training(cells, design, data, *rest)
        return self._trainings[cells]

    def usable(self, split: Split) -> bool:
        """Say whether a split has rows to score, and rows of every class to fit."""
        return self.has_rows_to_score(split) and self.absent_class(split.training) is None

    def has_rows_to_score(self, split: Split) -> bool:
        scored = self._encoded[self.whole.design.layout].scored
        return any(cell in scored for cell in split.validation)

    def absent_class(self, cells: Cells) -> int | None:
        """Return a class of which some cells have no fitted rows, or 0 if they have none at all."""
        totals = self._encoded[self.whole.design.layout].totals
        present = [totals[cell].by_class[0] for cell in cells if cell in totals]
        if not present or not self.study.rule.classes:
            return None if present else 0
        return next(iter(np.flatnonzero(np.sum(present, axis=0) == 0).tolist()), None)

    def run(self, jobs: Sequence[Job]) -> list[Any]:
        """Return each job's summary. Jobs that share a layout share a pass."""
        results: dict[int, Any] = {}
        for layout, encoded in self._encoded.items():
            own = {k: job for k, job in enumerate(jobs) if job.training.design.layout is layout}
            if own:
                results |= _run_together(encoded.source, own)
        return [results[k] for k in range(len(jobs))]

    def _encode(self, layout: Layout) -> _Encoded:
        if layout not in self._encoded:
            rule = self.study.rule
            source = self.study.batches.encode(replace(self.study.encoder, layout=layout))

            def summarise(rows: Rows) -> tuple[dict[int, Totals], dict[int, int]]:
                cell, fitted, scored = rows.place
                return {cell: Totals.of(rows, rule)} if fitted else {}, {cell: 1} if scored else {}

            self._encoded[layout] = _Encoded(source, *source.reduce(summarise))
            _require_finite(layout, self._encoded[layout].totals)
        return self._encoded[layout]

    def _layout(self, cells: Cells) -> Layout:
        """Return the study's layout, with any knots placed from these cells' rows."""
        layout = self.study.encoder.layout
        if self._knot_rows is None:
            return layout
        rows = reduce(merge, [self._knot_rows[cell] for cell in cells if cell in self._knot_rows])
        layout = with_knots(layout, rows, self.study.encoder.sieve.counts)
        return next((known for known in self._encoded if known == layout), layout)

    @cached_property
    def _knot_rows(self) -> dict[int, Batch] | None:
        encoder, stride = self.study.encoder, self.study.batches.rows // KNOT_ROWS + 1
        keys = {f.column for f in encoder.layout.factors if isinstance(f, Number) and f.knots}

        def gather(whole: Batch) -> dict[int, Batch]:
            found: dict[int, Batch] = {}
            for place, batch in encoder.placed(whole):
                rows = batch.only({*keys, Role.WEIGHT}).take(batch.positions % stride == 0)
                found = merge(found, {place.cell: rows} if place.fitted else {})
            return found

        return self.study.batches.reduce(gather) if keys else None


def _fitted_in(cells: Cells) -> Callable[[Place], bool]:
    return lambda place: place.fitted and place.cell in cells


def _run_together(source: Source, jobs: dict[int, Job]) -> dict[int, Any]:
    needed = source.where(lambda place: any(job.wanted(place) for job in jobs.values()))
    return needed.reduce(
        lambda rows: {k: job.summarise(rows) for k, job in jobs.items() if job.wanted(rows.place)}
    )


def _require_finite(layout: Layout, totals: dict[int, Totals]) -> None:
    squares = np.sum([each.moments.xx.diagonal() for each in totals.values()], axis=0)
    names = [
        f"'{shown(effect.name)}'"
        for effect, span in zip(layout.stored, layout.slot_spans, strict=True)
        if not np.isfinite(squares[span]).all()
    ]
    if names or not all(np.isfinite(each.moments.yy).all() for each in totals.values()):
        raise InputError(
            f"{names[0] if names else 'The target'} reaches beyond 1e150, where its square "
            "overflows. Divide it by a large number first."
        )
