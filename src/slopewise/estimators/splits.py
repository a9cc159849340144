"""scikit-learn's ways of naming folds, and of routing metadata to splitters and scorers."""

from itertools import pairwise
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)

from slopewise.errors import InputError
from slopewise.estimators.regressor import Problem
from slopewise.fitting.held_out import Split

DEFAULT_FOLDS = 5


def splits_of(cv: Any, problem: Problem, metadata: dict[str, Any]) -> list[Split]:
    """Return the splits that `cv` names: a number of folds, a splitter or the splits themselves."""
    positions = np.arange(len(problem.y))
    if cv is None or isinstance(cv, (int, np.integer)):
        return _consecutive(DEFAULT_FOLDS if cv is None else int(cv), positions)
    pairs = _splitter(cv).split(problem.X, problem.y, **metadata)
    splits = [Split(positions[train], positions[test]) for train, test in pairs]
    if not splits or not all(len(split.test) for split in splits):
        raise InputError(
            "cv gave no splits, or one with no rows to test on. If it is a generator that an "
            "earlier fit used up, pass list(cv) instead."
        )
    return splits


def router(estimator: Any, **scorer: Any) -> Any:
    """Return the router that takes `fit`'s metadata to the splitter, and to a scorer if given."""
    routes = MetadataRouter(owner=estimator).add_self_request(estimator)
    if hasattr(estimator.cv, "split"):
        routes.add(splitter=estimator.cv, method_mapping=_from_fit("split"))
    return routes.add(**scorer, method_mapping=_from_fit("score")) if scorer else routes


def routed(
    estimator: Any, sample_weight: Any, params: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the metadata for the splitter and for the scorer."""
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    if not get_config()["enable_metadata_routing"]:
        if params:
            raise InputError(
                f"Passing extra keyword arguments to {type(estimator).__name__}.fit is only "
                f"supported if enable_metadata_routing=True. Got {sorted(params)}: call "
                "sklearn.set_config(enable_metadata_routing=True) first."
            )
        return {}, weights
    # The estimator uses the weights itself, so it is no error if nothing else asks for them.
    asked = get_routing_for_object(estimator.cv).consumes("split", weights)
    if not (asked or hasattr(estimator, "scoring")):
        weights = {}
    if not (params or weights):
        return {}, {}
    found = process_routing(estimator, "fit", **params, **weights)
    return found.get("splitter", {}).get("split", {}), found.get("scorer", {}).get("score", {})


def _from_fit(callee: str) -> Any:
    return MethodMapping().add(caller="fit", callee=callee)


def _splitter(cv: Any) -> Any:
    # scikit-learn's model selection is slow to import, and plain folds do without it.
    from sklearn.model_selection import check_cv

    return check_cv(cv)


def _consecutive(folds: int, positions: Any) -> list[Split]:
    """Cut the rows in order into folds, the longer ones first."""
    if not 2 <= folds <= len(positions):
        raise InputError(
            f"Cannot cut n_samples={len(positions)} rows into {folds} folds. Set cv to at least 2 "
            "and at most the number of rows."
        )
    size, longer = divmod(len(positions), folds)
    ends = (k * size + min(k, longer) for k in range(folds + 1))
    return [Split(None, positions[start:end]) for start, end in pairwise(ends)]
