"""Cells as text and as ids, whatever type the file stored them in, and the limits on their size."""

import datetime
import json
import math
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.stats.rows import Array

Batch = Mapping[str, pa.Array]
# Under this key a batch of an ordered source holds one number: how many rows came before it.
FIRST_ROW = "\0first row"
# Once rows have been left out of such a batch, it holds each remaining row's number under this key instead.
ROW_NUMBERS = "\0row numbers"

# Spellings of "no value" in a column of numbers or dates, in lower case.
_SPREADSHEET_ERRORS = (
    "#n/a",
    "#div/0!",
    "#value!",
    "#ref!",
    "#name?",
    "#num!",
    "#null!",
    "#spill!",
    "#calc!",
)
MISSING = ("", "na", "n/a", "<na>", "nan", "-nan", "nat", "null", "none", "?", "\\n", *_SPREADSHEET_ERRORS)


def rows_in(batch: Batch) -> int:
    """How many rows a batch has."""
    return len(next(iter(batch.values()), ()))


def row_numbers(batch: Batch) -> pa.Array | None:
    """Each row's place in its table, counted from 0, if the source keeps its rows in order."""
    if FIRST_ROW not in batch:
        return batch.get(ROW_NUMBERS)
    start = batch[FIRST_ROW][0].as_py()
    return pa.array(np.arange(start, start + rows_in(batch)))


def stacked(batches: Sequence[Batch], columns: Iterable[str]) -> Batch:
    """Batches end to end. A column whose type differs between them becomes text."""
    whole = {}
    for name in columns:
        parts = [without_dictionary(batch[name]) for batch in batches]
        if len({part.type for part in parts}) > 1:
            parts = list(map(as_text, parts))
        whole[name] = pa.concat_arrays(parts or [text_array([])])
    return whole


def without_dictionary(column: pa.Array) -> pa.Array:
    """The column with each cell's value spelled out."""
    if pa.types.is_dictionary(column.type):
        return column.dictionary_decode()
    return column


def is_text(column: pa.Array) -> bool:
    """Whether the column is stored as plain strings."""
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def is_spark_vector(fields: Iterable[str]) -> bool:
    """Whether a record with these fields is one of Spark's dense or sparse vectors."""
    return {"type", "values"} <= set(fields) <= {"type", "size", "indices", "values"}


def simplified(column: pa.Array | pa.ChunkedArray, metadata: Mapping[bytes, bytes] | None = None) -> pa.Array:
    """One contiguous array, without the wrapper types that compute functions do not take.

    `metadata` is that of the column's field, which names an extension type that is not loaded.
    """
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if isinstance(column, pa.ExtensionArray):
        return simplified(column.storage, _metadata_of(column.type))
    if pa.types.is_run_end_encoded(column.type):
        return simplified(pc.run_end_decode(column), metadata)
    if pa.types.is_dictionary(column.type):
        values = simplified(column.dictionary, metadata)
        return pa.DictionaryArray.from_arrays(column.indices, values, ordered=column.type.ordered)
    if metadata:
        column = _spelled_out(column, metadata)
    if pa.types.is_float16(column.type):
        return column.cast(pa.float32())
    if pa.types.is_string_view(column.type) or pa.types.is_null(column.type):
        return column.cast(pa.string())
    return column


def column_at(table: pa.Table | pa.RecordBatch, position: int) -> pa.Array:
    """A column of an Arrow table, simplified."""
    return simplified(table.column(position), table.schema.field(position).metadata)


def cell_text(value: object) -> str:
    """A Python value as a text file would hold it."""
    if value is None:
        return ""
    if isinstance(value, float):
        return _float_text(value)
    if isinstance(value, Decimal):
        return f"{value:f}"  # str() writes a zero with nine decimals as 0E-9
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, bool | list | dict):
        return json.dumps(value, default=str)
    return str(value)


def _float_text(value: float) -> str:
    if math.isnan(value):
        return ""
    if value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    return repr(value)


def text_array(values: Iterable[object]) -> pa.Array:
    """Python values of any types as a column of text."""
    texts = [value if type(value) is str else cell_text(value) for value in values]
    try:
        return pa.array(texts, pa.string())
    except UnicodeError:  # half a surrogate pair, which JSON allows
        return pa.array([text.encode("utf-8", "backslashreplace").decode() for text in texts], pa.string())


def as_text(column: pa.Array) -> pa.Array:
    """Trimmed text, with an empty string for a missing cell."""
    if pa.types.is_dictionary(column.type):
        return as_text(column.dictionary).take(column.indices).fill_null("")
    if is_text(column):
        return pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("")
    if pa.types.is_integer(column.type) or pa.types.is_boolean(column.type) or pa.types.is_date(column.type):
        return column.cast(pa.string()).fill_null("")
    return as_text(text_array(column.to_pylist()))


def text_at(column: pa.Array, row: int) -> str:
    """One cell as text."""
    return str(as_text(column.slice(row, 1))[0].as_py())


def to_numpy(column: pa.Array) -> Array:
    """The column in NumPy, copied if need be. A missing number becomes NaN."""
    return np.asarray(column.to_numpy(zero_copy_only=False))


def are_blank(column: pa.Array) -> Array:
    """Which cells have no value, in any spelling but None, which is as often a class."""
    if not is_text(column) and not pa.types.is_dictionary(column.type):
        return to_numpy(column.is_null(nan_is_null=True))
    spellings = pa.array([text for text in MISSING if text != "none"])
    return to_numpy(pc.is_in(pc.ascii_lower(as_text(column)), spellings))


def any_match(texts: pa.Array, pattern: str) -> bool:
    """Whether the regular expression is found in any cell."""
    return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())


def any_contains(texts: pa.Array, part: str) -> bool:
    """Whether any cell contains this text."""
    return bool(pc.any(pc.match_substring(texts, part)).as_py())


def distinct(column: pa.Array) -> tuple[pa.Array, Array]:
    """The column's different values as text, and each row's position among them."""
    if pa.types.is_nested(column.type):
        column = as_text(column)
    if not pa.types.is_dictionary(column.type):
        column = column.dictionary_encode()
    texts = as_text(column.dictionary)
    positions = column.indices
    if positions.null_count:
        positions = positions.cast(pa.int32()).fill_null(len(texts))
        texts = pa.concat_arrays([texts, pa.array([""])])
    return texts, positions.to_numpy()


def translate(column: pa.Array, meaning: Callable[[str], float], dtype: type) -> Array:
    """Apply a Python function to each different value once."""
    texts, positions = distinct(column)
    return np.array([meaning(text) for text in texts.to_pylist()], dtype)[positions]


def first(mask: Array | np.bool_) -> int | None:
    """The first row that is true, if any is."""
    if not mask.any():
        return None
    return int(mask.argmax())


def first_text(matches: Callable[[str], bool], column: pa.Array) -> int | None:
    """The first row whose text matches, if any does."""
    return first(translate(column, matches, bool))


# --- pandas's periods and intervals, which Arrow stores as bare numbers with a note of their type.

_CALENDAR_FREQUENCIES = ("D", "M", "Q-DEC", "Y-DEC", "A-DEC")
_BRACKETS = {"right": ("(", "]"), "left": ("[", ")"), "both": ("[", "]"), "neither": ("(", ")")}


def _metadata_of(kind: pa.DataType) -> Mapping[bytes, bytes]:
    """An extension type as a file's field describes it."""
    if not isinstance(kind, pa.ExtensionType):
        return {}
    return {
        b"ARROW:extension:name": kind.extension_name.encode(),
        b"ARROW:extension:metadata": kind.__arrow_ext_serialize__(),
    }


def _spelled_out(storage: pa.Array, metadata: Mapping[bytes, bytes]) -> pa.Array:
    """Periods and intervals as text. A column of any other type stays as it is."""
    extension = metadata.get(b"ARROW:extension:name")
    if extension not in (b"pandas.period", b"pandas.interval"):
        return storage
    settings = json.loads(metadata[b"ARROW:extension:metadata"])
    if extension == b"pandas.period":
        return _periods(storage, settings["freq"])
    opening, closing = _BRACKETS[settings["closed"]]
    texts = [ends and f"{opening}{ends['left']}, {ends['right']}{closing}" for ends in storage.to_pylist()]
    return pa.array(texts, pa.string())


def _periods(ordinals: pa.Array, frequency: str) -> pa.Array:
    """Calendar periods by their names, and others, such as weeks and fiscal quarters, by their start."""
    import pandas

    encoded = ordinals.dictionary_encode()
    periods = pandas.PeriodIndex.from_ordinals(encoded.dictionary.to_numpy(), freq=frequency)
    if frequency not in _CALENDAR_FREQUENCIES:
        periods = periods.to_timestamp()
    return pa.array(list(periods.astype(str)), pa.string()).take(encoded.indices)


# --- One spelling for an id, whatever type a file stored it in.

_WHOLE = r"^(-?\d+)(?:\.0+|,0{1,2})$"
_ROUND_NUMBER = r"^[1-9]e\+(?:0\d|1[0-4])$"  # R writes 100000 as 1e+05
_DATE_AND_TIME = r"^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.0*|(\.\d*[1-9])0*)?(?:Z|\+00:?00|\+00)?$"
_UUID = pa.binary(16)


def id_texts(column: pa.Array) -> pa.Array:
    """Trimmed text in which 7.0 is 7, and midnight is its day. 007 stays 007."""
    if pa.types.is_dictionary(column.type):
        return id_texts(column.dictionary).take(column.indices).fill_null("")
    if pa.types.is_integer(column.type):
        return as_text(column)
    if pa.types.is_floating(column.type):
        return _from_floats(column)
    if column.type == _UUID:
        return text_array(value and uuid.UUID(bytes=value) for value in column.to_pylist())
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit)).cast(pa.string())  # in UTC, if it has a zone
    return _from_texts(as_text(column))


def are_rounded(column: pa.Array) -> pa.Array:
    """Which cells are floats too large to tell neighbouring whole numbers apart."""
    if not pa.types.is_floating(column.type):
        return pa.repeat(value=False, size=len(column))
    digits = 24 if pa.types.is_float32(column.type) else 53
    return pc.greater_equal(pc.abs(column), 2.0**digits).fill_null(fill_value=False)


def _from_floats(column: pa.Array) -> pa.Array:
    column = pc.if_else(pc.is_nan(column), None, column)
    try:
        return as_text(column.cast(pa.int64()))
    except pa.ArrowInvalid:  # there are fractions
        return as_text(column)


def _from_texts(texts: pa.Array) -> pa.Array:
    """Each rewriting is slow, and so waits for a sign that it is needed."""
    characters = bytes(texts.buffers()[2] or b"")
    if b"." in characters or b"," in characters:
        texts = pc.replace_substring_regex(texts, _WHOLE, r"\1")
    if b"e+" in characters and any_contains(texts, "e+"):
        is_round = pc.match_substring_regex(texts, _ROUND_NUMBER)
        numbers = pc.if_else(is_round, texts, None).cast(pa.float64())
        texts = pc.coalesce(numbers.cast(pa.int64()).cast(pa.string()), texts)
    if b":" in characters and any_match(texts, _DATE_AND_TIME):
        texts = pc.replace_substring_regex(texts, _DATE_AND_TIME, r"\1 \2\3")
        texts = pc.replace_substring_regex(texts, " 00:00:00$", "")
    return texts


# --- Sizes beyond which input is refused. docs/input.md lists them.

COLUMNS = 20_000
CLASSES = 5_000
MOST_TAGS = 1_000
MODELS = 100  # in long format
LINE_BYTES = 4 << 20
UNPACKED_BYTES = 200 << 30
UNPACKED_RATIO = 500  # applies past UNPACKED_FREE_BYTES, since small files pack unusually well
UNPACKED_FREE_BYTES = 256 << 20
WHOLE_FILE_BYTES = 2 << 30  # Excel and JSON arrays, which cannot be read in pieces
SHEET_CELLS = 20_000_000  # in the rectangle around a workbook's cells, when under 1% of it is filled
MAGNITUDE = 1e30
EXPLORED_COLUMNS = 60
SURVEYED_TO_EXPLORE = 300
LISTED_IN_ALL_PERIODS = 5_000_000  # by a volume such as 30/day, on the engines that keep only summaries
PERIODS = 1_000
STREAMED_DISTINCT_VALUES = 500_000
