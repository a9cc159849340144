"""The machine: what it is, and how fast it can read a matrix and form X'X."""

import platform
import re
import timeit
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks.peers import glmnet

PACKAGES = (
    *("slopewise", "numpy", "scipy", "scikit-learn", "scikit-learn-intelex", "glum"),
    *("statsmodels", "pandas", "polars", "matplotlib", "dask-ml"),
)


def description():
    """Return the hardware and the versions, as a sentence."""
    facts = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", facts.read_text()) if facts.exists() else None
    installed = {package.name: package.version for package in metadata.distributions()}
    installed["glmnet"] = glmnet.version()
    versions = [
        f"{name} {installed[name]}" for name in (*PACKAGES, "glmnet") if installed.get(name)
    ]
    # The same name covers processors with and without AVX-512, whose ratios differ.
    kernels = {each.get("architecture") for each in threadpool_info()} - {None}
    versions += [f"OpenBLAS's {name} kernels" for name in sorted(kernels)]
    return (
        f"{joblib.cpu_count()} cores of {model[1] if model else platform.machine()} under "
        f"{platform.system()}, with Python {platform.python_version()}, {', '.join(versions)}."
    )


class Limit(NamedTuple):
    """The seconds that all cores take to read X once, and to form a dense X'X in float64."""

    read: float
    gram: float | None


def _fastest(run, runs):
    return min(timeit.repeat(run, number=1, repeat=runs))


def _on_all_cores(work, arrays, runs):
    cores = joblib.cpu_count()
    parts = [part for array in arrays for part in np.array_split(array, cores)]
    with threadpool_limits(1), ThreadPoolExecutor(cores) as pool:
        return _fastest(lambda: list(pool.map(work, parts)), runs)


def _best_way(work, arrays, runs):
    """Time the work on BLAS's own threads, and with a range of rows for each core."""
    whole = _fastest(lambda: list(map(work, arrays)), runs)
    return min(whole, _on_all_cores(work, arrays, runs))


def limit(X):
    """Measure the limit on X as it is stored. Converting it to float64 is not counted."""
    if sparse.issparse(X):
        return Limit(_best_way(np.max, [X.data, X.indices], 5), None)
    X = np.asarray(X)
    read = _best_way(lambda values: np.dot(values, values), [X.ravel("K")], 5)
    return Limit(read, _best_way(lambda A: A.T @ A, [X.astype(np.float64, copy=False)], 2))
