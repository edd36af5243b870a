"""JSON Lines, and JSON documents that hold a list of records."""

import json
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.json

from evalreport.common import names
from evalreport.common.errors import InputError, listed, quoted
from evalreport.sources.cells import (
    LINE_BYTES,
    WHOLE_FILE_BYTES,
    Batch,
    is_spark_vector,
    simplified,
    text_array,
)
from evalreport.sources.files import head
from evalreport.sources.formats.dialect import LineBlock, first_block, line_blocks, lines_before
from evalreport.sources.formats.memory import in_batches
from evalreport.sources.formats.reader import SAMPLE_ROWS, FileReader

Json = Any  # whatever the decoder found
Record = dict[str, Json]
_REPEATED = "\0repeated"
_UNFINISHED = ("started", "cancelled", "error")  # as Inspect marks a log
_TOO_DEEP = "is nested too deeply to be read. Keep only the outcomes and predictions, in flat records."
_ARROW_TYPES = {
    int: pa.int64(),
    float: pa.float64(),
    str: pa.string(),
    bool: pa.bool_(),
    list: pa.list_(pa.float64()),
}


def open_json(path: Path, name: str, wanted: Sequence[str]) -> FileReader:
    """The reader that suits a JSON file. In a document, the rows are the list with the `wanted` columns."""
    if _is_json_lines(path, name):
        return JsonLinesReader(path, name)
    return JsonDocumentReader(path, name, wanted)


class JsonDocumentReader(FileReader):
    """One JSON document, which is read whole."""

    def __init__(self, path: Path, name: str, wanted: Sequence[str]) -> None:
        if path.stat().st_size > WHOLE_FILE_BYTES:
            raise InputError(f"{name} is too large for one JSON document. Write it as JSON Lines or Parquet.")
        try:
            document = _DECODER.decode(path.read_text("utf-8-sig"))
            self.records = _rows_of(document, name, wanted)
        except json.JSONDecodeError as error:
            rest = error.doc[error.pos : error.pos + 30].strip()
            advice = f"Correct it at {quoted(rest)}."
            if not rest or error.msg.startswith("Unterminated"):
                advice = "Is it truncated?"
            raise InputError(f"{name}, line {error.lineno}: not valid JSON ({error.msg}). {advice}") from None
        except InputError:
            raise
        except RecursionError:
            raise InputError(f"{name} {_TOO_DEEP}") from None
        except (ValueError, TypeError, AttributeError):
            raise InputError(
                f'{name} is not a list of records. Write it like [{{"y": 1, "p": 0.8}}].'
            ) from None
        self.name = name
        self.columns = _keys(self.records)
        self.estimated_rows = len(self.records)

    def sample(self) -> Batch:
        """The first records, as text."""
        return _as_text(self.records[:SAMPLE_ROWS], self.columns)

    def batches(self, columns: Sequence[str], as_written: Collection[str]) -> Iterator[Batch]:
        """All records, as text."""
        return in_batches(_checked_text(self.records, columns, self.name), len(self.records))

    def place(self, row: int) -> str:
        """The record's number."""
        return f"record {row + 1}"


class JsonLinesReader(FileReader):
    """A record on each line. Blocks with the first records' types go to pyarrow, and the rest to Python."""

    def __init__(self, path: Path, name: str) -> None:
        self.path = path
        self.name = name
        start = first_block(path, name)
        records = [record for _, record in self._records(start)]
        self.first_records = records[:SAMPLE_ROWS]
        self.columns = _keys(records)
        self.estimated_rows = path.stat().st_size * len(records) // len(start.content)

    def sample(self) -> Batch:
        """The first records, as text."""
        return _as_text(self.first_records, self.columns)

    def batches(self, columns: Sequence[str], as_written: Collection[str]) -> Iterator[Batch]:
        """A batch for each block of lines."""
        schema = self._schema(columns)
        for block in line_blocks(self.path, self.name):
            yield _read_fast(block.content, schema) or self._read_exactly(block, columns)

    def place(self, row: int) -> str:
        """The record's line."""
        blocks = line_blocks(self.path, self.name)
        places = ((block.offset, line) for block in blocks for line, _ in self._records(block))
        offset, line = next(islice(places, row, None))
        return f"line {lines_before(self.path, offset) + line}"

    def _records(self, block: LineBlock) -> Iterator[tuple[int, Record]]:
        """Each record, and its line within the block."""
        for line, content in enumerate(block.content.splitlines(), 1):
            text = content.decode("utf-8-sig").strip()
            if not text:
                continue
            try:
                yield line, _flat(_DECODER.decode(text))
            except (ValueError, AttributeError, RecursionError) as error:
                line += lines_before(self.path, block.offset)
                if isinstance(error, RecursionError):
                    raise InputError(f"{self.name}, line {line}: the record {_TOO_DEEP}") from None
                raise InputError(
                    f"{self.name}, line {line}: {quoted(text)} is not a JSON object. "
                    "Each line must hold one whole record; is the file truncated?"
                ) from None

    def _read_exactly(self, block: LineBlock, columns: Sequence[str]) -> Batch:
        records = [record for _, record in self._records(block)]
        return _checked_text(records, columns, self.name)

    def _schema(self, columns: Sequence[str]) -> pa.Schema | None:
        """Types for pyarrow's reader, where the first records leave no doubt."""
        fields = []
        for column in columns:
            seen = {type(record.get(column)) for record in self.first_records} - {type(None)}
            if seen == {int, float}:
                seen = {float}
            if len(seen) != 1 or "." in column or not seen <= set(_ARROW_TYPES):
                return None
            fields.append((column, _ARROW_TYPES[seen.pop()]))
        return pa.schema(fields)


def _read_fast(content: bytes, schema: pa.Schema | None) -> Batch | None:
    if schema is None:
        return None
    parsing = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
    try:
        table = pyarrow.json.read_json(pa.BufferReader(content), parse_options=parsing)
    except pa.ArrowInvalid:
        return None
    if any(column.null_count for column in table.columns):
        return None  # a null may be a key that is spelled with spaces around it
    return {name: simplified(table[name]) for name in schema.names}


def _is_json_lines(path: Path, name: str) -> bool:
    """Whether the first line is a whole object, and not a document that holds the whole table."""
    start = head(path, LINE_BYTES)
    line_fits = b"\n" in start or len(start) < LINE_BYTES
    if not line_fits or not start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
        return False
    content = first_block(path, name, size=1 << 12).content
    has_more_lines = len(content.strip().splitlines()) > 1 or len(content) < path.stat().st_size
    try:
        record = _DECODER.decode(content.decode("utf-8-sig").strip().splitlines()[0])
        return has_more_lines or not (_record_lists(record) or _records_in(record))
    except (ValueError, IndexError, RecursionError):
        return False


def _record_lists(document: Json) -> dict[str, list[Json]]:
    """The lists of records at any depth of an object, by their dotted keys."""
    flat = _flat(document) if isinstance(document, dict) else {}
    return {
        key: own for key, own in flat.items() if isinstance(own, list) and own and isinstance(own[0], dict)
    }


def _rows_of(document: Json, name: str, wanted: Sequence[str]) -> list[Record]:
    lists = {key: list(map(_flat, records)) for key, records in _record_lists(document).items()}
    if not lists:
        return list(map(_flat, _records_in(document)))
    if document.get("status") in _UNFINISHED:
        raise InputError(
            f"{name} has the status {quoted(document['status'])}, "
            "so it may hold only some of its run's records. "
            "Finish that run, or save the records by themselves."
        )
    having = [
        key for key, records in lists.items() if any(names.lookup(each, _keys(records)) for each in wanted)
    ]
    # A list inside another object may only describe the rows, as the schema that pandas writes does.
    found = having or [key for key in lists if "." not in key] or list(lists)
    if len(found) > 1:
        each = [f"{quoted(key)} has {listed(_keys(lists[key]), 12)}" for key in list(having or lists)[:8]]
        raise InputError(
            f"{name} holds several lists of records: {'; '.join(each)}. "
            "Name a column that only one of them has, with --grade, --label or --score."
        )
    return lists[found[0]]


def _records_in(document: Json) -> list[Json]:
    """The records of a list, or of the column layouts of pandas."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        return []
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if {"columns", "data"} <= set(document):  # orient="split"
        columns = [str(name) for name in document["columns"]]
        return [dict(zip(columns, row, strict=True)) for row in document["data"]]
    if len(lists) == len(document) or (len(lists) > 1 and any(map(names.is_outcome, lists))):
        rows = zip(*lists.values(), strict=True)
        return [dict(zip(lists, row, strict=True)) for row in rows]
    values = list(document.values())
    if not all(isinstance(value, dict) for value in values):
        return []
    if all(key.isdigit() for key in document):  # orient="index"
        return values
    return [{name: column.get(key) for name, column in document.items()} for key in _keys(values)]


def _marking_repeats(pairs: list[tuple[str, Json]]) -> Record:
    """Mark a repeated key, so that it is refused if it is in use."""
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = [key for key, _ in pairs]
        record |= {key: _REPEATED for key in record if keys.count(key) > 1}
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_marking_repeats)


def _checked_text(records: Sequence[Record], columns: Sequence[str], name: str) -> Batch:
    """These columns as text. Refuses one whose key a record has twice."""
    for column in columns:
        if any(record.get(column) == _REPEATED for record in records):
            raise InputError(
                f"{name} has a record with the key {quoted(column)} twice. Rename or remove one."
            )
    return _as_text(records, columns)


def _flat(record: Record, prefix: str = "") -> Record:
    """The record with nested keys joined by a point."""
    flat: Record = {}
    for key, value in record.items():
        if isinstance(value, dict) and not is_spark_vector(value):
            flat |= _flat(value, f"{prefix}{key}.")
        else:
            flat[prefix + key.strip()] = value
    return flat


def _keys(records: Sequence[Record]) -> list[str]:
    return list(dict.fromkeys(key for record in records for key in record))


def _as_text(records: Sequence[Record], columns: Sequence[str]) -> Batch:
    return {column: text_array(record.get(column) for record in records) for column in columns}
