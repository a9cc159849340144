"""Pictures of each column's effect: the prediction along it, averaged over the other columns."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.blocks.dense import Dense
from slopewise.design.factors import Category
from slopewise.design.response import Response, Rest, level_codes
from slopewise.design.rule import NumberRule
from slopewise.diagnostics.evidence import Evidence
from slopewise.inference.wald import critical_value
from slopewise.results.pictures import Line, Numbers, Shape, Trace
from slopewise.tables.batch import Batch
from slopewise.tables.column import spell
from slopewise.workflow.coefficients import LEVEL
from slopewise.workflow.picturing.bins import bins_of, commonest, means, rounded, significant

# Beyond the columns that findings name, so many of the largest effects fill any report.
MOST_SHAPES = 12
MOST_LEVELS, RARE_LEVELS = 12, 4
POINTS, BINS, FEWEST_IN_BIN = 21, 12, 5

# A column that interacts is tried in rows at this many quantiles of the rest of the margins.
TYPICAL_ROWS = 200


class Tracer(Struct, frozen=True, dict=True):
    """Traces a fit's columns on a thinned sample. Values that a report quotes come from `whole`."""

    evidence: Evidence
    whole: Batch

    def largest(self) -> tuple[Shape, ...]:
        """Return the shapes of the largest effects in order, and of those that findings name."""
        named = {name for finding in self.evidence.result.findings for name in finding.columns[:1]}
        ranked = sorted(self.importances, key=lambda name: -self.importances[name])
        chosen = (name for rank, name in enumerate(ranked) if rank < MOST_SHAPES or name in named)
        return tuple(filter(None, map(self.shape, chosen)))

    def shape(self, name: str) -> Shape | None:
        """Return a column's shape, unless the model has no such column or the sample no value."""
        if name not in self.importances or (column := self.evidence.sample[name]).gaps.all():
            return None
        (importance,) = significant(np.array([self.importances[name]]), 3)
        along = _Along(self, name)
        if column.kind == "category":
            return along.levels(importance)
        return along.curve(importance)

    @cached_property
    def importances(self) -> dict[str, float]:
        """Each column's share in the sizes of the covariances of their parts with the margins.

        This is Pratt's measure. The part's own variance would put first any two near copies
        whose large effects cancel.
        """
        evidence, centred = self.evidence, self.margins - self.shares @ self.margins
        if centred.shape[1] > 1:
            # Centred over the classes too, so that it does not matter which is first.
            centred -= centred.sum(axis=1, keepdims=True) / (centred.shape[1] + 1)
        sums = evidence.rows.X.transposed_times(centred * self.shares[:, None])
        terms = np.vecdot(sums, evidence.predictor.coefficients)
        effects = np.bincount(evidence.owners + 1, terms, len(evidence.layout.effects) + 1).tolist()
        involved = self.response.involved
        sizes = {name: abs(sum(effects[k + 1] for k in own)) for name, own in involved.items()}
        total = sum(sizes.values()) or 1.0
        return {name: size / total for name, size in sizes.items()}

    @cached_property
    def response(self) -> Response:
        return Response(self.evidence.predictor)

    @cached_property
    def shares(self) -> Vector:
        weights = self.evidence.sample.weights
        return np.asarray(weights / weights.sum())

    @cached_property
    def margins(self) -> Matrix:
        return self.evidence.rows.X.times(self.evidence.predictor.coefficients)

    @cached_property
    def errors(self) -> Matrix:
        """Each row's error in each trace: of its margin, or of a drawn class's probability."""
        y, loss = self.evidence.rows.y, self.evidence.predictor.rule.loss
        if loss is None:
            return np.asarray(y - self.margins)
        p = loss.probabilities(self.margins)[:, self.drawn]
        return np.asarray((y[:, None] == self.drawn) - p)

    @cached_property
    def drawn(self) -> list[int]:
        """The classes that are traced; a number or a pair of classes has one trace."""
        cases = self.evidence.by_class[0]
        return commonest(cases) if len(cases) > 2 else [1]


class _Along:
    """The prediction along one column."""

    def __init__(self, tracer: Tracer, name: str) -> None:
        self.tracer, self.name, self.evidence = tracer, name, tracer.evidence
        self.rows, self.predict = _averaging(tracer, name)

    def curve(self, importance: float) -> Shape:
        column = self.tracer.whole[self.name]
        known = np.sort(column.values[~column.gaps])
        # Deciles keep the detail where the rows are, when a long tail stretches the range.
        deciles = known[np.rint(np.arange(11) / 10 * (len(known) - 1)).astype(np.intp)]
        low, high = deciles[0], deciles[-1]
        ends = deciles[[1, -2]] if deciles[1] < deciles[-2] else deciles[[0, -1]]
        typical = tuple(np.array(rounded(ends, 1)).clip(low, high).tolist())
        grid = np.append(np.linspace(low, high, POINTS), deciles[2:-2])
        x = np.array(sorted({*rounded(grid), *typical})).clip(low, high)
        pairs = zip(self._traces(x), self._observed(), strict=True)
        traces = tuple(replace(trace, observed=observed) for trace, observed in pairs)
        return Shape(self.name, column.kind, importance, traces, tuple(x.tolist()), typical)

    def levels(self, importance: float) -> Shape:
        name, design = self.name, self.evidence.predictor.design
        factor = next(
            f for f in design.layout.factors if isinstance(f, Category) and f.column == name
        )
        codes, shares = level_codes(factor, self.rows), np.array(design.average[factor])
        count = np.count_nonzero(shares)
        shown = self._striking(codes, shares) if count > MOST_LEVELS else np.flatnonzero(shares)
        names = factor.level_names
        return Shape(
            name,
            "category",
            importance,
            self._traces(codes[shown]),
            levels=tuple(names[k][len(name) + 1 : -1] for k in shown),
            shares=significant(shares[shown]),
            level_count=float(count),
        )

    def _striking(self, codes: Indices, shares: Vector) -> Indices:
        """Return the levels that move the most rows the furthest, and rare ones in a finding."""
        parts = self.tracer.response.parts(self.name, codes, self.rows.take(slice(1)))[:, 0]
        moved = shares * np.square(parts - shares @ parts).sum(axis=1)
        moved[shares == 0] = -1.0
        found = {f.code for f in self.evidence.result.findings if f.columns[:1] == (self.name,)}
        if found & {"rare_levels", "separation"}:
            met = np.flatnonzero(shares)
            moved[met[np.argsort(shares[met], kind="stable")[:RARE_LEVELS]]] = np.inf
        return np.sort(np.lexsort([-shares, -moved])[:MOST_LEVELS])

    def _traces(self, values: Vector) -> tuple[Trace, ...]:
        tracer, predictor, result = self.tracer, self.evidence.predictor, self.evidence.result
        parts = tracer.response.parts(self.name, values, self.rows)
        labels = [spell(result.classes[k]) if result.classes else None for k in tracer.drawn]
        if not (result.uncertainty.kind and predictor.covariance and len(labels) == 1):
            return tuple(map(Trace, labels, map(self._rounded, self.predict(parts).T)))
        terms = tracer.response.terms(self.name, values, self.rows, self.evidence.moments.mean)
        errors = np.sqrt(predictor.covariance.along(Dense(terms)))[:, None, None]
        reach = critical_value(LEVEL, predictor.degrees_of_freedom) * errors
        band = self.predict(np.concatenate([parts, parts - reach, parts + reach])).reshape(3, -1)
        middle, low, high = map(self._rounded, band)
        return (Trace(labels[0], middle, low, high),)

    def _rounded(self, predictions: Vector) -> Numbers:
        """Round predictions, which after a log may be of very different sizes."""
        is_wide = self.evidence.result.log_target and predictions.max() > 2 * predictions.min()
        return significant(predictions) if is_wide else rounded(predictions)

    def _observed(self) -> list[Line]:
        """Return each trace plus the mean error, in bins of a number. It shows a missed bend."""
        tracer, column = self.tracer, self.evidence.sample[self.name]
        known = ~column.gaps
        x, weights = column.values[known], tracer.shares[known]
        bins = bins_of(x, BINS, max(FEWEST_IN_BIN, len(x) // 400))
        centres = means(bins, x, weights)
        errors = np.array([means(bins, each[known], weights) for each in tracer.errors.T]).T
        parts = tracer.response.parts(self.name, centres, self.rows)
        if self.evidence.result.classes:
            observed = (self.predict(parts) + errors).clip(0, 1)
        else:
            observed = self.predict(parts + errors[:, None])
        x_rounded = rounded(centres)
        return [Line(x_rounded, rounded(each)) for each in observed.T]


def _averaging(tracer: Tracer, name: str) -> tuple[Batch, Callable[[Matrix], Matrix]]:
    """Return the rows in which to try a column's values, and what turns its parts into traces."""
    rule, shares = tracer.evidence.predictor.rule, tracer.shares
    rows = tracer.response.needed(name, tracer.evidence.sample)
    others = tracer.margins - tracer.response.part(name, rows)
    mean = shares @ others
    if len(rows.columns) > 1:
        order = np.argsort(others[:, 0])
        quantiles = (np.arange(TYPICAL_ROWS) + 0.5) / TYPICAL_ROWS
        typical = order[np.searchsorted(shares[order].cumsum(), quantiles)]
        rows, others = rows.take(typical), others[typical]
        shares = np.full(TYPICAL_ROWS, 1 / TYPICAL_ROWS)
    if isinstance(rule, NumberRule):
        return rows, lambda parts: rule.predict(mean + parts.mean(axis=1))[:, None]
    rest = Rest(rule.loss, others, shares)
    return rows, lambda parts: rest.probabilities(parts)[:, tracer.drawn]
