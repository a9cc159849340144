"""Which spellings are one label, which mean a gap, and in what order labels come."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from itertools import compress, repeat
from typing import Any
from unicodedata import normalize

import numpy as np
import polars as pl
from numpy.typing import NDArray

from slopewise.tables.column import EXACT, MISSING, UNSEEN, Column, Label, spell
from slopewise.tables.meaning.numbers import read_numbers
from slopewise.tables.meaning.places import are_places
from slopewise.tables.meaning.spellings import Spellings
from slopewise.tables.wording import more, shown

# Case counts here, as Na is sodium and Nan a name.
_GAPS = {"", "NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "<NA>", "NaT"}
_GAPS |= {"NULL", "null", "Null", "(null)", "\\N", "#N/A", "#NA", "#NULL!", "(blank)"}
_GAPS |= {"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"}
_GAP_SIGNS = {"-", "--", "---", "–", "—", "?", ".", "..", "..."}
# Among labels these are answers (a pool of quality "None"); among numbers or dates they are not.
_GAP_WORDS = {"None", "none", "NONE", "nil", "missing", "Missing", "MISSING", "n.a", "n.d.", "-nan"}
NO_VALUE = frozenset(_GAPS | _GAP_SIGNS | _GAP_WORDS)

# Case tells short codes apart, and genotypes such as AaBb.
_CASED = re.compile(r".{0,2}|(?:([a-z])\1)+")
_ANSWERS = dict.fromkeys(
    ["no", "n", "false", "f", "0", "0.0", "nein", "non", "falsch", "faux"], "0"
)
_ANSWERS |= dict.fromkeys(["yes", "y", "true", "t", "1", "1.0", "ja", "oui", "wahr", "vrai"], "1")


def label_gaps(spellings: Spellings, na: Sequence[str]) -> NDArray[np.bool_]:
    """Return which spellings mean a gap in a column of labels."""
    gaps = spellings.among({*_GAPS, *_GAP_SIGNS, *na})
    if not spellings.among({"NA", *_GAP_SIGNS}).any():
        return gaps
    others = set(compress(spellings.words, (~gaps).tolist()))
    kept = {"NA"} if are_places(others) else set()
    if not all(word.strip("-+/") for word in others):
        kept |= _GAP_SIGNS
    return gaps & ~spellings.among(kept - set(na))


def text_category(
    name: str, spellings: Spellings, gaps: NDArray[np.bool_], declared: pl.Series | None = None
) -> Column:
    """Merge spellings into labels, each spelt as most of its rows spell it."""
    used = dict.fromkeys(compress(spellings.words, (~gaps).tolist()))
    merged: dict[str, str] = {}
    labels: list[Any]
    if declared is not None:
        order = Spellings.of(declared)
        levels = dict.fromkeys(order.words[code] for code in order.codes)
        labels = [level for level in levels if level in used]
    elif _are_answers(used):
        merged = _merges(spellings, {word: _answer(word) for word in used})
        labels = sorted(used.keys() - merged, key=lambda word: _ANSWERS[word.lower()])
    else:
        if len(set(map(str.lower, _regular(used)))) < len(used):
            merged = _merges(spellings, dict(zip(used, _keys(used), strict=True)))
        # Polars sorts a million names several times as quickly as Python does.
        labels = pl.Series([w for w in used if w not in merged], dtype=pl.String).sort().to_list()
    words = [merged.get(word, word) for word in spellings.words] if merged else spellings.words
    codes = spellings.spread(_positions(words, labels))
    if declared is None and labels in (["false"], ["true"], ["false", "true"]):
        labels = [label == "true" for label in labels]
    notes = []
    if merged:
        pairs = (f'"{shown(word)}" as "{shown(merged[word])}"' for word in list(merged)[:3])
        notes.append(f"read {', '.join(pairs)}{more(len(merged) - 3)}")
    if declared is None and "NA" in used:
        notes.append('"NA" is a label here; --na NA makes it missing')
    return Column(name, "category", codes, tuple(labels), "; ".join(notes) or None)


def _merges(spellings: Spellings, keys: dict[str, Any]) -> dict[str, str]:
    """Return the spellings that give way to a commoner one with the same key, and to which."""
    shared = Counter(keys.values())
    if len(shared) == len(keys):
        return {}
    rows: Counter[str] = Counter()
    for word, count in zip(spellings.words, spellings.counts.tolist(), strict=True):
        if word in keys and shared[keys[word]] > 1:
            rows[word] += count
    commonest: dict[Any, str] = {}
    ranked = sorted(rows, key=lambda word: (-rows[word], word))
    labels = {word: commonest.setdefault(keys[word], word) for word in ranked}
    return {word: label for word, label in labels.items() if word != label}


def value_category(name: str, values: pl.Series, declared: pl.Series | None = None) -> Column:
    """Return numbers or booleans as labels, in their own order unless another is declared."""
    levels = values.unique().sort()[int(values.has_nulls()) :]
    if declared is not None:
        levels = declared.filter(declared.is_in(levels.implode()))
    codes = np.full(len(values), MISSING, np.int32)
    if len(levels):
        places = pl.Series(np.arange(len(levels), dtype=np.int32))
        codes = values.replace_strict(levels, places, default=MISSING).to_numpy().astype(np.int32)
    if levels.dtype == pl.Float32:
        levels = levels.cast(pl.String).cast(pl.Float64)  # 0.1, not 0.10000000149
    return Column(name, "category", codes, tuple(levels.to_list()))


def match_labels(spellings: Spellings, labels: Sequence[Label], na: Sequence[str]) -> NDArray[Any]:
    """Return each row's position among a model's labels, merging spellings as fitting did."""
    known = [label if isinstance(label, str) else spell(label) for label in labels]
    words, are_answers = spellings.words, _are_answers(known)
    positions = _positions(words, known)
    for match in [_by_key, *[_by_answer] * are_answers, _by_value]:
        if unmatched := [at for at in np.flatnonzero(positions == MISSING).tolist() if words[at]]:
            positions[unmatched] = match([words[at] for at in unmatched], known)
    if (unseen := positions == MISSING).any():
        is_text = not are_answers and any(isinstance(label, str) for label in labels)
        positions[unseen & ~spellings.among(_GAPS | _GAP_SIGNS if is_text else NO_VALUE)] = UNSEEN
    if na:
        positions[spellings.among(na)] = MISSING
    return spellings.spread(positions)


def _by_key(words: list[str], known: list[str]) -> NDArray[np.int32]:
    return _positions(_keys(words), _keys(known))


def _by_answer(words: list[str], known: list[str]) -> NDArray[np.int32]:
    return _positions(map(_answer, words), list(map(_answer, known)))


def _by_value(words: list[str], known: list[str]) -> NDArray[np.int32]:
    """Match 6.0 and 6,0 to 6, and 7 to the code 007 once a spreadsheet has dropped its zeros."""
    numbers = pl.Series(known, dtype=pl.String).cast(pl.Float64, strict=False).to_list()
    counts = Counter(each for each in numbers if each is not None and abs(each) < EXACT)
    # NaN equals no reading, so it stands for a label that is no one number.
    numbers = [each if counts[each] == 1 else np.nan for each in numbers]
    text = pl.Series(words)
    positions = _positions(text.cast(pl.Float64, strict=False).to_list(), numbers)
    if counts and (positions == MISSING).any():
        for read in read_numbers(text).values():
            positions = np.where(positions == MISSING, _positions(read, numbers), positions)
    return positions


def _regular(words: Collection[str]) -> Collection[str]:
    """Return labels with single spaces, and in one Unicode form."""
    joined = "|".join(words)
    if joined.isascii() and joined.isprintable() and "  " not in joined:
        return words
    return [" ".join(normalize("NFKC", word).split()) for word in words]


def _keys(words: Collection[str]) -> list[str]:
    """Return what is left of labels without their case, spacing and Unicode form."""
    return [word if _CASED.fullmatch(low := word.lower()) else low for word in _regular(words)]


def _answer(word: str) -> str | None:
    """Return "0" for no and "1" for yes."""
    return _ANSWERS.get(word.lower())


def _are_answers(labels: Collection[str]) -> bool:
    """Say whether every label is a yes or a no."""
    if not all(map(_answer, labels)):
        return False
    words = set(map(str.lower, labels))
    # N, T and Y together are somebody's codes, and a lone F is more often female than false.
    return not words <= set("ynft") or words in ({"y", "n"}, {"t", "f"}, {"y"}, {"n"})


def _positions(cells: Iterable[Hashable], levels: Sequence[Hashable]) -> NDArray[np.int32]:
    """Return where each cell first comes among the levels, or `MISSING`."""
    places = dict(zip(reversed(levels), reversed(range(len(levels))), strict=True))
    return np.fromiter(map(places.get, cells, repeat(MISSING)), np.int32)
