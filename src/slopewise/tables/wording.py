"""Users' text and counts as they appear in messages."""

from collections.abc import Sequence

_LONGEST = 60  # characters; enough to recognise a cell by


def printable(text: str) -> str:
    """Return text with its control characters spelt out, so that a terminal only shows them."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def shown(text: str) -> str:
    """Return text cut short and with its control characters spelt out."""
    return printable(text if len(text) <= _LONGEST else text[:_LONGEST] + "...")


def listed(names: Sequence[str], most: int = 8) -> str:
    """Return the first few names in quotes, and how many more there are."""
    return ", ".join(f"'{shown(name)}'" for name in names[:most]) + more(len(names) - most)


def more(count: int) -> str:
    """Return " (and 2 more)", or nothing if there are no more."""
    return f" (and {count:,} more)" if count > 0 else ""


def reason(error: BaseException) -> str:
    """Return the first line of a library's message."""
    return shown(str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__)
