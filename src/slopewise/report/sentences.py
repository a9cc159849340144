"""A model in plain sentences, for a reader who knows no statistics."""

from collections.abc import Sequence

import numpy as np

from slopewise.report.digits import LARGEST_PLAIN, counted, short
from slopewise.results.pictures import Pictures, Shape
from slopewise.results.result import Assessment, Finding, Metric, Result
from slopewise.tables.column import spell
from slopewise.tables.wording import shown

COLUMNS_NAMED, CAUTIONS_TOLD = 3, 3

# A column is not named among those that matter if it counts for less than this share of the first.
MINOR = 0.05
# With so much of a column explained by the others, "all else equal" never happens.
TIED = 0.99

# An error under this share of the baseline's is that of the arithmetic.
ROUNDING = 1e-10

CAUTIONS = {
    "aliased": "some columns only repeat others",
    "collinear": "some columns say so nearly the same thing that their effects are hard to part",
    "curvature": "the data bend where the model draws a straight line",
    "dependent_rows": "related rows are alike, so the model may look surer than it is",
    "few_rows": "there are few rows for so many effects",
    "imbalance": "one answer is so rare that being right most of the time proves little",
    "influential_rows": "a few unusual rows have a large say in the result",
    "leakage": "{column} seems to give the answer away, so these scores may not hold in real use",
    "miscalibrated": "its chances are off, and should not be taken at face value",
    "missing": "many cells are empty",
    "no_better_than_baseline": "it does no better than a constant guess",
    "not_converged": "the fit was stopped before it had finished",
    "overfit": "it does clearly worse on new rows than on those that it learnt from",
    "rare_levels": "some groups have too few rows for their effects to be trusted",
    "separation": "some rows are told apart perfectly, so the size of some effects is unknown",
    "skewed_target": "a few very large values weigh heavily on it",
    "uneven_spread": "it is much less accurate for some rows than for others",
}


def opening(result: Result, pictures: Pictures) -> list[tuple[str, str]]:
    """Return what is predicted, how well, what matters and what to beware of, under headings."""
    return [
        ("What it predicts.", _task(result)),
        ("How well.", _quality(result)),
        ("What matters most.", _drivers(result, pictures)),
        ("What to be careful of.", _cautions(result.findings)),
    ]


def headline(result: Result) -> str:
    """Return what the model is for."""
    if result.positive is None:
        return f"Predicting {result.target}"
    return f"Predicting whether {result.target} is {spell(result.positive)}"


def predicted(result: Result) -> str:
    """Return the name of what the model puts out."""
    if result.positive is not None:
        return f"chance of {result.target} = {spell(result.positive)}"
    return f"chance of each {result.target}" if result.classes else f"predicted {result.target}"


def percent(share: float) -> str:
    """Write a share, with a decimal near either end, and never rounded to all or nothing.

    Examples
    --------
    >>> percent(0.456), percent(0.0333), percent(0.99999), percent(1.0)
    ('46%', '3.3%', 'over 99.9%', '100%')
    """
    if 0 < share < 0.0005 or 0.9995 <= share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:.{int(0 < share < 0.095 or 0.905 < share < 1)}%}"


def about(value: float, beside: float = 0.0) -> str:
    """Write an amount to three digits, or to as many as tell it from the one `beside` it.

    Examples
    --------
    >>> about(15_634.2), about(1e6 + 120, 1e6 + 500), about(1.7e12 + 4e6, 1.7e12)
    ('15,600', '1,000,100', '1.700004e+12')
    """
    gap = abs(value - beside)
    return to_digits(value, max(3, int(np.log10(abs(value) / gap)) + 2) if value and gap else 3)


def to_digits(value: float, digits: int) -> str:
    """Write a number with only so many digits that are not zero."""
    text = f"{value:.{digits}g}"
    return text if abs(value) >= LARGEST_PLAIN else short(float(text), digits)


def beside_baseline(metric: Metric) -> tuple[str, str]:
    """Write an error and the baseline's. One that is only rounding is 0."""
    own, baseline = metric.value or 0.0, metric.baseline or 0.0
    return about(own * (own > ROUNDING * baseline)), about(baseline)


def date(days: float, span: float) -> str:
    """Write days since 1970 as a date, or as a time of day among dates that `span` only hours."""
    moment = str(np.datetime64(round(days * 1440), "m"))
    return moment[:-6] if span >= 3 else moment[-11:].replace("T", " ")


def _quoted(names: Sequence[str]) -> str:
    *others, last = (f"'{shown(name)}'" for name in names)
    return f"{', '.join(others)} and {last}" if others else last


def _task(result: Result) -> str:
    used = sum(c.kind != "ignored" and c.name != result.target for c in result.columns)
    target = _quoted([result.target])
    if result.positive is not None:
        target = f"the chance that {target} is {_quoted([spell(result.positive)])}"
    elif result.classes:
        target = f"the chance of each of the {len(result.classes)} values of {target}"
    rows = counted(result.rows.cases or result.rows.used, "case" if result.rows.cases else "row")
    sources = counted(used, "other column")
    return f"This model estimates {target} from {sources}. It learnt from {rows}."


def _quality(result: Result) -> str:
    judged = result.test or result.validation
    if judged is None:
        return "It was not tried on rows that it had not seen, so there is no telling yet."
    if not result.classes:
        own, baseline = beside_baseline(judged.metrics["mae"])
        return (
            f"On rows that it had not seen, it is off by {own} on average. "
            f"Always guessing the average would be off by {baseline}."
        )
    if cost := judged.metrics.get("cost"):
        own, baseline = beside_baseline(cost)
        return (
            f"On rows that it had not seen, its mistakes cost {own} a case, "
            f"against {baseline} for always giving the cheaper answer."
            f"{_catches(result, judged)}"
        )
    accuracy = judged.metrics["accuracy"]
    return (
        f"On rows that it had not seen, it is right {percent(accuracy.value or 0.0)} of the time, "
        f"against {percent(accuracy.baseline or 0.0)} for always giving the commonest answer."
        f"{_catches(result, judged)}"
    )


def _catches(result: Result, judged: Assessment) -> str:
    if result.positive is None:
        return ""
    name = _quoted([spell(result.positive)])
    recall, precision = (judged.metrics[each].value for each in ("recall", "precision"))
    if precision is None:
        return f" It never finds {name} likely enough to predict it."
    if recall is None:
        return ""
    return (
        f" It catches {percent(recall)} of the {name} cases, and when it says {name} it is right "
        f"{percent(precision)} of the time."
    )


def _drivers(result: Result, pictures: Pictures) -> str:
    shapes, overlap = pictures.shapes, pictures.overlap
    if any(each.code == "no_better_than_baseline" for each in result.findings):
        return "It is not clearly better than guessing, so its effects may be only chance."
    named = [
        each for each in shapes[:COLUMNS_NAMED] if each.importance > MINOR * shapes[0].importance
    ]
    if not named:
        return "No column changes the prediction."
    first, *others = (each.column for each in named)
    then = f", followed by {_quoted(others)}" if others else ""
    sentence = f"The prediction depends most on {_quoted([first])}{then}."
    # The list of overlaps is cut short, so a column that is not on it may be as tied as its last.
    if (
        overlap
        and dict(zip(overlap.columns, overlap.shares, strict=True)).get(first, overlap.shares[-1])
        > TIED
    ):
        return f"{sentence} The columns move in step, though, so each one's part is unclear."
    return sentence + _contrast(named[0])


def _contrast(shape: Shape) -> str:
    """Tell of two values of a column, and the prediction at each."""
    if shape.levels:
        # A rare level's effect is too uncertain to open with.
        common = [
            k
            for k, share in enumerate(shape.shares)
            if share >= min(0.02, *sorted(shape.shares)[-2:])
        ]
        trace = max(shape.traces, key=lambda each: np.ptp(np.take(each.values, common)))
        ranked = sorted(common, key=trace.values.__getitem__)
        ends = [ranked[0], ranked[-1]]
        low, high = (_quoted([shape.levels[k]]) for k in ends)
    else:
        ends = [shape.x.index(each) for each in shape.typical]
        trace = max(shape.traces, key=lambda each: np.ptp(np.take(each.values, ends)))
        span = shape.typical[1] - shape.typical[0]
        low, high = (
            date(x, span) if shape.kind == "date" else about(x, x + span) for x in shape.typical
        )
    start, end = (trace.values[k] for k in ends)
    if start == end:
        return ""
    if trace.label is None:
        what, before, after = "the prediction", about(start, end), about(end, start)
    else:
        what = f"the chance of {_quoted([trace.label])}"
        before, after = (percent(min(max(p, 1e-9), 1 - 1e-9)) for p in (start, end))
    return (
        f" With all else equal, as {_quoted([shape.column])} goes from {low} to {high}, {what} "
        f"{'rises' if end > start else 'falls'} from {before} to {after}."
    )


def _cautions(findings: Sequence[Finding]) -> str:
    warnings = {f.code: f for f in findings if f.severity == "warning" and f.code in CAUTIONS}
    # What voids the scores comes before what only qualifies them.
    gravest = sorted(warnings, key=lambda code: code not in ("leakage", "no_better_than_baseline"))
    told = [
        CAUTIONS[code].format(column=_quoted(warnings[code].columns[:1] or ["a column"]))
        for code in gravest[:CAUTIONS_TOLD]
    ]
    sentences = [f"{each[0].upper()}{each[1:]}." for each in told]
    if not any(each.severity == "warning" for each in findings):
        sentences = ["None of the checks raised a warning."]
    if findings:
        sentences.append("The findings below say more.")
    return " ".join([*sentences, "The model shows what goes together, not what causes what."])
