"""Parquet, Delta tables, Feather and Arrow streams, of which only the columns in use are read."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from evalreport.common.errors import InputError, missing_extra
from evalreport.sources.cells import Batch, column_at
from evalreport.sources.files import Scratch
from evalreport.sources.formats.reader import (
    SAMPLE_ROWS,
    FetchedReader,
    FileReader,
    column_names,
    rows_per_batch,
)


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
        self.columns = column_names(self.stored_names)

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
            self.columns = column_names(open_reader(file).schema.names)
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


# --- The current version of a Delta table, as its log defines it.


def is_delta_table(path: str) -> bool:
    """Whether this is a Delta table's own folder."""
    return Path(path, "_delta_log").is_dir()


def open_delta(path: Path, scratch: Scratch) -> tuple[FileReader, str]:
    """The table's reader, and a checksum of which files and version it has."""
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaProtocolError
    except ImportError:
        raise missing_extra("A Delta table", "deltalake", "delta") from None
    name = path.absolute().name
    with _refusing_a_damaged_log(name):
        table = DeltaTable(str(path.absolute()))
        files = sorted(uri.rpartition("/")[2] for uri in table.file_uris())
        checksum = hashlib.sha256(repr([table.version(), files]).encode()).hexdigest()
        reader: FileReader
        try:
            reader = DeltaReader(name, table, path)
        except DeltaProtocolError:
            # Only its own engine reads deletion vectors and renamed columns, in an order that may vary.
            stream = pa.RecordBatchReader.from_stream(table.scan())
            reader = FetchedReader(name, stream.schema.names, stream, scratch)
    reader.notes = [f"Version {table.version()} of the Delta table was read."]
    return reader, checksum


class DeltaReader(FileReader):
    """The table's files in the order of their names. Only the columns in use are read."""

    def __init__(self, name: str, table: Any, path: Path) -> None:
        from pyarrow.dataset import ParquetReadOptions
        from pyarrow.fs import LocalFileSystem, SubTreeFileSystem

        self.name = name
        # The default file system calls back into Python, from threads that may outlive the interpreter.
        files = SubTreeFileSystem(path.absolute().as_posix(), LocalFileSystem())
        times = ParquetReadOptions(coerce_int96_timestamp_unit="us")  # as in `ParquetReader`
        dataset = table.to_pyarrow_dataset(filesystem=files, parquet_read_options=times)
        self.schema = dataset.schema
        self.fragments = sorted(dataset.get_fragments(), key=lambda fragment: fragment.path)
        self.columns = column_names(self.schema.names)
        self.estimated_rows = dataset.count_rows()

    def batches(self, columns: Sequence[str], as_written: Collection[str]) -> Iterator[Batch]:
        """Batches whose size suits the width of the first rows."""
        first_rows = next(self._read(columns, 100), {})
        return self._read(columns, rows_per_batch(first_rows))

    def _read(self, columns: Sequence[str], rows: int) -> Iterator[Batch]:
        stored = [self.schema.names[self.columns.index(name)] for name in columns]
        with _refusing_a_damaged_log(self.name):
            for fragment in self.fragments:
                for batch in fragment.to_batches(self.schema, stored, batch_size=rows, batch_readahead=1):
                    if batch.num_rows:
                        yield {name: column_at(batch, at) for at, name in enumerate(columns)}


@contextmanager
def _refusing_a_damaged_log(name: str) -> Iterator[None]:
    from deltalake.exceptions import DeltaError

    try:
        yield
    except (DeltaError, pa.ArrowException, FileNotFoundError) as error:
        raise InputError(
            f"Cannot read the Delta table {name}: {str(error).splitlines()[0][:300]}. "
            "Check that its log and all its files were copied, or upgrade deltalake."
        ) from None
