"""A row's tags in one cell: a real list, a printed one, or names with a sign between them."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa

from evalreport.reading.values import labels
from evalreport.sources.cells import MISSING, Batch, cell_text, distinct

_QUOTED = re.compile("'([^']*)'|\"([^\"]*)\"")
_PRINTED_LIST = re.compile(r"[\[{](.*)[\]}]|\((.*,.*|)\)|set\(\)", re.DOTALL)
_NO_TAGS = ("", "none")


def key_of(tag: str) -> str:
    """The one spelling under which a tag's spellings are counted."""
    return labels.Speller().key(tag)


@dataclass(frozen=True)
class Splitter:
    """Takes a cell apart."""

    separator: str

    @classmethod
    def for_samples(cls, *columns: pa.Array) -> "Splitter":
        """The first of the usual signs that any cell has."""
        texts = [text for column in columns for text in distinct(column)[0].to_pylist()]
        plain = [text for text in texts if not is_printed_list(text)]
        return cls(next((sign for sign in "|;," if any(sign in text for text in plain)), "|"))

    def __call__(self, text: str) -> list[str] | None:
        """The cell's tags. An empty cell has none, and None is for one that says it is missing."""
        if text.lower() in MISSING:
            return [] if text.lower() in _NO_TAGS else None
        listed = _PRINTED_LIST.fullmatch(text)
        parts = _entries(text, listed[1] or listed[2] or "") if listed else text.split(self.separator)
        return [part.strip() for part in parts if part.strip()]

    def count_tags(self, column: str, batch: Batch) -> dict[str, int]:
        """How many different cells have each tag, as it is written."""
        counts: dict[str, int] = {}
        for text in distinct(batch[column])[0].to_pylist():
            for tag in self(text) or ():
                counts[tag] = counts.get(tag, 0) + 1
        return counts


def is_printed_list(text: str) -> bool:
    """Whether the cell is a list, as JSON, Python or NumPy writes one."""
    return _PRINTED_LIST.fullmatch(text) is not None


def _entries(text: str, inside: str) -> list[str]:
    with suppress(ValueError, RecursionError):
        return [cell_text(entry) for entry in json.loads(text)]
    if quoted := _QUOTED.findall(inside):
        return [single or double for single, double in quoted]
    return inside.split("," if "," in inside else None)
