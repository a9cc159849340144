"""Time the first fit in a new process, and print it as JSON.

python -m benchmarks.first_call MODULE ESTIMATOR X.npy Y.npy
"""

import json
import resource
import sys
import time
from importlib import import_module

import numpy as np

from benchmarks.stopwatch import peak_memory


def main(module, name, *files):
    X, y = map(np.load, files)
    start = time.perf_counter()
    make = getattr(import_module(module), name)
    before, imported = peak_memory(resource.RUSAGE_SELF), time.perf_counter()
    model = make().fit(X, y)
    seconds, memory = time.perf_counter() - imported, peak_memory(resource.RUSAGE_SELF) - before
    fit = [np.asarray(values).tolist() for values in (model.coef_, model.intercept_)]
    print(json.dumps([seconds, memory, imported - start, *fit]))


if __name__ == "__main__":
    main(*sys.argv[1:])
