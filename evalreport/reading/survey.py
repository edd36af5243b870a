"""One pass that learns what each column holds, so that no guess rests on the first rows alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.common.errors import InputError, quoted
from evalreport.reading.values import MARKS, parse_numbers
from evalreport.sources.cells import (
    CLASSES,
    Batch,
    any_contains,
    any_match,
    distinct,
    first,
    first_text,
    is_text,
    to_numpy,
)
from evalreport.sources.source import Source
from evalreport.stats.merging import MinMax
from evalreport.stats.rows import Array

T = TypeVar("T")

# --- What a column holds, as a summary that adds over batches.

MOST_LABELS = 2 * CLASSES  # the most at which a survey still skips the spelling of measurements
MOST_FRACTIONAL_CLASSES = 100


@dataclass(frozen=True)
class ValueCounts:
    """A column's different values as text, and how often each occurs. None once there are too many."""

    texts: pa.Array | None
    counts: Array
    most: float

    @classmethod
    def of(cls, texts: pa.Array, counts: Array, most: float) -> "ValueCounts":
        """Add up the counts of equal texts."""
        encoded = texts.dictionary_encode()
        sums = np.bincount(encoded.indices.to_numpy(), counts, len(encoded.dictionary))
        if np.count_nonzero(sums) > most:
            return cls(None, np.empty(0), most)
        return cls(encoded.dictionary.filter(pa.array(sums > 0)), sums[sums > 0], most)

    def __add__(self, other: "ValueCounts") -> "ValueCounts":
        if self.texts is None or other.texts is None:
            return replace(self, texts=None)
        texts = pa.concat_arrays([self.texts, other.texts])
        return ValueCounts.of(texts, np.append(self.counts, other.counts), self.most)


@dataclass(frozen=True)
class NumberProfile:
    """A column read as numbers with one decimal mark."""

    low: float = np.inf
    high: float = -np.inf
    whole: bool = True
    widths: frozenset[int] = frozenset()  # how many numbers its cells hold
    percent: bool = False
    separators: frozenset[str] = frozenset()
    readable: bool = False

    @classmethod
    def of(cls, column: pa.Array, mark: str) -> "NumberProfile":
        """Profile one batch of a column with this decimal mark."""
        parsed = parse_numbers(column, mark)
        if parsed.bad is not None:
            return cls()
        values = parsed.values
        extent = MinMax.of(values)
        whole = not _fractions(values[:64]) and not _fractions(values)  # the first rows mostly settle it
        is_filled = extent.low <= extent.high
        widths = frozenset(values.shape[1:] or [1]) if is_filled else frozenset()
        return cls(extent.low, extent.high, whole, widths, parsed.percent, parsed.separators, readable=True)

    def __add__(self, other: "NumberProfile") -> "NumberProfile":
        return NumberProfile(
            readable=self.readable and other.readable,
            low=min(self.low, other.low),
            high=max(self.high, other.high),
            whole=self.whole and other.whole,
            widths=self.widths | other.widths,
            percent=self.percent or other.percent,
            separators=self.separators | other.separators,
        )

    @property
    def width(self) -> int:
        """The most numbers in one cell."""
        return max(self.widths, default=1)

    @property
    def are_vectors(self) -> bool:
        """Whether a cell holds several numbers."""
        return self.width > 1

    @property
    def are_scalars(self) -> bool:
        """Whether there are numbers, and one in each cell that is filled."""
        return self.readable and self.widths == {1}

    @property
    def are_shares(self) -> bool:
        """Whether every number is from 0 to 1."""
        return self.readable and self.low >= 0 and self.high <= 1


@dataclass(frozen=True)
class ColumnProfile:
    """A column both as labels and as numbers. `mark` is its decimal mark, once that is settled."""

    values: ValueCounts
    by_mark: dict[str, NumberProfile]
    single_precision: bool
    mark: str = "."

    @classmethod
    def of(cls, column: pa.Array, marks: Sequence[str], most: float) -> "ColumnProfile":
        """The profile of one batch, counting up to `most` different values."""
        if most <= MOST_LABELS and _holds_measurements(column):
            values = ValueCounts(None, np.empty(0), most)
        else:
            texts, positions = distinct(column)
            values = ValueCounts.of(texts, np.bincount(positions, minlength=len(texts)), most)
        stored = stored_values(column)
        if is_text(stored):
            cells = column if values.texts is None else values.texts
            by_mark = {mark: NumberProfile.of(cells, mark) for mark in marks}
        else:
            by_mark = dict.fromkeys(marks, NumberProfile.of(column, "."))
            # Stored fractions count as evidence for the point: pyarrow may have made them from text.
            if len(marks) > 1 and not by_mark["."].whole:
                by_mark[","] = NumberProfile()
        entry_type = getattr(stored.type, "value_type", stored.type)
        return cls(values, by_mark, single_precision=pa.types.is_float32(entry_type))

    def __add__(self, other: "ColumnProfile") -> "ColumnProfile":
        by_mark = {mark: self.by_mark[mark] + other.by_mark[mark] for mark in self.by_mark}
        single_precision = self.single_precision and other.single_precision
        return ColumnProfile(self.values + other.values, by_mark, single_precision)

    @property
    def numbers(self) -> NumberProfile:
        """The column as numbers, with its own decimal mark."""
        return self.by_mark[self.mark]

    @property
    def evident_mark(self) -> str | None:
        """The decimal mark, if both were tried and only one reads the column."""
        readable = [mark for mark, found in self.by_mark.items() if found.readable]
        return readable[0] if len(readable) == 1 and len(self.by_mark) == 2 else None

    @cached_property
    def counts(self) -> dict[str, float] | None:
        """Rows by text, unless there are too many different texts."""
        if self.values.texts is None:
            return None
        return dict(zip(self.values.texts.to_pylist(), self.values.counts.tolist(), strict=True))


def _fractions(values: Array) -> int:
    return int(np.count_nonzero(np.floor(values) < values))


def _holds_measurements(column: pa.Array) -> bool:
    """Return whether the column has lists, or too many different fractions to be classes."""
    if not pa.types.is_floating(column.type):
        return bool(pa.types.is_nested(column.type))
    return _fractions(np.unique(to_numpy(column.slice(0, 1000)))) > MOST_FRACTIONAL_CLASSES


def stored_values(column: pa.Array) -> pa.Array:
    """The column, or its different values if it is stored as a dictionary."""
    return column.dictionary if pa.types.is_dictionary(column.type) else column


class Survey:
    """The surveyed columns of a source. Asking for more surveys those too.

    `count` is the column of --count, which says how many rows each one stands for.
    """

    def __init__(self, source: Source, decimal: str | None = None, count: str | None = None) -> None:
        self.source, self.decimal, self.count = source, decimal, count
        self.columns: dict[str, ColumnProfile] = {}
        self._most_values: dict[str, float] = {}

    def __getitem__(self, name: str) -> ColumnProfile:
        return self.columns[name]

    @property
    def marks(self) -> dict[str, str]:
        """The decimal mark of each surveyed column."""
        return {name: column.mark for name, column in self.columns.items()}

    def include(self, most_values: Mapping[str, float]) -> "Survey":
        """Survey these columns, each with the most different values worth counting in it."""
        if set(most_values) <= set(self._most_values):
            return self
        self._most_values = dict(most_values) | self._most_values
        marks = [self.decimal] if self.decimal else MARKS
        found = self.source.total(list(self._most_values), partial(_profiles, self._most_values, marks))
        self.columns = {name: replace(column, mark=self._mark(name, found)) for name, column in found.items()}
        return self

    def profile(self, name: str, most_values: float = MOST_LABELS) -> ColumnProfile:
        """Survey one more column, and return what it holds."""
        return self.include({name: most_values})[name]

    def sampled_numbers(self, name: str) -> Array:
        """The first rows of a surveyed column, as numbers."""
        return parse_numbers(self.source.sample[name], self[name].mark).values

    def tally(self, columns: Sequence[str], summarise: Callable[[Batch, Array | None], T]) -> T:
        """Like `Source.total`, but `summarise` also gets any counts of the rows, with 0 for a blank."""
        count, mark = self.count, self[self.count].mark if self.count else "."

        def with_repeats(batch: Batch) -> T:
            repeats = np.nan_to_num(parse_numbers(batch[count], mark).values) if count else None
            return summarise(batch, repeats)

        return self.source.total([*columns, *filter(None, [count])], with_repeats)

    def observations_by_value(self, name: str) -> dict[str, float]:
        """How often each text occurs, where a row stands for as many as its count says."""
        if not self.count:
            return self[name].counts or {}
        return self.tally([name], partial(_observations_by_value, name))

    def require_numbers(self, name: str, role: str) -> list[str]:
        """Refuse a column that is not all numbers. Returns notes on how they were read."""
        column = self[name]
        if not column.numbers.readable or len(column.numbers.widths) > 1:
            raise self._not_numbers(name, role)
        with_comma = column.by_mark.get(",", column.numbers)
        if not column.numbers.separators and not with_comma.separators:
            return []
        if not self.decimal and not self._evident_marks(name, self.columns):
            self._refuse_if_against_custom(name)
        if column.mark == ",":
            return ["Numbers were read with a decimal comma (--decimal overrides this)."]
        if "," in column.numbers.separators:
            return ["Numbers were read with a decimal point, and any commas as thousands separators."]
        return []

    def require_scalars(self, name: str, role: str) -> list[str]:
        """Like `require_numbers`, and also refuse a list of numbers in a cell."""
        notes = self.require_numbers(name, role)
        if self[name].numbers.are_vectors:
            raise InputError(
                f"{quoted(name)} holds lists, and each row needs one {role}. Choose another column."
            )
        return notes

    def refuse_number(self, name: str, is_wrong: Callable[[Array], Array], problem: str) -> InputError:
        """Return an error that names the first cell of a column with a number that is wrong."""
        mark = self[name].mark

        def first_wrong(cells: pa.Array) -> int | None:
            wrong = is_wrong(parse_numbers(cells, mark).values)
            return first(wrong.any(axis=1) if wrong.ndim == 2 else wrong)

        return self.source.refuse(name, first_wrong, problem)

    def _evident_marks(self, name: str, found: Mapping[str, ColumnProfile]) -> set[str]:
        """Return the decimal marks that this column's own table shows. Joined tables may differ."""
        origin = self.source.origin(name)
        own = [column for other, column in found.items() if self.source.origin(other) is origin]
        return {column.evident_mark for column in own if column.evident_mark}

    def _mark(self, name: str, found: Mapping[str, ColumnProfile]) -> str:
        """A column's own evidence decides, then the other columns', then the delimiter's custom."""
        column = found[name]
        if settled := self.decimal or column.evident_mark:
            return settled
        if not column.by_mark["."].readable:
            return "."
        evident = self._evident_marks(name, found)
        if len(evident) == 1:
            return evident.pop()
        return "," if self.source.origin(name).delimiter == ";" else "."

    def _not_numbers(self, name: str, role: str) -> InputError:
        sample = self.source.sample[name]
        mark = self.decimal or _commoner_mark(sample)
        problem = (
            f"is not a usable {role}: it must be a number under 1e30, or a list as long as the other rows'. "
            "Correct it or leave it blank; if the decimal mark was misjudged, set --decimal."
        )
        return self.source.refuse(name, partial(_first_unusable, mark, sample), problem)

    def _refuse_if_against_custom(self, name: str) -> None:
        """Both marks fit and give different numbers, as in 1,234."""
        doubtful = self._doubtful_mark(name)
        texts = self[name].values.texts
        if not doubtful or (texts is not None and not any_contains(texts, doubtful)):
            return
        finder = partial(first_text, lambda text: doubtful in text)
        if self.source.find(name, finder):
            problem = (
                f"reads two ways: {quoted(doubtful)} may mark decimals or thousands. "
                "Set --decimal . or --decimal ,"
            )
            raise self.source.refuse(name, finder, problem)

    def _doubtful_mark(self, name: str) -> str | None:
        """The mark whose meaning the file's delimiter, or a decimal comma in any column, leaves open."""
        origin = self.source.origin(name)
        if origin.delimiter == ";":
            return "."
        with_commas = [column for column in origin.sample.values() if _has_decimal_commas(column)]
        if with_commas and "," in self[name].numbers.separators:
            return ","
        if any(any_match(column, r"^-?0,\d\d") for column in with_commas):  # 1,2 may be a list of ids
            return "."
        return None if origin.delimiter == "," else ","


def _profiles(most: Mapping[str, float], marks: Sequence[str], batch: Batch) -> dict[str, ColumnProfile]:
    return {name: ColumnProfile.of(batch[name], marks, most[name]) for name in most}


def _observations_by_value(name: str, batch: Batch, repeats: Array | None) -> dict[str, float]:
    texts, positions = distinct(batch[name])
    sums = np.bincount(positions, repeats, len(texts))
    totals: dict[str, float] = {}
    for text, rows in zip(texts.to_pylist(), sums.tolist(), strict=True):
        totals[text] = totals.get(text, 0) + rows
    return totals


def _has_decimal_commas(sample: pa.Array) -> bool:
    if not is_text(sample):
        return False
    return parse_numbers(sample, ".").bad is not None and parse_numbers(sample, ",").bad is None


def _commoner_mark(sample: pa.Array) -> str:
    """The mark that more cells have before their last digits. A tie goes to the point."""
    if not is_text(sample):
        return "."

    def cells_with(mark: str) -> int:
        return pc.sum(pc.match_substring_regex(sample, rf"\{mark}\d+\W*$")).as_py() or 0

    return max(MARKS, key=cells_with)


def _first_unusable(mark: str, sample: pa.Array, column: pa.Array) -> int | None:
    """The first cell that is no number, or the first of a batch whose vectors differ from the sample's."""
    parsed = parse_numbers(column, mark)
    if parsed.bad is not None:
        return parsed.bad
    expected = parse_numbers(sample, mark)
    if expected.bad is None and expected.values.shape[1:] != parsed.values.shape[1:]:
        return 0
    return None
