"""A table made ready to explore: every column that can be typed is, and is surveyed once."""

from collections.abc import Hashable
from contextlib import suppress

from msgspec import Struct

from slopewise.errors import InputError
from slopewise.tables.batch import Role
from slopewise.tables.column import Column
from slopewise.tables.table import Table
from slopewise.workflow.exploring.options import ExploreOptions
from slopewise.workflow.roles import Roles, find_all
from slopewise.workflow.sieve import Sieve
from slopewise.workflow.target import typed_target


class Subject(Struct, frozen=True):
    """The `names` to explore. Each has a typed column in `roles`, or else one of the `problems`.

    The target goes by its name like any other column, so that rows without one still count.
    """

    table: Table
    names: list[str]
    target: str | None
    roles: Roles
    problems: dict[str, str]
    notes: list[str]


def choose_subject(table: Table, options: ExploreOptions, faults: dict[str, str]) -> Subject:
    """Type the columns that the options ask for, keeping the message of any that cannot be.

    `faults` has the messages of those that are already known to fail.
    """
    target = None if options.target is None else table.find(options.target, "--target")
    features, ignored, categorical = (
        set(find_all(table, getattr(options, option), f"--{option}"))
        for option in ("features", "ignore", "categorical")
    )
    if not table.rows:
        raise InputError("The table has a header but no rows. Check that the file is complete.")
    wanted = (features or set(table.names)) - ignored
    if not (names := [name for name in table.names if name in wanted or name == target]):
        raise InputError("--ignore leaves no column to explore. Leave fewer of them out.")

    columns: dict[Hashable, Column] = {}
    problems, notes = dict(faults), list(table.notes)
    with suppress(InputError):  # the column at fault is then found alone
        table.examine(names, categorical, target)
    for name in (name for name in names if name not in faults):
        try:
            columns[name] = table.column(name, category=name in categorical)
        except InputError as error:
            problems[name] = str(error)
    if target in columns:
        try:
            batches = table.batches({Role.TARGET: columns[target]})
            columns[target] = typed_target(table, batches, Sieve(table.rows), options.of_fit())
        except InputError as error:
            notes.append(f"{error} The table is explored without a target.")
            target = None
    elif target is not None:
        notes.append("The target cannot be read, so the table is explored without one.")
        target = None
    chosen = frozenset(features | categorical | ({target} if target is not None else set()))
    roles = Roles(columns, tuple(map(str, columns)), (), chosen, {})
    return Subject(table, names, target, roles, problems, notes)
