"""Every job, by the name that selects it."""

from benchmarks.jobs import commands, estimators, workflow

JOBS = estimators.JOBS | workflow.JOBS | commands.JOBS
