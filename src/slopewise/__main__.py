"""The command line as a process: `slopewise`, or `python -m slopewise`."""

import gc
import sys
from importlib import import_module, util

# SciPy looks at every part of NumPy as it loads. These take a seventh of a small fit's time, so
# they are loaded only if something goes on to use them.
SELDOM_USED = ("f2py", "testing", "ma", "polynomial", "fft", "char", "rec", "ctypeslib")


def run() -> None:
    """Run the command that the arguments name, and exit with its status."""
    # What imports make lives to the end. Searching it for cycles, on the way and again at exit,
    # takes a fifth of a small fit's time.
    gc.disable()
    from slopewise.cli.main import main

    if sys.argv[1:] and {"-h", "--help", "--version"}.isdisjoint(sys.argv):
        _import_libraries()
    gc.freeze()
    gc.enable()
    status = main()
    gc.freeze()
    sys.exit(status)


def _import_libraries() -> None:
    numpy = import_module("numpy")
    for name in SELDOM_USED:
        spec = None if name in vars(numpy) else util.find_spec(f"numpy.{name}")
        if spec and spec.loader:
            spec.loader = util.LazyLoader(spec.loader)
            vars(numpy)[name] = sys.modules[spec.name] = util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules[spec.name])
    for library in ("polars", "scipy.linalg", "scipy.sparse", "scipy.special"):
        import_module(library)


if __name__ == "__main__":
    run()
