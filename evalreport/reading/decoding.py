"""Turns a source's batches into typed rows, the way that was planned."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.reading.dates import Calendar, Waiting
from evalreport.reading.outputs import ClassReader, OutputReader
from evalreport.reading.slicing import Grouping, Slicer, with_pooled
from evalreport.reading.splits import Splits
from evalreport.reading.values import parse_numbers
from evalreport.result import Amounts
from evalreport.sources.cells import Batch, distinct, id_texts, row_numbers, rows_in, to_numpy
from evalreport.stats import buckets
from evalreport.stats.buckets import splitmix64
from evalreport.stats.merging import Additive, Keyed
from evalreport.stats.rows import Array, Rows

# --- Which row is which: by the columns of --id, or else by its place in the table.


def of_ids(batch: Batch, columns: Sequence[str]) -> Array:
    """A hash of each row's id, or 0 where it is blank. 7.0 is the id 7, and 007 is another."""
    hashes, is_blank = np.zeros(len(batch[columns[0]]), np.uint64), np.True_
    for name in columns:
        texts = id_texts(batch[name])
        hashes = splitmix64(hashes ^ _hashed_ids(texts))
        is_blank = is_blank & pc.equal(texts, "").to_numpy(zero_copy_only=False)
    return np.where(is_blank, np.uint64(0), hashes)


def of_values(column: pa.Array) -> Array:
    """A hash of each cell of a column with many repeats."""
    texts, positions = distinct(column)
    return np.asarray(_hashed(texts)[positions])


def _hashed_ids(texts: pa.Array) -> Array:
    """Most ids are digits, which hash several times faster as numbers. Their length tells 007 from 7."""
    lengths = pc.binary_length(texts)
    are_digits = pc.and_(pc.ascii_is_decimal(texts), pc.less_equal(lengths, 19))
    if not are_digits.true_count:
        return _hashed(texts)
    numbers = pc.if_else(are_digits, texts, "0").cast(pa.uint64()).to_numpy()
    hashes: Array = splitmix64(numbers) ^ lengths.to_numpy().astype(np.uint64)
    if are_digits.false_count:
        are_others = pc.invert(are_digits)
        hashes[to_numpy(are_others)] = _hashed(texts.filter(are_others))
    return hashes


def _hashed(texts: pa.Array) -> Array:
    from pandas.util import hash_array

    return np.asarray(hash_array(texts.to_numpy(zero_copy_only=False), categorize=False))


KNOWN, PENDING = 0, 1
ITEM = "item"  # in `Rows.extras`


@dataclass(frozen=True)
class Dropped(Additive):
    """The rows that lacked a value, and as much of their weight as is known."""

    rows: int = 0
    weight: float = 0.0
    class_rows: Array | None = None  # of those whose outcome is known
    class_weights: Array | None = None
    blank_outputs: Array | None = None  # the rows that each model had no output for


@dataclass(frozen=True)
class Ledger(Additive):
    """Counts what the decoded rows no longer show, such as the rows that were dropped."""

    dropped: Dropped = field(default_factory=Dropped)
    pending: int = 0
    arrivals: Keyed | None = None  # by day, the mature rows with an outcome and those still without
    rises: int = 0  # of the outcome, from one row to the next
    falls: int = 0

    @property
    def turns(self) -> int:
        """Return the fewer of the rises and falls, which is small in a table sorted by its outcome."""
        return min(self.rises, self.falls)


class Truth(NamedTuple):
    """One number that sums each row's outcome up, which rows have one, and the outcome in full."""

    y: Array
    is_known: Array
    extras: Mapping[str, Array] = {}


class TruthReader(NamedTuple):
    """Reads an outcome that is not one class or amount. It travels to Spark's executors."""

    name: str  # what the report calls the outcome
    columns: Sequence[str]
    read: Callable[[Batch], Truth]


class Extra(NamedTuple):
    """A column of numbers that a task reads besides the outcome and the models' outputs."""

    column: str
    is_needed: bool = True  # a row without it is dropped
    is_side: bool = False  # an option of its name gave it, and it cannot be negative


@dataclass(frozen=True)
class KeyColumn:
    """Numbers the rows by a column's value, or by the values of several columns together."""

    columns: tuple[str, ...]
    values: pa.Array | None = None  # all those of one column. Without them, the numbers are hashes

    @property
    def name(self) -> str:
        """What the report calls the key."""
        return " and ".join(self.columns)

    def hashes(self, batch: Batch) -> Array:
        """Return a hash of each row's key, which is the same in any table."""
        return of_values(batch[self.columns[0]]) if len(self.columns) == 1 else of_ids(batch, self.columns)

    def index(self, batch: Batch) -> Array:
        """Return the number of each row's key, which is small enough to be paired with a group's."""
        if self.values is None:
            return np.asarray((of_ids(batch, self.columns) >> np.uint64(16)).astype(np.int64))
        texts, positions = distinct(batch[self.columns[0]])
        numbered: Array = pc.index_in(texts, self.values).fill_null(0).to_numpy()
        return numbered[positions]


@dataclass(frozen=True)
class Predictions:
    """How a task reads the outcome and each model's output. An amount has no classes."""

    outputs: list[OutputReader]
    notes: list[str]
    classes: list[str]
    positive: str | None = None
    read_class: ClassReader | None = None
    read_truth: TruthReader | None = None
    extras: Mapping[str, Extra] = field(default_factory=dict)  # by their names in `Rows.extras`
    tags: Sequence[str] = ()
    grade_range: tuple[float, ...] = ()
    amounts: Amounts | None = None
    ids: Sequence[str] = ()  # in place of --id
    item: KeyColumn | None = None  # whose rows are attempts, and one cluster unless --cluster gives another
    # Turns the outcome as it is written into the one that is predicted, with the help of `extras`.
    restate: Callable[[Rows], Rows] | None = None


@dataclass(frozen=True)
class RowDecoder:
    """Everything that was settled about the columns. It travels to Spark's executors."""

    label: str | None  # None in a table without outcomes
    predictions: Predictions
    decimal_marks: dict[str, str]
    weight: str | None
    count: str | None
    cluster: KeyColumn | None
    notes: list[str]
    negative_rate: float | None = None
    ids: list[str] = field(default_factory=list)
    slicers: list[Grouping] = field(default_factory=list)
    pooled: list[Grouping] = field(default_factory=list)  # of some slicers, for gates alone
    explored: list[Slicer] = field(default_factory=list)
    protected: list[Grouping] = field(default_factory=list)
    prices: dict[str, str] = field(default_factory=dict)  # the columns of "cost" and "value"
    calendar: Calendar | None = None
    waiting: Waiting = field(default_factory=Waiting)
    splits: Splits | None = None
    sample: int = -1  # the one of `splits` that is read
    # Read every row that has the models' outputs, grouped as KNOWN or PENDING and then by period.
    by_status: bool = False
    keeps_places: bool = False

    @property
    def groupings(self) -> list[Grouping | Calendar]:
        """What `Rows.groups` is numbered by: each slice column, any pooled values, and then the periods."""
        return [*self.slicers, *self.pooled, *filter(None, [self.calendar])]

    @property
    def outcome_columns(self) -> list[str]:
        """Return the columns that hold the outcome. Most tasks have one."""
        if self.predictions.read_truth:
            return list(self.predictions.read_truth.columns)
        return [] if self.label is None else [self.label]

    @property
    def scored_columns(self) -> list[str]:
        """The outcome and every model's output."""
        outputs = [name for reader in self.predictions.outputs for name in reader.columns]
        return [*self.outcome_columns, *outputs]

    @property
    def columns(self) -> list[str]:
        """The columns that `decode` needs."""
        sides = [self.weight, self.count, *(self.cluster.columns if self.cluster else ())]
        sides += [self.splits.slicer.column] if self.splits else []
        sides += [*self.ids, *self.prices.values()]
        sides += [extra.column for extra in self.predictions.extras.values()]
        for grouping in (*self.groupings, *self.explored, *self.protected):
            sides += grouping.columns
        return list(dict.fromkeys([*self.scored_columns, *(name for name in sides if name is not None)]))

    def with_places(self) -> "RowDecoder":
        """The same decoder, whose rows also say where they stand in their batch."""
        return replace(self, keeps_places=True)

    def decode(self, batch: Batch) -> tuple[Rows, Ledger]:
        """The usable rows, and what had to be dropped."""
        outputs, have_output = zip(*(read(batch) for read in self.predictions.outputs), strict=True)
        has_output = np.logical_and.reduce(have_output)
        y, has_outcome, in_full = self.outcomes(batch)
        extras = {name: self._numbers(batch, extra.column) for name, extra in self.predictions.extras.items()}
        if self.predictions.item:
            in_full = {**in_full, ITEM: self.predictions.item.index(batch)}
        groups, day = [slicer.index(batch) for slicer in (*self.slicers, *self.pooled)], None
        if self.calendar:
            period, day = self.calendar.place(batch)
            groups.append(period)
        prices = {role: self._numbers(batch, name) for role, name in self.prices.items()}
        rows = Rows(
            y,
            outputs,
            weight=self._weights(batch, y),
            count=None if self.count is None else self._numbers(batch, self.count),
            cluster=self.cluster.index(batch) if self.cluster else None,
            extras={**in_full, **extras},
            groups=tuple(groups),
            mark=self._marks(batch, len(y)),
            day=day,
            explored=tuple(slicer.index(batch).astype(np.int8) for slicer in self.explored),
            protected=tuple(grouping.index(batch) for grouping in with_pooled(self.protected)),
            cost=prices.get("cost"),
            value=prices.get("value"),
            place=np.arange(len(y)) if self.keeps_places else None,
        )
        if self.predictions.restate and extras:  # a reference without outcomes may lack them
            rows = self.predictions.restate(rows)
        filled = [~np.isnan(column) for column in (rows.weight, rows.count) if column is not None]
        is_scored = np.logical_and.reduce([has_output, *filled])
        is_wanted = self._in_sample(batch, len(y))
        is_pending = self.waiting.rows(has_outcome, day) & has_output & is_wanted
        is_known = is_scored & has_outcome & is_wanted & ~is_pending
        needed = [extras[name] for name, extra in self.predictions.extras.items() if extra.is_needed]
        for column in (*prices.values(), *needed):
            is_known = is_known & ~np.isnan(column)
        dropped = self._dropped(rows, is_wanted & ~is_known & ~is_pending, have_output)
        pending = int(np.count_nonzero(is_pending))
        if rows.count is not None:
            pending = int(np.nan_to_num(rows.count[is_pending], nan=1).sum())
        arrivals = None
        if self.waiting.for_blanks and day is not None:
            is_due = (is_known | is_pending) & (day > 0) & ~self.waiting.are_immature(day)
            arrivals = Keyed.of(day[is_due], [is_known[is_due], is_pending[is_due]])
        kept = is_known
        if self.by_status:
            status = np.select([is_known, is_pending], [KNOWN, PENDING], -1).astype(np.int16)
            periods = rows.groups[-1:] if self.calendar else ()
            rows, kept = replace(rows, groups=(status, *periods)), is_scored & is_wanted
        if rows.count is not None:
            kept = kept & (rows.count > 0)
        if not kept.all():
            rows = rows.take(kept)
        rises, falls = np.count_nonzero(rows.y[1:] > rows.y[:-1]), np.count_nonzero(rows.y[1:] < rows.y[:-1])
        return rows, Ledger(dropped, pending, arrivals, int(rises), int(falls))

    def _in_sample(self, batch: Batch, rows: int) -> Array:
        if self.splits is None:
            return np.ones(rows, bool)
        return np.asarray(self.splits.slicer.index(batch) == self.sample % len(self.splits.names))

    def _dropped(self, rows: Rows, is_dropped: Array, have_output: Sequence[Array]) -> Dropped:
        if not is_dropped.any():
            return Dropped()
        rows = rows.take(is_dropped)
        counts = np.ones(len(rows)) if rows.count is None else np.nan_to_num(rows.count, nan=1)
        weights = counts if rows.weight is None else np.nan_to_num(rows.weight) * counts
        blanks = (~np.array(have_output)[:, is_dropped] * counts).sum(axis=1)
        class_rows = class_weights = None
        if classes := len(self.predictions.classes):
            known = rows.y >= 0
            class_rows = np.bincount(rows.y[known], counts[known], classes) * 1.0
            class_weights = np.bincount(rows.y[known], weights[known], classes) * 1.0
        return Dropped(int(counts.sum()), float(weights.sum()), class_rows, class_weights, blanks)

    def _marks(self, batch: Batch, rows: int) -> Array | None:
        """Return None where rows cannot be told apart, as when a row with a count stands for many."""
        if self.count:
            return None
        if self.ids:
            known_by = of_ids(batch, self.ids)
        elif (places := row_numbers(batch)) is not None:
            known_by = splitmix64(places.to_numpy()[:rows])
        else:
            return None
        return buckets.marks(known_by, self.cluster.hashes(batch) if self.cluster else None)

    def _weights(self, batch: Batch, y: Array) -> Array | None:
        """Return the weights, in which each negative also stands for the ones that sampling left out."""
        given = None if self.weight is None else self._numbers(batch, self.weight)
        if self.negative_rate is None:
            return given
        stands_for = np.where(y == 0, 1 / self.negative_rate, 1.0)
        return stands_for if given is None else stands_for * given

    def _numbers(self, batch: Batch, name: str) -> Array:
        return parse_numbers(batch[name], self.decimal_marks[name]).values

    def outcomes(self, batch: Batch) -> Truth:
        """The outcome of every row, whether or not the row can be used."""
        if self.predictions.read_truth:
            return self.predictions.read_truth.read(batch)
        if self.label is None:
            return Truth(np.full(rows_in(batch), -1, np.int8), np.zeros(rows_in(batch), bool))
        if self.predictions.read_class:
            classes = self.predictions.read_class(batch, self.label)
            return Truth(classes, classes >= 0)
        amounts = self._numbers(batch, self.label)
        return Truth(amounts, ~np.isnan(amounts))
