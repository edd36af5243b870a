"""A name with a star, as in `--score 'p_*'`, makes a model of each column that it matches."""

import re
from collections.abc import Sequence
from dataclasses import replace

from evalreport.common import names
from evalreport.common.errors import InputError, listed, quoted
from evalreport.options import Options
from evalreport.reading.models import class_columns
from evalreport.sources.source import Source

_MODELS = ("score", "prediction", "grade")
_ONE_COLUMN = ("label", "weight", "count", "cluster", "date", "split", "query", "model_column")
_PRICES_AND_BASELINE = ("cost", "value", "baseline")


def expanded(options: Options, source: Source) -> Options:
    """The options with the columns in place of each pattern, in the table's order."""
    for option in _MODELS:
        given: tuple[str, ...] = getattr(options, option)
        if any(_is_pattern(text, source) for text in given):
            options = replace(options, **{option: _columns(option, given, options, source)})  # type: ignore[arg-type]
    if options.score and options.prediction and len(options.score) != len(options.prediction):
        raise InputError(
            f"--score and --prediction pair up in order, but they match {listed(options.score)} "
            f"and {listed(options.prediction)}. Give the same number of each."
        )
    return options


def _is_pattern(text: str, source: Source) -> bool:
    return "*" in text and names.lookup(text, source.columns) is None


def _columns(option: str, given: Sequence[str], options: Options, source: Source) -> tuple[str, ...]:
    """A column that is also named in full keeps that place, so `--score p_old` can make it the reference."""
    found: list[str] = []
    for text in given:
        if _is_pattern(text, source):
            found += _matches(f"--{option}", text, options, source)
        else:
            found.append(names.lookup(text, source.columns) or text)
    return tuple(dict.fromkeys(found))


def _matches(flag: str, text: str, options: Options, source: Source) -> list[str]:
    if class_columns.PLACEHOLDER in text:
        raise InputError(
            f"{flag} takes either * or {{class}}. Give each model its own pattern with {{class}}."
        )
    pattern = re.compile(".*".join(map(re.escape, text.split("*"))), re.IGNORECASE | re.DOTALL)
    taken = _with_other_roles(options, source)
    found = [name for name in source.columns if name and name not in taken and pattern.fullmatch(name)]
    if not found:
        raise InputError(
            f"{flag}: no free column matches {quoted(text)}. The columns are {listed(source.columns)}."
        )
    if flag == "--score" and len(found) > 1 and class_columns.adds_up(source, found):
        by_class = text.replace("*", class_columns.PLACEHOLDER, 1)
        raise InputError(
            f"{flag} {quoted(text)} would make a model of each of {listed(found)}, but they sum to 1, "
            f"as one model's classes do. Write --score {quoted(by_class)}."
        )
    return found


def _with_other_roles(options: Options, source: Source) -> set[str | None]:
    given = [getattr(options, name) for name in (*_ONE_COLUMN, *_PRICES_AND_BASELINE)]
    given += [*options.by, *options.id, *options.protected, *options.explore]
    taken = {names.lookup(name, source.columns) for name in given if isinstance(name, str)}
    if options.label:
        return taken
    return taken | {name for name in source.columns if names.is_outcome(name) and names.is_plain(name)}
