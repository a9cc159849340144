"""A fit as the text that the command line prints."""

from slopewise.report import text
from slopewise.report.coefficients import by_size, coefficient_table, effect_table
from slopewise.report.digits import counted, justified, p_value, rounded, short
from slopewise.report.scores import class_tables, metric_table
from slopewise.results.result import Assessment, Result
from slopewise.tables.column import spell
from slopewise.tables.wording import listed

# More coefficients than this are cut down to the largest, so that a fit stays about a page.
MOST_SHOWN = 25
LARGEST_SHOWN = 15
EFFECTS_SHOWN = 8
# A standardised effect under this changes no prediction visibly.
NO_EFFECT = 0.001

PENALTY_NAMES = {
    "none": "No penalty",
    "ridge": "Ridge",
    "lasso": "Lasso",
    "elasticnet": "Elastic net",
    "firth": "Firth's fit",
}
_THRESHOLD_RULES = {
    "cost": ", which is the cheapest at the given costs",
    "f1": ", chosen for the best F1",
    "balanced": ", its share of the training rows",
}


def fit_text(result: Result, everything: bool = False) -> str:
    """Return what was fitted, how well it predicts, its coefficients and its findings."""
    validation, test = result.validation, result.test
    return text.page(
        [
            _opening(result),
            _scores(result, validation, f"Cross-validation: {validation.method}")
            if validation
            else [],
            _scores(result, test, f"Test on {counted(test.rows, 'row')}: {test.method}")
            if test
            else [],
            _coefficients(result, everything),
            _effects(result, everything),
            text.findings(result.findings, "Nothing stands out."),
        ]
    )


def title(result: Result) -> str:
    """Return the kind of model and what it predicts."""
    if result.task == "linear":
        fitted = f"log({result.target})" if result.log_target else result.target
        return f"Linear regression of {fitted}"
    if result.positive is not None:
        return f"Logistic regression of {result.target} = {spell(result.positive)}"
    return f"Multinomial regression of {result.target} ({len(result.classes)} classes)"


def _opening(result: Result) -> list[str]:
    lines = text.paragraph(title(result), "")
    for sentence in (_rows(result), _columns(result), *result.notes, method_text(result)):
        lines += text.paragraph(sentence)
    return lines


def _rows(result: Result) -> str:
    rows = result.rows
    used = f"all {counted(rows.read, 'row')}"
    if rows.used < rows.read:
        used = f"{rows.used:,} of {counted(rows.read, 'row')}"
    if rows.cases:
        used += f" ({counted(rows.cases, 'case')})"
    others = [f"{each.count:,} left out with {each.reason}" for each in rows.dropped]
    if rows.test:
        others.insert(0, f"{rows.test:,} held back for the test")
    return "; ".join([f"Fitted on {used}", *others]) + "."


def _columns(result: Result) -> str:
    features = [each for each in result.columns if each.name != result.target]
    kinds = [each.kind for each in features]
    nouns = [("number", "numbers"), ("category", "categories"), ("date", "dates")]
    used = [counted(kinds.count(kind), kind, plural) for kind, plural in nouns if kind in kinds]
    sentences = [f"Columns: {', '.join(used)}."]
    unused: dict[str | None, list[str]] = {}
    for each in features:
        if each.kind == "ignored":
            unused.setdefault(each.note, []).append(each.name)
        elif each.note:
            sentences.append(f"'{each.name}': {each.note.rstrip('.')}.")
    if unused:
        reasons = (
            f"{listed(names) if len(names) <= 3 else counted(len(names), 'column')} ({why})"
            for why, names in unused.items()
        )
        sentences.insert(1, f"Not used: {'; '.join(reasons)}.")
    return " ".join(sentences)


def method_text(result: Result) -> str:
    """Return the penalty and its reason, with any components or gradient descent."""
    penalty, solver = result.penalty, result.solver
    strength = f" with alpha {short(penalty.alpha)}" if penalty.alpha else ""
    sentences = [f"{PENALTY_NAMES[penalty.kind]}{strength}: {penalty.reason}."]
    if pca := result.pca:
        share = sum(pca.variance_shares[: pca.components])
        components = counted(pca.components, "principal component")
        sentences.append(f"On {components}, with {short(100 * share)}% of the variance.")
    if solver.learning_rate:
        steps = counted(solver.steps, "step")
        sentences.append(f"By gradient descent: {steps} at a rate of {solver.learning_rate:g}.")
    return " ".join(sentences)


def _scores(result: Result, assessment: Assessment, heading: str) -> list[str]:
    notes = ["The baseline always predicts the training mean."]
    if result.classes:
        notes = ["The baseline always predicts the training shares of the classes."]
    if result.threshold and result.positive is not None:
        why = _THRESHOLD_RULES.get(result.threshold.rule, "")
        notes.append(
            f"'{spell(result.positive)}' is predicted from a probability of "
            f"{short(result.threshold.value)}{why}."
        )
    told = assessment is result.test and result.validation
    return [
        *text.paragraph(heading, ""),
        *metric_table(assessment.metrics),
        *class_tables(assessment, result.classes),
        *([] if told else text.paragraph(" ".join(notes))),
    ]


def _coefficients(result: Result, everything: bool) -> list[str]:
    shown, heading = list(result.coefficients), "Coefficients"
    if result.classes:
        heading += f", in log odds against {spell(result.classes[0])}"
    if result.uncertainty.kind not in (None, "classical"):
        heading += f", with {result.uncertainty.kind} errors"
    notes = []
    if zeros := sum(not each.estimate for each in shown) * bool(result.penalty.alpha):
        notes.append(f"The penalty sets {counted(zeros, 'term')} to zero.")
    elif _is_baseline(result):
        notes.append("The penalty shrinks every effect to nothing, which leaves the baseline.")
    if len(shown) > MOST_SHOWN and not everything:
        largest = by_size(shown)[:LARGEST_SHOWN]
        notes.append(
            f"These are the {len(largest)} largest of {len(shown):,}, by standardised size; "
            "--all shows every one."
        )
        shown = sorted(largest, key=lambda each: (*result.classes, None).index(each.class_))
    references = [
        f"{each.name}[{spell(each.reference)}]"
        for each in result.columns
        if each.reference is not None and any(f"{each.name}[" in c.term for c in shown)
    ]
    if references:
        notes.append(f"Levels are compared with {', '.join(references)}.")
    notes += filter(
        None, [result.uncertainty.reason, _joint_tests(result, everything), _fit(result)]
    )
    lines = [*text.paragraph(heading, ""), *coefficient_table(shown)]
    return lines + [line for note in notes for line in text.paragraph(note)]


def _is_baseline(result: Result) -> bool:
    largest = max(abs(each.standardised or 0.0) for each in result.coefficients)
    return bool(result.penalty.alpha) and largest < NO_EFFECT


def _joint_tests(result: Result, everything: bool) -> str:
    tests = [each for each in result.joint_tests if each.degrees_of_freedom > 1]
    if not tests or (len(tests) > EFFECTS_SHOWN and not everything):
        return ""
    told = ", ".join(f"{each.effect} {p_value(each.p_value)}" for each in tests)
    return f"P-values of whole columns: {told}."


def _fit(result: Result) -> str:
    fit = result.fit
    if result.uncertainty.kind is None:
        return ""
    aic = justified(fit.aic, 1.0)
    if result.classes:
        deviance, null = justified(fit.deviance, 1.0), justified(fit.null_deviance, 1.0)
        return f"Deviance {deviance}, against {null} with no terms; AIC {aic}."
    scale = "On the log scale: r" if result.log_target else "R"
    adjusted = justified(fit.adjusted_r2, 0.01)
    return f"{scale}esidual sd {rounded(fit.residual_sd, 3)}; adjusted R² {adjusted}; AIC {aic}."


def _effects(result: Result, everything: bool) -> list[str]:
    largest = by_size(result.coefficients)[: None if everything else EFFECTS_SHOWN]
    if not result.classes or not largest or _is_baseline(result):
        return []
    numbers = {each.name for each in result.columns if each.kind != "category"}
    levels = [c.step == 1 and c.term.endswith("]") and c.term not in numbers for c in largest]
    note = "The change in probability is in percentage points, averaged over the rows."
    return ["Effects, largest first", *effect_table(largest, levels), *text.paragraph(note)]
