"""JSON Lines, and JSON documents that hold a list of records."""

import json
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.json

from evalreport.common.errors import InputError, quoted
from evalreport.sources import limits, names
from evalreport.sources.cells import Batch, is_spark_vector, simplified, text_array
from evalreport.sources.delimited import Block, line_blocks, lines_before
from evalreport.sources.reader import FileReader
from evalreport.sources.tables import Table

Record = dict[str, Any]
_REPEATED = "\0repeated"


def _record(pairs: list[tuple[str, Any]]) -> Record:
    """Keep a repeated key's values together, so that they are refused if the key is in use."""
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = [key for key, _ in pairs]
        record |= {key: _REPEATED for key in record if keys.count(key) > 1}
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_record)


def _flat(record: Record, prefix: str = "") -> Record:
    flat: Record = {}
    for key, value in record.items():
        nested = isinstance(value, dict) and not is_spark_vector(value)
        flat |= _flat(value, f"{prefix}{key}.") if nested else {prefix + key.strip(): value}
    return flat


def _columns(records: Sequence[Record], columns: Sequence[str], name: str) -> Batch:
    for column in columns:
        if any(record.get(column) == _REPEATED for record in records):
            raise InputError(
                f"{name} has a record with the key {quoted(column)} twice. Rename or remove one."
            )
    return {column: text_array(record.get(column) for record in records) for column in columns}


def _keys(records: Sequence[Record]) -> list[str]:
    return list(dict.fromkeys(key for record in records for key in record))


def open_json(path: Path, name: str) -> FileReader:
    first = next(line_blocks(path, name, size=1 << 12))[1] if _starts_with(path, b"{") else b""
    try:
        record = _DECODER.decode(first.decode("utf-8-sig").strip().splitlines()[0])
        if len(first.strip().splitlines()) > 1 or len(first) < path.stat().st_size or not _table_in(record):
            return JsonLines(path, name)
    except InputError:
        raise
    except (ValueError, IndexError, RecursionError):
        pass
    return JsonRecords(path, name)


def _starts_with(path: Path, sign: bytes) -> bool:
    with path.open("rb") as file:
        start = file.read(limits.LINE_BYTES)
    return start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(sign) and (
        b"\n" in start or len(start) < limits.LINE_BYTES
    )


def _table_in(document: Any) -> list[Any]:
    """The records of a list, of an object with one such list, or of the column layouts of pandas."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else []
    values = list(document.values())
    lists = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(lists) == 1:
        return lists[0]
    if {"columns", "data"} <= set(document):
        return [dict(zip(map(str, document["columns"]), row, strict=True)) for row in document["data"]]
    columns = {name: value for name, value in document.items() if isinstance(value, list)}
    if len(columns) == len(document) or (len(columns) > 1 and any(map(names.is_outcome, columns))):
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if values and all(isinstance(value, dict) for value in values):
        if all(key.isdigit() for key in document):
            return values
        return [{name: column.get(key) for name, column in document.items()} for key in _keys(values)]
    return []


class JsonRecords(Table):
    def __init__(self, path: Path, name: str) -> None:
        if path.stat().st_size > limits.WHOLE_FILE_BYTES:
            raise InputError(f"{name} is too large for one JSON document. Write it as JSON Lines or Parquet.")
        try:
            found = _table_in(_DECODER.decode(path.read_text("utf-8-sig")))
            records = [_flat(record) for record in found]
        except json.JSONDecodeError as error:
            raise InputError(
                f"{name}, line {error.lineno}: not valid JSON ({error.msg}). Is it truncated?"
            ) from None
        except (ValueError, TypeError, AttributeError, RecursionError):
            raise InputError(
                f'{name} is not a list of records. Write it like [{{"y": 1, "p": 0.8}}].'
            ) from None
        self.records, self.name, self.columns, self.estimated_rows = (
            records,
            name,
            _keys(records),
            len(records),
        )

    def column(self, name: str) -> Any:
        return _columns(self.records, [name], self.name)[name]

    def sample(self) -> Batch:
        return {name: text_array(record.get(name) for record in self.records[:1000]) for name in self.columns}

    def place(self, row: int) -> str:
        return f"record {row + 1}"


class JsonLines(FileReader):
    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name
        start = next(line_blocks(path, name, size=1 << 20))
        self.first = [record for _, record in self._records(start)]
        self.columns = _keys(self.first)
        self.estimated_rows = path.stat().st_size * len(self.first) // len(start[1])

    def _records(self, block: Block) -> Iterator[tuple[int, Record]]:
        for number, line in enumerate(block[1].splitlines(), 1):
            if text := line.decode("utf-8-sig").strip():
                try:
                    yield number, _flat(_DECODER.decode(text))
                except (ValueError, AttributeError, RecursionError):
                    raise InputError(
                        f"{self.name}, line {lines_before(self.path, block[0]) + number}: "
                        f"{quoted(text)} is not "
                        "a JSON object. Each line must hold one whole record; is the file truncated?"
                    ) from None

    def sample(self) -> Batch:
        return {name: text_array(record.get(name) for record in self.first[:1000]) for name in self.columns}

    def _schema(self, columns: Sequence[str]) -> pa.Schema | None:
        """Types for pyarrow's reader, where the first records leave no doubt."""
        types = {
            int: pa.int64(),
            float: pa.float64(),
            str: pa.string(),
            bool: pa.bool_(),
            list: pa.list_(pa.float64()),
        }
        fields = []
        for column in columns:
            seen = {type(record.get(column)) for record in self.first[:1000]} - {type(None)}
            seen = {float} if seen == {int, float} else seen
            if len(seen) != 1 or "." in column or not seen <= set(types):
                return None
            fields.append((column, types[seen.pop()]))
        return pa.schema(fields)

    def batches(self, columns: Sequence[str], as_written: Collection[str]) -> Iterator[Batch]:
        schema = self._schema(columns)
        for block in line_blocks(self.path, self.name):
            batch = self._read_fast(block[1], schema) if schema else None
            yield batch or _columns([record for _, record in self._records(block)], columns, self.name)

    @staticmethod
    def _read_fast(block: bytes, schema: pa.Schema) -> Batch | None:
        parsing = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
        try:
            table = pyarrow.json.read_json(pa.BufferReader(block), parse_options=parsing)
        except pa.ArrowInvalid:
            return None
        # A null may be a key that is spelled with spaces around it.
        return (
            None
            if any(c.null_count for c in table.columns)
            else {n: simplified(table[n]) for n in schema.names}
        )

    def place(self, row: int) -> str:
        lines = (
            (block[0], line)
            for block in line_blocks(self.path, self.name)
            for line, _ in self._records(block)
        )
        offset, line = next(islice(lines, row, None))
        return f"line {lines_before(self.path, offset) + line}"
