"""Seeded arrays with correlated columns, and targets that depend on them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.signal import lfilter

# Neighbouring columns have this correlation, before a factor that all of them share is added.
NEIGHBOURS = 0.7
MOST_EFFECTS = 100

RARE, SEPARATED = "1 event in 1,000", "nearly separated"


@dataclass(frozen=True, eq=False)
class Arrays:
    """Columns, with a numeric target and a class for each row, and a folder for scratch files."""

    X: Any
    y: np.ndarray
    labels: np.ndarray
    weights: np.ndarray | None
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


def rare_events(risk):
    """Return 1 for the riskiest row in 1,000, or for enough rows to fill folds, and else 0."""
    return 1 * (risk >= np.sort(risk)[-max(10, len(risk) // 1000)])


def level_codes(rng, rows, levels):
    """Return a code for each row. Every level occurs, and the first are the commonest."""
    codes = (levels * rng.random(rows) ** 1.5).astype(np.int32)
    codes[:levels] = range(levels)
    return rng.permutation(codes)


@dataclass(frozen=True)
class Shape:
    """A design, and the `kind` of awkwardness that it has, if any.

    `words` makes it sparse, with that many entries in a row. `levels` adds a one-hot category.
    """

    rows: int
    columns: int
    kind: str = ""
    classes: int = 2
    words: int = 0
    levels: int = 0

    def __str__(self):
        remarks = [
            f"{self.rows}x{self.columns}".replace("000000x", "Mx").replace("000x", "kx"),
            self.kind,
            f"{self.classes} classes" * (self.classes > 2),
            f"sparse text of {self.words} words" * (self.words > 0),
            f"{self.levels:,} one-hot levels" * (self.levels > 0),
        ]
        return ", ".join(filter(None, remarks))

    def make(self, folder, scale):
        rng = np.random.default_rng(0)
        rows, columns = shrunk(self.rows, scale), shrunk(self.columns, scale, least=20)
        columns = max(columns, rows + 1) if self.columns > self.rows else columns
        X = self._columns(rng, rows, columns)
        if self.levels:
            levels = shrunk(self.levels, scale, least=20)
            one_hot = sparse.identity(levels, format="csr")[level_codes(rng, rows, levels)]
            X = sparse.hstack([sparse.csr_matrix(X), one_hot[:, 1:]], format="csr")
        y, labels = self._targets(rng, X)
        if self.kind == "sorted":
            order = np.lexsort((y, labels))
            X, y, labels = X[order], y[order], labels[order]
        weights = rng.lognormal(0, 0.7, rows) if self.kind == "weights" else None
        return Arrays(self._laid_out(rng, X), y, labels, weights, folder)

    def _columns(self, rng, rows, columns):
        if self.words:
            # A few words are common, and most are rare.
            where = (columns * rng.random(rows * self.words) ** 2).astype(np.int32)
            row = np.arange(rows, dtype=np.int32).repeat(self.words)
            return sparse.csr_matrix((rng.random(len(row)), (row, where)), (rows, columns))
        if self.kind == "independent":
            return rng.standard_normal((rows, columns))
        X = correlated(rng, rows, columns)
        # A random walk along each row, as in a spectrum: neighbours correlate at 0.999 or more.
        if self.kind == "strongly correlated":
            return 0.02 * X.cumsum(axis=1) + rng.standard_normal((rows, 1))
        return X

    def _targets(self, rng, X):
        rows, columns = X.shape
        share = 0.5 if self.columns < self.rows else min(0.5, MOST_EFFECTS / columns)
        effects = rng.standard_normal((columns, self.classes))
        effects[1:] *= rng.random((columns - 1, 1)) < share
        signal = X @ effects
        signal = (signal - signal.mean(axis=0)) / signal.std(axis=0)
        y = 3 + 2 * signal[:, 0] + rng.standard_normal(rows)
        appeal = signal * (50 if self.kind == SEPARATED else 1) + rng.gumbel(size=signal.shape)
        return y, rare_events(appeal[:, 1] - appeal[:, 0]) if self.kind == RARE else appeal.argmax(
            1
        )

    def _laid_out(self, rng, X):
        match self.kind:
            case "offset":
                units = 10 ** rng.uniform(-1, 2, X.shape[1])
                return (X + rng.uniform(5, 500, X.shape[1])) * units
            case "by column":
                return np.asfortranarray(X)
            case "float32":
                return X.astype(np.float32)
            case "pandas frame":
                import pandas as pd

                return pd.DataFrame(X).add_prefix("x")
        return X


TALL = [Shape(1_000_000, 20), Shape(500_000, 100), Shape(50_000, 1000)]
SMALLER = [Shape(250_000, 20), Shape(80_000, 100), Shape(15_000, 400)]
WIDE = [Shape(2000, 10_000), Shape(300, 20_000)]
OFFSET = Shape(400_000, 50, "offset")
FLOAT32 = Shape(100_000, 300, "float32")
