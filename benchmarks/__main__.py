"""Time slopewise beside its peers, print Markdown tables, and keep the results.

A time is the fastest of the runs that fit in half a second, or of three that start within a second
and a half. A ratio is the peer's time over ours. Accuracy is the distance from the optimum, by an
independent reference, as a share of the largest coefficient, or else a score. Memory is the rise in
the process's peak during the first run; for a command it is the whole peak.

`python -m benchmarks.page` writes the kept results into docs/benchmarks.md.
"""

import argparse
import os
import sys
import tempfile
from functools import cache
from pathlib import Path

import joblib

from benchmarks import machine, results, tables
from benchmarks.job import OTHER, US, Target, Verdict
from benchmarks.jobs.catalogue import JOBS
from benchmarks.measure import measure, set_environment
from benchmarks.results import Outcome, Result

# A peer is stopped once our lead is this many times the target, but within these seconds.
FAR_PAST = 4
SHORTEST_CAP, LONGEST_CAP = 4, 40

# It is also stopped once it is slower than another peer, with room for a cold first run.
COLD_FACTOR, COLD_SECONDS = 1.3, 0.3

WORST_SHOWN = 25


def parse():
    listing = "\n".join(
        f"  {name:16}{'; '.join(case.label for case in job.cases)}" for name, job in JOBS.items()
    )
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog=f"jobs and their cases:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("jobs", nargs="*", metavar="JOB", help="the jobs to run (default: all)")
    add("--skip", nargs="+", default=[], metavar="JOB", help="jobs to leave out")
    add("--only", action="append", metavar="LIBRARY", help="time only this library; repeatable")
    add("--shape", action="append", metavar="TEXT", help="only cases with this in their label")
    add("--scale", type=float, default=1.0, help="multiply the sizes of the data by this")
    add("--cap", type=float, metavar="SECONDS", help="stop every run after this long, not sooner")
    where = "where to keep results (default: benchmarks/results.json, unless --only or --scale)"
    add("--results", type=Path, metavar="FILE", help=where)
    options = parser.parse_args()
    libraries = {name for job in JOBS.values() for case in job.cases for name in case.contenders}
    for given, known in ((options.jobs + options.skip, JOBS), (options.only or [], libraries)):
        if unknown := set(given) - set(known):
            parser.error(f"unknown: {', '.join(unknown)}. Choose from {', '.join(sorted(known))}.")
    if options.scale == 1 and not options.only:
        options.results = options.results or results.FILE
    return options


def cap_for(target, measured):
    """Return the seconds to allow the next contender, given those measured so far."""
    times = {name: one.seconds for name, one in measured.items() if not (one.failure or one.capped)}
    lead = FAR_PAST * (target if isinstance(target, Target) else OTHER).mean
    far_past = max(lead * times.pop(US, LONGEST_CAP), SHORTEST_CAP)
    return min(LONGEST_CAP, far_past, *(COLD_FACTOR * one + COLD_SECONDS for one in times.values()))


def run_case(name, index, libraries, path, cap):
    """Return each library's result on a case, and the machine's limit if the case asks for it."""
    job, measured = JOBS[name], {}
    for library in libraries:
        measured[library] = measure(
            name, index, library, path, cap or cap_for(job.target, measured)
        )
    case, data, judged = job.cases[index], joblib.load(path), {}
    limit = machine.limit(data.X) if case.limit else None
    for library, one in measured.items():
        verdict = Verdict() if one.answer is None else case.judge(data, one.answer)
        judged[library] = Result(one.seconds, one.memory, one.capped, one.failure, *verdict)
    return judged, limit


def run_job(name, options, data_file, where):
    """Yield the outcome of each chosen case of a job, and print it."""
    job = JOBS[name]
    heading = f"\n## {name}: {job.title}\n\nTarget: {job.target}.\n\n"
    heading += tables.table(tables.EVERY_LIBRARY) + "\n"
    for index, case in enumerate(job.cases):
        libraries = [one for one in case.contenders if one in (options.only or [one])]
        if libraries and any(text in case.label for text in options.shape or [""]):
            found = run_case(name, index, libraries, data_file(case.recipe), options.cap)
            outcome = Outcome(name, case.label, where, *found)
            print(heading + tables.every_library(outcome), flush=True)
            heading = ""
            yield outcome


def main():
    options, outcomes = parse(), []
    set_environment()
    where = machine.description()
    if options.scale != 1:
        where += f" The sizes of the data were multiplied by {options.scale:g}."
    print(f"# Benchmarks\n\n{where}")
    with tempfile.TemporaryDirectory(prefix="slopewise-benchmarks-") as root:

        @cache
        def data_file(recipe):
            folder = Path(tempfile.mkdtemp(dir=root))
            joblib.dump(recipe.make(folder, options.scale), folder / "data")
            # Otherwise the system writes these files out during the timings.
            os.sync()
            return folder / "data"

        for name in [name for name in options.jobs or JOBS if name not in options.skip]:
            for outcome in run_job(name, options, data_file, where):
                outcomes.append(outcome)
                if options.results:
                    results.keep(outcome, options.results)
    if any(outcome.ratio for outcome in outcomes):
        print(f"\n## Summary\n\n{tables.summary(outcomes)}")
        print(f"\n## The worst ratios for their targets\n\n{tables.worst(outcomes, WORST_SHOWN)}")
    return any(outcome.is_unfinished for outcome in outcomes)


if __name__ == "__main__":
    sys.exit(main())
