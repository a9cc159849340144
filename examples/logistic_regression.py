"""Logistic regression on principal components, as tutorials teach it and then without the leak.

    python examples/logistic_regression.py [FOLDER FOR THE PLOTS]

Each step prints what it finds, and returns its figures.
"""

import sys
import warnings
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline

import slopewise as sw

RATES, PENALTIES = (0.01, 0.1, 0.5), (0.001, 0.01, 0.1, 1)


def make_rows():
    """Return four informative columns, three that mix them, one of noise, and the classes."""
    randn = np.random.RandomState(42).randn
    a, b, c, d = np.r_[randn(210, 4), randn(90, 4) + np.array([1.5, 1.2, 0.8, 1.0])].T
    mixed = [
        0.8 * a + 0.3 * b + 0.2 * randn(300),
        0.7 * b + 0.4 * c + 0.2 * randn(300),
        0.6 * c + 0.5 * d + 0.3 * randn(300),
    ]
    return np.column_stack([a, b, c, d, *mixed, 2 * randn(300)]), np.repeat([0, 1], [210, 90])


X, y = make_rows()
TRAIN, TEST = np.split(np.random.RandomState(42).permutation(300), [240])

# The tutorial's way: every row, the test rows too, shapes these features. See `without_the_leak`.
STANDARD = sw.StandardScaler().fit_transform(X)
SCORES = sw.PCA(2).fit_transform(STANDARD)


def descent(rate, penalty, steps=1000):
    """Return plain descent on the mean log loss + penalty ‖w‖² / 2n, so that C = 1 / penalty."""
    return sw.LogisticRegression(
        C=1 / penalty, solver="gd", learning_rate=rate, steps=steps, scale=False
    )


def scatter_by_class(axes):
    for label in (0, 1):
        axes.scatter(*SCORES[y == label].T, s=12, label=f"class {label}")
    axes.set(xlabel="first component", ylabel="second component")
    axes.legend()


def held_out_scores(model, columns):
    predicted = model.fit(columns[TRAIN], y[TRAIN]).predict(columns[TEST])
    names = "accuracy", "precision", "recall", "f1"
    return {name: getattr(sw.metrics, name)(y[TEST], predicted) for name in names}


def in_words(scores):
    return ", ".join(f"{name} {value:.4f}" for name, value in scores.items())


def exploring(folder):
    """Look at the classes and the columns before fitting anything."""
    baseline, correlations = sw.metrics.accuracy(y, np.zeros_like(y)), np.corrcoef(X.T)
    print(
        f"{y.mean():.0%} of rows are of class 1, so always answering 0 is {baseline:.0%} accurate."
    )
    repeated = [sw.LinearRegression().fit(X[:, :4], x).score(X[:, :4], x) for x in X.T[4:]]
    for column, share in enumerate(repeated, start=5):
        print(f"Columns 1 to 4 explain {share:.0%} of column {column}.")

    figure = Figure((12, 4.5), layout="constrained")
    left, right = figure.subfigures(1, 2, width_ratios=[3, 2])
    for j, axes in enumerate(left.subplots(2, 4).flat):
        for label in (0, 1):
            bins = np.histogram_bin_edges(X[:, j], 15)
            axes.hist(X[y == label, j], bins, density=True, alpha=0.6, label=f"class {label}")
        axes.set(title=f"column {j + 1}", yticks=[])
    left.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    axes = right.subplots()
    right.colorbar(
        axes.imshow(correlations, "RdBu_r", vmin=-1, vmax=1, extent=(0.5, 8.5, 8.5, 0.5))
    )
    axes.set(title="Correlations between columns")
    figure.savefig(folder / "exploring.png")
    return {"baseline": baseline, "repeated": repeated}


def components(folder):
    """Find the directions in which the standardised columns vary most."""
    shares = sw.PCA().fit(STANDARD).explained_variance_ratio_
    print("Shares of the variance:", *(f"{share:.4f}" for share in shares))
    print(f"Two components hold {shares[:2].sum():.2%}.")

    figure = Figure((10, 4), layout="constrained")
    held, plane = figure.subplots(1, 2)
    held.bar(range(1, 9), shares, label="each")
    held.plot(range(1, 9), shares.cumsum(), "o-", color="C1", label="together")
    held.set(title="Variance held", xlabel="component", ylabel="share")
    held.legend()
    scatter_by_class(plane)
    plane.set(title="Two components")
    figure.savefig(folder / "components.png")
    return {"shares": shares}


def stability(folder):
    """Compute a log loss where probabilities round to 0 and 1."""
    logits, labels = np.array([500.0, -500.0, 0.0]), np.array([1, 0, 1])
    p = sw.metrics.sigmoid(logits)
    with np.errstate(all="ignore"):
        textbook = -np.mean(labels * np.log(p) + (1 - labels) * np.log(1 - p))
    ours = sw.metrics.log_loss_from_logits(labels, logits)
    print(f"The textbook formula gives {textbook}. From the logits it is {ours:.6f}, or ln(2) / 3.")
    return {"textbook": textbook, "ours": ours}


def gradient_descent(folder):
    """Descend on two components."""
    model = descent(0.1, 0.01).fit(SCORES, y)
    weights, bias, loss = model.coef_[0], model.intercept_[0], model.loss_history_[-1]
    print(f"Weights {weights[0]:.4f} and {weights[1]:.4f}, bias {bias:.4f}, loss {loss:.4f}.")
    print("Tutorials expect a loss of 0.4 to 0.5 here, but these classes overlap less than that.")

    figure = Figure((10, 4), layout="constrained")
    falling, plane = figure.subplots(1, 2)
    falling.plot(np.arange(1, 1001), model.loss_history_)
    falling.set(title="Gradient descent", xlabel="step", ylabel="loss")
    scatter_by_class(plane)
    plane.axline((-bias / weights[0], 0), slope=-weights[0] / weights[1], color="black")
    plane.set(title="Where the probability is one half")
    figure.savefig(folder / "boundary.png")
    return {"weights": weights, "bias": bias, "loss": loss}


def search(model, prefix=""):
    """Try each rate and penalty on five consecutive folds. The first with the best F1 wins."""
    grid = [
        {f"{prefix}learning_rate": [rate], f"{prefix}C": [1 / penalty]}
        for rate, penalty in product(RATES, PENALTIES)
    ]
    return GridSearchCV(model, grid, scoring="f1", cv=KFold(5), refit=False)


def winner(finished):
    return *list(product(RATES, PENALTIES))[finished.best_index_], finished.best_score_


def tuning_and_testing(folder):
    """Tune on the training rows, refit for longer, and score the test rows once."""
    rate, penalty, f1 = winner(search(descent(1, 1)).fit(SCORES[TRAIN], y[TRAIN]))
    two, eight = (held_out_scores(descent(rate, penalty, 2000), Z) for Z in (SCORES, STANDARD))
    print(f"The folds choose a rate of {rate} and a penalty of {penalty}, with an F1 of {f1:.4f}.")
    print(f"Two components:  {in_words(two)}")
    print(f"All 8 columns:   {in_words(eight)}")
    print("Both beat the 80 to 85% that tutorials expect, and 8 columns do not overfit.")
    return {"tuned": (rate, penalty, f1), "two": two, "eight": eight}


def without_the_leak(folder):
    """Scale and project inside each fold, so that no held-out row shapes the features."""

    def pipeline(*settings):
        return make_pipeline(sw.StandardScaler(), sw.PCA(2), descent(*settings))

    searched = search(pipeline(1, 1), "logisticregression__").fit(X[TRAIN], y[TRAIN])
    rate, penalty, f1 = winner(searched)
    scores = held_out_scores(pipeline(rate, penalty, 2000), X)
    print(f"The folds choose a rate of {rate} and a penalty of {penalty}, with an F1 of {f1:.4f}.")
    print(f"Two components:  {in_words(scores)}")
    return {"tuned": (rate, penalty, f1), "two": scores}


def overfitting(folder):
    """Add columns of noise until they outnumber the 240 rows that each fold trains on."""
    widths = [8, 16, 32, 64, 128, 256, 512]
    noisy = np.c_[X, np.random.default_rng(0).standard_normal((300, widths[-1] - 8))]
    steps = {
        "plain": [sw.LogisticRegression(C=np.inf)],
        "ridge": [sw.LogisticRegressionCV(Cs=np.logspace(-3, 1, 9))],
        "PCA": [sw.PCA(2), sw.LogisticRegression(C=np.inf)],
    }
    folds, found = StratifiedKFold(5, shuffle=True, random_state=0), {}
    figure = Figure((11, 4), layout="constrained")
    print("Accuracy on training / held-out rows:\ncolumns", *(f"{width:9}" for width in widths))
    for name, axes in zip(steps, figure.subplots(1, 3, sharey=True), strict=True):
        model = make_pipeline(sw.StandardScaler(), *steps[name])
        with warnings.catch_warnings():
            # With enough noise the plain fit separates the training rows perfectly, and says so.
            warnings.filterwarnings("ignore", ".*(separat|aliased)")
            runs = [
                cross_validate(model, noisy[:, :width], y, cv=folds, return_train_score=True)
                for width in widths
            ]
        found[name] = np.array([[r["train_score"].mean(), r["test_score"].mean()] for r in runs])
        print(f"{name:7}", *(f"{seen:.2f}/{unseen:.2f}" for seen, unseen in found[name]))
        axes.semilogx(widths, found[name], "o-", label=["training rows", "held-out rows"])
        axes.axhline(0.7, color="grey", linestyle="--", label="always 0")
        axes.axvline(240, color="grey", linestyle=":", label="columns = rows")
        axes.set(title=name, xlabel="columns", xticks=widths, xticklabels=widths)
        axes.minorticks_off()
    figure.supylabel("accuracy", size="medium")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(folder / "overfitting.png")
    return found


STEPS = (
    exploring,
    components,
    stability,
    gradient_descent,
    tuning_and_testing,
    without_the_leak,
    overfitting,
)


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    found = {}
    with warnings.catch_warnings():
        # The study fixes the number of steps, so its descents stop short of the optimum.
        warnings.filterwarnings("ignore", "Gradient descent", ConvergenceWarning)
        for step in STEPS:
            print(f"\n== {step.__name__.replace('_', ' ').capitalize()} ==\n")
            found[step.__name__] = step(folder)
    print(f"\nThe plots are in {folder}.")
    return found


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "plots"))
