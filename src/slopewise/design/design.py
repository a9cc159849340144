"""A layout with what was learnt from training rows, which turns slots into terms."""

from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from scipy.sparse import csr_array

from slopewise.blocks import mapped
from slopewise.blocks.block import Block, Indices, Matrix, Vector
from slopewise.design.factors import Category, Factor, Number
from slopewise.design.layout import Effect, Layout
from slopewise.tables.batch import Batch


class _Entries(NamedTuple):
    """The entries of a sparse matrix, from slots to `width` terms.

    A slot that no training row has is not `is_met`, and takes the row of its stand-in.
    """

    slots: Indices
    terms: Indices
    values: Vector
    width: int
    stand_ins: Indices
    is_met: Vector

    def times(self, other: "_Entries") -> "_Entries":
        """Return the Kronecker product, which is the map of an interaction."""
        height = len(other.stand_ins)
        return _Entries(
            np.add.outer(self.slots * height, other.slots).ravel(),
            np.add.outer(self.terms * other.width, other.terms).ravel(),
            np.outer(self.values, other.values).ravel(),
            self.width * other.width,
            np.add.outer(self.stand_ins * height, other.stand_ins).ravel(),
            np.outer(self.is_met, other.is_met).ravel(),
        )


class Design(Struct, frozen=True, dict=True):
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
        matrix, stand_ins, _ = self._map
        return mapped.Mapping(matrix[stand_ins])

    @cached_property
    def fitted_mapping(self) -> mapped.Mapping:
        """The same for training rows, which use no slot that mixes levels."""
        matrix, _, is_met = self._map
        kept = matrix.data * is_met.repeat(np.diff(matrix.indptr))
        matrix = csr_array((kept, matrix.indices, matrix.indptr), matrix.shape, copy=True)
        matrix.eliminate_zeros()
        return mapped.Mapping(matrix)

    def spread(self, coefficients: Matrix) -> Matrix:
        """Return the slots' coefficients, without a row of `mapping` for every unmet level."""
        matrix, stand_ins, _ = self._map
        return np.asarray(matrix @ coefficients)[stand_ins]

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

    @cached_property
    def _map(self) -> tuple[csr_array, Indices, Vector]:
        """The entries of all effects as one matrix, with each slot's `stand_ins` and `is_met`."""
        layout = self.layout
        stand_ins, is_met = np.arange(layout.width), np.ones(layout.width, dtype=bool)
        plain, parts = [(0, 0)], []
        for effect, slots, terms in zip(
            layout.effects, layout.slot_spans, layout.term_spans, strict=False
        ):
            if slots.stop - slots.start == 1:
                plain.append((slots.start, terms.start))
                continue
            own = reduce(_Entries.times, (self._entries(effect, f) for f in effect.factors))
            stand_ins[slots], is_met[slots] = own.stand_ins + slots.start, own.is_met
            parts.append((own.slots + slots.start, own.terms + terms.start, own.values))
        plain_slots, plain_terms = np.transpose(plain)
        parts.append((plain_slots, plain_terms, np.ones(len(plain))))
        rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
        shape = layout.width, len(layout.term_names)
        return csr_array((values, (rows, columns)), shape=shape), stand_ins, is_met

    def _entries(self, effect: Effect, factor: Factor) -> _Entries:
        if isinstance(factor, Category):
            return _level_entries(factor, np.array(self.average[factor]))
        slots = np.arange(self.layout.slots(factor))
        values = np.array([1.0, self.average[factor][0] + (factor.centre - effect.centre)])
        return _Entries(slots, 0 * slots, values[slots], 1, slots, slots >= 0)


def _level_entries(category: Category, shares: Vector) -> _Entries:
    """Map each level that was met to its own term, and the last slot to the mix of them."""
    contrasted, unknown = category.contrasted, len(shares)
    terms = np.flatnonzero(shares[contrasted])
    met, is_met = contrasted[terms], np.append(shares, 0.0) != 0
    return _Entries(
        np.concatenate([met, np.full(len(met), unknown)]),
        np.concatenate([terms, terms]),
        np.concatenate([np.ones(len(met)), shares[met]]),
        len(contrasted),
        np.where(is_met, np.arange(unknown + 1), unknown),
        is_met,
    )
