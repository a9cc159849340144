"""Logistic fits against optimality conditions, closed forms, R, and a linear programme."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from real import table
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import softmax
from sklearn.datasets import load_iris

from slopewise.blocks.categorical import Categorical
from slopewise.blocks.dense import Dense
from slopewise.blocks.joined import Joined, with_intercept
from slopewise.fitting import steering
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.firth import fit_firth
from slopewise.fitting.logistic import fit_logistic
from slopewise.fitting.logistic_folds import fold_paths
from slopewise.fitting.logistic_path import largest_l1, logistic_path
from slopewise.fitting.penalty import Penalty
from slopewise.losses.logistic import Binomial, Multinomial
from slopewise.sources.memory import Memory
from slopewise.sources.source import Rows

PENALTIES = [Penalty(), Penalty(0.0, 2.0), Penalty(2.0, 0.0), Penalty(1.0, 1.0)]


def draw(rows, columns, classes=2, seed=0, signal=2.0, rarity=0.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
    scores = X @ rng.normal(0, signal / (2 * columns) ** 0.5, (columns, classes))
    scores[:, 0] += rarity
    return X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def loss_for(y, penalty=PENALTIES[0]):
    classes = y.max() + 1
    if classes == 2:
        return Binomial()
    return (Multinomial.per_class if penalty.l1 else Multinomial.symmetric)(classes)


def fit(data, loss, penalty):
    if penalty.l1:
        return logistic_path(data, loss, [penalty])[0]
    return fit_logistic(data, loss, penalty.l2)


def assert_optimal(X, y, data, loss, penalty, solution, weights=None, within=1e-8):
    """Check the optimality conditions from the definition of the loss."""
    assert solution.converged
    beta = data.own_units(solution.coefficients)
    coding = getattr(loss, "coding", np.array([[0.0], [1.0]]))
    weights = np.ones(len(y)) if weights is None else weights
    errors = softmax((X @ beta[1:] + beta[0]) @ coding.T, axis=1) - np.eye(len(coding))[y]
    errors = errors @ coding * weights[:, None]
    pull = -(X.T @ errors) - penalty.l2 * beta[1:]
    wanted = np.where(beta[1:], np.sign(beta[1:]) * penalty.l1, pull.clip(-penalty.l1, penalty.l1))
    sizes = (abs(X).T @ weights)[:, None] + 1e-3
    assert np.abs(errors.sum(axis=0)).max() < within * weights.sum()
    assert np.abs((pull - wanted) / sizes).max() < within


def stored(kind, numbers, codes, y, weights):
    """Return a design of numbers and a category, as an array and as one kind of dataset."""
    X = np.column_stack([numbers, np.eye(4)[codes]])
    if kind == "categorical":
        block = Joined(with_intercept(Dense(numbers)), Categorical(codes[None], np.array([4])))
        return X, Dataset(Memory([Rows(block, y, weights)]), True, np.zeros(X.shape[1] + 1))
    return X, Dataset.of(sparse.csr_array(X) if kind == "sparse" else X, y, weights)


@pytest.fixture(params=["hessians", "updated", "matrix-free"])
def solver(request, monkeypatch):
    """Send small problems down the routes that large ones take."""
    if request.param != "hessians":
        monkeypatch.setattr(steering, "NEGLIGIBLE", 0)
    if request.param == "matrix-free":
        monkeypatch.setattr(steering, "LARGEST_HESSIAN", 0)


@pytest.mark.usefixtures("solver")
@pytest.mark.parametrize("kind", ["dense", "sparse", "categorical"])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("penalty", PENALTIES)
def test_a_weight_counts_as_that_many_rows_at_the_optimum(kind, classes, penalty):
    rng = np.random.default_rng(classes)
    numbers, y = draw(200, 3, classes)
    codes, weights = rng.integers(0, 4, 200), rng.integers(0, 3, 200).astype(float)
    numbers[weights == 0] *= 1e6
    for array in (numbers, y, codes, weights):
        array.flags.writeable = False
    loss, rows = loss_for(y, penalty), np.repeat(np.arange(200), weights.astype(int))
    X, data = stored(kind, numbers, codes, y, weights)
    weighted = fit(data, loss, penalty)
    assert_optimal(X, y, data, loss, penalty, weighted, weights)
    _, copies = stored(kind, numbers[rows], codes[rows], y[rows], None)
    repeated = fit(copies, loss, penalty)
    assert weighted.coefficients[1:4] == pytest.approx(repeated.coefficients[1:4], abs=1e-7)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("penalty", PENALTIES[1:])
def test_more_columns_than_rows(classes, penalty):
    X, y = draw(40, 600, classes)
    data, loss = Dataset.of(X, y), loss_for(y, penalty)
    assert_optimal(X, y, data, loss, penalty, fit(data, loss, penalty))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda X: X - X.mean(axis=0),
        lambda X: np.vstack([X[:15], X[:15]]),
        lambda X: X * np.r_[1e7, 1e4, np.ones(98)],
        np.zeros_like,
    ],
)
def test_wide_rows_that_are_dependent_or_in_uneven_units(spoil):
    X, y = draw(30, 100)
    data = Dataset.of(X := spoil(X), y)
    assert_optimal(X, y, data, Binomial(), Penalty(0, 1), fit_logistic(data, Binomial(), 1.0))


@pytest.mark.parametrize("penalty", [Penalty(0.0, 1.0), Penalty(0.5, 0.0)])
def test_text_is_fitted_in_little_memory(penalty):
    rng = np.random.default_rng(1)
    words = (50_000 ** rng.random(30_000)).astype(int)
    X = sparse.csr_array((np.ones(30_000), (np.arange(30_000) // 20, words)), (1500, 50_000))
    y = (X @ rng.normal(0, 0.5, 50_000) + rng.logistic(size=1500) > 0).astype(int)
    data = Dataset.of(X, y)
    tracemalloc.start()
    solution = fit(data, Binomial(), penalty)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_optimal(X, y, data, Binomial(), penalty, solution, within=1e-6)
    assert peak < 1500 * 50_000 * 8 / 3


def test_twenty_classes_need_no_whole_hessian():
    X, y = draw(6000, 60, 20)
    data, loss = Dataset.of(X, y), loss_for(y)
    solution = fit_logistic(data, loss, 1.0)
    assert_optimal(X, y, data, loss, Penalty(0, 1), solution)
    assert solution.route == "l-bfgs"


@pytest.mark.parametrize("form", ["sorted", "float32", "columns", "rare"])
def test_a_tall_table_takes_few_passes(form):
    X, y = draw(80_000, 8, rarity=7.5 if form == "rare" else 0.0)
    order = np.argsort(y) if form == "sorted" else slice(None)
    X, y = np.array(X[order], "f4" if form == "float32" else "f8"), y[order]
    data = Dataset.of(np.asfortranarray(X) if form == "columns" else X, y)
    solution = fit_logistic(data, Binomial(), 1.0)
    assert_optimal(X.astype(float), y, data, Binomial(), Penalty(0, 1), solution)
    assert solution.passes <= (16 if form == "rare" else 8)


@pytest.mark.parametrize("rows", [300, 60_000])
@pytest.mark.parametrize("size", [1e6, 1e12])
def test_a_huge_value_on_the_right_side_counts_for_nothing(rows, size):
    X, y = draw(rows, 3)
    without = fit_logistic(Dataset.of(X[np.arange(rows) != 1], np.delete(y, 1)), Binomial())
    X[1, 0] = size * np.sign(without.coefficients[1, 0]) * (2 * y[1] - 1)
    solution = fit_logistic(Dataset.of(X, y), Binomial())
    assert solution.converged
    assert solution.coefficients == pytest.approx(without.coefficients, abs=1e-6)


def test_rows_of_tiny_weight_still_settle_their_own_level():
    X, y = np.array([[0.0], [0], [1], [1]]), np.array([0, 1, 0, 1])
    solution = fit_logistic(Dataset.of(X, y, np.array([1, 1, 1e-12, 3e-12])), Binomial())
    assert solution.coefficients[:, 0] == pytest.approx([0, np.log(3)], abs=1e-8)


def separates(X, y):
    """Say by a linear programme whether some direction helps a row and harms none."""
    classes, A = np.eye(y.max() + 1), np.column_stack([np.ones(len(y)), X])
    leads = np.vstack([np.kron(classes[own] - classes, row) for row, own in zip(A, y, strict=True)])
    best = linprog(-leads.sum(axis=0), -leads, np.zeros(len(leads)), bounds=(-1, 1))
    return -best.fun > 1e-6


@pytest.mark.parametrize("seed", range(60))
def test_separation_is_found_exactly_when_it_is_there(seed):
    rng = np.random.default_rng(seed)
    X, y = draw(rng.choice([40, 150]), 3, rng.choice([2, 3, 4]), seed, rng.choice([1, 6]))
    levels = rng.choice(4, len(y), p=[0.05, 0.55, 0.35, 0.05])
    X, y = np.column_stack([X, np.eye(4)[levels, 1:]]), np.unique(y, return_inverse=True)[1]
    solution = fit_logistic(Dataset.of(X * 10.0 ** rng.integers(-6, 7, 6), y), loss_for(y))
    assert (solution.separation is not None) == separates(X, y)
    assert solution.converged != separates(X, y)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_largest_l1_is_where_the_first_column_enters(classes):
    X, y = draw(300, 6, classes)
    data, loss = Dataset.of(X + 50, y), loss_for(y, Penalty(1))
    top = largest_l1(data, loss)
    at, below = logistic_path(data, loss, [Penalty(top), Penalty(0.999 * top)])
    assert not at.coefficients[1:].any()
    assert np.count_nonzero(below.coefficients[1:]) == 1


@pytest.mark.parametrize("share", [0.0, 0.5, 1.0])
def test_a_guide_that_never_saw_some_levels_changes_no_answer(share):
    X, y = draw(4000, 40)
    X[:, 30:] = 0.0
    X[np.arange(30), 30 + np.arange(30) % 10] = 30.0
    strengths = np.logspace(2.5, -1, 8)
    penalties = [Penalty(share * each, (1 - share) * each) for each in strengths]
    guide = logistic_path(Dataset.of(X[800:], y[800:]), Binomial(), penalties)
    data = Dataset.of(X[:-800], y[:-800])
    path = logistic_path(data, Binomial(), penalties, guide=guide)
    for penalty, solution in zip(penalties, path, strict=True):
        assert_optimal(X[:-800], y[:-800], data, Binomial(), penalty, solution)


def test_folds_of_a_tall_table_share_their_passes():
    X, y = draw(60_000, 10)
    folds = np.arange(len(y)) % 5 != np.arange(5)[:, None]
    penalties = [Penalty(0, each) for each in np.logspace(4, -4, 10)]
    _, paths = fold_paths(Dataset.of(X, y), Binomial(), penalties, folds)
    data = Dataset.of(X[folds[3]], y[folds[3]])
    for penalty, solution in zip(penalties, paths[3], strict=True):
        assert_optimal(X[folds[3]], y[folds[3]], data, Binomial(), penalty, solution, within=1e-5)
    assert sum(solution.passes for solution in paths[3]) < 35


def test_a_class_without_rows_leaves_the_others_odds_alone():
    X, y = draw(200, 3)
    solution = fit_logistic(Dataset.of(X, y), Multinomial.against_first(3), 1.0)
    binary = fit_logistic(Dataset.of(X, y), Binomial(), 1.0)
    assert solution.converged
    assert solution.coefficients[:, :1] == pytest.approx(binary.coefficients, abs=1e-6)


def test_firth_agrees_with_r_on_separated_crabs():
    case = json.loads(
        (Path(__file__).parents[1] / "reference/logistic_crabs_firth.json").read_text()
    )
    crabs = table("MASS/crabs")
    data = Dataset.of(crabs[case["features"]].to_numpy(), (crabs.sp == "O").to_numpy(int))
    estimates = data.own_units(fit_firth(data, Binomial()).coefficients)[:, 0]
    assert estimates == pytest.approx([term["estimate"] for term in case["coefficients"]], rel=1e-8)


@pytest.mark.parametrize("classes", [2, 3])
def test_firth_adds_half_a_case_to_each_cell_of_a_big_table(classes):
    rng = np.random.default_rng(2)
    levels, y = np.r_[rng.integers(0, 3, 20_000), 3, 4, 5], rng.integers(0, classes, 20_003)
    counts = np.bincount(levels * classes + y, minlength=6 * classes).reshape(6, -1) + 0.5
    loss = Binomial() if classes == 2 else Multinomial.against_first(3)
    solution = fit_firth(Dataset.of(np.eye(6)[levels], y, intercept=False), loss)
    assert solution.converged
    assert solution.coefficients == pytest.approx(np.log(counts[:, 1:] / counts[:, :1]), abs=1e-8)


def test_firth_on_iris_does_not_depend_on_the_reference_class():
    X, y = load_iris(return_X_y=True)
    loss = Multinomial.against_first(3)
    first, last = (fit_firth(Dataset.of(X, codes), loss) for codes in (y, 2 - y))
    assert first.converged
    assert first.coefficients[:, 1] == pytest.approx(-last.coefficients[:, 1], rel=1e-8)


def test_firth_recovers_from_a_start_that_is_sure_of_every_row():
    X, y = draw(60, 3, classes=3)
    data, loss = Dataset.of(X, y), loss_for(y)
    expected = fit_firth(data, loss).coefficients
    found = fit_firth(data, loss, start=np.full(expected.shape, 1e4) * [1, -1])
    assert found.converged
    np.testing.assert_allclose(found.coefficients, expected, atol=1e-7)


@pytest.mark.parametrize("classes", [2, 6])
def test_a_path_of_many_coefficients_in_few_rows_reaches_every_optimum(classes):
    X, y = draw(500, 700 // classes, classes)
    data, loss = Dataset.of(X, y), loss_for(y, Penalty(l2=1.0))
    penalties = [Penalty(l2=each) for each in np.geomspace(1e4, 0.1, 9)]
    for penalty, solution in zip(penalties, logistic_path(data, loss, penalties), strict=True):
        assert_optimal(X, y, data, loss, penalty, solution)


def test_a_sample_that_misses_the_deciding_rows_gives_way_to_the_exact_hessian():
    frame = table("sampleSelection/RandHIE").select_dtypes("number")
    frame = frame.loc[:, frame.isna().mean() < 0.2].dropna()
    y, X = frame.pop("site").to_numpy() - 1, frame.to_numpy(float)
    data, loss, penalty = Dataset.of(X, y), Multinomial.symmetric(6), Penalty(l2=1.0)
    solution = fit(data, loss, penalty)
    assert solution.converged
    assert solution.steps < 80
