"""`model.plot`: each of a model's plots, on Matplotlib axes."""

from collections.abc import Callable, Iterator
from typing import Protocol

from matplotlib.axes import Axes
from matplotlib.font_manager import fontManager
from matplotlib.text import Text

from slopewise.errors import InputError
from slopewise.report.plots import classes, columns, errors, search
from slopewise.report.plots.chart import Chart
from slopewise.report.plots.style import AXIS_CELLS, label, legend_height, styled
from slopewise.results.pictures import Pictures, Shape
from slopewise.results.result import Result
from slopewise.tables.wording import listed, shown

Maker = Callable[[Result, Pictures], Chart | None]

SIZE = 6.0, 4.0  # inches

# Whichever of these are installed draw the characters that Matplotlib's own font lacks.
FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Hiragino Sans",
    "PingFang SC",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Yu Gothic",
    "Malgun Gothic",
)


class _Method(Protocol):
    def __call__(self, ax: Axes | None = None) -> Axes: ...


class _Plot:
    """A method of `Plots` that draws the chart of `make`, if the model has one."""

    def __init__(self, make: Maker, summary: str) -> None:
        self.make, self.__doc__ = make, summary

    def __get__(self, plots: "Plots", owner: type) -> _Method:
        def method(ax: Axes | None = None) -> Axes:
            chart = self.make(plots._result, plots._pictures)
            if chart is None:
                raise InputError(
                    f"This model has no {self.make.__name__} plot. It has {', '.join(plots)}."
                )
            return drawn(chart, ax)

        method.__name__ = self.make.__name__
        method.__doc__ = f"{self.__doc__} Draws on `ax` or a new figure, and returns the axes."
        return method


class Plots:
    """A model's plots. Each draws on `ax`, or on a new figure, and returns the axes.

    Iterating gives the names of those that apply to the model. Any other raises `InputError`.

    Examples
    --------
    >>> import slopewise as sw
    >>> from matplotlib.figure import Figure
    >>> table = {"size": [50, 60, 70, 80, 90, 100], "price": [152, 178, 211, 242, 268, 301]}
    >>> model = sw.fit(table, target="price")
    >>> model.plot.predicted(ax=Figure().add_subplot()).get_xlabel()
    'predicted price'
    """

    effects = _Plot(columns.effects, "The largest effects, with their intervals.")
    importance = _Plot(columns.importance, "How far each column moves the prediction.")
    predicted = _Plot(errors.predicted, "Actual values against predictions.")
    residuals = _Plot(errors.residuals, "Residuals against predictions, with a smoother.")
    quantiles = _Plot(errors.quantiles, "Residuals against normal quantiles.")
    leverage = _Plot(errors.leverage, "Residuals against leverage.")
    roc = _Plot(classes.roc, "The ROC curve.")
    precision_recall = _Plot(classes.precision_recall, "Precision against recall.")
    calibration = _Plot(classes.calibration, "Observed shares against predicted probabilities.")
    confusion = _Plot(classes.confusion, "The confusion matrix.")
    thresholds = _Plot(classes.thresholds, "Precision, recall and F1 against the threshold.")
    cost = _Plot(classes.cost, "The cost of mistakes against the threshold.")
    decision_boundary = _Plot(classes.decision_boundary, "The classes on two components.")
    validation_curve = _Plot(search.validation_curve, "The score of each setting that was tried.")
    coefficient_path = _Plot(search.coefficient_path, "Coefficients against the penalty.")
    explained_variance = _Plot(search.explained_variance, "Each component's share of variance.")
    loss_curve = _Plot(search.loss_curve, "Gradient descent's loss at each step.")
    scores = _Plot(search.scores, "The error on unseen rows, fitted rows and of the baseline.")
    missing = _Plot(columns.missing, "The columns with the most gaps.")
    overlap = _Plot(columns.overlap, "How much of each collinear column the others explain.")
    neighbours = _Plot(errors.neighbours, "Each residual against the one before it.")

    def __init__(
        self, result: Result, pictures: Pictures, trace: Callable[[str], Shape | None] | None = None
    ) -> None:
        self._result, self._pictures, self._trace = result, pictures, trace

    def shape(self, column: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw the prediction along a column, by default the one that matters most.

        A loaded model has the twelve that matter most, and those that its findings name.
        """
        shapes = self._pictures.shapes
        found = next((each for each in shapes if column in (None, each.column)), None)
        if found is None and column is not None and self._trace:
            found = self._trace(column)
        if found is None:
            raise InputError(
                f"The model holds no shape of '{shown(str(column))}'. Name one of "
                f"{listed([each.column for each in shapes])}."
            )
        return drawn(columns.shape(self._result, found), ax)

    def __iter__(self) -> Iterator[str]:
        yield from ["shape"] * bool(self._pictures.shapes)
        for name, each in vars(Plots).items():
            if isinstance(each, _Plot) and each.make(self._result, self._pictures):
                yield name

    def __dir__(self) -> list[str]:
        return list(self)

    def __repr__(self) -> str:
        return f"Plots: {', '.join(self)}"


def drawn(chart: Chart, ax: Axes | None) -> Axes:
    """Draw a chart with its title on the user's axes, or on those of a new pyplot figure."""
    installed = {font.name for font in fontManager.ttflist}
    fonts = ["sans-serif", *(name for name in FALLBACK_FONTS if name in installed)]
    with styled(**{"font.family": fonts}):
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.figure(figsize=SIZE, layout="constrained").add_subplot()
        chart.draw(ax)
        pad = 8 + legend_height(ax)
        ax.set_title(label(chart.title, AXIS_CELLS), loc="center", pad=pad, parse_math=False)
        # Axes that were made outside this style have texts of their own already.
        for text in ax.findobj(Text):
            text.set_fontfamily(fonts)
    return ax
