"""Typed tables: Parquet, Arrow, Excel, and those that are already in memory."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from evalreport.common.errors import InputError, did_you_mean, listed, quoted
from evalreport.options import Options
from evalreport.sources import layout, names
from evalreport.sources.cells import Batch, cell_text, simplified, text_array
from evalreport.sources.reader import BATCH_CELLS, FileReader


@contextmanager
def _refusing_damage(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name} is a truncated or damaged {kind} file ({error}). Write it again.") from None


def _rows_per_batch(sample: Batch) -> int:
    lists = [c for c in sample.values() if pa.types.is_nested(c.type) and len(c)]
    cells = len(sample) + sum(column.nbytes // (8 * len(column)) for column in lists)
    return max(1024, BATCH_CELLS // max(cells, 2))


class Table(FileReader):
    """Columns that are all in memory, converted only when they are in use."""

    def __init__(self, columns: Sequence[tuple[object, Any]], name: str) -> None:
        self.name, self.columns = name, [str(key).strip() for key, _ in columns]
        self.values = [values for _, values in columns]
        if any(isinstance(values, str) or not isinstance(values, Sized) for values in self.values):
            raise InputError("Each column of the predictions must be a list or array of values.")
        lengths = {len(values) for values in self.values}
        if len(lengths) > 1:
            raise InputError(
                f"The columns differ in length ({listed(sorted(lengths))}). Give one value per row in each."
            )
        self.estimated_rows = lengths.pop() if lengths else 0
        first, *others = [values.index for values in self.values if hasattr(values, "iloc")] or [None]
        if any(not index.equals(first) and index.isin(first).all() for index in others):
            raise InputError(
                "The columns have the same index in different orders. Sort them alike, or pass arrays."
            )

    def column(self, name: str) -> pa.Array:
        return _to_arrow(self.values[self.columns.index(name)])

    def sample(self) -> Batch:
        first = [getattr(values, "iloc", values)[:1000] for values in self.values]
        return {name: _to_arrow(first[self.columns.index(name)]) for name in self.columns}

    def batches(self, columns: Sequence[str], as_written: Collection[str]) -> Iterator[Batch]:
        whole = {name: self.column(name) for name in columns}
        step = _rows_per_batch(whole)
        for start in range(0, self.estimated_rows, step):
            yield {name: values.slice(start, step) for name, values in whole.items()}


def _to_arrow(values: Any) -> pa.Array:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return simplified(values)
    if getattr(values, "ndim", 1) == 2:
        matrix = np.asarray(values)
        flat = _to_arrow(matrix.ravel())
        return flat if matrix.shape[1] == 1 else pa.FixedSizeListArray.from_arrays(flat, matrix.shape[1])
    try:
        return simplified(pa.array(values, from_pandas=True))
    except (pa.ArrowException, TypeError, OverflowError):  # a column of mixed types
        return text_array(value.tolist() if hasattr(value, "tolist") else value for value in values)


def from_object(table: Any) -> Table:
    """A pandas, Polars or Arrow table, a mapping of columns, a list of records, or (outcomes, outputs)."""
    if isinstance(table, tuple) and len(table) == 2:
        outcomes, outputs = table
        by_class = hasattr(outputs, "iloc") and len(getattr(outputs, "columns", ())) > 1
        table = {"y": outcomes} | (
            {f"prob_{name}": column for name, column in outputs.items()}
            if by_class
            else {"prediction": outputs}
        )
    elif isinstance(table, np.ndarray) and table.dtype.names:
        table = {name: table[name] for name in table.dtype.names}
    elif isinstance(table, list) and table and all(isinstance(record, Mapping) for record in table):
        keys = dict.fromkeys(key for record in table for key in record)
        table = {key: [record.get(key) for record in table] for key in keys}
    if isinstance(table, Mapping) or (hasattr(table, "iloc") and hasattr(table, "columns")):
        return Table(list(table.items()), "a table in memory")
    if hasattr(table, "collect_schema") and hasattr(table, "collect"):
        table = table.collect()
    if hasattr(table, "__arrow_c_stream__") and hasattr(table, "schema"):
        arrow = pa.table(table)
        return Table(list(zip(arrow.column_names, arrow.columns, strict=True)), "a table in memory")
    raise InputError(
        f"Cannot read predictions from a {type(table).__name__}. "
        "Pass a path, a pandas, Polars, Arrow or Spark "
        "table, a dict of columns, or a pair (outcomes, scores)."
    )


class Parquet(FileReader):
    def __init__(self, path: Path, name: str) -> None:
        import pyarrow.parquet

        self.name = name
        with _refusing_damage(name, "Parquet"), pyarrow.parquet.ParquetFile(path) as file:
            self.stored, self.estimated_rows = file.schema_arrow.names, file.metadata.num_rows
        self.columns = layout.column_names(self.stored)
        self.open: Callable[[], Any] = lambda: pyarrow.parquet.ParquetFile(
            path, buffer_size=1 << 20, pre_buffer=False
        )

    def _read(self, columns: Sequence[str], rows: int) -> Iterator[Batch]:
        stored = [self.stored[self.columns.index(name)] for name in columns]
        with _refusing_damage(self.name, "Parquet"), self.open() as file:
            for batch in file.iter_batches(rows, columns=stored):
                found = batch.schema.names
                yield {
                    name: simplified(batch[found.index(key)])
                    for name, key in zip(columns, stored, strict=True)
                }

    def sample(self) -> Batch:
        return next(self._read(list(dict.fromkeys(self.columns)), 1000), {})

    def batches(self, columns: Sequence[str], as_written: Collection[str]) -> Iterator[Batch]:
        return self._read(columns, _rows_per_batch(next(self._read(columns, 100), {})))


class Arrow(FileReader):
    """Feather files and Arrow streams."""

    def __init__(self, path: Path, name: str, is_stream: bool) -> None:
        self.path, self.name, self.is_stream = path, name, is_stream
        with _refusing_damage(name, "Arrow"), pa.OSFile(str(path)) as file:
            reader = pa.ipc.open_stream(file) if is_stream else pa.ipc.open_file(file)
            self.columns = layout.column_names(reader.schema.names)
        self.estimated_rows = path.stat().st_size // max(len(self.columns) * 2, 1)

    def batches(self, columns: Sequence[str], as_written: Collection[str]) -> Iterator[Batch]:
        indices = sorted(self.columns.index(name) for name in columns)
        only = pa.ipc.IpcReadOptions(included_fields=indices)
        with _refusing_damage(self.name, "Arrow"), pa.OSFile(str(self.path)) as file:
            if self.is_stream:
                stored = pa.ipc.open_stream(file, options=only)
            else:
                reader = pa.ipc.open_file(file, options=only)
                stored = (reader.get_batch(index) for index in range(reader.num_record_batches))
            for batch in stored:
                yield {self.columns[index]: simplified(batch[at]) for at, index in enumerate(indices)}


class Sheet(Table):
    def __init__(self, path: Path, name: str, options: Options) -> None:
        sheet, grid, only = _choose_sheet(path, name, options)
        at = layout.find_header(grid[:200], options)
        header = layout.column_names(grid[at])
        numbered = [
            (n, row) for n, row in enumerate(grid[at + 1 :], at + 2) if layout.filled(row) and row != grid[at]
        ]
        rows = [row for _, row in numbered]
        summaries = layout.summary_rows(rows, is_whole=True)
        del rows[len(rows) - len(summaries) :]
        super().__init__([(key, text_array(row[i] for row in rows)) for i, key in enumerate(header)], name)
        self.sheet, self.numbers = sheet, [number for number, _ in numbered]
        chosen = [] if only or options.sheet else [f"The sheet “{sheet}” was read (--sheet overrides this)."]
        self.notes = chosen + layout.notes_on(grid[:at], summaries)

    def place(self, row: int) -> str:
        return f"sheet {quoted(self.sheet)}, row {self.numbers[row]}"


def _choose_sheet(path: Path, name: str, options: Options) -> tuple[str, list[list[str]], bool]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
            titles = book.sheet_names
            if options.sheet:
                if (found := names.lookup(options.sheet, titles)) is None:
                    hint = did_you_mean(options.sheet, titles)
                    raise InputError(
                        f"--sheet: {name} has no {quoted(options.sheet)}, only {listed(titles)}.{hint}"
                    )
                titles = [found]
            cells = {
                title: book.get_sheet_by_name(title).to_python(skip_empty_area=False) for title in titles
            }
    except CalamineError as error:
        raise InputError(f"{name} is not a readable workbook ({error}). Save it again, or as CSV.") from None
    grids = {title: [list(map(cell_text, row)) for row in rows] for title, rows in cells.items() if rows}
    if not grids:
        raise InputError(f"{name} is empty: it has no rows. Check the step that writes it.")
    likely = [
        title for title, grid in grids.items() if any(layout.names_roles(row, options) for row in grid[:100])
    ]
    if len(choices := likely or list(grids)) > 1:
        raise InputError(f"{name} has several sheets with data: {listed(choices)}. Choose one with --sheet.")
    return choices[0], grids[choices[0]], len(grids) == 1
