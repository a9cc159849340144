"""Dense columns in single precision, whose Gram matrix costs well under half as much.

It has about seven digits, so it may steer a fit but never be its answer.
"""

import numpy as np
from msgspec.structs import replace

from slopewise.blocks.block import Block, Matrix, Vector
from slopewise.blocks.dense import Dense
from slopewise.blocks.joined import Joined
from slopewise.blocks.mapped import Mapped

# The products of numbers within these sizes neither overflow nor fade away.
SMALLEST, LARGEST = 1e-12, 1e12


class Single(Dense):
    """Rows that are multiplied in float32."""

    dtype = np.dtype(np.float32)

    def times(self, V: Matrix) -> Matrix:
        return super().times(V.astype(self.dtype)).astype(np.float64)

    def transposed_times(self, R: Matrix) -> Matrix:
        return super().transposed_times(R.astype(self.dtype)).astype(np.float64)

    def gram(self, weights: Vector | None = None) -> Matrix:
        if weights is None:
            return super().gram().astype(np.float64)
        largest = weights.max(initial=0.0) or 1.0
        # Weights that fade away would make subnormal numbers, which are very slow to multiply.
        shares = np.maximum(weights / largest, SMALLEST * (weights > 0)).astype(self.dtype)
        return np.multiply(super().gram(shares), largest, dtype=np.float64)


def in_single(block: Block) -> Block:
    """Return a block with those of its dense columns that are on the host in single precision."""
    match block:
        case Joined(left, right):
            return Joined(in_single(left), in_single(right))
        case Mapped():
            return replace(block, base=in_single(block.base))
        case Dense() if isinstance(block.values, np.ndarray):
            return Single(block.values, block.shift)
    return block


def suits_single(sizes: Vector) -> bool:
    """Say whether columns of these typical sizes keep their digits in single precision."""
    return bool(((sizes > SMALLEST) & (sizes < LARGEST)).all())
