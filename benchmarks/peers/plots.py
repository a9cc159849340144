"""What a Matplotlib and scikit-learn user writes in place of `slopewise fit --report`.

python -m benchmarks.peers.plots FILE TARGET REPORT
"""

import base64
import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.model_selection import cross_val_predict

from benchmarks.peers.pipeline import coefficients, prepared

# Scatter plots draw a sample, as slopewise's do.
MOST_POINTS = 20_000


def _of_numbers(axes, y, predicted):
    some = slice(None, None, 1 + len(y) // MOST_POINTS)
    residuals = (y - predicted)[some]
    axes("Actual and predicted").plot(predicted[some], y[some], ".")
    axes("Residuals").plot(predicted[some], residuals, ".")
    axes("Normal quantiles").plot(*stats.probplot(residuals, fit=False), ".")
    axes("Distribution of residuals").hist(residuals, 40)
    return {"r2": metrics.r2_score(y, predicted), "mae": metrics.mean_absolute_error(y, predicted)}


def _of_classes(axes, y, probability):
    precision, recall, thresholds = metrics.precision_recall_curve(y, probability)
    axes("ROC").plot(*metrics.roc_curve(y, probability)[:2])
    axes("Precision and recall").plot(recall, precision)
    axes("Thresholds").plot(thresholds, precision[:-1], thresholds, recall[:-1])
    axes("Calibration").plot(*calibration_curve(y, probability, n_bins=10)[::-1], "o-")
    axes("Confusion").imshow(metrics.confusion_matrix(y, probability > 0.5))
    scores = metrics.log_loss, metrics.roc_auc_score
    return {score.__name__: score(y, probability) for score in scores}


def _image(figure):
    figure.savefig(picture := io.BytesIO(), format="png")
    return f'<img src="data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}">'


def report(table, target, path):
    """Write a page of scores, coefficients and about ten plots, for a number or two classes."""
    (X, y, pipeline, folds, _), figures = prepared(table, target), []

    def axes(title):
        figures.append(Figure(figsize=(6, 4)))
        return figures[-1].add_subplot(title=title)

    if hasattr(pipeline, "predict_proba"):
        y = (y == y.max()).to_numpy()
        predicted = cross_val_predict(pipeline, X, y, cv=folds, method="predict_proba")[:, 1]
        scores = _of_classes(axes, y, predicted)
    else:
        predicted = cross_val_predict(pipeline, X, y := y.to_numpy(), cv=folds)
        scores = _of_numbers(axes, y, predicted)
    effects = coefficients(pipeline.fit(X, y))
    largest = effects[0].sort_values(key=np.abs).tail(12)
    axes("Largest effects").barh(largest.index, largest)
    for name in list(X.select_dtypes("number"))[:4]:
        along = pd.DataFrame({"x": X[name], "actual": y, "predicted": predicted})
        means = along.groupby(pd.qcut(along["x"], 20, duplicates="drop")).mean()
        axes(name).plot(means["x"], means["predicted"], "-", means["x"], means["actual"], "o")
    parts = pd.DataFrame([scores]).to_html(), effects.to_html(), *map(_image, figures)
    Path(path).write_text("\n".join(parts))


if __name__ == "__main__":
    report(pd.read_csv(sys.argv[1]), *sys.argv[2:])
