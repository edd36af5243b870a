"""Turns a source's batches into typed rows, the way that was planned."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.reading import identity
from evalreport.reading.dates import Calendar
from evalreport.reading.models.conversion import ClassReader, OutputReader
from evalreport.reading.slicing import Slicer
from evalreport.reading.values import numbers
from evalreport.sources.cells import Batch, distinct
from evalreport.stats import buckets
from evalreport.stats.merging import Additive
from evalreport.stats.rows import Array, Rows


@dataclass(frozen=True)
class Dropped(Additive):
    """The rows that lacked a value, and as much of their weight as is known."""

    rows: int = 0
    weight: float = 0.0
    class_rows: Array | None = None  # of those whose outcome is known
    class_weights: Array | None = None


@dataclass(frozen=True)
class Ledger(Additive):
    """What decoding saw, and the rows no longer show."""

    dropped: Dropped = field(default_factory=Dropped)
    rises: int = 0  # of the outcome, from one row to the next
    falls: int = 0

    @property
    def turns(self) -> int:
        """Few in a table that is sorted by its outcome."""
        return min(self.rises, self.falls)


@dataclass(frozen=True)
class Predictions:
    """How a task reads the outcome and each model's output. An amount has no classes."""

    outputs: list[OutputReader]
    notes: list[str]
    classes: list[str]
    positive: str | None = None
    read_class: ClassReader | None = None


@dataclass(frozen=True)
class KeyColumn:
    """A column whose values are numbered by their place among all its values."""

    name: str
    values: pa.Array

    def index(self, batch: Batch) -> Array:
        """Each row's number."""
        texts, positions = distinct(batch[self.name])
        numbered: Array = pc.index_in(texts, self.values).fill_null(0).to_numpy()
        return numbered[positions]


@dataclass(frozen=True)
class RowDecoder:
    """Everything that was settled about the columns. It travels to Spark's executors."""

    label: str
    predictions: Predictions
    decimal_marks: dict[str, str]
    weight: str | None
    count: str | None
    cluster: KeyColumn | None
    ids: list[str]
    slicers: list[Slicer]
    calendar: Calendar | None
    notes: list[str]
    negative_rate: float | None = None

    @property
    def groupings(self) -> list[Slicer | Calendar]:
        """What `Rows.groups` is numbered by: each slice column, and then the periods."""
        return [*self.slicers, *filter(None, [self.calendar])]

    @property
    def scored_columns(self) -> list[str]:
        """The outcome and every model's output."""
        return [self.label, *(name for reader in self.predictions.outputs for name in reader.columns)]

    @property
    def columns(self) -> list[str]:
        """The columns that `decode` needs."""
        sides = [self.weight, self.count, self.cluster.name if self.cluster else None]
        sides += [*self.ids, *(grouping.column for grouping in self.groupings)]
        return list(dict.fromkeys([*self.scored_columns, *(name for name in sides if name is not None)]))

    def decode(self, batch: Batch) -> tuple[Rows, Ledger]:
        """The usable rows, and what had to be dropped."""
        y, has_outcome = self._outcomes(batch)
        outputs, have_output = zip(*(read(batch) for read in self.predictions.outputs), strict=True)
        groups, day = [slicer.index(batch) for slicer in self.slicers], None
        if self.calendar:
            period, day = self.calendar.place(batch)
            groups.append(period)
        ids = identity.of_ids(batch, self.ids) if self.ids else None
        rows = Rows(
            y,
            outputs,
            weight=self._weights(batch, y),
            count=None if self.count is None else self._numbers(batch, self.count),
            cluster=self.cluster.index(batch) if self.cluster else None,
            groups=tuple(groups),
            mark=self._marks(batch, ids, len(y)),
            identity=ids,
            day=day,
        )
        filled = [~np.isnan(column) for column in (rows.weight, rows.count) if column is not None]
        usable = np.logical_and.reduce([has_outcome, *have_output, *filled])
        kept = usable if rows.count is None else usable & (rows.count > 0)
        dropped = Dropped()
        if not kept.all():
            dropped = _dropped(rows.take(~usable), len(self.predictions.classes))
            rows = rows.take(kept)
        rises, falls = np.count_nonzero(rows.y[1:] > rows.y[:-1]), np.count_nonzero(rows.y[1:] < rows.y[:-1])
        return rows, Ledger(dropped, int(rises), int(falls))

    def _marks(self, batch: Batch, ids: Array | None, rows: int) -> Array | None:
        """None where rows cannot be told apart. One with a count stands for many."""
        known_by = identity.of_places(batch, rows) if ids is None else ids
        if known_by is None or self.count:
            return None
        return buckets.marks(known_by, identity.of_values(batch[self.cluster.name]) if self.cluster else None)

    def _weights(self, batch: Batch, y: Array) -> Array | None:
        """Those of --weight, where each negative also stands for the ones that sampling left out."""
        given = None if self.weight is None else self._numbers(batch, self.weight)
        if self.negative_rate is None:
            return given
        stands_for = np.where(y == 0, 1 / self.negative_rate, 1.0)
        return stands_for if given is None else stands_for * given

    def _numbers(self, batch: Batch, name: str) -> Array:
        return numbers.parse(batch[name], self.decimal_marks[name]).values

    def _outcomes(self, batch: Batch) -> tuple[Array, Array]:
        """The outcomes, and which rows have one."""
        if self.predictions.read_class:
            classes = self.predictions.read_class(batch, self.label)
            return classes, classes >= 0
        amounts = self._numbers(batch, self.label)
        return amounts, ~np.isnan(amounts)


def _dropped(rows: Rows, classes: int) -> Dropped:
    counts = np.ones(len(rows)) if rows.count is None else np.nan_to_num(rows.count, nan=1)
    weights = counts if rows.weight is None else np.nan_to_num(rows.weight) * counts
    dropped = Dropped(int(counts.sum()), float(weights.sum()))
    if not classes:
        return dropped
    known = rows.y >= 0
    class_rows, class_weights = (
        np.bincount(rows.y[known], each[known], classes) * 1.0 for each in (counts, weights)
    )
    return Dropped(dropped.rows, dropped.weight, class_rows, class_weights)
