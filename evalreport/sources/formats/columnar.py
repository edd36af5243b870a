"""Parquet, Feather and Arrow streams, of which only the columns in use are read."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from evalreport.common.errors import InputError
from evalreport.sources.cells import Batch, column_at
from evalreport.sources.formats import layout
from evalreport.sources.formats.reader import SAMPLE_ROWS, FileReader, rows_per_batch


@contextmanager
def _refusing_damage(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except pa.ArrowNotImplementedError as error:
        raise InputError(
            f"{name} uses a part of the {kind} format that cannot be read ({error}). "
            "Write it with plainer types, such as Int64 for Polars's Int128."
        ) from None
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name} is a truncated or damaged {kind} file ({error}). Write it again.") from None


class ParquetReader(FileReader):
    """A Parquet file."""

    def __init__(self, path: Path, name: str) -> None:
        self.path = path
        self.name = name
        with self._open() as file:
            self.stored_names = file.schema_arrow.names
            self.estimated_rows = file.metadata.num_rows
        self.columns = layout.column_names(self.stored_names)

    def sample(self) -> Batch:
        """The first rows, without reading a whole batch."""
        return next(self._read(list(dict.fromkeys(self.columns)), SAMPLE_ROWS), {})

    def batches(self, columns: Sequence[str], as_written: Collection[str]) -> Iterator[Batch]:
        """Batches whose size suits the width of the first rows."""
        first_rows = next(self._read(columns, 100), {})
        return self._read(columns, rows_per_batch(first_rows))

    @contextmanager
    def _open(self) -> Iterator["pa.parquet.ParquetFile"]:
        from pyarrow.parquet import ParquetFile

        # In nanoseconds, the default, Spark's INT96 times wrap around outside the years 1677 to 2262.
        settings = {"buffer_size": 1 << 20, "pre_buffer": False, "coerce_int96_timestamp_unit": "us"}
        with _refusing_damage(self.name, "Parquet"), ParquetFile(self.path, **settings) as file:
            yield file

    def _read(self, columns: Sequence[str], rows: int) -> Iterator[Batch]:
        stored = {name: self.stored_names[self.columns.index(name)] for name in columns}
        with self._open() as file:
            for batch in file.iter_batches(rows, columns=list(stored.values())):
                found = batch.schema.names
                yield {name: column_at(batch, found.index(key)) for name, key in stored.items()}


class ArrowReader(FileReader):
    """A Feather file, or an Arrow stream."""

    def __init__(self, path: Path, name: str, *, is_stream: bool) -> None:
        self.path = path
        self.name = name
        self.is_stream = is_stream
        open_reader = pa.ipc.open_stream if is_stream else pa.ipc.open_file
        with _refusing_damage(name, "Arrow"), pa.OSFile(str(path)) as file:
            self.columns = layout.column_names(open_reader(file).schema.names)
        self.estimated_rows = path.stat().st_size // max(len(self.columns) * 2, 1)

    def batches(self, columns: Sequence[str], as_written: Collection[str]) -> Iterator[Batch]:
        """The batches as they were written."""
        positions = sorted(self.columns.index(name) for name in columns)
        only = pa.ipc.IpcReadOptions(included_fields=positions)
        with _refusing_damage(self.name, "Arrow"), pa.OSFile(str(self.path)) as file:
            if self.is_stream:
                stored = pa.ipc.open_stream(file, options=only)
            else:
                reader = pa.ipc.open_file(file, options=only)
                stored = map(reader.get_batch, range(reader.num_record_batches))
            for batch in stored:
                yield {self.columns[position]: column_at(batch, at) for at, position in enumerate(positions)}
