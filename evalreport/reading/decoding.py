"""Turns a source's batches into typed rows, the way that was planned."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.reading.dates import Calendar
from evalreport.reading.models.conversion import ClassReader, OutputReader
from evalreport.reading.slicing import Slicer
from evalreport.reading.values import numbers
from evalreport.sources.cells import Batch, distinct
from evalreport.stats.merging import Additive
from evalreport.stats.rows import Array, Rows


@dataclass(frozen=True)
class Dropped(Additive):
    """The rows that lacked a value, and as much of their weight as is known."""

    rows: int = 0
    weight: float = 0.0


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
    slicers: list[Slicer]
    calendar: Calendar | None
    notes: list[str]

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
        sides += [grouping.column for grouping in self.groupings]
        return list(dict.fromkeys([*self.scored_columns, *(name for name in sides if name is not None)]))

    def decode(self, batch: Batch) -> tuple[Rows, Dropped]:
        """The usable rows, and what had to be dropped."""
        y, has_outcome = self._outcomes(batch)
        outputs, have_output = zip(*(read(batch) for read in self.predictions.outputs), strict=True)
        rows = Rows(
            y,
            outputs,
            weight=None if self.weight is None else self._numbers(batch, self.weight),
            count=None if self.count is None else self._numbers(batch, self.count),
            cluster=self.cluster.index(batch) if self.cluster else None,
            groups=tuple(grouping.index(batch) for grouping in self.groupings),
        )
        filled = [~np.isnan(column) for column in (rows.weight, rows.count) if column is not None]
        usable = np.logical_and.reduce([has_outcome, *have_output, *filled])
        kept = usable if rows.count is None else usable & (rows.count > 0)
        if kept.all():
            return rows, Dropped()
        return rows.take(kept), _dropped(rows.take(~usable))

    def _numbers(self, batch: Batch, name: str) -> Array:
        return numbers.parse(batch[name], self.decimal_marks[name]).values

    def _outcomes(self, batch: Batch) -> tuple[Array, Array]:
        """The outcomes, and which rows have one."""
        if self.predictions.read_class:
            classes = self.predictions.read_class(batch, self.label)
            return classes, classes >= 0
        amounts = self._numbers(batch, self.label)
        return amounts, ~np.isnan(amounts)


def _dropped(rows: Rows) -> Dropped:
    observations = len(rows) if rows.count is None else int(np.nan_to_num(rows.count, nan=1).sum())
    if rows.weight is None or rows.mass is None:
        return Dropped(observations, float(observations))
    return Dropped(observations, float(np.nansum(rows.mass)))
