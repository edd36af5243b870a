"""The decorator for a user's own metric. It loads nothing, so a file that uses it stays quick to import."""

from collections.abc import Callable
from functools import wraps
from typing import Literal, ParamSpec, TypeVar

from evalreport.common.errors import InputError, quoted

Given = ParamSpec("Given")
Returned = TypeVar("Returned")
BEST = "evalreport_best"  # the attribute that holds the direction


def metric(
    *, best: Literal["high", "low"]
) -> Callable[[Callable[Given, Returned]], Callable[Given, Returned]]:
    """State whether a function of `(outcome, output)` is best when it is high or when it is low."""
    if best not in ("high", "low"):
        raise InputError(f'best= takes "high" or "low", not {quoted(best)}.')

    def mark(function: Callable[Given, Returned]) -> Callable[Given, Returned]:
        @wraps(function)  # a library's own function is left as it was
        def marked(*args: Given.args, **keywords: Given.kwargs) -> Returned:
            return function(*args, **keywords)

        setattr(marked, BEST, best)
        return marked

    return mark
