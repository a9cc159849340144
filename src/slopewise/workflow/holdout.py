"""Scoring the test rows, once, with the finished model."""

from collections.abc import Hashable
from typing import NamedTuple

from slopewise.blocks.block import Vector
from slopewise.design.predictor import Predictor
from slopewise.errors import InputError
from slopewise.metrics.scores import Scores
from slopewise.results.result import Assessment
from slopewise.tables.batch import Batch, Batches, Role
from slopewise.tables.column import Column
from slopewise.tables.read import read_table
from slopewise.tables.table import Table
from slopewise.workflow.assess import Scored, assess_test, score_batch
from slopewise.workflow.sieve import Listed, Sieve
from slopewise.workflow.study import Study


class Tested(NamedTuple):
    """The assessment, and what became of the rows that were held back."""

    assessment: Assessment | None
    rows: int
    dropped: dict[str, Listed]


class Holdout(NamedTuple):
    """Rows that no decision may see: a second table's, or those that the study's sieve holds."""

    study: Study
    batches: Batches
    table: Table | None

    @classmethod
    def of(cls, study: Study) -> "Holdout | None":
        """Return the study's test rows, if any. A faulty second table is refused at once."""
        options = study.options
        if options.test is None:
            return cls(study, study.batches, None) if options.test_size else None
        table = read_table(options.test, options, study.table.conventions())
        if not table.rows:
            raise InputError("The --test table has no rows. Check that the file is complete.")
        columns: dict[Hashable, Column] = {
            key: table.column_as(table.find(each.name, "In --test, column"), each.kind, each.labels)
            for key, each in study.roles.columns.items()
            if isinstance(key, str)
            or key is Role.TARGET
            or (key is Role.WEIGHT and each.name in table.names)
        }
        return cls(study, table.batches(columns), table)

    def score(self, predictor: Predictor, average: Vector, training: Scores) -> Tested:
        """Score the rows whose target the model could have predicted."""
        study, rule, costs = self.study, predictor.rule, self.study.options.costs
        sieve = Sieve(self.batches.rows) if self.table else study.encoder.sieve
        second = self.table is not None

        def summarise(whole: Batch) -> tuple[dict[int, Scored], dict[str, Listed]]:
            sifted = sieve.sift(whole)
            rows, dropped = (sifted.training, sifted.dropped) if second else (sifted.test, {})
            if rule.classes and (unknown := rule.actual(rows[Role.TARGET]) < 0).any():
                dropped["a class that training never met"] = Listed.of(rows.positions[unknown])
                rows = rows.take(~unknown)
            return score_batch(rule, average, rows, predictor.margins(rows), costs), dropped

        parts, dropped = self.batches.reduce(summarise)
        if not parts:
            raise InputError(
                "No test row has a target to score against. Hold back more rows, or others."
            )
        assessment = assess_test(self._method, parts, training, rule, costs)
        held = self.batches.rows if second else study.survey.test
        dropped = {f"{reason}, among the test rows": each for reason, each in dropped.items()}
        return Tested(assessment, held - sum(each.rows for each in dropped.values()), dropped)

    @property
    def _method(self) -> str:
        if self.table:
            return "a second table"
        roles, sieve = self.study.roles, self.study.encoder.sieve
        if time := roles.name(Role.TIME):
            return f"the last {sieve.share:.0%} in {time}"
        if group := roles.name(Role.GROUP):
            return f"about {sieve.share:.0%} of the rows, in whole groups of {group}"
        return f"a random {sieve.share:.0%} of the {'cases' if sieve.counts else 'rows'}"
