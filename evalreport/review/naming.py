"""Names as a page shows them: in a team's own words from --name, and short. The result keeps the file's.

The names of models, columns and classes are fields, which are replaced before a page is built. The words
"rows" and "positives" are in nearly every sentence, stored ones too, and are replaced once it is written.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import fields, is_dataclass, replace
from functools import cached_property
from typing import Any, cast

from evalreport.common.errors import InputError, did_you_mean, listed, quoted
from evalreport.common.wording import LONGEST_NAME, named, sentence, shortened, with_short_names
from evalreport.core.task import TaskWords
from evalreport.options.values import pairs
from evalreport.result import Curve, Histogram, Measure, ModelResult, Result

WORDS = ("rows", "row", "positives", "currency")
# The fields of a result that hold the name of a model, of a column and of a class.
_OF_MODELS = ("name", "model", "reference", "keys of headline", "keys of calibration", "keys of psi")
_OF_COLUMNS = ("column", "columns", "label")
_OF_CLASSES = ("positive", "classes", "actual", "predicted")
_NAMING = (*_OF_MODELS, *_OF_COLUMNS, *_OF_CLASSES)
# The fields that hold any name which a user gave. Sentences elsewhere in the result may repeat it.
_GIVEN = ("title", "source", "label", "positive", "classes", "name", "column", "value", "model", "reference")


def check(given: Sequence[str], things: Collection[str], models: Sequence[str]) -> None:
    """Refuse a key that names nothing, and two models that would be called alike."""
    names = pairs(given)
    for key in names:
        if key not in WORDS and key not in things:
            raise InputError(
                f"--name: there is no model, column or class {quoted(key)}."
                f"{did_you_mean(key, [*WORDS, *things])} The other keys are {listed(WORDS)}."
            )
    called = [names.get(model, model) for model in models]
    for name in called:
        if called.count(name) > 1:
            raise InputError(f"--name would call two models {quoted(name)}. Give each a name of its own.")


def about_the_model(result: Result) -> dict[str, str]:
    """The facts of --about."""
    return pairs(result.run.options.get("about", ()))


def _things(result: Result) -> dict[str, str]:
    return {key: name for key, name in pairs(result.run.options.get("name", ())).items() if key not in WORDS}


# --- The names in the fields of a result.


def _fields_of(part: Any) -> dict[str, Any]:
    """The fields of a record that may hold text. Anything else has none."""
    # Most of a large result is measures, whose only free text is a reason.
    is_numbers = isinstance(part, Curve | Histogram) or (isinstance(part, Measure) and not part.reason)
    if is_numbers or not is_dataclass(part):
        return {}
    return {field.name: getattr(part, field.name) for field in fields(part) if field.compare}


def _names_in(part: Any, *, is_name: bool = False) -> Iterator[str]:
    """Each name that a user gave something in this part of a result."""
    if isinstance(part, str) and is_name:
        yield part
    elif isinstance(part, list | tuple):
        for item in part:
            yield from _names_in(item, is_name=is_name)
    else:
        own = part.parts if isinstance(part, ModelResult) else {}
        for field, value in {**_fields_of(part), **own}.items():
            yield from _names_in(value, is_name=field in _GIVEN)


def _with_texts(part: Any, change: Callable[[str, str], str], field: str = "") -> Any:
    """A copy with each text changed. `change` is also told the field that holds the text."""
    if isinstance(part, str):
        return change(part, field)
    if isinstance(part, list | tuple):
        return type(part)(_with_texts(item, change, field) for item in part)
    if isinstance(part, dict):
        of_keys = f"keys of {field}"
        return {_with_texts(key, change, of_keys): _with_texts(item, change) for key, item in part.items()}
    if own := _fields_of(part):
        return replace(part, **{name: _with_texts(value, change, name) for name, value in own.items()})
    return part


def renamed(result: Result) -> Result:
    """A copy whose models, columns and classes have the team's names. A metric keeps its own."""
    names = _things(result)

    def rename(text: str, field: str) -> str:
        return names.get(text, text) if field in _NAMING else text

    return replace(_with_texts(result, rename), own_metrics=result.own_metrics) if names else result


def abridged(result: Result) -> Result:
    """A copy with its long names shortened. Equal names stay equal, and distinct ones distinct."""
    options = [value for name, value in result.run.options.items() if name not in ("gate", "warn")]
    names = {*_names_in(result), *_names_in(options, is_name=True)}
    found = [name for name in names if len(name) > LONGEST_NAME]
    short = {name: shortened(name) for name in sorted(found, key=lambda name: (-len(name), name))}

    def abridge(text: str, field: str) -> str:
        if len(text) <= LONGEST_NAME:
            return text
        if text in short:
            return short[text]
        for name, shown in short.items():
            text = text.replace(name[1:], shown[1:])  # a sentence may have capitalised the first letter
        return with_short_names(text)

    return cast(Result, _with_texts(result, abridge))


# --- The words of a written text.


def _singular(plural: str) -> str:
    irregular = {"people": "person", "children": "child", "men": "man", "women": "woman"}
    if plural in irregular:
        return irregular[plural]
    return re.sub(r"(?:(?<=ss|sh|ch)e)?s$", "", re.sub(r"(?<=[^aeiouv])ies$", "y", plural))


class Vocabulary:
    """Puts the team's words into a written text. Whatever the user wrote, such as a slice's value, stays."""

    def __init__(self, result: Result, words: TaskWords) -> None:
        self._result, self._things = result, _things(result)
        self._given = given = pairs(result.run.options.get("name", ()))
        self._nouns = {"positives": given["positives"]} if "positives" in given else {}
        if plural := given.get("rows"):
            self._nouns |= {words.units: plural, words.unit: given.get("row") or _singular(plural)}

    def _users_texts(self) -> Iterator[str]:
        yield from _names_in(self._result)
        for value in self._result.run.options.values():
            items = value if isinstance(value, list) else [value]
            yield from (item for item in items if isinstance(item, str))
        yield from self._given.values()

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        def any_of(texts: Collection[str]) -> str:
            return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"

        nouns = rf"\b(?i:{any_of(self._nouns)})\b"
        with_a_noun = (text for text in self._users_texts() if re.search(nouns, text))
        kept = {text for text in with_a_noun if not re.fullmatch(nouns, text)}
        model, explored = self._result.models[0], self._result.run.options.get("explore", ())
        columns = {*explored, *(piece.column for piece in model.slices)}
        columns |= {groups.column for groups in model.fairness}
        columns |= {self._things[column] for column in columns if column in self._things}
        return re.compile(
            rf"(?P<kept>{any_of(kept)}|[Ff]alse positives)"
            rf"|(?<![\w“])(?P<column>{any_of(columns)})(?P<value>(?: is(?: not)?)? “[^”]*”| is )"
            rf"|“(?P<thing>[^”]*)”|(?P<article>\b[Aa] )?(?P<noun>{nouns})"
        )

    def _replacement(self, found: re.Match[str]) -> str:
        if found["column"]:
            return self._things.get(found["column"], found["column"]) + found["value"]
        if found["thing"] is not None:
            return named(self._things.get(found["thing"], found["thing"]))
        if not found["noun"]:
            return found[0]
        word, article = self._nouns[found["noun"].lower()], found["article"] or ""
        if article and re.match("[aeio]", word):
            article = f"{article[0]}n "
        return article + (sentence(word) if found["noun"][0].isupper() else word)

    def __call__(self, text: str) -> str:
        """The text in the team's words."""
        return self._pattern.sub(self._replacement, text) if self._given else text
