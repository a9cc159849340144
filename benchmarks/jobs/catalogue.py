"""Every job, by the name that selects it."""

from benchmarks.jobs import commands, estimators, scale, workflow

JOBS = estimators.JOBS | workflow.JOBS | commands.JOBS | scale.JOBS
