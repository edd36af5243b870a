"""A result as it is shown: with its long names shortened, and its sentences otherwise whole."""

from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any, cast

from evalreport.common.wording import LONGEST_NAME, shortened, with_short_names
from evalreport.result import Curve, Histogram, Measure, ModelResult, Result

# The fields that hold a user's name for something. Sentences elsewhere in the result may repeat it.
_NAMES = ("title", "source", "label", "positive", "classes", "name", "column", "value", "model", "reference")


def abridged(result: Result) -> Result:
    """A copy to build pages from. Equal names stay equal, and distinct ones distinct."""
    options = [value for name, value in result.run.options.items() if name not in ("gate", "warn")]
    names = {*names_in(result), *names_in(options, is_name=True)}
    found = [name for name in names if len(name) > LONGEST_NAME]
    short = {name: shortened(name) for name in sorted(found, key=lambda name: (-len(name), name))}

    def abridge(text: str) -> str:
        if text in short:
            return short[text]
        for name, shown in short.items():
            text = text.replace(name[1:], shown[1:])  # a sentence may have capitalised the first letter
        return with_short_names(text)

    return cast(Result, _with_long_texts(abridge, result))


def fields_of(part: Any) -> dict[str, Any]:
    """The fields of a record that may hold text. Anything else has none."""
    # Most of a large result is measures, whose only free text is a reason.
    is_numbers = isinstance(part, Curve | Histogram) or (isinstance(part, Measure) and not part.reason)
    if is_numbers or not is_dataclass(part):
        return {}
    return {field.name: getattr(part, field.name) for field in fields(part) if field.compare}


def names_in(part: Any, *, is_name: bool = False) -> Iterator[str]:
    """Each name that a user gave something in this part of a result."""
    if isinstance(part, str) and is_name:
        yield part
    elif isinstance(part, list | tuple):
        for item in part:
            yield from names_in(item, is_name=is_name)
    else:
        own = part.parts if isinstance(part, ModelResult) else {}
        for field, value in {**fields_of(part), **own}.items():
            yield from names_in(value, is_name=field in _NAMES)


def _with_long_texts(change: Callable[[str], str], part: Any) -> Any:
    if isinstance(part, str):
        return change(part) if len(part) > LONGEST_NAME else part
    if isinstance(part, list | tuple):
        return type(part)(_with_long_texts(change, item) for item in part)
    if isinstance(part, dict):
        return {_with_long_texts(change, key): _with_long_texts(change, item) for key, item in part.items()}
    if parts := fields_of(part):
        return replace(part, **_with_long_texts(change, parts))
    return part
