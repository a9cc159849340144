"""New cells that the fit never met the like of: finding, counting and naming them."""

from collections.abc import Iterator
from enum import Enum

import numpy as np

from slopewise.blocks.block import Vector
from slopewise.design.factors import Category, Number
from slopewise.tables.batch import Batch
from slopewise.tables.column import MISSING, UNSEEN, Column
from slopewise.workflow.scorer import Scorer

_AVERAGED = "scored at the column's average effect in training"


class Surprise(Enum):
    """What is new about a cell: how it is flagged, and the rule by which its row is scored."""

    UNSEEN = "unseen level", _AVERAGED
    GAP = "missing value", _AVERAGED
    NO_LOG = "log of 0 or less", "scored at the log's average in training"
    FAR = "value far outside the training range", "scored by extrapolating"

    def __init__(self, flag: str, rule: str) -> None:
        self.flag, self.rule = flag, rule


Key = tuple[Surprise, str]


def surprises(scorer: Scorer, batch: Batch) -> dict[Key, Vector]:
    """Return which rows have each kind of surprise in each column, for those that some row has."""
    return {key: rows for key, rows in _candidates(scorer, batch) if rows.any()}


def _candidates(scorer: Scorer, batch: Batch) -> Iterator[tuple[Key, Vector]]:
    factors = scorer.design.layout.factors
    shapes = {(f.column, f.shape) for f in factors if isinstance(f, Number)}
    shapes |= {(f.column, "gap") for f in factors if isinstance(f, Category) and f.gap_is_level}
    for profile in scorer.columns:
        name = profile.name
        column = batch[name]
        if (name, "gap") not in shapes:
            yield (Surprise.GAP, name), column.gaps
        if (name, "log") in shapes:
            yield (Surprise.NO_LOG, name), column.values <= 0
        if profile.spread:
            yield (Surprise.FAR, name), profile.spread.far(column.values)
        else:
            yield (Surprise.UNSEEN, name), column.values == UNSEEN


def flag_column(found: dict[Key, Vector], rows: int) -> Column:
    """Return each row's surprises in words, with a gap for a row that has none."""
    codes, labels = np.zeros(rows, np.intp), [""]
    for (surprise, name), hit in found.items():
        # The rows that are hit move on from the wording that they had to a longer one.
        earlier, which = np.unique(codes[hit], return_inverse=True)
        codes[hit] = len(labels) + which
        labels += [f"{labels[k]}{'; ' * bool(k)}{surprise.flag} in {name}" for k in earlier]
    return Column("flag", "category", codes + MISSING, tuple(labels[1:]) or ("",))
