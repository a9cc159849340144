"""The rows to be fitted, in coordinates that keep their arithmetic exact."""

from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from scipy import sparse

from slopewise.blocks.block import Block, Matrix, Vector
from slopewise.blocks.bordered import Bordered
from slopewise.blocks.dense import Dense, choose_shift
from slopewise.blocks.device import DeviceArray, beside
from slopewise.blocks.joined import with_intercept
from slopewise.blocks.mapped import Mapped, Mapping
from slopewise.blocks.products import LOCKED_RESULT
from slopewise.blocks.single import in_single
from slopewise.blocks.sparse import Sparse, shift_full_columns
from slopewise.errors import NotFiniteError
from slopewise.sources.memory import Memory, cut
from slopewise.sources.resident import held
from slopewise.sources.source import Rows, Source
from slopewise.summaries.moments import Moments

# The fewest rows whose margins NumPy multiplies out while other threads go on.
SHORT_ROWS = 2 * LOCKED_RESULT


class Dataset(Struct, frozen=True, dict=True):
    """A source of rows, whose first column is of ones if there is an `intercept`.

    `shift` was subtracted from the columns, and `target_shift` from numeric targets. Solvers work
    in these shifted coordinates, where only the intercept differs from the columns' own units.
    `known` holds the moments where they can be had without a pass. `remote` rows are on a
    cluster, and none may be fetched. Rows that came as float32 say so, as widening them is dear.
    """

    source: Source
    intercept: bool
    shift: Vector
    target_shift: Vector | float = 0.0
    known: Moments | None = None
    remote: bool = False
    is_float32: bool = False

    @classmethod
    def of(
        cls, X: Any, y: Matrix, weights: Vector | None = None, intercept: bool = True
    ) -> "Dataset":
        """Wrap an array, without copying it, or a sparse matrix. `y` is as in `Rows`."""
        shift, target_shift = np.zeros(X.shape[1]), np.zeros(1)
        blocks: list[tuple[Block, slice]]
        like = X if type(X) is DeviceArray else None
        if like is not None or isinstance(y, DeviceArray) or isinstance(weights, DeviceArray):
            y, weights = beside(X, y), None if weights is None else beside(X, weights)
        if y.ndim == 2:
            target_shift = choose_shift(y, weights) if intercept else np.zeros(y.shape[1])
            y = Dense(y, target_shift).dense()
        if sparse.issparse(X):
            # Slicing a sparse matrix copies it, so it is cut once rather than in every pass.
            matrix = sparse.csr_array(X, dtype=np.float64)
            if intercept:
                matrix, shift = shift_full_columns(matrix, weights)
            whole = Sparse(matrix)
            blocks = [(whole.take(part), part) for part in cut(len(y), whole.stored)]
        else:
            shift = choose_shift(X, weights) if intercept else shift
            blocks = [(Dense(X, shift), slice(None))]
        pieces = [
            Rows(
                with_intercept(block, like) if intercept else block,
                y[part],
                None if weights is None else weights[part],
            )
            for block, part in blocks
        ]
        shift = np.concatenate([np.zeros(int(intercept)), shift])
        return cls(held(pieces), intercept, shift, target_shift, is_float32=X.dtype == np.float32)

    @property
    def width(self) -> int:
        """The number of columns, with the intercept's."""
        return len(self.shift)

    @property
    def coupled(self) -> int:
        """How many columns of a Gram matrix are dense: all, unless it is known to be bordered."""
        gram = self.known and self.known.xx
        return len(gram.coupled) if isinstance(gram, Bordered) else self.width

    @property
    def is_array(self) -> bool:
        """Whether the rows are dense, and in this process's own memory."""
        return type(self.source) is Memory and self.source.stored >= self.width - 1

    @cached_property
    def short_blocks(self) -> Source:
        """The rows in blocks that fit the cache at any width, for passes that form no matrix."""
        if isinstance(self.source, Memory) and self.is_array:
            return replace(self.source, fewest=SHORT_ROWS)
        return self.source

    @property
    def penalised(self) -> Vector:
        """1 for each column that a penalty applies to, and 0 for the intercept."""
        mask = np.ones(self.width)
        mask[0] -= self.intercept
        return mask

    def moments(self) -> Moments:
        """Return the moments of all the rows."""
        moments = self.known or self.source.reduce(Moments.of)
        require_finite(moments.xx.diagonal(), moments.yy)
        return moments

    def summarised(self) -> "Dataset":
        """Return the same rows with their moments known, for several fits to share."""
        return replace(self, known=self.moments())

    def mapped(self, mapping: Mapping) -> "Dataset":
        """Return the same rows with mapped columns. The map must leave an intercept first."""
        if mapping.is_identity:
            return self
        return replace(
            self,
            source=self.source.transform(lambda rows: rows.with_columns(Mapped(rows.X, mapping))),
            shift=mapping.gather(self.shift),
            known=self.known and self.known.mapped(mapping),
        )

    def in_single(self) -> "Dataset":
        """Return the same rows in single precision, for a Gram matrix that only steers."""
        source = self.source.transform(lambda rows: rows.with_columns(in_single(rows.X)))
        return replace(self, source=source, known=None)

    def sample(self, stride: int) -> "Dataset":
        """Return one row in every `stride`."""
        return replace(self, source=self.source.sample(stride), known=None)

    def own_units(self, shifted: Matrix) -> Matrix:
        """Return coefficients for the columns and targets as they were before shifting."""
        coefficients = shifted.copy()
        if self.intercept:
            coefficients[0] += self.target_shift - self.shift @ shifted
        return coefficients

    def shifted(self, coefficients: Matrix) -> Matrix:
        """Undo `own_units`."""
        shifted = coefficients.copy()
        if self.intercept:
            shifted[0] -= self.target_shift - self.shift @ coefficients
        return shifted


def require_finite(*summaries: Matrix) -> None:
    """Refuse rows whose summaries show NaN or infinity."""
    if not all(np.isfinite(summary).all() for summary in summaries):
        raise NotFiniteError(
            "The input contains NaN, infinity or a number beyond 1e150, whose square overflows. "
            "Drop or impute the missing values, and rescale numbers that large."
        )
