"""A number per class in one cell: real lists, Spark's vectors, or either printed as text."""

import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.sources import limits
from evalreport.sources.cells import MISSING, as_text, is_spark_vector, is_text
from evalreport.stats.rows import Array

# "(1,234)" is an accountant's negative number, so a tuple needs a space or a bracket after its comma.
_OPENING = r"^\s*(?:(?:array|tensor|DenseVector)\()?(?:[\[{]|\([^,]*,[ \[])"
_WRAPPED = r"^(?:(?:array|tensor|DenseVector)\()?[\[{(]\[?([^\[\]{}()]*)\]?[\]})](?:,[^\[]*\)|\))?$"
_SPARSE = re.compile(r"\((\d{1,6}), ?\[([\d, ]*)\], ?\[([^\]]*)\]\)")


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def holds_vectors(column: pa.Array) -> bool:
    if pa.types.is_struct(column.type):
        return is_spark_vector(column.type.names)
    if not is_text(column):
        return _is_list(column.type)
    # Looking at the first character is much quicker than the pattern, and rules out most columns.
    starts = pc.unique(pc.utf8_slice_codeunits(column, 0, 1)).drop_null().to_pylist()
    return not set(starts).isdisjoint("[{( atD") and bool(
        pc.any(pc.match_substring_regex(column, _OPENING)).as_py()
    )


def _dense(text: str) -> str:
    """Rewrite Spark's sparse and JSON spellings as a plain list. Anything else stays as it is."""
    try:
        if found := _SPARSE.fullmatch(text):
            size, indices, values = (json.loads(f"[{part}]") for part in found.groups())
            vector = {"type": 0, "size": size[0], "indices": indices, "values": values}
        else:
            vector = json.loads(text)
        if vector["type"] == 1:
            return json.dumps(vector["values"])
        filled = dict(zip(vector["indices"], vector["values"], strict=True))
        if vector["size"] > limits.CLASSES or any(index >= vector["size"] for index in filled):
            return text
        return json.dumps([filled.get(index, 0) for index in range(vector["size"])])
    except (ValueError, KeyError, TypeError, RecursionError):
        return text


def flatten(column: pa.Array) -> tuple[pa.Array, Array]:
    """All entries in one array, and each row's length: 0 if it is missing, -1 if it is no vector."""
    if pa.types.is_struct(column.type) and pc.all(pc.equal(column.field("type"), 1)).as_py():
        column = pc.struct_field(column, "values")
    if _is_list(column.type):
        entries = column.flatten()
        lengths = pc.list_value_length(column).fill_null(0).to_numpy()
        return entries, np.full(len(column), -1) if pa.types.is_nested(entries.type) else lengths
    text = as_text(column)
    if pc.any(pc.match_substring_regex(text, r'^\{"|^\(\d+, ?\[')).as_py():
        text = pa.array([_dense(cell) for cell in text.to_pylist()], pa.string())
    text = pc.replace_substring_regex(text, r"np\.float\d+\(([^()]*)\)", r"\1")
    wrapped = pc.match_substring_regex(text, _WRAPPED)
    inner = pc.replace_substring_regex(pc.if_else(wrapped, text, "[]"), _WRAPPED, r"\1")
    inner = pc.utf8_trim_whitespace(inner)
    parts = pc.split_pattern_regex(pc.if_else(pc.equal(inner, ""), None, inner), r"\s*,\s*|\s+")
    readable = pc.or_(wrapped, pc.is_in(pc.ascii_lower(text), pa.array(MISSING)))
    lengths = pc.if_else(readable, pc.list_value_length(parts).fill_null(0), -1)
    return parts.flatten(), lengths.to_numpy()


def reshape(entries: Array, bad_entry: int | None, lengths: Array) -> tuple[Array, int | None]:
    """A row per vector, and the first row that is unreadable or differs in length from the first."""
    present = lengths > 0
    width = int(lengths[present.argmax()]) if present.any() else 1
    wrong = (lengths < 0) | (present & (lengths != width)) | (lengths > limits.CLASSES)
    if wrong.any():
        return np.empty(0), int(wrong.argmax())
    if bad_entry is not None:
        return np.empty(0), int(np.flatnonzero(present)[bad_entry // width])
    matrix = np.full((len(lengths), width), np.nan)
    matrix[present] = entries.reshape(-1, width)
    return (matrix[:, 0] if width == 1 else matrix), None
