"""Every job, by the name that selects it and by its section of the benchmark page."""

from benchmarks.jobs import commands, estimators, inference, methods, regressions, scale, workflow

SECTIONS = {
    "estimators": regressions.JOBS | estimators.JOBS | methods.JOBS | inference.JOBS,
    "tables": commands.JOBS | workflow.JOBS | scale.JOBS,
}
JOBS = {name: job for jobs in SECTIONS.values() for name, job in jobs.items()}
