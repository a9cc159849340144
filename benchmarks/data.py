"""Seeded arrays with correlated columns, and targets that depend on them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.signal import lfilter

# Neighbouring columns have this correlation, before a factor that all of them share is added.
NEIGHBOURS = 0.7
MOST_EFFECTS = 100


class Arrays(NamedTuple):
    """Columns, with a numeric target and a class for each row, and a folder for scratch files."""

    X: Any
    y: np.ndarray
    labels: np.ndarray
    folder: Path


def shrunk(size, scale, least=300):
    """Return a size times `scale`, but no less than a fit needs."""
    return min(size, max(least, round(size * scale))) if scale < 1 else round(size * scale)


def correlated(rng, rows, columns):
    """Return columns of about unit variance."""
    gain = np.sqrt(1 - NEIGHBOURS**2)
    X = lfilter([gain], [1, -NEIGHBOURS], rng.standard_normal((rows, columns)))
    X += 0.5 * rng.standard_normal((rows, 1))
    return X


@dataclass(frozen=True)
class Shape:
    """A design. `layout` is "", "offset", "by column" or "float32"; `filled` makes it sparse."""

    rows: int
    columns: int
    layout: str = ""
    classes: int = 2
    filled: int = 0

    def __str__(self):
        remarks = [
            f"{self.rows}x{self.columns}".replace("000000x", "Mx").replace("000x", "kx"),
            self.layout,
            f"{self.classes} classes" if self.classes > 2 else "",
            f"{self.filled} per row" if self.filled else "",
        ]
        return ", ".join(filter(None, remarks))

    def make(self, folder, scale):
        rng = np.random.default_rng(0)
        rows, columns = shrunk(self.rows, scale), shrunk(self.columns, scale, least=20)
        columns = max(columns, rows + 1) if self.columns > self.rows else columns
        X = self._sparse(rng, rows, columns) if self.filled else correlated(rng, rows, columns)
        share = 0.5 if self.columns < self.rows else min(0.5, MOST_EFFECTS / columns)
        effects = rng.standard_normal((columns, self.classes))
        effects[1:] *= rng.random((columns - 1, 1)) < share
        signal = X @ effects
        signal = (signal - signal.mean(axis=0)) / signal.std(axis=0)
        y = 3 + 2 * signal[:, 0] + rng.standard_normal(rows)
        labels = (signal + rng.gumbel(size=signal.shape)).argmax(axis=1)
        return Arrays(self._laid_out(rng, X), y, labels, folder)

    def _sparse(self, rng, rows, columns):
        # As with words, a few columns are common and most are rare.
        where = (columns * rng.random(rows * self.filled) ** 2).astype(np.int32)
        row = np.arange(rows, dtype=np.int32).repeat(self.filled)
        return sparse.csr_matrix((rng.random(len(row)), (row, where)), (rows, columns))

    def _laid_out(self, rng, X):
        if self.layout == "offset":
            units = 10 ** rng.uniform(-1, 2, X.shape[1])
            return (X + rng.uniform(5, 500, X.shape[1])) * units
        if self.layout == "by column":
            return np.asfortranarray(X)
        return X.astype(np.float32) if self.layout == "float32" else X


TALL = [Shape(1_000_000, 20), Shape(500_000, 100), Shape(50_000, 1000)]
OTHER_TALL = [
    Shape(400_000, 50, "offset"),
    Shape(2_000_000, 6, "by column"),
    Shape(100_000, 300, "float32"),
]
WIDE = [Shape(2000, 10_000), Shape(300, 20_000)]
