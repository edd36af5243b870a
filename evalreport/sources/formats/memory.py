"""Tables and arrays that are already in memory."""

from collections.abc import Collection, Iterator, Mapping, Sequence, Sized
from typing import Any

import numpy as np
import pyarrow as pa

from evalreport.common.errors import InputError, listed
from evalreport.sources.cells import Batch, simplified, text_array
from evalreport.sources.formats.reader import SAMPLE_ROWS, FileReader, rows_per_batch

# Objects of pandas, Polars and other libraries are known by their methods, so that none is imported.
ArrayLike = Any
TableLike = Any
NamedColumns = Sequence[tuple[object, ArrayLike]]


class MemoryReader(FileReader):
    """Columns that are all in memory, converted only when they are in use."""

    def __init__(self, columns: NamedColumns, name: str) -> None:
        self.name = name
        self.columns = [str(key).strip() for key, _ in columns]
        self.values = [values for _, values in columns]
        self.estimated_rows = _common_length(self.values)
        _refuse_misaligned(self.values)

    def sample(self) -> Batch:
        """The first rows, without converting the rest."""
        return {name: _to_arrow(_first_rows(self._values(name))) for name in self.columns}

    def batches(self, columns: Sequence[str], as_written: Collection[str]) -> Iterator[Batch]:
        """Slices of the converted columns."""
        whole = {name: _to_arrow(self._values(name)) for name in columns}
        return in_batches(whole, self.estimated_rows)

    def _values(self, name: str) -> ArrayLike:
        return self.values[self.columns.index(name)]


def in_batches(whole: Batch, rows: int) -> Iterator[Batch]:
    """Cut whole columns into batches, without copying."""
    step = rows_per_batch(whole)
    for start in range(0, rows, step):
        yield {name: values.slice(start, step) for name, values in whole.items()}


def open_table(table: TableLike) -> MemoryReader:
    """A pandas, Polars or Arrow table, a mapping of columns, a list of records, or (outcomes, outputs)."""
    return MemoryReader(_columns_of(table), "a table in memory")


def _columns_of(table: TableLike) -> NamedColumns:
    if isinstance(table, tuple) and len(table) == 2:
        return _columns_of_pair(outcomes=table[0], outputs=table[1])
    if isinstance(table, np.ndarray) and table.dtype.names:
        return [(name, table[name]) for name in table.dtype.names]
    if isinstance(table, list) and table and all(isinstance(record, Mapping) for record in table):
        keys = dict.fromkeys(key for record in table for key in record)
        return [(key, [record.get(key) for record in table]) for key in keys]
    if isinstance(table, Mapping) or _is_pandas_frame(table):
        return list(table.items())
    if hasattr(table, "collect_schema") and hasattr(table, "collect"):  # a Polars frame that is lazy
        table = table.collect()
    if hasattr(table, "__arrow_c_stream__") and hasattr(table, "schema"):
        arrow = pa.table(table)
        return list(zip(arrow.column_names, arrow.columns, strict=True))
    raise InputError(
        f"Cannot read predictions from a {type(table).__name__}. Pass a path, a pandas, Polars, Arrow or "
        "Spark table, a dict of columns, or a pair (outcomes, scores)."
    )


def _columns_of_pair(outcomes: ArrayLike, outputs: ArrayLike) -> NamedColumns:
    if _is_pandas_frame(outputs) and len(outputs.columns) > 1:
        by_class = {f"prob_{name}": column for name, column in outputs.items()}
        return [("y", outcomes), *by_class.items()]
    return [("y", outcomes), ("prediction", outputs)]


def _first_rows(values: ArrayLike) -> ArrayLike:
    if hasattr(values, "iloc"):
        return values.iloc[:SAMPLE_ROWS]
    return values[:SAMPLE_ROWS]


def _is_pandas_frame(table: TableLike) -> bool:
    return hasattr(table, "iloc") and hasattr(table, "columns")


def _common_length(columns: Sequence[ArrayLike]) -> int:
    if any(isinstance(values, str) or not isinstance(values, Sized) for values in columns):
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


def _to_arrow(values: ArrayLike) -> pa.Array:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return simplified(values)
    if getattr(values, "ndim", 1) == 2:
        matrix = np.asarray(values)
        entries = _to_arrow(matrix.ravel())
        if matrix.shape[1] == 1:
            return entries
        return pa.FixedSizeListArray.from_arrays(entries, matrix.shape[1])
    try:
        return simplified(pa.array(values, from_pandas=True))
    except (pa.ArrowException, TypeError, OverflowError):  # a column of mixed types
        return text_array(value.tolist() if hasattr(value, "tolist") else value for value in values)
