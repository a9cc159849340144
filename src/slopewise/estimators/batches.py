"""What an estimator remembers of its rows, so that `partial_fit` can add more."""

from typing import Any

from slopewise.errors import InputError
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.digest import Digest, Sums
from slopewise.summaries.moments import Moments

# `fit` keeps the moments of up to this many columns, which add at most 2 MB to a model, unless it
# formed them only in single precision.
REMEMBERED_COLUMNS = 500


def remember(estimator: Any, data: Dataset, moments: Moments | None) -> None:
    """Forget any earlier rows, and keep the moments of those just fitted if there is room."""
    has_room = data.width - data.intercept <= REMEMBERED_COLUMNS
    estimator._seen = Sums.of(data, moments) if moments and has_room else None


def is_first(estimator: Any) -> bool:
    """Say whether the estimator has seen no rows yet."""
    return not hasattr(estimator, "_seen")


def with_batch(estimator: Any, data: Dataset) -> Digest:
    """Return the digest of the rows seen so far and these. The estimator is not changed."""
    batch = Digest.of(data)
    if is_first(estimator):
        return batch
    seen = estimator._seen
    earlier: Digest | None = Digest.resuming(seen) if isinstance(seen, Sums) else seen
    if earlier is None:
        raise InputError(
            "partial_fit cannot add to this fit, which kept no exact summary of its rows: the "
            "columns were too many, or too nearly dependent. Give a new estimator every batch, "
            "the first too, through partial_fit."
        )
    if (earlier.targets, earlier.intercept) != (batch.targets, batch.intercept):
        raise InputError(
            f"This batch has {batch.targets} target(s) and fit_intercept={batch.intercept}, but "
            f"earlier ones had {earlier.targets} and {earlier.intercept}. Keep both the same, or "
            "start again with a new estimator."
        )
    return earlier.merge(batch)
