"""An exploration as the text that the command line prints."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from slopewise.report import text
from slopewise.report.digits import NONE, counted
from slopewise.report.exploring import wording
from slopewise.report.exploring.wording import amount, figure, share, sparkline
from slopewise.results.exploration import Correlation, Overview, Profile, Projection
from slopewise.tables.column import spell
from slopewise.tables.wording import listed, shown

# More columns of one kind than this are cut down to the most notable.
MOST_COLUMNS, NOTABLE_COLUMNS = 50, 20
LISTED = 10
CLASSES, LEVELS, BY_CLASS_LINES = 6, 5, 24

SCATTER_ACROSS, SCATTER_UP = 72, 14
MARKS = ".o#x+%"
# The share of the rows that may lie off each side of the scatter, so that the rest have room.
OFF_SIDE = 0.002


def exploration_text(result: Overview, everything: bool = False) -> str:
    """Return the columns, how they relate, their outliers and their principal components."""
    most = None if everything else LISTED
    opening = [wording.contents(result), *wording.left_out(result), *result.notes]
    notes = [f"'{shown(c.name)}': {c.note.rstrip('.')}." for c in result.columns if c.note]
    problems = [each.problem for each in result.columns if each.problem]
    outliers = [f"'{shown(o.column)}': {wording.furthest(result, o, 2)}" for o in result.outliers]
    largest = f", for the {CLASSES} largest" * (len(result.classes) > CLASSES)
    return text.page(
        [
            [f"A table of {wording.title(result)}", *_wrapped(opening), *_some(notes, most)],
            _section("Columns that cannot be read", _some(problems, most)),
            _target(result, most),
            _section("Numbers", _columns(result, "number", everything)),
            _section("Dates", _columns(result, "date", everything)),
            _section("Categories", _columns(result, "category", everything)),
            _section(f"Numbers by class{largest}", _numbers_by_class(result, everything)),
            _section(f"Categories by class{largest}", _categories_by_class(result, everything)),
            *_correlations(result, most),
            _section("Redundant columns", _some(wording.repeats(result), most)),
            _section("Outliers", _some(outliers, most), wording.OUTLIER_RULE),
            _components(result, result.pca, most) if result.pca else [],
        ]
    )


def _section(heading: str, lines: list[str], note: str = "") -> list[str]:
    return [*text.paragraph(heading, ""), *lines, *text.paragraph(note)] if lines else []


def _wrapped(sentences: Sequence[str]) -> list[str]:
    return [line for each in sentences for line in text.paragraph(each)]


def _some(sentences: Sequence[str], most: int | None) -> list[str]:
    lines = [line for each in sentences[:most] for line in text.paragraph(each, "  ", "    ")]
    return lines + _rest(len(sentences) - len(sentences[:most]))


def _rest(count: int) -> list[str]:
    return text.paragraph(f"And {count:,} more, which --all shows.") if count else []


def _table(head: list[str], rows: list[list[str]]) -> list[str]:
    """Return a table, followed by any rows that would make it too wide, as sentences."""
    room = text.WIDTH - len(text.INDENT) - text.NARROWEST_LABEL
    widths, fitting, wide = [text.cells(each) for each in head[1:]], [], []
    for row in sorted(rows, key=lambda row: sum(map(len, row[1:]))):
        wider = [max(w, text.cells(cell)) for w, cell in zip(widths, row[1:], strict=True)]
        if sum(wider) + 2 * len(wider) <= room:
            widths = wider
        else:
            wide.append(id(row))
    sentences = []
    for row in rows:
        if id(row) in wide:
            pairs = (f"{name.strip()} {cell}" for name, cell in zip(head[1:], row[1:], strict=True))
            sentences.append(f"{row[0]}: {'; '.join(pairs)}")
        else:
            fitting.append(row)
    return (text.table([head, *fitting]) if fitting else []) + _some(sentences, None)


def _target(result: Overview, most: int | None) -> list[str]:
    if result.target is None:
        return []
    classes = sorted(result.classes, key=lambda each: -each.count)
    rows = [[shown(spell(c.label)), f"{c.count:,}", share(c.share)] for c in classes[:most]]
    table = _table(["", "rows", "share"], rows) + _rest(len(classes) - len(rows))
    return ["Target", *text.paragraph(wording.balance(result)), *table]


def _columns(result: Overview, kind: str, everything: bool) -> list[str]:
    columns = [each for each in result.columns if each.kind == kind]
    chosen = columns
    if len(columns) > MOST_COLUMNS and not everything:
        chosen = [each for each in wording.notable(result) if each.kind == kind][:NOTABLE_COLUMNS]
    head = ["", "missing", *_HEADS[kind]]
    rows = [[shown(c.name), share(c.missing_share) if c.missing else NONE] for c in chosen]
    rows = [row + _cells(column) for row, column in zip(rows, chosen, strict=True)]
    if not any(each.missing for each in chosen):
        head, *rows = ([row[0], *row[2:]] for row in (head, *rows))
    if kind == "category" and rows:
        return _with_labels(head, rows, chosen) + _rest(len(columns) - len(chosen))
    return _table(head, rows) + _rest(len(columns) - len(chosen))


_HEADS = {
    "number": ["mean", "sd", "min", "median", "max", "shape   "],
    "date": ["first", "median", "last", "shape   "],
    "category": ["levels"],
}


def _cells(column: Profile) -> list[str]:
    if (spread := column.distribution) is None:
        return [f"{column.distinct or 0:,}"]
    places = [figure(each, column) for each in (spread.min, spread.median, spread.max)]
    moments = [figure(spread.mean, column), amount(spread.sd)] * (column.kind == "number")
    return [*moments, *places, sparkline(spread.histogram.counts, 8).ljust(8)]


def _with_labels(head: list[str], rows: list[list[str]], columns: list[Profile]) -> list[str]:
    """Return the table of categories, with as many common labels as fit after each row."""
    longest = text.WIDTH // 3
    rows = [[_cut(name, longest), *rest] for name, *rest in rows]
    top, *lines = text.table([head, *rows])
    room = text.WIDTH - text.cells(top) - 2
    for k, column in enumerate(columns):
        tries = (wording.commonest(column, count) for count in range(LEVELS, 0, -1))
        fitting = next((each for each in tries if text.cells(each) <= room), None)
        lines[k] += f"  {fitting or _cut(wording.commonest(column, 1), room)}"
    return [f"{top}  commonest", *lines]


def _cut(words: str, room: int) -> str:
    """Return text without its middle if it is too long."""
    cut, kept = words, room
    while text.cells(cut) > room:
        kept -= 1
        cut = f"{words[: kept // 2]}..{words[-(kept // 2) :]}"
    return cut


def _largest_classes(result: Overview) -> list[int]:
    places = sorted(range(len(result.classes)), key=lambda k: -result.classes[k].count)
    return sorted(places[:CLASSES])


def _telling(result: Overview) -> list[Profile]:
    """Return the columns that may tell the classes apart, the likeliest first."""
    columns = wording.notable(result)[1:] if result.classes else []
    return [each for each in columns if not each.unusable]


def _numbers_by_class(result: Overview, everything: bool) -> list[str]:
    classes = _largest_classes(result)
    columns = [(each, each.distribution) for each in _telling(result) if each.distribution]
    chosen = columns[: None if everything else BY_CLASS_LINES // (len(classes) or 1)]
    rows = [
        [
            shown(column.name) * (k == classes[0]),
            _cut(shown(spell(spread.by_class[k].class_)), 16),
            figure(spread.by_class[k].mean, column),
            amount(spread.by_class[k].sd),
            sparkline(spread.histogram.by_class[k], 12).ljust(12),
        ]
        for column, spread in chosen
        for k in classes
    ]
    head = ["", "class", "mean", "sd", "shape".ljust(12)]
    return _table(head, rows) + _rest(len(columns) - len(chosen))


def _categories_by_class(result: Overview, everything: bool) -> list[str]:
    classes = _largest_classes(result)
    columns = [each for each in _telling(result) if each.levels]
    chosen = columns[: None if everything else BY_CLASS_LINES // LEVELS]
    rows = [
        [f"{shown(column.name)}[{shown(spell(level.label))}]", f"{total:,}"]
        + [share(level.by_class[k] / total) for k in classes]
        for column in chosen
        for level in column.levels[:LEVELS]
        if (total := sum(level.by_class))
    ]
    room = min(54 // (len(classes) or 1) - 2, 16)
    head = ["", "rows", *(_cut(shown(spell(result.classes[k].label)), room) for k in classes)]
    return _table(head, rows) + _rest(len(columns) - len(chosen))


def _correlations(result: Overview, most: int | None) -> list[list[str]]:
    def table(found: Sequence[Correlation], names: int) -> list[str]:
        rows = [
            [
                " and ".join(map(shown, each.columns[:names])),
                wording.MEASURES[each.measure],
                wording.strength(each) + " " * each.beyond_chance,
                f"{each.rows:,}",
            ]
            for each in found
        ]
        return _table(["", "measure", "value ", "rows"], rows)

    near, among = result.target_correlations[:most], result.correlations[:most]
    sections = [
        _section(f"Strongest correlations with {shown(result.target or '')}", table(near, 1)),
        _section("Strongest correlations between columns", table(among, 2)),
    ]
    if sections := [each for each in sections if each]:
        sections[-1] += text.paragraph(wording.meanings([*near, *among]))
    return sections


def _components(result: Overview, pca: Projection, most: int | None) -> list[str]:
    shares = pca.variance_shares[:most]
    rows = [
        [f"PC{k}", f"{own:.2%}", f"{total:.2%}"]
        for k, (own, total) in enumerate(zip(shares, accumulate(shares), strict=True), 1)
    ]
    leaders = [
        f"PC{k} rests most on {listed([pca.columns[j] for j in np.argsort(-np.abs(axis))[:3]])}."
        for k, axis in enumerate(pca.loadings, 1)
    ]
    summary = wording.variance(pca.variance_shares, len(pca.columns))
    return [
        "Principal components",
        *_table(["", "variance", "so far"], rows),
        *text.paragraph(" ".join([summary, *leaders * (len(pca.columns) > 3)])),
        *_scatter(result, pca),
    ]


def _scatter(result: Overview, pca: Projection) -> list[str]:
    """Return the rows on two components, each place marked by the group most at home there."""
    x, y, rows = (np.array(each) for each in (pca.scatter.x, pca.scatter.y, pca.scatter.rows))
    names, groups = wording.groups(result, pca.scatter, len(MARKS))
    inside, places = groups >= 0, []
    for values, size in ((-y, SCATTER_UP), (x, SCATTER_ACROSS)):
        ends = [OFF_SIDE, 1 - OFF_SIDE]
        low, high = np.quantile(values, ends, weights=rows, method="inverted_cdf")
        inside &= (low <= values) & (values <= high)
        places.append(np.rint((values - low) / max(high - low, 1e-6) * (size - 1)).astype(int))
    density = np.zeros((len(names), SCATTER_UP, SCATTER_ACROSS))
    totals = np.bincount(groups + 1, rows, len(names) + 1)[1:]
    own = (groups[inside], places[0][inside], places[1][inside])
    np.add.at(density, own, rows[inside] / totals[own[0]])
    marks = np.where(density.any(axis=0), np.array([*MARKS])[density.argmax(axis=0)], " ")
    key = "  ".join(f"{mark} {name}" for mark, name in zip(MARKS, names, strict=False) if name)
    hidden = int(rows[~inside].sum())
    return [
        "",
        "  PC2",
        *(f"  |{''.join(line)}".rstrip() for line in marks),
        f"  +{'-' * (SCATTER_ACROSS - 4)} PC1",
        *text.paragraph(f"{shown(result.target or '')}:  {key}" if key else ""),
        *text.paragraph(f"Not drawn: {counted(hidden, 'row')}." if hidden else ""),
    ]
