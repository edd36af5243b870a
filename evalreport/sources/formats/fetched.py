"""Rows that can be fetched only once, kept in a temporary file for as many passes as follow."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import pyarrow as pa

from evalreport.sources.cells import Batch, column_at
from evalreport.sources.formats import layout
from evalreport.sources.formats.reader import FileReader
from evalreport.sources.unpacking import Scratch


class FetchedReader(FileReader):
    """Each batch is stored as an Arrow stream of its own, since its types may differ from the last one's."""

    def __init__(
        self, name: str, columns: Sequence[str], batches: Iterable[pa.RecordBatch], scratch: Scratch
    ) -> None:
        self.name = name
        self.columns = layout.column_names(columns)
        self.estimated_rows = 0
        self.path = scratch.write(map(self._encoded, batches))

    def batches(self, columns: Sequence[str], as_written: Collection[str]) -> Iterator[Batch]:
        """The batches as they were fetched."""
        positions = sorted(self.columns.index(name) for name in columns)
        only = pa.ipc.IpcReadOptions(included_fields=positions)
        with pa.OSFile(str(self.path)) as file:
            while file.tell() < file.size():
                for batch in pa.ipc.open_stream(file, options=only):
                    yield {self.columns[place]: column_at(batch, at) for at, place in enumerate(positions)}

    def _encoded(self, batch: pa.RecordBatch) -> bytes:
        if not batch.num_rows:
            return b""
        self.estimated_rows += batch.num_rows
        stream = pa.BufferOutputStream()
        with pa.ipc.new_stream(stream, batch.schema) as writer:
            writer.write_batch(batch)
        return bytes(stream.getvalue())
