"""A row's leverage among many classes is tr(W Q), however few rows are asked about."""

import numpy as np
import pytest

from slopewise.blocks.covariance import Covariance
from slopewise.blocks.dense import Dense
from slopewise.losses.logistic import Multinomial


@pytest.mark.parametrize("rows", [2, 60])
@pytest.mark.parametrize("coding", [Multinomial.against_first, Multinomial.symmetric])
def test_leverage_is_the_trace_of_the_rows_information_over_the_whole(coding, rows):
    rng, loss = np.random.default_rng(0), coding(4)
    X, margins = rng.normal(size=(rows, 5)), rng.normal(size=(rows, 3))
    inverse = Covariance(rng.normal(size=(15, 15)))
    own = (loss.hessian(Dense(X[[i]]), margins[[i]], None) for i in range(rows))
    expected = [np.trace(each @ inverse.matrix) for each in own]
    np.testing.assert_allclose(loss.leverage(Dense(X), margins, inverse)[0], expected)
