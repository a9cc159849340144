"""A table made ready to fit: its roles, rows, effects and folds, all checked beforehand."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from slopewise.blocks.block import Vector
from slopewise.design.layout import Layout
from slopewise.design.rule import NumberRule, Rule
from slopewise.errors import InputError
from slopewise.sources.memory import cut
from slopewise.sources.progress import stage
from slopewise.sources.source import Place, Rows
from slopewise.tables.batch import Batch, Batches, HeldBatches, Role
from slopewise.tables.column import Column, spell
from slopewise.tables.table import Table
from slopewise.tables.wording import listed, more, shown
from slopewise.workflow.effects import check_size, plan_layout, unusable
from slopewise.workflow.folds import DEFAULT_FOLDS, FEWEST_FOLDS, Dealer, Folds, plan_folds
from slopewise.workflow.options import Options
from slopewise.workflow.roles import Roles, assign_roles
from slopewise.workflow.sieve import NEGATIVE_WEIGHT, Sieve
from slopewise.workflow.survey import Survey, survey
from slopewise.workflow.target import target_rule, typed_target

# Fitting the complete rows keeps standard errors honest, so it is preferred down to this share.
COMPLETE_SHARE = 0.8


class Encoder(Struct, frozen=True):
    """Turns a batch of the table into blocks, each from one place in the cross-validation."""

    sieve: Sieve
    dealer: Dealer
    rule: Rule
    layout: Layout
    gappy: tuple[str, ...]
    imputing: bool

    def complete(self, batch: Batch) -> Vector:
        """Say which rows have no gap in any column that the model reads."""
        complete = np.ones(len(batch), dtype=bool)
        for name in self.gappy:
            complete &= ~batch[name].gaps
        return complete

    def fitted(self, batch: Batch) -> Batch:
        """Return those of some training rows that the model is fitted to."""
        return batch if self.imputing else batch.take(self.complete(batch))

    def placed(self, whole: Batch) -> Iterator[tuple[Place, Batch]]:
        """Yield a batch's training rows, place by place."""
        batch = self.sieve.sift(whole).training
        dealt = self.dealer.deal(batch, int(whole.positions[0]))
        for cell, scored, rows in dealt:
            yield Place(cell, True, scored), self.fitted(rows)
            if self.gappy and scored and not self.imputing:
                yield Place(cell, False, True), rows.take(~self.complete(rows))

    def __call__(self, whole: Batch) -> list[Rows]:
        return [
            self.rows(batch.take(part), place)
            for place, batch in self.placed(whole)
            if len(batch)
            for part in cut(len(batch), self.layout.stored_per_row)
        ]

    def rows(self, batch: Batch, place: Place) -> Rows:
        """Return rows as a block of the layout's slots."""
        y = self.rule.actual(batch[Role.TARGET])
        y = self.rule.to_margins(y) if isinstance(self.rule, NumberRule) else y
        weights, clusters = (
            batch[role].values if role in batch.columns else None
            for role in (Role.WEIGHT, Role.CLUSTER)
        )
        return Rows(self.layout.encode(batch), y, weights, batch.positions, clusters, place)


class Study(Struct, frozen=True):
    """Everything that is settled before the first fit."""

    table: Table
    options: Options
    roles: Roles
    batches: Batches
    survey: Survey
    folds: Folds
    encoder: Encoder

    @property
    def rule(self) -> Rule:
        return self.encoder.rule

    @property
    def remote(self) -> bool:
        """Whether the rows must stay where they are. Those of a short table came as the sample."""
        return self.table.remote and len(self.survey.sample) < self.survey.rows

    @property
    def imputed(self) -> bool:
        """Whether any gap is filled in the rows that are fitted."""
        return self.encoder.imputing and bool(self.encoder.gappy)


def prepare(table: Table, options: Options) -> Study:
    """Settle what is to be fitted, refusing whatever cannot be."""
    roles = assign_roles(table, options)
    if not table.rows:
        raise InputError("The table has a header but no rows. Check that the file is complete.")
    roles = _grouped_by_cluster(roles, options)
    batches = table.batches({k: v for k, v in roles.columns.items() if isinstance(k, Role)})
    sieve = Sieve.plan(batches, options)
    target = typed_target(table, batches, sieve, options)
    roles = replace(roles, columns=roles.columns | {Role.TARGET: target})
    sieve = replace(sieve, counts=target.kind == "category" and Role.WEIGHT in roles.columns)
    roles, batches, found = _survey_usable(table, roles, sieve)

    rule = target_rule(found, options)
    imputing = _must_impute(table, roles, found, options)
    layout = plan_layout(roles, found, options, imputing)
    check_size(layout, max(len(rule.classes) - 1, 1))
    folds, dealer = plan_folds(found, options, table.rows, _scarcest(found, imputing))
    gappy = tuple(name for name in roles.inputs if found.columns[name].gaps.rows)
    encoder = Encoder(sieve, dealer, rule, layout, gappy, imputing)
    return Study(table, options, roles, batches, found, folds, encoder)


def _grouped_by_cluster(roles: Roles, options: Options) -> Roles:
    """Keep clusters whole in the folds, as their rows are alike, unless told how to split."""
    cluster = roles.columns.get(Role.CLUSTER)
    if cluster is None or {Role.GROUP, Role.TIME} & set(roles.columns):
        return roles
    if len(cluster.labels) < 2 * (options.folds or DEFAULT_FOLDS):
        return roles
    return replace(roles, columns=roles.columns | {Role.GROUP: cluster})


def _survey_usable(table: Table, roles: Roles, sieve: Sieve) -> tuple[Roles, Batches, Survey]:
    """Survey the table, and leave out the features that turn out to be of no use."""
    stage("Surveying", 0.1)
    untyped = {
        name: column.note or "of a type that cannot be used"
        for name in roles.features
        if (column := roles.columns[name]).kind == "ignored"
    }
    roles = roles.without(untyped)
    batches = table.batches(roles.columns, counting=True)
    doubtful = set() if isinstance(batches, HeldBatches) else _likely_useless(roles, batches)
    found = survey(batches, sieve, roles.inputs, doubtful)
    if negative := found.dropped.get(NEGATIVE_WEIGHT):
        raise InputError(
            f"--weights '{shown(roles.name(Role.WEIGHT) or '')}' is negative on "
            f"{table.locate(negative.first[0])}{more(negative.rows - 1)}. Use 0 to leave a row out."
        )
    if found.rows < 2:
        causes = "".join(f" {each.rows:,} have {why}." for why, each in found.dropped.items())
        raise InputError(
            f"Only {found.rows} of {table.rows:,} rows can be fitted.{causes} Add more rows."
        )
    reasons = unusable(roles, found)
    roles = roles.without(reasons)
    if not roles.inputs:
        first = list((untyped | reasons).items())[:4]
        causes = "".join(f" '{shown(name)}' is {why}." for name, why in first)
        raise InputError(
            f"No column is left to predict from.{causes} Add one, or name one with --features."
        )
    batches = table.batches(roles.columns)
    # Gaps count against a row if their column is used, and only then.
    if any(found.columns[name].gaps.rows for name in doubtful ^ set(reasons)):
        again = survey(batches, sieve, roles.inputs)
        found = again._replace(passes=found.passes + again.passes)
    return roles, batches, found


def _likely_useless(roles: Roles, batches: Batches) -> set[str]:
    """Guess which features are constant or name their rows, to spare a second survey."""
    first = batches.first()

    def is_likely(column: Column) -> bool:
        if column.kind == "category":
            return not 1 < len(column.labels) <= batches.rows / 2
        values = column.values[~column.gaps]
        return 0 < len(values) < len(first) and values.min() == values.max()

    return {name for name in roles.features if is_likely(first[name])}


def _must_impute(table: Table, roles: Roles, found: Survey, options: Options) -> bool:
    if not found.incomplete.rows or options.missing == "impute":
        return options.missing == "impute"
    gappy = sorted(roles.inputs, key=lambda name: -found.columns[name].gaps.rows)
    gaps = found.columns[gappy[0]].gaps
    if options.missing == "error":
        raise InputError(
            f"'{shown(gappy[0])}' has no value on {table.locate(gaps.first[0])}"
            f"{more(gaps.rows - 1)}. Fill those cells, or pass --missing drop or --missing impute."
        )
    (what, kept), (_, had) = _scarcest(found, False), _scarcest(found, True)
    if options.missing == "auto":
        enough = found.rows - found.incomplete.rows >= COMPLETE_SHARE * found.rows
        return not enough or kept < min(had, FEWEST_FOLDS)
    if kept < min(had, 2):
        gappy = [name for name in gappy if found.columns[name].gaps.rows]
        raise InputError(
            f"Without the rows that have gaps in {listed(gappy, 4)}, {what} has {kept} rows left. "
            "Pass --missing impute, or leave those columns out with --ignore."
        )
    return False


def _scarcest(found: Survey, imputing: bool) -> tuple[str, int]:
    """Return what the fitted rows have fewest of, the table or one class, and how many."""
    fitted = found.cases if imputing else found.complete
    target = found.sample[Role.TARGET]
    if target.kind != "category":
        return "the table", int(fitted[0])
    rarest = min(np.flatnonzero(found.cases), key=fitted.__getitem__)
    label = shown(spell(target.labels[rarest]))
    return f"class '{label}' of '{shown(target.name)}'", int(fitted[rarest])
