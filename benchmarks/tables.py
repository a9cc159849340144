"""Results as Markdown. A ratio is a peer's time over ours, so above 1 we are the faster."""

from statistics import geometric_mean

from benchmarks.job import US

COLUMNS = "case", "library", "time", "ratio", "distance", "extra memory", "note"


def header(*cells):
    return f"{_row(*cells)}\n{_row(*['---'] * len(cells))}"


def _row(*cells):
    return f"| {' | '.join(cell.replace('|', '/') for cell in cells)} |"


def result_row(label, library, result, ours, verdict):
    """Return the row for one library on one case. `ours` is our result, if there is one."""
    if result.failure:
        return _row(label, library, "failed", "", "", "", result.failure)
    return _row(
        label,
        library,
        f"{'over ' * result.capped}{_duration(result.seconds)}",
        _ratio(result.seconds / ours.seconds, result.capped) if _usable(ours, library) else "",
        "" if verdict.distance is None else f"{verdict.distance:.0e}",
        "" if result.memory is None else f"{result.memory / 1e6:,.0f} MB",
        verdict.note,
    )


def _usable(ours, library):
    return library != US and ours is not None and not (ours.failure or ours.capped)


def _duration(seconds):
    if seconds >= 0.9995:
        return f"{seconds:.3g} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 0.9995e-3 else f"{seconds * 1e6:.3g} µs"


def _ratio(value, is_bound):
    return f"{'over ' * is_bound}{value:.{2 if value < 10 else 0}f}×"


def summary(results):
    """Return the table of mean and worst ratios, given each case's results by library."""
    against = {"the fastest peer": []}
    for label, by_library in results.items():
        ours = by_library.get(US)
        ratios = {
            library: (result.seconds / ours.seconds, result.capped, label, result.seconds)
            for library, result in by_library.items()
            if _usable(ours, library) and not result.failure
        }
        if ratios:
            against["the fastest peer"].append(min(ratios.values()))
        for library, ratio in ratios.items():
            against.setdefault(library, []).append(ratio)
    if len(against) <= 2:
        del against["the fastest peer"]
    rows = []
    for library, entries in against.items():
        values, bounds, _, _ = zip(*entries, strict=True)
        worst, is_bound, label, _ = min(entries)
        longer = max(seconds / value - seconds for value, _, _, seconds in entries)
        mean = _ratio(geometric_mean(values), any(bounds))
        behind = _duration(longer) if longer > 0 else ""
        rows.append(
            _row(
                library,
                f"{len(values)} of {len(results)}",
                mean,
                _ratio(worst, is_bound),
                label,
                behind,
            )
        )
    titles = "against", "cases", "geometric mean", "worst", "on", "most time that we add"
    return "\n".join([header(*titles), *rows]) if rows else ""
