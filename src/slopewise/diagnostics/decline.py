"""Does the model predict the new rows clearly worse than validation promised?"""

import math
from collections.abc import Iterator

from slopewise.diagnostics.phrases import figure
from slopewise.results.result import Assessment, Finding

# A loss that is this many times the validated one would change a decision to rely on the model.
WORSE = 1.2

# Losses have long tails, so their means need more standard errors than usual, and some rows.
STANDARD_ERRORS = 3.0
FEWEST_ROWS = 10


def decline(target: str, now: Assessment, validated: Assessment) -> Iterator[Finding]:
    """Warn if the fit's own loss has risen by much, and by more than chance allows."""
    key, name = ("rmse", "RMSE") if "rmse" in now.metrics else ("log_loss", "log loss")
    new, old = now.metrics[key], validated.metrics.get(key)
    if old is None or new.value is None or old.value is None or now.rows < FEWEST_ROWS:
        return
    # A few rows that happen to be alike understate their own error.
    expected = (old.std_error or 0.0) * math.sqrt(max(validated.rows, 0) / now.rows)
    error = math.hypot(old.std_error or 0.0, max(new.std_error or 0.0, expected))
    # An exact fit's loss is rounding error, which may grow many times and still be nothing.
    floor = 1e-9 * (new.baseline or 0.0)
    if new.value > max(WORSE * old.value, old.value + STANDARD_ERRORS * error, floor):
        yield Finding(
            "drift",
            "warning",
            (target,),
            f"The model predicts these rows worse than it did in validation: its {name} is "
            f"{figure(new.value)}, against {figure(old.value)}.",
            "Put right any other finding. If there is none, fit again on recent rows.",
        )
