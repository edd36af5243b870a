"""Score columns that are named after classes, such as prob_cat, .pred_yes, p1 or plain cat."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from evalreport.reading import names
from evalreport.reading.classes import TRUTH, Speller, certain, yes_no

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


def _marks_scores(frame: Frame) -> bool:
    words = names.words(" ".join(frame))
    return words in ((), ("x",), ("class",)) or (
        not set(words).isdisjoint(names.OUTPUT_WORDS) and set(words).isdisjoint(("not", "non", "no"))
    )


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
            # The y of y_prob is the outcome, even when a class is called Y.
            if _marks_scores(frame) and not (frame[1] and not frame[0] and text.lower() == "y"):
                key = self.find(text, synonyms=any(frame))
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
