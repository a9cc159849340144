"""Seeded tables with known structure, and short ways to read a fit."""

import numpy as np
import pandas as pd
from scipy.special import expit

import slopewise as sw
from slopewise.tables.read import read_table
from slopewise.workflow.options import Options
from slopewise.workflow.study import prepare


def houses(rows=300, seed=0):
    """Return two numbers and a category, with a numeric, a two-class and a three-class target."""
    rng = np.random.default_rng(seed)
    size = rng.uniform(40, 200, rows).round(1)
    age = (rng.uniform(0, 60, rows) + size / 10).round()
    area = rng.choice(["east", "north", "south", "west"], rows)
    signal = (size - 120) / 40 - (age - 40) / 25 + (area == "north") - 0.5 * (area == "west")
    return pd.DataFrame(
        {
            "size": size,
            "age": age,
            "area": area,
            "price": 300 + 30 * signal + rng.normal(0, 20, rows),
            "sold": np.where(rng.random(rows) < expit(signal - 0.5), "yes", "no"),
            "grade": np.array(["A", "B", "C"])[
                np.digitize(signal + rng.logistic(size=rows), [-1, 1])
            ],
        }
    )


def fit(frame, target, **options):
    """Fit one target of `houses` from its features, and return the JSON."""
    options = {"features": ["size", "age", "area"]} | options
    return sw.fit(frame, target, **options).to_dict()


def column(result, field="estimate"):
    """Return one field of every coefficient."""
    return np.array([each[field] for each in result["coefficients"]], dtype=float)


def score(result, metric, part="validation"):
    return result[part]["metrics"][metric]["value"]


def cells(frame, target, **options):
    """Return the cell of the cross-validation that each row is dealt to, or -1."""
    options = Options.of(target=target, **{"features": ["size", "age", "area"]} | options)
    study = prepare(read_table(frame, options), options)
    found = np.full(len(frame), -1)
    for place, rows in study.batches.reduce(lambda batch: list(study.encoder.placed(batch))):
        found[rows.positions] = place.cell
    return found
