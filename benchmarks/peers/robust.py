"""What a statsmodels user writes in place of `slopewise fit --robust HC3 --folds 0`.

python -m benchmarks.peers.robust FILE TARGET
"""

import sys

import pandas as pd
from statsmodels.regression.linear_model import OLS


def fitted(table, target):
    """Return the fit and its printed table. Dummies are quicker to make than a formula's terms."""
    X = pd.get_dummies(table.drop(columns=target), drop_first=True, dtype=float)
    fit = OLS(table[target], X.assign(Intercept=1.0)).fit(cov_type="HC3")
    return fit, str(fit.summary())


if __name__ == "__main__":
    print(fitted(pd.read_csv(sys.argv[1]), sys.argv[2])[1])
