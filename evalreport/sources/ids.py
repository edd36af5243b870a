"""One spelling for an id, whatever type a file stored it in."""

import uuid

import pyarrow as pa
import pyarrow.compute as pc

from evalreport.sources.cells import any_contains, any_match, as_text, text_array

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
