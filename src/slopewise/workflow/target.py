"""Reading the task from the target: a number to predict, or classes."""

import numpy as np
from msgspec.structs import replace

from slopewise.blocks.dense import choose_shift
from slopewise.design.rule import ClassRule, NumberRule, Rule
from slopewise.errors import InputError
from slopewise.sources.progress import aside
from slopewise.tables.batch import Batch, Batches, Role
from slopewise.tables.column import Column, Label, spell
from slopewise.tables.table import Table
from slopewise.tables.wording import listed, shown
from slopewise.workflow.options import Options
from slopewise.workflow.sieve import Sieve
from slopewise.workflow.survey import Survey

# More labels than this are names or measurements rather than classes.
MOST_CLASSES = 100

_AFFIRMATIVE = ("yes", "true", "1")
_INITIALS = ({"y", "n"}, {"t", "f"})


def typed_target(table: Table, batches: Batches, sieve: Sieve, options: Options) -> Column:
    """Return the target as labels if it is to be classified, and otherwise as numbers."""
    target = batches.first()[Role.TARGET]
    name = shown(target.name)
    if target.kind in ("ignored", "date"):
        holds = "dates" if target.kind == "date" else f"nothing to predict ({target.note})"
        raise InputError(f"The target '{name}' holds {holds}. Choose numbers or classes.")
    if target.kind == "number":
        if options.task == "logistic" or (
            options.task == "auto" and _has_two_values(batches, sieve)
        ):
            target = table.column(target.name, category=True)
        else:
            return table.column(target.name)
    elif options.task == "linear":
        if target.labels == (False, True):
            return table.column_as(target.name, "number")
        raise InputError(
            f"--task linear needs numbers, but '{name}' holds labels such as "
            f"{listed([spell(label) for label in target.labels], 3)}. Leave --task out."
        )
    else:
        target = table.column(target.name, category=True)
    if len(target.labels) > MOST_CLASSES:
        raise InputError(
            f"The target '{name}' has {len(target.labels):,} different labels, and the limit is "
            f"{MOST_CLASSES} classes. Pool the rare ones, or choose a column of numbers."
        )
    return target


def _has_two_values(batches: Batches, sieve: Sieve) -> bool:
    def values(batch: Batch) -> list[float]:
        y = sieve.sift(batch).training[Role.TARGET].values
        if not len(y):
            return []
        low, high = y.min(), y.max()
        return [low, high, *y[(low < y) & (y < high)][:1]]

    with aside("Counting the target's values"):
        return len(set(values(batches.first()))) <= 2 and len(set(batches.reduce(values))) == 2


def target_rule(survey: Survey, options: Options) -> Rule:
    """Return how the target is fitted, refusing options that belong to the other task."""
    target = survey.sample[Role.TARGET]
    if target.kind == "category":
        rule = _class_rule(target, survey, options)
    else:
        rule = _number_rule(target, survey, options)
    classes = len(rule.classes)
    misplaced = {
        "--log-target": options.log_target and classes,
        "--positive": options.positive is not None and classes != 2,
        "--threshold": options.threshold is not None and classes != 2,
        "--cost": options.cost and classes != 2,
        "--penalty firth": options.penalty == "firth" and not classes,
        f"--metric {options.metric}": options.metric
        and (options.metric in ("rmse", "mae", "r2")) == bool(classes),
    }
    for option, wrong in misplaced.items():
        if wrong:
            holds = f"{classes} classes" if classes else "numbers"
            raise InputError(
                f"{option} does not apply to '{shown(target.name)}', which holds {holds}. "
                "Leave it out, or set --task."
            )
    return rule


def _number_rule(target: Column, survey: Survey, options: Options) -> Rule:
    span = survey.columns[Role.TARGET].span
    assert span is not None
    if span.low == span.high:
        raise _nothing_to_learn(target, span.low)
    if options.log_target and span.low <= 0:
        raise InputError(
            f"--log-target needs values above 0, but '{shown(target.name)}' goes down to "
            f"{span.low:g}. Leave the option out, or add a constant to the column."
        )
    rule = NumberRule(log=options.log_target)
    values = np.append(target.values, span.low)
    return replace(rule, shift=float(choose_shift(rule.to_margins(values))[0]))


def _class_rule(target: Column, survey: Survey, options: Options) -> Rule:
    totals = dict(zip(target.labels, survey.weights, strict=True))
    classes = [label for label in target.labels if totals[label] > 0]
    if len(classes) == 1:
        raise _nothing_to_learn(target, classes[0])
    if len(classes) > 2:
        return ClassRule(tuple(classes))
    words = {spell(label).casefold(): label for label in classes}
    if options.positive is not None:
        positive = find_label(classes, options.positive, f"--positive for '{shown(target.name)}'")
    elif yes := [word for word in words if word in _AFFIRMATIVE]:
        positive = words[yes[0]]
    elif set(words) in _INITIALS:
        positive = words.get("y", words.get("t", ""))
    else:
        positive = min(reversed(classes), key=totals.__getitem__)
    classes.remove(positive)
    return ClassRule((classes[0], positive))


def find_label(labels: list[Label], given: object, what: str) -> Label:
    """Return the label that the user means, allowing for its case and for 1 against 1.0."""
    text = str(given).strip()
    for matches in (
        [label for label in labels if label == given or text in (spell(label), str(label))],
        [
            label
            for label in labels
            if spell(label).casefold() == text.casefold().removesuffix(".0")
        ],
    ):
        if len(matches) == 1:
            return matches[0]
    raise InputError(
        f"{what} must be one of {listed([spell(label) for label in labels])}, not '{shown(text)}'."
    )


def _nothing_to_learn(target: Column, value: Label) -> InputError:
    kind = "class" if target.kind == "category" else "value"
    return InputError(
        f"The target '{shown(target.name)}' has only one {kind}, '{shown(spell(value))}', so there "
        f"is nothing to learn. Add rows with another {kind}, or choose another target."
    )
