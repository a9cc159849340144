"""Timing one contender on one case, in a process of its own that can be stopped."""

import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import time
import warnings
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple

import joblib

from benchmarks import stopwatch
from benchmarks.job import Timed, Trial

# These force an older BLAS kernel, or make every start compile its imports again.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")

# Threads spin for a while after their last call.
PAUSE = 0.1

# A trial is repeated for half a second. A first run imports and warms what it needs, so a slower
# trial still gets a few runs, unless they take so long that this does not matter.
REPEAT_FOR = 0.5
FEW_RUNS, LONG_RUNS = 3, 1.5
SECONDS_TO_PREPARE = 120


class Measure(NamedTuple):
    """The fastest run. If `capped`, no run ended within `seconds`."""

    seconds: float | None = None
    memory: int | None = None
    answer: Any = None
    capped: bool = False
    failure: str = ""


def set_environment():
    """Decide the environment and the ready imports of all timed processes."""
    for name in UNSET:
        os.environ.pop(name, None)
    multiprocessing.set_forkserver_preload(["benchmarks.jobs.catalogue", "sklearn.linear_model"])


def measure(job, index, library, data_file, cap):
    """Time a library on a job's case, giving up on a run after `cap` seconds."""
    time.sleep(PAUSE)
    context = multiprocessing.get_context("forkserver")
    receiver, sender = context.Pipe(duplex=False)
    worker = context.Process(target=_work, args=(job, index, library, data_file, sender))
    worker.start()
    sender.close()
    latest, patience = Measure(failure="took too long to prepare"), SECONDS_TO_PREPARE
    try:
        while receiver.poll(patience):
            latest, is_last = receiver.recv()
            if is_last:
                break
            # Until the first run ends, `seconds` is the trial's grace. Repeats need no cap.
            patience = cap + latest.seconds if latest.capped else cap + SECONDS_TO_PREPARE
    except EOFError:
        latest = Measure(failure="crashed")
    finally:
        # The worker leads a process group, so that the commands that it started end with it.
        with suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGKILL)
        worker.kill()
        worker.join()
    return latest._replace(seconds=cap) if latest.capped else latest


def _work(job, index, library, data_file, sender):
    os.setpgid(0, 0)
    warnings.simplefilter("ignore")
    try:
        case = import_module("benchmarks.jobs.catalogue").JOBS[job].cases[index]
        trial = case.contenders[library](joblib.load(data_file))
        sender.send((Measure(trial.grace, capped=True), False))
        last = _repeat(trial, sender)
    except Exception as error:
        last = Measure(failure=" ".join(f"{type(error).__name__}: {error}".split())[:160])
    sender.send((last, True))


def _again(runs, seconds):
    return seconds < (LONG_RUNS if runs < FEW_RUNS else REPEAT_FOR)


def _repeat(trial, sender):
    before, times = stopwatch.peak_memory(resource.RUSAGE_SELF), []
    began, memory = time.perf_counter(), None
    while not times or _again(len(times), time.perf_counter() - began):
        start = time.perf_counter()
        result = trial.run()
        seconds = time.perf_counter() - start
        if isinstance(result, Timed):
            seconds, memory, result = result
        elif not times:
            memory = stopwatch.peak_memory(resource.RUSAGE_SELF) - before
        times.append(seconds)
        if len(times) == 1:
            first = Measure(seconds, memory, trial.read(result))
            sender.send((first, False))
        del result
    return first._replace(seconds=min(times))


def output_of(*command):
    """Return what a command prints, or raise with the end of its complaint."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-140:])
    return done.stdout


def whole_process(*command, read=lambda printed: None):
    """Return the trial that runs a command from start to exit, and reads what it printed."""

    def run():
        timed = output_of(sys.executable, "-I", stopwatch.__file__, *command)
        printed, seconds, memory = timed.rsplit(" ", 2)
        return Timed(float(seconds), int(memory), printed)

    return Trial(run, read)


def script(name):
    """Return the command that runs a script of `benchmarks.peers`."""
    return sys.executable, "-m", f"benchmarks.peers.{name}"
