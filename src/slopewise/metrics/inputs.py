"""Checking the arrays that the metrics are given."""

from typing import Any

import numpy as np

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.errors import InputError


def checked_probabilities(probability: Any) -> Matrix:
    """Return probabilities with a row for each case."""
    p = finite_numbers(probability, "the probabilities")
    if p.min() < 0 or p.max() > 1:
        raise InputError("Probabilities lie from 0 to 1. For log odds, apply sigmoid first.")
    return p.reshape(len(p), -1)


def class_codes(labels: Any, classes: int | None = None) -> tuple[Indices, int]:
    """Number the classes in sorted order. Labels 0, 1, ... stay so if some are absent."""
    labels = as_vector(labels)
    least = classes or 2
    if labels.dtype.kind in "biu" and labels.min() >= 0 and labels.max() < least:
        return labels.astype(np.intp, copy=False), least
    if (labels != labels).any():
        raise InputError("The labels contain NaN. Drop those rows first.")
    names, codes = np.unique(labels, return_inverse=True)
    count = classes or max(2, len(names))
    if len(names) < count and set(names.tolist()) <= set(range(count)):
        return labels.astype(np.intp), count
    if classes and len(names) != classes:
        raise InputError(
            f"y has {len(names)} classes, but the predictions are for {classes}. "
            "Pass a column for each class, or number the classes from 0."
        )
    return codes, len(names)


def as_vector(values: Any) -> Vector:
    """Return one value for each row, which may have come as a column."""
    array = np.asarray(values)
    if array.size != len(array):
        raise InputError(f"Expected one value for each row, not an array of shape {array.shape}.")
    return array.ravel()


def finite_numbers(values: Any, name: str) -> Matrix:
    """Return values as float64, refusing NaN and infinity."""
    numbers = np.asarray(values, dtype=np.float64)
    if not (numbers.size and np.isfinite(numbers).all()):
        raise InputError(f"Expected finite numbers for {name}. Drop rows with NaN or infinity.")
    return numbers


def checked_weights(y: Any, predicted: Any, sample_weight: Any) -> Vector | None:
    """Return the weights, if there are any, after checking that there is one of each for a row."""
    weights = None if sample_weight is None else finite_numbers(sample_weight, "the weights")
    count = len(y if weights is None else weights)
    if not 0 < len(y) == len(predicted) == count:
        raise InputError(
            f"y has {len(y):,} rows, the predictions {len(predicted):,} and the weights "
            f"{count:,}. Pass one of each for every row."
        )
    if weights is not None and (weights.min() < 0 or not weights.any()):
        raise InputError("Weights must not be negative or all zero.")
    return weights
