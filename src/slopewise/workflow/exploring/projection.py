"""The principal components of a table's numbers, and its rows gathered on the first two."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.fitting.pca import Components, covariance_components
from slopewise.results.exploration import Projection, Scatter
from slopewise.summaries.pairs import Pairs
from slopewise.tables.column import Label
from slopewise.workflow.exploring.relations import Panel

COMPONENTS_LISTED = 100

# Cells along each component, over the bulk of the rows. One is about as wide as a marker.
CELLS = 72, 40
OUTSIDE_BULK = 0.002
# Beyond the bulk, this many cells widen by a factor, so that far rows keep their own points.
TAIL_CELLS, TAIL_GROWTH = 28, 1.15
# Each group has its own point in a cell, so the cells are made coarser for more groups than this.
FINE_GROUPS = 4


class Standardised(Struct, frozen=True):
    """Numbers in units of their population standard deviation, with the mean in each gap."""

    names: list[str]
    places: Indices
    rows: Vector
    mean: Vector
    spread: Vector
    correlations: Matrix

    @classmethod
    def of(cls, panel: Panel, pairs: Pairs, target: str | None, rows: int) -> "Standardised":
        """Standardise a panel's numbers, apart from the target."""
        names = [name for name in panel.numbers if name != target]
        own = slice(len(names))
        scatter = pairs.filled_scatter(panel.gappy)[own, own]
        counts, roots = pairs.shared.rows[0, own], np.sqrt(scatter.diagonal())
        mean, correlations = pairs.shared.total[0, own] / counts, scatter / np.outer(roots, roots)
        return cls(names, panel.places[own], counts, mean, roots / rows**0.5, correlations)

    def scores(self, X: Matrix, axes: Matrix) -> Matrix:
        """Return rows' places along some axes, one row for each axis."""
        centred = X[:, self.places] - self.mean
        centred[np.isnan(centred)] = 0.0
        return np.asarray((axes / self.spread) @ centred.T)


class Plane(Struct, frozen=True):
    """The first two components, cut into cells."""

    columns: Standardised
    components: Components
    cuts: list[Vector]
    groups: int

    @classmethod
    def of(cls, columns: Standardised, sample: Matrix, rows: int, groups: int) -> "Plane":
        """Find the components of two or more columns, for rows in some number of groups."""
        count = max(min(len(columns.names), rows - 1, COMPONENTS_LISTED), 2)
        components = covariance_components(columns.correlations, columns.mean, count)
        scores = columns.scores(sample, components.axes[:2])
        fineness = min(FINE_GROUPS / groups, 1.0) ** 0.5
        cuts = [_cuts(each, cells, fineness) for each, cells in zip(scores, CELLS, strict=True)]
        return cls(columns, components, cuts, groups)

    def gather(self, X: Matrix, groups: Indices, y: Vector) -> Matrix:
        """Return each point's rows, and its sums of the two scores and of `y`."""
        scores = self.columns.scores(X, self.components.axes[:2])
        shape = self.groups, *(len(each) + 1 for each in self.cuts)
        points = np.ravel_multi_index((groups, *map(np.searchsorted, self.cuts, scores)), shape)
        size = math.prod(shape)
        return np.array([np.bincount(points, each, size) for each in (None, *scores, y)])

    def projection(self, sums: Matrix, classes: Sequence[Label]) -> Projection:
        """Return the result. Group 0 holds the rows without a target."""
        points = np.flatnonzero(sums[0])
        groups, rows = points // (sums.shape[1] // self.groups), sums[0, points]
        x, y, means = (sums[1:, points] / rows).tolist()
        targets = tuple(
            None if not group else classes[group - 1] if classes else mean
            for group, mean in zip(groups, means, strict=True)
        )
        return Projection(
            tuple(self.columns.names),
            tuple(self.components.shares.tolist()),
            tuple(map(tuple, self.components.axes[:2].tolist())),
            Scatter(tuple(x), tuple(y), tuple(rows.astype(int).tolist()), targets),
        )


def _cuts(sample: Vector, cells: int, fineness: float) -> Vector:
    low, high = np.quantile(sample, [OUTSIDE_BULK, 1 - OUTSIDE_BULK])
    # A sample that missed all the variation still leaves the scale of a standard deviation.
    step = max(high - low, 1.0) / cells
    powers = np.linspace(0, TAIL_CELLS, round(TAIL_CELLS * fineness))[1:]
    tail = step * (TAIL_GROWTH**powers - 1) / (TAIL_GROWTH - 1)
    bulk = np.linspace(low, high, round(cells * fineness) + 1)
    return np.concatenate([low - tail[::-1], bulk, high + tail])
