"""A layout with what was learnt from training rows, which turns slots into terms."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from slopewise.blocks import mapped
from slopewise.blocks.block import Block, Indices, Matrix, Vector
from slopewise.design.factors import Category, Factor, Number
from slopewise.design.layout import Effect, Layout
from slopewise.tables.batch import Batch


class _Entries(NamedTuple):
    """The entries of a sparse matrix, from slots to terms."""

    slots: Indices
    terms: Indices
    values: Vector


_IDENTITY = _Entries(np.zeros(1, np.intp), np.zeros(1, np.intp), np.ones(1))


@dataclass(frozen=True)
class Design:
    """The model's terms. `averages` has each of the layout's factors' `average` in training.

    A gap counts as the training mean, and a level that training never met as a mix of the levels
    in their training shares. Either way the column has its average effect.
    """

    layout: Layout
    averages: tuple[tuple[float, ...], ...]

    @classmethod
    def learn(cls, layout: Layout, sums: Vector) -> "Design":
        """Build a design from the weighted sum of each slot over the training rows."""
        averages = (f.average(sums[layout.own_slots[f]], sums[0]) for f in layout.factors)
        return cls(layout, tuple(averages))

    @cached_property
    def mapping(self) -> mapped.Mapping:
        """The map from the layout's slots to the terms."""
        layout, parts = self.layout, [_IDENTITY]
        for effect, slots, terms in zip(
            layout.effects, layout.slot_spans, layout.term_spans, strict=False
        ):
            own = self._effect_entries(effect)
            parts.append(_Entries(own.slots + slots.start, own.terms + terms.start, own.values))
        rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
        shape = layout.width, len(layout.term_names)
        return mapped.Mapping(csr_array((values, (rows, columns)), shape=shape))

    def block(self, batch: Batch) -> Block:
        """Return the terms of any rows, less `layout.shift`, with the intercept's first."""
        return mapped.Mapped(self.layout.encode(batch, self.fills), self.mapping)

    def contribution(self, effect: int, batch: Batch, slot_coefficients: Matrix) -> Matrix:
        """Return what an effect adds to the margins, given coefficients spread over the slots."""
        codes, values = self.layout.entries(self.layout.effects[effect], batch, self.fills)
        own = slot_coefficients[self.layout.slot_spans[effect]]
        picked = own if codes is None else own.take(codes, axis=0)
        return picked if values is None else picked * values[:, None]

    @cached_property
    def average(self) -> dict[Factor, tuple[float, ...]]:
        """`averages` by factor."""
        return dict(zip(self.layout.factors, self.averages, strict=True))

    @cached_property
    def fills(self) -> dict[Factor, float]:
        """The value that stands in for a gap in each number."""
        return {f: f.centre + mean[0] for f, mean in self.average.items() if isinstance(f, Number)}

    def _effect_entries(self, effect: Effect) -> _Entries:
        """Return the Kronecker product of the maps of an effect's factors."""
        entries = _IDENTITY
        for factor in effect.factors:
            slots, terms = self.layout.slots(factor), 1
            if isinstance(factor, Category):
                own = _level_entries(factor, np.array(self.average[factor]))
                terms = len(factor.contrasted)
            elif slots > 1:
                mean = self.average[factor][0] + (factor.centre - effect.centre)
                own = _Entries(np.arange(2), np.zeros(2, np.intp), np.array([1.0, mean]))
            else:
                continue
            entries = _Entries(
                np.add.outer(entries.slots * slots, own.slots).ravel(),
                np.add.outer(entries.terms * terms, own.terms).ravel(),
                np.outer(entries.values, own.values).ravel(),
            )
        return entries


def _level_entries(category: Category, shares: Vector) -> _Entries:
    """Map each level that was met to its own term, and every other slot to the mix of them."""
    terms = np.flatnonzero(shares[category.contrasted])
    met = category.contrasted[terms]
    unmet = np.flatnonzero(np.append(shares, 0.0) == 0)
    return _Entries(
        np.concatenate([met, np.repeat(unmet, len(met))]),
        np.tile(terms, 1 + len(unmet)),
        np.concatenate([np.ones(len(met)), np.tile(shares[met], len(unmet))]),
    )
