"""Which spellings are one label, which mean a gap, and in what order labels come."""

from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from slopewise.tables.column import MISSING, UNSEEN, Column, Label, spell
from slopewise.tables.numbers import read_numbers
from slopewise.tables.places import are_places
from slopewise.tables.spellings import Spellings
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
_CASED = rf"^(?:.{{0,2}}|(?:{'|'.join(2 * letter for letter in ascii_lowercase)})+)$"
_ANSWERS = dict.fromkeys(
    ["no", "n", "false", "f", "0", "0.0", "nein", "non", "falsch", "faux"], "0"
)
_ANSWERS |= dict.fromkeys(["yes", "y", "true", "t", "1", "1.0", "ja", "oui", "wahr", "vrai"], "1")


def label_gaps(spellings: Spellings, na: Sequence[str]) -> NDArray[np.bool_]:
    """Return which spellings mean a gap in a column of labels."""
    gaps = spellings.among({*_GAPS, *_GAP_SIGNS, *na})
    if not gaps.any():
        return gaps
    others = spellings.text.filter(~gaps)
    kept = set()
    if are_places(others):
        kept.add("NA")
    if others.str.contains(r"^[-+/]+$").any():
        kept |= _GAP_SIGNS
    return gaps & ~spellings.among(kept - set(na))


def text_category(
    name: str, spellings: Spellings, gaps: NDArray[np.bool_], declared: pl.Series | None = None
) -> Column:
    """Merge spellings into labels, each spelt as most of its rows spell it."""
    text = spellings.text.filter(~gaps)
    answers = _answers(text) if declared is None else None
    key = text if declared is not None else _key(text) if answers is None else answers
    used = pl.DataFrame({"key": key, "text": text})
    labels = used
    merged: list[tuple[str, str]] = []
    if key.n_unique() < len(key):
        labels, merged = _commonest(used.with_columns(rows=spellings.counts[~gaps]))
    if declared is not None:
        order = Spellings.of(declared)
        ranked = pl.DataFrame({"text": order.text.gather(order.codes)}).unique(maintain_order=True)
        labels = ranked.join(labels, on="text", maintain_order="left")
    else:
        labels = labels.sort("text" if answers is None else "key")
    positions = np.full(len(gaps), MISSING, np.int32)
    positions[~gaps] = _positions(key, labels["key"])
    spelt: list[Any] = labels["text"].to_list()
    if answers is not None and set(spelt) <= {"false", "true"}:
        spelt = [label == "true" for label in spelt]
    notes = []
    if merged:
        pairs = ", ".join(f'"{shown(one)}" as "{shown(other)}"' for one, other in merged[:3])
        notes.append(f"read {pairs}{more(len(merged) - 3)}")
    if declared is None and (text == "NA").any():
        notes.append('"NA" is a label here; --na NA makes it missing')
    codes = positions.take(spellings.codes)
    return Column(name, "category", codes, tuple(spelt), "; ".join(notes) or None)


def _commonest(used: pl.DataFrame) -> tuple[pl.DataFrame, list[tuple[str, str]]]:
    """Return each key's commonest spelling, and the others beside the one they give way to."""
    totals = used.group_by("key", "text").agg(pl.col("rows").sum())
    ranked = totals.sort("rows", "text", descending=[True, False])
    labels = ranked.unique("key", keep="first", maintain_order=True)
    pairs = ranked.join(labels, on="key", maintain_order="left").select("text", "text_right")
    return labels, pairs.filter(pl.col("text") != pl.col("text_right")).rows()


def value_category(name: str, values: pl.Series, declared: pl.Series | None = None) -> Column:
    """Return numbers or booleans as labels, in their own order unless another is declared."""
    levels = values.drop_nulls().unique().sort()
    if declared is not None:
        levels = declared.filter(declared.is_in(levels.implode()))
    codes = _positions(values, levels)
    if levels.dtype == pl.Float32:
        levels = levels.cast(pl.String).cast(pl.Float64)  # 0.1, not 0.10000000149
    return Column(name, "category", codes, tuple(levels.to_list()))


def match_labels(spellings: Spellings, labels: Sequence[Label], na: Sequence[str]) -> NDArray[Any]:
    """Return each row's position among a model's labels, merging spellings as fitting did."""
    known = pl.Series([spell(label) for label in labels], dtype=pl.String)
    text = spellings.text
    positions = _positions(text, known)
    readers = [_key]
    if _answers(known) is not None:
        readers.append(_answer)
    for read in readers:
        if (positions == MISSING).any():
            positions = np.where(
                positions == MISSING, _positions(read(text), read(known)), positions
            )
    if (positions == MISSING).any():
        positions = np.where(positions == MISSING, _match_numbers(text, known), positions)
    is_text = any(isinstance(label, str) for label in labels) and _answers(known) is None
    gaps = spellings.among(_GAPS | _GAP_SIGNS if is_text else NO_VALUE)
    positions[(positions == MISSING) & ~gaps] = UNSEEN
    positions[spellings.among(na)] = MISSING
    return positions.astype(np.int32).take(spellings.codes)


def _match_numbers(text: pl.Series, known: pl.Series) -> NDArray[np.int32]:
    """Match 6.0 and 6,0 to 6, and 7 to the code 007 once a spreadsheet has dropped its zeros."""
    numbers = known.cast(pl.Float64, strict=False)
    exact = numbers.is_unique() & (numbers.abs() < 2**53)
    numbers = numbers.zip_with(exact.fill_null(False), numbers.clear(len(numbers)))
    positions = np.full(len(text), MISSING, np.int32)
    if numbers.null_count() < len(numbers):
        for read in read_numbers(text).values():
            positions = np.where(positions == MISSING, _positions(read, numbers), positions)
    return positions


def _key(text: pl.Series) -> pl.Series:
    """Return what is left of labels without their case, spacing and Unicode form."""
    if text.str.contains(r"[^ -~]|  ").any():
        text = text.str.normalize("NFKC").str.replace_all(r"\s+", " ")
    lowered = text.str.to_lowercase()
    return text.zip_with(lowered.str.contains(_CASED), lowered)


def _answer(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().replace_strict(_ANSWERS, default=None, return_dtype=pl.String)


def _answers(text: pl.Series) -> pl.Series | None:
    """Return "0" for no and "1" for yes, or None unless every label is one of them."""
    if not len(text) or text[0].lower() not in _ANSWERS:
        return None
    words = set(text.str.to_lowercase().unique())
    # N, T and Y together are somebody's codes, and a lone F is more often female than false.
    letters = words & set("ynft")
    is_codes = words == letters and letters not in ({"y", "n"}, {"t", "f"}, {"y"}, {"n"})
    return _answer(text) if words <= _ANSWERS.keys() and not is_codes else None


def _positions(cells: pl.Series, levels: pl.Series) -> NDArray[np.int32]:
    """Return where each cell first comes among the levels, or `MISSING`."""
    first = levels.is_first_distinct() & levels.is_not_null()
    if not first.any():
        return np.full(len(cells), MISSING, np.int32)
    places = first.arg_true().cast(pl.Int32)
    found = cells.replace_strict(
        levels.filter(first), places, default=MISSING, return_dtype=pl.Int32
    )
    return found.to_numpy(writable=True)
