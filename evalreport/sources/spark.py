"""A Spark DataFrame as a source: batches are summarised on the executors, and only summaries travel."""

import os
import pickle
import posixpath
import re
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import unquote

import pyarrow as pa

from evalreport.common.errors import InputError, RunError, missing_extra
from evalreport.options import Options, flag
from evalreport.sources.cells import Batch, simplified, stacked
from evalreport.sources.files import refuse_managed_table
from evalreport.sources.formats import dialect, trec
from evalreport.sources.formats.reader import BATCH_CELLS, SAMPLE_ROWS, column_names
from evalreport.sources.joins import Marker, number_from
from evalreport.sources.source import Source, Transform, first_of
from evalreport.stats.merging import total

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

T = TypeVar("T")
_SIGNS_OF_DAMAGE = ("MALFORMED", "FAILED_READ_FILE", "CANNOT_READ_FILE_FOOTER", "TextParsingException")
_USE_STREAM = "Use --engine stream, or load the table yourself and pass the DataFrame to evaluate()."
ONLY_PATHS = "--engine spark reads a Spark DataFrame or a path. For anything else use --engine stream."


def is_dataframe(table: object) -> bool:
    """Whether this is a Spark DataFrame, without importing Spark."""
    return hasattr(table, "mapInArrow")


class SparkSource(Source):
    """A DataFrame whose rows stay on the executors."""

    def __init__(self, frame: "DataFrame", name: str, delimiter: str | None = None) -> None:
        self.name = name
        self.delimiter = delimiter
        self.notes = []
        self.columns = column_names(frame.columns)
        # Numbered names need no escaping, and cannot repeat.
        self.frame = frame.toDF(*(f"c{at}" for at in range(len(self.columns))))

    @cached_property
    def sample(self) -> Batch:
        """The first rows, fetched to the driver."""
        columns = list(dict.fromkeys(self.columns))
        with explaining_failure(self.name):
            return _as_batch(self.select(columns).limit(SAMPLE_ROWS).toArrow(), columns)

    def fold(self, columns: Sequence[str], summarise: Callable[[Batch], T]) -> T | None:
        """Summarises each partition on its executor, and adds the summaries up on the driver."""
        work = partial(_summarise_partition, list(columns), summarise)
        summaries = self.select(columns).mapInArrow(lambda batches: work(batches), "summary binary")
        with explaining_failure(self.name):
            summed: T | None = total(map(_unpickled, _fetch(summaries)))
        return summed

    def drain(self, columns: Sequence[str]) -> Iterator[Batch]:
        """Every row, fetched to the driver."""
        with explaining_failure(self.name):
            yield _as_batch(self.select(columns).toArrow(), columns)

    def first_rows(self, columns: Sequence[str], transform: Transform) -> Batch:
        """Each partition sends its own first rows."""
        found = self.fold(columns, partial(_FirstRows.of, transform))
        return found.batch if found else {}

    def select(self, columns: Sequence[str]) -> "DataFrame":
        """These columns as c0, c1 and so on, in types that Arrow has."""
        from pyspark.sql import functions
        from pyspark.sql.types import UserDefinedType

        selected = []
        for at, name in enumerate(columns):
            field = self.frame.schema[self.columns.index(name)]
            column = functions.col(field.name)
            if isinstance(field.dataType, UserDefinedType):
                column = functions.unwrap_udt(column)
            selected.append(column.alias(f"c{at}"))
        return self.frame.select(selected)


@dataclass(frozen=True)
class _FirstRows:
    batch: Batch

    @classmethod
    def of(cls, transform: Transform, batch: Batch) -> "_FirstRows":
        return cls(first_of([transform(batch)]))

    def __add__(self, other: "_FirstRows") -> "_FirstRows":
        return _FirstRows(first_of([self.batch, other.batch]))


@contextmanager
def explaining_failure(name: str) -> Iterator[None]:
    """Turn Spark's errors in reading this table into ours."""
    try:
        yield
    except (InputError, RunError):
        raise
    except Exception as error:  # Spark's errors arrive under several unrelated types
        text = str(error)
        if any(sign in text for sign in _SIGNS_OF_DAMAGE):
            raise InputError(
                f"Spark found a malformed row or file in {name}. --engine stream names the line."
            ) from None
        if "PARQUET_TYPE_" in text:
            raise InputError(
                f"Spark cannot read a column of {name}: {text.splitlines()[0][:200]} {_USE_STREAM}"
            ) from None
        raise RunError(f"Spark failed: {text[:2000]}") from error


def _fetch(summaries: "DataFrame") -> Iterator[bytes]:
    """Computed in parallel once, then fetched one at a time so that the driver holds few."""
    with ExitStack() as cache:
        if persisted(summaries, cache):
            summaries.count()
        for row in summaries.toLocalIterator():
            yield row.summary


def persisted(frame: "DataFrame", stack: ExitStack) -> bool:
    """Cache the frame until the stack closes, if that is possible.

    Databricks serverless has no cache. It speaks Spark Connect, which fetches in parallel without one.
    """
    with suppress(Exception):
        frame.persist()
        stack.callback(frame.unpersist)
        return True
    return False


def _unpickled(content: bytes) -> Any:
    """A partition's summary. A refusal on the executor is raised here."""
    summary = pickle.loads(content)
    if isinstance(summary, InputError):
        raise summary
    return summary


def _summarise_partition(
    columns: Sequence[str], summarise: Callable[[Batch], object], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    try:
        summary = total(summarise(_as_batch(table, columns)) for table in _regrouped(batches))
    except InputError as error:
        summary = error
    yield pa.record_batch({"summary": pa.array([pickle.dumps(summary)], pa.binary())})


def _regrouped(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Combine Spark's small batches into larger ones, since each batch costs a merge."""
    held: list[pa.RecordBatch] = []
    for batch in batches:
        if batch.num_rows:
            held.append(batch)
        if held and sum(part.nbytes for part in held) >= 8 * BATCH_CELLS:
            yield pa.Table.from_batches(held)
            held = []
    if held:
        yield pa.Table.from_batches(held)


def _as_batch(table: pa.Table, columns: Sequence[str]) -> Batch:
    return {name: simplified(column) for name, column in zip(columns, table.columns, strict=True)}


def open_spark(given: object, options: Options, stack: ExitStack) -> SparkSource:
    """Open a Spark DataFrame, or a path that Spark reads. A session started here ends with the stack."""
    for name in ("sheet", "encoding"):
        if getattr(options, name):
            raise InputError(
                f"--engine spark reads no workbooks and only UTF-8, so it cannot honour {flag(name)}. "
                f"{_USE_STREAM}"
            )
    if is_dataframe(given):
        return SparkSource(given, "a Spark DataFrame")
    if not isinstance(given, str | os.PathLike) or given == "-":
        raise InputError(ONLY_PATHS)
    path = os.fspath(given)
    session = _session(stack)
    with explaining_failure(PurePosixPath(path).name):
        return _open_path(session, path, options, stack)


def distribute(local: Source, stack: ExitStack) -> SparkSource:
    """Send a table that only this process can read to Spark. It passes through the driver's memory."""
    columns = list(dict.fromkeys(local.columns))
    whole = stacked(list(local.drain(columns)), columns)
    numbered = pa.table({f"c{at}": _for_spark(whole[name]) for at, name in enumerate(local.columns)})
    source = SparkSource(_session(stack).createDataFrame(numbered), local.name)
    source.columns, source.notes, source.sources = local.columns, local.notes, [local]
    return source


def _for_spark(column: pa.Array) -> pa.Array:
    """Spark has no unsigned numbers or times of day, and would move a time without a zone into its own."""
    kind = column.type
    is_naive = pa.types.is_timestamp(kind) and not kind.tz
    if is_naive or pa.types.is_unsigned_integer(kind) or pa.types.is_time(kind):
        return column.cast(pa.string())
    return column


def _open_path(session: "SparkSession", path: str, options: Options, stack: ExitStack) -> SparkSource:
    name = PurePosixPath(path).name
    files = _files(session, path)
    if not files or PurePosixPath(files[0]).name != name:  # a file that is named outright is read
        folders = _folders_around(path, files)
        refuse_managed_table(name, folders, lambda folder, log: bool(_files(session, f"{folder}/{log}")))
    if not files:
        raise InputError(f"Spark finds no file at {path}. Check the path.")
    suffixes = set(PurePosixPath(files[0].lower()).suffixes)
    if suffixes & {".parquet", ".pq"}:
        # Times in nanoseconds, as pandas and Polars write them, then arrive as Unix times.
        _configure(session, "spark.sql.legacy.parquet.nanosAsLong", "true", stack)
        return SparkSource(session.read.parquet(path), name)
    if suffixes & {".json", ".jsonl", ".ndjson"}:
        return SparkSource(session.read.json(path, primitivesAsString=True, mode="FAILFAST"), name)
    if suffixes & {".xlsx", ".xls", ".ods", ".zip", ".feather", ".arrow", ".orc", ".avro"}:
        raise InputError(
            f"--engine spark reads Parquet, JSON Lines and delimited text, not {name}. {_USE_STREAM}"
        )
    return _open_delimited(session, path, options, stack)


def _session(stack: ExitStack) -> "SparkSession":
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        raise missing_extra("--engine spark", "pyspark", "spark") from None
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


def _configure(session: "SparkSession", key: str, value: str, stack: ExitStack) -> None:
    """Change a setting until the stack closes, unless the platform has locked it."""
    with suppress(Exception):
        earlier = session.conf.get(key)
        session.conf.set(key, value)
        stack.callback(session.conf.set, key, earlier)


def _files(session: "SparkSession", path: str) -> list[str]:
    from pyspark.errors import AnalysisException

    try:
        return sorted(session.read.format("binaryFile").load(path).inputFiles())
    except AnalysisException:
        return []


def _folders_around(path: str, files: list[str]) -> list[str]:
    """The path, and for Parquet files the folders up to the table of which they may be a partition."""
    folders = [path]
    if files and files[0].endswith(".parquet"):
        folder = posixpath.dirname(unquote(files[0]))
        while re.search(r"/([^/]*=[^/]*|data|\d+)$", folder):
            folder = posixpath.dirname(folder)
        folders.append(folder)
    return folders


def _open_delimited(session: "SparkSession", path: str, options: Options, stack: ExitStack) -> SparkSource:
    name = PurePosixPath(path).name
    lines = session.read.text(path)
    start = "\n".join(row.value for row in lines.limit(200).collect())
    if form := trec.form_of(start, name):
        return _open_trec(lines, name, form)
    found = dialect.detect(start, name, options)
    if found.header_lines > 1 or "\ufffd" in start:
        raise InputError(
            f"--engine spark needs UTF-8 with the column names on the first line, unlike {name}. "
            f"{_USE_STREAM}"
        )
    # Spark checks a row's length only if it parses every column.
    _configure(session, "spark.sql.csv.parser.columnPruning.enabled", "false", stack)
    escaped = lines.filter(lines.value.rlike(dialect.backslash_escape(found.delimiter)))
    frame = session.read.csv(
        path,
        sep=found.delimiter,
        header=True,
        escape='"' if escaped.isEmpty() else "\\",
        multiLine=True,
        mode="FAILFAST",
        enforceSchema=False,
        unescapedQuoteHandling="RAISE_ERROR",
    )
    source = SparkSource(frame, name, found.delimiter)
    source.columns[: len(found.columns)] = found.columns  # Spark renames columns that share a name
    return source


def _open_trec(lines: "DataFrame", name: str, form: trec.Form) -> SparkSource:
    from pyspark.sql import functions

    filled = lines.filter(lines.value.rlike(r"^\s*[^\s#]"))
    if not filled.filter(~filled.value.rlike(f"^{form.line}$")).isEmpty():
        raise InputError(
            f"A line of {name} does not have the fields {form.fields}. --engine stream names it."
        )
    fields = functions.regexp_extract_all(filled.value, functions.lit(r"(\S+)"))
    frame = filled.select([fields[at].alias(column) for column, at in form.places.items()])
    return SparkSource(frame.withColumn(form.number, frame[form.number].cast("double")), name)


# --- Joins on Spark, whose rows stay on the executors.


class SparkJoiner:
    """Works in the session of the first table. Its views and caches end with the stack."""

    def __init__(self, first: SparkSource, stack: ExitStack) -> None:
        self.session = first.frame.sparkSession
        self.stack = stack
        self.names: list[str] = []

    def stage(self, source: Source, columns: Sequence[str], marker: Marker) -> str:
        """The marks are made on the executors, by the same code as on one machine."""
        from pyspark.sql import functions, types

        assert isinstance(source, SparkSource)
        self.names.append(source.name)
        needed = list(dict.fromkeys([*columns, *marker.columns]))
        selected = source.select(needed)
        marks = dict.fromkeys(marker.keys, types.StringType())
        marks |= {"kept": types.BooleanType(), "model": types.ByteType()}
        marks |= {f"n{at}": types.DoubleType() for at in range(len(marker.numbers))}
        fields = [types.StructField(name, kind) for name, kind in marks.items()]
        schema = types.StructType([*selected.schema.fields[: len(columns)], *fields])
        work = partial(_marked, needed, len(columns), marker)
        marked = selected.mapInArrow(lambda batches: work(batches), schema)
        return self._view(marked.withColumn("r", functions.monotonically_increasing_id()))

    def store(self, query: str) -> str:
        """Store the query's rows in a view, and return its name."""
        return self._view(self.session.sql(query))

    def fetch(self, query: str) -> pa.Table:
        """Run a query that has few rows, and return them."""
        with explaining_failure(" or ".join(self.names)):
            return self.session.sql(query).toArrow()

    def in_utc(self, column: str) -> str:
        """Counted from 1970, since the session's zone is the user's, and their own frames rely on it."""
        return f"(TIMESTAMP_NTZ '1970-01-01 00:00:00' + make_dt_interval(0, 0, 0, unix_seconds({column})))"

    def may_repeat(self, rows: str, keys: str) -> bool:
        """Whether any two rows have the same keys."""
        return bool(number_from(self, f"SELECT count(*) > count(DISTINCT {keys}) FROM {rows}"))

    def source(self, query: str, order: str) -> Source:
        """Spark's rows have no order, and no result depends on one."""
        return SparkSource(self._cached(self.session.sql(query)), "the joined table")

    def close(self) -> None:
        """Nothing can go yet, since Spark may have to compute a lost partition again."""

    def _cached(self, frame: "DataFrame") -> "DataFrame":
        persisted(frame, self.stack)
        return frame

    def _view(self, frame: "DataFrame") -> str:
        name = f"evalreport_{uuid.uuid4().hex}"
        self._cached(frame).createTempView(name)
        self.stack.callback(self.session.catalog.dropTempView, name)
        return name


def _marked(
    columns: Sequence[str], own: int, marker: Marker, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """The first `own` columns of each batch as they are, and then the marks."""
    for batch in batches:
        if batch.num_rows:
            marks = marker({name: simplified(batch.column(at)) for at, name in enumerate(columns)})
            names = [*batch.schema.names[:own], *marks]
            yield pa.record_batch([*batch.columns[:own], *marks.values()], names)
