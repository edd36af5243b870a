"""Cells as text, whatever type the file stored them in."""

import datetime
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.stats.rows import Array

Batch = Mapping[str, pa.Array]

# Spellings of "no value" in a column of numbers or dates, in lower case.
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "nat", "null", "none", "?", "\\n")


def is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def is_spark_vector(fields: Any) -> bool:
    return {"type", "values"} <= set(fields) <= {"type", "size", "indices", "values"}


def simplified(column: Any) -> pa.Array:
    """One contiguous array, without the wrapper types that compute functions do not take."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if isinstance(column, pa.ExtensionArray):
        column = column.storage
    if pa.types.is_dictionary(column.type):
        return pa.DictionaryArray.from_arrays(column.indices, simplified(column.dictionary))
    if pa.types.is_float16(column.type):
        return column.cast(pa.float32())
    is_view = pa.types.is_string_view(column.type) or pa.types.is_null(column.type)
    return column.cast(pa.string()) if is_view else column


def cell_text(value: object) -> str:
    if value is None or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    return json.dumps(value, default=str) if isinstance(value, bool | list | dict) else str(value)


def text_array(values: Iterable[object]) -> pa.Array:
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


def distinct(column: pa.Array) -> tuple[pa.Array, Array]:
    """The column's different values as text, and each row's position among them."""
    if pa.types.is_nested(column.type):
        column = as_text(column)
    encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    texts, index = as_text(encoded.dictionary), encoded.indices
    if index.null_count:
        index, texts = index.cast(pa.int32()).fill_null(len(texts)), pa.concat_arrays([texts, pa.array([""])])
    return texts, index.to_numpy()


def translate(column: pa.Array, meaning: Callable[[str], float], dtype: type) -> Array:
    """Apply a Python function to each different value once."""
    texts, index = distinct(column)
    return np.array([meaning(text) for text in texts.to_pylist()], dtype)[index]


def first(mask: Array | np.bool_) -> int | None:
    return int(mask.argmax()) if mask.any() else None


def first_text(matches: Callable[[str], bool], column: pa.Array) -> int | None:
    return first(translate(column, matches, bool))
