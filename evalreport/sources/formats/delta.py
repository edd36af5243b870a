"""The current version of a Delta table, as its log defines it."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from evalreport.common.errors import InputError, missing_extra
from evalreport.sources.cells import Batch, column_at
from evalreport.sources.formats import layout
from evalreport.sources.formats.fetched import FetchedReader
from evalreport.sources.formats.reader import FileReader, rows_per_batch
from evalreport.sources.unpacking import Scratch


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
    with _refusing_damage(name):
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
        from pyarrow.fs import LocalFileSystem, SubTreeFileSystem

        self.name = name
        # The default file system calls back into Python, from threads that may outlive the interpreter.
        files = SubTreeFileSystem(path.absolute().as_posix(), LocalFileSystem())
        dataset = table.to_pyarrow_dataset(filesystem=files)
        self.schema = dataset.schema
        self.fragments = sorted(dataset.get_fragments(), key=lambda fragment: fragment.path)
        self.columns = layout.column_names(self.schema.names)
        self.estimated_rows = dataset.count_rows()

    def batches(self, columns: Sequence[str], as_written: Collection[str]) -> Iterator[Batch]:
        """Batches whose size suits the width of the first rows."""
        first_rows = next(self._read(columns, 100), {})
        return self._read(columns, rows_per_batch(first_rows))

    def _read(self, columns: Sequence[str], rows: int) -> Iterator[Batch]:
        stored = [self.schema.names[self.columns.index(name)] for name in columns]
        with _refusing_damage(self.name):
            for fragment in self.fragments:
                for batch in fragment.to_batches(self.schema, stored, batch_size=rows, batch_readahead=1):
                    if batch.num_rows:
                        yield {name: column_at(batch, at) for at, name in enumerate(columns)}


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    from deltalake.exceptions import DeltaError

    try:
        yield
    except (DeltaError, pa.ArrowException, FileNotFoundError) as error:
        raise InputError(
            f"Cannot read the Delta table {name}: {str(error).splitlines()[0][:300]}. "
            "Check that its log and all its files were copied, or upgrade deltalake."
        ) from None
