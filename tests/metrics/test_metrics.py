"""The metrics agree with scikit-learn's, and their summaries merge."""

from functools import reduce

import numpy as np
import pytest
from sklearn import metrics as peer

import slopewise as sw
from slopewise.metrics import ranking

rng = np.random.default_rng(0)
WEIGHTS = rng.integers(0, 4, 200)
NUMBERS = 1e6 + rng.normal(size=(2, 200))
TWO, THREE = rng.integers(0, 2, (2, 200)), rng.choice(list("abc"), (2, 200))
TIED = rng.integers(1, 20, 200) / 20
SHARES = rng.dirichlet(np.ones(3), 200)
MACRO = {"average": "macro"}


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("name", "theirs", "arguments", "options"),
    [
        ("rmse", peer.root_mean_squared_error, NUMBERS, {}),
        ("mae", peer.mean_absolute_error, NUMBERS, {}),
        ("r2", peer.r2_score, NUMBERS, {}),
        ("log_loss", peer.log_loss, (TWO[0], TIED), {}),
        ("log_loss", peer.log_loss, (THREE[0], SHARES), {}),
        ("brier", peer.brier_score_loss, (TWO[0], TIED), {}),
        ("brier", peer.brier_score_loss, (THREE[0], SHARES), {}),
        ("auc", peer.roc_auc_score, (TWO[0], TIED), {}),
        ("auc", peer.roc_auc_score, (THREE[0], SHARES), {"multi_class": "ovr"}),
        ("average_precision", peer.average_precision_score, (TWO[0], TIED), {}),
        ("average_precision", peer.average_precision_score, (THREE[0], SHARES), {}),
        ("accuracy", peer.accuracy_score, THREE, {}),
        ("confusion_matrix", peer.confusion_matrix, THREE, {}),
        ("precision", peer.precision_score, TWO, {}),
        ("precision", peer.precision_score, THREE, MACRO),
        ("recall", peer.recall_score, TWO, {}),
        ("f1", peer.f1_score, TWO, {}),
        ("f1", peer.f1_score, THREE, MACRO),
    ],
)
def test_each_metric_is_scikit_learns(name, theirs, arguments, options, weights):
    wanted = theirs(*arguments, sample_weight=weights, **options)
    np.testing.assert_allclose(getattr(sw.metrics, name)(*arguments, weights), wanted, 1e-9)


def test_log_loss_from_logits_survives_the_tails():
    assert sw.metrics.log_loss_from_logits([1, 0], [-800, 800]) == 800


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("rmse", ([1, 2], [1])),
        ("mae", ([1, np.nan], [1, 2])),
        ("log_loss", ([0, 1], [2, 0.5])),
        ("auc", ([0, 1, 2], [0.1, 0.2, 0.3])),
        ("f1", ([0, 1], [0, 1], [-1, 1])),
    ],
)
def test_bad_arguments_are_refused(name, arguments):
    with pytest.raises(sw.InputError):
        getattr(sw.metrics, name)(*arguments)


@pytest.mark.parametrize("share", [0.4, 0.001])
@pytest.mark.parametrize("order", ["shuffled", "by class", "by score"])
@pytest.mark.parametrize("model", ["useless", "fair", "nearly perfect", "skewed", "tied"])
def test_condensed_rankings_are_small_and_within_their_stated_error(share, order, model):
    rng = np.random.default_rng(2)
    y = rng.random(200_000) < share
    scores = rng.normal(size=len(y)) + {"useless": 0, "nearly perfect": 5}.get(model, 2) * y
    if model == "skewed":
        scores = 1e-6 * np.exp(3 * scores) - 7
    if model == "tied":
        scores[::2] = scores[::2].round()
    rows = np.argsort({"by class": y, "by score": scores}.get(order, 0 * y), kind="stable")
    parts = [ranking.Ranking.of(scores[k], y[k], np.ones(len(k))) for k in np.split(rows, 8)]
    merged = reduce(lambda a, b: a.merge(b.condensed()).condensed(), parts)
    concordant, pairs, precisions, positives = merged.sums()
    assert len(merged.scores) <= ranking.FEW_SCORES
    expected = sw.metrics.auc(y, scores), sw.metrics.average_precision(y, scores)
    assert (concordant / pairs, precisions / positives) == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize("share", [0.3, 0.002])
def test_a_long_ranking_stays_bounded_and_within_its_stated_error(share):
    rng = np.random.default_rng(1)
    y = rng.random(1_200_000) < share
    scores = rng.normal(size=len(y)) + 2 * y
    parts = zip(np.split(scores, 6), np.split(y, 6), np.split(np.ones(len(y)), 6), strict=True)
    merged = reduce(ranking.Ranking.merge, (ranking.Ranking.of(*part) for part in parts))
    concordant, pairs, precisions, positives = merged.sums()
    assert len(merged.scores) <= ranking.MOST_SCORES
    assert concordant / pairs == pytest.approx(sw.metrics.auc(y, scores), abs=1e-5)
    assert precisions / positives == pytest.approx(
        sw.metrics.average_precision(y, scores), abs=1e-4
    )
