"""Plots of how the fit was reached and judged: tuning, components, descent and its scores."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from slopewise.report.plots import style
from slopewise.report.plots.chart import Chart
from slopewise.report.plots.marks import GUIDE, bars
from slopewise.report.plots.style import BLUE, COLOURS, DASHES, FAINT, ORANGE, dress
from slopewise.report.scores import METRIC_NAMES, score
from slopewise.results.pictures import Pictures
from slopewise.results.result import Candidate, Result, Tuning

SETTINGS = {
    "alpha": "alpha: strength of the penalty",
    "components": "principal components",
    "learning_rate": "learning rate",
}
NAMED_PATHS = 4
COMPONENTS_SHOWN = 20

# A curve that spans more than this factor is drawn on a log scale.
LOG_FROM = 30


def validation_curve(result: Result, pictures: Pictures) -> Chart | None:
    tuning = result.tuning
    if tuning is None:
        return None
    along = ((name, _varying(tuning, name)) for name in SETTINGS)
    setting, tried = next((pair for pair in along if len(pair[1]) > 1), ("", []))
    if not tried:
        return None
    chosen = tuning.candidates[tuning.chosen]

    def draw(ax: Axes) -> None:
        dress(ax, SETTINGS[setting], f"{METRIC_NAMES[tuning.metric]} on unseen rows")
        figures = [[getattr(each, setting), each.score, each.std_error or 0.0] for each in tried]
        x, y, error = np.array(sorted(figures)).T
        if setting == "components" and x[-1] <= LOG_FROM:
            ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        else:
            style.logarithmic(ax.xaxis, x[0], x[-1])
        ax.fill_between(x, y - error, y + error, color=BLUE, alpha=0.16, linewidth=0)
        ax.plot(x, y, color=BLUE, marker="o", markersize=3.5)
        if chosen in tried:
            own = x == getattr(chosen, setting)
            ax.plot(x[own], y[own], "o", markersize=8, color=ORANGE)
        elif chosen.score is not None:
            ax.axhline(chosen.score, **GUIDE)

    used = "Firth's fit" if result.penalty.kind == "firth" else "the plain fit"
    choice = "The dot was chosen." if chosen in tried else f"The dashes are {used}, as used."
    if chosen.score is None:
        choice = "None was used, as weaker ones only grow surer of classes that separate."
    return Chart("Settings tried", f"Each was scored on rows kept from it. {choice}", draw)


def _varying(tuning: Tuning, setting: str) -> Sequence[Candidate]:
    """Return the scored candidates that differ from the chosen one in only one setting."""
    chosen, others = tuning.candidates[tuning.chosen], set(SETTINGS) - {setting}
    return [
        each
        for each in tuning.candidates
        if getattr(each, setting)
        and each.score is not None
        and all(getattr(each, name) == getattr(chosen, name) for name in others)
    ]


def coefficient_path(result: Result, pictures: Pictures) -> Chart | None:
    path = pictures.path
    if path is None:
        return None

    def draw(ax: Axes) -> None:
        dress(ax, SETTINGS["alpha"], "effect of 1 standard deviation")
        style.logarithmic(ax.xaxis, min(path.alphas), max(path.alphas))
        for values in path.values[NAMED_PATHS:]:
            ax.plot(path.alphas, values, color=FAINT, linewidth=0.8)
        handles = [
            ax.plot(path.alphas, values, color=colour, linestyle=dashes)[0]
            for values, colour, dashes in zip(
                path.values, COLOURS[:NAMED_PATHS], DASHES, strict=False
            )
        ]
        ax.axvline(result.penalty.alpha or 0.0, **GUIDE)
        style.legend(ax, handles, path.terms[:NAMED_PATHS])

    caption = f"The largest effects shrink as the penalty grows, on {path.fitted_to}."
    return Chart("Coefficient path", f"{caption} The upright dashes mark the choice.", draw)


def explained_variance(result: Result, pictures: Pictures) -> Chart | None:
    pca = result.pca
    if pca is None:
        return None

    def draw(ax: Axes) -> None:
        dress(ax, "principal component", "share of the columns' variance")
        shares = np.array(pca.variance_shares[: max(COMPONENTS_SHOWN, pca.components + 5)])
        x, width = np.arange(1, len(shares) + 1), min(200 / len(shares), 18)
        colours = np.where(x <= pca.components, BLUE, FAINT).tolist()
        ax.vlines(x, 0, shares, colors=colours, linewidth=width, capstyle="butt")
        ax.plot(x, shares.cumsum(), color=ORANGE, marker="o", markersize=4 * (len(x) <= 30))
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        ax.yaxis.set_major_formatter(style.Percent())
        ax.set(xlim=(0.4, len(x) + 0.6), ylim=(0, 1.04))

    caption = "Each component's share, in blue if the model uses it, and their running total."
    return Chart("Explained variance", caption, draw)


def loss_curve(result: Result, pictures: Pictures) -> Chart | None:
    losses = np.array(result.solver.loss_history)
    if len(losses) < 2:
        return None

    def draw(ax: Axes) -> None:
        dress(ax, "step", "loss on the fitted rows")
        if 0 < LOG_FROM * losses.min() < losses.max():
            style.logarithmic(ax.yaxis, losses.min(), losses.max())
        ax.plot(np.linspace(0, result.solver.steps, len(losses)), losses, color=BLUE)

    caption = "Each step lowers the loss. A curve that still falls at its end needs more steps."
    return Chart("Gradient descent", caption, draw)


def scores(result: Result, pictures: Pictures) -> Chart | None:
    judged = result.validation or result.test
    if judged is None:
        return None
    name = "log_loss" if result.classes else "rmse"
    metric = judged.metrics[name]

    def draw(ax: Axes) -> None:
        dress(ax, f"{METRIC_NAMES[name]}: shorter is better")
        values = metric.baseline, metric.value, metric.training
        texts = [score(name, value, metric.std_error) for value in values]
        bars(ax, ["baseline", "unseen rows", "fitted rows"], [x or 0.0 for x in values], texts)

    caption = "The model on rows that it had not seen, beside its own rows and a constant guess."
    return Chart("The size of the errors", caption, draw)
