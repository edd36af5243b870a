"""Joins on one machine. DuckDB spills to the temporary folder what does not fit in its memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count

import duckdb
import numpy as np
import pyarrow as pa

from evalreport.common.errors import RunError
from evalreport.sources.cells import Batch, as_text, row_numbers, without_dictionary
from evalreport.sources.files import Scratch
from evalreport.sources.formats.reader import BATCH_CELLS, FetchedReader
from evalreport.sources.joins import Marker, number_from
from evalreport.sources.source import LocalSource, Source
from evalreport.stats.merging import in_parallel

_BYTES_FOR_A_THREAD = 350 << 20
_HASHES_AT_ONCE = 1 << 23


class DuckJoiner:
    """A private database that holds at most `memory` bytes, and never loads an extension."""

    def __init__(self, memory: int, scratch: Scratch) -> None:
        self.scratch = scratch
        self.names = (f"t{number}" for number in count())
        self.connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "memory_limit": f"{memory}B",
                "temp_directory": str(scratch.folder / "join"),
                "preserve_insertion_order": False,
            }
        )
        scratch.callback(self.close)
        ((cores,),) = self.connection.execute("SELECT current_setting('threads')").fetchall()
        threads = max(1, min(cores, memory // _BYTES_FOR_A_THREAD))
        self.connection.execute(f"SET threads = {threads}; SET TimeZone = 'UTC'")
        with suppress(duckdb.InvalidInputException):  # in a kernel without ipywidgets, which shows no bar
            self.connection.execute("SET enable_progress_bar = false")

    def stage(self, source: Source, columns: Sequence[str], marker: Marker) -> str:
        """A column keeps its type. If that differs between batches, it is read again as text."""
        name = next(self.names)
        as_written = {*source.as_written, *marker.as_written}
        texts: set[str] = set()
        while True:
            source.as_written = as_written | texts
            batches = source.drain(list(dict.fromkeys([*marker.columns, *columns])))
            staged = in_parallel(partial(_staged, columns, texts, marker), batches)
            with self._explaining_failure():
                unsteady = self._fill(name, staged)
            if not unsteady:
                return name
            texts = texts | {columns[int(column[1:])] for column in unsteady}

    def store(self, query: str) -> str:
        """Store the query's rows in a table, and return its name."""
        name = next(self.names)
        with self._explaining_failure():
            self.connection.execute(f"CREATE TABLE {name} AS {query}")
        return name

    def fetch(self, query: str) -> pa.Table:
        """Run a query that has few rows, and return them."""
        with self._explaining_failure():
            return self.connection.sql(query).to_arrow_table()

    def in_utc(self, column: str) -> str:
        """This database's own zone is UTC."""
        return column

    def may_repeat(self, rows: str, keys: str) -> bool:
        """Sorting the keys' hashes takes a third of the time of counting the different keys."""
        shares = number_from(self, f"SELECT count(*) FROM {rows}") // _HASHES_AT_ONCE + 1
        for share in range(shares):
            hashes = self.fetch(f"SELECT hash({keys}) FROM {rows} AND hash({keys}) % {shares} = {share}")
            ordered = np.sort(hashes[0].to_numpy())
            if (ordered[1:] == ordered[:-1]).any():
                return True
        return False

    def source(self, query: str, order: str) -> Source:
        """The rows are written out once, so that no later pass joins again."""
        joined = self.store(query)  # a join and a sort at once run out of memory, where each alone spills
        with self._explaining_failure():
            ordered = self.connection.sql(f"SELECT * FROM {joined} ORDER BY {order}")
            stream = ordered.to_arrow_reader(max(1024, 2 * BATCH_CELLS // len(ordered.columns)))
            reader = FetchedReader("the joined table", stream.schema.names, stream, self.scratch)
        return LocalSource(reader.name, [reader])

    def close(self) -> None:
        """Give the database's memory and files back."""
        self.connection.close()

    def _fill(self, name: str, batches: Iterator[pa.Table]) -> set[str]:
        """Write the table. Returns the columns that change their type, in which case it is not whole."""
        first = next(batches)
        self.connection.execute(f"DROP TABLE IF EXISTS {name}")
        self.connection.from_arrow(first).create(name)
        unsteady = set()
        for batch in batches:
            unsteady |= {field.name for field in batch.schema if field != first.schema.field(field.name)}
            if not unsteady:
                self.connection.from_arrow(batch).insert_into(name)
        return unsteady

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except duckdb.Error as error:
            raise RunError(
                f"The join failed: {str(error).splitlines()[0]} It needs room for both tables in the "
                "temporary folder, which TMPDIR names, and does best without columns that are not used."
            ) from None


def _staged(columns: Sequence[str], texts: set[str], marker: Marker, batch: Batch) -> pa.Table:
    own = {f"c{at}": _storable(batch[name], is_text=name in texts) for at, name in enumerate(columns)}
    return pa.table(marker(batch) | {"r": row_numbers(batch)} | own)


def _storable(column: pa.Array, *, is_text: bool) -> pa.Array:
    column = without_dictionary(column)
    if is_text or pa.types.is_decimal256(column.type) or pa.types.is_duration(column.type):
        return as_text(column)
    return column
