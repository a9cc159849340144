"""The things that terms are products of: a number made from a column, or its categories."""

from typing import Literal

import numpy as np
from msgspec import Struct

from slopewise.blocks.block import Indices, Vector
from slopewise.tables.column import MISSING, Column, Label, spell


class Number(Struct, frozen=True, forbid_unknown_fields=True, tag="number"):
    """One number for each row: a column, its log, a power, a spline's piece, or 1 for a gap.

    `order` is the power, or which curved piece of the natural spline through `knots` this is.
    `centre` is subtracted where the number stands alone, to keep its products exact.
    """

    column: str
    shape: Literal["plain", "log", "power", "spline", "gap"] = "plain"
    order: int = 1
    knots: tuple[float, ...] = ()
    centre: float = 0.0

    @property
    def name(self) -> str:
        column, order = self.column, self.order
        return {
            "plain": column,
            "log": f"log({column})",
            "power": f"{column}^{order}",
            "spline": f"spline({column}, {len(self.knots) - 1})[{order}]",
            "gap": f"{column}[missing]",
        }[self.shape]

    def values(self, column: Column) -> Vector:
        """Return the number in each row, or NaN where there is none."""
        x = column.values
        match self.shape:
            case "plain":
                return x
            case "log":
                return np.asarray(np.log(np.where(x > 0, x, np.nan)))
            case "power":
                return np.asarray(x**self.order)
            case "gap":
                return np.asarray(np.isnan(x), dtype=np.float64)
            case "spline":
                piece: Vector = self._bend(x, self.order - 1) - self._bend(x, -2)
                return piece

    def average(self, sums: Vector, weight: float) -> tuple[float, ...]:
        """Return the mean about the centre, given the weighted sums of the number's slots."""
        present = weight - sums[1:].sum()
        return (float(sums[0] / present) if present > 0 else 0.0,)

    def _bend(self, x: Vector, knot: int) -> Vector:
        # The truncated power basis of Hastie, Tibshirani and Friedman (section 5.2.1), in the
        # column's units. Past the last knot the cubes cancel, and are left out.
        start, last, span = self.knots[knot], self.knots[-1], self.knots[-1] - self.knots[0]
        inside, beyond = np.clip(x, start, last) - start, np.maximum(x - last, 0.0)
        bend: Vector = (inside**3 / (last - start) + 3 * inside * beyond) / span
        return bend


class Category(Struct, frozen=True, forbid_unknown_fields=True, tag="category", cache_hash=True):
    """An indicator for each of `labels`, and for a gap if that is a level of its own.

    The `reference` level has no term, unless it is None.
    """

    column: str
    labels: tuple[Label, ...]
    reference: int | None
    gap_is_level: bool = False

    @property
    def name(self) -> str:
        return self.column

    @property
    def levels(self) -> int:
        return len(self.labels) + self.gap_is_level

    @property
    def contrasted(self) -> Indices:
        """The levels that have terms."""
        levels = np.arange(self.levels)
        return levels if self.reference is None else np.delete(levels, self.reference)

    @property
    def level_names(self) -> list[str]:
        """Each level as a term, such as `rank[Prof]`."""
        spelt = [spell(label) for label in self.labels]
        if self.gap_is_level:
            spelt.append("(missing)" if "missing" in spelt else "missing")
        return [f"{self.column}[{level}]" for level in spelt]

    def codes(self, column: Column) -> Indices:
        """Return each row's level, or `levels` for a label or a gap that has none."""
        unknown = self.levels
        # The last two entries answer to the negative codes of a gap and of an unseen label.
        lookup = np.full(len(column.labels) + 2, unknown)
        if column.labels == self.labels:
            lookup[:-2] = np.arange(len(self.labels))
        else:
            known = {label: level for level, label in enumerate(self.labels)}
            lookup[:-2] = [known.get(label, unknown) for label in column.labels]
        lookup[MISSING] -= self.gap_is_level
        return lookup.take(column.values)

    def average(self, sums: Vector, weight: float) -> tuple[float, ...]:
        """Return each level's share, given the weighted sums of the category's slots."""
        return tuple((sums[:-1] / weight).tolist())


Factor = Number | Category
