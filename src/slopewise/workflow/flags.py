"""New cells that the fit never met the like of: finding, counting and naming them."""

import math
from collections.abc import Container, Iterator
from enum import Enum

import numpy as np

from slopewise.blocks.block import Vector
from slopewise.results.profile import Profile
from slopewise.tables.batch import Batch
from slopewise.tables.column import MISSING, UNSEEN, Column
from slopewise.tables.wording import more
from slopewise.workflow.scorer import Scorer

# A row's flag names so many surprises and counts the rest, or it could outgrow the row itself.
MOST_NAMED = 10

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


def surprises(
    scorer: Scorer, batch: Batch, among: Container[str] | None = None
) -> dict[Key, Vector]:
    """Return which rows have each kind of surprise in each column, for those that some row has."""
    return {
        (surprise, profile.name): rows
        for profile in scorer.columns
        if among is None or profile.name in among
        for surprise, rows in _candidates(scorer, profile, batch[profile.name])
        if rows.any()
    }


def _candidates(
    scorer: Scorer, profile: Profile, column: Column
) -> Iterator[tuple[Surprise, Vector]]:
    # Most columns are cleared by their two ends. A gap makes a number's both NaN.
    values, spread = column.values, profile.spread
    if not len(values):
        return
    least = values.min()
    if (profile.name, "gap") not in scorer.shapes and (math.isnan(least) if spread else least < 0):
        yield Surprise.GAP, column.gaps
    if (profile.name, "log") in scorer.shapes and not least > 0:
        yield Surprise.NO_LOG, values <= 0
    if spread and not (spread.low <= least and values.max() <= spread.high):
        yield Surprise.FAR, spread.far(values)
    if not spread and least == UNSEEN:
        yield Surprise.UNSEEN, values == UNSEEN


def flag_column(found: dict[Key, Vector], rows: int) -> Column:
    """Return each row's surprises in words, with a gap for a row that has none."""
    codes, counts, labels = np.zeros(rows, np.intp), np.zeros(rows, np.intp), [""]
    for (surprise, name), hit in found.items():
        counts += hit
        # The rows that are hit move on from the wording that they had to a longer one.
        named = np.flatnonzero(hit & (counts <= MOST_NAMED))
        earlier, which = np.unique(codes[named], return_inverse=True)
        codes[named] = len(labels) + which
        labels += [f"{labels[k]}{'; ' * bool(k)}{surprise.flag} in {name}" for k in earlier]
    crowded, known = np.flatnonzero(counts > MOST_NAMED), len(labels)
    endings, which = np.unique(counts[crowded] * known + codes[crowded], return_inverse=True)
    codes[crowded] = known + which
    labels += [labels[k % known] + more(k // known - MOST_NAMED) for k in endings.tolist()]
    return Column("flag", "category", codes + MISSING, tuple(labels[1:]) or ("",))
