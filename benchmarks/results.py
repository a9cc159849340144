"""What a run found, and the file that keeps it from one run to the next."""

import json
from pathlib import Path
from typing import NamedTuple

from benchmarks.job import US
from benchmarks.machine import Limit

FILE = Path(__file__).with_name("results.json")


class Result(NamedTuple):
    """One library on one case. If `capped`, no run ended within `seconds`."""

    seconds: float | None
    memory: int | None
    capped: bool
    failure: str
    distance: float | None
    note: str


class Ratio(NamedTuple):
    """A peer's time over ours. If either was stopped, the truth is "over " or "under " this."""

    value: float
    bound: str = ""

    def __str__(self):
        return f"{self.bound}{self.value:.{2 if self.value < 10 else 0}f}×"


class Outcome(NamedTuple):
    """Every library on one case, in one run."""

    job: str
    label: str
    machine: str
    results: dict[str, Result]
    limit: Limit | None

    @property
    def peer(self):
        """The name of the fastest peer, if any ran."""
        ran = {name: one for name, one in self.results.items() if name != US and not one.failure}
        return min(ran, key=lambda name: (ran[name].capped, ran[name].seconds), default=None)

    @property
    def ratio(self):
        """The ratio to the fastest peer, if there is one."""
        return self.ratio_to(self.peer)

    @property
    def is_unfinished(self):
        """Whether we failed, or were stopped."""
        return US in self.results and bool(self.results[US].failure or self.results[US].capped)

    def ratio_to(self, peer):
        ours, theirs = self.results.get(US), self.results.get(peer)
        if peer == US or not (ours and theirs) or ours.failure or theirs.failure:
            return None
        if ours.capped and theirs.capped:
            return None
        return Ratio(
            theirs.seconds / ours.seconds, "over " * theirs.capped + "under " * ours.capped
        )


def load(path):
    """Return the outcomes in a file, by job and label."""
    outcomes = {}
    for each in json.loads(path.read_text()) if path.exists() else []:
        each["results"] = {name: Result(**one) for name, one in each["results"].items()}
        each["limit"] = each["limit"] and Limit(**each["limit"])
        outcomes[each["job"], each["label"]] = Outcome(**each)
    return outcomes


def keep(outcome, path):
    """Put an outcome in a file, in place of any earlier one of that case."""
    outcomes = load(path) | {(outcome.job, outcome.label): outcome}
    plain = [
        each._replace(
            results={name: one._asdict() for name, one in each.results.items()},
            limit=each.limit and each.limit._asdict(),
        )._asdict()
        for each in outcomes.values()
    ]
    draft = path.with_suffix(".tmp")
    draft.write_text(json.dumps(plain, indent=1))
    draft.replace(path)
