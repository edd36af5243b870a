"""Numbers as people and spreadsheets write them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.reading import vectors
from evalreport.sources import limits
from evalreport.sources.cells import MISSING, as_text, first, is_text
from evalreport.stats.rows import Array

MARKS = (".", ",")


@dataclass(frozen=True)
class Parsed:
    """NaN marks a missing cell. A column of vectors has two dimensions."""

    values: Array
    bad: int | None = None  # the first row that is no usable number
    percent: bool = False
    separators: frozenset[str] = frozenset()  # the points and commas of numbers that are not plainly written


def _pattern(mark: str) -> str:
    point, group = (r"\.", ",") if mark == "." else (",", r"\.")
    grouped = "|".join(rf"[1-9]\d{{0,2}}(?:{separator}\d{{3}})+" for separator in (group, " ", "['’]"))
    plain = rf"\d+(?:{point}\d*)?|{point}\d+"
    # A number with an exponent has no thousands, so 2,618e-01 shows a decimal comma.
    return rf"^[+-]?(?:(?:{plain})(?:[eE][+-]?\d+| ?%)?|(?:{grouped})(?:{point}\d*)?(?: ?%)?)$"


def _mask(flags: pa.Array) -> Array:
    return np.asarray(flags.to_numpy(zero_copy_only=False))


def _from_text(text: pa.Array, mark: str) -> Parsed:
    if mark == "." and not pc.any(pc.match_substring(text, "(")).as_py():
        try:
            return Parsed(_mask(text.cast(pa.float64())))
        except pa.ArrowInvalid:
            pass
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "−", "-")
    missing = pc.is_in(pc.ascii_lower(text), pa.array(MISSING))
    text = pc.replace_substring_regex(text, r"^(?:tensor|np\.float\d+)\(([^(),]*)(?:, .*)?\)$", r"\1")
    text = pc.replace_substring_regex(text, r"^([+-]?)[$€£¥] ?| ?[$€£¥]$", r"\1")
    valid = pc.match_substring_regex(text, _pattern(mark))
    if (bad := first(~_mask(pc.or_(valid, missing)))) is not None:
        return Parsed(np.empty(0), bad)
    text = pc.if_else(valid, text, "nan")
    bare = pc.replace_substring_regex(text, r"[, '’]" if mark == "." else r"[. '’]", "")
    bare = pc.replace_substring(bare, ",", ".")
    percent = _mask(pc.ends_with(bare, "%"))
    # Shifting the exponent reads 35.1% exactly as 0.351 would be read; dividing by 100 does not.
    values = _mask(pc.replace_substring(bare, "%", "e-2").cast(pa.float64()))
    lacks_sign = first(~percent & (np.abs(values) > 1)) if percent.any() else None
    return Parsed(
        values,
        lacks_sign,
        bool(percent.any()),
        frozenset(sign for sign in MARKS if pc.any(pc.match_substring(text, sign)).as_py()),
    )


def _parse(column: pa.Array, mark: str) -> Parsed:
    if pa.types.is_dictionary(column.type):
        return _parse(column.dictionary_decode(), mark) if len(column) < 256 else _parse_encoded(column, mark)
    if vectors.holds_vectors(column):
        flat, lengths = vectors.flatten(column)
        parsed = _parse(flat, ".")
        return Parsed(*vectors.reshape(parsed.values, parsed.bad, lengths))
    kind = column.type
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return Parsed(_mask(column.cast(pa.float64(), safe=False)))
    return _from_text(as_text(column), mark if is_text(column) else ".")


def _parse_encoded(column: pa.Array, mark: str) -> Parsed:
    once = _parse(column.dictionary, mark)
    if once.bad is not None or column.null_count:
        return _parse(column.dictionary_decode(), mark)
    return Parsed(once.values[column.indices.to_numpy()], None, once.percent, once.separators)


def parse(column: pa.Array, mark: str) -> Parsed:
    if len(column) > 4096 and (start := parse(column.slice(0, 64), mark)).bad is not None:
        return start
    parsed = _parse(column, mark)
    if parsed.bad is not None or not parsed.values.size:
        return parsed
    too_large = np.abs(parsed.values) > limits.MAGNITUDE
    bad = first(too_large if too_large.ndim == 1 else too_large.any(axis=1))
    return Parsed(parsed.values, bad, parsed.percent, parsed.separators)


def tidy(values: Array, single_precision: bool = False) -> Array:
    """Undo the rounding of a subtraction or division, so that 1 - 0.7 is not above a threshold of 0.3."""
    if single_precision:
        return np.asarray(np.where(values > 1e-4, values.round(7), values).astype(np.float32).astype(float))
    rounded = values.round(12)
    return np.where((np.abs(rounded - values) <= 1.2e-16) & (rounded > 0), rounded, values)
