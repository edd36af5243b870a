"""Tables and arrays that are already in memory."""

from collections.abc import Collection, Iterator, Mapping, Sequence, Set, Sized
from contextlib import suppress
from itertools import chain, count
from typing import Any

import numpy as np
import pyarrow as pa

from evalreport.common.errors import InputError, listed
from evalreport.sources.cells import Batch, as_text, column_at, simplified, text_array
from evalreport.sources.formats.reader import SAMPLE_ROWS, FileReader, rows_per_batch

# Objects of pandas, Polars and other libraries are known by their methods, so that none is imported.
ArrayLike = Any
TableLike = Any
NamedColumns = Sequence[tuple[object, ArrayLike]]
IN_MEMORY = "a table in memory"  # what a report calls it


class MemoryReader(FileReader):
    """Columns that are all in memory, converted only when they are in use."""

    def __init__(self, columns: NamedColumns, name: str = IN_MEMORY) -> None:
        self.name = name
        self.columns = [str(key).strip() for key, _ in columns]
        self.values = [values for _, values in columns]
        self.estimated_rows = _common_length(self.values)
        _refuse_misaligned(self.values)

    @staticmethod
    def of(table: TableLike) -> "MemoryReader":
        """The reader of a whole table, which may be one already. A named index is a column, as when saved."""
        if isinstance(table, MemoryReader):
            return table
        levels = {}
        for at, name in enumerate(table.index.names if _is_pandas_frame(table) else ()):
            if name is not None and name not in table.columns:
                levels[name] = table.index.get_level_values(at)
        return MemoryReader([*columns_of(table), *levels.items()])

    def sample(self) -> Batch:
        """The first rows, without converting the rest."""
        return {name: to_arrow(_first_rows(self._values(name))) for name in self.columns}

    def batches(self, columns: Sequence[str], as_written: Collection[str]) -> Iterator[Batch]:
        """Slices of the converted columns."""
        whole = {name: to_arrow(self._values(name)) for name in columns}
        return in_batches(whole, self.estimated_rows)

    def add(self, name: str, values: ArrayLike) -> str:
        """Add a column unless the table has it already. Returns its name, which is numbered if taken."""
        self.estimated_rows = _common_length([*self.values, values])
        _refuse_misaligned([*self.values, values])
        if name in self.columns and as_text(to_arrow(self._values(name))).equals(as_text(to_arrow(values))):
            return name
        numbered = (f"{name} {number}" for number in count(2))
        name = next(free for free in chain([name], numbered) if free not in self.columns)
        self.columns.append(name)
        self.values.append(values)
        return name

    def _values(self, name: str) -> ArrayLike:
        return self.values[self.columns.index(name)]


def in_batches(whole: Batch, rows: int) -> Iterator[Batch]:
    """Cut whole columns into batches, without copying."""
    step = rows_per_batch(whole)
    for start in range(0, rows, step):
        yield {name: values.slice(start, step) for name, values in whole.items()}


def columns_of(table: TableLike) -> NamedColumns:
    """The columns of a pandas or Polars frame, an Arrow stream, a mapping or a list of records."""
    if isinstance(table, np.ndarray) and table.dtype.names:
        return [(name, table[name]) for name in table.dtype.names]
    if isinstance(table, list) and table and all(isinstance(record, Mapping) for record in table):
        keys = dict.fromkeys(key for record in table for key in record)
        return [(key, [record.get(key) for record in table]) for key in keys]
    if isinstance(table, Mapping) or _is_pandas_frame(table):
        return list(table.items())
    if hasattr(table, "collect_schema"):
        table = _plain_polars_frame(table)
    if hasattr(table, "__arrow_c_stream__"):
        with suppress(pa.ArrowInvalid):  # the stream of a single array
            return _read_stream(pa.RecordBatchReader.from_stream(table))
    raise InputError(
        f"Cannot read predictions from a {type(table).__name__}. Pass a path, a pandas, Polars, Arrow or "
        "Spark table, a dict of columns, or a pair (outcomes, scores)."
    )


def is_frame(table: TableLike) -> bool:
    """Whether this is a pandas, Polars or Arrow table, and not a single array."""
    return hasattr(table, "collect_schema") or hasattr(table, "columns")


def _read_stream(stream: pa.RecordBatchReader) -> NamedColumns:
    try:
        table = stream.read_all()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The table's stream failed before its end: {error}") from None
    columns = []
    for at, field in enumerate(table.schema):
        # Only the field knows a type of pandas that is not loaded. Other columns wait until they are used.
        columns.append((field.name, column_at(table, at) if field.metadata else table.column(at)))
    return columns


def _plain_polars_frame(frame: TableLike) -> TableLike:
    """Collect a lazy frame, and turn the 128-bit integers that Arrow lacks into text."""
    if hasattr(frame, "collect"):
        frame = frame.collect()
    wide = [name for name, dtype in frame.schema.items() if str(dtype) in ("Int128", "UInt128")]
    return frame.cast(dict.fromkeys(wide, str)) if wide else frame


def _first_rows(values: ArrayLike) -> ArrayLike:
    if hasattr(values, "iloc"):
        return values.iloc[:SAMPLE_ROWS]
    return values[:SAMPLE_ROWS]


def _is_pandas_frame(table: TableLike) -> bool:
    return hasattr(table, "iloc") and hasattr(table, "columns")


def _is_a_column(values: object) -> bool:
    is_one_value = isinstance(values, str) or getattr(values, "ndim", None) == 0
    return isinstance(values, Sized) and not is_one_value and not isinstance(values, Set)


def _common_length(columns: Sequence[ArrayLike]) -> int:
    if any(hasattr(values, "toarray") for values in columns):
        raise InputError("A sparse matrix cannot be read. Pass its .toarray().")
    if not all(map(_is_a_column, columns)):
        raise InputError("Each column of the predictions must be a list or array of values.")
    lengths = {len(values) for values in columns}
    if len(lengths) > 1:
        raise InputError(
            f"The columns differ in length ({listed(sorted(lengths))}). Give one value per row in each."
        )
    return max(lengths, default=0)


def _refuse_misaligned(columns: Sequence[ArrayLike]) -> None:
    """Rows are paired by position, which is wrong for pandas columns that were sorted differently."""
    indexes = [values.index for values in columns if hasattr(values, "iloc")]
    for index in indexes[1:]:
        if not index.equals(indexes[0]) and index.isin(indexes[0]).all():
            raise InputError(
                "The columns have the same index in different orders. Sort them alike, or pass arrays."
            )


def to_arrow(values: ArrayLike) -> pa.Array:
    """An array of any library as a column. A matrix becomes a column of vectors."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return simplified(values)
    if getattr(values, "ndim", 1) == 2:
        matrix = np.asarray(values)
        entries = to_arrow(matrix.ravel())
        if matrix.shape[1] == 1:
            return entries
        return pa.FixedSizeListArray.from_arrays(entries, matrix.shape[1])
    try:
        return simplified(pa.array(values, from_pandas=True))
    except (pa.ArrowException, TypeError, OverflowError):  # a column of mixed types
        return text_array(value.tolist() if hasattr(value, "tolist") else value for value in values)
