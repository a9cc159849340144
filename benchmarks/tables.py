"""Outcomes as Markdown. A ratio is a peer's time over ours, so above 1 we are the faster."""

from statistics import geometric_mean

from benchmarks.job import US, Target
from benchmarks.jobs.catalogue import JOBS
from benchmarks.results import Ratio

EVERY_LIBRARY = "case", "library", "time", "ratio", "accuracy", "memory"


def row(*cells):
    return f"| {' | '.join(cell.replace('|', '/') for cell in cells)} |"


def table(titles, rows=()):
    return "\n".join([row(*titles), row(*["---"] * len(titles)), *(row(*each) for each in rows)])


def _duration(seconds):
    if seconds >= 0.9995:
        return f"{seconds:.3g} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 0.9995e-3 else f"{seconds * 1e6:.3g} µs"


def _time(result):
    return "failed" if result.failure else "over " * result.capped + _duration(result.seconds)


def _accuracy(result):
    distance = "" if result.distance is None else f"{result.distance:.0e}"
    return result.failure or " ".join(filter(None, (distance, result.note))) or "-"


def _memory(result):
    return "-" if result.memory is None else f"{result.memory / 1e6:,.0f} MB"


def _limit(outcome):
    """Return each of the machine's limits, with our time as a multiple of it."""
    if outcome.limit is None or US not in outcome.results or outcome.is_unfinished:
        return "-", "-"
    ours = outcome.results[US].seconds
    return [f"{_duration(one)} ({ours / one:.1f}×)" if one else "-" for one in outcome.limit]


def _ratio(outcome):
    """Return the ratio, in bold and named if it is a loss or misses the job's target."""
    ratio, target = outcome.ratio, JOBS[outcome.job].target
    if ratio is None:
        return "**unfinished**" if outcome.is_unfinished else "-"
    if ratio.value < 1:
        return f"**{ratio}, a loss**"
    is_short = isinstance(target, Target) and ratio.value < target.least
    return f"**{ratio}, short**" if is_short else str(ratio)


def every_library(outcome):
    """Return a case's rows under the titles of `EVERY_LIBRARY`."""
    rows = [
        (name, _time(one), str(outcome.ratio_to(name) or ""), _accuracy(one), _memory(one))
        for name, one in outcome.results.items()
    ]
    if outcome.limit:
        limits = zip(("one read of X", "one X'X"), _limit(outcome), strict=True)
        rows += [(name, time, "", "", "") for name, time in limits if time != "-"]
    return "\n".join(row(outcome.label, *each) for each in rows)


def _beside_peer(outcome):
    ours, theirs = outcome.results[US], outcome.results.get(outcome.peer)
    both = [ours, theirs] if theirs else [ours]
    read, gram = _limit(outcome)
    return {
        "job": f"`{outcome.job}`",
        "case": outcome.label,
        US: _time(ours),
        "fastest peer": outcome.peer or "-",
        "its time": _time(theirs) if theirs else "-",
        "ratio": _ratio(outcome),
        "accuracy: ours; theirs": "; ".join(map(_accuracy, both)),
        "memory: ours; theirs": "; ".join(map(_memory, both)),
        "one read of X": read,
        "one X'X": gram,
    }


def cases(outcomes):
    """Return one job's cases beside their fastest peers, without the columns that are empty."""
    rows = list(map(_beside_peer, outcomes))
    titles = [title for title in rows[0] if any(each[title].strip("-; ") for each in rows)][1:]
    return table(titles, [[each[title] for title in titles] for each in rows])


def _with_target(outcomes):
    """Return the outcomes that have a ratio to reach, the furthest from its least first."""

    def share(outcome):
        return outcome.ratio.value / JOBS[outcome.job].target.least if outcome.ratio else 0

    aimed = [one for one in outcomes if isinstance(JOBS[one.job].target, Target)]
    return sorted((one for one in aimed if one.ratio or one.is_unfinished), key=share)


def _ranking(outcomes):
    titles = "job", "case", US, "fastest peer", "its time", "ratio"
    rows = [
        [*map(_beside_peer(one).get, titles), f"{JOBS[one.job].target.least:g}×"]
        for one in outcomes
    ]
    return table([*titles, "least wanted"], rows) if rows else "None."


def worst(outcomes, count):
    """Return the cases whose ratios are the lowest for their targets."""
    return _ranking(_with_target(outcomes)[:count])


def shortfalls(outcomes):
    """Return every case that is a loss or is short of its target, the worst first."""
    return _ranking([one for one in _with_target(outcomes) if _ratio(one).startswith("**")])


def _standing(name, jobs, outcomes):
    """Return the summary's row for some jobs that share a target."""
    ranked, target = [one for one in outcomes if one.job in jobs], JOBS[jobs[0]].target
    ratios, mean = [one.ratio for one in ranked if one.ratio], None
    if ratios:
        bound = max(each.bound for each in ratios)
        mean = Ratio(geometric_mean(each.value for each in ratios), bound)
    is_met = not any(one.is_unfinished for one in ranked) and (
        mean.value >= target.mean and min(ratios).value >= target.least
    )
    where = f"`{ranked[0].job}`: " * (len(jobs) > 1) + ranked[0].label
    count = f"{len(ranked)} of {sum(len(JOBS[job].cases) for job in jobs)}"
    verdict = "yes" if is_met else "**no**"
    return name, count, str(mean or "-"), _ratio(ranked[0]), where, str(target), verdict


def summary(outcomes):
    """Return a row for each target, and then one for each job that shares a target."""
    ranked, groups = _with_target(outcomes), {}
    for name, job in JOBS.items():
        if any(one.job == name for one in ranked):
            groups.setdefault(job.target, []).append(name)
    rows = []
    for target, jobs in sorted(groups.items(), key=lambda group: len(group[1])):
        rows.append(_standing(f"**{target.group}**", jobs, ranked))
        rows += [_standing(f"`{job}`", [job], ranked) for job in jobs if len(jobs) > 1]
    return table(("group", "cases", "geometric mean", "worst", "on", "target", "met"), rows)
