"""Predicting the rows of a new table, a batch at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from slopewise.blocks.block import Matrix, Vector
from slopewise.design.rule import NumberRule
from slopewise.errors import InputError
from slopewise.sources.memory import cut
from slopewise.tables.batch import Batch, Batches
from slopewise.tables.column import MISSING, Column, spell
from slopewise.tables.table import Table
from slopewise.tables.wording import shown
from slopewise.workflow.flags import Key, flag_column, surprises
from slopewise.workflow.predict_options import PredictOptions
from slopewise.workflow.scorer import Scorer
from slopewise.workflow.sieve import Listed

Columns = dict[str, Vector | Column]


class Prediction(Struct, frozen=True):
    """A table that is ready to be predicted. `flagged` lists the rows of each kind of surprise."""

    scorer: Scorer
    options: PredictOptions
    table: Table
    batches: Batches
    flagged: dict[Key, Listed]

    @classmethod
    def of(cls, scorer: Scorer, data: Any, options: PredictOptions) -> "Prediction":
        """Read a table and look it over, so that any refusal comes before the first result."""
        if options.interval and scorer.bands is None:
            raise InputError(
                "This model has no intervals, which need more rows than coefficients and at most "
                "1,000 coefficients. Leave --interval out, or fit fewer terms."
            )
        table = scorer.read(data, options)
        batches = table.batches(scorer.inputs(table))

        def count(batch: Batch) -> dict[Key, Listed]:
            found = surprises(scorer, batch)
            return {key: Listed.of(batch.positions[rows]) for key, rows in found.items()}

        self = cls(scorer, options, table, batches, batches.reduce(count))
        if self.flagged and options.unseen == "error":
            key = min(self.flagged, key=lambda key: self.flagged[key].first)
            raise InputError(
                f"{self._told(key)}. Correct the table, or leave out --unseen error to have "
                f"such rows {key[0].rule}."
            )
        return self

    def notes(self) -> list[str]:
        """Return a sentence on each kind of flag, with the rule by which its rows are scored."""
        order = sorted(self.flagged, key=lambda key: -self.flagged[key].rows)
        return [f"{self._told(key)}; {key[0].rule}." for key in order]

    def result(self) -> Any:
        """Return all the predictions as a table of the caller's kind."""
        return self.table.derived(self.batches, self._derive, self.keep)

    def parts(self) -> Iterator[Any]:
        """Return the predictions for files in parts, each made only when it is asked for."""
        return self.table.derived_parts(self.batches, self._derive, self.keep)

    @property
    def keep(self) -> list[str]:
        """The columns to carry through. An entry that names none may list several with commas."""
        lists = (
            [name] if self.table.match(name) else name.split(",") for name in self.options.keep
        )
        return [name for names in lists for name in names]

    def _derive(self, batches: Batches) -> Columns:
        return _joined(batches.reduce(self._pieces))

    def _pieces(self, batch: Batch) -> list[Columns]:
        scorer = self.scorer
        terms, outputs = scorer.predictor.coefficients.shape
        # A category is one number in a row, unless intervals need each row times the whole root.
        is_spread = self.options.interval and scorer.bands and scorer.bands.ill_conditioned
        width = terms if is_spread else scorer.design.layout.stored_per_row
        parts = cut(len(batch), width * outputs)
        return [self._columns(batch.take(part) if parts[1:] else batch) for part in parts]

    def _columns(self, batch: Batch) -> Columns:
        scorer, level = self.scorer, self.options.interval
        predictor, X = scorer.predictor, scorer.design.block(batch)
        columns = _predictions(scorer, X.times(predictor.coefficients))
        if level and scorer.bands:
            columns |= predictor.bands(X, scorer.bands.covariance, level)
        if self.options.explain:
            columns |= _contributions(scorer, batch)
        if names := {name for _, name in self.flagged}:
            columns["flag"] = flag_column(surprises(scorer, batch, names), len(batch))
        return columns

    def _told(self, key: Key) -> str:
        (surprise, name), (rows, first) = key, self.flagged[key]
        cell = self.table.cell(self.table.find(name, "Column"), first[0])
        example = f' as "{cell}"' if cell else ""
        return (
            f"{surprise.flag.capitalize()} in '{shown(name)}' in {rows:,} of {self.table.rows:,} "
            f"rows, first on {self.table.locate(first[0])}{example}"
        )


def _predictions(scorer: Scorer, margins: Matrix) -> Columns:
    rule, lost = scorer.rule, np.asarray(~np.isfinite(margins).all(axis=1))
    margins = np.where(lost[:, None], np.nan, margins) if lost.any() else margins
    if isinstance(rule, NumberRule):
        return {"prediction": rule.predict(margins)}
    chosen = np.where(lost, MISSING, rule.predict(margins))
    columns: Columns = {"prediction": Column("prediction", "category", chosen, rule.classes)}
    p = rule.loss.probabilities(margins)
    if len(rule.classes) == 2:
        return columns | {"probability": p[:, 1]}
    return columns | {f"probability[{spell(c)}]": p[:, k] for k, c in enumerate(rule.classes)}


def _contributions(scorer: Scorer, batch: Batch) -> Iterator[tuple[str, Vector]]:
    """Yield the margins of the average training row, and how far each column moves them.

    Columns that interact also have a joint part, which belongs to neither alone.
    """
    design, rule, coefficients = scorer.design, scorer.rule, scorer.predictor.coefficients
    layout, means, slots = (
        design.layout,
        np.array(scorer.means),
        design.spread(coefficients),
    )
    baseline = means @ coefficients + (rule.shift if isinstance(rule, NumberRule) else 0.0)
    parts = {"baseline": np.tile(baseline, (len(batch), 1))}
    for k, (effect, span) in enumerate(zip(layout.effects, layout.term_spans, strict=True)):
        name = f"contribution[{':'.join(effect.columns)}]"
        part = design.contribution(k, batch, slots) - means[span] @ coefficients[span]
        parts[name] = parts.get(name, 0.0) + part
    suffixes = [f"[{spell(c)}]" for c in rule.classes[1:]] if len(rule.classes) > 2 else [""]
    for k, suffix in enumerate(suffixes):
        yield from ((name + suffix, part[:, k]) for name, part in parts.items())


def _joined(pieces: Sequence[Columns]) -> Columns:
    if len(pieces) == 1:
        return pieces[0]
    return {name: _stacked([piece[name] for piece in pieces]) for name in pieces[0]}


def _stacked(parts: list[Any]) -> Vector | Column:
    if not isinstance(first := parts[0], Column):
        return np.concatenate(parts)
    if all(part.labels == first.labels for part in parts):
        return replace(first, values=np.concatenate([part.values for part in parts]))
    codes: dict[Any, int] = {}
    values = [
        np.array([*(codes.setdefault(label, len(codes)) for label in part.labels), MISSING]).take(
            part.values
        )
        for part in parts
    ]
    return replace(first, values=np.concatenate(values), labels=tuple(codes))
