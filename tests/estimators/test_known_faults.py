"""Small inputs on which regression libraries have gone wrong.

Right answers come from closed forms, rational arithmetic, optimality conditions or invariances,
never from another library.
"""

import warnings
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.special import expit, log_expit

import slopewise as sw


def assert_close(what, got, want, rtol=1e-6, atol=0.0):
    """Require |got - want| <= atol + rtol * |want| in every entry."""
    got, want = np.asarray(got, dtype=float), np.asarray(want, dtype=float)
    assert got.shape == want.shape, f"{what}: shape {got.shape}, want {want.shape}"
    got, want = got.ravel(), want.ravel()
    error, allowed = np.abs(got - want), atol + rtol * np.abs(want)
    if not np.all(error <= allowed):
        worst = np.argmax(error - allowed)
        raise AssertionError(f"{what}: got {got[worst]:.10g}, want {want[worst]:.10g}")


def assert_fit(what, model, coef, intercept, rtol=1e-6):
    """Compare each coefficient and the intercept; a wanted zero must be exact."""
    assert_close(f"{what} coef_", model.coef_, coef, rtol)
    assert_close(f"{what} intercept_", model.intercept_, intercept, rtol)


def complaints(call, *args):
    """Return the lower-cased text of each warning or error that the call gives."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            call(*args)
        except Exception as error:
            return [str(item).lower() for item in (error, *(w.message for w in caught))]
    return [str(warning.message).lower() for warning in caught]


def exact_ridge(X, y, alpha=0.0, weights=None):
    """Return (coef, intercept) of weighted ridge, solved in rational arithmetic."""
    rational = np.vectorize(lambda value: Fraction(float(value)), otypes=[object])
    A = rational(np.column_stack([np.ones(len(y)), X]))
    weighted = A.T if weights is None else A.T * rational(weights)
    system = np.column_stack([weighted @ A, weighted @ rational(y)])
    size = len(system)
    for j in range(1, size):
        system[j, j] += Fraction(alpha)
    for j in range(size):
        system[j] /= system[j, j]
        for i in set(range(size)) - {j}:
            system[i] -= system[i, j] * system[j]
    solution = system[:, -1].astype(float)
    return solution[1:], solution[0]


def planted_target(rng, X, coef, intercept, alpha, l1_ratio=1.0, noise=1.0):
    """Return a y for which (coef, intercept) meets the elastic-net KKT conditions."""
    n, p = X.shape
    slack = np.where(coef == 0, rng.uniform(-0.5, 0.5, p), np.sign(coef))
    pull = alpha * (l1_ratio * slack + (1 - l1_ratio) * coef)
    Q, R = np.linalg.qr(np.column_stack([np.ones(n), X - X.mean(axis=0)]))
    residual = noise * rng.standard_normal(n)
    residual += Q @ (np.linalg.solve(R.T, n * np.r_[0.0, pull]) - Q.T @ residual)
    return intercept + X @ coef + residual


def logistic_optimum(X, y, C=1.0):
    """Return (coef, intercept) of binary L2 logistic regression, gradient checked."""
    mean, scale = X.mean(axis=0), X.std(axis=0)
    Z = np.column_stack([np.ones(len(y)), (X - mean) / scale])
    penalty = np.r_[0.0, 1 / (C * scale**2)]
    theta = np.zeros(Z.shape[1])
    for _ in range(25):
        p = expit(Z @ theta)
        gradient = Z.T @ (p - y) + penalty * theta
        hessian = (Z.T * (p * (1 - p))) @ Z + np.diag(penalty)
        theta -= np.linalg.solve(hessian, gradient)
    assert np.abs(gradient).max() < 1e-9, "the reference fit did not converge"
    coef = theta[1:] / scale
    return coef[None, :], np.array([theta[0] - mean @ coef])


def best_log_loss_c(X, y, splits):
    """Return the C of the default grid with the lowest mean validation log loss."""
    grid = np.logspace(-4, 4, 10)
    loss = np.zeros(len(grid))
    for k, C in enumerate(grid):
        for train, test in splits:
            coef, intercept = logistic_optimum(X[train], y[train], C)
            z = X[test] @ coef[0] + intercept
            loss[k] += np.mean(np.logaddexp(0, z) - y[test] * z) / len(splits)
    assert np.diff(np.sort(loss))[0] > 1e-4, "the reference has no clear winner"
    return grid[np.argmin(loss)]


def splits_of(fold):
    """Turn one fold label per row into a list of (train, test) row numbers."""
    rows = np.arange(len(fold))
    return [(rows[fold != k], rows[fold == k]) for k in np.unique(fold)]


def draw_labels(rng, log_odds):
    return (rng.random(len(log_odds)) < expit(log_odds)).astype(int)


def assert_refused(call, *args, mentioning, **kwargs):
    """Require a ValueError whose text contains the given word."""
    with pytest.raises(ValueError, match=f"(?i){mentioning}"):
        call(*args, **kwargs)


# Rank and stopping decisions must not depend on units, offsets or the event rate.


def test_ols_columns_in_very_different_units():
    """Least squares keeps every column, however small its units beside the others."""
    rng = np.random.default_rng(101)
    Z = rng.standard_normal((120, 4))
    X = Z * [3e8, 40.0, 1e-3, 2e-9]
    y = 5 + Z @ [1.0, -2.0, 3.0, 1.5] + 0.3 * rng.standard_normal(120)
    assert_fit("OLS", sw.LinearRegression().fit(X, y), *exact_ridge(X, y), rtol=1e-8)


def test_ols_trend_on_epoch_milliseconds():
    """A timestamp column hides neither the intercept nor an ordinary column."""
    rng = np.random.default_rng(102)
    elapsed = np.sort(rng.integers(0, 30 * 86_400_000, 150))
    discount = rng.uniform(0, 0.3, 150)
    X = np.column_stack([1_750_000_000_000 + elapsed, discount])
    y = 80 + 4e-9 * elapsed + 60 * discount + rng.standard_normal(150)
    assert_fit("OLS", sw.LinearRegression().fit(X, y), *exact_ridge(X, y), rtol=1e-8)


def test_logistic_on_unscaled_columns():
    """Logistic regression reaches its optimum on raw amounts, years and ratios."""
    rng = np.random.default_rng(103)
    Z = rng.standard_normal((600, 4))
    X = Z * [90_000.0, 8.0, 0.2, 1.0] + [400_000.0, 2005.0, 0.6, 0.0]
    y = draw_labels(rng, Z @ [0.8, -0.7, 1.0, 0.5] - 0.5)
    assert_fit("logistic", sw.LogisticRegression().fit(X, y), *logistic_optimum(X, y))


def test_logistic_rare_events_give_the_odds_ratio():
    """With a few events in 60,000 rows, the slope is still the log odds ratio."""
    counts = [49_996, 4, 9_994, 6]
    order = np.random.default_rng(104).permutation(sum(counts))
    X = np.repeat([0.0, 0.0, 1.0, 1.0], counts)[order, None]
    y = np.repeat([0, 1, 0, 1], counts)[order]
    base, exposed = np.log(4 / 49_996), np.log(6 / 9_994)
    model = sw.LogisticRegression(C=np.inf).fit(X, y)
    assert_fit("logistic", model, [[exposed - base]], [base])


def test_lasso_small_effects_beside_a_dominant_one():
    """The lasso finds small effects although one column explains nearly all of y."""
    rng = np.random.default_rng(105)
    X = rng.standard_normal((200, 8)) + 1.5 * rng.standard_normal((200, 1))
    coef = np.array([5000.0, 0.4, 0.0, -0.3, 0.0, 0.0, 0.2, 0.0])
    y = planted_target(rng, X, coef, 12.0, alpha=0.1)
    assert_fit("lasso", sw.Lasso(alpha=0.1).fit(X, y), coef, 12.0)


# Cross-products must be centred, and checked before they are trusted.


def test_pca_far_from_the_origin():
    """Moving every row by the same large offset changes no axis and no variance."""
    rng = np.random.default_rng(106)
    near = np.round(64 * rng.standard_normal((400, 3)) @ rng.normal(size=(3, 3))) / 64
    variance, axes = np.linalg.eigh(np.cov(near.T))
    model = sw.PCA().fit(near + np.array([2e8, -5e7, 9e8]))  # the sum is exact
    assert_close("variance", model.explained_variance_, variance[::-1])
    overlap = np.abs(model.components_ @ axes[:, ::-1])
    assert_close("axes", overlap, np.eye(3), rtol=0, atol=1e-6)


def test_ridgecv_leave_one_out_with_huge_columns():
    """RidgeCV agrees with refitting without each row, also beside huge columns."""
    rng = np.random.default_rng(107)
    Z = rng.standard_normal((24, 4))
    X = (Z + 0.5 * Z[:, :1]) * [0.5, 4e9, 0.8, 7e8]
    y = 3 + Z @ [1.0, 1.0, -1.0, 0.5] + rng.standard_normal(24)
    mse = {}
    for alpha in (0.1, 1.0, 10.0):
        errors = []
        for train, test in splits_of(np.arange(24)):
            coef, intercept = exact_ridge(X[train], y[train], alpha)
            errors.append(y[test] - X[test] @ coef - intercept)
        mse[alpha] = np.mean(np.square(errors))
    best = min(mse, key=mse.get)
    model = sw.RidgeCV().fit(X, y)
    assert_close("alpha_", model.alpha_, best)
    assert_close("best_score_", model.best_score_, -mse[best])
    assert_fit("RidgeCV", model, *exact_ridge(X, y, best))


# Narrow types must be widened before anything is summed.


def test_ols_float32_with_many_rows():
    """float32 input gives the float64 answer, to float32 rounding."""
    rng = np.random.default_rng(108)
    half = rng.integers([200_000, 0, 50_000], [201_000, 2, 50_040], (100_000, 3))
    noise = rng.integers(-20, 21, 100_000)
    X = np.vstack([half, half])  # each row twice with opposite noise: a known optimum
    y = X @ [2, 30, -7] + 11 + np.r_[noise, -noise]
    model = sw.LinearRegression().fit(X.astype(np.float32), y.astype(np.float32))
    assert_close("coef_", model.coef_, [2, 30, -7])
    assert_close("intercept_", model.intercept_, 11, atol=1e-3)


def test_integer_input_does_not_wrap_around():
    """Integers that fill their type give the same fit as the same numbers in floats."""
    rng = np.random.default_rng(109)
    for dtype in (np.uint8, np.int16, np.int32, np.int64):
        top = min(np.iinfo(dtype).max, 2**52)
        X = rng.integers(top // 2, top, (80, 3)).astype(dtype)
        y = (X @ [0.5, -0.2, 0.3] + rng.uniform(0.1, 0.2, 80) * top).astype(dtype)
        what = dtype.__name__
        assert_fit(what, sw.Ridge().fit(X, y), *exact_ridge(X, y, 1.0))
        variance = X.astype(float).var(axis=0)
        assert_close(f"{what} var_", sw.StandardScaler().fit(X).var_, variance)


# Rounding noise is not signal.


def test_scaler_tells_constant_from_small():
    """Constant columns scale to zero; tiny or offset ones scale to unit variance."""
    signs = np.random.default_rng(110).permutation(np.repeat([-1.0, 1.0], 350))
    constant = np.full((700, 2), [0.7, -86_400.3])
    X = np.column_stack([constant, 3e-20 * signs, 2.0**30 + signs / 8])
    scaler = sw.StandardScaler().fit(X)
    assert_close("scale_", scaler.scale_, [1, 1, 3e-20, 1 / 8])
    want = np.column_stack([np.zeros((700, 2)), signs, signs])
    assert_close("transform", scaler.transform(X), want, atol=1e-7)


@pytest.mark.filterwarnings("ignore::slopewise.errors.AliasWarning")
def test_ols_constant_column_gets_no_coefficient():
    """A constant column gets coefficient zero and leaves the rest of the fit alone."""
    rng = np.random.default_rng(111)
    x = 1e-6 * rng.standard_normal(333)
    y = 20.1 + 2e6 * x + rng.standard_normal(333)
    (slope,), intercept = exact_ridge(x, y)
    model = sw.LinearRegression().fit(np.c_[x, np.full(333, 7_654_321.1)], y)
    assert_close("coef_", model.coef_, [slope, 0], atol=1e-12)
    assert_close("intercept_", model.intercept_, intercept)


def test_pca_sign_ties_go_to_the_first_loading():
    """When loadings tie in size the first is positive, whatever the row order."""
    rng = np.random.default_rng(112)
    half = rng.standard_normal((45, 2)) + rng.standard_normal((45, 1))
    X = np.vstack([half, half[:, ::-1]])  # swapping the columns changes nothing
    want = np.array([[1, 1], [1, -1]]) / np.sqrt(2)
    for _ in range(25):
        assert_close("components_", sw.PCA().fit(rng.permutation(X)).components_, want)


# The container, the row order and the run do not matter.


def test_sparse_input_gives_the_dense_optimum():
    """Least squares and ridge are as exact on sparse input as on dense input."""
    rng = np.random.default_rng(113)
    Z = rng.exponential(size=(150, 8)) * (rng.random((150, 8)) < 0.3)
    X = Z * np.logspace(-1, 3, 8)
    y = 4 + Z @ rng.uniform(1, 2, 8) + 0.5 * rng.standard_normal(150)
    ols, ridge = exact_ridge(X, y), exact_ridge(X, y, 1.0)
    for container in (np.array, sparse.csr_array, sparse.csc_matrix):
        what = container.__name__
        assert_fit(f"{what} OLS", sw.LinearRegression().fit(container(X), y), *ols)
        assert_fit(f"{what} ridge", sw.Ridge().fit(container(X), y), *ridge)


def test_elastic_net_same_in_every_dense_container():
    """Layout, frame type and row order leave the optimum and the inputs unchanged."""
    rng = np.random.default_rng(114)
    X = 10 + rng.standard_normal((90, 5)) + rng.standard_normal((90, 1))
    coef = np.array([1.5, 0.0, -2.0, 0.0, 0.7])
    y = planted_target(rng, X, coef, -3.0, alpha=0.2, l1_ratio=0.5)
    frozen_X, frozen_y = X.copy(), y.copy()
    frozen_X.flags.writeable = frozen_y.flags.writeable = False
    names = list("abcde")
    inputs = {
        "C order": (X.copy(), y.copy()),
        "F order": (np.asfortranarray(X), y.copy()),
        "reversed view": (X[::-1], y[::-1]),
        "read-only": (frozen_X, frozen_y),
        "lists": (X.tolist(), y.tolist()),
        "pandas": (pd.DataFrame(X, columns=names), pd.Series(y)),
        "polars": (pl.DataFrame(X, schema=names, orient="row"), pl.Series(y)),
    }
    for what, (features, target) in inputs.items():
        before = np.column_stack([features, target])
        assert_fit(what, sw.ElasticNet(alpha=0.2).fit(features, target), coef, -3.0)
        after = np.column_stack([features, target])
        assert np.array_equal(before, after), f"{what}: fit changed its input"


def test_pca_leading_components_are_exact_on_every_run():
    """A few components of a flat spectrum are the true ones, not a random sketch."""
    rng = np.random.default_rng(115)
    noise = rng.standard_normal((540, 90))
    scores = np.linalg.qr(noise - noise.mean(axis=0))[0]
    axes = np.linalg.qr(rng.standard_normal((90, 90)))[0]
    singular = np.linspace(30, 20, 90)
    X = (scores * singular) @ axes.T
    want = np.array([a * np.sign(a[np.argmax(np.abs(a))]) for a in axes.T[:3]])
    for _ in range(2):
        model = sw.PCA(n_components=3).fit(X)
        assert_close("singular_values_", model.singular_values_, singular[:3])
        assert_close("components_", model.components_, want, rtol=0, atol=1e-6)


# Where there is no unique optimum, say so.


def test_logistic_separation_is_reported():
    """Without a penalty, separated classes are reported and overlapping ones aren't."""
    rng = np.random.default_rng(116)
    X = rng.standard_normal((80, 2))
    z = X @ [1.0, -1.0]
    said = complaints(sw.LogisticRegression(C=np.inf).fit, X, (z > 0.2).astype(int))
    assert any("separa" in text for text in said), f"separation not reported: {said}"
    said = complaints(sw.LogisticRegression(C=np.inf).fit, X, draw_labels(rng, z))
    assert not any("separa" in text for text in said), f"false alarm: {said}"


def test_ols_aliased_columns_get_minimum_norm_and_a_warning():
    """One temperature in two scales gives the minimum-norm split and a warning."""
    rng = np.random.default_rng(117)
    celsius, wind = rng.normal(15, 8, 140), rng.uniform(0, 12, 140)
    y = 50 - 1.2 * celsius + 0.8 * wind + rng.standard_normal(140)
    (slope, wind_slope), intercept = exact_ridge(np.c_[celsius, wind], y)
    share = slope / (1 + 1.8**2)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = sw.LinearRegression().fit(np.c_[celsius, wind, 1.8 * celsius + 32], y)
    want = [share, wind_slope, 1.8 * share]
    assert_fit("OLS", model, want, intercept - 32 * 1.8 * share)
    assert caught, "no warning about the aliased columns"


# A weight is a number of copies of its row.


def test_lassocv_weights_are_repeated_or_absent_rows():
    """Whole-number weights, zero included, tune and fit like that many copies."""
    rng = np.random.default_rng(118)
    X = rng.standard_normal((75, 6)) + rng.standard_normal((75, 1))
    y = 2 + X @ [2.0, 0.0, -1.0, 0.0, 0.0, 0.5] + 1.5 * rng.standard_normal(75)
    weights, fold = rng.integers(0, 4, 75), np.arange(75) % 3
    y[weights == 0] = 1e6
    rows = np.repeat(np.arange(75), weights)
    weighted = sw.LassoCV(cv=splits_of(fold)).fit(X, y, sample_weight=weights)
    copied = sw.LassoCV(cv=splits_of(fold[rows])).fit(X[rows], y[rows])
    assert_close("alpha_", weighted.alpha_, copied.alpha_)
    assert_fit("weighted against copied", weighted, copied.coef_, copied.intercept_)
    pull = X[rows].T @ (y - weighted.predict(X))[rows] / (len(rows) * weighted.alpha_)
    want = np.where(weighted.coef_ == 0, np.clip(pull, -1, 1), np.sign(weighted.coef_))
    assert_close("KKT conditions", pull, want)


def test_logistic_balanced_classes_count_sample_weights():
    """class_weight="balanced" balances the classes' total sample weight."""
    rng = np.random.default_rng(119)
    group = rng.integers(0, 2, 200)
    y = draw_labels(rng, 1.5 * group - 2.0)
    weights = rng.integers(0, 4, 200) * (1 + 2 * y)
    table = np.zeros((2, 2))
    np.add.at(table, (group, y), weights)
    balanced = table / table.sum(axis=0)
    base, exposed = np.log(balanced[:, 1] / balanced[:, 0])
    model = sw.LogisticRegression(C=np.inf, class_weight="balanced")
    model.fit(group[:, None], y, sample_weight=weights)
    assert_fit("logistic", model, [[exposed - base]], [base])


def test_negative_weights_are_refused():
    """A negative sample weight raises ValueError."""
    rng = np.random.default_rng(120)
    X = rng.standard_normal((40, 2))
    y = draw_labels(rng, X[:, 0])
    weights = np.ones(40)
    weights[17] = -0.5
    for name in ("LinearRegression", "Ridge", "Lasso", "LogisticRegression"):
        assert_refused(getattr(sw, name)().fit, X, y, sample_weight=weights, mentioning="negative")


# Labels on rows and columns mean something.


def test_misaligned_pandas_target_is_refused():
    """A y whose index differs from X's is refused; a shared odd index is fine."""
    rng = np.random.default_rng(121)
    index = 100 + rng.permutation(50)
    X = pd.DataFrame(rng.standard_normal((50, 2)), index=index, columns=["u", "v"])
    y = 1 + 3 * X["u"] - 2 * X["v"]
    assert_fit("aligned", sw.LinearRegression().fit(X, y), [3, -2], 1)
    fit = sw.LinearRegression().fit
    assert_refused(fit, X, y.sort_index(), mentioning="index")


def test_reordered_columns_are_matched_or_refused():
    """Predicting from reordered columns goes by name or raises, never by position."""
    rng = np.random.default_rng(122)
    X = pd.DataFrame(rng.standard_normal((60, 3)), columns=["width", "depth", "mass"])
    y = 2 + X["width"] + 10 * X["depth"] - 4 * X["mass"]
    model = sw.LinearRegression().fit(X, y)
    assert_close("same order", model.predict(X), y)
    try:
        predicted = model.predict(X[["mass", "width", "depth"]])
    except (ValueError, KeyError):
        return
    assert_close("reordered", predicted, y)


# Probabilities are computed, and tuned, in log space.


def test_log_probabilities_far_in_the_tails():
    """Log probabilities stay finite and accurate where probabilities underflow."""
    rng = np.random.default_rng(123)
    X = rng.standard_normal((100, 1))
    model = sw.LogisticRegression().fit(X, draw_labels(rng, 2 * X[:, 0]))
    far = np.array([[-3000.0], [-30.0], [0.5], [30.0], [3000.0]])
    z = far[:, 0] * model.coef_[0, 0] + model.intercept_[0]
    want = np.column_stack([log_expit(-z), log_expit(z)])
    assert_close("predict_log_proba", model.predict_log_proba(far), want, atol=1e-12)


def test_logisticcv_tunes_on_log_loss_under_imbalance():
    """With a rare class, C is chosen by log loss; accuracy can't tell fits apart."""
    rng = np.random.default_rng(124)
    X = rng.standard_normal((900, 8))
    y = draw_labels(rng, 0.7 * X[:, 0] - 0.5 * X[:, 1] - 3.3)
    splits = splits_of(np.arange(900) % 3)
    best = best_log_loss_c(X, y, splits)
    model = sw.LogisticRegressionCV(cv=splits).fit(X, y)
    assert_close("C_", np.ravel(model.C_)[0], best)
    assert_fit("refit", model, *logistic_optimum(X, y, best))
