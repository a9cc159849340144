"""The words and options that findings are written with."""

import shlex
from collections.abc import Iterable, Sequence

from slopewise.diagnostics.evidence import Evidence
from slopewise.tables.column import Label, spell
from slopewise.tables.wording import shown

# A fix with more columns than this is a rethink of the model rather than something to paste.
MOST_IN_FIX = 4
# Ridge is not worth offering if, when tried, it left more than this share of the plain fit's loss.
NO_GAIN = 0.99


def joined(items: Sequence[str], most: int = 5) -> str:
    """Return the first few items as a list in a sentence.

    Examples
    --------
    >>> joined(["a", "b", "c"]), joined(["a", "b", "c", "d"], 2)
    ('a, b and c', 'a, b and 2 more')
    """
    if len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def named(labels: Sequence[Label], most: int = 5) -> str:
    """Return the first few columns, terms or levels, in quotes."""
    return joined([f"'{shown(spell(label))}'" for label in labels], most)


def by_number(count: float, one: str, several: str) -> str:
    """Return the words that agree with a count."""
    return one if round(count) == 1 else several


def amount(count: float, noun: str) -> str:
    """Return a count with its noun, such as "1,200 rows"."""
    return f"{count:,.0f} {by_number(count, noun, noun + 's')}"


def figure(value: float, digits: int = 3) -> str:
    """Return a number to a few digits, such as "30,500"."""
    return f"{float(f'{value:.{digits}g}'):,.12g}"


def located(places: Sequence[str]) -> str:
    """Return where some rows are, to open a sentence.

    Examples
    --------
    >>> located(["line 7", "line 1,204"]), located(["row 3"])
    ('Lines 7 and 1,204', 'Row 3')
    """
    unit = places[0].partition(" ")[0]
    rest = [place.removeprefix(f"{unit} ") for place in places]
    return f"{by_number(len(places), unit, unit + 's').capitalize()} {joined(rest)}"


def percent(share: float) -> str:
    """Return a share with enough digits to tell it from none and from all.

    Examples
    --------
    >>> percent(0.5), percent(0.9667), percent(0.00021), percent(1.0)
    ('50%', '96.7%', '0.021%', '100%')
    """
    nearest = min(share, 1 - share)
    decimals = 0 if nearest < 1e-5 else sum(int(nearest < edge) for edge in (0.1, 0.01, 0.001))
    return f"{share:.{decimals}%}"


def option(flag: str, *values: str) -> str:
    """Return a flag with each value, quoted for a shell.

    Examples
    --------
    >>> option("--ignore", "id", "unit price", "-x")
    "--ignore id --ignore 'unit price' --ignore=-x"
    """
    return " ".join(f"{flag}{'=' if v.startswith('-') else ' '}{shlex.quote(v)}" for v in values)


def ignoring(evidence: Evidence, columns: Iterable[str]) -> str | None:
    """Return the option that leaves columns out, if they are few and the model outlives them."""
    names = list(dict.fromkeys(columns))
    if 0 < len(names) <= MOST_IN_FIX and set(evidence.layout.columns) - set(names):
        return option("--ignore", *names)
    return None


def shrinking(evidence: Evidence) -> str | None:
    """Return the option that adds ridge, unless it is on already or was tried to no avail."""
    if evidence.result.penalty.alpha:
        return None
    if (tuning := evidence.result.tuning) and tuning.metric in ("squared_error", "log_loss"):
        own = tuning.candidates[tuning.chosen].score
        tried = [each.score for each in tuning.candidates if each.alpha and each.score]
        if own and tried and min(tried) > NO_GAIN * own:
            return None
    return "--penalty ridge"
