"""What a pandas and scikit-learn user writes in place of `slopewise fit`.

python -m benchmarks.peers.pipeline FILE TARGET MODEL
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def encoder(X, **one_hot):
    """Return the step that standardises numbers, encodes categories and fills any gaps."""
    numbers = X.select_dtypes("number")
    imputer = [SimpleImputer()] if numbers.isna().any(axis=None) else []
    return make_column_transformer(
        (make_pipeline(*imputer, StandardScaler()), list(numbers)),
        (OneHotEncoder(handle_unknown="ignore", **one_hot), list(X.columns.drop(numbers.columns))),
    )


def prepared(table, target):
    """Return the columns, the target, a pipeline that suits them, its folds and its metrics."""
    X = table.dropna(subset=target)
    y = X.pop(target)
    if y.nunique() == 2 or not pd.api.types.is_numeric_dtype(y):
        model, split = LogisticRegression(max_iter=1000), StratifiedKFold
        scoring = ["neg_log_loss", "accuracy", "roc_auc" if y.nunique() == 2 else "roc_auc_ovr"]
    else:
        model, split = LinearRegression(), KFold
        scoring = ["r2", "neg_root_mean_squared_error", "neg_mean_absolute_error"]
    pipeline = make_pipeline(encoder(X, drop="first"), model)
    return X, y, pipeline, split(shuffle=True, random_state=0), scoring


def coefficients(pipeline):
    return pd.DataFrame(np.atleast_2d(pipeline[-1].coef_).T, pipeline[0].get_feature_names_out())


def fitted(table, target):
    """Return a fitted pipeline, and a text of its cross-validated scores and its coefficients."""
    X, y, pipeline, folds, scoring = prepared(table, target)
    scores = pd.DataFrame(cross_validate(pipeline, X, y, scoring=scoring, cv=folds)).mean()
    return pipeline.fit(X, y), f"{scores}\n{coefficients(pipeline)}"


if __name__ == "__main__":
    file, target, model_file = sys.argv[1:]
    pipeline, text = fitted(pd.read_csv(file), target)
    print(text)
    Path(model_file).write_bytes(pickle.dumps(pipeline))
