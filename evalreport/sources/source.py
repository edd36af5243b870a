"""The input as one table, however many files it is spread over."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from evalreport.common import progress
from evalreport.common.errors import InputError, listed, quoted
from evalreport.sources.cells import (
    COLUMNS,
    FIRST_ROW,
    ROW_NUMBERS,
    Batch,
    row_numbers,
    rows_in,
    stacked,
    text_at,
    without_dictionary,
)
from evalreport.sources.files import NamedFile, partition_values, sha256
from evalreport.sources.formats.reader import SAMPLE_ROWS, FileReader
from evalreport.stats.merging import in_parallel, total
from evalreport.stats.rows import Array

T = TypeVar("T")
Finder = Callable[[pa.Array], int | None]  # the first row of a column that is at fault, if any
Transform = Callable[[Batch], Batch]
Comparison = Callable[[pa.Array], Array]  # marks the cells for which it holds


class CellPlace(NamedTuple):
    """Where a cell is, in words for a message, and its text."""

    place: str
    text: str


class Source(ABC):
    """Rows that can be summarised batch by batch, as often as needed."""

    name: str
    columns: list[str]
    notes: list[str]
    delimiter: str | None = None
    as_written: Collection[str] = ()  # columns that must not lose their spelling to a number type
    is_from_classifier: bool = False  # see `FileReader`
    part_names: Sequence[str] = ()  # of the files that were read as one table
    estimated_rows: int = 0
    keeps_batches: bool = False  # set it to have files read only once
    has_unique_ids: bool = False  # as a join makes sure
    not_outputs: Collection[str] = ()  # columns that came with the outcomes, and so are no model's
    sources: Sequence["Source"] = ()  # those that this one is made of

    @abstractmethod
    def fold(self, columns: Sequence[str], summarise: Callable[[Batch], T]) -> T | None:
        """The sum of every batch's summary, or None if there are no rows."""

    @property
    @abstractmethod
    def sample(self) -> Batch:
        """Some first rows of every column."""

    @abstractmethod
    def drain(self, columns: Sequence[str]) -> Iterator[Batch]:
        """Yield the batches themselves, in this process."""

    @abstractmethod
    def first_rows(self, columns: Sequence[str], transform: Transform) -> Batch:
        """Return the first rows that are left after a transform, as many as a sample has."""

    def total(self, columns: Sequence[str], summarise: Callable[[Batch], T]) -> T:
        """Like `fold`, for a table that must have rows. A column may be named more than once."""
        found = self.fold(list(dict.fromkeys(columns)), summarise)
        if found is None:
            raise self._no_rows()
        return found

    def require_rows(self) -> None:
        """Refuse a table that has only column names."""
        if any(map(len, self.sample.values())):
            return
        # Reading on finds a malformed first row, which deserves its own message.
        if self.columns:
            self.fold(self.columns[:1], len)
        raise self._no_rows()

    def refuse_repeated_name(self, name: str) -> None:
        """Refuse a column whose name the table has more than once."""
        if self.columns.count(name) > 1:
            raise InputError(
                f"{self.name} has more than one column called {quoted(name)}. Rename or remove one."
            )

    def find(self, column: str, first_match: Finder) -> CellPlace | None:
        """The first matching cell of a column, or any if the rows have no order."""
        found = first_numbered(self, column, first_match)
        if found is None:
            return None
        row, text = found
        return CellPlace(self.place(row), text)

    def place(self, row: int) -> str:
        """Where a reader finds this row, counted from 0."""
        return self.name

    def origin(self, column: str) -> "Source":
        """The table that a column was read from, whose customs its numbers follow."""
        return self

    def keep_empty_rows(self) -> None:  # noqa: B027 (most formats leave none out)
        """From now on, read a row whose every cell is empty, where that means something."""

    def checksum(self) -> str | None:
        """The SHA-256 of the input, if it is in local files."""
        return self.sources[0].checksum() if len(self.sources) == 1 else joint_checksum(self.sources)

    def partition_folders(self) -> list[dict[str, str]]:
        """Return the values that files take from their folders, which the checksum does not cover."""
        return [folder for source in self.sources for folder in source.partition_folders()]

    def refuse(self, column: str, first_match: Finder, problem: str) -> InputError:
        """An error that names the first matching cell and its problem."""
        cell = self.find(column, first_match) or CellPlace(self.name, "a value")
        return InputError(f"{cell.place}: {quoted(cell.text)} in column {quoted(column)} {problem}")

    def _no_rows(self) -> InputError:
        return InputError(f"{self.name} has no rows, only column names. Check the step that writes it.")


def joint_checksum(sources: Sequence[Source]) -> str | None:
    """Return a checksum of the tables' checksums, if there are tables and each has one."""
    checksums = [source.checksum() for source in sources]
    if not checksums or None in checksums:
        return None
    return hashlib.sha256(json.dumps(checksums).encode()).hexdigest()


class Partition:
    """One file of a table, with the constant columns that its folders give it."""

    def __init__(self, reader: FileReader) -> None:
        self.reader = reader
        self.constants = partition_values(reader.name, reader.columns)
        self.columns = [*reader.columns, *self.constants]

    def sample(self) -> Batch:
        """Some first rows of every column."""
        return self._with_constants(self.reader.sample())

    def batches(self, columns: Sequence[str], as_written: Collection[str]) -> Iterator[Batch]:
        """The batches that have rows."""
        stored = [name for name in columns if name not in self.constants] or self.reader.columns[:1]
        for batch in self.reader.batches(stored, as_written):
            if rows_in(batch):
                yield self._with_constants(batch)

    def _with_constants(self, batch: Batch) -> Batch:
        extended = dict(batch)
        for name, text in self.constants.items():
            extended[name] = pa.DictionaryArray.from_arrays(np.zeros(rows_in(batch), np.int32), [text])
        return extended


class LocalSource(Source):
    """Files, or a table in memory, read by this process. Its checksum is that of `files`, unless given."""

    def __init__(
        self,
        name: str,
        readers: Sequence[FileReader],
        files: Sequence[NamedFile] = (),
        checksum: str | None = None,
    ) -> None:
        self.name = name
        self.partitions = [Partition(reader) for reader in readers]
        self.part_names = [reader.name for reader in readers]
        self.columns = self.partitions[0].columns
        self.delimiter = readers[0].delimiter
        self._check_partitions()
        self.notes = list(dict.fromkeys(note for reader in readers for note in reader.notes))
        if len(readers) > 1:
            self.notes.insert(0, f"{len(readers):,} files were read as one table.")
        self.estimated_rows = sum(reader.estimated_rows for reader in readers)
        self.is_from_classifier = readers[0].is_from_classifier
        self._given_checksum = checksum
        self._kept_columns: set[str] = set()
        self._kept_batches: list[Batch] = []
        pool = ThreadPoolExecutor(1)
        self._checksum = pool.submit(sha256, files)
        pool.shutdown(wait=False)

    def partition_folders(self) -> list[dict[str, str]]:
        """The values that each file takes from its folders."""
        return [partition.constants for partition in self.partitions if partition.constants]

    def keep_empty_rows(self) -> None:
        """Make each file's reader keep rows whose every cell is empty."""
        for partition in self.partitions:
            partition.reader.keeps_empty_rows = True

    def checksum(self) -> str | None:
        """Waits for the checksum, which is computed while the rows are read."""
        return self._given_checksum or self._checksum.result()

    @cached_property
    def sample(self) -> Batch:
        """The first rows of the first file that has any."""
        samples = (partition.sample() for partition in self.partitions)
        return next(filter(rows_in, samples), {})

    def fold(self, columns: Sequence[str], summarise: Callable[[Batch], T]) -> T | None:
        """Summarises the batches in parallel threads."""
        if self.keeps_batches and self._kept_columns < set(columns):
            self._kept_batches = list(self._read(columns))
            self._kept_columns = set(columns)
        if not self._kept_columns.issuperset(columns):  # a look at other columns leaves the kept ones alone
            return total(in_parallel(summarise, self._read(columns)))
        return total(in_parallel(summarise, self._kept_batches))

    def drain(self, columns: Sequence[str]) -> Iterator[Batch]:
        """Yield the batches for a last time, and let go of each as it is handed on."""
        are_kept = self._kept_columns.issuperset(columns)
        remaining = self._kept_batches[::-1]
        self._kept_columns = set()
        self._kept_batches = []
        if not are_kept:
            remaining.clear()
            yield from self._read(columns)
        while remaining:
            yield remaining.pop()

    def find(self, column: str, first_match: Finder) -> CellPlace | None:
        """The first matching cell, with its file and its line or row."""
        for partition in self.partitions:
            rows_before = 0
            for batch in partition.batches([column], as_written=[column]):
                row = first_match(batch[column])
                if row is not None:
                    place = partition.reader.place(rows_before + row)
                    return CellPlace(f"{partition.reader.name}, {place}", text_at(batch[column], row))
                rows_before += rows_in(batch)
        return None

    def first_rows(self, columns: Sequence[str], transform: Transform) -> Batch:
        """Read batches until a sample's worth of rows is left after the transform."""
        found: list[Batch] = []
        for batch in self._read(columns):
            found.append(transform(batch))
            if sum(map(rows_in, found)) >= SAMPLE_ROWS:
                break
        return first_of(found)

    def place(self, row: int) -> str:
        """The row's file, and its line or row there."""
        for partition in self.partitions[:-1]:
            rows = sum(map(rows_in, partition.batches(self.columns[:1], as_written=())))
            if row < rows:
                break
            row -= rows
        else:
            partition = self.partitions[-1]
        return f"{partition.reader.name}, {partition.reader.place(row)}"

    def _read(self, columns: Sequence[str]) -> Iterator[Batch]:
        rows_before = 0
        with progress.bar("Reading", self.estimated_rows) as bar:
            for partition in self.partitions:
                for batch in partition.batches(columns, self.as_written):
                    bar.update(rows_in(batch))
                    yield {**batch, FIRST_ROW: pa.array([rows_before])}
                    rows_before += rows_in(batch)

    def _check_partitions(self) -> None:
        first = self.partitions[0]
        for partition in self.partitions:
            if different := set(partition.columns) ^ set(first.columns):
                raise InputError(
                    f"{partition.reader.name} and {first.reader.name} differ in the columns "
                    f"{listed(sorted(different))}. "
                    "Give only parts of one table; a glob such as 'folder/part-*.csv' picks them out."
                )
        delimiters = {partition.reader.delimiter for partition in self.partitions} - {None}
        if len(delimiters) > 1:
            raise InputError(
                f"The parts of {self.name} have different separators, so their numbers may differ in form. "
                "Write them alike."
            )
        if len(self.columns) > COLUMNS:
            raise InputError(f"{self.name} has over {COLUMNS:,} columns. Keep only outcomes and predictions.")


def first_of(batches: Sequence[Batch]) -> Batch:
    """A sample's worth of the first rows of these batches, without their numbers."""
    starts = [
        {name: cells[:SAMPLE_ROWS] for name, cells in batch.items()} for batch in batches if rows_in(batch)
    ]
    if not starts:
        return {}
    columns = [name for name in starts[0] if name not in (FIRST_ROW, ROW_NUMBERS)]
    shared = [name for name in columns if all(name in batch for batch in starts)]
    return {name: cells[:SAMPLE_ROWS] for name, cells in stacked(starts, shared).items()}


# --- Sources that show another one differently, batch by batch, wherever its rows are.


@dataclass(frozen=True)
class Filter:
    """A rule whose column and comparison are settled. It travels to Spark's executors."""

    column: str
    comparison: Comparison
    is_negated: bool = False
    needs_spelling: bool = True  # the cells must not be read as numbers
    text: str = ""  # as the user wrote it
    flag: str = "--where"

    def keeps(self, column: pa.Array) -> Array:
        """Which cells pass."""
        return self.comparison(column) ^ self.is_negated


class Rules(list[Filter]):
    """Picks the rows that pass every rule."""

    @property
    def columns(self) -> list[str]:
        """The columns that the rules look at."""
        return list(dict.fromkeys(rule.column for rule in self))

    @property
    def as_written(self) -> list[str]:
        """Return the columns that must be read as text, because their spelling matters."""
        return [rule.column for rule in self if rule.needs_spelling]

    def __call__(self, batch: Batch) -> Array:
        """Whether each row passes."""
        kept = np.ones(rows_in(batch), bool)
        for rule in self:
            kept &= rule.keeps(batch[rule.column])
        return kept


class DerivedSource(Source):
    """The rows of `inner` after a transform."""

    own_as_written: Collection[str] = ()  # inner columns whose spelling the transform needs

    def __init__(self, inner: Source) -> None:
        self.inner, self.sources = inner, [inner]
        self.name = inner.name
        self.columns = list(inner.columns)
        self.notes = list(inner.notes)
        self.estimated_rows = inner.estimated_rows
        self.part_names = inner.part_names
        self.is_from_classifier = inner.is_from_classifier

    @abstractmethod
    def _reading(self, columns: Sequence[str]) -> tuple[list[str], Transform]:
        """The inner columns that these need, and what to do to a batch of them."""

    def _prepared(self, columns: Sequence[str]) -> tuple[list[str], Transform]:
        self.inner.as_written = {*self.as_written, *self.own_as_written}
        self.inner.keeps_batches |= self.keeps_batches
        needed, transform = self._reading(columns)
        return list(dict.fromkeys(needed)), transform

    def fold(self, columns: Sequence[str], summarise: Callable[[Batch], T]) -> T | None:
        """Transforms each batch where it is summarised."""
        needed, transform = self._prepared(columns)
        return self.inner.fold(needed, partial(_summary, transform, summarise))

    def drain(self, columns: Sequence[str]) -> Iterator[Batch]:
        """The batches that still have rows."""
        needed, transform = self._prepared(columns)
        return filter(rows_in, map(transform, self.inner.drain(needed)))

    def first_rows(self, columns: Sequence[str], transform: Transform) -> Batch:
        """Leaves the search to the inner source, which may be able to stop early."""
        needed, own = self._prepared(columns)
        return self.inner.first_rows(needed, partial(_one_after_another, own, transform))

    @cached_property
    def sample(self) -> Batch:
        """The inner sample, transformed."""
        _, transform = self._reading(self.columns)
        return transform(self.inner.sample) if self.inner.sample else {}

    def place(self, row: int) -> str:
        """Rows keep the numbers that they have in the inner source."""
        return self.inner.place(row)

    def origin(self, column: str) -> Source:
        """The table that the inner source has the column from."""
        return self.inner.origin(column)

    def keep_empty_rows(self) -> None:
        """Make the inner source read rows whose every cell is empty."""
        self.inner.keep_empty_rows()


class Filtered(DerivedSource):
    """The rows that pass the rules. They keep their numbers, so that messages name the right lines."""

    def __init__(self, inner: Source, rules: Rules) -> None:
        super().__init__(inner)
        self.rules, self.own_as_written = rules, rules.as_written

    @cached_property
    def sample(self) -> Batch:
        """The first rows that are picked, however far into the table they are."""
        return self.first_rows(self.columns, dict)

    def _reading(self, columns: Sequence[str]) -> tuple[list[str], Transform]:
        return [*columns, *self.rules.columns], partial(_picked, self.rules, list(columns))


class Renamed(DerivedSource):
    """Some columns under other names. `inner_names` has the inner name of each."""

    def __init__(self, inner: Source, columns: Sequence[str], inner_names: Mapping[str, str]) -> None:
        super().__init__(inner)
        self.columns = list(columns)
        self.inner_names = inner_names

    def find(self, column: str, first_match: Finder) -> CellPlace | None:
        """The first matching cell of the inner column."""
        return self.inner.find(self.inner_names[column], first_match)

    def origin(self, column: str) -> Source:
        """The table that the inner column is from."""
        return self.inner.origin(self.inner_names[column])

    def _reading(self, columns: Sequence[str]) -> tuple[list[str], Transform]:
        wanted = {name: self.inner_names[name] for name in columns}
        return list(wanted.values()), partial(_renamed, wanted)


def first_numbered(
    source: Source, column: str, first_match: Finder, numbered_by: str | None = None
) -> tuple[int, str] | None:
    """The lowest number among the rows that match first in their batch, and that cell's text."""

    def count_first(batch: Batch) -> dict[tuple[int, str], int]:
        """A batch's first match as a count, which is a summary that adds."""
        row = first_match(batch[column])
        if row is None:
            return {}
        numbers = row_numbers(batch) if numbered_by is None else batch[numbered_by]
        number = 0 if numbers is None else numbers[row].as_py()
        if number is None:  # the cell belongs to no row of that table
            return {}
        return {(number, text_at(batch[column], row)): 1}

    found = source.fold([column] if numbered_by is None else [column, numbered_by], count_first)
    return min(found) if found else None


def _summary(transform: Transform, summarise: Callable[[Batch], T], batch: Batch) -> T | None:
    transformed = transform(batch)
    return summarise(transformed) if rows_in(transformed) else None


def _one_after_another(first: Transform, second: Transform, batch: Batch) -> Batch:
    return second(first(batch))


def _picked(rules: Rules, columns: Sequence[str], batch: Batch) -> Batch:
    is_picked = rules(batch)
    if is_picked.all():
        return batch
    picks = pa.array(is_picked)
    # A dictionary would still list the values of the rows that were left out.
    picked = {name: without_dictionary(batch[name].filter(picks)) for name in columns}
    if (numbers := row_numbers(batch)) is not None:
        picked[ROW_NUMBERS] = numbers.filter(picks)
    return picked


def _renamed(inner_names: Mapping[str, str], batch: Batch) -> Batch:
    return {name: batch[inner] for name, inner in inner_names.items()}
