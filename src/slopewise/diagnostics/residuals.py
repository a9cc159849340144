"""What a fit left unexplained in some of its rows, and the means to search it for patterns."""

from functools import cached_property

import numpy as np

from slopewise.blocks.block import Matrix
from slopewise.blocks.covariance import Covariance
from slopewise.design.predictor import Predictor
from slopewise.solvers.cholesky import cholesky
from slopewise.sources.source import Rows
from slopewise.tables.batch import Batch

# All numeric columns are screened, on about this many cells, and only the likeliest are tested.
SCREEN_CELLS, FEWEST_SCREENED = 200_000, 200
SUSPECTS = 8

# With more numbers in a row than this, a Gram matrix of the sample would cost more than all checks.
WIDEST_REFIT, MOST_TERMS_REFIT = 64, 500

# Values are clipped at this many standard deviations wherever a few rows could pass for a pattern.
CLIP = 3.0


def standardised(values: Matrix) -> Matrix:
    """Return values (or each row of them) with mean 0 and variance 1, and with 0 for a gap."""
    present = ~np.isnan(values)
    count = np.maximum(present.sum(axis=-1, keepdims=True), 1)
    mean = np.where(present, values, 0.0).sum(axis=-1, keepdims=True) / count
    centred = np.where(present, values - mean, 0.0)
    spread = np.sqrt(np.vecdot(centred, centred)[..., None] / count)
    scaled: Matrix = centred / np.where(spread > 1e-14 * np.abs(mean), spread, np.inf)
    return scaled


def tamed(values: Matrix) -> Matrix:
    """Return values standardised, with no outlier left to dominate a sum."""
    return standardised(standardised(values).clip(-CLIP, CLIP))


class Residuals:
    """The residuals of some rows, with a column for each class that is judged against the rest.

    `scores` are the weighted residuals, and `curvatures` the weights with which least squares
    would take one more step. `inverse` is the inverse information, if these rows are all.
    """

    def __init__(
        self, batch: Batch, rows: Rows, predictor: Predictor, inverse: Covariance | None
    ) -> None:
        self.batch, self.rows, self._inverse = batch, rows, inverse
        self.margins = rows.X.times(predictor.coefficients)
        weights, loss = rows.each_weight[:, None], predictor.rule.loss
        if loss is None:
            self.scores, self.curvatures = weights * (rows.y - self.margins), weights
        else:
            p = loss.probabilities(self.margins)
            judged = np.arange(p.shape[1]) if p.shape[1] > 2 else np.array([1])
            p = p[:, judged]
            self.scores = weights * ((rows.y[:, None] == judged) - p)
            self.curvatures = weights * np.maximum(p * (1 - p), 1e-12)
        layout = predictor.design.layout
        self.numbers = [name for name in layout.columns if batch[name].kind != "category"]
        self.categories = [name for name in layout.columns if batch[name].kind == "category"]

    def __len__(self) -> int:
        return len(self.batch)

    @cached_property
    def pearson(self) -> Matrix:
        """The residuals on a scale where all should have the same variance."""
        pearson: Matrix = self.scores / np.sqrt(self.curvatures)
        return pearson

    @cached_property
    def screened(self) -> Matrix:
        """A row for each of `numbers`, with its values in every `stride`th row."""
        values = [self.batch[name].values[:: self.stride] for name in self.numbers]
        return np.array(values) if values else np.zeros((0, len(self.pearson[:: self.stride])))

    @cached_property
    def whole_numbers(self) -> list[str]:
        """The columns that seem to hold only whole numbers."""
        values = self.screened[:, :FEWEST_SCREENED]
        broken = (np.abs(values - np.rint(values)) > 0).any(axis=1)
        return [self.numbers[k] for k in np.flatnonzero(~broken)]

    @property
    def stride(self) -> int:
        wanted = max(SCREEN_CELLS // max(len(self.numbers), 1), FEWEST_SCREENED)
        return max(len(self) // wanted, 1)

    def suspects(self, values: Matrix) -> list[str]:
        """Return the numeric columns with which some column of `values` seems to vary most."""
        if len(self.numbers) <= SUSPECTS:
            return self.numbers
        signal = tamed(values[:: self.stride].T).T
        strength = sum(((power @ signal) ** 2).sum(axis=1) for power in self._powers)
        return [self.numbers[k] for k in np.argsort(-strength, kind="stable")[:SUSPECTS]]

    def beyond_terms(self, Z: Matrix, output: int = 0) -> Matrix:
        """Return what the model's terms cannot explain of some columns.

        Where the terms are too many to refit, only the intercept is taken out. Any gain from
        adding the columns to the model is then understated.
        """
        weights, inverse = self.curvatures[:, output], self._inverses[output]
        rest: Matrix = Z - weights @ Z / weights.sum()
        if inverse is not None:
            X = self.rows.X
            rest -= X.times(inverse.times(X.transposed_times(rest * weights[:, None])))
        return rest

    @property
    def can_refit(self) -> bool:
        """Whether `beyond_terms` takes out all the terms."""
        return self._inverses[0] is not None

    @cached_property
    def _inverses(self) -> list[Covariance | None]:
        X, outputs = self.rows.X, self.scores.shape[1]
        if self._inverse is not None and outputs == 1:
            return [self._inverse]
        if X.stored * outputs > WIDEST_REFIT or X.shape[1] * outputs > MOST_TERMS_REFIT:
            return [None] * outputs
        return [cholesky(X.gram(weights)).inverse() for weights in self.curvatures.T]

    @cached_property
    def _powers(self) -> list[Matrix]:
        """The first three powers of each screened column, each free of the lower ones."""
        powers = [tamed(self.screened)]
        for _ in range(2):
            higher = powers[-1] * powers[0]
            higher -= higher.mean(axis=1, keepdims=True)
            for lower in powers:
                higher -= lower * np.vecdot(lower, higher)[:, None] / lower.shape[1]
            powers.append(higher / np.maximum(higher.std(axis=1, keepdims=True), 1e-6))
        return powers
