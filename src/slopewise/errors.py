"""The exceptions and warnings that users see."""


class InputError(ValueError):
    """The data or the call is wrong. The message names the cause and the remedy."""


class NotFiniteError(InputError):
    """A pass over the rows met NaN or infinity, or numbers whose squares overflow."""


class LateError(InputError):
    """A pass over a streamed table met a cell that its `column`, already typed, cannot hold."""

    column: str


class SlopewiseWarning(UserWarning):
    """A result was returned, but it should not be taken at face value."""


class AliasWarning(SlopewiseWarning):
    """Some columns depend exactly on others, so the coefficients are not unique."""


class SeparationWarning(SlopewiseWarning):
    """The classes separate, so the unpenalised coefficients have no finite optimum."""


class ConvergenceWarning(SlopewiseWarning):
    """A solver stopped short of the optimum."""
