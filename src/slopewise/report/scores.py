"""Scores on unseen rows, as text."""

from collections.abc import Sequence

from slopewise.report import text
from slopewise.report.digits import NONE, justified, rounded, short
from slopewise.results.result import Assessment, Metric
from slopewise.tables.column import Label, spell

METRIC_NAMES = {
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "squared_error": "squared error",
    "log_loss": "log loss",
    "brier": "Brier score",
    "auc": "AUC",
    "average_precision": "average precision",
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "cost": "cost per case",
}

# Scores on a scale of 0 to 1 are read to three decimals at least and four at most.
_UNITLESS = set(METRIC_NAMES) - {"rmse", "mae", "squared_error", "cost"}


def score(name: str, value: float | None, error: float | None) -> str:
    """Write a metric's value to the digits that its standard error allows."""
    if value is None or name not in _UNITLESS or abs(value) >= 100:
        return justified(value, error) if abs(value or 0) < 1e6 * (error or 0) else rounded(value)
    decimals = 4 if error and error < 0.001 else 3
    return f"{round(value, decimals) + 0.0:.{decimals}f}"


def metric_table(metrics: dict[str, Metric]) -> list[str]:
    """Return each metric beside its standard error, its baseline and its training score."""
    rows = [["", "model", "± s.e.", "baseline", "training"]]
    for name, each in metrics.items():
        figures = each.value, each.std_error, each.baseline, each.training
        rows.append([METRIC_NAMES[name], *(score(name, x, each.std_error) for x in figures)])
    return text.table(rows)


def class_tables(assessment: Assessment, classes: Sequence[Label]) -> list[str]:
    """Return the confusion matrix of two classes, or a line for each of more."""
    if assessment.confusion is None:
        return []
    names = [spell(label) for label in classes]
    if len(classes) == 2:
        heads = [f"predicted {name if len(name) <= 18 else name[:17] + '…'}" for name in names]
        counts = zip(names, assessment.confusion, strict=True)
        rows = [["", *heads], *([f"actual {name}", *map(short, row)] for name, row in counts)]
    else:
        rows = [["class", "cases", "precision", "recall", "F1", "AUC"]]
        for each in assessment.classes:
            figures = each.precision, each.recall, each.f1, each.auc
            cells = (NONE if x is None else f"{x:.3f}" for x in figures)
            rows.append([spell(each.class_), short(each.cases), *cells])
    return ["", *text.table(rows)]
