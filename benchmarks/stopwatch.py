"""Run a command, and after its output print its seconds and its peak memory in bytes.

A process's peak counts that of the process which started it, so this one is kept small.
"""

import resource
import subprocess
import sys
import time


def peak_memory(who):
    """Return the most bytes held so far by this process, or by any of its children."""
    return resource.getrusage(who).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


if __name__ == "__main__":
    start = time.perf_counter()
    status = subprocess.call(sys.argv[1:])
    print("", time.perf_counter() - start, peak_memory(resource.RUSAGE_CHILDREN))
    sys.exit(status)
