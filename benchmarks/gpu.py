"""Time fits to arrays that are already on a GPU, and print a Markdown table.

A time is the median of several runs after a first. Distance is the longest step that an exact
Newton iteration, written here, would take from the answer, as a share of the largest coefficient.
"""

import argparse
import statistics
import time
from functools import partial

import cupy as cp
import numpy as np
import torch

import slopewise as sw

RUNS = 7
LIBRARIES = {"CuPy": lambda array: array, "PyTorch": torch.from_dlpack}

# The estimator, rows, columns, layout and classes; no classes means a numeric target.
JOBS = [
    (sw.LinearRegression, 10_000_000, 100, "", 0),
    (sw.LinearRegression, 1_000_000, 1000, "", 0),
    (sw.LogisticRegression, 10_000_000, 100, "", 2),
    (sw.LinearRegression, 10_000_000, 100, "offset", 0),
    (sw.LinearRegression, 10_000_000, 100, "float32", 0),
    (sw.LinearRegression, 10_000_000, 100, "by column", 0),
    (sw.LinearRegression, 50_000_000, 10, "", 0),
    (sw.LinearRegression, 1_000_000, 100, "ill-conditioned", 0),
    (sw.RidgeCV, 10_000_000, 100, "", 0),
    (sw.PCA, 10_000_000, 100, "", 0),
    (sw.LogisticRegression, 10_000_000, 100, "offset", 2),
    (sw.LogisticRegression, 10_000_000, 100, "", 5),
]


def table(rows, columns, layout, classes):
    """Return correlated columns on the device, and a target that depends on them."""
    rng = cp.random.default_rng(0)
    X = rng.standard_normal((rows, columns))
    X += 0.5 * rng.standard_normal((rows, 1))
    signal = X @ rng.standard_normal((columns, classes or 1))
    signal /= signal.std(axis=0)
    if classes:
        y = (signal - cp.log(-cp.log(rng.random(signal.shape)))).argmax(axis=1)
    else:
        y = 3 + 2 * signal[:, 0] + rng.standard_normal(rows)
    if layout == "offset":
        X += 100
    elif layout == "ill-conditioned":
        X[:, 1] = X[:, 0] + 1e-6 * X[:, 1]
    return X.astype("f4" if layout == "float32" else "f8", "F" if layout == "by column" else "C"), y


def distance(model, X, y):
    """Return how far a linear or two-class fit is from its optimum, or None for other fits."""
    logistic = isinstance(model, sw.LogisticRegression)
    if isinstance(model, sw.PCA) or (logistic and len(model.classes_) > 2):
        return None
    slopes, ridge = cp.asarray(model.coef_.ravel()), getattr(model, "alpha_", float(logistic))
    mean = X.mean(axis=0, dtype="f8")
    Z = X - mean
    fitted = Z @ slopes + (mean @ slopes + float(np.ravel(model.intercept_)[0]))
    bend = cp.ones(len(X))
    if logistic:
        fitted = 1 / (1 + cp.exp(-fitted))
        bend = fitted * (1 - fitted)
    Z -= bend @ Z / bend.sum()
    hessian = Z.T @ (Z * bend[:, None]) + ridge * cp.eye(len(slopes))
    step = cp.linalg.solve(hessian, (fitted - y) @ Z + ridge * slopes)
    return float(abs(step).max() / abs(slopes).max())


def milliseconds(run):
    times = []
    for _ in range(1 + RUNS):
        cp.cuda.Device().synchronize()
        start = time.perf_counter()
        run()
        cp.cuda.Device().synchronize()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, help="run only this many of the jobs")
    print(f"{torch.cuda.get_device_name()}, CuPy {cp.__version__}, PyTorch {torch.__version__}\n")
    print("| fit | X | CuPy, ms | PyTorch, ms | distance |\n| --- | --- | --: | --: | --: |")
    for estimator, rows, columns, layout, classes in JOBS[: parser.parse_args().first]:
        X, y = table(rows, columns, layout, classes)
        times, distances = [], []
        for convert in LIBRARIES.values():
            cp.get_default_memory_pool().free_all_blocks()
            model = estimator()
            times.append(f"{milliseconds(partial(model.fit, convert(X), convert(y))):.0f}")
            torch.cuda.empty_cache()
            distances.append(distance(model, X, y))
        name = estimator.__name__ + (f", {classes} classes" if classes else "")
        shape = f"{rows // 10**6}M × {columns}" + (f", {layout}" if layout else "")
        worst = "" if None in distances else f"{max(distances):.0e}"
        print("|", " | ".join([name, shape, *times, worst]), "|", flush=True)


if __name__ == "__main__":
    main()
