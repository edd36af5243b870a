"""The errors that users meet, and helpers for their messages."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The input or the options are wrong. The message names the cause and the fix."""


class GateError(Exception):
    """A gate failed or could not be measured."""


class RunError(Exception):
    """The run broke for a reason other than its input."""


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def listed(values: Iterable[object], most: int = 30) -> str:
    shown = [quoted(value) for value in values]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_lower = {candidate.lower(): candidate for candidate in known}
    found = get_close_matches(name.lower(), by_lower, n=1, cutoff=cutoff)
    return by_lower[found[0]] if found else None


def did_you_mean(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    match = nearest(name, known, cutoff)
    return f" Did you mean {quoted(match)}?" if match else ""
