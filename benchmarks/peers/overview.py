"""What a pandas user writes in place of `slopewise explore`, for a numeric target.

python -m benchmarks.peers.overview FILE TARGET
"""

import sys

import pandas as pd
from sklearn.decomposition import PCA


def overview(table, target):
    """Return a text of the columns, gaps, outliers, correlations and principal components."""
    numbers = table.select_dtypes("number")
    described, correlations = numbers.describe(), numbers.corr()
    low, high = described.loc["25%"], described.loc["75%"]
    outliers = (numbers.lt(low - 3 * (high - low)) | numbers.gt(high + 3 * (high - low))).sum()
    by_level = [
        table.groupby(name)[target].agg(["size", "mean"]) for name in table if name not in numbers
    ]
    scaled = (numbers - described.loc["mean"]) / described.loc["std"]
    shares = PCA().fit(scaled.drop(columns=target).fillna(0)).explained_variance_ratio_
    parts = described, table.isna().mean(), outliers, correlations, *by_level, shares
    return "\n".join(map(str, parts))


if __name__ == "__main__":
    print(overview(pd.read_csv(sys.argv[1]), sys.argv[2]))
