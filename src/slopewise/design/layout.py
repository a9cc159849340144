"""How a batch of columns is laid out as a block, before anything is learnt from it.

The block has *slots*, which are more than the model's terms: one for every level, the reference
too, one for levels that are unknown, and one for the gaps of a number. What a fold learns (means
to fill gaps with, levels that it never met) is then only a map from slots to terms, so the rows
are laid out and summarised once for all folds.
"""

from collections.abc import Mapping
from functools import cached_property
from itertools import product
from math import prod

import numpy as np
from msgspec import Struct

from slopewise.blocks.block import Block, Indices, Vector
from slopewise.blocks.categorical import Categorical
from slopewise.blocks.dense import Dense
from slopewise.blocks.joined import Joined
from slopewise.design.factors import Category, Factor, Number
from slopewise.tables.batch import Batch

# An effect with no more slots than this is quicker as dense columns than as codes.
DENSE_SLOTS = 3


class Effect(Struct, frozen=True):
    """A product of factors: a column's main effect, an added term or an interaction."""

    factors: tuple[Factor, ...]

    @property
    def name(self) -> str:
        return ":".join(factor.name for factor in self.factors)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(factor.column for factor in self.factors))

    @property
    def terms(self) -> int:
        """How many terms the effect has."""
        return prod(len(f.contrasted) for f in self.factors if isinstance(f, Category))

    @property
    def term_names(self) -> list[str]:
        each = [
            np.array(f.level_names, dtype=object)[f.contrasted]
            if isinstance(f, Category)
            else [f.name]
            for f in self.factors
        ]
        return [":".join(names) for names in product(*each)]

    @property
    def centre(self) -> float:
        """What is subtracted from the effect's term."""
        first, *others = self.factors
        return first.centre if isinstance(first, Number) and not others else 0.0


class Layout(Struct, frozen=True, dict=True):
    """The model's effects, in order, and the numeric columns whose gaps have slots."""

    effects: tuple[Effect, ...]
    gappy: tuple[str, ...] = ()

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        """The distinct factors."""
        return tuple(dict.fromkeys(factor for effect in self.effects for factor in effect.factors))

    @cached_property
    def stored(self) -> tuple[Effect, ...]:
        """The effects that have slots: the model's, then any factor that is never alone in one.

        Each factor's average can then be read from the moments.
        """
        return tuple(dict.fromkeys([*self.effects, *(Effect((f,)) for f in self.factors)]))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns that the model reads."""
        return tuple(dict.fromkeys(factor.column for factor in self.factors))

    @cached_property
    def term_names(self) -> tuple[str, ...]:
        return ("Intercept", *(name for effect in self.effects for name in effect.term_names))

    @cached_property
    def term_spans(self) -> tuple[slice, ...]:
        """Where each effect's terms are. The intercept is term 0."""
        ends = 1 + np.cumsum([0, *(effect.terms for effect in self.effects)])
        return tuple(map(slice, ends[:-1].tolist(), ends[1:].tolist()))

    @cached_property
    def slot_spans(self) -> tuple[slice, ...]:
        """Where each stored effect's slots are: after the intercept's, dense ones first.

        Next comes the largest of the rest, which `Categorical` may then keep apart.
        """
        sizes = np.array([prod(map(self.slots, e.factors)) for e in self.stored], dtype=np.intp)
        order = np.argsort(
            (sizes > DENSE_SLOTS) * (1 + (sizes < sizes.max(initial=0))), kind="stable"
        )
        ends = np.empty_like(sizes)
        ends[order] = 1 + sizes[order].cumsum()
        return tuple(map(slice, (ends - sizes).tolist(), ends.tolist()))

    @cached_property
    def own_slots(self) -> dict[Factor, slice]:
        """Where each factor's slots are when it stands alone."""
        pairs = zip(self.stored, self.slot_spans, strict=True)
        return {effect.factors[0]: span for effect, span in pairs if len(effect.factors) == 1}

    @cached_property
    def shift(self) -> Vector:
        """What is subtracted from each term."""
        shift = np.zeros(len(self.term_names))
        for effect, span in zip(self.effects, self.term_spans, strict=True):
            shift[span] = effect.centre
        return shift

    @property
    def width(self) -> int:
        """The number of slots."""
        return max((span.stop for span in self.slot_spans), default=1)

    @cached_property
    def stored_per_row(self) -> int:
        """How many numbers a block holds for each row."""
        sizes = (span.stop - span.start for span in self.slot_spans)
        return 1 + sum(size if size <= DENSE_SLOTS else 1 for size in sizes)

    @cached_property
    def _gappy(self) -> frozenset[str]:
        return frozenset(self.gappy)

    def slots(self, factor: Factor) -> int:
        """Return how many slots a factor has. The last of several is for what it cannot tell."""
        if isinstance(factor, Category):
            return factor.levels + 1
        return 1 + (factor.column in self._gappy and factor.shape != "gap")

    def encode(self, batch: Batch, fills: Mapping[Factor, float] | None = None) -> Block:
        """Return a batch's slots. Gaps in numbers take their value from `fills`, if given."""
        sizes = [span.stop - span.start for span in self.slot_spans]
        dense = np.empty((1 + sum(size for size in sizes if size <= DENSE_SLOTS), len(batch)))
        dense[0] = 1.0
        coded: list[tuple[Indices, Vector | None, int]] = []
        each = zip(self.stored, self.slot_spans, sizes, strict=True)
        for effect, span, size in sorted(each, key=lambda placed: placed[1].start):
            codes, values = self.entries(effect, batch, fills)
            if codes is None:
                dense[span.start] = values
            elif size <= DENSE_SLOTS:
                hits = codes == np.arange(size)[:, None]
                dense[span] = hits if values is None else hits * values
            else:
                coded.append((codes, values, size))
        if not coded:
            return Dense(dense.T)
        all_codes, all_values, all_sizes = zip(*coded, strict=True)
        amounts = None
        if any(values is not None for values in all_values):
            amounts = np.stack([dense[0] if values is None else values for values in all_values])
        return Joined(
            Dense(dense.T), Categorical(np.stack(all_codes), np.array(all_sizes), amounts)
        )

    def entries(
        self, effect: Effect, batch: Batch, fills: Mapping[Factor, float] | None = None
    ) -> tuple[Indices | None, Vector | None]:
        """Return the one slot of an effect that each row uses, and the value that it has there.

        None stands for the first slot in every row, or for the value 1.
        """
        codes, values = None, None
        for factor in effect.factors:
            size, own = self.slots(factor), None
            if isinstance(factor, Category):
                own = factor.codes(batch[factor.column])
            else:
                numbers = factor.values(batch[factor.column])
                if fills is not None and (gaps := np.isnan(numbers)).any():
                    numbers = np.where(gaps, fills[factor], numbers)
                numbers = numbers - effect.centre if effect.centre else numbers
                if size > 1:
                    gaps = np.isnan(numbers)
                    own, numbers = gaps.astype(np.intp), np.where(gaps, 1.0, numbers)
                values = numbers if values is None else values * numbers
            if own is not None:
                codes = own if codes is None else codes * size + own
        return codes, values
