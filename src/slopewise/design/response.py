"""What a model would predict if one column took other values, and the others stayed as they are."""

from functools import cached_property

import numpy as np
from msgspec import Struct

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.design.factors import Category
from slopewise.design.predictor import Predictor
from slopewise.losses.logistic import LogLoss
from slopewise.tables.batch import Batch
from slopewise.tables.column import MISSING

# Odds of up to exp of this can be multiplied and divided within float64.
SAFE_LOG_ODDS = 300.0


class Response(Struct, frozen=True, dict=True):
    """A column's *part* is what the effects that it is in add to the margins."""

    predictor: Predictor

    @cached_property
    def involved(self) -> dict[str, list[int]]:
        """The effects that each column is in."""
        found: dict[str, list[int]] = {}
        for k, effect in enumerate(self.predictor.design.layout.effects):
            for name in effect.columns:
                found.setdefault(name, []).append(k)
        return found

    def needed(self, name: str, rows: Batch) -> Batch:
        """Return the same rows with only the column and those that it interacts with."""
        effects = self.predictor.design.layout.effects
        names = (each for k in self.involved[name] for each in effects[k].columns)
        return Batch(rows.positions, {each: rows[each] for each in names})

    def part(self, name: str, rows: Batch) -> Matrix:
        """Return a column's part in each row's margins."""
        design = self.predictor.design
        return np.asarray(
            sum(design.contribution(k, rows, self._slots) for k in self.involved[name])
        )

    def parts(self, name: str, values: Vector, rows: Batch) -> Matrix:
        """Return a column's part by value, row and output. Without interactions one row serves."""
        part = self.part(name, self._given(name, values, rows))
        return part.reshape(len(values), -1, part.shape[1])

    def terms(self, name: str, values: Vector, rows: Batch, others: Vector) -> Matrix:
        """Return a row of terms for each value: `others`, with the column's own averaged anew."""
        design, given = self.predictor.design, self._given(name, values, rows)
        layout, count = design.layout, len(given) // len(values)
        slots, others = np.zeros((layout.width, len(values))), others.copy()
        for k in self.involved[name]:
            codes, amounts = layout.entries(layout.effects[k], given, design.fills)
            where = layout.slot_spans[k].start + (0 if codes is None else codes)
            which = np.arange(len(given)) // count
            np.add.at(slots, (where, which), 1.0 if amounts is None else amounts)
            others[layout.term_spans[k]] = 0.0
        return np.asarray(others + design.mapping.gather(slots).T / count)

    def _given(self, name: str, values: Vector, rows: Batch) -> Batch:
        rows = self.needed(name, rows)
        count = len(rows) if len(rows.columns) > 1 else 1
        tiled = rows.take(np.arange(count * len(values)) % count)
        return tiled.with_values(name, values.repeat(count))

    @cached_property
    def _slots(self) -> Matrix:
        return self.predictor.design.spread(self.predictor.coefficients)


def level_codes(category: Category, rows: Batch) -> Indices:
    """Return the value that stands for each of a category's levels in a batch's column."""
    codes = {label: code for code, label in enumerate(rows[category.column].labels)}
    return np.array([*map(codes.get, category.labels), *[MISSING] * category.gap_is_level])


class Rest(Struct, frozen=True, dict=True):
    """Rows' `margins` without some column's part. Their `shares` add up to 1."""

    loss: LogLoss
    margins: Matrix
    shares: Vector

    def probabilities(self, parts: Matrix) -> Matrix:
        """Return each class's mean probability over the rows, for each value's `Response.parts`."""
        if parts.shape[1] > 1 or np.abs(parts).max() > SAFE_LOG_ODDS:
            margins = self.margins + parts
            p = self.loss.probabilities(margins.reshape(-1, margins.shape[2]))
            return np.asarray(self.shares @ p.reshape(*margins.shape[:2], -1))
        # Adding margins multiplies odds, so two products replace an exp for each value and row.
        own = self.loss.probabilities(parts[:, 0])
        return np.asarray(own * (self.shares / (own @ self._alone.T) @ self._alone))

    @cached_property
    def _alone(self) -> Matrix:
        return self.loss.probabilities(self.margins)
