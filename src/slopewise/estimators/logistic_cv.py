"""Logistic regression with its penalty chosen by cross-validation, as a scikit-learn estimator."""

import warnings
from collections.abc import Callable, Iterable
from copy import copy
from inspect import signature
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.metrics import get_scorer
from sklearn.model_selection import StratifiedKFold, check_cv
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.errors import InputError
from slopewise.estimators import base, classifier
from slopewise.estimators.classifier import (
    Classifier,
    Training,
    by_class,
    fit_once,
    loss_for,
    penalty_of,
)
from slopewise.estimators.logistic import LogisticRegression
from slopewise.estimators.placement import require_host
from slopewise.fitting.logistic_folds import fold_paths, mean_losses

# Folds take an infinite C as this, which keeps their fits finite and unique, so that they score.
LARGEST_C = 1e12

Splits = list[tuple[Indices, Indices]]


def _each(rule: base.Rule) -> base.Rule:
    def allows(values: Any) -> bool:
        return np.ndim(values) == 1 and len(values) > 0 and all(map(rule.allows, values))

    return base.Rule(allows, f"a list, each item {rule.wanted}")


RULES = classifier.RULES | {
    "Cs": base.COUNT | _each(classifier.STRENGTH),
    "l1_ratios": base.NONE | _each(base.SHARE),
    "solver": base.one_of(*classifier.SOLVERS),
    "refit": base.FLAG,
    "use_legacy_attributes": base.FLAG,
}


class LogisticRegressionCV(Classifier):
    """`LogisticRegression` with `C` and `l1_ratio` chosen by cross-validation.

    Parameters
    ----------
    Cs : int or list of float, default=10
        The values of C to try, or how many to take from 1e-4 to 1e4, evenly in the logarithm.
    l1_ratios : list of float, optional
        The values of `l1_ratio` to try. By default the penalty is a ridge.
    cv : int, splitter or list of (train, test), optional
        Five stratified folds by default.
    scoring : str or callable, optional
        What to tune on. The default is the log loss, as accuracy cannot tell fits apart when a
        class is rare. `score` gives the accuracy unless this is set.
    refit : bool, default=True
        Fit all the rows with the best parameters. Otherwise each fold's best fit is averaged.
    use_legacy_attributes : bool, default=True
        Lay the attributes out class by class, as scikit-learn 1.9 does by default. The shapes
        below are those for False.
    fit_intercept, class_weight
        As in `LogisticRegression`.
    dual, solver, tol, max_iter, n_jobs, verbose, intercept_scaling, random_state
        Accepted as in scikit-learn, and without effect.

    Attributes
    ----------
    classes_, coef_, intercept_
        As in `LogisticRegression`.
    C_, l1_ratio_ : float
        The best parameters.
    Cs_, l1_ratios_ : ndarray
        Those that were tried.
    scores_, n_iter_ : ndarray of shape (n_folds, n_l1_ratios, n_Cs)
    coefs_paths_ : ndarray of shape (n_folds, n_l1_ratios, n_Cs, len(coef_), n_features + 1)
        The intercept comes last, if there is one.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> model = LogisticRegressionCV(use_legacy_attributes=False).fit(*load_iris(return_X_y=True))
    >>> round(model.C_, 1)
    166.8
    """

    def __init__(
        self,
        *,
        Cs: Any = 10,
        l1_ratios: Any = None,
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        scoring: Any = None,
        solver: str = "lbfgs",
        tol: float = 1e-4,
        max_iter: int = 100,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        refit: bool = True,
        intercept_scaling: float = 1.0,
        random_state: Any = None,
        use_legacy_attributes: bool = True,
    ) -> None:
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.dual = dual
        self.scoring = scoring
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.refit = refit
        self.intercept_scaling = intercept_scaling
        self.random_state = random_state
        self.use_legacy_attributes = use_legacy_attributes

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Tune and fit. With metadata routing, `params` go to the splitter and the scorer."""
        base.check_parameters(self, RULES)
        for_splitter, for_scorer = self._route("fit", sample_weight, params)
        require_host("LogisticRegressionCV", X, y, sample_weight)
        training = self._training(X, y, sample_weight)
        data, splits = training.data, self._splits(training, for_splitter)
        grid = np.logspace(-4, 4, self.Cs) if isinstance(self.Cs, Integral) else self.Cs
        self.Cs_ = np.array(grid, dtype=np.float64)
        self.l1_ratios_ = np.array([None] if self.l1_ratios is None else self.l1_ratios)
        ratios = np.array([float(ratio or 0) for ratio in self.l1_ratios_])
        searched = [self._search(training, splits, ratio, for_scorer) for ratio in ratios]
        starts, *tables = zip(*searched, strict=True)
        paths, scores, steps = (np.stack(table, axis=1) for table in tables)
        if self.refit:
            (r,), (c,) = _best(_mean_over_folds(scores)[None])
            penalty = penalty_of(self.Cs_[c], ratios[r])
            loss = loss_for(len(self.classes_), penalty.l1)
            solution = fit_once(data, loss, penalty, starts[r][c] if any(penalty) else None)
            self._keep(by_class(data, loss, solution))
            base.warn_of_aliases(self, data, solution)
            self._warn(data, solution)
        else:
            r, c = _best(scores)
            self._keep(paths[np.arange(len(splits)), r, c].mean(axis=0))
        self.C_: Any = float(self.Cs_[c].mean())
        self.l1_ratio_: Any = float(ratios[r].mean())
        self.coefs_paths_: Any = paths
        self.scores_: Any = scores
        self.n_iter_ = steps
        if self.use_legacy_attributes:
            self._lay_out_by_class()
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None, **score_params: Any) -> float:
        """Return the score that `scoring` names, or else the accuracy."""
        _, for_scorer = self._route("score", sample_weight, score_params)
        if self.scoring is None:
            return float(super().score(X, y, sample_weight))
        return float(get_scorer(self.scoring)(self, X, y, **for_scorer))

    def get_metadata_routing(self) -> Any:
        """Return where metadata passed to `fit` and `score` goes."""
        to_split = MethodMapping().add(caller="fit", callee="split")
        router = MetadataRouter(owner=self).add_self_request(self)
        router.add(splitter=self.cv, method_mapping=to_split)
        scorer = get_scorer(self.scoring)
        to_score = MethodMapping().add(caller="fit", callee="score")
        return router.add(
            scorer=scorer, method_mapping=to_score.add(caller="score", callee="score")
        )

    def _route(
        self, method: str, sample_weight: Any, params: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the metadata for the splitter, and for the scorer."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        if _is_routing():
            routed = process_routing(self, method, **params, **weights)
            return routed.splitter.get("split", {}), routed.scorer.get("score", {})
        if params:
            raise InputError(
                f"Passing {sorted(params)} to {method} is only supported if "
                "enable_metadata_routing=True, which sklearn.set_config sets."
            )
        return {}, weights

    def _splits(self, training: Training, metadata: dict[str, Any]) -> Splits:
        if self.cv is None or isinstance(self.cv, Integral):
            # Short codes give the same folds as the labels, and are sorted far sooner.
            splitter = StratifiedKFold(5 if self.cv is None else self.cv)
            labels = training.codes.astype(np.min_scalar_type(len(self.classes_)))
        else:
            splitter, labels = check_cv(self.cv), self.classes_[training.codes]
        splits = [
            (_as_rows(train, len(labels)), _as_rows(test, len(labels)))
            for train, test in splitter.split(training.X, labels, **metadata)
        ]
        if not splits:
            raise InputError("cv gave no splits. If it is a generator, pass a list instead.")
        return splits

    def _search(
        self, training: Training, splits: Splits, ratio: float, metadata: dict[str, Any]
    ) -> tuple[Matrix, Matrix, Matrix, Matrix]:
        """Return the fits of all the rows; then each fold's fits, scores and steps, for each C."""
        data, loss = training.data, loss_for(len(self.classes_), ratio)
        distinct, places = np.unique(self.Cs_.clip(max=LARGEST_C), return_inverse=True)
        trains, tests = (_counts(side, len(training.codes)) for side in zip(*splits, strict=True))
        whole, folds = fold_paths(data, loss, [penalty_of(C, ratio) for C in distinct], trains)
        if short := sum(not fit.converged for fold in folds for fit in fold):
            message = f"{short} of the folds' fits did not converge. Try smaller values of C."
            warnings.warn(message, base.ConvergenceWarning, stacklevel=2)

        def table(entry: Callable[[Any], Any]) -> Matrix:
            return np.array([[entry(fold[k]) for k in places] for fold in folds])

        paths = table(lambda fit: by_class(data, loss, fit))
        if self.scoring is None or (self.scoring == "neg_log_loss" and not _is_routing()):
            fits = table(lambda fit: fit.coefficients)
            scores = -mean_losses(data, loss, fits, tests, training.weights)
        else:
            scored = zip(paths, (test for _, test in splits), strict=True)
            scores = np.array([self._scores(training, *each, metadata) for each in scored])
        starts = np.array([whole[k].coefficients for k in places])
        return starts, paths, scores, table(lambda fit: fit.steps)

    def _scores(
        self, training: Training, path: Matrix, test: Indices, metadata: dict[str, Any]
    ) -> Vector:
        """Return the caller's score of each of one fold's fits."""
        scorer = _knowing(get_scorer(self.scoring), self.classes_)
        X, y = training.X[test], self.classes_[training.codes[test]]
        metadata = {
            name: np.asarray(value)[test] if np.shape(value)[:1] == training.codes.shape else value
            for name, value in metadata.items()
        }
        model = LogisticRegression(fit_intercept=self.fit_intercept)
        model.classes_, model.n_features_in_ = self.classes_, self.n_features_in_
        scores = []
        for fit in path:
            model._keep(fit)
            scores.append(scorer(model, X, y, **metadata))
        return np.array(scores)

    def _lay_out_by_class(self) -> None:
        classes = self.classes_[1:] if len(self.classes_) == 2 else self.classes_

        def arranged(table: Matrix) -> Matrix:
            return table[:, 0] if self.l1_ratios is None else table.swapaxes(1, 2)

        paths = np.moveaxis(arranged(self.coefs_paths_), -2, 0)
        self.coefs_paths_ = dict(zip(classes, paths, strict=True))
        self.scores_ = dict.fromkeys(classes, arranged(self.scores_))
        self.n_iter_ = arranged(self.n_iter_)[None]
        self.C_ = np.full(len(classes), self.C_)
        unset = self.l1_ratios is None and self.refit
        self.l1_ratio_ = np.full(len(classes), None if unset else self.l1_ratio_)


def _as_rows(chosen: Any, rows: int) -> Indices:
    """Return row numbers, given them, some counted from the end, or a mask."""
    chosen = np.asarray(chosen)
    if not chosen.size:
        raise InputError("cv gave a split with no rows on one side. Use fewer folds.")
    return np.asarray(
        np.arange(rows)[chosen] if chosen.dtype == bool or chosen.min() < 0 else chosen
    )


def _counts(sides: Iterable[Indices], rows: int) -> Matrix:
    """Return how often each row is on one side of each split."""
    counts = (np.bincount(side, minlength=rows) for side in sides)
    return np.stack([count.astype(np.min_scalar_type(count.max())) for count in counts])


def _knowing(scorer: Any, classes: Vector) -> Any:
    """Return a scorer whose metric is told the classes, which one fold's rows may not all show."""
    if not hasattr(scorer, "_score_func"):
        return scorer
    known = {"labels": classes} | ({"pos_label": classes[1]} if len(classes) == 2 else {})
    accepted = signature(scorer._score_func).parameters
    scorer = copy(scorer)
    scorer._kwargs = {name: known[name] for name in known if name in accepted} | scorer._kwargs
    return scorer


def _is_routing() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def _mean_over_folds(scores: Matrix) -> Matrix:
    """Average the folds that could be scored at all."""
    scored = ~np.isnan(scores).all(axis=(1, 2))
    if not scored.any():
        raise InputError("No fold could be scored. Use fewer folds, or another scoring.")
    return np.asarray(scores[scored].mean(axis=0))


def _best(scores: Matrix) -> tuple[Indices, Indices]:
    """Return where each table of scores is first at its highest: the l1_ratio and the C."""
    flat = np.nan_to_num(scores, nan=-np.inf).reshape(len(scores), -1).argmax(axis=1)
    ratios, strengths = np.divmod(flat, scores.shape[2])
    return ratios, strengths
