"""Scores of predictions: functions of arrays, over summaries that merge."""

from slopewise.metrics.functions import (
    accuracy,
    auc,
    average_precision,
    brier,
    confusion_matrix,
    f1,
    log_loss,
    log_loss_from_logits,
    mae,
    precision,
    r2,
    recall,
    rmse,
    sigmoid,
)

__all__ = [
    "accuracy",
    "auc",
    "average_precision",
    "brier",
    "confusion_matrix",
    "f1",
    "log_loss",
    "log_loss_from_logits",
    "mae",
    "precision",
    "r2",
    "recall",
    "rmse",
    "sigmoid",
]
