"""Count the passes of a fit to a Dask frame, and the bytes that each partition gets and sends.

Run as `python -m benchmarks.traffic`. Sizes are those of pickles, without Dask's own envelopes.
"""

import pickle
from collections import defaultdict
from unittest.mock import patch

import dask
import dask.dataframe as dd

import slopewise as sw
from benchmarks.jobs.scale import Parquet
from slopewise.sources import cluster
from slopewise.sources.parts import condensed

PARTITIONS, ROWS = 2, 1_000_000


def traffic(frame, **options):
    """Return, for each round of tasks, the bytes of its function and of its mean summary."""
    rounds, reduce = defaultdict(list), cluster.Cluster.reduce

    def counted(self, summarise, only=None):
        if only is None:
            key = len(rounds), len(cluster.packed(summarise))
            sizes = self.mapped(lambda k, part: len(pickle.dumps(condensed(summarise(k, part)))))
            rounds[key] = dask.compute(*sizes.pieces)
        return reduce(self, summarise, only)

    # With partitions and blocks kept, as on a cluster, measuring does not compute them again.
    kept = patch.object(cluster, "has_workers", lambda: True)
    with kept, patch.object(cluster.Cluster, "reduce", counted):
        sw.fit(frame, **options)
    return [(sent, sum(sizes) / len(sizes)) for (_, sent), sizes in rounds.items()]


def main():
    parts = [part.to_pandas() for part in Parquet(0).frames(PARTITIONS * ROWS, ROWS)]
    frame = dd.from_delayed([dask.delayed(part, pure=False) for part in parts], parts[0].head(0))
    print(f"{PARTITIONS} partitions of {ROWS:,} rows and 20 columns; kB for each partition.\n")
    print("| fit | rounds | to it | from it | median from it | largest three from it |")
    print("| --- | --- | --- | --- | --- | --- |")
    for task, target, other in (("linear", "y", "label"), ("logistic", "label", "y")):
        for folds in (5, 0):
            rounds = traffic(frame.drop(columns=other), target=target, folds=folds)
            sent, back = (sorted(size / 1e3 for size in each) for each in zip(*rounds, strict=True))
            largest = ", ".join(f"{size:,.0f}" for size in back[:-4:-1])
            print(
                f"| {task}, {folds} folds | {len(back)} | {sum(sent):,.0f} | {sum(back):,.0f} "
                f"| {back[len(back) // 2]:,.1f} | {largest} |"
            )


if __name__ == "__main__":
    main()
