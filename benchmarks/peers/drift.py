"""What a pandas and SciPy user writes in place of `slopewise check`, for a numeric target.

python -m benchmarks.peers.drift MODEL TRAINING FILE TARGET
"""

import pickle
import sys
from pathlib import Path

import pandas as pd
from scipy import stats
from sklearn import metrics


def _compared(old, new):
    if pd.api.types.is_numeric_dtype(old):
        test = stats.ks_2samp(old.dropna(), new.dropna(), method="asymp")
        unseen = (new < old.min()).sum() + (new > old.max()).sum()
    else:
        counts = pd.DataFrame({"old": old.value_counts(), "new": new.value_counts()}).fillna(0)
        test, unseen = stats.chi2_contingency(counts), counts["new"][counts["old"] == 0].sum()
    return {"p": test.pvalue, "unseen": unseen, "missing": new.isna().mean()}


def checked(pipeline, training, new, target):
    """Return a text of the scores on new rows, and of a test for drift in each column."""
    y, predicted = new[target], pipeline.predict(new)
    scores = metrics.r2_score, metrics.root_mean_squared_error, metrics.mean_absolute_error
    drift = pd.DataFrame({name: _compared(training[name], new[name]) for name in training})
    return f"{pd.Series({score.__name__: score(y, predicted) for score in scores})}\n{drift.T}"


if __name__ == "__main__":
    model_file, *files, target = sys.argv[1:]
    print(checked(pickle.loads(Path(model_file).read_bytes()), *map(pd.read_csv, files), target))
