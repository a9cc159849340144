"""The options of a fit, defined once for Python and for the command line.

Only the standard library is imported, so that `--help` is quick.
"""

import math
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal, NoReturn, Self, get_args, get_origin

from slopewise.errors import InputError
from slopewise.tables.settings import Reading

Metric = Literal[
    "rmse", "mae", "r2", "log_loss", "brier", "auc", "average_precision",
    "accuracy", "precision", "recall", "f1",
]  # fmt: skip

MOST_FOLDS = 1_000


@dataclass(frozen=True, kw_only=True)
class Options(Reading):
    """What to fit, and how to judge it.

    Parameters
    ----------
    target
        The column to predict.
    features
        A column to use. Default: all that are usable.
    ignore
        A column to leave out.
    categorical
        A column of number codes to treat as a category.
    reference
        The level to compare a category against, as COLUMN=LEVEL. Default: the first.
    terms
        An added term: a:b, log(a), poly(a, 3) or spline(a, 4).
    log_target
        Fit the log of the target. Predictions and metrics stay in its own units.
    task
        Auto fits a logistic model to text or two values, and otherwise a linear one.
    positive
        The class whose probability is modelled. Default: yes, true or 1, else the rarer.
    weights
        A column of precisions for a linear model, or of counts for a logistic one.
    missing
        Auto fits the complete rows if they are 80% of the table, and otherwise imputes.
    penalty
        Auto is the plain fit, unless ridge clearly predicts better or classes separate.
    alpha
        The penalty's strength on standardised terms, or several to try. Default: tuned.
    l1_ratio
        The lasso's share of an elastic net.
    pca
        Fit on this many principal components, this share of the variance, or auto.
    solver
        Gd is gradient descent, for learning how it behaves.
    learning_rate
        Gradient descent's rate, or several to try. Default: 0.1.
    steps
        Gradient descent's number of steps. Default: 1000.
    metric
        What tuning optimises. Default: the fit's own loss.
    robust
        Standard errors that allow for uneven noise.
    cluster
        A column to cluster standard errors on. It also groups the folds.
    folds
        The number of cross-validation folds, or 0 for none. Default: 5.
    group
        A column whose rows must stay together in a fold, such as a person.
    time
        A column that orders the folds, so that each is predicted from its past.
    seed
        The seed of the shuffle.
    test_size
        A share or number of rows to keep out of every decision and score once.
    test
        A second table to keep out of every decision and score once.
    threshold
        The probability from which to predict the positive class, or f1 or balanced.
    cost
        Set the threshold from the costs of the two mistakes, as fn=5 and fp=1.
    """

    target: str
    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    reference: Sequence[str] = ()
    terms: Sequence[str] = ()
    log_target: bool = False
    task: Literal["auto", "linear", "logistic"] = "auto"
    positive: str | None = None
    weights: str | None = None
    missing: Literal["auto", "drop", "impute", "error"] = "auto"
    penalty: Literal["auto", "none", "ridge", "lasso", "elasticnet", "firth"] = "auto"
    alpha: Sequence[float] = ()
    l1_ratio: float = 0.5
    pca: int | float | Literal["auto"] | None = None
    solver: Literal["auto", "gd"] = "auto"
    learning_rate: Sequence[float] = ()
    steps: int | None = None
    metric: Metric | None = None
    robust: Literal["HC0", "HC1", "HC2", "HC3"] | None = None
    cluster: str | None = None
    folds: int | None = None
    group: str | None = None
    time: str | None = None
    seed: int = 0
    test_size: float | None = None
    test: str | None = None
    threshold: float | Literal["f1", "balanced"] | None = None
    cost: Sequence[str] = ()

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Build options from keywords, in which None stands for the default."""
        known = keywords(cls, given, "fit")
        if "target" not in known:
            raise InputError("--target is required. Name the column to predict.")
        return cls(**known)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("features", "ignore", "categorical", "terms", "reference", "cost"):
            self._set(name, tuple(map(str, _several(getattr(self, name)))))
        self._set("log_target", bool(self.log_target))
        for name in ("alpha", "learning_rate"):
            self._set(name, tuple(_several(getattr(self, name))))
        for field in fields(self):
            self._settle_choice(field.name, field.type)
        self._check_numbers()
        self._check_together()

    @property
    def costs(self) -> dict[str, float] | None:
        """The costs of a false negative and of a false positive, if they were given."""
        if not self.cost:
            return None
        costs = {"fn": 1.0, "fp": 1.0}
        for pair in ",".join(self.cost).split(","):
            mistake, _, amount = (part.strip().lower() for part in pair.partition("="))
            try:
                costs[mistake] = float(amount)
            except ValueError:
                costs[mistake] = math.nan
            if len(costs) > 2 or not 0 < costs[mistake] < math.inf:
                _refuse("cost", "fn=AMOUNT or fp=AMOUNT, with an amount above 0", pair)
        return costs

    def command(self, files: Iterable[object]) -> str:
        """Return the command that makes a fit with these options."""
        return command_line(self, "fit", files)

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    def _settle_choice(self, name: str, annotation: Any) -> None:
        """Match a word, in any case, to those that an option's type lists."""
        kinds = [annotation] if get_origin(annotation) is Literal else get_args(annotation)
        words = [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]
        value = getattr(self, name)
        if not words or value is None or (float in kinds and isinstance(value, Real)):
            return
        if not (matches := [word for word in words if word.lower() == str(value).lower()]):
            _refuse(name, "a number or " * (float in kinds) + f"one of {', '.join(words)}", value)
        self._set(name, matches[0])

    def _check_numbers(self) -> None:
        def whole(x: Any) -> bool:
            return isinstance(x, Integral)

        rules: dict[str, tuple[Any, str]] = {
            "alpha": (lambda x: x >= 0, "a number from 0 up"),
            "learning_rate": (lambda x: x > 0, "a number above 0"),
            "l1_ratio": (lambda x: 0 < x <= 1, "above 0 and at most 1"),
            "pca": (lambda x: 0 < x < 1 or (x >= 1 and x == int(x)), "a count, a share or auto"),
            "steps": (lambda x: whole(x) and x >= 1, "a whole number from 1 up"),
            "folds": (
                lambda x: whole(x) and 0 <= x <= MOST_FOLDS and x != 1,
                f"0, or from 2 to {MOST_FOLDS:,}",
            ),
            "seed": (lambda x: whole(x) and x >= 0, "a whole number from 0 up"),
            "test_size": (lambda x: 0 < x < 1 or (x >= 1 and x == int(x)), "a share or a count"),
            "threshold": (lambda x: 0 < x < 1, "between 0 and 1, or f1 or balanced"),
        }
        for name, (allowed, wanted) in rules.items():
            for value in _several(getattr(self, name)):
                if name in ("pca", "threshold") and isinstance(value, str):
                    continue
                is_number = isinstance(value, Real) and not isinstance(value, bool)
                if not (is_number and math.isfinite(value) and allowed(value)):
                    _refuse(name, wanted, value)

    def _check_together(self) -> None:
        descends = self.solver == "gd"
        clashes = {
            "--test and --test-size both hold rows back. Give one of them.": (
                self.test is not None and self.test_size is not None
            ),
            "--cost and --threshold both set the threshold. Give one of them.": (
                self.costs and self.threshold is not None
            ),
            f"--penalty {self.penalty} has no strength to set. Leave --alpha out.": (
                self.penalty in ("none", "firth") and any(self.alpha)
            ),
            f"Gradient descent cannot fit --penalty {self.penalty}. Leave --solver out.": (
                descends and self.penalty in ("lasso", "elasticnet", "firth")
            ),
            "--learning-rate and --steps belong to gradient descent. Add --solver gd.": (
                not descends and (self.learning_rate or self.steps)
            ),
            f"Clustered errors have no {self.robust} form. Leave --robust out: they already "
            "allow for uneven noise.": self.cluster is not None and self.robust in ("HC2", "HC3"),
        }
        for message, clashing in clashes.items():
            if clashing:
                raise InputError(message)


def keywords(kind: type[Reading], given: Mapping[str, Any], function: str) -> dict[str, Any]:
    """Return the keywords that are not None, refusing any that is no field of `kind`."""
    names = [field.name for field in fields(kind)]
    if unknown := sorted(set(given) - set(names)):
        from difflib import get_close_matches

        close = get_close_matches(unknown[0], names, n=1)
        remedy = f"Did you mean {close[0]}?" if close else f"See help(slopewise.{function})."
        raise InputError(f"There is no option {unknown[0]}. {remedy}")
    return {name: value for name, value in given.items() if value is not None}


def command_line(options: Reading, verb: str, files: Iterable[object]) -> str:
    """Return a command with those of its options that differ from their defaults."""
    words = ["slopewise", verb, *map(str, files)]
    for field in sorted(fields(options), key=lambda field: field.name != "target"):
        value = getattr(options, field.name)
        if field.name == "test" and value is not None:
            value = value if isinstance(value, str | os.PathLike) else "TEST_FILE"
        if value != field.default:
            for each in _several(value):
                if each is True and field.default is False:
                    words.append(flag(field.name))
                elif str(each).startswith("-"):
                    words.append(f"{flag(field.name)}={each}")
                else:
                    words += [flag(field.name), str(each)]
    return shlex.join(words)


def flag(name: str) -> str:
    """Return an option as the command line spells it."""
    return "--" + name.replace("_", "-")


def _several(value: Any) -> list[Any]:
    """Return no value, one or many as a list, and a mapping as KEY=VALUE entries."""
    if isinstance(value, Mapping):
        return [f"{key}={each}" for key, each in value.items()]
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]


def _refuse(name: str, wanted: str, value: Any) -> NoReturn:
    raise InputError(f"{flag(name)} must be {wanted}, not {value!r}.")
