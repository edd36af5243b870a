"""A team's own words for its things, from --name. The result keeps the file's names, and a page gets these.

The names of models, columns and classes are fields, which are replaced before a page is built. The words
"rows" and "positives" are in nearly every sentence, stored ones too, and are replaced once it is written.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

from evalreport.common.errors import InputError, did_you_mean, listed, quoted
from evalreport.common.wording import named, sentence
from evalreport.core.task import TaskWords
from evalreport.options.values import pairs
from evalreport.result import OwnMetric, PastRun, Result
from evalreport.review.abridging import fields_of, names_in

WORDS = ("rows", "row", "positives", "currency")
# The fields of a result that hold the name of a model, of a column and of a class.
_OF_MODELS = ("name", "model", "reference")
_OF_COLUMNS = ("column", "columns", "label")
_OF_CLASSES = ("positive", "classes", "actual", "predicted")
_NAMING = (*_OF_MODELS, *_OF_COLUMNS, *_OF_CLASSES)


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


def renamed(result: Result) -> Result:
    """A copy whose models, columns and classes have the team's names."""
    names = _things(result)

    def rename(part: Any, *, is_name: bool) -> Any:
        if isinstance(part, str):
            return names.get(part, part) if is_name else part
        if isinstance(part, list | tuple):
            return type(part)(rename(item, is_name=is_name) for item in part)
        if isinstance(part, dict):
            return {key: rename(item, is_name=False) for key, item in part.items()}
        own = {} if isinstance(part, OwnMetric) else fields_of(part)
        changed = {field: rename(value, is_name=field in _NAMING) for field, value in own.items()}
        for field in ("headline", "calibration", "psi") if isinstance(part, PastRun) else ():
            changed[field] = {names.get(model, model): measure for model, measure in own[field].items()}
        return replace(part, **changed) if own else part

    return cast(Result, rename(result, is_name=False)) if names else result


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
        yield from names_in(self._result)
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
