"""A number per class in one cell: real lists, Spark's vectors, or either printed as text."""

import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.sources import limits
from evalreport.sources.cells import MISSING, any_match, as_text, is_spark_vector, is_text
from evalreport.stats.rows import Array

# "(1,234)" is an accountant's negative number, so a tuple needs a space or a bracket after its comma.
_OPENING = r"^\s*(?:(?:array|tensor|DenseVector)\()?(?:[\[{]|\([^,]*,[ \[])"
_FIRST_CHARACTERS = "[{( atD"
_WRAPPED = r"^(?:(?:array|tensor|DenseVector)\()?[\[{(]\[?([^\[\]{}()]*)\]?[\]})](?:,[^\[]*\)|\))?$"
_INTERVAL = r"^\([^()\[\]]*\]$|^\[[^()\[\]]*\)$"  # as in (18, 40]
_SPARSE = re.compile(r"\((\d{1,6}), ?\[([\d, ]*)\], ?\[([^\]]*)\]\)")
_SPARK_SPELLING = r'^\{"|^\(\d+, ?\['
_SPARK_DENSE = 1  # the `type` field of a dense vector


def holds_vectors(column: pa.Array) -> bool:
    """Whether any cell of the column is a vector."""
    if pa.types.is_struct(column.type):
        return is_spark_vector(column.type.names)
    if not is_text(column):
        return _is_list(column.type)
    # Looking at the first character is much quicker than the pattern, and rules out most columns.
    starts = pc.unique(pc.utf8_slice_codeunits(column, 0, 1)).drop_null().to_pylist()
    return not set(starts).isdisjoint(_FIRST_CHARACTERS) and any_match(column, _OPENING)


def flatten(column: pa.Array) -> tuple[pa.Array, Array]:
    """All entries in one array, and each row's length: 0 if it is missing, -1 if it is no vector."""
    if pa.types.is_struct(column.type) and pc.all(pc.equal(column.field("type"), _SPARK_DENSE)).as_py():
        column = pc.struct_field(column, "values")
    if not _is_list(column.type):
        return _flatten_text(as_text(column))
    entries = column.flatten()
    if pa.types.is_nested(entries.type):
        return entries, np.full(len(column), -1)
    return entries, pc.list_value_length(column).fill_null(0).to_numpy()


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def _flatten_text(text: pa.Array) -> tuple[pa.Array, Array]:
    if any_match(text, _SPARK_SPELLING):
        text = pa.array([_as_plain_list(cell) for cell in text.to_pylist()], pa.string())
    text = pc.replace_substring_regex(text, r"np\.float\d+\(([^()]*)\)", r"\1")
    is_wrapped = pc.and_not(
        pc.match_substring_regex(text, _WRAPPED), pc.match_substring_regex(text, _INTERVAL)
    )
    inner = pc.replace_substring_regex(pc.if_else(is_wrapped, text, "[]"), _WRAPPED, r"\1")
    inner = pc.utf8_trim_whitespace(inner)
    inner = pc.if_else(pc.equal(inner, ""), None, inner)
    entries = pc.split_pattern_regex(inner, r"\s*,\s*|\s+")
    is_missing = pc.is_in(pc.ascii_lower(text), pa.array(MISSING))
    lengths = pc.if_else(pc.or_(is_wrapped, is_missing), pc.list_value_length(entries).fill_null(0), -1)
    return entries.flatten(), lengths.to_numpy()


def _as_plain_list(text: str) -> str:
    """Rewrite Spark's sparse and JSON spellings as a plain list. Anything else stays as it is."""
    try:
        if sparse := _SPARSE.fullmatch(text):
            (size,), indices, values = (json.loads(f"[{part}]") for part in sparse.groups())
        else:
            vector = json.loads(text)
            if vector["type"] == _SPARK_DENSE:
                return json.dumps(vector["values"])
            size, indices, values = vector["size"], vector["indices"], vector["values"]
        filled = dict(zip(indices, values, strict=True))
        if size > limits.CLASSES or any(index >= size for index in filled):
            return text
        return json.dumps([filled.get(index, 0) for index in range(size)])
    except (ValueError, KeyError, TypeError, RecursionError):
        return text
