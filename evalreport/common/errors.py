"""The errors that users meet, and helpers for their messages."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from evalreport.common.wording import shortened


class InputError(ValueError):
    """The input or an option is wrong. The message names the cause and the fix.

    It is a `ValueError`. A model that merely scores badly never raises it.
    """


class UnclearRoleError(InputError):
    """The columns' names do not say which has a role, perhaps because the table is of another task."""


class NoOutcomeError(UnclearRoleError):
    """A table has no outcomes, which only a comparison with a reference can do without."""


class GateError(Exception):
    """A gate failed or could not be measured.

    `Evaluation.raise_for_gates` raises it with a line for each such gate. Raise it in a notebook to fail the
    run on a check of your own, as docs/ci.md describes.
    """


class RunError(Exception):
    """The run broke for a reason other than its input."""


def missing_extra(what: str, package: str, extra: str) -> InputError:
    """The refusal of something that needs an optional package."""
    return InputError(f'{what} needs {package}. In a clone of evalreport, run: pip install ".[{extra}]"')


def quoted(value: object) -> str:
    """A user's value in quotes, shortened if it is long."""
    return repr(shortened(str(value)))


def listed(values: Iterable[object], most: int = 30) -> str:
    """Quoted values with commas between, and a count of those beyond `most`."""
    shown = [quoted(value) for value in values]
    text = ", ".join(shown[:most])
    if len(shown) > most:
        text += f" and {len(shown) - most:,} more"
    return text


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known name that is most like this one, ignoring case, if any is close enough."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    found = get_close_matches(name.lower(), by_lower, n=1, cutoff=cutoff)
    return by_lower[found[0]] if found else None


def did_you_mean(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence to append that suggests the nearest name, or nothing."""
    match = nearest(name, known, cutoff)
    return f" Did you mean {quoted(match)}?" if match else ""


def require_among(name: str, known: Collection[str], noun: str, most: int = 30) -> None:
    """Refuse a name that is not known, and list those that are. `noun` says what they name."""
    if name not in known:
        hint = did_you_mean(name, known)
        raise InputError(f"There is no {noun} {name!r}.{hint} The {noun}s are {listed(known, most)}.")
