"""Which column plays which part, according to the options."""

from collections.abc import Hashable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from slopewise.design.terms import Part, parse_term
from slopewise.errors import InputError
from slopewise.tables.batch import Role
from slopewise.tables.column import Column
from slopewise.tables.table import Table
from slopewise.tables.wording import shown
from slopewise.workflow.options import Options, flag


class Roles(Struct, frozen=True):
    """The typed `columns`, by role or by name, of which `features` have main effects.

    `chosen` holds those that the user named, which are used even if they look like identifiers.
    `unused` gives the reason why each other column of the table is not in the model.
    """

    columns: dict[Hashable, Column]
    features: tuple[str, ...]
    terms: tuple[tuple[Part, ...], ...]
    chosen: frozenset[str]
    unused: dict[str, str]

    @property
    def inputs(self) -> list[str]:
        """The columns that the model reads."""
        return [key for key in self.columns if isinstance(key, str)]

    def name(self, role: Role) -> str | None:
        """Return the column that plays a role, if any does."""
        return self.columns[role].name if role in self.columns else None

    def without(self, reasons: dict[str, str]) -> "Roles":
        """Return the roles with some features left out."""
        return replace(
            self,
            columns={key: column for key, column in self.columns.items() if key not in reasons},
            features=tuple(name for name in self.features if name not in reasons),
            unused=self.unused | reasons,
        )


def assign_roles(table: Table, options: Options) -> Roles:
    """Find the columns that the options name, and type those that are needed."""
    named = {
        role: table.find(name, flag(role.value))
        for role in Role
        if (name := getattr(options, role.value)) is not None
    }
    target = named[Role.TARGET]
    features, ignored, categorical = (
        find_all(table, getattr(options, option), flag(option))
        for option in ("features", "ignore", "categorical")
    )
    terms = tuple(_find_parts(table, text) for text in options.terms)
    in_terms = [part.column for term in terms for part in term]
    if target in (*features, *in_terms, *(v for k, v in named.items() if k != Role.TARGET)):
        raise InputError(f"'{shown(target)}' is the target, so it cannot be given another part.")

    unused = dict.fromkeys(table.names, "not among the features") if features else {}
    # A time column also serves as a trend. The others describe the sample, not the outcome.
    unused |= {name: f"the {role.value}" for role, name in named.items() if role != Role.TIME}
    unused = {name: why for name, why in unused.items() if name not in features}
    unused |= {name: "ignored" for name in ignored if name != target}
    used = [name for name in features or table.names if name not in unused]

    wanted: dict[Hashable, str] = {name: name for name in (*used, *in_terms)}
    wanted |= named.items()
    labelled = {key: name for key, name in wanted.items() if _is_labelled(key, name, categorical)}
    table.examine(wanted.values(), set(labelled.values()), target)
    columns = {key: table.column(name, category=key in labelled) for key, name in wanted.items()}
    _check_kinds(columns, terms)
    unused = {name: why for name, why in unused.items() if name not in columns}
    chosen = frozenset([*features, *categorical, *in_terms])
    return Roles(columns, tuple(used), terms, chosen, unused)


def find_all(table: Table, names: Sequence[str], option: str) -> list[str]:
    """Find columns, where an entry that names none may list several with commas."""
    lists = ([name] if name in table.names else name.split(",") for name in names)
    return list(dict.fromkeys(table.find(name, option) for each in lists for name in each))


def _is_labelled(key: Hashable, name: str, categorical: Sequence[str]) -> bool:
    if key in (Role.WEIGHT, Role.TIME):
        return False
    return key in (Role.CLUSTER, Role.GROUP) or name in categorical


def _find_parts(table: Table, text: str) -> tuple[Part, ...]:
    parts = (Part(text),) if text in table.names else parse_term(text)
    return tuple(replace(part, column=table.find(part.column, "--terms")) for part in parts)


def _check_kinds(columns: dict[Hashable, Column], terms: tuple[tuple[Part, ...], ...]) -> None:
    numeric = [(flag(role.value), columns.get(role)) for role in (Role.WEIGHT, Role.TIME)]
    for part in (part for term in terms for part in term):
        if part.shape != "plain" or columns[part.column].kind == "ignored":
            numeric.append(
                (f"--terms {part.shape}()".replace(" plain()", ""), columns[part.column])
            )
    for option, column in numeric:
        if column is not None and column.kind not in ("number", "date"):
            holds = "labels" if column.kind == "category" else f"none ({column.note})"
            raise InputError(
                f"{option} needs numbers or dates, but '{shown(column.name)}' holds {holds}. "
                "Name another column, or recode this one."
            )
