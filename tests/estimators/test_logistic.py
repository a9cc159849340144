"""The logistic estimators against R, scikit-learn run to convergence, and its protocol."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from real import table
from scipy import sparse
from sklearn import config_context, linear_model
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer, log_loss
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from slopewise import InputError, LogisticRegression, LogisticRegressionCV
from slopewise.errors import AliasWarning, SeparationWarning

PENALISED = json.loads((Path(__file__).parents[1] / "reference/penalised.json").read_text())


def draw(classes=2, rows=150):
    rng = np.random.default_rng(classes)
    X = rng.normal(size=(rows, 4))
    return X, (X[:, :classes] + rng.gumbel(size=(rows, classes))).argmax(axis=1)


def tuned(**parameters):
    return LogisticRegressionCV(use_legacy_attributes=False, **parameters)


@parametrize_with_checks([LogisticRegression(), LogisticRegressionCV(Cs=3, cv=3)])
def test_the_estimator_protocol(estimator, check):
    check(estimator)


@pytest.mark.parametrize("case", [c for c in PENALISED if c["estimator"] == "LogisticRegression"])
def test_penalised_fits_agree_with_glmnet(case):
    frame = table("/".join(case["data"]))[[*case["features"], case["target"]]].dropna()
    X = frame[case["features"]].to_numpy(float)
    X = (X - X.mean(axis=0)) / X.std(axis=0) if case["standardize"] else X
    model = LogisticRegression(**case["params"]).fit(X, frame[case["target"]] == case["positive"])
    assert model.coef_[0] == pytest.approx(case["coef"], rel=1e-6, abs=0)
    assert model.intercept_[0] == pytest.approx(case["intercept"], rel=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0.0, 0.4, 1.0])
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"class_weight": {0: 3.0}}])
def test_the_objective_is_scikit_learns(classes, l1_ratio, options):
    X, y = draw(classes)
    options = {"C": 0.1, "l1_ratio": l1_ratio, **options}
    theirs = linear_model.LogisticRegression(
        solver="saga", tol=1e-11, max_iter=10_000, random_state=0, **options
    )
    ours = LogisticRegression(**options).fit(X, y)
    assert ours.coef_ == pytest.approx(theirs.fit(X, y).coef_, abs=1e-7)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=1e-7)


@pytest.mark.parametrize(
    "store",
    [np.asfortranarray, sparse.csc_array, sparse.coo_matrix, pd.DataFrame, pl.DataFrame, np.int16],
)
def test_the_container_does_not_matter(store):
    X, y = draw(3)
    X = np.round(10 * X)
    model = pickle.loads(pickle.dumps(LogisticRegression().fit(store(X), y)))
    wanted = LogisticRegression().fit(X, y).predict_log_proba(X)
    assert model.predict_log_proba(store(X)) == pytest.approx(wanted, abs=1e-8)


@pytest.mark.parametrize(
    "names",
    [[-5, 0, 10**12], [2, 5, 9], [1.0, 2.0, 7.0], ["a", "b", "c"], np.array(["a", "b", "c"], "O")],
)
def test_labels_come_back_as_spelt_however_rare(names):
    X, y = draw(2, 3000)
    y = 2 * y
    y[1] = 1
    model = LogisticRegression().fit(X, np.array(names)[y])
    assert model.classes_.tolist() == list(names)
    assert (model.predict(X) == np.array(names)[LogisticRegression().fit(X, y).predict(X)]).all()


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([0.5, 1.5], "continuous"),
        ([0, np.nan], "NaN"),
        (["a", None], "missing"),
        (pd.array([True, None], "boolean"), "missing"),
        ([1, 1], "one class"),
    ],
)
def test_unusable_labels_are_refused(labels, cause):
    with pytest.raises(InputError, match=cause):
        LogisticRegression().fit([[0.0], [1.0]], labels)


def test_separation_names_only_the_column_to_blame():
    X, y = draw()
    frame = pd.DataFrame(X, columns=list("abcd")).assign(refunded=y)
    with pytest.warns(SeparationWarning, match=r"by 'refunded'\."):
        LogisticRegression(C=np.inf).fit(frame, y)


def test_dependent_columns_share_their_effect_and_are_named():
    X, y = draw(3)
    with pytest.warns(AliasWarning, match="x0, x4"):
        model = LogisticRegression(C=np.inf).fit(np.c_[X, 2 * X[:, 0]], y)
    whole = LogisticRegression(C=np.inf).fit(X, y).coef_[:, :1]
    assert model.coef_[:, [0, 4]] == pytest.approx(whole * [0.2, 0.4])


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_a_warm_start_at_the_optimum_takes_one_step(l1_ratio):
    X, y = load_wine(return_X_y=True)
    model = LogisticRegression(warm_start=True, l1_ratio=l1_ratio).fit(X, y)
    cold = model.coef_
    assert model.fit(X, y).n_iter_ == 1
    assert model.coef_ == pytest.approx(cold, abs=1e-8)
    assert model.fit(X[:, :3], y > 0).coef_.shape == (1, 3)


def test_gradient_descent_reaches_the_optimum_or_warns():
    X, y = draw(3)
    X *= [1000, 1, 1, 0.01]
    model = LogisticRegression(solver="gd", learning_rate=1.0, steps=500).fit(X, y)
    assert model.coef_ == pytest.approx(LogisticRegression().fit(X, y).coef_, rel=1e-6)
    penalty = (model.coef_**2).sum() / (2 * len(y))
    assert model.loss_history_[-1] == pytest.approx(log_loss(y, model.predict_proba(X)) + penalty)
    with pytest.warns(ConvergenceWarning, match="scaling"):
        model.set_params(scale=False, learning_rate=1e-7).fit(X, y)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("cv", [StratifiedKFold(3), TimeSeriesSplit(2)])
def test_each_score_is_that_of_a_fit_to_its_fold(classes, cv):
    X, y = draw(classes)
    weights, Cs = np.random.default_rng(0).uniform(0, 2, len(y)), [1.0, 0.05, 20.0]
    model = tuned(Cs=Cs, l1_ratios=[0, 0.7], cv=cv, class_weight={0: 2}).fit(X, y, weights)
    splits = list(cv.split(X, y))
    for (fold, r, c), score in np.ndenumerate(model.scores_):
        train, test = splits[fold]
        alone = LogisticRegression(C=Cs[c], l1_ratio=[0, 0.7][r], class_weight={0: 2})
        chances = alone.fit(X[train], y[train], weights[train]).predict_proba(X[test])
        assert -score == pytest.approx(log_loss(y[test], chances, sample_weight=weights[test]))
    best = LogisticRegression(C=model.C_, l1_ratio=model.l1_ratio_, class_weight={0: 2})
    assert model.coef_ == pytest.approx(best.fit(X, y, weights).coef_, abs=1e-8)


@pytest.mark.parametrize("refit", [True, False])
@pytest.mark.parametrize("legacy", [True, False])
def test_tuning_sets_scikit_learns_attributes(refit, legacy):
    X, y = load_iris(return_X_y=True)
    options = {"Cs": [0.1, 10], "l1_ratios": [0.0], "scoring": "neg_brier_score", "refit": refit}
    options |= {"solver": "newton-cholesky", "tol": 1e-12, "use_legacy_attributes": legacy}
    ours = LogisticRegressionCV(**options).fit(X, y)
    theirs = linear_model.LogisticRegressionCV(**options).fit(X, y)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    for name in ("C_", "l1_ratio_", "coef_", "intercept_", "scores_", "coefs_paths_"):
        got, wanted = getattr(ours, name), getattr(theirs, name)
        if isinstance(wanted, dict):
            got, wanted = (np.array([each[k] for k in range(3)]) for each in (got, wanted))
        assert got == pytest.approx(wanted, abs=1e-6)


def test_metadata_reaches_the_splitter_and_the_scorer():
    X, y = draw()
    groups, weights = np.arange(len(y)) % 7, np.linspace(0.1, 3, len(y))
    wanted = tuned(cv=list(GroupKFold(3).split(X, y, groups))).fit(X, y, weights).scores_
    with config_context(enable_metadata_routing=True):
        scorer = get_scorer("neg_log_loss").set_score_request(sample_weight=True)
        for scoring in (None, scorer):
            model = tuned(cv=GroupKFold(3), scoring=scoring).fit(X, y, weights, groups=groups)
            assert model.scores_ == pytest.approx(wanted)
    with pytest.raises(InputError, match="enable_metadata_routing"):
        tuned(cv=GroupKFold(3)).fit(X, y, groups=groups)


@pytest.mark.parametrize("scoring", [None, "neg_brier_score"])
def test_folds_that_lack_a_class_are_still_scored(scoring):
    X, y = load_iris(return_X_y=True)
    assert np.isfinite(tuned(Cs=3, cv=KFold(3), scoring=scoring).fit(X, y).scores_).all()


def test_wide_data_is_tuned_as_each_fold_would_be_fitted():
    rng = np.random.default_rng(5)
    X, y = rng.normal(size=(30, 200)), np.arange(30) % 2
    model = tuned(Cs=[0.1, 10], cv=KFold(3)).fit(X, y)
    alone = LogisticRegression(C=10).fit(X[10:], y[10:])
    assert model.coefs_paths_[0, 0, 1, :, :-1] == pytest.approx(alone.coef_, abs=1e-7)


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_an_infinite_c_can_be_among_those_tried(l1_ratio):
    X, y = draw(3)
    model = tuned(Cs=[1e-3, np.inf], l1_ratios=[l1_ratio]).fit(X, y)
    assert model.coef_ == pytest.approx(LogisticRegression(C=np.inf).fit(X, y).coef_)
