"""Holding new rows against a model, in one pass over them."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from slopewise.blocks.block import Indices, Vector
from slopewise.diagnostics.arrival import Arrival, Odd
from slopewise.diagnostics.decline import decline
from slopewise.diagnostics.drift import drift
from slopewise.diagnostics.extrapolation import extrapolation
from slopewise.diagnostics.unseen_levels import unseen_classes, unseen_levels
from slopewise.errors import InputError
from slopewise.report.checkup import checkup_text
from slopewise.results.checkup import CheckedColumn, CheckedMetric, CheckedRows, Checkup
from slopewise.results.plain import plain
from slopewise.results.profile import Profile
from slopewise.results.result import Assessment, Finding, Result
from slopewise.sources.memory import cut
from slopewise.tables.batch import Batch, Role
from slopewise.tables.column import UNSEEN, Column
from slopewise.tables.table import Table
from slopewise.workflow.assess import Scored, assess_test, score_batch
from slopewise.workflow.flags import Key, Surprise, surprises
from slopewise.workflow.options import Options
from slopewise.workflow.scorer import Scorer
from slopewise.workflow.sieve import Listed, Sieve
from slopewise.workflow.survey import Span, luck

# A change of units is judged on about this many of the new rows.
SAMPLE_ROWS = 4_000


class Check(Struct, frozen=True):
    """What `Model.check` found. Printing it shows what the command line does."""

    result: Checkup

    def __repr__(self) -> str:
        return checkup_text(self.result)

    def _repr_html_(self) -> str:
        from slopewise.report.notebook import checkup_html

        return checkup_html(self.result)

    @property
    def findings(self) -> list[Finding]:
        """How the new rows differ from those of training, warnings first."""
        return list(self.result.findings)

    def to_dict(self) -> dict[str, Any]:
        """Return what `slopewise check --json` prints."""
        result: dict[str, Any] = plain(self.result)
        return result


class _Tally(NamedTuple):
    """A summary of one column."""

    gaps: int
    counts: Indices
    span: Span
    sample: list[Vector]

    @classmethod
    def of(cls, profile: Profile, column: Column, sampled: Indices) -> "_Tally":
        counts, values = profile.count(column), column.values
        if not profile.spread:
            return cls(
                int(np.count_nonzero(column.gaps)), counts, Span(np.inf, -np.inf), [np.zeros(0)]
            )
        span = Span(np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf))
        return cls(len(values) - int(counts.sum()), counts, span, [values[sampled]])


class _Summary(NamedTuple):
    tallies: dict[Hashable, _Tally]
    odd: dict[Key, Listed]
    flagged: int
    scores: dict[int, Scored]


@np.errstate(over="ignore", invalid="ignore")  # a score that overflows is reported as None
def check(scorer: Scorer, result: Result, options: Options, table: Table) -> Check:
    """Compare a table with a model's training rows, and score those that have a target."""
    columns = scorer.inputs(table)
    if not table.rows:
        raise InputError("The table has a header but no rows. Check that the file is complete.")
    target, profiles = scorer.target, _profiles(scorer)
    if name := table.match(target.name):
        columns[Role.TARGET] = table.column_as(name, target.kind, target.labels)
        if options.weights and (name := table.match(options.weights)):
            columns[Role.WEIGHT] = table.column_as(name, "number")

    def summarise(batch: Batch) -> _Summary:
        sampled = np.flatnonzero(luck(batch, run=1) < SAMPLE_ROWS / table.rows)
        found = surprises(scorer, batch)
        flagged = np.count_nonzero(np.any(list(found.values()), axis=0))
        scores = {}
        if Role.TARGET in columns:
            scores = _scores(scorer, options, batch)
            if target.labels:
                found[Surprise.UNSEEN, target.name] = batch[Role.TARGET].values == UNSEEN
        return _Summary(
            {
                key: _Tally.of(p, batch[key], sampled)
                for key, p in profiles.items()
                if key in columns
            },
            {key: Listed.of(batch.positions[rows]) for key, rows in found.items()},
            int(flagged),
            scores,
        )

    summary = table.batches(columns).reduce(summarise)
    arrivals = {
        key: _arrival(table, options, profiles[key], key, summary) for key in summary.tallies
    }
    now = None
    if summary.scores:
        now = assess_test("new rows", summary.scores, None, scorer.rule, options.costs)
    inputs = [each for key, each in arrivals.items() if key is not Role.TARGET]
    validated = result.validation or result.test
    findings = [
        *drift([each for each in arrivals.values() if each.rows]),
        *unseen_levels(inputs),
        *(unseen_classes(arrivals[Role.TARGET]) if Role.TARGET in arrivals else ()),
        *extrapolation(inputs),
        *(decline(target.name, now, validated) if now and validated else ()),
    ]
    return Check(
        Checkup(
            task=result.task,
            target=target.name,
            rows=CheckedRows(table.rows, summary.flagged, now.rows if now else 0),
            columns=tuple(map(_account, inputs)),
            metrics=_beside(now, validated) if now else None,
            findings=tuple(sorted(findings, key=lambda finding: finding.severity != "warning")),
            notes=tuple(table.notes),
        )
    )


def _scores(scorer: Scorer, options: Options, batch: Batch) -> dict[int, Scored]:
    """Score the rows that have a target that the model knows, and a prediction within reach."""
    predictor = scorer.predictor
    parts = cut(len(batch), scorer.design.layout.stored_per_row)
    margins = np.concatenate([predictor.margins(batch.take(part)) for part in parts])
    usable = np.isfinite(margins**2).all(axis=1)
    if scorer.target.labels:
        usable &= batch[Role.TARGET].values >= 0
    # Only the target and the weights are sifted, so that no other column is copied.
    rows = Sieve(len(batch)).sift(batch.only(list(Role)).take(usable)).training
    if len(rows) < len(batch):
        margins = margins[batch.positions.searchsorted(rows.positions)]
    return score_batch(scorer.rule, np.array(scorer.average), rows, margins, options.costs)


def _profiles(scorer: Scorer) -> dict[Hashable, Profile]:
    return {**{each.name: each for each in scorer.columns}, Role.TARGET: scorer.target}


def _arrival(
    table: Table, options: Options, profile: Profile, key: Hashable, summary: _Summary
) -> Arrival:
    name = table.find(profile.name, "Column")
    gaps, counts, span, samples = summary.tallies[key]
    sample = np.sort(np.concatenate(samples))

    def odd(surprise: Surprise) -> Odd:
        rows, first = summary.odd.get((surprise, profile.name), Listed())
        cells = tuple(dict.fromkeys(table.cell(name, row) for row in first))
        return Odd(rows, cells, table.locate(first[0]) if first else "")

    # Training had no rows without a target, so those are no change.
    absent = gaps if key is Role.TARGET else 0
    return Arrival(
        profile=profile,
        rows=table.rows - absent,
        gaps=gaps - absent,
        counts=counts,
        ends=np.array(span),
        sample=sample[: sample.searchsorted(np.nan)],
        unseen=odd(Surprise.UNSEEN),
        far=odd(Surprise.FAR),
        no_log=odd(Surprise.NO_LOG),
        is_time=profile.kind == "date" or bool(options.time and table.match(options.time) == name),
    )


def _account(each: Arrival) -> CheckedColumn:
    outside = max(each.far.rows, each.no_log.rows)
    return CheckedColumn(each.profile.name, each.profile.kind, each.gaps, each.unseen.rows, outside)


def _beside(now: Assessment, validated: Assessment | None) -> dict[str, CheckedMetric]:
    earlier = {name: each.value for name, each in validated.metrics.items()} if validated else {}
    return {
        name: CheckedMetric(each.value, each.std_error, each.baseline, earlier.get(name))
        for name, each in now.metrics.items()
    }
