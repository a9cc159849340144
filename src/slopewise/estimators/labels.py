"""Class labels as codes, found without sorting them all."""

from typing import Any

import numpy as np
from sklearn.utils.validation import column_or_1d

from slopewise.blocks.block import Indices, Vector
from slopewise.blocks.device import DeviceArray, beside
from slopewise.errors import InputError
from slopewise.estimators.inputs import as_array, require_rows, require_target
from slopewise.estimators.placement import is_chunked

# Whole numbers within this range are counted rather than compared.
COUNTED_RANGE = 10_000
# This many labels, from across the rows, show every class that is not rare.
GLIMPSE = 500


def encoded(estimator: Any, y: Any, rows: int) -> tuple[Vector, Indices]:
    """Return the sorted classes, and each row's place among them."""
    require_target(estimator, y)
    labels = as_array(y)
    if labels.ndim != 1:
        labels = column_or_1d(np.asarray(labels), warn=True)
    require_rows("y", labels, rows)
    if is_chunked(labels):
        classes = _checked(np.asarray(np.unique(labels)))
        return classes, labels.map_blocks(classes.searchsorted, meta=np.empty(0, np.intp))
    if type(labels) is DeviceArray:
        numbers: Any = labels.astype(np.uint8) if labels.dtype == bool else labels
        classes = _checked(np.unique(numbers))
        return classes.astype(labels.dtype), np.searchsorted(classes, numbers)
    if labels.dtype.kind in "biu" and labels.min() >= 0 and labels.max() < COUNTED_RANGE:
        codes = labels.astype(np.intp, copy=False)
        present = np.bincount(codes) > 0
        classes = np.flatnonzero(present).astype(labels.dtype)
        return classes, codes if present.all() else (np.cumsum(present) - 1)[codes]
    try:
        classes = _checked(np.unique(labels[:: rows // GLIMPSE + 1]))
        codes = np.searchsorted(classes, labels)
        if (missed := classes.take(codes, mode="clip") != labels).any():
            classes = _checked(np.union1d(classes, labels[missed]))
            codes = np.searchsorted(classes, labels)
    except TypeError:
        raise InputError(
            "Unknown label type: y has missing values, or mixes text with numbers. Drop the rows "
            "without a label, and give all labels one type."
        ) from None
    return classes, codes


def _checked(classes: Vector) -> Vector:
    """Refuse numbers that cannot be labels."""
    values = np.array(classes.tolist()) if classes.dtype == object else classes
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise InputError("Input y contains NaN or infinity. Drop the rows without a label.")
    if values.dtype.kind == "c" or (values.dtype.kind == "f" and (values % 1).any()):
        raise InputError(
            "Unknown label type: y is continuous, and a classifier needs classes. Use "
            "LinearRegression, or cut y into classes."
        )
    return classes


def row_weights(
    class_weight: Any, classes: Vector, codes: Indices, weights: Vector | None
) -> Vector | None:
    """Return each row's own weight times that of its class, refusing fewer than two classes."""
    totals = np.ones(len(classes))
    if weights is not None or class_weight == "balanced":
        if is_chunked(codes) or is_chunked(weights):
            totals = _chunked_totals(codes, weights, len(classes))
        else:
            totals = np.bincount(codes, weights, len(classes)).astype(np.float64)
    if class_weight is not None:
        factors = _factors(class_weight, classes, totals)
        totals = totals * factors
        if is_chunked(codes):
            each = codes.map_blocks(factors.take, meta=factors[:0])  # type: ignore[attr-defined]
        else:
            each = beside(codes, factors)[codes]
        weights = each if weights is None else each * weights
    if np.count_nonzero(totals) < 2:
        raise InputError(
            "This solver needs samples of at least 2 classes in the data, but the rows that have "
            f"weight hold only one class, or none: {classes[totals > 0].tolist()}."
        )
    return weights


def _chunked_totals(codes: Any, weights: Any, classes: int) -> Vector:
    amounts = 1.0 if weights is None else weights
    return np.asarray(np.stack([((codes == k) * amounts).sum() for k in range(classes)]))


def _factors(class_weight: Any, classes: Vector, totals: Vector) -> Vector:
    if class_weight == "balanced":
        share = totals.sum() / np.count_nonzero(totals)
        return np.asarray(share / np.where(totals > 0, totals, np.inf))
    names = classes.tolist()
    unnamed = [name for name in names if name not in class_weight]
    if unnamed and any(key not in names for key in class_weight):
        raise InputError(
            f"The classes, {unnamed}, are not in class_weight, which has other keys that are not "
            "in y. Spell its keys as y spells the classes."
        )
    factors = np.array([class_weight.get(name, 1.0) for name in names], dtype=np.float64)
    if not ((factors >= 0) & (factors < np.inf)).all():
        raise InputError("class_weight must hold finite numbers that are not negative.")
    return factors
