"""All that a model needs to score new rows, as plain values that are saved just as they are."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct

from slopewise.blocks.covariance import Covariance
from slopewise.design.design import Design
from slopewise.design.factors import Category, Number
from slopewise.design.predictor import Predictor
from slopewise.design.rule import Rule
from slopewise.errors import InputError
from slopewise.results.profile import Profile
from slopewise.tables.column import Column
from slopewise.tables.read import read_table
from slopewise.tables.settings import Reading
from slopewise.tables.table import Table
from slopewise.tables.wording import listed


class Bands(Struct, frozen=True, dict=True):
    """What intervals are made from. `root` has a lower triangle's rows, without their zeros."""

    degrees_of_freedom: int | None
    noise: float
    ill_conditioned: bool
    root: tuple[tuple[float, ...], ...]

    @cached_property
    def covariance(self) -> Covariance:
        root = np.zeros((len(self.root), max(map(len, self.root))))
        for row, entries in zip(root, self.root, strict=True):
            row[: len(entries)] = entries
        return Covariance(root, self.ill_conditioned)


class Scorer(Struct, frozen=True, dict=True):
    """A fitted model without its rows.

    A model that was just fitted predicts from these values too, which is why a loaded one gives
    the same bits. `coefficients` has a row for each margin and `means` the training mean of each
    term, both for terms less their centres. `average` is the mean of a numeric target, or each
    class's share.
    """

    columns: tuple[Profile, ...]
    target: Profile
    conventions: dict[str, Any]
    design: Design
    rule: Rule
    coefficients: tuple[tuple[float, ...], ...]
    means: tuple[float, ...]
    average: tuple[float, ...]
    bands: Bands | None

    @cached_property
    def predictor(self) -> Predictor:
        """The predictor, without the covariance, which `bands` forms when it is needed."""
        coefficients = np.array(self.coefficients).T.copy()
        dof, noise = (self.bands.degrees_of_freedom, self.bands.noise) if self.bands else (None, 0)
        return Predictor(self.design, coefficients, self.rule, None, dof, noise)

    @cached_property
    def shapes(self) -> set[tuple[str, str]]:
        """Each column with each shape of number that is made from it. A gap's level is a "gap"."""
        factors = self.design.layout.factors
        gaps = {(f.column, "gap") for f in factors if isinstance(f, Category) and f.gap_is_level}
        return gaps | {(f.column, f.shape) for f in factors if isinstance(f, Number)}

    def read(self, data: Any, reading: Reading) -> Table:
        """Read new rows, settling what is ambiguous in them as the training table did."""
        return read_table(data, reading, self.conventions)

    def inputs(self, table: Table) -> dict[Hashable, Column]:
        """Return the columns that the model reads, by its names for them and as it learnt them."""
        found = {each.name: table.match(each.name) for each in self.columns}
        if absent := [name for name, own in found.items() if own is None]:
            hint = " If those should be several, pass --separator." * (len(table.names) == 1)
            raise InputError(
                f"The model needs {listed(absent)}, which the new table lacks. Add or rename "
                f"{'them' if absent[1:] else 'it'}. The table's columns are "
                f"{listed(table.names, 12)}.{hint}"
            )
        return {
            each.name: table.column_as(str(found[each.name]), each.kind, each.labels)
            for each in self.columns
        }
