"""A Spark DataFrame as a source: batches are summarised on the executors, and only summaries travel."""

import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import chain
from pathlib import PurePosixPath
from typing import Any, TypeVar

import pyarrow as pa

from evalreport.common.errors import InputError, RunError
from evalreport.options import Options, flag
from evalreport.sources import dialect, layout
from evalreport.sources.cells import Batch, as_text, simplified
from evalreport.sources.reader import BATCH_CELLS
from evalreport.sources.source import Finder, Source
from evalreport.stats.merging import total

T = TypeVar("T")
_USE_STREAM = "Use --engine stream, or load the table yourself and pass the DataFrame to evaluate()."


def is_dataframe(table: object) -> bool:
    return hasattr(table, "mapInArrow")


def _regrouped(batches: Iterable[pa.RecordBatch], columns: Sequence[str]) -> Iterator[Batch]:
    """Spark's batches are small, and each costs a merge."""
    held: list[pa.RecordBatch] = []
    for batch in chain(batches, [None]):
        held += [batch] if batch is not None and batch.num_rows else []
        if held and (batch is None or sum(part.nbytes for part in held) >= 8 * BATCH_CELLS):
            table, held = pa.Table.from_batches(held), []
            yield dict(zip(columns, map(simplified, table.columns), strict=True))


def _on_executor(
    columns: Sequence[str], summarise: Callable[[Batch], Any], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    try:
        summary = total(map(summarise, _regrouped(batches, columns)))
    except InputError as error:
        summary = error
    yield pa.record_batch([pa.array([pickle.dumps(summary)], pa.binary())], ["summary"])


def _first_cell(column: str, first_match: Finder, batch: Batch) -> dict[str, int]:
    row = first_match(batch[column])
    return {} if row is None else {as_text(batch[column].slice(row, 1))[0].as_py(): 1}


class SparkSource(Source):
    def __init__(self, frame: Any, name: str, delimiter: str | None = None) -> None:
        self.name, self.delimiter, self.notes = name, delimiter, []
        self.columns = layout.column_names(frame.columns)
        self.frame = frame.toDF(*(f"c{index}" for index in range(len(self.columns))))

    def _select(self, columns: Sequence[str]) -> Any:
        from pyspark.sql import functions
        from pyspark.sql.types import UserDefinedType

        picked = [self.frame.schema[self.columns.index(name)] for name in columns]
        plain = (
            functions.unwrap_udt(field.name)
            if isinstance(field.dataType, UserDefinedType)
            else functions.col(field.name)
            for field in picked
        )
        return self.frame.select(*(column.alias(f"c{index}") for index, column in enumerate(plain)))

    @cached_property
    def sample(self) -> Batch:
        columns = list(dict.fromkeys(self.columns))
        table = self._guarded(lambda: self._select(columns).limit(1000).toArrow())
        return dict(zip(columns, map(simplified, table.columns), strict=True))

    def fold(self, columns: Sequence[str], summarise: Callable[[Batch], T]) -> T | None:
        work = partial(_on_executor, list(columns), summarise)
        summaries = self._select(columns).mapInArrow(lambda batches: work(batches), "summary binary")

        def arriving() -> Iterator[T]:
            # Computed in parallel once, then fetched one at a time so that the driver holds few.
            summaries.persist()
            try:
                summaries.count()
                for row in summaries.toLocalIterator():
                    if isinstance(summary := pickle.loads(row[0]), InputError):
                        raise summary
                    yield summary
            finally:
                summaries.unpersist()

        return self._guarded(lambda: total(arriving()))

    def _guarded(self, action: Callable[[], T]) -> T:
        try:
            return action()
        except InputError:
            raise
        except Exception as error:  # Spark's errors arrive under several unrelated types
            text = str(error)
            if "MALFORMED" in text or "FAILED_READ_FILE" in text:
                raise InputError(
                    f"Spark found a malformed row or file in {self.name}. --engine stream names the line."
                ) from None
            raise RunError(f"Spark failed: {text[:2000]}") from error

    def find(self, column: str, first_match: Finder) -> tuple[str, str]:
        return self.name, min(self.fold([column], partial(_first_cell, column, first_match)) or [""])


def _session(stack: ExitStack) -> Any:
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        raise InputError(
            '--engine spark needs pyspark. In a clone of evalreport, run: pip install ".[spark]"'
        ) from None
    if active := SparkSession.getActiveSession():
        return active
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    try:
        session = SparkSession.builder.appName("evalreport").getOrCreate()
    except Exception as error:
        raise RunError(
            f"Spark did not start ({error}). It needs Java 17 or later on PATH or in JAVA_HOME."
        ) from error
    stack.callback(session.stop)
    return session


def open_spark(given: Any, options: Options, stack: ExitStack) -> SparkSource:
    for name in ("sheet", "encoding"):
        if getattr(options, name):
            raise InputError(
                f"--engine spark reads no workbooks and only UTF-8, so it cannot honour {flag(name)}. "
                f"{_USE_STREAM}"
            )
    if is_dataframe(given):
        return SparkSource(given, "a Spark DataFrame")
    if not isinstance(given, str | os.PathLike) or given == "-":
        raise InputError(
            "--engine spark reads a Spark DataFrame or a path. For anything else use --engine stream."
        )
    path, session = os.fspath(given), _session(stack)
    from pyspark.errors import AnalysisException

    try:
        files = session.read.format("binaryFile").load(path).inputFiles()
    except AnalysisException:
        files = []
    if not files:
        raise InputError(f"Spark finds no file at {path}. Check the path.")
    name, suffixes = PurePosixPath(path).name, set(PurePosixPath(min(files).lower()).suffixes)
    if suffixes & {".parquet", ".pq"}:
        return SparkSource(session.read.parquet(path), name)
    if suffixes & {".json", ".jsonl", ".ndjson"}:
        return SparkSource(session.read.json(path, primitivesAsString=True, mode="FAILFAST"), name)
    if suffixes & {".xlsx", ".xls", ".ods", ".zip", ".feather", ".arrow"}:
        raise InputError(
            f"--engine spark reads Parquet, JSON Lines and delimited text, not {name}. {_USE_STREAM}"
        )
    start = "\n".join(row[0] for row in session.read.text(path).limit(200).collect())
    found = dialect.detect(start, name, options)
    if found.header_lines > 1 or "\ufffd" in start:
        raise InputError(
            f"--engine spark needs UTF-8 with the column names on the first line, unlike {name}. "
            f"{_USE_STREAM}"
        )
    # Spark checks a row's length only if it parses every column.
    pruning = "spark.sql.csv.parser.columnPruning.enabled"
    stack.callback(session.conf.set, pruning, session.conf.get(pruning))
    session.conf.set(pruning, "false")
    settings = {"header": True, "escape": '"', "multiLine": True, "mode": "FAILFAST", "enforceSchema": False}
    frame = session.read.csv(path, sep=found.delimiter, unescapedQuoteHandling="RAISE_ERROR", **settings)
    source = SparkSource(frame, name, found.delimiter)
    source.columns[: len(found.columns)] = found.columns  # Spark renames columns that share a name
    return source
