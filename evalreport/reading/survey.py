"""One pass that learns what each column holds, so that no guess rests on the first rows alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.common.errors import InputError, quoted
from evalreport.reading import numbers
from evalreport.sources import limits
from evalreport.sources.cells import Batch, distinct, first_text, is_text
from evalreport.sources.source import Source
from evalreport.stats.merging import Extent
from evalreport.stats.rows import Array

MOST_FRACTIONAL_CLASSES = 100


@dataclass(frozen=True)
class Values:
    """A column's different values as text, and how often each occurs. None once there are too many."""

    texts: pa.Array | None
    counts: Array
    most: float

    @classmethod
    def of(cls, texts: pa.Array, counts: Array, most: float) -> "Values":
        encoded = texts.dictionary_encode()
        sums = np.bincount(encoded.indices.to_numpy(), counts, len(encoded.dictionary))
        if np.count_nonzero(sums) > most:
            return cls(None, np.empty(0), most)
        return cls(encoded.dictionary.filter(pa.array(sums > 0)), sums[sums > 0], most)

    def __add__(self, other: "Values") -> "Values":
        if self.texts is None or other.texts is None:
            return replace(self, texts=None)
        return Values.of(
            pa.concat_arrays([self.texts, other.texts]), np.append(self.counts, other.counts), self.most
        )


@dataclass(frozen=True)
class Numbers:
    """A column read as numbers with one decimal mark."""

    readable: bool = False
    low: float = np.inf
    high: float = -np.inf
    whole: bool = True
    widths: frozenset[int] = frozenset()
    percent: bool = False
    separators: frozenset[str] = frozenset()

    @classmethod
    def of(cls, column: pa.Array, mark: str) -> "Numbers":
        parsed = numbers.parse(column, mark)
        if parsed.bad is not None:
            return cls()
        values = parsed.values
        extent = Extent.of(values)
        whole = not any((np.floor(part) < part).any() for part in (values[:64], values))
        widths = frozenset([values.shape[1] if values.ndim == 2 else 1] if extent.low <= extent.high else [])
        return cls(True, extent.low, extent.high, whole, widths, parsed.percent, parsed.separators)

    def __add__(self, other: "Numbers") -> "Numbers":
        return Numbers(
            self.readable and other.readable,
            min(self.low, other.low),
            max(self.high, other.high),
            self.whole and other.whole,
            self.widths | other.widths,
            self.percent or other.percent,
            self.separators | other.separators,
        )

    @property
    def width(self) -> int:
        return max(self.widths, default=1)

    @property
    def are_shares(self) -> bool:
        return self.readable and self.low >= 0 and self.high <= 1


def _holds_measurements(column: pa.Array) -> bool:
    """Lists, or so many different fractions that they are no classes and need not be spelled out."""
    if not pa.types.is_floating(column.type):
        return bool(pa.types.is_nested(column.type))
    values = np.unique(column.slice(0, 1000).to_numpy(zero_copy_only=False))
    return int(np.count_nonzero(np.floor(values) < values)) > MOST_FRACTIONAL_CLASSES


@dataclass(frozen=True)
class Column:
    values: Values
    by_mark: dict[str, Numbers]
    single_precision: bool
    mark: str = "."

    @classmethod
    def of(cls, column: pa.Array, marks: Sequence[str], most: float) -> "Column":
        stored = column.dictionary if pa.types.is_dictionary(column.type) else column
        if most <= 2 * limits.CLASSES and _holds_measurements(column):
            values = Values(None, np.empty(0), most)
        else:
            texts, index = distinct(column)
            values = Values.of(texts, np.bincount(index, minlength=len(texts)), most)
        as_numbers = values.texts if values.texts is not None and is_text(stored) else column
        if is_text(stored):
            by_mark = {mark: Numbers.of(as_numbers, mark) for mark in marks}
        else:
            # Stored fractions count as evidence for the point: pyarrow may have made them from text.
            found = Numbers.of(column, ".")
            by_mark = {
                mark: found if mark == "." or found.whole or len(marks) == 1 else Numbers() for mark in marks
            }
        entries = getattr(stored.type, "value_type", stored.type)
        return cls(values, by_mark, pa.types.is_float32(entries))

    def __add__(self, other: "Column") -> "Column":
        by_mark = {mark: self.by_mark[mark] + other.by_mark[mark] for mark in self.by_mark}
        return Column(self.values + other.values, by_mark, self.single_precision and other.single_precision)

    @property
    def numbers(self) -> Numbers:
        return self.by_mark[self.mark]

    @cached_property
    def counts(self) -> dict[str, float] | None:
        texts = self.values.texts
        return (
            None if texts is None else dict(zip(texts.to_pylist(), self.values.counts.tolist(), strict=True))
        )


class Survey:
    """The surveyed columns of a source. Asking for more surveys those too."""

    def __init__(self, source: Source, decimal: str | None) -> None:
        self.source, self.decimal = source, decimal
        self.columns: dict[str, Column] = {}
        self._most: dict[str, float] = {}

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def include(self, most_values: Mapping[str, float]) -> None:
        if set(most_values) <= set(self._most):
            return
        self._most = most = {**most_values, **self._most}
        marks = [self.decimal] if self.decimal else numbers.MARKS
        found = self.source.fold(list(most), partial(_survey_batch, most, marks))
        if not found:
            raise InputError(
                f"{self.source.name} has no rows, only column names. Check the step that writes it."
            )
        self.columns = {
            name: replace(column, mark=self._mark(column, found)) for name, column in found.items()
        }

    def _mark(self, column: Column, all_columns: Mapping[str, Column]) -> str:
        """A column's own evidence decides, then the other columns', then the delimiter's custom."""
        if self.decimal:
            return self.decimal
        if (own := _evidence(column)) or not column.by_mark["."].readable:
            return own or "."
        others = {_evidence(other) for other in all_columns.values()} - {None}
        return str(others.pop()) if len(others) == 1 else "," if self.source.delimiter == ";" else "."

    def require_numbers(self, name: str, role: str) -> list[str]:
        """Refuse a column that is not all numbers. Returns notes on how they were read."""
        column, source = self[name], self.source
        if not column.numbers.readable or len(column.numbers.widths) > 1:
            mark = self.decimal or ("," if _mostly_commas(source.sample.get(name)) else ".")
            advice = (
                f"is not a usable {role}: it must be a number under 1e30, "
                "or a list as long as the other rows'. "
                "Correct it or leave it blank; if the decimal mark was misjudged, set --decimal."
            )
            raise source.refuse(name, partial(_first_unusable, mark, source.sample.get(name)), advice)
        if not column.numbers.separators and not column.by_mark.get(",", column.numbers).separators:
            return []
        if not self.decimal and not any(map(_evidence, self.columns.values())):
            self._refuse_if_against_custom(name)
        if column.mark == ",":
            return ["Numbers were read with a decimal comma (--decimal overrides this)."]
        has_commas = "," in column.numbers.separators
        return [
            "Numbers were read with a decimal point, and any commas as thousands separators."
        ] * has_commas

    def require_scalars(self, name: str, role: str) -> list[str]:
        """Like `require_numbers`, and also refuse a list of numbers in a cell."""
        notes = self.require_numbers(name, role)
        if self[name].numbers.width > 1:
            raise InputError(
                f"{quoted(name)} holds lists, and each row needs one {role}. Choose another column."
            )
        return notes

    def _refuse_if_against_custom(self, name: str) -> None:
        """Both marks fit and give different numbers, as in 1,234."""
        doubtful = {";": ".", ",": None}.get(self.source.delimiter or "", ",")
        if (
            doubtful is None
            and "," in self[name].numbers.separators
            and any(map(_has_decimal_commas, self.source.sample.values()))
        ):
            doubtful = ","
        texts = self[name].values.texts
        if doubtful and (texts is None or pc.any(pc.match_substring(texts, doubtful)).as_py()):
            finder = partial(first_text, lambda text: doubtful in text)
            if self.source.find(name, finder)[0] != self.source.name:
                problem = (
                    f"reads two ways: {quoted(doubtful)} may mark decimals or thousands. Set --decimal . "
                    "or --decimal ,"
                )
                raise self.source.refuse(name, finder, problem)


def _survey_batch(most: Mapping[str, float], marks: Sequence[str], batch: Batch) -> dict[str, Column]:
    return {name: Column.of(batch[name], marks, limit) for name, limit in most.items()}


def _evidence(column: Column) -> str | None:
    readable = [mark for mark, found in column.by_mark.items() if found.readable]
    return readable[0] if len(readable) == 1 and len(column.by_mark) == 2 else None


def _has_decimal_commas(sample: pa.Array) -> bool:
    return is_text(sample) and [numbers.parse(sample, mark).bad is None for mark in numbers.MARKS] == [
        False,
        True,
    ]


def _mostly_commas(sample: pa.Array | None) -> bool:
    if sample is None or not is_text(sample):
        return False
    commas, points = (pc.sum(pc.match_substring_regex(sample, rf"\{m}\d+\W*$")).as_py() or 0 for m in ",.")
    return bool(commas > points)


def _first_unusable(mark: str, sample: pa.Array | None, column: pa.Array) -> int | None:
    parsed = numbers.parse(column, mark)
    if parsed.bad is not None or sample is None:
        return parsed.bad
    expected = numbers.parse(sample, mark)
    differs = expected.bad is None and expected.values.shape[1:] != parsed.values.shape[1:]
    return 0 if differs else None
