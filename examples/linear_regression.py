"""Linear regression from a known line to real patients, and the assumptions behind it.

    python examples/linear_regression.py [FOLDER FOR THE PLOTS]

Each step prints what it finds, and returns its figures.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

import slopewise as sw


def coefficients(model):
    return np.r_[model.intercept_, model.coef_]


def a_known_line(folder):
    """Fit rows drawn from y = 3 + 2x, directly and by gradient descent."""
    rng = np.random.default_rng(42)
    x = rng.uniform(0, 10, 200)
    X, y = x[:, None], 3 + 2 * x + rng.normal(0, 1.5, 200)
    direct, descent = sw.LinearRegression().fit(X, y), sw.LinearRegression(solver="gd").fit(X, y)
    for name, model in (("direct", direct), ("descent", descent)):
        print(f"{name:8} intercept {model.intercept_:.4f}, slope {model.coef_[0]:.4f}")
    summary = direct.summary(X, y)
    print(f"\n{summary}\n")
    print("These are not 3 and 2 because 200 noisy rows fix a line only to within such intervals.")
    redrawn = (3 + 2 * x + rng.normal(0, 1.5, 200) for _ in range(500))
    slopes = [sw.LinearRegression().fit(X, z).summary(X, z).coefficients[1] for z in redrawn]
    covered = np.mean([slope["ci_low"] < 2 < slope["ci_high"] for slope in slopes])
    print("They even miss the truth here, as a 95% interval must in one sample of twenty.")
    print(f"With the noise drawn afresh 500 times, {covered:.0%} of the slope's intervals hold 2.")

    figure = Figure((10, 4), layout="constrained")
    line, loss = figure.subplots(1, 2)
    ends = np.array([0, 10])
    line.scatter(x, y, s=10, color="grey")
    line.plot(ends, direct.predict(ends[:, None]), label="fitted")
    line.plot(ends, 3 + 2 * ends, "--", label="true")
    line.set(title="A known line", xlabel="x", ylabel="y")
    line.legend()
    loss.semilogy(np.arange(1, 51), descent.loss_history_[:50])
    loss.set(title="Gradient descent", xlabel="step", ylabel="mean squared error")
    figure.savefig(folder / "line.png")
    fits = {"direct": coefficients(direct), "descent": coefficients(descent)}
    return fits | {"summary": summary, "covered": covered}


def houses(folder):
    """Show that descent crawls on columns of different sizes, and that scaling cures it."""
    rng = np.random.default_rng(0)
    size, rooms = rng.uniform(500, 3500, 300), rng.integers(1, 7, 300)
    price = 50_000 + 120 * size + 8000 * rooms + rng.normal(0, 20_000, 300)
    models = {
        "direct": sw.LinearRegression(),
        "unscaled": sw.LinearRegression(solver="gd", learning_rate=1e-7, steps=2000, scale=False),
        "scaled": sw.LinearRegression(solver="gd", learning_rate=0.1, steps=2000),
    }
    print(f"{'':8} {'intercept':>10} {'size':>10} {'rooms':>10}")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for name, model in models.items():
            model.fit(np.c_[size, rooms], price)
            print(f"{name:8}", *(f"{value:10.1f}" for value in coefficients(model)))
    said = [str(warning.message) for warning in caught]
    print("The unscaled descent warned:", *said)

    figure = Figure((6, 4), layout="constrained")
    axes = figure.subplots()
    for name in ("unscaled", "scaled"):
        axes.loglog(np.arange(1, 2001), np.sqrt(models[name].loss_history_), label=name)
    axes.set(title="Unscaled descent stalls above the optimum", xlabel="step", ylabel="RMSE")
    axes.legend()
    figure.savefig(folder / "descent.png")
    return {name: coefficients(model) for name, model in models.items()} | {"warnings": said}


def diabetes_split():
    return train_test_split(*load_diabetes(return_X_y=True), test_size=0.25, random_state=0)


def diabetes(folder):
    """Score a fit on patients that it has not seen, beside the guess that ignores the columns."""
    X, X_test, y, y_test = diabetes_split()
    predicted = sw.LinearRegression().fit(X, y).predict(X_test)
    residuals = y_test - predicted
    found = {
        "test RMSE": sw.metrics.rmse(y_test, predicted),
        "test R²": sw.metrics.r2(y_test, predicted),
        "RMSE of the training mean": sw.metrics.rmse(y_test, np.full(len(y_test), y.mean())),
        "residual mean": residuals.mean(),
        "residual sd": residuals.std(),
    }
    for name, value in found.items():
        print(f"{name:26}{value:8.4f}")

    figure = Figure((10, 4), layout="constrained")
    actual, left = figure.subplots(1, 2)
    actual.scatter(predicted, y_test, s=12)
    actual.axline((150, 150), slope=1, color="grey")
    actual.set(title="Test patients", xlabel="predicted progression", ylabel="actual")
    left.scatter(predicted, residuals, s=12)
    left.axhline(0, color="grey")
    left.set(title="Residuals", xlabel="predicted progression", ylabel="actual − predicted")
    figure.savefig(folder / "residuals.png")
    return found


def ridge(folder):
    """Add a penalty. The scaler is inside the pipeline, so it never sees the test rows."""
    X, X_test, y, y_test = diabetes_split()
    alphas = np.logspace(-3, 3, 25)
    fixed = make_pipeline(sw.StandardScaler(), sw.Ridge(alpha=1)).fit(X, y)
    tuned = make_pipeline(sw.StandardScaler(), sw.RidgeCV(alphas, store_cv_results=True)).fit(X, y)
    alpha, scores = tuned[-1].alpha_, [model.score(X_test, y_test) for model in (fixed, tuned)]
    print(f"alpha 1 gives a test R² of {scores[0]:.4f}.")
    print(f"Leaving out one row at a time chooses alpha {alpha:.3f}, which gives {scores[1]:.4f}.")

    figure = Figure((6, 4), layout="constrained")
    axes = figure.subplots()
    axes.semilogx(alphas, np.sqrt(tuned[-1].cv_results_.mean(axis=0)), marker=".")
    axes.axvline(alpha, color="grey", linestyle="--")
    axes.set(title="Choosing the penalty", xlabel="alpha", ylabel="leave-one-out RMSE")
    figure.savefig(folder / "ridge.png")
    return {"fixed": scores[0], "alpha": alpha, "tuned": scores[1]}


def four_assumptions(folder):
    """Hold the training fit against what least squares takes for granted."""
    X, _, y, _ = diabetes_split()
    names = load_diabetes().feature_names
    predicted = sw.LinearRegression().fit(X, y).predict(X)
    residuals = y - predicted
    bend = sw.LinearRegression().fit(np.c_[predicted, predicted**2], residuals)
    curved = bend.score(np.c_[predicted, predicted**2], residuals)
    widening = np.corrcoef(predicted, np.abs(residuals))[0, 1]
    inflation = np.linalg.inv(np.corrcoef(X.T)).diagonal()
    leverage = 1 / len(X) + (sw.PCA(whiten=True).fit_transform(X) ** 2).sum(axis=1) / (len(X) - 1)
    variance = residuals @ residuals / (len(X) - len(names) - 1)
    cook = residuals**2 * leverage / ((len(names) + 1) * variance * (1 - leverage) ** 2)
    redundant = [name for name, factor in zip(names, inflation, strict=True) if factor > 10]
    print(f"Straight?     A curve explains {curved:.1%} of what the line leaves.")
    print(
        f"Even spread?  The errors' size has a correlation of {widening:.2f} with the prediction."
    )
    print(f"Redundant?    Other columns inflate the variance tenfold for {', '.join(redundant)}.")
    print(f"Dragged?      The largest Cook's distance is {cook.max():.2f}; near 1 it would matter.")

    figure = Figure((10, 7), layout="constrained")
    (straight, even), (overlap, drag) = figure.subplots(2, 2)
    grid = np.linspace(predicted.min(), predicted.max())
    straight.scatter(predicted, residuals, s=10)
    straight.plot(grid, bend.predict(np.c_[grid, grid**2]), color="C1")
    straight.set(title="Is the relationship straight?", xlabel="predicted", ylabel="residual")
    trend = sw.LinearRegression().fit(predicted[:, None], np.abs(residuals))
    even.scatter(predicted, np.abs(residuals), s=10)
    even.plot(grid, trend.predict(grid[:, None]), color="C1")
    even.set(title="Is the spread even?", xlabel="predicted", ylabel="size of residual")
    overlap.bar(names, inflation)
    overlap.axhline(10, color="C1")
    overlap.set(title="Are features redundant?", ylabel="variance inflation")
    drag.vlines(np.arange(len(X)), 0, cook)
    drag.set(title="Do rows drag the line?", xlabel="row", ylabel="Cook's distance")
    figure.savefig(folder / "assumptions.png")
    return {"redundant": redundant}


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    found = {}
    for step in (a_known_line, houses, diabetes, ridge, four_assumptions):
        print(f"\n== {step.__name__.replace('_', ' ').capitalize()} ==\n")
        found[step.__name__] = step(folder)
    print(f"\nThe plots are in {folder}.")
    return found


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "plots"))
