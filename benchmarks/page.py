"""Write the kept results into the benchmark page, between its markers, and leave the rest alone."""

import argparse
import re
import textwrap
from pathlib import Path

from benchmarks import results, tables
from benchmarks.jobs.catalogue import JOBS, SECTIONS

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
BLOCK = re.compile(r"(<!-- begin (\w+) -->\n).*?(<!-- end \2 -->)", re.DOTALL)


def _wrapped(text):
    return textwrap.fill(text, 100, break_on_hyphens=False)


def _section(jobs, outcomes):
    parts = []
    for name, job in jobs.items():
        if mine := [one for one in outcomes if one.job == name]:
            about = f"`python -m benchmarks {name}`: {job.title}. Target: {job.target}."
            parts += [f"### {name}", _wrapped(about), tables.cases(mine)]
    return "\n\n".join(parts)


def blocks(kept):
    """Return the text for each marker, from the kept outcomes of cases that still exist."""
    keys = [(name, case.label) for name, job in JOBS.items() for case in job.cases]
    outcomes = [kept[key] for key in keys if key in kept]
    machines = dict.fromkeys(one.machine for one in outcomes)
    return {
        "machine": "\n\n".join(_wrapped(f"Measured on {machine}") for machine in machines),
        "summary": tables.summary(outcomes),
        "shortfalls": tables.shortfalls(outcomes),
        **{name: _section(jobs, outcomes) for name, jobs in SECTIONS.items()},
    }


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.page", description=__doc__)
    parser.add_argument("--results", type=Path, default=results.FILE, metavar="FILE")
    parser.add_argument("--page", type=Path, default=PAGE, metavar="FILE")
    options = parser.parse_args()
    if not (kept := results.load(options.results)):
        parser.error(f"{options.results} holds no results. Run `python -m benchmarks` first.")
    text, page = blocks(kept), options.page.read_text("utf-8")
    if sorted(name for _, name, _ in BLOCK.findall(page)) != sorted(text):
        markers = "<!-- begin NAME --> and <!-- end NAME -->"
        parser.error(f"{options.page} needs {markers} once for each of: {', '.join(text)}.")
    page = BLOCK.sub(lambda found: f"{found[1]}\n{text[found[2]]}\n\n{found[3]}", page)
    options.page.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
