"""Pictures of each column's effect: the prediction along it, averaged over the other columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from slopewise.blocks.block import Matrix, Vector
from slopewise.design.factors import Category
from slopewise.design.rule import NumberRule
from slopewise.diagnostics.evidence import Evidence
from slopewise.inference.wald import critical_value
from slopewise.results.pictures import Line, Numbers, Shape, Trace
from slopewise.tables.batch import Batch
from slopewise.tables.column import MISSING, spell
from slopewise.workflow.coefficients import LEVEL
from slopewise.workflow.picturing.bins import bins_of, commonest, line, means, rounded, significant

# Beyond the columns that findings name, so many of the largest effects are traced.
MOST_SHAPES = 100
MOST_LEVELS, RARE_LEVELS = 12, 4
POINTS, BINS, FEWEST_IN_BIN = 21, 12, 5

# The other columns are represented by rows at this many quantiles of their part in the margins.
TYPICAL_ROWS = 200


def shapes(evidence: Evidence) -> tuple[Shape, ...]:
    """Return the shape of each column's effect, the largest first."""
    tracer = _Tracer(evidence)
    sizes = {name: tracer.covariance(name) for name in tracer.involved}
    named = {name for finding in evidence.result.findings for name in finding.columns[:1]}
    ranked, total = sorted(sizes, key=lambda name: -sizes[name]), sum(sizes.values()) or 1.0
    return tuple(
        tracer.shape(name, float(f"{sizes[name] / total:.3g}"))
        for rank, name in enumerate(ranked)
        if (rank < MOST_SHAPES or name in named) and not evidence.sample[name].gaps.all()
    )


@dataclass(frozen=True)
class _Tracer:
    evidence: Evidence

    @cached_property
    def involved(self) -> dict[str, list[int]]:
        """The effects that each column is in."""
        found: dict[str, list[int]] = {}
        for k, effect in enumerate(self.evidence.predictor.design.layout.effects):
            for name in effect.columns:
                found.setdefault(name, []).append(k)
        return found

    def covariance(self, name: str) -> float:
        """Return the size of the covariance of a column's part in the margins with their total.

        This is Pratt's measure. The part's own variance would put first any two near copies
        whose large effects cancel.
        """
        return abs(float(np.vdot(self._part(name, self.evidence.sample, self._slots), self._total)))

    def shape(self, name: str, importance: float) -> Shape:
        column = self.evidence.sample[name]
        if column.kind == "category":
            return self._levels(name, importance)
        known = column.values[~column.gaps]
        # Deciles keep the detail where the rows are, when a long tail stretches the range.
        deciles = np.quantile(known, np.linspace(0, 1, 11), method="nearest")
        ends = deciles[[1, -2]] if deciles[1] < deciles[-2] else deciles[[0, -1]]
        typical = tuple(np.clip(rounded(ends, 1), deciles[0], deciles[-1]).tolist())
        grid = np.append(np.linspace(deciles[0], deciles[-1], POINTS), deciles[2:-2])
        x = np.unique([*rounded(grid), *typical]).clip(deciles[0], deciles[-1])
        pairs = zip(self._traces(name, x), self._observed(name), strict=True)
        traces = tuple(replace(trace, observed=observed) for trace, observed in pairs)
        return Shape(name, column.kind, importance, traces, tuple(x.tolist()), typical)

    def _levels(self, name: str, importance: float) -> Shape:
        """Trace a category's levels: of too many, those that move the most rows the furthest."""
        column, design = self.evidence.sample[name], self.evidence.predictor.design
        factor = next(f for f in self._categories if f.column == name)
        positions = {label: code for code, label in enumerate(column.labels)}
        codes = np.array([*map(positions.get, factor.labels), *[MISSING] * factor.gap_is_level])
        shares = np.array(design.average[factor])
        shown = np.flatnonzero(shares)
        count = len(shown)
        if count > MOST_LEVELS:
            parts = self._parts(name, codes, self.evidence.sample.take(slice(1)), self._slots)[:, 0]
            moved = shares * np.square(parts - shares @ parts).sum(axis=1)
            moved[shares == 0] = -1.0
            findings = self.evidence.result.findings
            if any(
                f.code in ("rare_levels", "separation") and f.columns[:1] == (name,)
                for f in findings
            ):
                moved[shown[np.argsort(shares[shown], kind="stable")[:RARE_LEVELS]]] = np.inf
            shown = np.sort(np.lexsort([-shares, -moved])[:MOST_LEVELS])
        levels = tuple(
            each[len(name) + 1 : -1] for each in np.array(factor.level_names)[shown].tolist()
        )
        shape = Shape(name, "category", importance, self._traces(name, codes[shown]), levels=levels)
        return replace(shape, shares=significant(shares[shown]), level_count=float(count))

    def _traces(self, name: str, values: Vector) -> tuple[Trace, ...]:
        margins, rows = self._margins(name, values)
        predicted, classes = self._predict(margins), self.evidence.result.classes
        labels = [spell(classes[k]) if classes else None for k in self._drawn]
        if self._root is None:
            return tuple(map(Trace, labels, map(self._rounded, predicted.T)))
        root, slots = self._root
        predictor, others = self.evidence.predictor, self.evidence.moments.mean.copy()
        for k in self.involved[name]:
            others[predictor.design.layout.term_spans[k]] = 0.0
        spread = others @ root + self._parts(name, values, rows, slots).mean(axis=1)
        reach = critical_value(LEVEL, predictor.degrees_of_freedom) * np.linalg.norm(spread, axis=1)
        low, high = (
            self._rounded(self._predict(margins + sign * reach[:, None, None])[:, 0])
            for sign in (-1, 1)
        )
        return (Trace(labels[0], self._rounded(predicted[:, 0]), low, high),)

    def _rounded(self, predictions: Vector) -> Numbers:
        """Round predictions, which after a log may be of very different sizes."""
        is_wide = self.evidence.result.log_target and predictions.max() > 2 * predictions.min()
        return significant(predictions) if is_wide else rounded(predictions)

    def _observed(self, name: str) -> list[Line]:
        """Return each trace plus the mean error, in bins of a number. It shows a missed bend."""
        evidence, column = self.evidence, self.evidence.sample[name]
        known, loss = ~column.gaps, evidence.predictor.rule.loss
        x, weights = column.values[known], self._weights[known]
        bins = bins_of(x, BINS, max(FEWEST_IN_BIN, len(x) // 400))
        centres, rows = means(bins, x, weights), evidence.influence
        margins, _ = self._margins(name, centres)
        if loss is None:
            errors = means(bins, (rows.y - rows.margins)[known, 0], weights)
            return [line(centres, self._predict(margins + errors[:, None, None])[:, 0])]
        y, p = rows.y[known], self._probabilities[known]
        return [
            line(centres, np.clip(trace + means(bins, (y == k) - p[:, k], weights), 0, 1))
            for k, trace in zip(self._drawn, self._predict(margins).T, strict=True)
        ]

    def _margins(self, name: str, values: Vector) -> tuple[Matrix, Batch]:
        """Return margins by value, typical row and output, and the rows that stood in."""
        evidence, weights = self.evidence, self._weights
        effects = evidence.predictor.design.layout.effects
        rest = evidence.influence.margins - self._part(name, evidence.sample, self._slots)
        order = np.argsort(rest[:, 0])
        quantiles = (np.arange(TYPICAL_ROWS) + 0.5) / TYPICAL_ROWS
        typical = order[np.searchsorted(weights[order].cumsum(), quantiles)]
        interacts = any(len(effects[k].columns) > 1 for k in self.involved[name])
        rows = evidence.sample.take(typical if interacts else typical[:1])
        rest = rest[typical] if evidence.result.classes else (weights @ rest)[None]
        return rest + self._parts(name, values, rows, self._slots), rows

    def _predict(self, margins: Matrix) -> Matrix:
        """Average `_margins` over the rows, into a prediction for each value and drawn class."""
        rule = self.evidence.predictor.rule
        if isinstance(rule, NumberRule):
            return rule.predict(margins.mean(axis=1))[:, None]
        p = rule.loss.probabilities(margins.reshape(-1, margins.shape[2]))[:, self._drawn]
        return np.asarray(p.reshape(*margins.shape[:2], -1).mean(axis=1))

    def _parts(self, name: str, values: Vector, rows: Batch, slots: Matrix) -> Matrix:
        """Return a column's part for each value that it is given, each row and each output."""
        effects = self.evidence.predictor.design.layout.effects
        rows = rows.only({each for k in self.involved[name] for each in effects[k].columns})
        tiled = rows.take(np.tile(np.arange(len(rows)), len(values)))
        part = self._part(name, tiled.with_values(name, values.repeat(len(rows))), slots)
        return part.reshape(len(values), len(rows), -1)

    def _part(self, name: str, rows: Batch, slots: Matrix) -> Matrix:
        design = self.evidence.predictor.design
        return np.asarray(sum(design.contribution(k, rows, slots) for k in self.involved[name]))

    @cached_property
    def _weights(self) -> Vector:
        weights = self.evidence.sample.weights
        return np.asarray(weights / weights.sum())

    @cached_property
    def _total(self) -> Matrix:
        """The margins, weighted and centred over rows and over classes, so that none is first."""
        margins = self.evidence.influence.margins
        margins = margins - self._weights @ margins
        if margins.shape[1] > 1:
            margins -= margins.sum(axis=1, keepdims=True) / (margins.shape[1] + 1)
        return np.asarray(margins * self._weights[:, None])

    @cached_property
    def _probabilities(self) -> Matrix:
        loss = self.evidence.predictor.rule.loss
        assert loss is not None
        return loss.probabilities(self.evidence.influence.margins)

    @cached_property
    def _slots(self) -> Matrix:
        predictor = self.evidence.predictor
        return predictor.design.mapping.spread(predictor.coefficients)

    @cached_property
    def _root(self) -> tuple[Matrix, Matrix] | None:
        """The root of the covariance over terms and over slots, if a single trace has errors."""
        predictor = self.evidence.predictor
        if not (self.evidence.result.uncertainty.kind and predictor.covariance):
            return None
        root = predictor.covariance.root
        return (root, predictor.design.mapping.spread(root)) if len(self._drawn) == 1 else None

    @cached_property
    def _drawn(self) -> list[int]:
        """The classes that are traced; a number or a pair of classes has one trace."""
        cases = self.evidence.by_class[0]
        return commonest(cases) if len(cases) > 2 else [1]

    @cached_property
    def _categories(self) -> list[Category]:
        return [f for f in self.evidence.predictor.design.layout.factors if isinstance(f, Category)]
