"""The `demo` command."""

from pathlib import Path

from slopewise.cli.output import show

PENGUINS = Path(__file__).parents[1] / "data" / "penguins.csv"
CREDIT = (
    "The Palmer penguins (CC0): collected by Kristen Gorman and Palmer Station LTER,\n"
    "and published by Horst, Hill and Gorman (2020)."
)


def demo() -> None:
    """Fit a linear and a logistic model to the Palmer penguins."""
    from slopewise.workflow.fit import fit

    print(CREDIT)
    for target in ("body_mass_g", "sex"):
        print(f"\n$ slopewise fit penguins.csv --target {target} --ignore year\n")
        show(str(fit(PENGUINS, target, ignore="year")))
