"""Score columns that are named after classes, such as prob_cat, .pred_yes, p1 or plain cat."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evalreport.common import names
from evalreport.common.errors import InputError, listed, quoted
from evalreport.reading.values import TRUTH, Speller, certain, number_readings, yes_no
from evalreport.sources.source import Source

PLACEHOLDER = "{class}"
ColumnFamily = dict[str, str]  # the column of each class, by its key
_BOUNDARY = re.compile(r"(?<=[\W_])|(?=[\W_])|(?<=[a-z])(?=[A-Z])|(?<=\d)(?=\D)|(?<=\D)(?=\d)")
_INSIDE_NUMBER = re.compile(r"(\d\.|[\W_]-)$")


class NamePattern(NamedTuple):
    """The text before and after the class in a column's name."""

    before: str = ""
    after: str = ""

    @classmethod
    def parse(cls, text: str) -> "NamePattern":
        """From the form that users write, such as prob_{class}."""
        before, _, after = text.partition(PLACEHOLDER)
        return cls(before, after)

    def __str__(self) -> str:
        return self.before + PLACEHOLDER + self.after

    def has(self, vocabulary: Iterable[str]) -> bool:
        """Whether a word on either side is in the vocabulary."""
        return names.has(f"{self.before} {self.after}", vocabulary)

    @property
    def is_bare(self) -> bool:
        """Whether nothing but the class's name says that the column holds its scores."""
        return not self.has(names.OUTPUT_WORDS)

    @property
    def marks_scores(self) -> bool:
        """The word beside the class must fit: pred_fold0 and no_show_prob are not scores of 0 and of no."""
        before = _meaningful_words(self.before)
        after = _meaningful_words(self.after)
        if self.is_bare:
            return before + after in ([], ["x"], ["class"])
        beside = after[0] if after else before[-1]
        fits = beside in names.OUTPUT_WORDS | names.CLASS_WORDS | {"y", "target"}
        return fits and set(before + after).isdisjoint(("not", "non", "no"))

    def class_in(self, column: str) -> str:
        """What stands in the class's place. It is empty unless the column fits the pattern."""
        name = column.lower()
        if name.startswith(self.before.lower()) and name.endswith(self.after.lower()):
            return column[len(self.before) : len(column) - len(self.after)]
        return ""

    def require(self, columns: Sequence[str], taken: Collection[str], flag: str) -> list[str]:
        """The columns that fit the pattern and are not taken. Refuses a pattern that none fits."""
        found = [name for name in columns if name not in taken and self.class_in(name)]
        if not found:
            raise InputError(
                f"{flag}: no column fits the pattern {quoted(self)}. The columns are {listed(columns)}."
            )
        return found


class ClassColumn(NamedTuple):
    """How a column's name is made of a pattern and a class."""

    pattern: NamePattern
    key: str


class ClassNames:
    """Finds a class's key from the way a column spells it."""

    def __init__(self, keys: Collection[str], speller: Speller, label: str) -> None:
        self.label = label
        self.keys = set(keys)
        self.speller = speller
        self.pair = yes_no(certain(keys))
        alike = Counter(map(_loose, keys))
        self.by_loose_spelling = {_loose(key): key for key in keys if alike[_loose(key)] == 1}

    def find(self, text: str, *, synonyms: bool = True) -> str | None:
        """The class that the text names. With `synonyms`, "true" may name the class "yes"."""
        key = self.speller.key(text)
        if key in self.keys:
            return key
        if synonyms and self.pair:
            if key in self.pair:
                return key
            if key in TRUTH and key not in ("n", "y", "f", "t", "-1"):
                return self.pair[TRUTH[key]]
        return self.by_loose_spelling.get(_loose(key))

    def in_column(self, name: str) -> ClassColumn | None:
        """The class whose scores a column of this name would hold."""
        if names.words(name) == ("f", "score"):  # even when a class is called F
            return None
        # SAS writes P_, the outcome's name and the class, with nothing between the last two.
        prefix = f"p_{self.label}"
        if name.lower().startswith(prefix.lower()):
            key = self.find(name[len(prefix) :], synonyms=False)
            if key is not None:
                return ClassColumn(NamePattern(name[: len(prefix)]), key)
        for pattern, text in _splits(name):
            is_leading_y = text.lower() == "y" and pattern.after and not pattern.before  # as in y_prob
            if is_leading_y or not pattern.marks_scores or text != text.strip():
                continue
            key = self.find(text, synonyms=bool(pattern.before) and not pattern.is_bare)
            if key is not None:
                return ClassColumn(pattern, key)
        return None

    def families(self, columns: Iterable[str]) -> dict[NamePattern, ColumnFamily]:
        """For each pattern, the column of each class."""
        found: dict[NamePattern, ColumnFamily] = {}
        for column in columns:
            if match := self.in_column(column):
                found.setdefault(match.pattern, {}).setdefault(match.key, column)
        return found

    def by_ending(self, columns: Iterable[str]) -> dict[NamePattern, ColumnFamily]:
        """Like `families`, for names that merely end in a class, as prob_Type0 does: a weaker sign."""
        found: dict[NamePattern, ColumnFamily] = {}
        for column in filter(names.is_output, columns):
            for at in range(max(len(column) - 40, 1), len(column)):
                if (key := self.find(column[at:], synonyms=False)) is not None:
                    found.setdefault(NamePattern(column[:at]), {}).setdefault(key, column)
        return found

    def completed(self, source: Source, pattern: NamePattern, family: ColumnFamily) -> ColumnFamily:
        """Add the columns of classes that have no rows, where the probabilities need them to sum to one."""
        columns = source.columns
        members = list(family.values())
        others = [name for name in columns if name != self.label and name not in members]
        siblings = [name for name in others if pattern.class_in(name) and _holds_shares(source, name)]
        if not siblings or adds_up(source, members):
            return family
        if not adds_up(source, members + siblings):
            # Bare class names have no pattern to tell them from other columns, but they stand together.
            span = [columns.index(name) for name in members]
            siblings = [name for name in siblings if min(span) - 1 <= columns.index(name) <= max(span) + 1]
            if not adds_up(source, members + siblings):
                return family
        return {self.speller.key(pattern.class_in(name)): name for name in siblings} | family


def adds_up(source: Source, columns: Collection[str]) -> bool:
    """Whether the first rows' values in these columns sum to one, or to 100%."""
    sums = np.zeros(1)
    for name in columns:
        values = next(iter(number_readings(source.sample[name])), None)
        if values is None or values.ndim > 1 or (values < 0).any():
            return False
        sums = sums + values
    allowance = rounding_allowance(len(columns))
    return any(not (np.abs(sums / whole - 1) > allowance).any() for whole in (1, 100))


def rounding_allowance(classes: int) -> float:
    """How far from 1 probabilities can sum when each is rounded to two decimals."""
    return min(0.005 * classes, 0.1) + 0.0051


def _holds_shares(source: Source, name: str) -> bool:
    readings = number_readings(source.sample[name])
    return any(values.ndim == 1 and not (np.abs(values - 0.5) > 0.5).any() for values in readings)


def _meaningful_words(text: str) -> list[str]:
    return [word for word in names.words(text) if word not in ("of", "is", "for")]


def _loose(text: str) -> str:
    """R and SQL replace a class's spaces and hyphens when they make it a column name."""
    return re.sub(r"(?<=[^\W_])[\s_.-]+(?=[^\W\d_])|(?<=[^\W\d_])[\s_.-]+(?=\d)", "", text)


def _splits(name: str) -> Iterator[tuple[NamePattern, str]]:
    """Ways to cut a name into a pattern and a class, the longest class first."""
    yield NamePattern(), name
    end = len(name)
    if name.endswith((")", "]")) and names.is_output(name):  # as in P(cat)
        end -= 1
    cuts = [found.start() for found in _BOUNDARY.finditer(name[:200]) if 0 < found.start() < end]
    for at in cuts:
        # "p_1.5" is not a column for the class 5, nor "p_-1" one for the class 1.
        if not _INSIDE_NUMBER.search(name[:at]):
            yield NamePattern(name[:at], name[end:]), name[at:end]
    for at in reversed(cuts):
        yield NamePattern(after=name[at:]), name[:at]
    if cuts and names.has(name[cuts[-1] :], names.OUTPUT_WORDS | {"class"}):  # as in target_1_PREDICTION
        end = len(name[: cuts[-1]].rstrip("_. "))
        for at in cuts:
            if at < end and name[at - 1] in "_. ":
                yield NamePattern(name[:at], name[end:]), name[at:end]
