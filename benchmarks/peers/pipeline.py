"""What a pandas and scikit-learn user writes in place of the slopewise commands.

python pipeline.py fit FILE TARGET MODEL
python pipeline.py predict MODEL FILE OUTPUT
"""

import pickle
import sys
from pathlib import Path

import pandas as pd


def encoder(X, **one_hot):
    """Return the step that standardises numbers, encodes categories and fills any gaps."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = X.select_dtypes("number")
    imputer = [SimpleImputer()] if numbers.isna().any(axis=None) else []
    return make_column_transformer(
        (make_pipeline(*imputer, StandardScaler()), list(numbers)),
        (OneHotEncoder(handle_unknown="ignore", **one_hot), list(X.columns.drop(numbers.columns))),
    )


def fit(file, target, model_file):
    from sklearn.linear_model import LinearRegression, LogisticRegression
    from sklearn.model_selection import KFold, StratifiedKFold, cross_validate
    from sklearn.pipeline import make_pipeline

    X = pd.read_csv(file).dropna()
    y = X.pop(target)
    if y.nunique() == 2:
        model, split = LogisticRegression(max_iter=1000), StratifiedKFold
        scoring = ["neg_log_loss", "roc_auc", "accuracy"]
    else:
        model, split = LinearRegression(), KFold
        scoring = ["neg_root_mean_squared_error", "neg_mean_absolute_error", "r2"]
    pipeline = make_pipeline(encoder(X, drop="first"), model)
    scores = cross_validate(pipeline, X, y, scoring=scoring, cv=split(shuffle=True, random_state=0))
    pipeline.fit(X, y)
    print(pd.DataFrame(scores).mean())
    print(pd.Series(model.coef_.ravel(), pipeline[0].get_feature_names_out()))
    Path(model_file).write_bytes(pickle.dumps(pipeline))


def predict(model_file, file, output):
    pipeline = pickle.loads(Path(model_file).read_bytes())
    pd.DataFrame({"prediction": pipeline.predict(pd.read_csv(file))}).to_csv(output, index=False)


if __name__ == "__main__":
    {"fit": fit, "predict": predict}[sys.argv[1]](*sys.argv[2:])
