"""Class labels: which spellings are one class, which are missing, and which class is positive."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from evalreport.common.wording import named, series
from evalreport.sources.cells import MISSING

NO_AND_YES = (
    ("0", "1"), ("no", "yes"), ("false", "true"), ("n", "y"), ("f", "t"), ("-1", "1"),
    ("negative", "positive"), ("neg", "pos"),
)  # fmt: skip
TRUTH = {word: bool(side) for pair in NO_AND_YES for side, word in enumerate(pair)}
MAYBE_A_CLASS = ("na", "n/a", "none", "null")
_WHOLE = re.compile(r"([+-]?)(0|[1-9]\d*)(?:\.0+|,0{1,2})?|([+-]?)([01])[.,]0*")
_EXPONENT = re.compile(r"[+-]?\d(\.\d+)?e[+-]?\d{1,2}", re.IGNORECASE)
_UNNAMED = re.compile(r"(?i:LABEL)_(\d+)")  # what Hugging Face calls a class that has only a number
_WEKA = re.compile(r"\d+:(\S.*)")


def spelling(text: str) -> str:
    """One spelling for 1, 1.0 and +1, and for both ways to store an accent. 007 stays 007."""
    text = " ".join(unicodedata.normalize("NFKC", text).replace("−", "-").split())
    if "." in text and _EXPONENT.fullmatch(text) and float(text).is_integer():
        return str(int(float(text)))
    if found := _WHOLE.fullmatch(text):
        sign, digits = (found[1], found[2]) if found[2] else (found[3], found[4])
        return "-" + digits if sign == "-" and digits != "0" else digits
    return text


def is_number(key: str) -> bool:
    return re.fullmatch(r"-?\d+(\.\d+)?", key) is not None


def in_order(keys: Iterable[str]) -> list[str]:
    keys = list(keys)
    return sorted(keys, key=lambda key: (float(key), key)) if all(map(is_number, keys)) else sorted(keys)


def yes_no(keys: Collection[str]) -> tuple[str, str] | None:
    """The negative and positive class, if the vocabulary knows them. One of the two may be absent."""
    if len(keys) == 1 and (only := next(iter(keys))) in TRUTH and only not in "ftn":
        return next(pair for pair in NO_AND_YES if only in pair)
    sides = {TRUTH.get(key): key for key in keys}
    return (sides[False], sides[True]) if len(keys) == 2 and set(sides) == {False, True} else None


@dataclass(frozen=True)
class Speller:
    """Turns a cell into its class's key."""

    keeps_case: bool = False
    numbered: bool = False  # Weka writes 2:Y for the second class, Y

    @classmethod
    def for_labels(cls, texts: Collection[str], columns: Sequence[str]) -> "Speller":
        present = {text for text in texts if text.casefold() not in MISSING}
        found = [_WEKA.fullmatch(text) for text in present]
        numbered = all(found) and len({match[1] for match in found if match}) == len(present) > 0
        clashes = [key for key, n in Counter(text.casefold() for text in present).items() if n > 1]
        twins = [name for name, n in Counter(name.casefold() for name in set(columns)).items() if n > 1]
        # An alphabet's a and A are two classes, and so are any that have a score column each.
        is_alphabet = sum(len(key) == 1 and key not in TRUTH for key in clashes) >= 3
        return cls(is_alphabet or any(name.endswith(key) for key in clashes for name in twins), numbered)

    def display(self, text: str) -> str:
        return spelling(found[1] if self.numbered and (found := _WEKA.fullmatch(text)) else text)

    def key(self, text: str) -> str:
        shown = self.display(text)
        if unnamed := _UNNAMED.fullmatch(shown):
            return unnamed[1]
        return shown if self.keeps_case else shown.casefold()

    def tally(self, counts: Mapping[str, float]) -> dict[str, float]:
        """Rows by key, without the cells that can only mean "missing"."""
        totals: dict[str, float] = {}
        for text, rows in counts.items():
            if (key := self.key(text)).casefold() not in MISSING or key.casefold() in MAYBE_A_CLASS:
                totals[key] = totals.get(key, 0) + rows
        return totals

    def spellings(self, counts: Mapping[str, float]) -> dict[str, list[str]]:
        """Each key's spellings, the most common first."""
        rows: Counter[str] = Counter()
        for text, count in counts.items():
            rows[self.display(text)] += int(count)
        found: dict[str, list[str]] = {}
        for text in sorted(rows, key=lambda text: (-rows[text], text)):
            found.setdefault(self.key(text), []).append(text)
        return found


def certain(keys: Iterable[str]) -> list[str]:
    return [key for key in keys if key.casefold() not in MAYBE_A_CLASS]


def real_classes(
    labels: Collection[str], named_elsewhere: Collection[str], by_column: Collection[str]
) -> list[str]:
    """The labels that are classes: NA only if a model names it too, and None unless the rest are codes."""
    sure = certain(labels)
    are_codes = bool(sure) and (all(map(is_number, sure)) or (len(sure) == 2 and yes_no(sure) is not None))
    return sure + [
        key
        for key in labels
        if key not in sure
        and (key in by_column or (not are_codes and (key in named_elsewhere or key.lower() == "none")))
    ]


def synonyms(labels: Mapping[str, float], predicted: Iterable[str]) -> dict[str, str]:
    """Map other words for yes and no onto the labels' commonest, when the labels hold nothing else."""
    keys = certain(labels)
    sides = [[key for key in keys if TRUTH.get(key) is side] for side in (False, True)]
    # -1, 0 and 1 are three classes, and so may be the letters F, N and T.
    if sum(map(len, sides)) < len(keys) or any(
        sum(len(key) == 1 or key == "-1" for key in side) > 1 for side in sides
    ):
        return {}
    pair = yes_no([max(side, key=lambda key: labels[key]) for side in sides if side])
    if pair is None:
        return {}
    others = [key for key in certain(predicted) if key in TRUTH]
    if {"-1", "0"} <= set(others) or (pair[0] in others and pair[1] in others):
        others = []
    return {key: pair[TRUTH[key]] for key in [*keys, *others] if key not in pair}


def merge_note(spellings: Iterable[Sequence[str]], what: str = "class") -> list[str]:
    merged = [series(list(map(named, texts))) for texts in spellings if len(texts) > 1]
    return [f"These spellings were each read as one {what}: {'; '.join(merged[:5])}."] if merged else []
