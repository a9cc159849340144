"""Fitting and answering where X lies: in memory, on a device or on Dask's workers."""

from collections.abc import Callable
from copy import copy
from functools import partial, wraps
from typing import Any, TypeVar, cast

import numpy as np

from slopewise.blocks.device import DeviceArray, is_on_device
from slopewise.errors import InputError, NotFiniteError
from slopewise.fitting.dataset import Dataset

Method = TypeVar("Method", bound=Callable[..., Any])


def is_chunked(values: Any) -> bool:
    """Say whether this is a Dask array, without importing Dask."""
    return hasattr(values, "__dask_graph__") and hasattr(values, "rechunk")


def in_rows(values: Any) -> Any:
    """Return a Dask array in chunks that are whole rows, of known number."""
    if np.isnan(values.shape).any():
        values = values.copy().compute_chunk_sizes()
    return values.rechunk(dict.fromkeys(range(1, values.ndim), -1))


def dataset_of(X: Any, y: Any, weights: Any = None, intercept: bool = True) -> Dataset:
    """Return checked input as a dataset, which lies where X does."""
    if type(X) is not np.ndarray and is_chunked(X):
        from slopewise.fitting.chunked import chunked_dataset

        return chunked_dataset(X, y, weights, intercept)
    if type(y) is not np.ndarray or weights is not None:
        y, weights = (np.asarray(each) if is_chunked(each) else each for each in (y, weights))
    return Dataset.of(X, y, weights, intercept)


def where_the_rows_are(method: Method) -> Method:
    """Have a method answer a Dask array, or an array on a device, with another of its kind."""

    @wraps(method)
    def answer(self: Any, X: Any, *args: Any, **options: Any) -> Any:
        if type(X) is np.ndarray or not (is_on_device(X) or is_chunked(X)):
            return method(self, X, *args, **options)
        if is_chunked(X):
            # The answer is lazy, so it must not see a later fit, nor write over the chunks.
            return _by_chunk(partial(method, _frozen(self)), in_rows(X))
        result = method(self, DeviceArray.of(X), *args, **options)
        return result.array if isinstance(result, DeviceArray) else result

    return cast(Method, answer)


def on_host(*values: Any) -> list[Any]:
    """Return the values, with NumPy arrays in place of any that lie elsewhere."""
    wrapped = (DeviceArray.of(each) if is_on_device(each) else each for each in values)
    return [np.asarray(v) if isinstance(v, DeviceArray) or is_chunked(v) else v for v in wrapped]


def require_host(what: str, *values: Any) -> None:
    """Refuse arrays that lie elsewhere, for a job that needs all their rows here."""
    if any(is_on_device(each) or is_chunked(each) for each in values):
        raise InputError(
            f"{what} needs all the rows in memory. Pass NumPy arrays: X.get() for CuPy, "
            "X.cpu().numpy() for PyTorch, or X.compute() for Dask."
        )


def _frozen(estimator: Any) -> Any:
    """Return a copy with only what predictions need."""
    frozen = copy(estimator)
    for name in ("_seen", "_factor", "cv_results_"):
        vars(frozen).pop(name, None)
    if hasattr(frozen, "copy"):
        frozen.copy = True
    return frozen


def _by_chunk(answer: Callable[[Any], Any], X: Any) -> Any:
    # One row shows the answer's type and width, and any fault in the call, at once.
    like = answer(np.zeros((1, *X.shape[1:]), X.dtype))[:0]
    chunks = X.chunks[0], *((size,) for size in like.shape[1:])
    dropped = {} if like.ndim == 2 else {"drop_axis": 1}

    def answer_chunk(rows: Any) -> Any:
        try:
            return answer(rows) if len(rows) else like
        except NotFiniteError as error:
            raise NotFiniteError(f"In one of the chunks of X: {error}") from None

    return X.map_blocks(answer_chunk, chunks=chunks, meta=like, **dropped)
