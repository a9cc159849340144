"""Plots of how well classes are told apart, and of what the threshold changes."""

from collections.abc import Callable, Sequence
from string import ascii_uppercase

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from slopewise.blocks.block import Vector
from slopewise.metrics.scores import ratio
from slopewise.report import text
from slopewise.report.digits import short
from slopewise.report.plots import style
from slopewise.report.plots.chart import Chart
from slopewise.report.plots.marks import GUIDE, dots, grid, points
from slopewise.report.plots.style import BLUE, COLOURS, DASHES, INK, MARKERS, ORANGE, dress, label
from slopewise.results.pictures import Curve, Pictures, Plane
from slopewise.results.result import Result
from slopewise.tables.column import spell

# A confusion matrix with more classes shows the commonest.
MOST_CONFUSED = 8
# So many characters fit across it. Classes with longer names go by a letter.
CONFUSION_CELLS = 48

# Points along each side of the mesh on which a boundary is found.
MESH = 120


def roc(result: Result, pictures: Pictures) -> Chart | None:
    if not pictures.curves:
        return None

    def draw(ax: Axes) -> None:
        _dress_shares(ax, "other rows flagged by mistake", _caught(pictures))
        ax.plot([0, 1], [0, 1], **GUIDE)
        _each_class(ax, result, pictures, lambda c: (np.array(c.alarms), np.array(c.found)))

    caption = "The nearer the top left, the better. Guessing follows the dashes."
    caption += " The dot is this model." * bool(result.threshold)
    return Chart("Catches and false alarms (ROC)", caption, draw)


def precision_recall(result: Result, pictures: Pictures) -> Chart | None:
    if not pictures.curves:
        return None

    def draw(ax: Axes) -> None:
        first = pictures.curves[0]
        _dress_shares(ax, f"recall: {_caught(pictures)}", "precision: flags that are right")
        if len(pictures.curves) == 1:
            ax.axhline(first.positives / (first.positives + first.negatives), **GUIDE)
        _each_class(ax, result, pictures, lambda c: (np.array(c.found), _precision(c)))

    caption = "Catching more makes each flag less sure. Nearer the top right is better."
    return Chart("Precision and recall", caption, draw)


def calibration(result: Result, pictures: Pictures) -> Chart | None:
    curves = pictures.curves
    if not curves:
        return None

    def draw(ax: Axes) -> None:
        _dress_shares(ax, "predicted chance", "how often it happened")
        reach = min(1.1 * max(max(c.calibration.x + c.calibration.y) for c in curves), 1.0) or 1.0
        ax.plot([0, reach], [0, reach], **GUIDE)
        handles = [
            ax.plot(c.calibration.x, c.calibration.y, marker=marker, ms=5, lw=1.2, color=colour)[0]
            for c, colour, marker in zip(curves, COLOURS, MARKERS, strict=False)
        ]
        ax.set(xlim=(-0.02 * reach, 1.02 * reach), ylim=(-0.03 * reach, 1.03 * reach))
        _name_classes(ax, handles, curves)

    caption = "On the dashes, what is given a chance of 30% happens 30% of the time."
    return Chart("Calibration of the chances", caption, draw)


def confusion(result: Result, pictures: Pictures) -> Chart | None:
    counts = result.validation.confusion if result.validation else pictures.confusion
    if counts is None:
        return None
    cases = np.sum(counts, axis=1)
    shown = np.sort(np.argsort(-cases, kind="stable")[:MOST_CONFUSED])

    def draw(ax: Axes) -> None:
        dress(ax, "predicted", "actual")
        cells = np.array(counts)[np.ix_(shown, shown)]
        names = [spell(result.classes[k]) for k in shown]
        heads = names
        if max(map(text.cells, names)) * (len(names) + 1) > CONFUSION_CELLS:
            heads = list(ascii_uppercase[: len(names)])
            names = [f"{label(name, 23)}  {head}" for name, head in zip(names, heads, strict=True)]
        texts = [[_count(count, len(names)) for count in row] for row in cells]
        grid(ax, names, heads, np.nan_to_num(ratio(cells, cases[shown, None])), texts)

    caption = "Right answers lie on the diagonal. Shading is the share of each actual class."
    if len(shown) < len(cases):
        caption += f" These are the {len(shown)} commonest classes."
    return Chart("Right and wrong answers", caption, draw)


def _count(count: float, across: int) -> str:
    """Write a count in full if so many fit side by side, and otherwise in thousands or millions."""
    whole = short(count, 2)
    if count < 1e3 or (len(whole) + 1) * (across + 2) <= CONFUSION_CELLS:
        return whole
    return f"{short(count / 1e3, 2)}k" if count < 1e6 else f"{short(count / 1e6, 2)}M"


def thresholds(result: Result, pictures: Pictures) -> Chart | None:
    threshold = result.threshold
    if threshold is None or not pictures.curves:
        return None

    def draw(ax: Axes) -> None:
        curve = pictures.curves[0]
        _dress_shares(ax, f"chance from which {label(curve.label, 14)} is predicted", "")
        precision, recall = _precision(curve), np.array(curve.found)
        f1 = ratio(2 * precision * recall, precision + recall)
        handles = [
            ax.plot(curve.thresholds, each, color=colour, linestyle=dashes)[0]
            for each, colour, dashes in zip((recall, precision, f1), COLOURS, DASHES, strict=False)
        ]
        ax.axvline(threshold.value, **GUIDE)
        style.legend(ax, handles, ["recall", "precision", "F1"])

    caption = "A lower threshold catches more, and is wrong more often. The dashes mark this one."
    return Chart("Choosing the threshold", caption, draw)


def cost(result: Result, pictures: Pictures) -> Chart | None:
    threshold = result.threshold
    if threshold is None or not pictures.curves:
        return None
    curve, costs = pictures.curves[0], threshold.cost or {"fn": 1.0, "fp": 1.0}

    def draw(ax: Axes) -> None:
        measure = "cost per case" if threshold.cost else "answers that are wrong"
        dress(ax, f"chance from which {label(curve.label, 14)} is predicted", measure)
        missed = (1 - np.array(curve.found)) * curve.positives * costs["fn"]
        alarms = np.array(curve.alarms) * curve.negatives * costs["fp"]
        each = (missed + alarms) / (curve.positives + curve.negatives)
        own = each[_nearest(curve, threshold.value)]
        ax.plot(curve.thresholds, each, color=BLUE)
        _mark(ax, threshold.value, own)
        # Always giving the dearer answer can cost so much that the rest would look flat.
        top = min(each.max(), 3 * max(min(each[0], each[-1]), own))
        ax.set_ylim(0, 1.05 * top or 1.0)
        ax.xaxis.set_major_formatter(style.Percent())
        ax.yaxis.set_major_formatter(style.Plain() if threshold.cost else style.Percent())

    caption = f"A miss counts {short(costs['fn'])} and a false alarm {short(costs['fp'])}."
    return Chart("The cost of mistakes", f"{caption} The dot is this model's threshold.", draw)


def decision_boundary(result: Result, pictures: Pictures) -> Chart | None:
    plane = pictures.plane
    if plane is None:
        return None

    def draw(ax: Axes) -> None:
        dress(ax, *(f"component {k + 1} ({s:.0%} of variance)" for k, s in enumerate(plane.shares)))
        handles = [
            dots(ax, *points(cloud), colour, marker)
            for cloud, colour, marker in zip(plane.clouds, COLOURS, MARKERS, strict=False)
        ]
        _boundary(ax, plane, result.threshold.value if result.threshold else 0.5)
        style.legend(ax, handles, plane.labels)

    caption = "The rows on their two main axes. Across a black line, the predicted class changes."
    return Chart("Decision boundary", caption, draw)


def _boundary(ax: Axes, plane: Plane, threshold: float) -> None:
    """Draw, for each pair of classes, where they tie and no other class beats them."""
    margins, cloud = np.array(plane.margins), plane.clouds[0]
    margins[1, 0] -= np.log(threshold / (1 - threshold))
    x, y = np.meshgrid(*(np.linspace(a, b, MESH) for a, b in (cloud.x_span, cloud.y_span)))
    scores = np.tensordot(margins, [np.ones_like(x), x, y], 1)
    limits = ax.get_xlim(), ax.get_ylim()
    for k in np.unique(scores.argmax(axis=0))[1:]:
        lead = scores[k] - np.delete(scores, k, axis=0).max(axis=0)
        ax.contour(x, y, lead, [0.0], colors=INK, linewidths=1.3)
    ax.set(xlim=limits[0], ylim=limits[1])


def _dress_shares(ax: Axes, x: str, y: str) -> None:
    dress(ax, x, y)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(style.Percent())
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.03, 1.03))


def _each_class(
    ax: Axes, result: Result, pictures: Pictures, along: Callable[[Curve], tuple[Vector, Vector]]
) -> None:
    handles = []
    for curve, colour, dashes in zip(pictures.curves, COLOURS, DASHES, strict=False):
        x, y = along(curve)
        handles += ax.plot(x, y, color=colour, linestyle=dashes)
        if result.threshold:
            own = _nearest(curve, result.threshold.value)
            _mark(ax, x[own], y[own])
    _name_classes(ax, handles, pictures.curves)


def _name_classes(ax: Axes, handles: Sequence[Line2D], curves: Sequence[Curve]) -> None:
    if len(curves) > 1:
        style.legend(ax, handles, [curve.label for curve in curves])


def _mark(ax: Axes, x: float, y: float) -> None:
    ax.plot([x], [y], "o", markersize=8, color=ORANGE, mec="white", markeredgewidth=1.2)


def _caught(pictures: Pictures) -> str:
    first, *others = pictures.curves
    return "rows of the class caught" if others else f"'{label(first.label, 14)}' rows caught"


def _nearest(curve: Curve, threshold: float) -> int:
    return int(np.abs(np.array(curve.thresholds) - threshold).argmin())


def _precision(curve: Curve) -> Vector:
    caught = np.array(curve.found) * curve.positives
    return ratio(caught, caught + np.array(curve.alarms) * curve.negatives)
