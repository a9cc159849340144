"""Any block as one sparse matrix, for sums that are themselves mostly zeros."""

from scipy.sparse import csr_array, hstack

from slopewise.blocks.block import Block
from slopewise.blocks.joined import Joined
from slopewise.blocks.mapped import Mapped
from slopewise.blocks.sparse import Sparse


def as_sparse(block: Block) -> csr_array:
    """Return a block's entries, without ever holding its categories as dense columns."""
    match block:
        case Sparse():
            return block.matrix
        case Joined(left, right):
            return hstack([as_sparse(left), as_sparse(right)], format="csr")
        case Mapped(base, mapping):
            return as_sparse(base) @ csr_array(mapping.matrix)
    return csr_array(block.dense())
