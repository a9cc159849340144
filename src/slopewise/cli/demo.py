"""The `demo` command."""

from pathlib import Path

from slopewise.cli.output import show
from slopewise.tables.atomic import replacing

PENGUINS = Path(__file__).parents[1] / "data" / "penguins.csv"
CREDIT = (
    "The Palmer penguins (CC0): collected by Kristen Gorman and Palmer Station LTER,\n"
    "and published by Horst, Hill and Gorman (2020)."
)


def demo(*, save: Path | None = None) -> None:
    """Fit a linear and a logistic model to the Palmer penguins.

    Parameters
    ----------
    save
        Write the table to this CSV file instead, to try the other commands on.
    """
    if save:
        with replacing(save, [PENGUINS]) as temporary:
            temporary.write_bytes(PENGUINS.read_bytes())
        return
    from slopewise.workflow.fit import fit

    print(CREDIT)
    for target in ("body_mass_g", "sex"):
        print(f"\n$ slopewise fit penguins.csv --target {target} --ignore year\n")
        show(str(fit(PENGUINS, target, ignore="year")))
