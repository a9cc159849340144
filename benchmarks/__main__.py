"""Time slopewise beside its peers, and print Markdown tables.

A time is the fastest of the runs that fit in a second and a half, so slow peers run once. A ratio
is the peer's time over ours. Distance is from the optimum, by an independent reference, as a share
of the largest coefficient. Extra memory is the rise in the process's peak during the first run;
for a command it is the whole peak.
"""

import argparse
import os
import platform
import sys
import tempfile
from functools import cache
from importlib import metadata
from pathlib import Path

import joblib

from benchmarks import tables
from benchmarks.job import US, Verdict
from benchmarks.jobs.catalogue import JOBS
from benchmarks.measure import measure, set_environment

# A peer is stopped once it has taken this many times as long as we did, which is past every
# target, though never before the first of these limits nor after the second.
FAR_SLOWER = 30
SHORTEST_CAP, LONGEST_CAP = 3, 60

PACKAGES = US, "numpy", "scikit-learn", "scikit-learn-intelex", "glum", "statsmodels", "polars"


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
    add("--only", action="append", metavar="LIBRARY", help="time only this library; repeatable")
    add("--shape", action="append", metavar="TEXT", help="only cases with this in their label")
    add("--scale", type=float, default=1.0, help="multiply the sizes of the data by this")
    add("--cap", type=float, metavar="SECONDS", help="stop every run after this long")
    options = parser.parse_args()
    libraries = {name for job in JOBS.values() for case in job.cases for name in case.contenders}
    for given, known in ((options.jobs, JOBS), (options.only or [], libraries)):
        if unknown := set(given) - set(known):
            parser.error(f"unknown: {', '.join(unknown)}. Choose from {', '.join(sorted(known))}.")
    return options


def cap_for(ours):
    if ours is None or ours.failure:
        return LONGEST_CAP
    return round(min(max(FAR_SLOWER * ours.seconds, SHORTEST_CAP), LONGEST_CAP))


def run_job(name, options, data_file):
    """Print a job's tables as its results arrive, and return whether all of ours ended."""
    job, results = JOBS[name], {}
    for index, case in enumerate(job.cases):
        libraries = [one for one in case.contenders if one in (options.only or [one])]
        if not (libraries and any(text in case.label for text in options.shape or [""])):
            continue
        if not results:
            print(f"\n## {name}: {job.title}\n\nTarget: {job.target}.\n")
            print(tables.header(*tables.COLUMNS))
        path = data_file(case.recipe)
        measured = results[case.label] = {}
        for library in libraries:
            cap = options.cap or cap_for(measured.get(US))
            measured[library] = measure(name, index, library, path, cap)
        data = joblib.load(path, mmap_mode="r")
        for library, result in measured.items():
            verdict = Verdict() if result.answer is None else case.judge(data, result.answer)
            row = tables.result_row(case.label, library, result, measured.get(US), verdict)
            print(row, flush=True)
    if summary := tables.summary(results):
        print(f"\n{summary}", flush=True)
    ours = [measured[US] for measured in results.values() if US in measured]
    return not any(result.failure or result.capped for result in ours)


def main():
    options = parse()
    set_environment()
    installed = {package.name: package.version for package in metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in PACKAGES if name in installed)
    print(f"# Benchmarks\n\n{platform.machine()}, {joblib.cpu_count()} cores, ", end="")
    print(f"Python {platform.python_version()}, {versions}.")
    if options.scale != 1:
        print(f"\nThe sizes of the data were multiplied by {options.scale:g}.")
    with tempfile.TemporaryDirectory(prefix="slopewise-benchmarks-") as root:

        @cache
        def data_file(recipe):
            folder = Path(tempfile.mkdtemp(dir=root))
            joblib.dump(recipe.make(folder, options.scale), folder / "data")
            # Otherwise the system writes these files out during the timings.
            os.sync()
            return folder / "data"

        return sum(not run_job(name, options, data_file) for name in options.jobs or JOBS) > 0


if __name__ == "__main__":
    sys.exit(main())
