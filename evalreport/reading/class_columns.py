"""Score columns that are named after classes, such as prob_cat, .pred_yes, p1 or plain cat."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

import numpy as np

from evalreport.reading import numbers
from evalreport.reading.classes import TRUTH, Speller, certain, yes_no
from evalreport.sources import names
from evalreport.sources.source import Source

Frame = tuple[str, str]  # the text before and after the class
_BOUNDARY = re.compile(r"(?<=[\W_])|(?=[\W_])|(?<=[a-z])(?=[A-Z])|(?<=\d)(?=\D)|(?<=\D)(?=\d)")


def _loose(text: str) -> str:
    """R and SQL replace a class's spaces and hyphens when they make it a column name."""
    return re.sub(r"(?<=[^\W_])[\s_.-]+(?=[^\W\d_])|(?<=[^\W\d_])[\s_.-]+(?=\d)", "", text)


def _splits(name: str) -> Iterator[tuple[Frame, str]]:
    """Ways to cut a name into a frame and a class, the longest class first."""
    end = len(name) - (name[-1:] in (")", "]") and names.is_output(name))
    cuts = [found.start() for found in _BOUNDARY.finditer(name[:200]) if 0 < found.start() < end]
    yield ("", ""), name
    # "p_1.5" is not a column for the class 5, nor "p_-1" one for the class 1.
    yield from (
        ((name[:at], name[end:]), name[at:end]) for at in cuts if not re.search(r"(\d\.|[\W_]-)$", name[:at])
    )
    yield from ((("", name[at:]), name[:at]) for at in reversed(cuts))
    if cuts and names.has(name[cuts[-1] :], names.OUTPUT_WORDS | {"class"}):  # as in target_1_PREDICTION
        end = len(name[: cuts[-1]].rstrip("_. "))
        yield from (
            ((name[:at], name[end:]), name[at:end]) for at in cuts if at < end and name[at - 1] in "_. "
        )


def is_bare(frame: Frame) -> bool:
    """Whether nothing but the class's name says that this column holds its scores."""
    return not names.has(" ".join(frame), names.OUTPUT_WORDS)


def _marks_scores(frame: Frame) -> bool:
    """The word beside the class must fit: pred_fold0 and no_show_prob are not scores of 0 and of no."""
    before, after = ([w for w in names.words(side) if w not in ("of", "is", "for")] for side in frame)
    if is_bare(frame):
        return before + after in ([], ["x"], ["class"])
    beside = after[0] if after else before[-1]
    fits = beside in names.OUTPUT_WORDS | names.CLASS_WORDS | {"y", "target"}
    return fits and set(before + after).isdisjoint(("not", "non", "no"))


class ClassNames:
    """Finds a class's key from the way a column spells it."""

    def __init__(self, keys: Collection[str], speller: Speller) -> None:
        self.keys, self.speller, self.pair = set(keys), speller, yes_no(certain(keys))
        alike = Counter(map(_loose, keys))
        self.by_loose = {_loose(key): key for key in keys if alike[_loose(key)] == 1}

    def find(self, text: str, synonyms: bool = True) -> str | None:
        key = self.speller.key(text)
        if key in self.keys or (self.pair and key in self.pair and synonyms):
            return key
        if synonyms and self.pair and key in TRUTH and (len(key) > 1 or key in "01") and key != "-1":
            return self.pair[TRUTH[key]]
        return self.by_loose.get(_loose(key))

    def in_column(self, name: str) -> tuple[Frame, str] | None:
        for frame, text in _splits(name):
            # The y of y_prob and the f of f_score are no classes, even when one is called Y or F.
            is_idiom = (not frame[0] and frame[1] and text.lower() == "y") or names.words(name) == (
                "f",
                "score",
            )
            if _marks_scores(frame) and not is_idiom:
                key = self.find(text, synonyms=bool(frame[0]) and not is_bare(frame))
                if key is not None and text == text.strip():
                    return frame, key
        return None

    def families(self, columns: Iterable[str]) -> dict[Frame, dict[str, str]]:
        """For each frame, the column of each class."""
        found: dict[Frame, dict[str, str]] = {}
        for column in columns:
            if match := self.in_column(column):
                found.setdefault(match[0], {}).setdefault(match[1], column)
        return found


def inside(frame: Frame, column: str) -> str | None:
    """What stands in the class's place, if the column fits the frame."""
    before, after = frame
    fits = column.lower().startswith(before.lower()) and column.lower().endswith(after.lower())
    return column[len(before) : len(column) - len(after)] or None if fits else None


def pattern(frame: Frame) -> str:
    return "{class}".join(frame)


def adds_up(source: Source, columns: Collection[str]) -> bool:
    """Whether the first rows' values in these columns sum to one, or to 100%."""
    sums = 0.0
    for name in columns:
        readings = (numbers.parse(source.sample[name], mark) for mark in numbers.MARKS)
        values = next((found.values for found in readings if found.bad is None), None)
        if values is None or values.ndim > 1 or (values < 0).any():
            return False
        sums = sums + values  # type: ignore[assignment]
    return any(not (np.abs(sums / whole - 1) > rounding_allowance(len(columns))).any() for whole in (1, 100))


def rounding_allowance(classes: int) -> float:
    """How far from 1 probabilities can sum when each is rounded to two decimals."""
    return min(0.005 * classes, 0.1) + 0.0051


def completed(
    source: Source, frame: Frame, family: dict[str, str], speller: Speller, label: str
) -> dict[str, str]:
    """Add the columns of classes that have no rows, where the probabilities need them to sum to one."""
    columns, members = source.columns, set(family.values())
    siblings = [name for name in columns if name != label and name not in members and inside(frame, name)]
    siblings = [name for name in siblings if holds_shares(source, name)]
    if not siblings or adds_up(source, members):
        return family
    if not adds_up(source, [*members, *siblings]):
        # Bare class names have no frame to tell them from other columns, but they stand together.
        span = [columns.index(name) for name in members]
        siblings = [name for name in siblings if min(span) - 1 <= columns.index(name) <= max(span) + 1]
        if not adds_up(source, [*members, *siblings]):
            return family
    return {speller.key(str(inside(frame, name))): name for name in siblings} | family


def holds_shares(source: Source, name: str) -> bool:
    readings = (numbers.parse(source.sample[name], mark) for mark in numbers.MARKS)
    return any(
        r.bad is None and r.values.ndim == 1 and not (np.abs(r.values - 0.5) > 0.5).any() for r in readings
    )
