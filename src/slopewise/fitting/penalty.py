"""The strength of a penalty."""

from typing import NamedTuple


class Penalty(NamedTuple):
    """l1 ‖β‖₁ + l2 ‖β‖² / 2, added to the weighted sum of r² / 2 or of the log loss.

    The intercept is never penalised.
    """

    l1: float = 0.0
    l2: float = 0.0
