"""What a single cell holds: a number, a vector, a class label or a date."""

import datetime as dt
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.common.wording import named, series
from evalreport.sources.cells import (
    CLASSES,
    MAGNITUDE,
    MISSING,
    any_contains,
    any_match,
    as_text,
    first,
    is_spark_vector,
    is_text,
    to_numpy,
    translate,
)
from evalreport.stats.rows import Array

Key = TypeVar("Key")

# --- Dates in the spellings that exports use, as days since 1970 in UTC.

UNREADABLE = np.inf
EPOCH = dt.date(1970, 1, 1)
_EXCEL_EPOCH = dt.date(1899, 12, 30)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)\w*,? ")
_CLOCK = r"(?:[T ]|, )\s*(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::\d\d(?:[.,]\d+)?)?\s*(?P<half>[AaPp][Mm])?"
_TIME = re.compile(rf"{_CLOCK}\s*(?:Z|UTC|GMT)?\s*(?P<offset>[+-]\d\d:?(?:\d\d)?)?$")


class DateOrder(Enum):
    """What comes first in a date such as 01/02/2024."""

    DAY_FIRST = "day first"
    MONTH_FIRST = "month first"
    YEAR_FIRST = "year first"  # never assumed for a year of two digits


DateFormat = DateOrder | str  # a string is a strptime pattern


def parse_days(column: pa.Array, date_format: DateFormat) -> Array:
    """Each row's day: NaN where there is no date, and `UNREADABLE` where the cell is none."""
    if is_text(column) and isinstance(date_format, DateOrder):
        column = _as_timestamps_or_dates(column)
    if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
        dates = to_numpy(column).astype("datetime64[D]")
        return np.where(np.isnat(dates), np.nan, dates.astype(float))
    return translate(column, lambda text: _day(text, date_format), float)


def _as_timestamps_or_dates(texts: pa.Array) -> pa.Array:
    """ISO times as timestamps. Other text loses its time of day, which leaves few different values."""
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            texts.slice(0, 8).cast(kind)  # failing on a whole column is slow
            return texts.cast(kind)
    return pc.replace_substring_regex(texts, _CLOCK + "$", "")


def _day(text: str, date_format: DateFormat) -> float:
    if text.lower() in MISSING:
        return np.nan
    try:
        return (_date_in_utc(text, date_format) - EPOCH).days
    except (ValueError, IndexError, OverflowError, re.error):
        return UNREADABLE


def _date_in_utc(text: str, date_format: DateFormat) -> dt.date:
    if isinstance(date_format, str) and re.search("%[HI]", date_format):
        moment = dt.datetime.strptime(text, date_format)
        if moment.tzinfo:
            moment = moment.astimezone(dt.UTC)
        return moment.date()
    shift = dt.timedelta()
    if time := _TIME.search(text):
        text = text[: time.start()]
        shift = _shift_to_utc(time)
    if isinstance(date_format, str):
        return dt.datetime.strptime(text, date_format).date() + shift
    return _calendar_date(text.lower(), date_format) + shift


def _shift_to_utc(time: re.Match[str]) -> dt.timedelta:
    """Return the whole days by which this time's date in UTC differs from the one written."""
    if not time["offset"]:
        return dt.timedelta()
    import pandas

    moment = pandas.Timestamp(f"{EPOCH} {time['hour']}:{time['minute']}{time['half'] or ''}{time['offset']}")
    return dt.timedelta(days=moment.timestamp() // 86_400)


def _calendar_date(text: str, order: DateOrder) -> dt.date:
    """The date of lower-case text without a time. A month, quarter or week gives its first day."""
    if re.fullmatch(r"\d{5,}(\.\d+)?|\d{4}(\.0)?", text):
        return _from_number(float(text))
    if found := re.fullmatch(r"(\d{4})[- ]?q([1-4])|q([1-4])[- ](\d{4})", text):
        quarter = int(found[2] or found[3])
        return dt.date(int(found[1] or found[4]), 3 * quarter - 2, 1)
    if found := re.fullmatch(r"(\d{4})-?w(\d\d)", text):
        return dt.date.fromisocalendar(int(found[1]), int(found[2]), 1)
    parts = re.split(r"[-/.,\s]+", re.sub(r"sept\b", "sep", _WEEKDAY.sub("", text)))
    pattern = " ".join(map(_directive, _fields(parts, order), parts))
    return dt.datetime.strptime(" ".join(parts), pattern).date()


def _fields(parts: list[str], order: DateOrder) -> str:
    """Return which of a date's parts is its year, month and day, such as "dmy"."""
    is_word = [not part.isdecimal() for part in parts]
    if len(parts) == 1 or (len(parts) == 2 and not any(is_word) and 4 not in map(len, parts)):
        raise ValueError(parts)  # March has no year, and 03/24 may be a day or a month
    if not is_word[0] and (len(parts[0]) == 4 or order is DateOrder.YEAR_FIRST):
        return "ymd"
    if len(parts) == 2:
        return "ym" if is_word[1] else "my"
    return "mdy" if is_word[0] or (order is DateOrder.MONTH_FIRST and not is_word[1]) else "dmy"


def _directive(field: str, part: str) -> str:
    """Return the strptime directive that reads this part as the field."""
    if field == "m" and not part.isdecimal():
        return "%b" if len(part) == 3 else "%B"
    return "%Y" if field == "y" and len(part) == 4 else f"%{field}"


def _from_number(number: float) -> dt.date:
    """A year, an Excel serial, YYYYMM, YYYYMMDD or a Unix time: their ranges do not overlap."""
    whole = int(number)
    if whole == number and 1000 <= whole <= 2999:
        return dt.date(whole, 1, 1)
    if 10_000 <= number < 100_000:
        return _EXCEL_EPOCH + dt.timedelta(whole)
    if 190_001 <= whole <= 219_912:
        return dt.date(whole // 100, whole % 100, 1)
    if 19_000_101 <= whole <= 21_991_231:
        return dt.date(whole // 10_000, whole // 100 % 100, whole % 100)
    for per_second in (1, 1e3, 1e6, 1e9):
        if 3e8 <= number / per_second < 5e9:
            return EPOCH + dt.timedelta(number / per_second // 86_400)
    raise ValueError(number)


# --- Class labels: which spellings are one class, which are missing, and which mean yes and no.
#
# A class's key is the one spelling under which all of its spellings are counted.

NO_AND_YES = (
    ("0", "1"), ("no", "yes"), ("false", "true"), ("n", "y"), ("f", "t"), ("-1", "1"),
    ("negative", "positive"), ("neg", "pos"),
)  # fmt: skip
TRUTH = {no: False for no, _ in NO_AND_YES} | {yes: True for _, yes in NO_AND_YES}
MAYBE_A_CLASS = ("na", "n/a", "none", "null")
_WHOLE = re.compile(r"([+-]?)(0|[1-9]\d*)(?:\.0+|,0{1,2})?")
_ZERO_OR_ONE = re.compile(r"([+-]?)([01])[.,]0*")
# Without a decimal mark or a sign, as in 2E4, it is more likely a code than a number.
_EXPONENT = re.compile(r"[+-]?\d([.,]\d+e[+-]?|e[+-])\d{1,2}", re.IGNORECASE)
_UNNAMED = re.compile(r"(?i:LABEL)_(\d+)")  # what Hugging Face calls a class that has only a number
_WEKA = re.compile(r"\d+:(\S.*)")


def spelling(text: str) -> str:
    """One spelling for 1, 1.0 and +1, and for both ways to store an accent. 007 stays 007."""
    text = " ".join(unicodedata.normalize("NFKC", text).replace("−", "-").split())
    if _EXPONENT.fullmatch(text):
        number = float(text.replace(",", "."))
        if number.is_integer():
            return str(int(number))
    whole = _WHOLE.fullmatch(text) or _ZERO_OR_ONE.fullmatch(text)
    if not whole:
        return text
    sign, digits = whole.groups()
    return sign + digits if sign == "-" and digits != "0" else digits


def folded(text: str) -> str:
    """Drop the case, and the full stop that a person or a language model puts after a word."""
    return re.sub(r"(?<=[^\W\d_]{2})\.$", "", text.casefold())


def is_number(key: str) -> bool:
    """Whether the key is a plainly written number."""
    return re.fullmatch(r"-?\d+(\.\d+)?", key) is not None


def in_natural_order(keys: Iterable[str]) -> list[str]:
    """Sort the keys by value if all are numbers, and otherwise as text."""
    as_text = sorted(keys)
    if all(map(is_number, as_text)):
        return sorted(as_text, key=float)
    return as_text


def yes_no(keys: Collection[str]) -> tuple[str, str] | None:
    """The negative and positive class, if the vocabulary knows them. One of the two may be absent."""
    if len(keys) == 1:
        (only,) = keys
        if only in TRUTH and only not in ("f", "t", "n"):
            return next(pair for pair in NO_AND_YES if only in pair)
    sides = {TRUTH.get(key): key for key in keys}
    if len(keys) == 2 and set(sides) == {False, True}:
        return sides[False], sides[True]
    return None


@dataclass(frozen=True)
class Speller:
    """Turns a cell into its class's key."""

    keeps_case: bool = False
    numbered: bool = False  # Weka writes 2:Y for the second class, Y

    @classmethod
    def for_labels(cls, texts: Collection[str], columns: Sequence[str]) -> "Speller":
        """The speller that suits these labels, in a table with these columns."""
        present = {text for text in texts if text.casefold() not in MISSING}
        weka_names = {match[1] for match in map(_WEKA.fullmatch, present) if match}
        clashes = _differing_only_in_case(present)
        twin_columns = _differing_only_in_case(set(columns))
        # An alphabet's a and A are two classes, and so are any that have a score column each.
        is_alphabet = sum(len(key) == 1 and key not in TRUTH for key in clashes) >= 3
        have_a_column_each = any(name.endswith(key) for key in clashes for name in twin_columns)
        return cls(keeps_case=is_alphabet or have_a_column_each, numbered=len(weka_names) == len(present) > 0)

    def display(self, text: str) -> str:
        """The cell as a report shows it."""
        if self.numbered and (weka := _WEKA.fullmatch(text)):
            text = weka[1]
        return spelling(text)

    def key(self, text: str) -> str:
        """The key of the cell's class."""
        shown = self.display(text)
        if unnamed := _UNNAMED.fullmatch(shown):
            return unnamed[1]
        return shown if self.keeps_case else folded(shown)

    def tally(self, counts: Mapping[str, float]) -> dict[str, float]:
        """Rows by key, without the cells that can only mean "missing"."""
        totals: dict[str, float] = {}
        for text, rows in counts.items():
            key = self.key(text)
            if key.casefold() not in MISSING or key.casefold() in MAYBE_A_CLASS:
                totals[key] = totals.get(key, 0) + rows
        return totals

    def spellings(self, counts: Mapping[str, float]) -> dict[str, list[str]]:
        """Each key's spellings, the most common first."""
        rows: Counter[str] = Counter()
        for text, count in counts.items():
            rows[self.display(text)] += int(count)
        return spellings_by(self.key, rows)


def spellings_by(key: Callable[[str], Key], rows: Mapping[str, float]) -> dict[Key, list[str]]:
    """The texts that share each key, the commonest first."""
    found: dict[Key, list[str]] = {}
    for text in sorted(rows, key=lambda text: (-rows[text], text)):
        found.setdefault(key(text), []).append(text)
    return found


def filled(texts: Iterable[str]) -> list[str]:
    """The texts that are no spelling of a missing value."""
    return [text for text in texts if text.lower() not in MISSING]


def _differing_only_in_case(texts: set[str]) -> list[str]:
    alike = Counter(text.casefold() for text in texts)
    return [text for text, spellings in alike.items() if spellings > 1]


def certain(keys: Iterable[str]) -> list[str]:
    """The keys that cannot mean "missing"."""
    return [key for key in keys if key.casefold() not in MAYBE_A_CLASS]


def merge_note(spellings: Iterable[Sequence[str]], what: str = "class") -> list[str]:
    """Says which spellings were merged, if any were."""
    merged = [series([named(text) for text in texts]) for texts in spellings if len(texts) > 1]
    if not merged:
        return []
    return [f"These spellings were each read as one {what}: {'; '.join(merged[:5])}."]


# --- A number per class in one cell: real lists, Spark's vectors, or either printed as text.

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
    is_interval = pc.match_substring_regex(text, _INTERVAL)
    is_wrapped = pc.and_not(pc.match_substring_regex(text, _WRAPPED), is_interval)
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
        entries = dict(zip(indices, values, strict=True))
        if size > CLASSES or any(index >= size for index in entries):
            return text
        return json.dumps([entries.get(index, 0) for index in range(size)])
    except (ValueError, KeyError, TypeError, RecursionError):
        return text


# --- Numbers as people and spreadsheets write them.

MARKS = (".", ",")
_PRINTED_SCALAR = r"^(?:tensor|np\.float\d+)\(([^(),]*)(?:, .*)?\)$"
_CURRENCY_SIGN = r"^([+-]?)[$€£¥] ?| ?[$€£¥]$"
_THOUSANDS_SEPARATORS = {".": r"[, '’]", ",": r"[. '’]"}


@dataclass(frozen=True)
class Parsed:
    """A column as numbers. NaN marks a missing cell, and a column of vectors has two dimensions."""

    values: Array = field(default_factory=lambda: np.empty(0))
    bad: int | None = None  # the first row that is no usable number
    percent: bool = False
    separators: frozenset[str] = frozenset()  # the points and commas of numbers that are not plainly written


def parse_numbers(column: pa.Array, mark: str) -> Parsed:
    """Read a column of any type as numbers, with this decimal mark."""
    if len(column) > 4096:
        start = parse_numbers(column.slice(0, 64), mark)  # a column of words fails here, at little cost
        if start.bad is not None:
            return start
    parsed = _parse(column, mark)
    if parsed.bad is not None or not parsed.values.size:
        return parsed
    too_large = np.abs(parsed.values) > MAGNITUDE
    by_row = too_large.reshape(len(too_large), -1)
    return replace(parsed, bad=first(by_row.any(axis=1)))


def number_readings(column: pa.Array) -> list[Array]:
    """Return the column as numbers, once for each decimal mark that reads all of it, the point first."""
    parsed = (parse_numbers(column, mark) for mark in MARKS)
    return [found.values for found in parsed if found.bad is None]


def tidy(values: Array, *, single_precision: bool = False) -> Array:
    """Undo the rounding of a subtraction or division, so that 1 - 0.7 is not above a threshold of 0.3."""
    if single_precision:
        return np.asarray(np.where(values > 1e-4, values.round(7), values).astype(np.float32).astype(float))
    rounded = values.round(12)
    return np.where((np.abs(rounded - values) <= 1.2e-16) & (rounded > 0), rounded, values)


def _parse(column: pa.Array, mark: str) -> Parsed:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _from_dictionary(column, mark)
    if holds_vectors(column):
        return _from_vectors(column)
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return Parsed(to_numpy(column.cast(pa.float64(), safe=False)))
    return _from_text(as_text(column), mark if is_text(column) else ".")


def _from_dictionary(column: pa.Array, mark: str) -> Parsed:
    """Parse each different value once, unless a row has to be named."""
    if len(column) >= 256 and not column.null_count:
        once = _parse(column.dictionary, mark)
        if once.bad is None:
            return replace(once, values=once.values[column.indices.to_numpy()])
    return _parse(column.dictionary_decode(), mark)


def _from_vectors(column: pa.Array) -> Parsed:
    """A row for each vector. One that is unreadable, or differs in length from the first, is bad."""
    entries, lengths = flatten(column)
    present = lengths > 0
    width = int(lengths[present.argmax()]) if present.any() else 1
    misshapen = (lengths < 0) | (present & (lengths != width)) | (lengths > CLASSES)
    if misshapen.any():
        return Parsed(bad=first(misshapen))
    parsed = _parse(entries, ".")
    if parsed.bad is not None:
        return Parsed(bad=int(np.flatnonzero(present)[parsed.bad // width]))
    matrix = np.full((len(lengths), width), np.nan)
    matrix[present] = parsed.values.reshape(-1, width)
    return Parsed(matrix[:, 0] if width == 1 else matrix)


def _from_text(text: pa.Array, mark: str) -> Parsed:
    if mark == "." and not any_contains(text, "("):  # pyarrow would take "nan(1)" for a number
        with suppress(pa.ArrowInvalid):
            return Parsed(to_numpy(text.cast(pa.float64())))
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "−", "-")
    missing = pc.is_in(pc.ascii_lower(text), pa.array(MISSING))
    text = pc.replace_substring_regex(text, _PRINTED_SCALAR, r"\1")
    if any_match(text, r"[)-](?: ?[$€£¥])?$"):
        text = _with_leading_minus(text)
    text = pc.replace_substring_regex(text, _CURRENCY_SIGN, r"\1")
    valid = pc.match_substring_regex(text, _pattern(mark))
    bad = first(~to_numpy(pc.or_(valid, missing)))
    if bad is not None:
        return Parsed(bad=bad)
    text = pc.if_else(valid, text, "nan")
    bare = pc.replace_substring_regex(text, _THOUSANDS_SEPARATORS[mark], "")
    bare = pc.replace_substring(bare, ",", ".")
    # Shifting the exponent reads 35.1% exactly as 0.351 would be read; dividing by 100 does not.
    values = to_numpy(pc.replace_substring(bare, "%", "e-2").cast(pa.float64()))
    separators = frozenset(sign for sign in MARKS if any_contains(text, sign))
    is_percent = to_numpy(pc.ends_with(bare, "%"))
    if not is_percent.any():
        return Parsed(values, separators=separators)
    lacks_percent_sign = ~is_percent & (np.abs(values) > 1)
    return Parsed(values, bad=first(lacks_percent_sign), percent=True, separators=separators)


def _with_leading_minus(text: pa.Array) -> pa.Array:
    """Rewrite the negative amounts of ledgers, (202.09) and 202.09-. The pair (0,1) is none."""
    is_pair = pc.match_substring_regex(text, r"^\(\d,\d\)$")
    signed = pc.replace_substring_regex(text, r"^([$€£¥] ?)?\(([^()+-]+)\)( ?[$€£¥])?$", r"-\2")
    signed = pc.replace_substring_regex(signed, r"^([^()+-]+?) ?-( ?[$€£¥])?$", r"-\1")
    return pc.if_else(is_pair, text, signed)


def _pattern(mark: str) -> str:
    """A number with this decimal mark. The other mark may separate thousands."""
    point, group = {".": (r"\.", ","), ",": (",", r"\.")}[mark]
    grouped = "|".join(rf"[1-9]\d{{0,2}}(?:{separator}\d{{3}})+" for separator in (group, " ", "['’]"))
    plain = rf"\d+(?:{point}\d*)?|{point}\d+"
    # A number with an exponent has no thousands, so 2,618e-01 shows a decimal comma.
    return rf"^[+-]?(?:(?:{plain})(?:[eE][+-]?\d+| ?%)?|(?:{grouped})(?:{point}\d*)?(?: ?%)?)$"
